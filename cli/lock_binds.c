#include "cli/lock_binds.h"

#include "common/base/buf.h"

#define MAX_NAMED_TOOLS 10

const struct error *lock_binds_check(const struct locker *l, const struct locked_backend *backend)
{
    static const char *const declared_as[] = {
        [BIND_PATH] = "path parameter",
        [BIND_QUERY] = "query parameter",
        [BIND_HEADER] = NULL, /* sent whether it is declared or not */
        [BIND_BODY] = "body field",
    };

    for (const struct bind *bind = backend->config->binds; bind->name; bind++)
        if (declared_as[bind->place] &&
            !openapi_uses_bind(&backend->api, backend->tools->operation, bind))
            return LOCK_FAIL(l, bind->written,
                             "no operation has the %s %s; spell it as the OpenAPI file does",
                             declared_as[bind->place], bind->name);
    return NULL;
}

/* All but the client's id, which many tenants share. */
static bool names_caller(const char *field)
{
    return field_parse(field).kind != FIELD_CLIENT;
}

static bool is_bound(const struct candidate *tool)
{
    const cJSON *fields = json_get(json_get(tool->entry, "binding"), "bound");
    const cJSON *field;

    cJSON_ArrayForEach(field, fields)
        if (names_caller(json_text(field)))
            return true;
    return false;
}

/* A host that is bound to anything else may be a region, which tenants share. */
static bool relies_on_binds(const struct backend *backend)
{
    bool relies = false;

    for (const struct bind *bind = backend->binds; bind->name; bind++) {
        if (bind->place != BIND_HOST)
            relies = relies || names_caller(bind->field);
        else if (field_parse(bind->field).kind == FIELD_TENANT)
            return false;
    }
    return relies && !backend->provider && !backend->assertion.seconds;
}

void lock_binds_warn(const struct locker *l, const struct locked_backend *backend)
{
    struct buf names = buf_new(l->arena);
    size_t count = 0;

    if (!relies_on_binds(backend->config))
        return;
    for (const struct candidate *tool = backend->tools; tool->operation; tool++)
        if (tool->entry && !is_bound(tool) && ++count <= MAX_NAMED_TOOLS)
            buf_format(&names, "%s%s", names.len ? ", " : "", tool->traits.name);
    if (count > MAX_NAMED_TOOLS)
        buf_format(&names, " and %zu more", count - MAX_NAMED_TOOLS);
    if (count)
        lock_warn(l, text_format(l->arena, "backend %s", backend->config->name),
                  "nothing tells the API who is calling %s, so any user may reach every tenant's "
                  "data there; expose only what all may share, or add a bind",
                  buf_text(&names));
}
