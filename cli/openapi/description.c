/* What a description says of the API as a whole. */
#include <string.h>

#include "cli/openapi/bundle.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/swagger.h"
#include "common/http/url.h"

static const char *const *list_routes(struct arena *arena, const cJSON *paths)
{
    cJSON *routes = json_new_array(arena);
    const cJSON *entry;

    cJSON_ArrayForEach(entry, paths)
        if (text_starts_with(entry->string, "/"))
            json_add(arena, routes, J_TEXT(NULL, openapi_route(arena, entry->string)));
    return json_text_list(arena, routes);
}

static bool is_version(const cJSON *declared, const char *version)
{
    const char *text = scalar_text(declared);

    return text_starts_with(text, version) && strchr(".", text[strlen(version)]);
}

const struct error *openapi_load(struct arena *arena, const char *location, struct openapi *out)
{
    const char *label = str_copy(arena, (struct str){location, strcspn(location, "?")});
    const struct error *error;
    const cJSON *declared;
    const cJSON *paths;

    *out = (struct openapi){.arena = arena};
    TRY(bundle_open(arena, location, &out->bundle, &out->root));
    declared = json_get(out->root, "openapi");
    out->is_swagger = !declared && is_version(json_get(out->root, "swagger"), "2");
    if (!out->is_swagger && !is_version(declared, "3.0") && !is_version(declared, "3.1") &&
        !text_equal(scalar_text(declared), "3"))
        return error_say(
            arena, &error_setup,
            "%s is not OpenAPI 3.0, 3.1 or Swagger 2.0: it needs `openapi: 3.1.0` or the like",
            label);
    error = openapi_follow(out, json_get(out->root, "paths"), &paths);
    TRY(openapi_outage(out));
    if (error)
        return error_say(arena, &error_setup, "%s: %s", label, error->message);
    out->paths = cJSON_IsObject(paths) ? paths : NULL;
    out->routes = list_routes(arena, out->paths);
    return NULL;
}

const char *openapi_title(const struct openapi *api)
{
    struct str title =
        str_trim(str_of(scalar_text(json_get(json_get(api->root, "info"), "title"))));

    return title.len ? str_copy(api->arena, title) : NULL;
}

static const char *usable_url(const struct openapi *api, const char *written)
{
    const char *absolute =
        strpbrk(written, "{}") ? NULL : bundle_absolute_url(api->bundle, written);
    struct url url;

    if (!absolute || !url_parse(api->arena, absolute, &url) || url.query || url.has_fragment)
        return NULL;
    return url_without_trailing_slash(api->arena, absolute);
}

static const char *with_default_variables(struct arena *arena, const cJSON *server)
{
    const cJSON *variables = object_at(server, "variables");
    const char *url = json_get_text_or(server, "url", "{}");
    const cJSON *variable;

    cJSON_ArrayForEach(variable, variables) {
        const char *value = scalar_text(json_get(variable, "default"));

        if (value)
            url = text_replace(arena, url, text_format(arena, "{%s}", variable->string), value);
    }
    return url;
}

static const char *swagger_url(const struct openapi *api)
{
    const cJSON *schemes = json_get(api->root, "schemes");
    const char *host = json_get_text(api->root, "host");
    const char *base = swagger_base_path(api);
    const char *path = base ? base : "/";
    bool is_plain = json_has_text(schemes, "http") && !json_has_text(schemes, "https");

    return host ? text_format(api->arena, "%s://%s%s", is_plain ? "http" : "https", host, path)
                : path;
}

const char *openapi_server_url(const struct openapi *api)
{
    const cJSON *servers = json_get(api->root, "servers");
    const cJSON *server;

    if (api->is_swagger)
        return usable_url(api, swagger_url(api));
    cJSON_ArrayForEach(server, servers) {
        const char *url = usable_url(api, with_default_variables(api->arena, server));

        if (url)
            return url;
    }
    return json_count(servers) ? NULL : usable_url(api, "/");
}
