#include "services/gateway/tools/http_request.h"

#include <string.h>

#include "common/config/lock.h"
#include "common/http/url.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/http_request_body.h"
#include "services/gateway/tools/http_request_style.h"
#include "services/gateway/tools/http_request_value.h"

#define MAX_URL_BYTES 8000
#define MAX_HEADER_BYTES 4000
#define HEADER_RULE "must be one line of 1 to " TEXT_OF(MAX_HEADER_BYTES) " ASCII characters"
/* Accept, Cookie, the idempotency key, and the list's end. */
#define OTHER_HEADERS 4

struct builder {
    struct call *call;
    const char *path;
    const char *path_without_arguments; /* what is bound or fixed is filled in, and no more */
    struct spelling query;
    struct spelling cookies;
    size_t header_count;
};

static struct spelling new_spelling(struct arena *arena, enum spelling_place place,
                                    size_t max_bytes)
{
    return (struct spelling){.place = place, .max_bytes = max_bytes, .text = buf_new(arena)};
}

static const struct error *spell(const struct builder *b, const cJSON *parameter,
                                 const cJSON *value, struct spelling *into)
{
    size_t count = into->count;
    const char *broken = spelling_add(into, json_get_text(parameter, "name"), parameter, value);

    if (!broken && into->count == count && json_get(parameter, "required"))
        broken = REQUIRED_RULE;
    return broken ? request_refuse(b->call, parameter, broken) : NULL;
}

static const struct error *add_to_path(struct builder *b, const cJSON *parameter,
                                       const cJSON *value)
{
    struct arena *arena = b->call->arena;
    struct spelling segment = new_spelling(arena, SPELL_PATH, MAX_URL_BYTES);
    const char *slot = text_format(arena, "{%s}", json_get_text(parameter, "name"));

    TRY(spell(b, parameter, value, &segment));
    if (!segment.count)
        return request_refuse(b->call, parameter, "must not be empty");
    b->path = text_replace(arena, b->path, slot, buf_text(&segment.text));
    if (!json_get(parameter, "argument"))
        b->path_without_arguments =
            text_replace(arena, b->path_without_arguments, slot, buf_text(&segment.text));
    return NULL;
}

static void put_header(struct builder *b, const char *name, const char *text)
{
    if (text && *text)
        b->call->request.headers[b->header_count++] =
            text_format(b->call->arena, "%s: %s", name, text);
}

static const struct error *add_header(struct builder *b, const cJSON *parameter, const char *text)
{
    const char *name = json_get_text(parameter, "name");
    size_t trimmed = str_trim(str_of(text)).len;

    if (!trimmed || strlen(text) > MAX_HEADER_BYTES || !text_is_printable(text))
        return request_refuse(b->call, parameter, HEADER_RULE);
    /* A server would trim it, and take it for another's. */
    if (json_get(parameter, "bound") && trimmed != strlen(text))
        return request_refuse(b->call, parameter, "must not start or end with a space");
    if (text_equal_nocase(name, b->call->tool->backend->credential_header))
        return request_refuse(b->call, parameter, "is set by the server, so leave it out");
    put_header(b, name, text);
    return NULL;
}

static const struct error *add_parameter(struct builder *b, const cJSON *parameter)
{
    struct spelling header = new_spelling(b->call->arena, SPELL_HEADER, SIZE_MAX);
    const char *place = json_get_text(parameter, "in");
    const cJSON *value = NULL;

    if (text_equal(place, "body"))
        return NULL;
    TRY(request_value(b->call, parameter, &value));
    if (text_equal(place, "path"))
        return add_to_path(b, parameter, value);
    if (text_equal(place, "query"))
        return spell(b, parameter, value, &b->query);
    if (text_equal(place, "cookie"))
        return spell(b, parameter, value, &b->cookies);
    TRY(spell(b, parameter, value, &header));
    return header.count ? add_header(b, parameter, buf_text(&header.text)) : NULL;
}

static const char *path_argument_names(const struct call *call)
{
    const cJSON *parameters = json_get(call->tool->binding, "parameters");
    struct buf names = buf_new(call->arena);
    const cJSON *parameter;

    cJSON_ArrayForEach(parameter, parameters)
        if (text_equal(json_get_text(parameter, "in"), "path") && json_get(parameter, "argument"))
            buf_format(&names, "%s%s", names.len ? " or " : "",
                       json_get_text(parameter, "argument"));
    return buf_text(&names);
}

static bool reaches_other_route(const struct call *call, const char *path)
{
    struct arena *arena = call->arena;
    const cJSON *others = json_get(call->tool->binding, "other_routes");

    return others &&
           lock_path_reaches(arena, lock_fold_path(arena, path), json_text_list(arena, others));
}

static const struct error *check_route(const struct builder *b)
{
    const struct call *call = b->call;

    if (!reaches_other_route(call, b->path))
        return NULL;
    if (reaches_other_route(call, b->path_without_arguments))
        return error_because(call->arena, &failure_identity_incomplete,
                             "a bound or fixed value spells the path of another operation");
    return error_say(call->arena, &failure_invalid_argument,
                     "%s has a value that the API reserves for another operation, which this tool "
                     "cannot call. Give the identifier of a real item, or use another tool.",
                     path_argument_names(call));
}

static const struct error *finish_url(const struct builder *b)
{
    struct call *call = b->call;
    const char *base = lock_base_url(call->arena, call->bound.base_url, call->tool->binding);

    call->request.url = url_with_query(call->arena, TEXT_JOIN(call->arena, base, b->path),
                                       buf_text(&b->query.text));
    if (strlen(call->request.url) > MAX_URL_BYTES)
        return error_say(
            call->arena, &failure_invalid_argument,
            "The arguments make a URL longer than the limit of %d bytes; shorten them.",
            MAX_URL_BYTES);
    return check_route(b);
}

static const struct error *add_parameters(struct call *call, struct builder *out)
{
    const cJSON *binding = call->tool->binding;
    const cJSON *parameters = json_get(binding, "parameters");
    const cJSON *parameter;

    *out = (struct builder){
        .call = call,
        .path = json_get_text(binding, "path"),
        .path_without_arguments = json_get_text(binding, "path"),
        .query = new_spelling(call->arena, SPELL_QUERY, MAX_URL_BYTES),
        .cookies = new_spelling(call->arena, SPELL_COOKIE, MAX_HEADER_BYTES),
    };
    call->request.headers =
        ARENA_ARRAY(call->arena, const char *, json_count(parameters) + OTHER_HEADERS);
    if (!call->request.headers)
        return &error_no_memory;
    cJSON_ArrayForEach(parameter, parameters)
        TRY(add_parameter(out, parameter));
    return NULL;
}

const struct error *http_request_build_headers(struct call *call)
{
    struct builder b;

    return add_parameters(call, &b);
}

const struct error *http_request_build(struct call *call)
{
    const cJSON *binding = call->tool->binding;
    struct builder b;

    TRY(add_parameters(call, &b));
    if (call->idempotency_key)
        TRY(add_header(&b, json_get(binding, "idempotency_key"), call->idempotency_key));
    put_header(&b, "Accept", json_get_text(binding, "accept"));
    put_header(&b, "Cookie", buf_text(&b.cookies.text));
    TRY(finish_url(&b));
    return request_build_body(call);
}
