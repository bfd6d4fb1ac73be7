/* Small steps that the scanners in this folder share. None reads past the end of its text. */
#pragma once

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/base/ascii.h"

typedef int byte_test(int byte); /* as in ctype.h */

/* 0 past the end. */
static inline int scan_byte(struct str text, size_t at)
{
    return at < text.len ? (unsigned char)text.data[at] : 0;
}

static inline bool scan_is_one_of(int byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* Where the run of bytes that pass the test ends. */
static inline size_t scan_while(struct str text, size_t at, byte_test *test)
{
    while (at < text.len && test((unsigned char)text.data[at]))
        at++;
    return at;
}

/* Both ends are held within the text. */
static inline struct str scan_part(struct str text, size_t start, size_t end)
{
    end = end < text.len ? end : text.len;
    start = start < end ? start : end;
    return (struct str){text.data + start, end - start};
}

/* Where the run of printable ASCII ends. */
static inline size_t scan_printable(struct str text, size_t at)
{
    return at + ascii_span(scan_part(text, at, text.len), ' ', 0x7F, 0x7F);
}

static inline bool scan_has(struct str text, size_t at, const char *literal)
{
    return scan_byte(text, at) == (unsigned char)*literal && strlen(literal) <= text.len - at &&
           memcmp(text.data + at, literal, strlen(literal)) == 0;
}

static inline bool scan_has_nocase(struct str text, size_t at, const char *lower_case)
{
    return tolower(scan_byte(text, at)) == (unsigned char)*lower_case &&
           strlen(lower_case) <= text.len - at &&
           strncasecmp(text.data + at, lower_case, strlen(lower_case)) == 0;
}

static inline bool scan_has_any_nocase(struct str text, size_t at, const char *const *lower_case)
{
    for (; *lower_case; lower_case++)
        if (scan_has_nocase(text, at, *lower_case))
            return true;
    return false;
}

/* Where the literal is next, or the text's length. */
static inline size_t scan_find(struct str text, size_t at, const char *literal)
{
    struct str rest = scan_part(text, at, text.len);
    const char *found = memmem(rest.data, rest.len, literal, strlen(literal));

    return found ? (size_t)(found - text.data) : text.len;
}

static inline bool scan_is_listed(struct str word, const char *const *lower_case)
{
    for (; *lower_case; lower_case++)
        if (scan_has_nocase(word, 0, *lower_case) && strlen(*lower_case) == word.len)
            return true;
    return false;
}

/* The byte that two hexadecimal digits spell, or -1. */
static inline int scan_hex_pair(struct str text, size_t at)
{
    int high = str_hex_digit(text, at);
    int low = str_hex_digit(text, at + 1);

    return high < 0 || low < 0 ? -1 : high * 16 + low;
}

/* FNV-1a, one byte at a time. */
#define SCAN_HASH_START 2166136261U
static inline uint32_t scan_hash(uint32_t hash, int byte)
{
    return (hash ^ (uint32_t)byte) * 16777619U;
}
