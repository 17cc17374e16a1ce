/* The command that a checkpoint comes from: all that is needed to give it again. Nothing here is collective. */
#pragma once

#include "app/config/config.h"
#include "app/study/inputs.h"
#include "core/codec.h"

/* All zeros is an empty one. It owns its strings. */
typedef struct {
    dfp_codec settings; /* What the user wrote, includes and overrides too, as saved. */
    char *output;       /* Absolute, or a bare name if it lies beside the checkpoint; NULL if there is none. */
    uint64_t shard, shards;
    dfp_inputs inputs; /* They are not kept in the checkpoint. */
    char *model;       /* The dfp_model_id of the code that made what is saved; NULL in format 1. */
    uint64_t token;    /* Marks the command's files, through all its resumptions; zero in format 1. */
} dfp_origin;

void dfp_origin_free(dfp_origin *origin);

/* Keeps the settings of a configuration that is not yet bound. */
void dfp_origin_set_config(dfp_origin *origin, const dfp_config *config);
/* Those settings again, less checkpoint.file and checkpoint.stop_at, which are spent. NULL if they are damaged. */
dfp_config *dfp_origin_config(const dfp_origin *origin);

/* Refuses an input that is gone or has changed. */
bool dfp_origin_check_inputs(const dfp_origin *origin, dfp_error *error);

/* Restores only into an empty one. */
void dfp_code_origin(dfp_codec *codec, dfp_origin *origin);
