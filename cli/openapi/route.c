/* With /items/{id} exposed and /items/export not, the id "export" would reach the latter. */
#include <string.h>

#include "cli/openapi.h"
#include "common/base/buf.h"
#include "common/config/lock.h"

const char *openapi_route(struct arena *arena, const char *path)
{
    struct str rest = {path, strcspn(path, "#")};
    struct buf out = buf_new(arena);

    while (rest.len) {
        size_t left = rest.len;
        struct str literal = str_cut(&rest, '{');

        buf_add_str(&out, literal);
        if (literal.len < left)
            buf_add_char(&out, '*');
        (void)str_cut(&rest, '}');
    }
    return lock_fold_path(arena, buf_text(&out));
}

/* Ignores what follows a star in its segment, since a server may drop a suffix. */
static bool may_coincide(const char *a, const char *b)
{
    while (*a || *b) {
        if (*a == '*' || *b == '*') {
            a += strcspn(a, "/");
            b += strcspn(b, "/");
        } else if (*a++ != *b++) {
            return false;
        }
    }
    return true;
}

const cJSON *openapi_other_routes(const struct openapi *api, const char *path)
{
    const char *own = openapi_route(api->arena, path);
    cJSON *others = json_new_array(api->arena);

    if (!strchr(path, '{'))
        return others;
    /* A route that fits whatever the arguments are is this one, or a fallback behind it. */
    for (const char *const *route = api->routes; route && *route; route++)
        if (may_coincide(own, *route) && !lock_path_reaches(api->arena, own, LIST(*route)))
            json_add(api->arena, others, J_TEXT(NULL, *route));
    return others;
}
