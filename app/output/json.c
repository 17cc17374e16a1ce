#include "app/output/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/params/quantity.h"

static void write_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < ' ' || *at == '"' || *at == '\\')
            fprintf(out, "\\u%04x", *at);
        else
            fputc(*at, out);
    fputc('"', out);
}

static FILE *start_member(dfp_json *json, const char *key)
{
    if (key) {
        fputs(json->needs_comma ? ", " : "", json->out);
        write_string(json->out, key);
        fputs(": ", json->out);
    }
    json->needs_comma = true;
    return json->out;
}

void dfp_json_open(dfp_json *json, const char *key)
{
    fputc('{', start_member(json, key));
    json->needs_comma = false;
}

void dfp_json_close(dfp_json *json)
{
    fputc('}', json->out);
    json->needs_comma = true;
}

void dfp_json_text(dfp_json *json, const char *key, const char *value)
{
    write_string(start_member(json, key), value);
}

void dfp_json_real(dfp_json *json, const char *key, double value)
{
    fputs(isfinite(value) ? dfp_format_real(value).chars : "null", start_member(json, key));
}

static void write_column(dfp_json *json, const dfp_column *column, const void *field)
{
    switch (column->type) {
    case DFP_U8:
        fprintf(start_member(json, column->name), "%" PRIu8, *(const uint8_t *)field);
        break;
    case DFP_U16:
        fprintf(start_member(json, column->name), "%" PRIu16, *(const uint16_t *)field);
        break;
    case DFP_U32:
        fprintf(start_member(json, column->name), "%" PRIu32, *(const uint32_t *)field);
        break;
    case DFP_U64:
        fprintf(start_member(json, column->name), "%" PRIu64, *(const uint64_t *)field);
        break;
    case DFP_I64:
        fprintf(start_member(json, column->name), "%" PRId64, *(const int64_t *)field);
        break;
    case DFP_F64:
        dfp_json_real(json, column->name, *(const double *)field);
        break;
    case DFP_BOOL:
        fputs(*(const bool *)field ? "true" : "false", start_member(json, column->name));
        break;
    case DFP_CHARS:
        dfp_json_text(json, column->name, field);
        break;
    case DFP_LABEL:
        dfp_json_text(json, column->name, column->labels[*(const uint8_t *)field]);
        break;
    }
}

static bool is_null(const dfp_table *table, const dfp_column *column, const char *row)
{
    for (size_t i = 0; column->null_if && i < table->column_count; i++)
        if (strcmp(table->columns[i].name, column->null_if) == 0)
            return *(const bool *)(row + table->columns[i].offset);
    return false;
}

void dfp_json_row(dfp_json *json, const dfp_table *table, const void *row)
{
    for (const dfp_column *column = table->columns; column < table->columns + table->column_count; column++)
        if (is_null(table, column, row))
            fputs("null", start_member(json, column->name));
        else
            write_column(json, column, (const char *)row + column->offset);
}
