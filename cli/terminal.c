#include "cli/terminal.h"

#include <utf8proc.h>

#include "common/base/buf.h"
#include "common/base/utf8.h"
#include "common/text/unseen.h"

#define ZERO_WIDTH_NON_JOINER 0x200C
#define ZERO_WIDTH_JOINER 0x200D

static bool is_harmless(utf8proc_int32_t code)
{
    switch (utf8proc_category(code)) {
    case UTF8PROC_CATEGORY_CC:
        return code == '\n' || code == '\t';
    case UTF8PROC_CATEGORY_CF:
        return code == ZERO_WIDTH_NON_JOINER || code == ZERO_WIDTH_JOINER;
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
        return false;
    default:
        return true;
    }
}

static bool is_seen(utf8proc_int32_t code)
{
    return code == '\t' || !unseen_includes(code);
}

static const char *escaped(struct arena *arena, const char *text, bool (*stays)(utf8proc_int32_t))
{
    const char *rest = utf8_repair(arena, text);
    struct buf out = buf_new(arena);

    while (*rest) {
        utf8proc_int32_t code;
        utf8proc_ssize_t len = utf8proc_iterate((const utf8proc_uint8_t *)rest, -1, &code);

        if (len < 1)
            break;
        if (stays(code))
            buf_add_str(&out, (struct str){rest, (size_t)len});
        else if (!text_starts_with(rest, "\r\n"))
            unseen_add_escape(&out, (unsigned)code);
        rest += len;
    }
    return buf_text(&out);
}

const char *terminal_text(struct arena *arena, const char *text)
{
    return escaped(arena, text, is_harmless);
}

const char *terminal_revealed(struct arena *arena, const char *text)
{
    return escaped(arena, text, is_seen);
}

const char *terminal_json(struct arena *arena, const cJSON *value)
{
    return terminal_text(arena, json_print(arena, value));
}
