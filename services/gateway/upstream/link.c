#include "services/gateway/upstream/link.h"

#include <string.h>

#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/bind.h"
#include "services/gateway/tools/credential.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/http_request.h"
#include "services/gateway/upstream/asks.h"
#include "services/gateway/upstream/sessions.h"

#define TERMS_CACHE_BYTES (16 * MIB)
#define ERA_CACHED_MS 300000
#define MAX_MESSAGE_VALUES 1000000

static const struct error *sweep(void *context, struct arena *arena)
{
    return db_sweep(&(struct db){.pool = context, .arena = arena}, LIST(SESSIONS_SWEEP));
}

const struct error *links_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    gateway->upstream_terms = cache_new(arena, TERMS_CACHE_BYTES);
    if (!gateway->upstream_terms)
        return &error_no_memory;
    return service_run_task(service, (struct task){
                                         .name = "sweeping upstream sessions",
                                         .step = sweep,
                                         .context = gateway->pool,
                                         .interval_ms = SWEEP_INTERVAL_MS,
                                     });
}

struct mcp_server link_server(const struct gateway *gateway, const struct backend *backend)
{
    const struct config *config = gateway->config;

    return (struct mcp_server){
        .http = gateway->backend_http,
        .base.url = backend->upstream->whole_url.reveal,
        .base.max_reply_bytes = (size_t)config->limits.backend_reply_bytes,
        .base.connect_timeout_ms = config->limits.backend_connect_seconds * 1000,
        .base.sends_request_id = true,
        .limits = {.depth = (size_t)config->limits.json_depth, .values = MAX_MESSAGE_VALUES},
    };
}

const struct error *link_prepare(struct call *call)
{
    TRY(bind_resolve(call));
    TRY(http_request_build_headers(call));
    return credential_obtain(call);
}

static const struct error *authorize(void *context, struct http_call *request)
{
    const struct link *link = context;

    credential_attach(link->call, request);
    return NULL;
}

static const struct error *recover(void *context, int status, const char *challenge)
{
    struct link *link = context;

    /* Scopes are pinned, so a server that asks for more is not given them. */
    if (status == 403 && challenge && strstr(challenge, "insufficient_scope")) {
        link->own_failure =
            error_say(link->call->arena, &failure_access_denied,
                      "The service wants more permissions than this gateway may ask for. Neither "
                      "calling nor connecting again will help: ask the user to contact support.");
        return link->own_failure;
    }
    if (status != 401 || !link->call->tool->backend->provider || link->has_last_credential)
        return error_because(link->call->arena, &error_mcp_status, "it answered %d", status);
    link->own_failure = credential_replace(link->call, &link->has_last_credential);
    return link->own_failure;
}

void link_init(struct call *call, struct link *out)
{
    *out = (struct link){.server = link_server(gateway_of(call->req), call->tool->backend),
                         .call = call};
    out->server.base.headers = call->request.headers;
    out->server.authorize = authorize;
    out->server.recover = recover;
    out->server.context = out;
}

/* Which eras a server speaks is no user's secret. */
static const char *era_key(const struct link *link, const char *era)
{
    return list_key(link->call->arena, LIST("era", link->call->tool->backend->name, era));
}

static const char *recall(struct link *link, const char *era)
{
    const char *known = cache_get(gateway_of(link->call->req)->upstream_terms, link->call->arena,
                                  era_key(link, era));

    link->is_remembered = link->is_remembered || known;
    return known;
}

static void remember(const struct link *link, const char *era, bool is_spoken)
{
    struct cache *cache = gateway_of(link->call->req)->upstream_terms;

    cache_put(cache, link->call->arena, cache_ticket(cache),
              (struct cache_entry){.key = era_key(link, era),
                                   .value = is_spoken ? "yes" : "no",
                                   .ttl_ms = ERA_CACHED_MS});
}

static const struct error *note_own(struct link *link, const struct error *error)
{
    if (error)
        link->own_failure = error_wrap(link->call->arena, &failure_unavailable, error);
    return error;
}

/* Each of these two leaves the revision NULL if the upstream does not speak its era. */
static const struct error *try_modern(struct link *link, int64_t deadline_ms)
{
    const char *known = recall(link, "modern");
    struct mcp_answer greeting;
    const struct error *error;

    if (known) {
        link->server.revision = text_equal(known, "yes") ? MCP_MODERN : NULL;
        return NULL;
    }
    error = mcp_discover(&link->server, link->call->arena, deadline_ms, &greeting);
    link->call->reply.status = greeting.status;
    if (link->server.revision)
        remember(link, "modern", true);
    return error;
}

