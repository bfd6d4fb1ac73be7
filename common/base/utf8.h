#pragma once

#include "common/base/str.h"

/* Bytes in the character at the start of `bytes`, or 0 if there is no well-formed one. */
size_t utf8_char_bytes(struct str bytes);

/* Steps over the character at *at. Gives U+FFFD for an ill-formed byte, and 0 at the end. */
int32_t utf8_next(struct str bytes, size_t *at);

/* Well-formed and free of NUL, so fit to be used as text. */
bool utf8_is_text(struct str bytes);

/* Whether it has a control character, or a line or paragraph separator. */
bool utf8_has_controls(struct str bytes);

/* Code points in well-formed UTF-8. */
size_t utf8_length(struct str bytes);

/* The longest run of whole characters that fits in `max_bytes`. */
struct str utf8_prefix(struct str bytes, size_t max_bytes);

/* Unlike str_trim, this knows the spaces of every script. */
struct str utf8_trim(struct str bytes);

/* Case-folded and composed, for comparing. The bytes must be text. */
const char *utf8_fold(struct arena *arena, struct str bytes);

/* Without the byte order mark that some Windows programs put first. */
struct str utf8_without_bom(struct str bytes);

/* Replaces each ill-formed byte with U+FFFD. */
const char *utf8_repair(struct arena *arena, const char *text);

/* A stranger's words made fit to show to a person: trimmed, cut to `max_chars`, and without
 * control or invisible formatting characters, which could reorder or hide the text around them. */
const char *utf8_label(struct arena *arena, const char *text, size_t max_chars);
