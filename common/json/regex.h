/* The regular expressions of JSON Schema, on PCRE2, with a bound on the work that a match does. */
#pragma once

#include "common/base/str.h"

struct regex;

/* NULL if the pattern is malformed or too large, or the arena fails. */
const struct regex *regex_compile(struct arena *arena, const char *pattern);

/* ECMAScript takes the hyphen of [\w-.] or [.-\w] for itself, and other engines for a bad range. */
const char *regex_escape_hyphens(struct arena *arena, const char *pattern);

/* The memory that it holds, which the arena's limit does not count. */
size_t regex_size(const struct regex *regex);

/* Whether the pattern occurs in `subject`, which is well-formed UTF-8. The work done is taken off
 * *budget; if that ends up negative, the answer means nothing. Lack of memory fails the arena too.
 */
bool regex_search(const struct regex *regex, struct arena *arena, struct str subject,
                  int64_t *budget);
