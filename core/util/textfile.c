#include "core/util/textfile.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "core/util/bytefile.h"

enum { BLOCK_BYTES = 1 << 16, MOST_GIB = 1, MOST_LINE_MIB = 16 };

typedef struct {
    const char *name, *mark;
} encoding;

struct dfp_lines {
    const char *path;
    dfp_bytefile *file;
    encoding from;
    iconv_t converter;
    char block[BLOCK_BYTES]; /* Read, and not yet decoded. */
    size_t block_bytes;
    dfp_text text; /* Decoded. */
    size_t given;  /* How much of that has been handed out. */
    size_t line_ends, number;
    bool after_return;
    enum { GOES_ON, ENDS, HAS_ZERO, IS_INVALID } rest; /* What follows the decoded text. */
};

static encoding encoding_of(const char *bytes, size_t count)
{
    static const encoding marked[] = {{"UTF-8", "\xef\xbb\xbf"}, {"UTF-16LE", "\xff\xfe"}, {"UTF-16BE", "\xfe\xff"}};

    for (size_t i = 0; i < DFP_COUNT(marked); i++) {
        size_t length = strlen(marked[i].mark);
        if (count >= length && memcmp(bytes, marked[i].mark, length) == 0)
            return marked[i];
    }
    return (encoding){"UTF-8", ""};
}

static bool fill_block(dfp_lines *lines, dfp_error *error)
{
    uint32_t count = 0;
    bool ok = dfp_bytefile_read(lines->file, lines->block + lines->block_bytes,
                                (uint32_t)(BLOCK_BYTES - lines->block_bytes), &count, error);

    lines->block_bytes += count;
    return ok;
}

static void drop_from_block(dfp_lines *lines, size_t count)
{
    lines->block_bytes -= count;
    memmove(lines->block, lines->block + count, lines->block_bytes);
}

static bool start_decoding(dfp_lines *lines, dfp_error *error)
{
    if (!fill_block(lines, error))
        return false;
    lines->from = encoding_of(lines->block, lines->block_bytes);
    drop_from_block(lines, strlen(lines->from.mark));
    lines->converter = iconv_open("UTF-8", lines->from.name);
    return (intptr_t)lines->converter != -1 ||
           DFP_FAIL(error, DFP_FAILED, "%s: this system cannot convert from %s", lines->path, lines->from.name);
}

dfp_lines *dfp_lines_open(const char *path, dfp_error *error)
{
    dfp_lines *lines = DFP_NEW(dfp_lines, 1);

    lines->path = path;
    lines->file = dfp_bytefile_open(path, error);
    if (lines->file && start_decoding(lines, error))
        return lines;
    dfp_bytefile_close(lines->file);
    free(lines);
    return NULL;
}

void dfp_lines_close(dfp_lines *lines)
{
    if (!lines)
        return;
    iconv_close(lines->converter);
    dfp_bytefile_close(lines->file);
    free(lines->text.chars);
    free(lines);
}

/* glibc's iconv lets through what would be characters after U+10FFFF. */
static bool is_beyond_unicode(const char *character)
{
    const unsigned char *bytes = (const unsigned char *)character;

    return bytes[0] > 0xf4 || (bytes[0] == 0xf4 && bytes[1] >= 0x90);
}

/* Lengthens the text by what was decoded behind it, up to the first fault, with "\r\n" and "\r" as "\n". */
static void take_decoded(dfp_lines *lines, const char *end)
{
    char *to = lines->text.chars + lines->text.length;
    const char *from = to;

    for (; from < end && *from && !is_beyond_unicode(from); from++) {
        bool is_return = *from == '\r';

        if (*from != '\n' || !lines->after_return) {
            *to = (char)(is_return ? '\n' : *from);
            lines->line_ends += *to++ == '\n';
        }
        lines->after_return = is_return;
    }
    if (from < end)
        lines->rest = *from ? IS_INVALID : HAS_ZERO;
    *to = '\0';
    lines->text.length = (size_t)(to - lines->text.chars);
}

