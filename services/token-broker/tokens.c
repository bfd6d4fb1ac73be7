#include "services/token-broker/tokens.h"

#include "common/base/clock.h"
#include "common/http/peer.h"
#include "common/metrics/metrics.h"
#include "common/oidc/jwt.h"
#include "common/service/service.h"
#include "services/token-broker/leases.h"
#include "services/token-broker/places.h"
#include "services/token-broker/registrations.h"
#include "services/token-broker/revocations.h"
#include "services/token-broker/sessions.h"
#include "services/token-broker/vault.h"

#define WAIT_FOR_OTHERS_MS (PROVIDER_TIMEOUT_MS + 2000)
#define FIRST_PAUSE_MS 10
#define MAX_PAUSE_MS 200
#define SAVE_PATIENCE_MS 4000
#define OUTAGE_PATIENCE_MS 300000
#define SAVE_MEMORY (4 * MIB)

static struct metric refreshes = METRIC_COUNTER(
    "tenantgate_grant_refreshes_total", "Refreshes of delegated tokens.", "provider", "outcome");

void tokens_declare_metrics(const struct provider *provider)
{
    metric_declare_each(&refreshes, provider->name,
                        LIST("ok", "refused", "paused", "other_tenant", "unavailable",
                             "answer_lost", "not_saved", "crowded"));
}

static void count_refresh(const struct vault *vault, const char *outcome)
{
    metric_add(&refreshes, LIST(vault->provider->name, outcome), 1);
}

static const struct error *count_if_failed(const struct vault *vault, const char *outcome,
                                           const struct error *error)
{
    if (error)
        count_refresh(vault, outcome);
    return error;
}

/* If the user disconnected during the refresh, the provider has issued tokens since. */
static const struct error *revoke_if_disconnected(struct vault *vault,
                                                  const struct oauth_tokens *tokens)
{
    bool is_connected;

    TRY(vault_holds_tokens(vault, &is_connected));
    return is_connected ? NULL : revocations_add_unwanted(vault, tokens);
}

/* In an arena of its own, since there may be a great many attempts. */
static const struct error *try_saving(const struct vault *vault, const struct grant *seen,
                                      const struct oauth_tokens *tokens, bool is_first,
                                      bool *renewed)
{
    struct vault attempt = *vault;
    const struct error *error;
    bool is_outage;

    attempt.db.arena = arena_new(SAVE_MEMORY);
    if (!attempt.db.arena)
        return &error_no_memory;
    error = vault_renew(&attempt, seen, tokens, renewed);
    is_outage = error_is(error, &error_unavailable);
    if (error && is_first)
        log_failure(LOG_WARN, "could not save a refreshed grant yet", error);
    arena_free(attempt.db.arena);
    return !error ? NULL : is_outage ? &error_unavailable : &error_no_memory;
}

static int64_t patience_ms(const struct error *error)
{
    return error == &error_unavailable && !service_is_draining() ? OUTAGE_PATIENCE_MS
                                                                 : SAVE_PATIENCE_MS;
}

/* The old refresh token may be dead already, so losing this answer would lose the grant. That is
 * worth a thread, even when the caller has long gone: an outage lets no new refresh begin. */
static const struct error *save_patiently(struct vault *vault, const struct grant *seen,
                                          const struct oauth_tokens *tokens)
{
    int64_t started_ms = clock_ms();
    const struct error *error;
    bool renewed = false;

    error = try_saving(vault, seen, tokens, true, &renewed);
    while (error && clock_ms() - started_ms < patience_ms(error)) {
        clock_sleep_ms(MAX_PAUSE_MS);
        error = try_saving(vault, seen, tokens, false, &renewed);
    }
    count_refresh(vault, error ? "not_saved" : "ok");
    return error || renewed ? error : revoke_if_disconnected(vault, tokens);
}

/* Some providers refresh into whichever organization the user has open now. The signature is not
 * checked, since this can only take a grant away. */
static bool has_moved_tenant(const struct vault *vault, const struct oauth_tokens *tokens)
{
    struct jwt id_token;

    return vault->provider->tied_to && !jwt_parse(vault->db.arena, tokens->id_token, &id_token) &&
           !vault_fits_tenant(vault, id_token.claims);
}

/* A token that lasts for ever comes with no refresh token, as at GitHub. A tied one is kept for as
 * long as its provider still says whose it is. */
static bool can_be_rechecked(const struct vault *vault, const struct grant *grant)
{
    return vault->provider->tied_to && vault->provider->client.issuer.userinfo_url &&
           grant->never_expires;
}

static const struct error *ask_provider(const struct oauth_session *session,
                                        const struct grant *seen, struct oauth_tokens *out)
{
    const struct error *error;
    const cJSON *claims;

    if (seen->refresh_token.reveal)
        return oauth_refresh(session, seen->refresh_token, out);
    *out = (struct oauth_tokens){.access_token = seen->access_token};
    error = oauth_ask_userinfo(session, seen->access_token, &claims);
    /* Asking changes nothing there, so a lost answer puts nothing in doubt. */
    return error_is(error, &error_answer_lost)
               ? error_wrap(session->arena, &error_unavailable, error)
               : error;
}

