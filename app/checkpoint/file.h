/* The layout of a checkpoint file. Numbers are little-endian, and checksums are zlib's CRC-32.
 *
 *   the head     8 bytes of magic, the format's version (4), the file's length (8), a checksum of those (4)
 *   each record  its kind (4), its step (4), its payload's length (8), the payload, a checksum of those (4)
 *
 * Payloads are written by core/codec.h. Nothing here is collective. */
#pragma once

#include <stdio.h>

#include "app/store/destination.h"
#include "core/codec.h"

/* A study's steps are its trials, its recorded run and its jobs' runs alone, counted from zero as they are made. */
typedef enum {
    DFP_RECORD_ORIGIN, /* The command; first, and only there. */
    DFP_RECORD_RUN,    /* Which run of the sweep the rest belongs to. */
    DFP_RECORD_RESULT, /* Of a finished trial. */
    DFP_RECORD_ROWS,   /* A batch of the series or of a trace. */
    DFP_RECORD_CLOCK,  /* Where a step stands. Its units follow in their order, and then each rank's counts. */
    DFP_RECORD_UNIT,
    DFP_RECORD_COUNTS,
    DFP_RECORD_KINDS
} dfp_record_kind;

/* Where a record lies. */
typedef struct {
    FILE *file;
    uint64_t offset, length; /* Of its start, and of its payload. */
    uint32_t kind, step;
} dfp_record;

typedef DFP_ARRAY(dfp_record) dfp_records;

/* Checks a whole file, which may be one from fmemopen, and lists its records. The caller frees `records->items`, come
 * what may. `name` is for messages. */
bool dfp_checkpoint_scan(FILE *file, const char *name, uint32_t *version, dfp_records *records, dfp_error *error);

/* The payload, which the caller frees. NULL if it cannot be read or fails its checksum. */
uint8_t *dfp_record_read(const dfp_record *record);
/* Adds one to the end of `record->file`, and fills in its offset. False, with errno, if that fails. */
bool dfp_record_write(dfp_record *record, const void *payload);

/* Where one command saves. It replaces only its own checkpoint. One that was there before the command began is moved to
 * a numbered name. One that has come since is another running command's, which may have told its user that name, so
 * this command takes a numbered one, and `path` changes. */
typedef struct {
    char *path;
    dfp_stamp own, earlier;
} dfp_checkpoint_slot;

/* A checkpoint that is being written. After the first failure, writes do nothing. */
typedef struct {
    dfp_destination destination;
    dfp_checkpoint_slot *slot;
    FILE *file;
    dfp_error failure;
} dfp_draft;

/* Refuses a path that cannot be written, or that holds anything but a checkpoint. */
bool dfp_draft_open(dfp_draft *draft, dfp_checkpoint_slot *slot);
void dfp_draft_add(dfp_draft *draft, dfp_record record, const void *payload);
/* Brings it to disk, and only then puts it in the old one's place. Releases the draft either way. */
bool dfp_draft_publish(dfp_draft *draft, dfp_error *error);
void dfp_draft_discard(dfp_draft *draft);

/* Is false. */
bool dfp_checkpoint_damaged(const char *name, dfp_error *error);

/* Whether a regular file that begins like a checkpoint is there. */
bool dfp_checkpoint_is_at(const char *path);