static const struct error *try_legacy(struct link *link, int64_t deadline_ms)
{
    struct mcp_answer greeting = {0};
    const struct error *error;

    if (recall(link, "legacy"))
        return NULL;
    TRY(note_own(link, sessions_find(link->call, &link->server)));
    if (link->server.revision) {
        link->is_remembered = true;
        return NULL;
    }
    error = mcp_initialize(&link->server, link->call->arena, deadline_ms, &greeting);
    link->call->reply.status = greeting.status;
    if (!error)
        return note_own(link, sessions_keep(link->call, &link->server));
    link->server.revision = NULL;
    return greeting.status == 400 || (greeting.error && greeting.status < 405) ? NULL : error;
}

static void forget_eras(const struct link *link)
{
    cache_remove(gateway_of(link->call->req)->upstream_terms, era_key(link, "modern"));
    cache_remove(gateway_of(link->call->req)->upstream_terms, era_key(link, "legacy"));
}

/* That one era is not spoken is believed only once the other has been. */
const struct error *link_connect(struct link *link, int64_t deadline_ms)
{
    const struct mcp_message *client = link->call->message;
    bool wants_modern = !client || client->is_modern;
    const char *wanted = wants_modern ? "modern" : "legacy";
    bool was_known = recall(link, wanted);

    link->server.revision = NULL;
    link->server.session = NULL;
    link->is_across_eras = false;
    link->server.capabilities = asks_offered(link->call);
    TRY((wants_modern ? try_modern : try_legacy)(link, deadline_ms));
    if (link->server.revision)
        return NULL;
    link->is_across_eras = true;
    link->server.capabilities = NULL;
    /* It has changed its era since. */
    if (text_equal(recall(link, wants_modern ? "legacy" : "modern"), "no"))
        forget_eras(link);
    TRY((wants_modern ? try_legacy : try_modern)(link, deadline_ms));
    if (!link->server.revision) {
        forget_eras(link);
        return error_because(link->call->arena, &error_mcp_garbage, "it speaks neither era of MCP");
    }
    if (!was_known)
        remember(link, wanted, false);
    return NULL;
}

/* The spec's answer to a session that is over is 404, but many servers say 400. */
static bool looks_stale(int status, const cJSON *rpc_error)
{
    int64_t code = json_get_int_or(rpc_error, "code", 0);

    return (status == 400 || status == 404) && code != mcp_error_code(&mcp_missing_capability) &&
           code != mcp_error_code(&mcp_invalid_params) && code != mcp_error_code(&mcp_call_failed);
}

/* Some servers give a tool's own error those statuses too, perhaps after the tool has acted. So a
 * request that runs no tool must be turned away as well. */
bool link_is_stale(const struct link *link, int status, const cJSON *rpc_error, int64_t deadline_ms)
{
    struct mcp_server server = link->server;
    struct mcp_request probe = {mcp_is_modern(&server) ? "server/discover" : "ping",
                                .is_repeatable = true};
    struct mcp_answer answer;

    server.recover = NULL;
    return link->is_remembered && looks_stale(status, rpc_error) &&
           mcp_ask(&server, link->call->arena, probe, deadline_ms, &answer) &&
           looks_stale(answer.status, answer.error);
}

const struct error *link_reconnect(struct link *link, int64_t deadline_ms)
{
    forget_eras(link);
    if (!mcp_is_modern(&link->server))
        TRY(note_own(link, sessions_forget(link->call, &link->server)));
    return link_connect(link, deadline_ms);
}

static const struct error *failure_for(const struct error *error, int status, bool may_have_acted)
{
    if (status == 401)
        return &failure_unauthenticated;
    if (status == 402 || status == 403)
        return &failure_access_denied;
    if (status == 429)
        return &failure_rate_limited;
    /* A proxy may say 408 after it has passed the request on. */
    if (status >= 400 && status < 500 && status != 408)
        return &failure_backend_unavailable;
    if (may_have_acted)
        return &failure_outcome_unknown;
    if (error_is(error, &error_over_budget))
        return &failure_overloaded;
    if (error_is(error, &error_http_timeout))
        return &failure_backend_timeout;
    if (error_is(error, &error_http_too_large))
        return &failure_response_too_large;
    return error_is(error, &error_mcp_garbage) ? &failure_response_invalid
                                               : &failure_backend_unavailable;
}

const struct error *link_explain(const struct link *link, const struct error *error, int status,
                                 bool may_have_acted)
{
    /* A token can be refused mid-call too. A link or a 401 would make the client repeat the call.
     */
    if (may_have_acted && status / 100 == 2)
        link->call->link.url = NULL;
    else if (link->own_failure)
        return link->own_failure;
    if (error_is(error, &error_no_memory) && !may_have_acted)
        return error;
    return error_wrap(link->call->arena, failure_for(error, status, may_have_acted), error);
}
