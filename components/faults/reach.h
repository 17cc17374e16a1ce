/* What can still be reached when cables have failed. The answers are functions of the model and the time, so what is
 * kept here to save work changes no result. */
#pragma once

#include "components/faults/faults.h"

enum { DFP_OUT_OF_REACH = UINT8_MAX };

typedef struct {
    size_t epoch;
    uint32_t nic; /* Its node number; zero in a table that is not in use. */
    uint8_t *links;
} dfp_distances;

/* Which cables count as failed at a time. */
typedef enum { DFP_DOWN_THEN, DFP_DOWN_FOR_GOOD, DFP_DOWN_EVER } dfp_failed_cables;

/* All zeros is an empty one. */
typedef struct {
    dfp_failed_cables failed; /* Set before the first use. */
    uint32_t *islands;        /* By router: the lowest router that it is still connected to. */
    size_t islands_epoch;
    dfp_distances *tables;
    size_t table_count;
    uint32_t *queue;
} dfp_reach;

void dfp_reach_free(dfp_reach *reach);

/* Whether working cables lead from a node, router or NIC, to a NIC. Other NICs pass nothing on. */
bool dfp_reach_connects(dfp_reach *reach, const dfp_model *model, uint32_t node, uint32_t nic, int64_t time_ps);

/* False if all endpoints would stay connected even if every failure came at once. */
bool dfp_faults_may_cut_off(const dfp_model *model);

/* By router: the fewest working links to a NIC, or DFP_OUT_OF_REACH. It is valid until the next call. */
const uint8_t *dfp_reach_distances(dfp_reach *reach, const dfp_model *model, uint32_t nic, int64_t time_ps);

/* Appends an endpoint's number, and after that its NIC's name in quotes if it has one. */
void dfp_describe_endpoint(const dfp_model *model, uint32_t endpoint, dfp_text *text);

/* Appends the endpoints that are not in the largest connected part, as ranges, and returns their number. With
 * `by_name`, those that have names are described one by one. */
uint32_t dfp_reach_name_unreachable(dfp_reach *reach, const dfp_model *model, int64_t time_ps, bool by_name,
                                    dfp_text *text);
