/* Bytes from outside are a `struct str`, which carries its length and may hold anything. Once an
 * edge has checked them they become text: a NUL-terminated `const char *`.
 *
 * Functions that take an arena never return NULL; see arena.h. */
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "common/base/arena.h"

struct str {
    const char *data;
    size_t len;
};

#define STR_ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* NULL gives the empty string. */
static inline struct str str_of(const char *text)
{
    return text ? (struct str){text, strlen(text)} : (struct str){"", 0};
}

const char *str_copy(struct arena *arena, struct str bytes);
bool str_is(struct str bytes, const char *text);
struct str str_trim(struct str bytes);

/* Returns what comes before the first `separator` (or everything), and leaves the rest. */
struct str str_cut(struct str *rest, char separator);

/* Decimal digits only: no sign, space or overflow. */
bool str_to_int(struct str digits, int64_t max, int64_t *out) MUST_CHECK;

/* The same the other way, with a sign. The result lies in `room`, and ends with a NUL. */
#define INT_TEXT_BYTES sizeof("-9223372036854775808")
struct str str_from_int(char room[INT_TEXT_BYTES], int64_t number);

/* The value of the hexadecimal digit at `at`, or -1. */
int str_hex_digit(struct str text, size_t at);

const char *text_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
const char *text_vformat(struct arena *arena, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));
/* Much quicker than text_format, which matters only where every call passes. */
#define TEXT_JOIN(arena, ...) list_join(arena, LIST(__VA_ARGS__), "")
const char *text_from_int(struct arena *arena, int64_t number);
/* ASCII letters only. */
const char *text_lower(struct arena *arena, const char *text);
const char *text_replace(struct arena *arena, const char *text, const char *from, const char *to);

/* The predicates are all false for NULL. */
bool text_equal(const char *a, const char *b);
bool text_equal_nocase(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Between 1 and `max` bytes, all from `alphabet`. */
bool text_is_made_of(const char *text, const char *alphabet, size_t max);
/* ASCII without control characters: safe in a header. */
bool text_is_printable(const char *text);
/* `*` in the pattern matches any run of characters. */
bool text_matches(const char *text, const char *pattern);
/* Whether a space-separated list, such as an OAuth scope, holds `word`. */
bool text_has_word(const char *words, const char *word);

/* Lists end with NULL, and NULL is an empty list. */
size_t list_length(const char *const *list);
bool list_contains(const char *const *list, const char *text);
const char *list_join(struct arena *arena, const char *const *list, const char *separator);
/* Joins with length prefixes, so that different lists never give the same key. */
const char *list_key(struct arena *arena, const char *const *list);
