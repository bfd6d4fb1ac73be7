#include "services/gateway/oauth/token.h"

#include <string.h>

#include "common/metrics/metrics.h"
#include "services/gateway/identity/caller.h"
#include "services/gateway/identity/connections.h"
#include "services/gateway/identity/scopes.h"
#include "services/gateway/oauth/client_auth.h"
#include "services/gateway/oauth/errors.h"
#include "services/gateway/oauth/resource.h"

#define REFRESH_TOKEN_PREFIX "tg_rt_"
#define KEPT_ACCESS_TOKENS 16 /* of one connection */
#define MIN_VERIFIER_CHARS 43
#define MAX_VERIFIER_CHARS 128

/* The lock puts requests for one connection in line, across replicas. The lifetimes are applied
 * anew, in case they have been shortened. */
#define LOCK_CONNECTION_WHERE(condition)                                                    \
    "SELECT c.id, c.user_id, c.client_proved, c.scopes, c.code_challenge, c.redirect_uri,"  \
    " c.refresh_digest, c.refreshed_at, " CONNECTION_TERMS ", " CONNECTION_IS_LIVE          \
    " AND coalesce(c.refreshed_at, now()) > now() - $2 * interval '1 second'"               \
    " AND c.created_at > now() - $3 * interval '1 second' AS is_live"                       \
    " FROM gateway.connections c JOIN gateway.users u ON u.id = c.user_id WHERE " condition \
    " FOR UPDATE OF c"

static const struct error error_grant_type = ERROR_KIND(
    400, "unsupported_grant_type", "The grant_type must be authorization_code or refresh_token.");

static struct metric token_requests =
    METRIC_COUNTER("tenantgate_token_requests_total",
                   "Codes and refresh tokens presented by MCP clients.", "grant_type", "outcome");

struct exchange {
    struct request *req;
    struct db db;
    struct form form;
    struct authenticated_client caller;
    const PGresult *connection;
    const char *reply;
    const char *outcome; /* for metrics, where the error's code says too little */
    bool is_theft;       /* the connection must end, with the outcome as its reason */
};

void token_declare_metrics(void)
{
    metric_declare_each(&token_requests, "authorization_code",
                        LIST("ok", "code_replayed", error_unavailable.code));
    metric_declare_each(&token_requests, "refresh_token",
                        LIST("ok", "refresh_token_reused", error_unavailable.code));
}

static const char *field(const struct exchange *x, const char *column)
{
    return row_text(x->connection, 0, column);
}

static const struct error *refuse(struct exchange *x, const char *outcome, const char *why)
{
    x->outcome = outcome;
    return error_say(x->req->arena, &oauth_invalid_grant, "%s", why);
}

static struct secret family_of(struct arena *arena, struct secret refresh_token)
{
    struct str rest = str_of(refresh_token.reveal);

    return (struct secret){str_copy(arena, str_cut(&rest, '.'))};
}

static const struct error *lock_connection(struct exchange *x, const char *sql, struct secret key)
{
    struct request *req = x->req;
    const struct config *config = config_of(req);
    const struct endpoint *endpoint;
    const struct endpoint *asked;

    TRY(db_query_row(&x->db, sql,
                     SQL_ARGS(secret_digest(req->arena, key),
                              text_from_int(req->arena, config->seconds.connection_idle),
                              text_from_int(req->arena, config->seconds.connection_max)),
                     &oauth_invalid_grant, &x->connection));
    if (!text_equal(field(x, "client_id"), x->caller.client.id)) {
        x->outcome = "other_client";
        return error_because(req->arena, &oauth_invalid_grant, "it belongs to another client");
    }
    request_note(req, LOG_TEXT("user", field(x, "user_id")));
    request_note(req, LOG_TEXT("connection", field(x, "id")));
    /* A client that may be public, but once signed, cannot be impersonated by not signing. */
    if (row_bool(x->connection, 0, "client_proved") && !x->caller.proved)
        return error_say(req->arena, &oauth_invalid_client,
                         "This client must authenticate, as it did before.");

    endpoint = connection_endpoint(config, row_as_json(req->arena, x->connection, 0));
    if (!endpoint || !row_bool(x->connection, 0, "is_live"))
        return refuse(x, "connection_ended",
                      "The connection has ended or expired. Authorize again.");
    TRY(resource_in_form(req, &x->form, &asked));
    if (asked && asked != endpoint)
        return error_say(req->arena, &oauth_invalid_target,
                         "The resource is not the one that was authorized.");
    return NULL;
}

