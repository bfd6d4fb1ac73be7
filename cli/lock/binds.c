#include "cli/lock/binds.h"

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

static bool is_bound(const cJSON *binding)
{
    const cJSON *fields = json_get(binding, "bound");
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
    return relies && !backend_knows_caller(backend);
}

const struct error *lock_binds_require(struct arena *arena, const struct backend *backend,
                                       const cJSON *settings, const cJSON *binding)
{
    if (!relies_on_binds(backend) || is_bound(binding) ||
        json_get_bool_or(settings, "shared", false))
        return NULL;
    return UNSUPPORTED(
        arena, "no bind tells the API who is calling, so any user could reach every tenant's "
               "data; add one, or give the tool `shared: true` if all may use it");
}
