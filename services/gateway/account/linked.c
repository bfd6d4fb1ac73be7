#include "services/gateway/account/linked.h"

#include "common/base/clock.h"
#include "services/gateway/audit/audit.h"

/* For all the providers together. The broker goes on by itself afterwards. */
#define PROVIDERS_MS 5000

const struct error *linked_list(struct request *req, const char *user_id, const cJSON **out)
{
    const cJSON *reply;

    TRY(peer_ask(&gateway_of(req)->broker, req->arena, "/internal/grants/list",
                 JSON(req->arena, J_TEXT("user_id", user_id)), &reply));
    *out = json_get(reply, "grants");
    return NULL;
}

static bool has_tenant_claim_of(const cJSON *grant, const struct endpoint *endpoint)
{
    return text_equal(json_get_text(grant, "tenant_claim"), str_of(endpoint->tenant_claim).data);
}

bool linked_serves(const cJSON *grant, const struct endpoint *endpoint, const char *tenant)
{
    struct caller caller = {.endpoint = endpoint, .tenant = tenant};

    for (size_t i = 0; endpoint && endpoint->providers[i]; i++)
        if (text_equal(endpoint->providers[i]->name, json_get_text(grant, "provider")))
            return has_tenant_claim_of(grant, endpoint) &&
                   text_equal(json_get_text(grant, "tenant"), caller_grant_tenant(&caller));
    return false;
}

/* The audit log tells by an endpoint whose tenant it is: org_id 7 is not team_id 7. */
static const struct endpoint *any_endpoint_of(const struct config *config, const cJSON *grant)
{
    const char *tenant = json_get_text_or(grant, "tenant", "");

    for (const struct endpoint *endpoint = config->endpoints; *tenant && endpoint->name; endpoint++)
        if (linked_serves(grant, endpoint, tenant))
            return endpoint;
    return NULL;
}

static const struct error *forget_cached_tokens(struct request *req, const char *user_id)
{
    static const char sql[] = "INSERT INTO gateway.revocations (owner) VALUES ($1)";
    struct db db = database_for(req);

    cache_drop_owners(gateway_of(req)->credentials, LIST(user_id));
    return db_query(&db, sql, SQL_ARGS(user_id), NULL);
}

/* Adds what the broker removed to `removed`. */
static const struct error *remove_at_broker(struct request *req, const char *path,
                                            const cJSON *body, const char *actor, cJSON *removed)
{
    const char *user_id = json_get_text(body, "user_id");
    const cJSON *reply;
    const struct error *error = peer_ask(&gateway_of(req)->broker, req->arena, path, body, &reply);
    const cJSON *grants = error ? NULL : json_get(reply, "grants");
    /* Even after an error, since it may be only the answer that was lost. */
    const struct error *unannounced = forget_cached_tokens(req, user_id);
    const cJSON *grant;

    if (error)
        audit_note_limited(req, user_id,
                           (struct audit_event){
                               .action = "grant.revoke",
                               .outcome = "unknown",
                               .actor = actor,
                               .user_id = user_id,
                           });
    cJSON_ArrayForEach(grant, grants)
        json_add(req->arena, removed, J_VALUE(NULL, grant));
    return error ? error : unannounced;
}

static const char *revoke_at_provider(struct request *req, const cJSON *grant, int64_t deadline_ms)
{
    const char *id = json_get_text(grant, "revocation");
    struct peer broker = gateway_of(req)->broker;
    const cJSON *reply;

    if (!id)
        return "unsupported";
    broker.timeout_ms = (int)(deadline_ms - clock_ms());
    if (broker.timeout_ms <= 0 || peer_ask(&broker, req->arena, "/internal/revocations/attempt",
                                           JSON(req->arena, J_TEXT("id", id)), &reply))
        return "pending";
    return json_get_text_or(reply, "outcome", "pending");
}

/* Only once the grants are out of use, so that a slow provider delays nothing that matters. */
static void revoke_at_providers(struct request *req, const cJSON *removed, const char *actor,
                                const char *user_id, cJSON *outcomes)
{
    int64_t deadline_ms = clock_ms() + PROVIDERS_MS;
    const cJSON *grant;

    cJSON_ArrayForEach(grant, removed) {
        const cJSON *outcome =
            JSON(req->arena, J_TEXT("provider", json_get_text(grant, "provider")),
                 J_TEXT("at_provider", revoke_at_provider(req, grant, deadline_ms)));

        audit_note(req, (struct audit_event){
                            .action = "grant.revoke",
                            .outcome = "OK",
                            .actor = actor,
                            .user_id = user_id,
                            .tenant = json_get_text(grant, "tenant"),
                            .endpoint = any_endpoint_of(config_of(req), grant),
                            .detail = outcome,
                        });
        json_add(req->arena, outcomes, J_VALUE(NULL, outcome));
    }
}

const struct error *linked_revoke(struct request *req, const char *user_id, const char *const *ids,
                                  cJSON *outcomes)
{
    cJSON *removed = json_new_array(req->arena);
    const struct error *error = NULL;

    for (; ids && *ids && !error; ids++)
        error = remove_at_broker(req, "/internal/grants/disconnect",
                                 JSON(req->arena, J_TEXT("user_id", user_id), J_TEXT("id", *ids)),
                                 "user", removed);
    revoke_at_providers(req, removed, "user", user_id, outcomes);
    return error;
}

const struct error *linked_revoke_all(struct request *req, const char *user_id, bool for_good)
{
    cJSON *removed = json_new_array(req->arena);
    const struct error *error =
        remove_at_broker(req, "/internal/grants/erase",
                         JSON(req->arena, J_TEXT("user_id", user_id), J_BOOL("for_good", for_good)),
                         "admin", removed);

    revoke_at_providers(req, removed, "admin", user_id, json_new_array(req->arena));
    return error;
}