/* Makes the next pair of tokens, and moves the connection's idle deadline. */
static const struct error *issue_tokens(struct exchange *x, struct secret family)
{
    static const char sql[] =
        "WITH renewed AS (UPDATE gateway.connections SET family_digest = $2, refresh_digest = $3,"
        "  client_proved = $4, refreshed_at = now(),"
        "  expires_at = least(now() + $5 * interval '1 second', created_at + $6 * interval '1 second')"
        "  WHERE id = $1 RETURNING id, expires_at),"
        " oldest AS (DELETE FROM gateway.access_tokens WHERE digest IN (SELECT digest"
        "  FROM gateway.access_tokens WHERE connection_id = $1 ORDER BY expires_at DESC OFFSET $10))"
        " INSERT INTO gateway.access_tokens (digest, connection_id, scopes, expires_at)"
        " SELECT $7, id, $8, least(expires_at, now() + $9 * interval '1 second') FROM renewed"
        " RETURNING ceil(extract(epoch FROM expires_at - now())) AS expires_in";
    const struct config *config = config_of(x->req);
    struct arena *arena = x->req->arena;
    const char *scopes = scopes_grant(form_get(&x->form, "scope"), field(x, "scopes"));
    struct secret access_token = secret_new(arena, ACCESS_TOKEN_PREFIX);
    struct secret refresh_token = secret_new(arena, text_format(arena, "%s.", family.reveal));
    const PGresult *rows;

    TRY(db_query(&x->db, sql,
                 SQL_ARGS(field(x, "id"), secret_digest(arena, family),
                          secret_digest(arena, refresh_token), x->caller.proved ? "true" : "false",
                          text_from_int(arena, config->seconds.connection_idle),
                          text_from_int(arena, config->seconds.connection_max),
                          secret_digest(arena, access_token), scopes,
                          text_from_int(arena, config->seconds.access_token),
                          text_from_int(arena, KEPT_ACCESS_TOKENS - 1)),
                 &rows));
    x->reply = json_print(
        arena,
        JSON(arena, J_TEXT("access_token", access_token.reveal), J_TEXT("token_type", "Bearer"),
             J_INT("expires_in", row_int(rows, 0, "expires_in")),
             J_TEXT("refresh_token",
                    x->caller.client.gets_refresh_tokens ? refresh_token.reveal : NULL),
             J_TEXT("scope", scopes)));
    return NULL;
}

static const struct error *redeem_code(struct exchange *x)
{
    static const char sql[] = LOCK_CONNECTION_WHERE("c.code_digest = $1");
    struct arena *arena = x->req->arena;
    struct secret code = {form_get(&x->form, "code")};
    struct secret verifier = {form_get(&x->form, "code_verifier")};
    const char *redirect_uri = form_get(&x->form, "redirect_uri");

    if (!code.reveal || !verifier.reveal)
        return error_say(arena, &error_invalid, "A code and a code_verifier are needed.");
    TRY(lock_connection(x, sql, code));
    if (!text_is_made_of(verifier.reveal, STR_ALPHANUMERIC "-._~", MAX_VERIFIER_CHARS) ||
        strlen(verifier.reveal) < MIN_VERIFIER_CHARS ||
        !secret_equal((struct secret){field(x, "code_challenge")},
                      (struct secret){secret_digest(arena, verifier)}))
        return refuse(
            x, "pkce_mismatch",
            "The code_verifier does not match the code_challenge, or is not 43 to 128 characters.");
    if (redirect_uri && !text_equal(redirect_uri, field(x, "redirect_uri")))
        return refuse(x, "redirect_mismatch",
                      "The redirect_uri is not the one that was authorized.");
    /* Only now, so that someone who merely saw the code cannot end the connection with it. */
    if (field(x, "refreshed_at")) {
        x->is_theft = true;
        return refuse(x, "code_replayed", "The code was used before, so its tokens are revoked.");
    }
    return issue_tokens(x, secret_new(arena, REFRESH_TOKEN_PREFIX));
}

