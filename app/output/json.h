/* Writes JSON objects, one a line. */
#pragma once

#include <stdio.h>

#include "core/table.h"

typedef struct {
    FILE *out;
    bool needs_comma;
} dfp_json;

/* Starts an object: the outermost one with a NULL key. */
void dfp_json_open(dfp_json *json, const char *key);
void dfp_json_close(dfp_json *json);

void dfp_json_text(dfp_json *json, const char *key, const char *value);
/* NaN and infinities become null. */
void dfp_json_real(dfp_json *json, const char *key, double value);
/* A member for each column of a row. */
void dfp_json_row(dfp_json *json, const dfp_table *table, const void *row);
