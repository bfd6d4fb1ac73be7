/* A strict RFC 8259 tokenizer: no recursion, no allocation. It stands in for cJSON's parser, which
 * accepts ill-formed UTF-8, raw control characters, `01` and trailing bytes, rounds numbers, and
 * overflows the stack on deep nesting. */
#pragma once

#include "common/base/str.h"

#define JSON_DEPTH_CEILING 128

enum json_token {
    JSON_TOKEN_END,
    JSON_TOKEN_ERROR,
    JSON_TOKEN_OPEN,
    JSON_TOKEN_CLOSE,
    JSON_TOKEN_PUNCTUATION,
    JSON_TOKEN_KEY,
    JSON_TOKEN_STRING,
    JSON_TOKEN_NUMBER,
    JSON_TOKEN_LITERAL,
};

struct json_scanner {
    struct str token;    /* the bytes of the last token */
    bool token_has_nul;  /* it is a string or key that holds \u0000 */
    const char *problem; /* after JSON_TOKEN_ERROR */
    bool too_deep;
    size_t at;

    struct str text;
    int expecting;
    size_t depth;
    size_t max_depth;
    char closers[JSON_DEPTH_CEILING];
};

void json_scanner_init(struct json_scanner *scanner, struct str text, size_t max_depth);
enum json_token json_scan(struct json_scanner *scanner);

/* Whether all of `text` is one JSON number. */
bool json_is_number_text(struct str text);

/* These two take only what the scanner has accepted. The first gives an escape's length and its
 * character. The second writes a string's or key's bytes, at most token.len - 2, and counts them.
 */
size_t json_read_escape(const char *escape, int32_t *code);
size_t json_decode_string(struct str token, char *out);