/* Neither a copy of the database nor the keyring can open a reply without the spent token. */
#define REPLY_BINDING(x, spent) BOUND_WITH_SECRET(spent, "refresh reply", field(x, "id"))

static const struct error *rotate(struct exchange *x, struct secret spent)
{
    static const char sql[] =
        "INSERT INTO gateway.refresh_replies (spent_digest, connection_id, sealed_reply, expires_at)"
        " VALUES ($1, $2, $3, now() + $4 * interval '1 second')";
    struct arena *arena = x->req->arena;

    TRY(issue_tokens(x, family_of(arena, spent)));
    return db_query(
        &x->db, sql,
        SQL_ARGS(secret_digest(arena, spent), field(x, "id"),
                 keyring_seal(gateway_of(x->req)->keys, arena, REPLY_BINDING(x, spent), x->reply),
                 text_from_int(arena, config_of(x->req)->seconds.refresh_grace)),
        NULL);
}

static bool is_newest(const struct exchange *x, struct secret token)
{
    return secret_equal((struct secret){field(x, "refresh_digest")},
                        (struct secret){secret_digest(x->req->arena, token)});
}

/* Sets the reply that `*token` got, and moves on to the refresh token in it. */
static const struct error *recall_reply(struct exchange *x, struct secret *token)
{
    static const char sql[] = "SELECT sealed_reply FROM gateway.refresh_replies"
                              " WHERE spent_digest = $1 AND expires_at > now()";
    struct arena *arena = x->req->arena;
    const PGresult *rows;
    const cJSON *reply;

    TRY(db_query(&x->db, sql, SQL_ARGS(secret_digest(arena, *token)), &rows));
    if (!rows_count(rows)) {
        x->is_theft = true;
        return refuse(x, "refresh_token_reused",
                      "The refresh token was used before, so the connection has ended.");
    }
    x->reply = keyring_open(gateway_of(x->req)->keys, arena, REPLY_BINDING(x, *token),
                            row_text(rows, 0, "sealed_reply"));
    if (!x->reply)
        return error_because(arena, &error_unavailable,
                             "a stored reply is under a key that this replica lacks");
    TRY(json_parse_object(arena, str_of(x->reply), &reply));
    token->reveal = json_get_text(reply, "refresh_token");
    return NULL;
}

/* Clients refresh in parallel and retry, so a prompt repeat gets the same successor. If that has
 * been spent too, it gets the newest: the client keeps whichever reply comes last. */
static const struct error *repeat_reply(struct exchange *x, struct secret token)
{
    for (int hops = 0; token.reveal && !is_newest(x, token) && hops < KEPT_ACCESS_TOKENS; hops++)
        TRY(recall_reply(x, &token));
    return NULL;
}

static const struct error *refresh(struct exchange *x)
{
    static const char sql[] = LOCK_CONNECTION_WHERE("c.family_digest = $1");
    struct arena *arena = x->req->arena;
    struct secret token = {form_get(&x->form, "refresh_token")};

    if (!token.reveal)
        return error_say(arena, &error_invalid, "A refresh_token is needed.");
    TRY(lock_connection(x, sql, family_of(arena, token)));
    return is_newest(x, token) ? rotate(x, token) : repeat_reply(x, token);
}