/* Adds a block to the text. A fault fails only the next call, so that the lines before it come first. */
static bool decode_more(dfp_lines *lines, dfp_error *error)
{
    bool has_zero = lines->rest == HAS_ZERO;

    if (has_zero || lines->rest == IS_INVALID)
        return DFP_FAIL(
            error, DFP_BAD_INPUT, "%s:%zu: %s%s%s; save the file as UTF-8", lines->path, lines->line_ends + 1,
            has_zero ? "a zero byte: this is not text, or it is UTF-16 without its mark" : "not valid ",
            has_zero ? "" : lines->from.name, has_zero || *lines->from.mark ? "" : " (Latin-1 or Windows-1252?)");
    if (!fill_block(lines, error))
        return false;
    size_t in_left = lines->block_bytes;
    size_t out_left = in_left + in_left / 2; /* Two bytes of UTF-16 become at most three. */

    lines->text.chars = dfp_grow(lines->text.chars, &lines->text.capacity, lines->text.length + out_left + 1, 1);
    char *in = lines->block, *out = lines->text.chars + lines->text.length;
    bool is_invalid = iconv(lines->converter, &in, &in_left, &out, &out_left) == (size_t)-1 && errno == EILSEQ;

    if (is_invalid || lines->block_bytes < BLOCK_BYTES)
        lines->rest = in_left ? IS_INVALID : ENDS;
    drop_from_block(lines, lines->block_bytes - in_left);
    take_decoded(lines, out);
    return true;
}

bool dfp_lines_next(dfp_lines *lines, char **line, dfp_error *error)
{
    dfp_text *text = &lines->text;
    size_t searched = lines->given;
    char *end = NULL;

    *line = NULL;
    while (searched == text->length || !(end = memchr(text->chars + searched, '\n', text->length - searched))) {
        if (lines->rest == ENDS)
            break;
        searched = text->length -= lines->given;
        if (lines->given)
            memmove(text->chars, text->chars + lines->given, text->length);
        lines->given = 0;
        if (text->length > (size_t)MOST_LINE_MIB << 20)
            return DFP_FAIL(error, DFP_BAD_INPUT, "%s:%zu: a line may hold at most %d MiB", lines->path,
                            lines->number + 1, MOST_LINE_MIB);
        if (!decode_more(lines, error))
            return false;
    }
    if (lines->given == text->length)
        return true;
    if (end)
        *end = '\0';
    *line = text->chars + lines->given;
    lines->given = end ? (size_t)(end + 1 - text->chars) : text->length;
    lines->number++;
    return true;
}

size_t dfp_lines_number(const dfp_lines *lines)
{
    return lines->number;
}

static bool is_small_enough(const char *path, uint64_t bytes, dfp_error *error)
{
    return bytes <= (uint64_t)MOST_GIB << 30 ||
           DFP_FAIL(error, DFP_BAD_INPUT, "%s: a text file may hold at most %d GiB", path, MOST_GIB);
}

char *dfp_textfile_read(const char *path, dfp_error *error)
{
    dfp_lines *lines = dfp_lines_open(path, error);
    struct stat status;
    bool ok = lines && (stat(path, &status) != 0 || is_small_enough(path, (uint64_t)status.st_size, error));
    char *text = NULL;

    while (ok && lines->rest != ENDS)
        ok = decode_more(lines, error) && is_small_enough(path, lines->text.length, error);
    if (ok) {
        text = lines->text.chars;
        lines->text.chars = NULL;
    }
    dfp_lines_close(lines);
    return text;
}

bool dfp_text_is_utf8(const char *text)
{
    iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
    size_t left = strlen(text), room = 2 * left;
    char *copy = dfp_strdup(text), *converted = dfp_alloc(room, 1), *from = copy, *to = converted;

    if ((intptr_t)converter == -1)
        dfp_panic("this system cannot convert from UTF-8");
    bool is_valid = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    free(copy);
    free(converted);
    return is_valid;
}
