/* The section [checkpoint]. It belongs to the whole command, and is no part of any run's stored configuration. */
#pragma once

#include "app/config/config.h"

/* Times are DFP_UNSET where there is none. */
typedef struct {
    bool given;
    const char *file; /* NULL to name it after the output. */
    int64_t stop_at_ps;
    const char *every, *wall_limit; /* As they were written. */
    int64_t every_ps, wall_limit_ps;
} dfp_checkpoint_settings;

extern const dfp_section dfp_checkpoint_section;

bool dfp_checkpoint_settings_read(dfp_checkpoint_settings *settings, dfp_config *config, dfp_error *error);
