#include "services/gateway/oauth/consent.h"

#include <stdatomic.h>

#include "services/gateway/account/agents.h"
#include "services/gateway/audit/audit.h"
#include "services/gateway/guard/controls.h"
#include "services/gateway/identity/scopes.h"
#include "services/gateway/identity/users.h"
#include "services/gateway/oauth/authorize.h"
#include "services/gateway/oauth/clients.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/tenants.h"
#include "services/gateway/tools/waiting.h"

#define PROFILE_MS 10000 /* a person is waiting, and so is the verifier */
#define MAX_PROFILES_AT_ONCE 24
#define IS_PENDING "id = $1 AND expires_at > now()"

static const struct error error_request_expired = ERROR_KIND(
    410, "request_expired",
    "This request has expired or was already answered. Connect again from your assistant.");
static const struct error error_no_tenant = ERROR_KIND(
    403, "no_tenant",
    "This connection is made for an organization, and your account has none. Join one, then connect again.");
static const struct error error_account_needed = ERROR_KIND(
    403, "account_needed",
    "We need access to your account to list your organizations. Connect again from your assistant, and allow it.");

static const struct error *find_pending(struct request *req, const cJSON *body,
                                        const PGresult **rows, const struct endpoint **endpoint)
{
    static const char sql[] =
        "SELECT endpoint, client_id, client_name, redirect_uri, scopes, user_id"
        " FROM gateway.authorizations WHERE " IS_PENDING;
    struct db db = database_for(req);

    TRY(db_query_row(&db, sql, SQL_ARGS(json_get_text(body, "id")), &error_request_expired, rows));
    *endpoint = config_endpoint(config_of(req), row_text(*rows, 0, "endpoint"));
    return *endpoint ? NULL : &error_request_expired;
}

static const struct error *read_decision(struct request *req, const cJSON **body)
{
    const char *user_id;

    return users_read_request(req, LIST("id", "user_id"), body, &user_id);
}

const struct error *consent_show(struct request *req)
{
    const struct endpoint *endpoint;
    const PGresult *rows;
    const cJSON *body;
    cJSON *reply;

    TRY(peer_read(req, LIST("id"), &body));
    TRY(find_pending(req, body, &rows, &endpoint));
    reply = row_as_json(req->arena, rows, 0);
    json_add(req->arena, reply,
             J_TEXT("client_origin",
                    client_origin_name(config_of(req), row_text(rows, 0, "client_id"))));
    json_add(req->arena, reply,
             J_BOOL("may_write", scopes_allow_writing(row_text(rows, 0, "scopes"))));
    return respond_json(req, 200, reply);
}

/* The person at the consent page, as the caller that they are about to become. */
static const struct error *read_caller(struct request *req, const cJSON *body, struct caller *out)
{
    static const char sql[] =
        "SELECT subject FROM gateway.users WHERE id = $1 AND issuer = $2 AND subject_claim = $3";
    struct db db = database_for(req);
    const struct endpoint *endpoint;
    const PGresult *pending;
    const PGresult *user;

    TRY(find_pending(req, body, &pending, &endpoint));
    TRY(db_query_row(&db, sql,
                     SQL_ARGS(json_get_text(body, "user_id"), endpoint->source->client.issuer.url,
                              endpoint->source->subject_claim),
                     &error_unknown_user, &user));
    *out = (struct caller){
        .endpoint = endpoint,
        .user_id = json_get_text(body, "user_id"),
        .subject = row_text(user, 0, "subject"),
        .claims = json_print(req->arena, json_get(body, "claims")),
        .tenant = "",
        .tenant_kind = endpoint->tenant_kind,
        .client_id = row_text(pending, 0, "client_id"),
        .scopes = SCOPE_READ,
        .signed_in_at_ms = json_get_int_or(body, "signed_in_at_ms", 0),
    };
    return NULL;
}

static const struct error *read_claimed_tenant(const cJSON *body, struct caller *caller)
{
    const char *claim = caller->endpoint->tenant_claim;

    caller->tenant = claim ? oauth_identifier_claim(json_get(body, "claims"), claim) : "";
    return caller->tenant ? NULL : &error_no_tenant;
}

static const struct error *admit(struct request *req, const struct caller *caller)
{
    const struct error *error = controls_admit_connection(req, caller);

    if (error && error->status != error_unavailable.status) {
        struct audit_event event = audit_event_of(caller, "consent.give", error->code);

        event.actor = "user";
        audit_note(req, event);
    }
    return error;
}

const struct error *consent_admit(struct request *req)
{
    struct caller caller;
    const cJSON *body;

    TRY(read_decision(req, &body));
    TRY(read_caller(req, body, &caller));
    TRY(read_claimed_tenant(body, &caller));
    TRY(admit(req, &caller));
    return respond_json(req, 200,
                        JSON(req->arena, J_BOOL("only_read", controls_only_read(req, &caller))));
}

