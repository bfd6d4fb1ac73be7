#include "cli/client/challenge.h"

#include <string.h>

#include "common/base/buf.h"

#define SPACE " \t"

static const char *take_token(struct arena *arena, const char **rest, const char *ends)
{
    struct str token = {*rest, strcspn(*rest, ends)};

    *rest += token.len;
    return str_copy(arena, token);
}

static const char *take_value(struct arena *arena, const char **rest)
{
    struct buf value = buf_new(arena);
    const char *c = *rest + strspn(*rest, SPACE);

    *rest = c;
    if (*c != '"')
        return take_token(arena, rest, SPACE ",");
    for (c++; *c && *c != '"'; c++) {
        if (c[0] == '\\' && c[1])
            c++;
        buf_add_char(&value, *c);
    }
    *rest = *c ? c + 1 : c;
    return buf_text(&value);
}

struct challenge challenge_parse(struct arena *arena, const char *header)
{
    const char *rest = str_of(header).data;
    struct challenge found = {0};
    bool is_bearer = false;

    while (*(rest += strspn(rest, SPACE ","))) {
        const char *name = take_token(arena, &rest, SPACE ",=");
        const char *value;

        rest += strspn(rest, SPACE);
        if (*rest != '=') {
            is_bearer = text_equal_nocase(name, "Bearer");
            continue;
        }
        rest++;
        value = take_value(arena, &rest);
        if (is_bearer && text_equal_nocase(name, "resource_metadata"))
            found.resource_metadata = value;
        else if (is_bearer && text_equal_nocase(name, "scope"))
            found.scope = value;
        else if (is_bearer && text_equal_nocase(name, "error"))
            found.error = value;
    }
    return found;
}
