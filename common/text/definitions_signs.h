/* The parts of the definition scan. Each looks at one string, in linear time. */
#pragma once

#include "common/base/buf.h"
#include "common/text/definitions.h"

struct sign {
    const char *reason; /* NULL if there is no sign */
    size_t at;
};

/* definitions_letters.c */

/* Writes the plain form of a text, which is what a model makes of it: no invisible characters or
 * accents, ASCII for tags, and Latin letters for those that look like them. Case is kept. */
void letters_make_plain(struct str text, struct buf *out);
/* Where in the text a byte of its plain form came from. */
size_t letters_origin(struct str text, size_t plain_at);
bool letters_is_blank(int32_t code);

struct sign letters_find_invisible(struct arena *arena, struct str text);
struct sign letters_find_padding(struct str text);
struct sign letters_find_mixed_script(struct str text);

/* definitions_orders.c */

struct sign orders_find(struct str plain);
struct sign orders_find_in_key(struct str plain);
struct sign orders_find_credential_file(struct str plain);
/* For stock phrases in other scripts, which the plain form spoils. It cannot tell where they are.
 */
struct sign orders_find_foreign(struct str text);

/* definitions_names.c */

struct sign names_find_reference(const struct tool_names *names, struct arena *arena,
                                 const char *backend, struct str plain);
/* The reason, or NULL. */
const char *names_find_look_alike(const struct tool_names *names, struct arena *arena,
                                  struct tool_name subject);

/* definitions_words.c */

/* Whether two names differ only in case and in how their words are joined. */
bool words_are_same(const char *a, const char *b);
/* The same, or else in words that honest names differ in. */
bool words_are_siblings(const char *a, const char *b);