/* Every sign-in needs a thread of this listener, so a slow backend must not hold them all. */
static const struct error *list_if_room(struct call *call, const cJSON **out)
{
    static atomic_int under_way;
    struct waiting_place *place = waiting_enter_aside(call->caller);
    bool has_room = atomic_fetch_add(&under_way, 1) < MAX_PROFILES_AT_ONCE && place;
    const struct error *error = has_room ? tenants_list(call, out)
                                         : error_because(call->arena, &error_unavailable,
                                                         "too many profiles are being fetched");

    atomic_fetch_sub(&under_way, 1);
    waiting_leave(place);
    return error;
}

static const struct error *offer_tenants(struct request *req, const struct caller *caller,
                                         const cJSON **out)
{
    struct call call = {
        .req = req, .arena = req->arena, .caller = caller, .deadline_ms = clock_ms() + PROFILE_MS};
    const struct error *error = list_if_room(&call, out);

    if (!error)
        return NULL;
    if (call.link.url || error_is(error, &error_invalid_token))
        return &error_account_needed;
    if (error_is(error, &failure_access_denied) || error_is(error, &failure_identity_incomplete))
        return error_wrap(req->arena, &error_no_tenant, error);
    return error_wrap(req->arena, &error_unavailable, error);
}

/* With what each tenant's policy says of this client. */
static const struct error *describe_tenants(struct request *req, struct caller caller,
                                            const cJSON *tenants, cJSON *out)
{
    const cJSON *tenant;

    cJSON_ArrayForEach(tenant, tenants) {
        cJSON *choice = JSON(req->arena, J_VALUE("id", json_get(tenant, "id")),
                             J_VALUE("label", json_get(tenant, "label")));
        const struct error *refusal;

        caller.tenant = json_get_text(tenant, "id");
        refusal = controls_admit_connection(req, &caller);
        if (refusal && refusal->status == error_unavailable.status)
            return refusal;
        if (refusal || controls_only_read(req, &caller))
            json_add(req->arena, choice, J_BOOL(refusal ? "is_closed" : "only_read", true));
        json_add(req->arena, out, J_VALUE(NULL, choice));
    }
    return NULL;
}

const struct error *consent_list_tenants(struct request *req)
{
    cJSON *described = json_new_array(req->arena);
    struct caller caller;
    const cJSON *tenants;
    const cJSON *body;

    TRY(read_decision(req, &body));
    TRY(read_caller(req, body, &caller));
    if (!caller.endpoint->picker.backend)
        return error_because(req->arena, &error_unavailable,
                             "this replica's endpoint has no picker");
    TRY(offer_tenants(req, &caller, &tenants));
    TRY(describe_tenants(req, caller, tenants, described));
    return json_count(tenants)
               ? respond_json(req, 200, JSON(req->arena, J_VALUE("tenants", described)))
               : &error_no_tenant;
}

/* A pick comes from a form, which anyone can edit, so the backend is asked again. */
static const struct error *settle_tenant(struct request *req, const cJSON *body,
                                         struct caller *caller)
{
    const cJSON *tenants;
    const cJSON *tenant;

    if (!caller->endpoint->picker.backend)
        return read_claimed_tenant(body, caller);
    TRY(offer_tenants(req, caller, &tenants));
    caller->tenant = json_get_text(body, "tenant");
    cJSON_ArrayForEach(tenant, tenants)
        if (text_equal(json_get_text(tenant, "id"), caller->tenant))
            return NULL;
    return error_say(req->arena, &error_no_tenant,
                     "Go back, reload the page, and choose one of your organizations.");
}

const struct error *consent_approve(struct request *req)
{
    /* The first approval fixes the user, and allows time to collect grants. */
    static const char sql[] =
        "UPDATE gateway.authorizations SET user_id = $2, tenant = $3, tenant_kind = $4,"
        " claims = $5, is_read_only = $8, address = NULL,"
        " signed_in_at = to_timestamp(0) + $6 * interval '1 millisecond',"
        " expires_at = CASE WHEN user_id IS NULL THEN now() + $7 * interval '1 second' ELSE expires_at END"
        " WHERE " IS_PENDING " AND (user_id IS NULL OR user_id = $2)";
    struct arena *arena = req->arena;
    struct db db = database_for(req);
    struct caller caller;
    const cJSON *body;
    bool is_read_only;

    TRY(read_decision(req, &body));
    TRY(read_caller(req, body, &caller));
    TRY(settle_tenant(req, body, &caller));
    TRY(admit(req, &caller));
    is_read_only = json_get_bool_or(body, "read_only", false) || controls_only_read(req, &caller);
    TRY(db_query_row(&db, sql,
                     SQL_ARGS(json_get_text(body, "id"), caller.user_id, caller.tenant,
                              caller.tenant_kind, caller.claims,
                              text_from_int(arena, caller.signed_in_at_ms),
                              text_from_int(arena, config_of(req)->seconds.flow),
                              is_read_only ? "true" : "false"),
                     &error_request_expired, NULL));
    return respond_json(req, 200, json_new_object(arena));
}

static const struct error *send_back(struct request *req, const PGresult *rows, const char *query)
{
    const char *url = authorize_reply_url(req, row_text(rows, 0, "redirect_uri"),
                                          row_text(rows, 0, "state"), query);

    request_note(req, LOG_TEXT("client", row_text(rows, 0, "client_id")));
    return respond_json(req, 200, JSON(req->arena, J_TEXT("redirect_to", url)));
}

