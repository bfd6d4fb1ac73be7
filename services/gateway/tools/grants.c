#include "services/gateway/tools/grants.h"

#include "common/base/clock.h"
#include "services/gateway/identity/connections.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/waiting.h"

#define MAX_CACHED_MS 300000
#define LINK_POLL_MS 300

static const char *cache_key(const struct call *call, const struct provider *provider)
{
    const struct caller *caller = call->caller;

    return list_key(call->arena,
                    LIST("grant", caller->user_id, str_of(caller->endpoint->tenant_claim).data,
                         caller_grant_tenant(caller), provider->name));
}

static const struct error *ask_broker(const struct call *call, const struct provider *provider,
                                      const char *path, int64_t rejected_version,
                                      const cJSON **reply)
{
    const struct caller *caller = call->caller;
    const cJSON *body =
        JSON(call->arena, J_TEXT("user_id", caller->user_id),
             J_TEXT("tenant", caller_grant_tenant(caller)),
             J_TEXT("tenant_claim", str_of(caller->endpoint->tenant_claim).data),
             J_TEXT("endpoint", caller->endpoint->name), J_TEXT("provider", provider->name),
             J_TEXT("resource", provider->backend ? provider->client.resource : NULL),
             J_INT("rejected_version", rejected_version));
    struct peer broker = gateway_of(call->req)->broker;
    const struct error *error;

    broker.timeout_ms = call_time_for(call, broker.timeout_ms);
    error = peer_ask(&broker, call->arena, path, body, reply);
    return error ? error_wrap(call->arena, &failure_unavailable, error) : NULL;
}

static const struct error *fetch(const struct call *call, const struct provider *provider,
                                 int64_t rejected_version, const cJSON **answer)
{
    struct cache *cache = gateway_of(call->req)->credentials;
    uint64_t ticket = cache_ticket(cache);
    int64_t asked_ms = clock_ms();
    int64_t usable_ms;

    TRY(ask_broker(call, provider, "/internal/tokens", rejected_version, answer));
    usable_ms = json_get_int_or(*answer, "usable_ms", 0) - (clock_ms() - asked_ms);
    if (json_get_text(*answer, "access_token"))
        cache_put(cache, call->arena, ticket,
                  (struct cache_entry){
                      .key = cache_key(call, provider),
                      .value = json_print(call->arena, *answer),
                      .owner = call->caller->user_id,
                      .ttl_ms = usable_ms < MAX_CACHED_MS ? usable_ms : MAX_CACHED_MS,
                  });
    return NULL;
}

static const struct error *accept_answer(const struct call *call, const struct provider *provider,
                                         const cJSON *answer, struct grant *out)
{
    int64_t refused_at_ms = json_get_int_or(answer, "refused_at_ms", 0);
    const struct error *error;

    out->access_token.reveal = json_get_text(answer, "access_token");
    out->version = json_get_int_or(answer, "version", 0);
    out->is_fresh = json_get_bool_or(answer, "is_fresh", false);
    if (!provider->tied_to || refused_at_ms < call->caller->signed_in_at_ms)
        return NULL;
    error = connections_end_refused(call->req, call->caller, provider, refused_at_ms);
    if (error)
        return error_wrap(call->arena, &failure_unavailable, error);
    return error_say(call->arena, &error_invalid_token,
                     "The identity provider has ended this user's access.");
}

const struct error *grants_get(const struct call *call, const struct provider *provider,
                               struct grant *out)
{
    const char *cached =
        cache_get(gateway_of(call->req)->credentials, call->arena, cache_key(call, provider));
    const cJSON *answer;

    TRY(cached ? json_parse_object(call->arena, str_of(cached), &answer)
               : fetch(call, provider, 0, &answer));
    return accept_answer(call, provider, answer, out);
}

const struct error *grants_replace(const struct call *call, const struct provider *provider,
                                   int64_t rejected_version, struct grant *out)
{
    const cJSON *answer;

    cache_remove(gateway_of(call->req)->credentials, cache_key(call, provider));
    TRY(fetch(call, provider, rejected_version, &answer));
    return accept_answer(call, provider, answer, out);
}

/* The call never runs after a wait: its client may have cancelled it or given up long ago. */
static const struct error *wait_for_grant(const struct call *call, const struct provider *provider)
{
    int64_t deadline_ms = waiting_link_deadline(call);
    struct waiting_place *place = waiting_enter(call->req, call->caller);
    const struct error *error = NULL;
    struct grant grant;

    while (place && !error && waiting_pause(LINK_POLL_MS, deadline_ms)) {
        error = grants_get(call, provider, &grant);
        if (!error && grant.access_token.reveal)
            error = &failure_call_again;
    }
    waiting_leave(place);
    return error;
}

const struct error *grants_demand(struct call *call, const struct provider *provider)
{
    const cJSON *link;

    if (call->may_wait_at_link)
        TRY(wait_for_grant(call, provider));
    TRY(ask_broker(call, provider, "/internal/links", 0, &link));
    call->link.url = json_get_text_or(link, "url", "");
    call->link.provider = provider;
    return error_say(
        call->arena, &failure_authorization_required,
        "The user must connect their %s account first. Show them this link, and when they "
        "say that they are done, call this tool again: %s",
        provider->title, call->link.url);
}
