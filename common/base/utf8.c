#include "common/base/utf8.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "common/base/ascii.h"
#include "common/base/buf.h"

#define ZERO_WIDTH_NON_JOINER 0x200C
#define ZERO_WIDTH_JOINER 0x200D
#define REPLACEMENT_CHARACTER 0xFFFD

static size_t decode(struct str bytes, utf8proc_int32_t *code)
{
    utf8proc_ssize_t len =
        utf8proc_iterate((const utf8proc_uint8_t *)bytes.data, (utf8proc_ssize_t)bytes.len, code);

    return len > 0 ? (size_t)len : 0;
}

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

size_t utf8_char_bytes(struct str bytes)
{
    utf8proc_int32_t code;

    return bytes.len && (unsigned char)bytes.data[0] < 0x80 ? 1 : decode(bytes, &code);
}

int32_t utf8_next(struct str bytes, size_t *at)
{
    utf8proc_int32_t code;
    size_t len;

    if (*at >= bytes.len)
        return 0;
    len = decode((struct str){bytes.data + *at, bytes.len - *at}, &code);
    *at += len ? len : 1;
    return len ? code : REPLACEMENT_CHARACTER;
}

bool utf8_is_text(struct str bytes)
{
    for (size_t len; bytes.len; bytes = (struct str){bytes.data + len, bytes.len - len}) {
        len = ascii_span(bytes, 1, 0, 0);
        if (!len && bytes.data[0] != '\0')
            len = utf8_char_bytes(bytes);
        if (!len)
            return false;
    }
    return true;
}

size_t utf8_length(struct str bytes)
{
    size_t length = 0;

    for (size_t i = 0; i < bytes.len; i++)
        length += is_continuation(bytes.data[i]) ? 0 : 1;
    return length;
}

struct str utf8_prefix(struct str bytes, size_t max_bytes)
{
    if (bytes.len <= max_bytes)
        return bytes;
    while (max_bytes && is_continuation(bytes.data[max_bytes]))
        max_bytes--;
    return (struct str){bytes.data, max_bytes};
}

bool utf8_has_controls(struct str bytes)
{
    for (size_t at = 0, len; at < bytes.len; at += len) {
        utf8proc_int32_t code;

        len = decode((struct str){bytes.data + at, bytes.len - at}, &code);
        if (!len || utf8proc_category(code) == UTF8PROC_CATEGORY_CC ||
            utf8proc_category(code) == UTF8PROC_CATEGORY_ZL ||
            utf8proc_category(code) == UTF8PROC_CATEGORY_ZP)
            return true;
    }
    return false;
}

static bool is_space(utf8proc_int32_t code)
{
    utf8proc_category_t category = utf8proc_category(code);

    return (code >= '\t' && code <= '\r') || category == UTF8PROC_CATEGORY_ZS ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

struct str utf8_trim(struct str bytes)
{
    size_t start = 0;
    size_t end = 0;

    for (size_t at = 0, len; at < bytes.len; at += len) {
        utf8proc_int32_t code;

        len = decode((struct str){bytes.data + at, bytes.len - at}, &code);
        if (len && is_space(code))
            continue;
        len = len ? len : 1;
        start = end ? start : at;
        end = at + len;
    }
    return (struct str){bytes.data + start, end - start};
}

const char *utf8_fold(struct arena *arena, struct str bytes)
{
    utf8proc_uint8_t *folded = NULL;

    (void)utf8proc_map((const utf8proc_uint8_t *)bytes.data, (utf8proc_ssize_t)bytes.len, &folded,
                       UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
    return arena_own(arena, folded, free) ? (const char *)folded : "";
}

struct str utf8_without_bom(struct str bytes)
{
    struct str mark = str_of("\uFEFF");

    if (bytes.len < mark.len || memcmp(bytes.data, mark.data, mark.len) != 0)
        return bytes;
    return (struct str){bytes.data + mark.len, bytes.len - mark.len};
}

const char *utf8_repair(struct arena *arena, const char *text)
{
    struct str bytes = str_of(text);
    struct buf out = buf_new(arena);

    if (utf8_is_text(bytes))
        return bytes.data;
    for (size_t at = 0, len; at < bytes.len; at += len ? len : 1) {
        len = utf8_char_bytes((struct str){bytes.data + at, bytes.len - at});
        buf_add_str(&out, len ? (struct str){bytes.data + at, len} : str_of("\uFFFD"));
    }
    return buf_text(&out);
}

static bool is_shown(utf8proc_int32_t code)
{
    utf8proc_category_t category = utf8proc_category(code);

    /* Persian, the Indic scripts and emoji are spelled with the joiners. */
    if (code == ZERO_WIDTH_NON_JOINER || code == ZERO_WIDTH_JOINER)
        return true;
    return category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_CF &&
           category != UTF8PROC_CATEGORY_ZL && category != UTF8PROC_CATEGORY_ZP;
}

const char *utf8_label(struct arena *arena, const char *text, size_t max_chars)
{
    struct str bytes = str_trim(str_of(text));
    struct buf out = buf_new(arena);

    for (size_t at = 0, len; at < bytes.len && max_chars; at += len ? len : 1) {
        utf8proc_int32_t code;

        len = decode((struct str){bytes.data + at, bytes.len - at}, &code);
        if (len && is_shown(code)) {
            buf_add_str(&out, (struct str){bytes.data + at, len});
            max_chars--;
        }
    }
    return str_copy(arena, str_trim(buf_str(&out)));
}
