#include "common/base/str.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/base/ascii.h"
#include "common/base/buf.h"

#define SHORT_TEXT_BYTES 512
#define DELETE 0x7F

const char *str_copy(struct arena *arena, struct str bytes)
{
    char *copy = ARENA_ARRAY(arena, char, bytes.len + 1);

    return copy && bytes.len ? memcpy(copy, bytes.data, bytes.len) : "";
}

bool str_is(struct str bytes, const char *text)
{
    return text && strlen(text) == bytes.len && memcmp(bytes.data, text, bytes.len) == 0;
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct str str_trim(struct str bytes)
{
    while (bytes.len && is_space(bytes.data[0]))
        bytes = (struct str){bytes.data + 1, bytes.len - 1};
    while (bytes.len && is_space(bytes.data[bytes.len - 1]))
        bytes.len--;
    return bytes;
}

struct str str_cut(struct str *rest, char separator)
{
    const char *found = memchr(rest->data, separator, rest->len);
    struct str head = {rest->data, found ? (size_t)(found - rest->data) : rest->len};
    size_t taken = head.len + (found ? 1 : 0);

    *rest = (struct str){rest->data + taken, rest->len - taken};
    return head;
}

bool str_to_int(struct str digits, int64_t max, int64_t *out)
{
    int64_t value = 0;

    for (size_t i = 0; i < digits.len; i++) {
        int digit = digits.data[i] - '0';

        if (digit < 0 || digit > 9 || digit > max || value > (max - digit) / 10)
            return false;
        value = value * 10 + digit;
    }
    *out = value;
    return digits.len > 0;
}

struct str str_from_int(char room[INT_TEXT_BYTES], int64_t number)
{
    uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
    char *end = room + INT_TEXT_BYTES - 1;
    char *start = end;

    *end = '\0';
    do {
        *--start = (char)('0' + left % 10);
        left /= 10;
    } while (left);
    if (number < 0)
        *--start = '-';
    return (struct str){start, (size_t)(end - start)};
}

/* Most texts are short, and are then formatted only once. */
const char *text_vformat(struct arena *arena, const char *format, va_list args)
{
    char start[SHORT_TEXT_BYTES];
    va_list first;
    size_t size;
    char *text;
    int len;

    va_copy(first, args);
    len = vsnprintf(start, sizeof(start), format, first);
    va_end(first);
    size = len < 0 ? SIZE_MAX : (size_t)len + 1;
    text = ARENA_ARRAY(arena, char, size);
    if (text && size <= sizeof(start))
        memcpy(text, start, size);
    else if (text)
        (void)vsnprintf(text, size, format, args);
    explicit_bzero(start, size < sizeof(start) ? size : sizeof(start));
    return text ? text : "";
}

int str_hex_digit(struct str text, size_t at)
{
    int c = at < text.len ? (unsigned char)text.data[at] : 0;

    if (c >= '0' && c <= '9')
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

const char *text_format(struct arena *arena, const char *format, ...)
{
    const char *text;
    va_list args;

    va_start(args, format);
    text = text_vformat(arena, format, args);
    va_end(args);
    return text;
}

const char *text_from_int(struct arena *arena, int64_t number)
{
    char room[INT_TEXT_BYTES];

    return str_copy(arena, str_from_int(room, number));
}

const char *text_lower(struct arena *arena, const char *text)
{
    char *lower = ARENA_ARRAY(arena, char, strlen(text) + 1);

    for (size_t i = 0; lower && text[i]; i++)
        lower[i] = (char)tolower((unsigned char)text[i]);
    return lower ? lower : "";
}

const char *text_replace(struct arena *arena, const char *text, const char *from, const char *to)
{
    const char *found = *from ? strstr(text, from) : NULL;
    struct buf out = buf_new(arena);

    if (!found)
        return text;
    for (; found; found = strstr(text, from)) {
        buf_add_str(&out, (struct str){text, (size_t)(found - text)});
        buf_add(&out, to);
        text = found + strlen(from);
    }
    buf_add(&out, text);
    return buf_text(&out);
}

bool text_equal(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

bool text_equal_nocase(const char *a, const char *b)
{
    return a && b && strcasecmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool text_is_made_of(const char *text, const char *alphabet, size_t max)
{
    size_t len = text ? strspn(text, alphabet) : 0;

    return len > 0 && len <= max && text[len] == '\0';
}

bool text_is_printable(const char *text)
{
    struct str bytes = str_of(text);

    return text && ascii_span(bytes, ' ', DELETE, DELETE) == bytes.len;
}

bool text_matches(const char *text, const char *pattern)
{
    const char *after_star = NULL;
    const char *retry = NULL;

    if (!text)
        return false;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool text_has_word(const char *words, const char *word)
{
    for (struct str rest = str_of(words); rest.len;)
        if (str_is(str_cut(&rest, ' '), word))
            return true;
    return false;
}

size_t list_length(const char *const *list)
{
    size_t length = 0;

    while (list && list[length])
        length++;
    return length;
}

bool list_contains(const char *const *list, const char *text)
{
    for (; list && *list; list++)
        if (text_equal(*list, text))
            return true;
    return false;
}

const char *list_join(struct arena *arena, const char *const *list, const char *separator)
{
    struct str between = str_of(separator);
    size_t size = 1;
    char *text;

    for (size_t i = 0; list && list[i]; i++)
        size += strlen(list[i]) + between.len;
    text = ARENA_ARRAY(arena, char, size);
    if (!text)
        return "";
    for (char *end = text; list && *list; list++) {
        end = mempcpy(end, *list, strlen(*list));
        if (list[1])
            end = mempcpy(end, between.data, between.len);
    }
    return text;
}

const char *list_key(struct arena *arena, const char *const *list)
{
    struct buf out = buf_new(arena);

    for (; list && *list; list++) {
        buf_add_int(&out, (int64_t)strlen(*list));
        buf_add_char(&out, ':');
        buf_add(&out, *list);
    }
    return buf_text(&out);
}
