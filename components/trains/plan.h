/* Where trains give a right answer, and how long they may be. */
#pragma once

#include "components/train.h"

/* What `run.resolution = auto` does in a complete model, whatever its own resolution. */
dfp_train_plan dfp_trains_plan(const dfp_model *model);

/* Part of dfp_model_prepare, once all the elements are prepared. */
bool dfp_trains_prepare(dfp_model *model, dfp_text *notices, dfp_error *error);

/* competing_jobs.c. Once the jobs are placed: may shorten the trains, for the sake of a job with shorter messages. */
void dfp_trains_fit_jobs(dfp_model *model, dfp_text *notices);

/* Of one VC between two routers, with its output buffer. */
int64_t dfp_trains_deepest_buffer_bytes(const dfp_model *model);

#define DFP_EQUAL_SHARE 0.5

/* The share of a link that one traffic class gets while it and another both have packets for it. */
double dfp_trains_class_share(const dfp_model *model, uint32_t own, uint32_t other);
