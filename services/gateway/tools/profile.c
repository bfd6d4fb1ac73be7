#include "services/gateway/tools/profile.h"

#include <string.h>

#include "common/base/percent.h"
#include "services/gateway/guard/isolation.h"
#include "services/gateway/tools/bind.h"
#include "services/gateway/tools/credential.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/http_backend.h"
#include "services/gateway/tools/path_segment.h"

#define MAX_PROFILE_BYTES (256 * KIB)

static bool is_sent(const struct call *fetch, const struct bind *bind)
{
    struct field field = field_parse(bind->field);

    if (bind->place != BIND_HEADER)
        return backend_profile_needs(fetch->tool->backend, bind);
    return !field_needs_profile(field) && (field.kind != FIELD_TENANT || *fetch->caller->tenant);
}

static const struct error *place(struct call *fetch, const struct bind *bind, const char **path)
{
    struct arena *arena = fetch->arena;
    const cJSON *value = json_get(fetch->bound.values, bind->field);
    const char *text = json_print_bare(arena, value);

    if (bind->place == BIND_PATH && path_stays_one_segment(arena, str_of(text)))
        *path = text_replace(arena, *path, text_format(arena, "{%s}", bind->name),
                             percent_encode(arena, str_of(text)));
    else if (bind->place == BIND_HEADER && text_is_printable(text) &&
             str_is(str_trim(str_of(text)), text))
        fetch->request.headers[list_length(fetch->request.headers)] =
            text_format(arena, "%s: %s", bind->name, text);
    else if (bind->place != BIND_HOST)
        return error_because(arena, &failure_identity_incomplete,
                             "%s cannot stand in the profile's request", bind->field);
    return NULL;
}

static const struct error *build_request(struct call *fetch)
{
    const struct backend *backend = fetch->tool->backend;
    cJSON *values = json_new_object(fetch->arena);
    const char *path = backend->profile.path;
    size_t count = 0;

    while (backend->binds[count].name)
        count++;
    fetch->bound.values = values;
    fetch->request.headers = ARENA_ARRAY(fetch->arena, const char *, count + 1);
    if (!fetch->request.headers)
        return &error_no_memory;
    for (const struct bind *bind = backend->binds; bind->name; bind++) {
        if (!is_sent(fetch, bind))
            continue;
        TRY(bind_add_value(fetch, bind->field,
                           caller_field(fetch->caller, fetch->arena, field_parse(bind->field)),
                           values));
        TRY(place(fetch, bind, &path));
    }
    fetch->bound.base_url = backend->profile.url;
    if (!backend->profile.url)
        TRY(bind_choose_host(fetch));
    fetch->request.url = text_format(fetch->arena, "%s%s", fetch->bound.base_url, path);
    return NULL;
}

/* The model asked for something else, so "not found" or "correct the arguments" would mislead it.
 */
static const struct error *explain(const struct call *fetch, const struct error *error)
{
    int status = fetch->reply.status;
    const struct error *kind = &failure_unavailable;

    if (fetch->link.url || error_is(error, &failure_call_again) ||
        error_is(error, &error_invalid_token) || error_is(error, &error_no_memory))
        return error;
    if (status == 401)
        kind = &failure_unauthenticated;
    else if (status == 402 || status == 403 || status == 404 || status == 410)
        kind = &failure_access_denied;
    return error_because(fetch->arena, kind, "the profile: %s",
                         error->cause ? error->cause : error->code);
}

static const struct error *parse(const struct call *fetch, const char *json, const cJSON **out)
{
    cJSON *tree;

    if (!json || !strchr("{[", *json) || strlen(json) > MAX_PROFILE_BYTES ||
        json_parse_within(fetch->arena, str_of(json), JSON_DEFAULT_LIMITS, &tree))
        return error_because(fetch->arena, &failure_unavailable,
                             "the profile is not a JSON object or list of at most 256 KiB");
    *out = tree;
    return NULL;
}

static const struct error *ask(struct call *fetch)
{
    const struct error *error;

    TRY(credential_obtain(fetch));
    TRY(isolation_admit(fetch));
    error = http_backend_call(fetch);
    isolation_leave(fetch, error);
    return error;
}

/* A person who is connecting has no connection yet, and gets the backend's word of this moment. */
static const struct error *recall_or_ask(struct call *fetch, const cJSON **out)
{
    const struct backend *backend = fetch->tool->backend;
    struct cache *cache = gateway_of(fetch->req)->profiles;
    const char *connection = fetch->caller->connection_id;
    const char *key = list_key(fetch->arena, LIST(backend->name, connection));
    const char *cached = connection ? cache_get(cache, fetch->arena, key) : NULL;
    uint64_t ticket = cache_ticket(cache);
    const struct error *error;

    if (cached)
        return parse(fetch, cached, out);
    TRY(build_request(fetch));
    error = ask(fetch);
    if (error)
        return explain(fetch, error);
    TRY(parse(fetch, fetch->reply.json, out));
    if (connection && backend->profile.cache_seconds)
        cache_put(cache, fetch->arena, ticket,
                  (struct cache_entry){.key = key,
                                       .value = fetch->reply.json,
                                       .ttl_ms = (int64_t)backend->profile.cache_seconds * 1000});
    return NULL;
}

const struct error *profile_get(struct call *call, const struct backend *backend, const cJSON **out)
{
    struct tool tool = {.backend = backend, .binding = JSON(call->arena, J_TEXT("method", "GET"))};
    struct caller caller = *call->caller;
    struct call fetch = {
        .req = call->req,
        .arena = call->arena,
        .caller = &caller,
        .may_wait_at_link = call->may_wait_at_link,
        .deadline_ms = call->deadline_ms,
        .tool = &tool,
    };
    const struct error *error;

    /* The profile that lists tenants is asked for in one way, before the choice and after it. */
    if (caller.endpoint->picker.backend == backend)
        caller.tenant = "";
    error = recall_or_ask(&fetch, out);
    call->link = fetch.link;
    call->retry_after_seconds = fetch.retry_after_seconds;
    return error;
}
