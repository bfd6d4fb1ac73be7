#include "services/job-worker/fold.h"

#include <utf8proc.h>

#define FOLDING (UTF8PROC_CASEFOLD | UTF8PROC_DECOMPOSE | UTF8PROC_IGNORE)
#define MAX_CODES_PER_CHAR 8
#define MAX_CODES_PER_BYTE 2 /* the worst is ΐ: three from two bytes */
#define MAX_MARKS 30         /* on one letter, as in Unicode's stream-safe format */
#define FIRST_NON_ASCII 0x80
#define CURLY_APOSTROPHE 0x2019

_Static_assert(WCHAR_MAX >= 0x10FFFF, "a wchar_t must hold any code point");

static const utf8proc_property_t *properties(wchar_t code)
{
    return utf8proc_get_property((utf8proc_int32_t)code);
}

static bool is_space(wchar_t code)
{
    return properties(code)->category >= UTF8PROC_CATEGORY_ZS &&
           properties(code)->category <= UTF8PROC_CATEGORY_ZP;
}

static void add_space(struct folded *out)
{
    if (out->len && out->codes[out->len - 1] != ' ')
        out->codes[out->len++] = ' ';
}

/* Takes a run of ASCII, and returns its length. Most of a report's time is spent here, so the loop
 * has no branch that depends on the letters. */
static size_t add_ascii(struct folded *out, struct str rest)
{
    wchar_t *next = out->codes + out->len;
    bool after_space = !out->len || next[-1] == ' ';
    size_t at = 0;

    for (; at < rest.len && (unsigned char)rest.data[at] < FIRST_NON_ASCII; at++) {
        wchar_t code = (unsigned char)rest.data[at];
        bool is_blank = code <= ' ';

        code += (unsigned)(code - 'A') <= 'Z' - 'A' ? 'a' - 'A' : 0;
        *next = is_blank ? ' ' : code;
        next += !(is_blank & after_space);
        after_space = is_blank;
    }
    out->len = (size_t)(next - out->codes);
    return at;
}

/* The marks on a letter can be written in any order, so they are kept sorted. */
static void add_sorted(struct folded *out, wchar_t code)
{
    int rank = properties(code)->combining_class;
    size_t at = out->len++;

    for (; rank && at && out->len - at <= MAX_MARKS &&
           properties(out->codes[at - 1])->combining_class > rank;
         at--)
        out->codes[at] = out->codes[at - 1];
    out->codes[at] = code;
}

static void add_decomposed(struct folded *out, utf8proc_int32_t code)
{
    utf8proc_int32_t parts[MAX_CODES_PER_CHAR];
    utf8proc_ssize_t count =
        utf8proc_decompose_char(code, parts, MAX_CODES_PER_CHAR, FOLDING, NULL);

    for (utf8proc_ssize_t i = 0; i < count && i < MAX_CODES_PER_CHAR; i++)
        add_sorted(out, (wchar_t)parts[i]);
}

/* Returns how many bytes it took. */
static size_t add_non_ascii(struct folded *out, struct str rest)
{
    utf8proc_int32_t code;
    utf8proc_ssize_t len =
        utf8proc_iterate((const utf8proc_uint8_t *)rest.data, (utf8proc_ssize_t)rest.len, &code);

    if (len < 0 || is_space((wchar_t)code))
        add_space(out);
    else
        add_decomposed(out, code == CURLY_APOSTROPHE ? '\'' : code);
    return len < 0 ? 1 : (size_t)len;
}

static bool reserve(struct arena *arena, struct folded *out, size_t codes)
{
    if (codes > out->capacity) {
        out->capacity = codes > 2 * out->capacity ? codes : 2 * out->capacity;
        out->codes = ARENA_ARRAY(arena, wchar_t, out->capacity);
    }
    return out->codes != NULL;
}

const struct error *fold(struct arena *arena, struct str text, struct folded *out)
{
    out->len = 0;
    if (!reserve(arena, out, text.len * MAX_CODES_PER_BYTE + MAX_CODES_PER_CHAR + 1))
        return &error_no_memory;
    for (size_t at = 0; at < text.len;) {
        at += add_ascii(out, (struct str){text.data + at, text.len - at});
        if (at < text.len)
            at += add_non_ascii(out, (struct str){text.data + at, text.len - at});
    }
    if (out->len && out->codes[out->len - 1] == ' ')
        out->len--;
    out->codes[out->len] = 0;
    return NULL;
}
