/* Reads a file's bytes in order, and unpacks them if they are gzipped, whatever the file is called. */
#pragma once

#include "core/error.h"

typedef struct dfp_bytefile dfp_bytefile;

/* `path` must outlast the result, which is NULL on failure. */
dfp_bytefile *dfp_bytefile_open(const char *path, dfp_error *error);
/* Sets *count, which is less than `room` only at the end of the file. */
bool dfp_bytefile_read(dfp_bytefile *file, void *bytes, uint32_t room, uint32_t *count, dfp_error *error);
/* `file` may be NULL. */
void dfp_bytefile_close(dfp_bytefile *file);