static struct audit_event decision_event(struct request *req, const char *action, const cJSON *body,
                                         const PGresult *rows)
{
    return (struct audit_event){
        .action = action,
        .outcome = "OK",
        .actor = "user",
        .user_id = json_get_text(body, "user_id"),
        .tenant = row_text(rows, 0, "tenant"),
        .client_id = row_text(rows, 0, "client_id"),
        .endpoint = config_endpoint(config_of(req), row_text(rows, 0, "endpoint")),
    };
}

const struct error *consent_deny(struct request *req)
{
    static const char sql[] =
        "DELETE FROM gateway.authorizations WHERE " IS_PENDING
        " AND (user_id IS NULL OR user_id = $2)"
        " RETURNING client_id, redirect_uri, state, endpoint, coalesce(tenant, $3) AS tenant";
    struct db db = database_for(req);
    const PGresult *rows;
    const cJSON *body;

    TRY(read_decision(req, &body));
    TRY(db_query_row(&db, sql,
                     SQL_ARGS(json_get_text(body, "id"), json_get_text(body, "user_id"),
                              json_get_text(body, "tenant")),
                     &error_request_expired, &rows));
    audit_note(req, decision_event(req, "consent.deny", body, rows));
    return send_back(
        req, rows,
        FORM(req->arena, {"error", "access_denied"}, {"error_description", "The user declined."}));
}

/* Trips to providers lie between the approval and the connection, and can take minutes. */
static const struct error *admit_again(struct request *req, const cJSON *body, struct caller *out)
{
    static const char sql[] =
        "SELECT tenant FROM gateway.authorizations WHERE " IS_PENDING " AND user_id = $2";
    struct db db = database_for(req);
    const PGresult *rows;

    TRY(db_query_row(&db, sql, SQL_ARGS(json_get_text(body, "id"), json_get_text(body, "user_id")),
                     &error_request_expired, &rows));
    TRY(read_caller(req, body, out));
    out->tenant = row_text(rows, 0, "tenant");
    return admit(req, out);
}

static const struct error *make_connection(struct request *req, struct db *db, const cJSON *body,
                                           const struct caller *caller, struct secret code,
                                           const PGresult **rows)
{
    /* The client stops being anonymous, and is kept for as long as this connection could live. */
    static const char sql[] =
        "WITH done AS (DELETE FROM gateway.authorizations WHERE " IS_PENDING
        " AND user_id = $2 AND tenant = $6 RETURNING *, is_read_only OR $7 AS only_reads),"
        " kept AS (UPDATE gateway.clients SET address = NULL,"
        "  expires_at = greatest(expires_at, now() + $5 * interval '1 second') WHERE id = (SELECT client_id FROM done)),"
        " made AS (INSERT INTO gateway.connections (user_id, tenant, tenant_kind, endpoint,"
        "  client_id, client_name, scopes, is_read_only, claims, signed_in_at, code_digest,"
        "  code_challenge, redirect_uri, expires_at) SELECT user_id, tenant, tenant_kind, endpoint,"
        "  client_id, client_name, CASE WHEN only_reads THEN '" SCOPE_READ "' ELSE scopes END,"
        "  only_reads, claims, signed_in_at, $3, code_challenge, redirect_uri,"
        "  now() + $4 * interval '1 second' FROM done RETURNING id, scopes)"
        " SELECT made.id, made.scopes, client_id, client_name, redirect_uri, state, endpoint, tenant"
        " FROM done, made";
    const struct config *config = config_of(req);
    struct arena *arena = req->arena;
    struct audit_event event;

    TRY(db_query_row(db, sql,
                     SQL_ARGS(json_get_text(body, "id"), json_get_text(body, "user_id"),
                              secret_digest(arena, code),
                              text_from_int(arena, config->seconds.code),
                              text_from_int(arena, (int64_t)config->seconds.connection_max +
                                                       config->seconds.registration),
                              caller->tenant, controls_only_read(req, caller) ? "true" : "false"),
                     &error_request_expired, rows));
    event = decision_event(req, "consent.give", body, *rows);
    event.connection_id = row_text(*rows, 0, "id");
    event.detail = JSON(arena, J_TEXT("client_name", row_text(*rows, 0, "client_name")),
                        J_TEXT("scopes", row_text(*rows, 0, "scopes")));
    return audit_write(req, db, event);
}

const struct error *consent_complete(struct request *req)
{
    struct secret code = secret_new(req->arena, "tg_ac_");
    struct db db = database_for(req);
    const PGresult *rows = NULL;
    struct caller caller;
    const cJSON *body;

    TRY(read_decision(req, &body));
    TRY(admit_again(req, body, &caller));
    TRY(db_begin(&db));
    TRY(db_finish(&db, make_connection(req, &db, body, &caller, code, &rows)));
    request_note(req, LOG_TEXT("connection", row_text(rows, 0, "id")));
    agents_make_room(req, json_get_text(body, "user_id"), row_text(rows, 0, "id"));
    return send_back(req, rows, FORM(req->arena, {"code", code.reveal}));
}
