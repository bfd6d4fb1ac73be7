#include "services/user-verifier/legible.h"

#include <utf8proc.h>

#include "common/text/unseen.h"

#define MAX_STACKED_MARKS 3
#define REPLACEMENT_CHARACTER 0xFFFD

static bool is_mark(utf8proc_int32_t code)
{
    utf8proc_category_t category = utf8proc_category(code);

    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME;
}

const char *legible_text(struct arena *arena, const char *text)
{
    struct str rest = str_of(text);
    struct buf out = buf_new(arena);
    size_t marks = 0;

    while (rest.len) {
        utf8proc_int32_t code;
        utf8proc_ssize_t decoded = utf8proc_iterate((const utf8proc_uint8_t *)rest.data,
                                                    (utf8proc_ssize_t)rest.len, &code);
        struct str character = {rest.data, decoded > 0 ? (size_t)decoded : 1};

        code = decoded > 0 ? code : REPLACEMENT_CHARACTER;
        marks = is_mark(code) ? marks + 1 : 0;
        if (decoded <= 0 || unseen_includes(code) || marks > MAX_STACKED_MARKS)
            unseen_add_escape(&out, (unsigned)code);
        else
            buf_add_str(&out, character);
        rest = (struct str){rest.data + character.len, rest.len - character.len};
    }
    return buf_text(&out);
}

struct json_member legible_member(struct arena *arena, const cJSON *object, const char *key)
{
    return J_TEXT(key, legible_text(arena, json_get_text(object, key)));
}
