#include "services/token-broker/revocations.h"

#include "common/http/peer.h"
#include "common/metrics/metrics.h"
#include "common/service/service.h"
#include "services/token-broker/registrations.h"
#include "services/token-broker/sessions.h"

#define FIRST_ATTEMPT_SECONDS "10"
#define RETRIES_PER_STEP 20

/* Setting the next time also keeps other replicas off the row, in its last attempt too: one is over
 * within a minute. */
#define TAKE_WHERE(condition)                                                            \
    "UPDATE broker.revocations SET attempts = attempts + 1,"                             \
    " due_at = least(greatest(expires_at, now() + interval '1 minute'),"                 \
    " now() + least(2 ^ least(attempts, 6), 60) * interval '1 minute') WHERE " condition \
    " RETURNING id, provider, sealed_tokens, expires_at <= now() AS is_last"

/* Under any other server or client they do not open, so they are sent only to their issuer. */
#define SEALED_TO(arena, row_id, provider) \
    BOUND_TO("revocation", row_id, vault_server_of(arena, provider), (provider)->client.id)

static struct metric attempts = METRIC_COUNTER(
    "tenantgate_grant_revocations_total",
    "Attempts to revoke a disconnected grant at its provider.", "provider", "outcome");

void revocations_declare_metrics(const struct provider *provider)
{
    metric_declare_each(
        &attempts, provider->name,
        LIST("revoked", "expiring", "unsupported", "refused", "pending", "abandoned"));
}

static const struct error *add(const struct broker *broker, struct db *db,
                               const struct revocation *revocation, const char *id,
                               const char *delay_seconds)
{
    static const char sql[] =
        "INSERT INTO broker.revocations (id, user_id, provider, sealed_tokens, due_at,"
        " tenant, tenant_claim)"
        " VALUES ($1, $2, $3, $4, now() + $5 * interval '1 second', $6, $7)";
    const struct provider *provider = revocation->provider;
    const char *sealed =
        keyring_seal(broker->vault_keys, db->arena, SEALED_TO(db->arena, id, provider),
                     oauth_tokens_print(db->arena, &revocation->tokens));

    return db_query(db, sql,
                    SQL_ARGS(id, revocation->user_id, provider->name, sealed, delay_seconds,
                             revocation->tenant, revocation->tenant_claim),
                    NULL);
}

const struct error *revocations_add(const struct broker *broker, struct db *db,
                                    struct revocation revocation, const char **id)
{
    *id = random_id(db->arena);
    return add(broker, db, &revocation, *id, FIRST_ATTEMPT_SECONDS);
}

const struct error *revocations_add_unwanted(struct vault *vault, const struct oauth_tokens *tokens)
{
    return add(vault->broker, &vault->db,
               &(struct revocation){vault->user_id, vault->tenant, vault->tenant_claim,
                                    vault->provider, *tokens},
               random_id(vault->db.arena), "0");
}

static const struct error *revoke_one(const struct oauth_session *session, struct secret token,
                                      const char *type, bool *is_refused)
{
    const struct error *error = token.reveal ? oauth_revoke(session, token, type) : NULL;

    *is_refused = error_is(error, &error_request_refused);
    if (*is_refused)
        log_failure(LOG_INFO, "a provider would not revoke a token", error);
    return *is_refused ? NULL : error;
}

/* An error means that it is worth trying again. */
static const struct error *revoke_both(const struct broker *broker, struct arena *arena,
                                       const struct provider *provider,
                                       const struct oauth_tokens *tokens, const char **outcome)
{
    struct oauth_session session;
    bool refresh_stays;
    bool access_stays;

    TRY(sessions_begin(broker, arena, provider, &session));
    if (!session.server.revocation_endpoint) {
        *outcome = "unsupported";
        return NULL;
    }
    /* RFC 7009 section 2.1: revoking the first should end the second, but need not. */
    TRY(revoke_one(&session, tokens->refresh_token, "refresh_token", &refresh_stays));
    TRY(revoke_one(&session, tokens->access_token, "access_token", &access_stays));
    if (refresh_stays || (access_stays && !tokens->refresh_token.reveal))
        *outcome = "refused";
    else
        *outcome = access_stays ? "expiring" : "revoked";
    return NULL;
}

static const struct error *revoke_row(const struct broker *broker, struct arena *arena,
                                      const struct provider *provider, const PGresult *taken,
                                      const char **outcome)
{
    struct oauth_tokens tokens;

    /* Either may pass: replicas have different configs and keys for a moment during a roll-out. */
    if (!provider ||
        !oauth_tokens_parse(arena,
                            keyring_open(broker->vault_keys, arena,
                                         SEALED_TO(arena, row_text(taken, 0, "id"), provider),
                                         row_text(taken, 0, "sealed_tokens")),
                            &tokens))
        return error_because(arena, &error_unavailable,
                             "the tokens do not open under this replica's config and keys");
    return revoke_both(broker, arena, provider, &tokens, outcome);
}

static const struct error *attempt(const struct broker *broker, struct db *db,
                                   const PGresult *taken, const char **outcome)
{
    static const char sql[] = "DELETE FROM broker.revocations WHERE id = $1";
    const struct provider *provider;
    const struct error *error;
    bool will_retry;

    TRY(registrations_find(broker, db, row_text(taken, 0, "provider"), &provider));
    error = revoke_row(broker, db->arena, provider, taken, outcome);
    will_retry = error && !row_bool(taken, 0, "is_last");
    if (error) {
        *outcome = will_retry ? "pending" : "abandoned";
        log_failure(LOG_WARN,
                    will_retry ? "could not revoke a grant yet" : "giving up revoking a grant",
                    error);
    }
    if (provider)
        metric_add(&attempts, LIST(provider->name, *outcome), 1);
    return will_retry ? NULL : db_query(db, sql, SQL_ARGS(row_text(taken, 0, "id")), NULL);
}

const struct error *revocations_attempt(struct request *req)
{
    static const char sql[] = TAKE_WHERE("id = $1 AND attempts = 0");
    const struct broker *broker = broker_of(req);
    struct db db = database_for(req);
    const char *outcome = "pending";
    const PGresult *taken;
    const cJSON *body;

    TRY(peer_read(req, LIST("id"), &body));
    TRY(db_query(&db, sql, SQL_ARGS(json_get_text(body, "id")), &taken));
    if (rows_count(taken))
        TRY(attempt(broker, &db, taken, &outcome));
    request_note(req, LOG_TEXT("outcome", outcome));
    return respond_json(req, 200, JSON(req->arena, J_TEXT("outcome", outcome)));
}

static const struct error *retry(const struct broker *broker, struct arena *arena,
                                 bool at_upstreams)
{
    static const char sql[] =
        TAKE_WHERE("id = (SELECT id FROM broker.revocations WHERE due_at <= now()"
                   " AND starts_with(provider, '" UPSTREAM_PROVIDER_PREFIX "') = $1"
                   " ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)");
    struct db db = {.pool = broker->pool, .arena = arena};

    for (int done = 0; done < RETRIES_PER_STEP && !service_is_draining(); done++) {
        const PGresult *taken;
        const char *outcome;

        TRY(db_query(&db, sql, SQL_ARGS(at_upstreams ? "true" : "false"), &taken));
        if (!rows_count(taken))
            break;
        TRY(attempt(broker, &db, taken, &outcome));
    }
    return NULL;
}

const struct error *revocations_retry(void *context, struct arena *arena)
{
    return retry(context, arena, false);
}

const struct error *revocations_retry_upstreams(void *context, struct arena *arena)
{
    return retry(context, arena, true);
}