static const struct error *read_form(struct request *req, const char *const *single,
                                     struct form *out)
{
    TRY(request_form(
        req, (struct body_limit){(size_t)config_of(req)->limits.form_bytes, "form_bytes"}, out));
    return form_check_single(req->arena, out, single);
}

static const struct error *trade(struct exchange *x, const char *grant_type)
{
    const struct error *error;

    TRY(client_authenticate(x->req, &x->form, &x->caller));
    TRY(db_begin(&x->db));
    error =
        db_finish(&x->db, text_equal(grant_type, "refresh_token") ? refresh(x) : redeem_code(x));
    if (x->is_theft)
        TRY(connection_end(x->req, field(x, "id"), x->outcome));
    return error;
}

/* Only what concerns a known connection, and not its routine refreshes. */
static void audit_exchange(const struct exchange *x, const char *grant_type, bool failed)
{
    struct request *req = x->req;
    bool is_refresh = text_equal(grant_type, "refresh_token");
    struct audit_event event;

    if (!rows_count(x->connection) || (is_refresh && !failed))
        return;
    event =
        connection_event(config_of(req), row_as_json(req->arena, x->connection, 0),
                         is_refresh ? "token.refresh" : "token.issue", failed ? x->outcome : "OK");
    event.client_id = x->caller.client.id; /* whoever presented it */
    if (failed)
        audit_note_limited(req, field(x, "id"), event);
    else
        audit_note(req, event);
}

const struct error *token_issue(struct request *req)
{
    struct exchange x = {.req = req, .db = database_for(req)};
    const struct error *error;
    const char *grant_type;

    TRY(read_form(
        req, LIST("grant_type", "code", "code_verifier", "redirect_uri", "refresh_token", "scope"),
        &x.form));
    grant_type = form_get(&x.form, "grant_type");
    if (!grant_type)
        return error_say(req->arena, &error_invalid, "A grant_type is needed.");
    if (!list_contains(LIST("authorization_code", "refresh_token"), grant_type))
        return &error_grant_type;
    request_note(req, LOG_TEXT("grant_type", grant_type));

    error = trade(&x, grant_type);
    if (!x.outcome)
        x.outcome = error ? error->code : "ok";
    metric_add(&token_requests, LIST(grant_type, x.outcome), 1);
    audit_exchange(&x, grant_type, error != NULL);
    return error ? error : respond(req, 200, "application/json", x.reply);
}

const struct error *token_revoke(struct request *req)
{
    static const char sql[] =
        "SELECT id, true AS is_refresh_token FROM gateway.connections WHERE family_digest = $1 AND client_id = $3"
        " UNION ALL SELECT id, false FROM gateway.connections JOIN gateway.access_tokens ON connection_id = id"
        " WHERE digest = $2 AND client_id = $3";
    struct authenticated_client caller;
    struct db db = database_for(req);
    const PGresult *rows;
    struct secret token;
    const char *digest;
    struct form form;

    TRY(read_form(req, LIST("token"), &form));
    TRY(client_authenticate(req, &form, &caller));
    token.reveal = form_get(&form, "token");
    if (!token.reveal)
        return error_say(req->arena, &error_invalid, "A token is needed.");
    digest = secret_digest(req->arena, token);
    TRY(db_query(
        &db, sql,
        SQL_ARGS(secret_digest(req->arena, family_of(req->arena, token)), digest, caller.client.id),
        &rows));

    /* An unknown token, or another client's, gets the same answer and is left alone. */
    if (rows_count(rows) && row_bool(rows, 0, "is_refresh_token"))
        TRY(connection_end(req, row_text(rows, 0, "id"), "revoked_by_client"));
    else if (rows_count(rows))
        TRY(connection_drop_access_token(req, digest));
    return respond_empty(req, 200);
}
