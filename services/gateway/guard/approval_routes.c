#include "services/gateway/guard/approval_routes.h"

#include "common/metrics/metrics.h"
#include "services/gateway/audit/audit.h"
#include "services/gateway/guard/approval_store.h"
#include "services/gateway/identity/users.h"
#include "services/gateway/oauth/clients.h"

static const struct error error_user_mismatch =
    ERROR_KIND(403, "user_mismatch",
               "This request is for someone else to answer. If it came from your own assistant, "
               "switch to the account that you use there.");

static struct metric decisions = METRIC_COUNTER("tenantgate_approval_decisions_total",
                                                "Calls that users approved or denied.", "decision");

void approval_routes_declare_metrics(void)
{
    metric_declare(&decisions, LIST(approval_state_name(APPROVAL_APPROVED)));
    metric_declare(&decisions, LIST(approval_state_name(APPROVAL_DENIED)));
}

static struct audit_event event_about(struct request *req, const struct approval_record *record,
                                      const char *action)
{
    struct audit_event event = audit_event_of(&record->caller, action, "OK");

    event.actor = "user";
    event.backend = record->backend;
    event.tool = record->tool;
    event.detail = JSON(req->arena, J_TEXT("approval", record->approval.id));
    return event;
}

/* A user's id is made from issuer and subject, so a namesake at another source is someone else. */
static const struct error *read_own(struct request *req, const char *action,
                                    struct approval_record *out)
{
    const char *user_id;
    const cJSON *body;

    TRY(users_read_request(req, LIST("id", "user_id"), &body, &user_id));
    TRY(approval_store_read(req, json_get_text(body, "id"), out));
    if (text_equal(out->caller.user_id, user_id))
        return NULL;
    /* Users can read their own events, so this one says nothing of the other's call. */
    audit_note_limited(req, user_id,
                       (struct audit_event){
                           .action = action,
                           .outcome = error_user_mismatch.code,
                           .actor = "user",
                           .user_id = user_id,
                           .detail = JSON(req->arena, J_TEXT("approval", out->approval.id)),
                       });
    return &error_user_mismatch;
}

/* Which source to sign in at: all that is told before the user is known. */
static const struct error *locate(struct request *req)
{
    struct approval_record record;
    const cJSON *body;

    TRY(peer_read(req, LIST("id"), &body));
    TRY(approval_store_read(req, json_get_text(body, "id"), &record));
    return respond_json(req, 200,
                        JSON(req->arena, J_TEXT("endpoint", record.caller.endpoint->name)));
}

static const struct error *respond_with(struct request *req, const struct approval_record *record)
{
    bool is_unverified =
        client_origin(config_of(req), record->caller.client_id) == CLIENT_REGISTERED;

    return respond_json(
        req, 200,
        JSON(req->arena, J_TEXT("state", approval_state_name(record->approval.state)),
             J_TEXT("client_name", record->client_name), J_BOOL("is_unverified", is_unverified),
             J_TEXT("tenant", record->caller.tenant), J_TEXT("tool", record->tool),
             J_VALUE("call", record->call)));
}

static const struct error *show(struct request *req)
{
    struct approval_record record;

    TRY(read_own(req, "approval.view", &record));
    return respond_with(req, &record);
}

static const struct error *store_decision(struct request *req, struct db *db,
                                          const struct approval_record *record,
                                          enum approval_state state, const char *action)
{
    TRY(approval_store_decide(req, db, record->approval.id, state));
    return audit_write(req, db, event_about(req, record, action));
}

/* A decision that comes too late changes nothing, and the page shows the one that stands. */
static const struct error *decide(struct request *req, enum approval_state state,
                                  const char *action)
{
    struct db db = database_for(req);
    struct approval_record record;
    const struct error *error;

    TRY(read_own(req, action, &record));
    TRY(db_begin(&db));
    error = db_finish(&db, store_decision(req, &db, &record, state, action));
    if (error_is(error, &error_approval_expired)) {
        TRY(approval_store_read(req, record.approval.id, &record));
        return respond_with(req, &record);
    }
    TRY(error);
    metric_add(&decisions, LIST(approval_state_name(state)), 1);
    record.approval.state = state;
    record.call = NULL;
    return respond_with(req, &record);
}

static const struct error *approve(struct request *req)
{
    return decide(req, APPROVAL_APPROVED, "approval.approve");
}

static const struct error *deny(struct request *req)
{
    return decide(req, APPROVAL_DENIED, "approval.deny");
}

const struct route approval_routes[] = {
    {"POST", "/internal/approvals/locate", verifier_only, locate, NULL},
    {"POST", "/internal/approvals/show", verifier_only, show, NULL},
    {"POST", "/internal/approvals/approve", verifier_only, approve, NULL},
    {"POST", "/internal/approvals/deny", verifier_only, deny, NULL},
    {0},
};
