/* Describes rows of plain data, so that one writer serves every table of the results. */
#pragma once

#include "core/base.h"

typedef enum {
    DFP_U8,
    DFP_U16,
    DFP_U32,
    DFP_U64,
    DFP_I64,
    DFP_F64,   /* NaN stands for "no value". */
    DFP_BOOL,  /* bool */
    DFP_CHARS, /* char[length], UTF-8, ended by a zero */
    DFP_LABEL, /* uint8_t, a position in the column's `labels` */
} dfp_column_type;

typedef struct {
    const char *name;
    dfp_column_type type;
    size_t offset;
    const char *units;         /* NULL for a pure number or a name. */
    size_t length;             /* DFP_CHARS only. */
    const char *const *labels; /* DFP_LABEL only; ends with NULL. */
    const char *null_if;       /* A flag among the table's columns. Where it is set, JSON has null for this one. */
} dfp_column;

typedef struct {
    const dfp_column *columns;
    size_t column_count;
    size_t row_bytes;
} dfp_table;

static inline size_t dfp_column_bytes(const dfp_column *column)
{
    static const uint8_t bytes[] = {[DFP_U8] = 1,  [DFP_U16] = 2, [DFP_U32] = 4,  [DFP_U64] = 8,
                                    [DFP_I64] = 8, [DFP_F64] = 8, [DFP_BOOL] = 1, [DFP_LABEL] = 1};

    return column->type == DFP_CHARS ? column->length : bytes[column->type];
}

/* A column named after its field, and a table from an array of columns. */
#define DFP_COLUMN(row_type, field, type, units)                                                                       \
    {                                                                                                                  \
#field, type, offsetof(row_type, field), units                                                                 \
    }
#define DFP_TABLE(columns, row_type) ((dfp_table){columns, DFP_COUNT(columns), sizeof(row_type)})
