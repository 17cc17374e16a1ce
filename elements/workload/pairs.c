#include "elements/workload/pairs.h"

#include "core/memory.h"
#include "core/params/names.h"

uint32_t dfp_pairs_partner(uint32_t rank, uint32_t ranks)
{
    const uint32_t half = ranks / 2;

    if (ranks == 1)
        return rank;
    if (rank == 2 * half)
        return DFP_NO_PARTNER;
    return rank < half ? rank + half : rank - half;
}

bool dfp_pairs_leads(const void *self, const void *plan, uint32_t rank, uint32_t ranks)
{
    (void)self, (void)plan;
    return rank < ranks / 2 || ranks == 1;
}

bool dfp_pairs_plan(const void *self, const dfp_job *job, const dfp_model *model, void *plan, dfp_text *notices,
                    dfp_error *error)
{
    (void)self, (void)model, (void)plan, (void)error;
    if (job->ranks > 1 && job->ranks % 2)
        dfp_notice(notices, "%s: one of its %u ranks has no partner", job->section, job->ranks);
    return true;
}

uint32_t *dfp_pairs_shuffle(const dfp_job *job, const dfp_model *model, int64_t seed)
{
    dfp_random random = dfp_random_stream((uint64_t)(seed == DFP_UNSET ? model->run.seed : seed), DFP_STREAM_WORKLOAD,
                                          dfp_name_hash(job->name, 0));
    uint32_t *order = DFP_NEW(uint32_t, job->ranks);

    for (uint32_t rank = 0; rank < job->ranks; rank++) {
        const uint32_t place = dfp_random_below(&random, rank + 1);

        order[rank] = order[place];
        order[place] = rank;
    }
    return order;
}
