/* Resuming from format 1, whose pilot runs and probes are not those that this version would make. */
#pragma once

#include "app/run/run.h"

/* Collective, before a study's first step; it does nothing but for such a checkpoint. If the pilots had chosen the
 * warm-up and the recorded run was under way, makes that run the first step and sets *warmup_ps. Otherwise the study
 * starts again, with a notice: a search's probes may have been judged wrongly. */
bool dfp_upgrade_pilots(const dfp_study *study, const dfp_run_options *options, int64_t *warmup_ps, dfp_text *notices,
                        dfp_error *error);
