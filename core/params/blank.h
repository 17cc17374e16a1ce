/* Blanks in UTF-8 text: spaces and tabs, and the non-breaking, thin and zero-width spaces that come with pasting. */
#pragma once

#include "core/base.h"

/* The number of bytes of blanks with which `text` starts. */
size_t dfp_blank_span(const char *text);

/* Cuts the blanks off the end of `text`, and returns its first character that is not one. */
char *dfp_blank_trim(char *text);

/* Makes `text` what it looks like: drops blanks without width, and turns the others into spaces. A thin space that
 * sets off thousands stays, for the caller to refuse. Returns `text`. */
char *dfp_blank_simplify(char *text);

/* If `text` starts with a character that cannot be seen, or that passes for one of ASCII: its name, and its length in
 * *bytes. Else NULL. */
const char *dfp_lookalike_name(const char *text, size_t *bytes);
