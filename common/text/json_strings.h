/* Runs a scanner over the keys and values of JSON text, without building a tree. */
#pragma once

#include "common/text/cuts.h"

struct json_string {
    struct str text; /* with its escapes resolved. A number is given as its digits */
    struct str key;  /* as written, if this is a member's value; else empty */
};

typedef void json_strings_scanner(void *context, struct json_string string, struct cuts *cuts);

/* Puts `replacement`, which must need no escapes, for each run that the scanner cuts. Every other
 * byte stays, except that a number with a cut becomes a string, and a key that has become equal to
 * another gets a suffix such as " (2)". Returns `json` itself if nothing is cut, and "null" if it
 * is not valid JSON or the arena fails. */
const char *json_strings_edit(struct arena *arena, const char *json, json_strings_scanner *scanner,
                              void *context, const char *replacement);

/* What a valid string token stands for. It may be in `scratch`, until that is used again. */
struct str json_strings_decode(struct str token, struct buf *scratch);
