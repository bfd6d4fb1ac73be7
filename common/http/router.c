#include "common/http/router.h"

#include <string.h>

const struct error *guard_anyone(struct request *req)
{
    (void)req;
    return NULL;
}

const struct error *router_check(struct arena *arena, const struct route *routes)
{
    if (!routes)
        return &error_no_memory;
    for (; routes->method; routes++)
        if (!routes->guard)
            return error_say(arena, &error_setup, "the route %s %s does not say who may call it",
                             routes->method, routes->path);
    return NULL;
}

const struct route *router_join(struct arena *arena, const struct route *const *tables)
{
    struct route *joined;
    size_t count = 0;

    for (const struct route *const *table = tables; *table; table++)
        for (const struct route *route = *table; route->method; route++)
            count++;
    joined = ARENA_ARRAY(arena, struct route, count + 1);
    for (count = 0; joined && *tables; tables++)
        for (const struct route *route = *tables; route->method; route++)
            joined[count++] = *route;
    return joined;
}

static bool path_matches(const char *pattern, const char *path)
{
    while (*pattern) {
        if (*pattern == '{' && *path && *path != '/') {
            pattern += strcspn(pattern, "/");
            path += strcspn(path, "/");
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return *path == '\0';
}

const struct error *router_dispatch(const struct route *routes, struct request *req,
                                    const struct error *refusal)
{
    const char *method = text_equal(req->method, "HEAD") ? "GET" : req->method;
    struct buf allowed = buf_new(req->arena);

    for (const struct route *route = routes; route->method; route++) {
        if (!path_matches(route->path, req->path))
            continue;
        if (text_equal(route->method, method)) {
            req->route = route;
            TRY(refusal);
            TRY(route->guard(req));
            return route->handler(req);
        }
        buf_add(&allowed, allowed.len ? ", " : "");
        buf_add(&allowed, route->method);
    }
    if (!allowed.len)
        return &error_not_found;
    reply_header(req, "Allow", buf_text(&allowed));
    return &error_method;
}
