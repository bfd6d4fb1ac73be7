#include "services/gateway/tools/http_request.h"

#include <string.h>

#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/config/lock.h"
#include "common/http/url.h"
#include "services/gateway/tools/failures.h"

#define MAX_URL_BYTES 8000
#define MAX_HEADER_BYTES 4000

struct builder {
    struct call *call;
    const char *path;
    struct buf query;
    size_t header_count;
};

static const cJSON *argument(const struct call *call, const char *name)
{
    return tool_argument(call->tool, call->arguments, name);
}

static const struct error *refuse(const struct builder *b, const cJSON *parameter, const char *rule)
{
    return error_say(b->call->arena, &failure_invalid_argument,
                     "%s %s; correct this and call again.", json_get_text(parameter, "argument"),
                     rule);
}

/* Numbers go as they were written. */
static const struct error *plain_value(const struct builder *b, const cJSON *parameter,
                                       const cJSON *value, struct str *out)
{
    enum json_kind kind = json_kind(value);

    if (kind != JSON_STRING && kind != JSON_NUMBER && kind != JSON_BOOLEAN)
        return refuse(b, parameter, "must be a string, a number or a boolean");
    *out = kind == JSON_STRING ? json_bytes(b->call->arena, value)
                               : str_of(json_print(b->call->arena, value));
    return NULL;
}

/* Escaping is not enough: proxies and frameworks decode %2F and %2E before they route, some twice.
 */
static bool stays_one_segment(struct arena *arena, struct str value)
{
    const char *text = text_lower(arena, str_copy(arena, value));

    text = text_replace(arena, text, "%2e", ".");
    return utf8_is_text(value) && !strpbrk(text, "/\\") && !strstr(text, "%2f") &&
           !strstr(text, "%5c") && text[strspn(text, ". ")] != '\0' &&
           text[strspn(text, ". ")] != ';';
}

static const struct error *add_to_path(struct builder *b, const cJSON *parameter,
                                       const cJSON *value)
{
    struct arena *arena = b->call->arena;
    struct str text;

    TRY(plain_value(b, parameter, value, &text));
    if (!stays_one_segment(arena, text))
        return refuse(b, parameter,
                      "must not be empty or only dots, or hold a slash, a backslash or a NUL");
    b->path =
        text_replace(arena, b->path, text_format(arena, "{%s}", json_get_text(parameter, "name")),
                     percent_encode(arena, text));
    return NULL;
}

static const struct error *add_to_query(struct builder *b, const cJSON *parameter,
                                        const cJSON *value)
{
    struct arena *arena = b->call->arena;
    const char *name = percent_encode(arena, str_of(json_get_text(parameter, "name")));
    const cJSON *items = json_kind(value) == JSON_ARRAY ? value : json_array_of(arena, value);
    const cJSON *item;

    cJSON_ArrayForEach(item, items) {
        struct str text;

        TRY(plain_value(b, parameter, item, &text));
        if (b->query.len + text.len > MAX_URL_BYTES)
            return refuse(b, parameter, "is too long for a URL");
        if (item == items->child || json_get_bool_or(parameter, "explode", true))
            buf_format(&b->query, "%s%s=", b->query.len ? "&" : "", name);
        else
            buf_add(&b->query, ",");
        buf_add(&b->query, percent_encode(arena, text));
    }
    return NULL;
}

static const struct error *add_header(struct builder *b, const cJSON *parameter, struct str text)
{
    struct call *call = b->call;
    const char *name = json_get_text(parameter, "name");

    if (text.len > MAX_HEADER_BYTES || !utf8_is_text(text) || !text_is_printable(text.data) ||
        !str_trim(text).len)
        return refuse(b, parameter, "must be one line of 1 to 4000 ASCII characters");
    if (text_equal_nocase(name, call->tool->backend->credential_header))
        return refuse(b, parameter, "is set by the server, so leave it out");
    call->request.headers[b->header_count++] = text_format(call->arena, "%s: %s", name, text.data);
    return NULL;
}

static const struct error *add_parameter(struct builder *b, const cJSON *parameter)
{
    const cJSON *value = argument(b->call, json_get_text(parameter, "argument"));
    const char *place = json_get_text(parameter, "in");
    struct str text;

    if (text_equal(place, "path"))
        return add_to_path(b, parameter, value);
    if (json_kind(value) <= JSON_NULL)
        return NULL;
    if (text_equal(place, "query"))
        return add_to_query(b, parameter, value);
    TRY(plain_value(b, parameter, value, &text));
    return add_header(b, parameter, text);
}

static const char *path_argument_names(const struct call *call)
{
    const cJSON *parameters = json_get(call->tool->binding, "parameters");
    struct buf names = buf_new(call->arena);
    const cJSON *parameter;

    cJSON_ArrayForEach(parameter, parameters)
        if (text_equal(json_get_text(parameter, "in"), "path"))
            buf_format(&names, "%s%s", names.len ? " or " : "",
                       json_get_text(parameter, "argument"));
    return buf_text(&names);
}

static const struct error *check_route(const struct call *call, const char *path)
{
    struct arena *arena = call->arena;
    const cJSON *others = json_get(call->tool->binding, "other_routes");

    if (!others ||
        !lock_path_reaches(arena, lock_fold_path(arena, path), json_text_list(arena, others)))
        return NULL;
    return error_say(arena, &failure_invalid_argument,
                     "%s has a value that the API reserves for another operation, which this tool "
                     "cannot call. Give the identifier of a real item, or use another tool.",
                     path_argument_names(call));
}

static const char *build_body(const struct call *call)
{
    const cJSON *binding = json_get(call->tool->binding, "body");
    const cJSON *names = json_get(binding, "arguments");
    cJSON *body = json_new_object(call->arena);
    const cJSON *name;

    cJSON_ArrayForEach(name, names)
        json_add(call->arena, body, J_VALUE(json_text(name), argument(call, json_text(name))));
    return json_count(body) || json_get_bool_or(binding, "required", false)
               ? json_print(call->arena, body)
               : NULL;
}

const struct error *http_request_build(struct call *call)
{
    const cJSON *parameters = json_get(call->tool->binding, "parameters");
    struct builder b = {.call = call,
                        .path = json_get_text(call->tool->binding, "path"),
                        .query = buf_new(call->arena)};
    const cJSON *parameter;

    call->request.headers = ARENA_ARRAY(call->arena, const char *, json_count(parameters) + 2);
    if (!call->request.headers)
        return &error_no_memory;
    cJSON_ArrayForEach(parameter, parameters)
        TRY(add_parameter(&b, parameter));
    if (call->idempotency_key)
        TRY(add_header(&b, json_get(call->tool->binding, "idempotency_key"),
                       str_of(call->idempotency_key)));
    call->request.url =
        url_with_query(call->arena, text_format(call->arena, "%s%s", call->bound.base_url, b.path),
                       buf_text(&b.query));
    if (strlen(call->request.url) > MAX_URL_BYTES)
        return error_say(
            call->arena, &failure_invalid_argument,
            "The arguments make a URL longer than the limit of %d bytes; shorten them.",
            MAX_URL_BYTES);
    TRY(check_route(call, b.path));
    call->request.body = build_body(call);
    call->request.media_type = call->request.body ? "application/json" : NULL;
    return NULL;
}
