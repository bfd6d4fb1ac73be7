#include "cli/client/remote.h"

#include <string.h>

#include "common/base/utf8.h"

#define TIMEOUT_MS 10000
#define MAX_REPLY_BYTES (256 * KIB)

const struct error *remote_open(struct arena *arena, const char *url, struct networks also_allowed,
                                struct remote *out)
{
    const struct url *parts = &out->parts;

    *out = (struct remote){.arena = arena};
    if (!url_parse(arena, url, &out->parts) || !url_is_http(parts) || parts->has_fragment)
        return error_say(arena, &error_usage,
                         "write a whole URL, like https://mcp.example.com/mcp");
    out->url = url_with_query(arena, text_format(arena, "%s%s", parts->origin, parts->path),
                              str_of(parts->query).data);
    TRY(http_client_new(arena, &out->http));
    return http_client_new_guarded(arena, also_allowed, &out->guarded_http);
}

/* A server on loopback can reach the rest of loopback by itself. */
static bool is_on_own_host(const struct remote *remote, const struct url *url)
{
    bool is_same = remote->is_upstream ? text_equal(url->origin, remote->parts.origin)
                                       : text_equal(url->host, remote->parts.host);

    return is_same || (url_is_loopback(url) && url_is_loopback(&remote->parts));
}

bool remote_may_name(const struct remote *remote, const char *url)
{
    struct url parts;

    return url_parse(remote->arena, url, &parts) && !parts.has_fragment && url_is_secure(&parts) &&
           (text_equal(parts.scheme, "https") || is_on_own_host(remote, &parts));
}

static const struct error *explain(const struct remote *remote, const struct error *error)
{
    struct arena *arena = remote->arena;
    const char *cause = str_of(error->cause).data;

    if (error_is(error, &error_http_forbidden))
        return error_say(
            arena, &error_setup,
            "the server points to an address that is not public, or in %s (%s)",
            remote->is_upstream ? "the backend's private_networks" : "an allowed network", cause);
    return error_say(arena,
                     error_is(error, &error_http_too_large) ? &error_setup : &error_no_answer, "%s",
                     cause);
}

const struct error *remote_send(const struct remote *remote, struct http_call call,
                                struct http_reply *out)
{
    struct arena *arena = remote->arena;
    const char *origin = remote->parts.origin;
    const struct error *error;
    struct url target;

    *out = (struct http_reply){0};
    if (!url_parse(arena, call.url, &target) || !url_is_http(&target))
        return error_say(arena, &error_setup, "the server points to something that is not a URL");
    if (remote->via && !text_starts_with(call.url, text_format(arena, "%s/", origin)))
        return error_say(arena, &error_setup,
                         "the server points to %s, not to %s; check its public_url", call.url,
                         origin);
    if (remote->via)
        call.url = text_format(arena, "%s%s", remote->via, call.url + strlen(origin));
    call.connect_timeout_ms = TIMEOUT_MS;
    call.timeout_ms = call.timeout_ms ? call.timeout_ms : TIMEOUT_MS;
    call.max_reply_bytes = call.max_reply_bytes ? call.max_reply_bytes : MAX_REPLY_BYTES;
    call.repeatable = call.repeatable || !call.method;
    error = http_send(is_on_own_host(remote, &target) ? remote->http : remote->guarded_http, arena,
                      &call, out);
    return error ? explain(remote, error) : NULL;
}

const struct error *remote_wrong_status(const struct remote *remote, const char *url, int status,
                                        int wanted)
{
    const struct error *kind = status / 100 == 4 ? &error_not_found : &error_setup;

    return error_say(remote->arena, status_means_no_answer(status) ? &error_no_answer : kind,
                     "%s answered %d, not %d", url, status, wanted);
}

const struct error *remote_get_object(const struct remote *remote, const char *url,
                                      const cJSON **out)
{
    struct http_reply reply;

    TRY(remote_send(remote, (struct http_call){.url = url}, &reply));
    if (reply.status != 200)
        return remote_wrong_status(remote, url, reply.status, 200);
    if (json_parse_object(remote->arena, utf8_without_bom(reply.body), out))
        return error_say(remote->arena, &error_setup, "%s is not a JSON object", url);
    return NULL;
}