/* A grant dies with the client that its server has forgotten. Otherwise the refusal stands. */
static const struct error *review_client(struct vault *vault, const struct grant *seen,
                                         const struct error *refusal)
{
    const char *refused_id = vault->provider->client.id;

    TRY(registrations_review(vault->broker, &vault->db, &vault->provider));
    return text_equal(vault->provider->client.id, refused_id) ? refusal
                                                              : vault_drop(vault, seen, false);
}

static const struct error *refresh(struct vault *vault, const struct oauth_session *session,
                                   const struct grant *seen)
{
    struct oauth_tokens tokens;
    const struct error *error = ask_provider(session, seen, &tokens);

    if (!error && has_moved_tenant(vault, &tokens)) {
        count_refresh(vault, "other_tenant");
        return vault_drop(vault, seen, false);
    }
    if (!error)
        return save_patiently(vault, seen, &tokens);
    if (error_is(error, &error_invalid_grant)) {
        count_refresh(vault, "refused");
        LOG(LOG_INFO, "grant refused by its provider", LOG_TEXT("user", vault->user_id),
            LOG_TEXT("provider", vault->provider->name));
        return vault_drop(vault, seen, true);
    }
    if (error_is(error, &error_request_refused)) {
        count_refresh(vault, "paused");
        log_failure(LOG_WARN, "pausing a grant", error);
        return vault_pause(vault, seen);
    }
    count_refresh(vault, error_is(error, &error_answer_lost) ? "answer_lost" : "unavailable");
    TRY(vault_note_outage(vault, seen, error_is(error, &error_answer_lost)));
    return error_is(error, &error_client_refused) ? review_client(vault, seen, error) : error;
}

/* Does nothing if another request holds the lease. */
static const struct error *try_refresh(struct vault *vault, const struct grant *seen,
                                       const struct lease_watch *watch)
{
    struct oauth_session session;
    const struct error *error;
    struct lease lease;
    bool won;

    TRY(count_if_failed(vault, "unavailable",
                        sessions_begin(vault->broker, vault->db.arena, vault->provider, &session)));
    TRY(vault_lease(vault, seen, leases_abandoned(watch), &won));
    if (!won)
        return NULL;
    leases_hold(vault, seen, &lease);
    error = refresh(vault, &session, seen);
    leases_release(vault, &lease);
    return error;
}

/* Returns once the grant differs from `seen`, whoever changed it. */
static const struct error *await_refresh(struct vault *vault, const struct grant *seen,
                                         struct grant *out)
{
    int64_t deadline_ms = clock_ms() + WAIT_FOR_OTHERS_MS;
    struct lease_watch watch = {0};

    TRY(count_if_failed(vault, "crowded", places_take(vault)));
    for (int pause_ms = FIRST_PAUSE_MS;;
         pause_ms = pause_ms * 2 < MAX_PAUSE_MS ? pause_ms * 2 : MAX_PAUSE_MS) {
        TRY(try_refresh(vault, seen, &watch));
        TRY(vault_read(vault, out));
        if (out->version == seen->version) {
            clock_sleep_ms(pause_ms);
            TRY(vault_read(vault, out));
            leases_watch(&watch, out, pause_ms);
        }
        if (out->version != seen->version)
            return NULL;
        /* Those who waited share a failure, rather than each trying a sick provider in turn. */
        if (out->failed_at_ms != seen->failed_at_ms || clock_ms() > deadline_ms)
            return error_because(vault->db.arena, &error_unavailable,
                                 "another request's refresh did not succeed");
    }
}

/* `rejected_version` is one whose access token a backend has refused, or 0. */
static const struct error *current_grant(struct vault *vault, int64_t rejected_version,
                                         struct grant *out, bool *was_due)
{
    struct grant seen;

    TRY(vault_read(vault, &seen));
    *out = seen;
    *was_due =
        seen.access_token.reveal && (seen.usable_ms <= 0 || seen.version == rejected_version);
    if (!*was_due)
        return NULL;
    if (seen.refresh_token.reveal || can_be_rechecked(vault, &seen))
        return await_refresh(vault, &seen, out);
    TRY(vault_drop(vault, &seen, false));
    return vault_read(vault, out);
}

static const struct error *grant_for_request(struct request *req, struct grant *out, bool *was_due)
{
    struct vault vault;
    const cJSON *body;

    TRY(peer_read(req, LIST("provider"), &body));
    TRY(vault_for_request(req, body, &vault));
    return current_grant(&vault, json_get_int_or(body, "rejected_version", 0), out, was_due);
}

const struct error *tokens_fetch(struct request *req)
{
    struct grant grant;
    bool was_due;

    TRY(grant_for_request(req, &grant, &was_due));
    return respond_json(req, 200,
                        JSON(req->arena, J_TEXT("access_token", grant.access_token.reveal),
                             J_INT("version", grant.version), J_INT("usable_ms", grant.usable_ms),
                             J_BOOL("is_fresh", was_due),
                             J_INT("refused_at_ms", grant.refused_at_ms)));
}

const struct error *tokens_check_grant(struct request *req)
{
    struct grant grant;
    bool was_due;

    TRY(grant_for_request(req, &grant, &was_due));
    return respond_json(req, 200,
                        JSON(req->arena, J_BOOL("connected", grant.access_token.reveal != NULL),
                             J_INT("refused_at_ms", grant.refused_at_ms)));
}
