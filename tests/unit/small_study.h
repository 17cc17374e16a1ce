/* A prepared model of 72 endpoints: p = 2, a = 4, h = 2, packets of 1 ns, links of 1, 10 and 100 ns, and routers of
 * 2 ns. It needs the sandbox. */
#pragma once

#include "app/study/study.h"

typedef struct {
    dfp_config *config; /* Release it with dfp_config_free. */
    dfp_study study;
} small_study;

/* `overrides` are "section.key=value", and end with NULL. */
void small_study_read(small_study *small, const char *const *overrides);
/* Any other model. */
void small_study_load(small_study *small, const char *path, const char *const *overrides);

#define OVERRIDES(...) ((const char *const[]){__VA_ARGS__, NULL})
