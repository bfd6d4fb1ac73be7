#include "services/gateway/guard/approvals.h"

#include "common/store/sweep.h"
#include "services/gateway/audit/audit.h"
#include "services/gateway/guard/approval_call.h"
#include "services/gateway/guard/approval_routes.h"
#include "services/gateway/guard/approval_store.h"
#include "services/gateway/guard/approval_untrusted.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/waiting.h"

#define LAYER "approval"
#define DECISION_POLL_MS 300

static const struct error failure_approval_required =
    ERROR_KIND(403, "APPROVAL_REQUIRED", "The user must approve this call first.");
const struct error failure_approval_denied =
    ERROR_KIND(403, "APPROVAL_DENIED",
               "The user denied this call, so it was not sent. Do not ask again, and do not look "
               "for another way to do it. Ask the user what they want instead.");
static const struct error failure_approval_gone =
    ERROR_KIND(409, "APPROVAL_GONE",
               "This call was not sent: an identical one has just used its approval, or that has "
               "just expired. Check whether it was done before asking again.");
static const struct error failure_too_many_approvals =
    ERROR_KIND(429, "TOO_MANY_APPROVALS", "Too many calls are waiting for approval.");

static const struct error *sweep(void *context, struct arena *arena)
{
    struct db db = {.pool = context, .arena = arena};

    return db_sweep(
        &db, LIST(SWEEP_EXPIRED("gateway.approvals"), SWEEP_EXPIRED("gateway.untrusted_reads")));
}

const struct error *approvals_start(struct service *service, struct arena *arena,
                                    struct gateway *gateway)
{
    (void)arena;
    approval_routes_declare_metrics();
    return service_run_task(service, (struct task){
                                         .name = "sweeping approvals",
                                         .step = sweep,
                                         .context = gateway->pool,
                                         .interval_ms = SWEEP_INTERVAL_MS,
                                     });
}

static bool always_needs_approval(const struct config *config, const struct tool *tool)
{
    return lock_any_selects(config->approvals.required, tool->traits) ||
           (text_equal(tool->traits.risk, "destructive") &&
            !lock_any_selects(config->approvals.waived, tool->traits));
}

/* Approving a job approves the polls that follow it. A call does not say which tool started its
 * task, so each that could have must need approval. */
static bool follows_approved_job(const struct call *call)
{
    const struct gateway *gateway = gateway_of(call->req);
    const struct tool *tools;
    size_t count;

    if (!call->is_for_task || call->tool->writes)
        return false;
    tools = catalog_tools(gateway->catalog, call->caller->endpoint, &count);
    for (const struct tool *starter = tools; starter < tools + count; starter++)
        for (size_t role = 0; starter->job && role < JOB_ROLE_COUNT; role++)
            if (starter->job->companions[role].tool == call->tool &&
                !always_needs_approval(gateway->config, starter))
                return false;
    return true;
}

struct inquiry {
    struct call *call;
    struct db db;
    const char *fingerprint;
    const char *untrusted_backend; /* that the connection has read from; may be NULL */
    struct approval approval;
};

static const struct error *find(struct inquiry *inquiry)
{
    return approval_store_find(&inquiry->db, inquiry->call, inquiry->fingerprint,
                               &inquiry->approval);
}

static const struct error *check_room(struct inquiry *inquiry)
{
    struct call *call = inquiry->call;
    int limit = config_of(call->req)->approvals.pending_per_connection;
    int64_t pending;

    TRY(approval_store_count_pending(&inquiry->db, call, &pending));
    if (pending < limit)
        return NULL;
    mark(call, LAYER, "too_many", NULL);
    return error_say(
        call->arena, &failure_too_many_approvals,
        "The pending_per_connection limit of %d approvals has been reached" FAILURE_NOTHING_DONE
        ". Ask the user to answer those first, at %s/account",
        limit, config_of(call->req)->public_url);
}

/* In a transaction. An identical call may have asked first. */
static const struct error *add_request(struct inquiry *inquiry, const cJSON *description)
{
    struct call *call = inquiry->call;
    struct audit_event event = audit_event_of(call->caller, "approval.request", "OK");

    TRY(approval_store_lock(&inquiry->db, call));
    TRY(find(inquiry));
    if (inquiry->approval.state != APPROVAL_NONE)
        return NULL;
    TRY(check_room(inquiry));
    TRY(approval_store_add(&inquiry->db, call, inquiry->fingerprint, description,
                           &inquiry->approval));
    event.backend = call->tool->backend->name;
    event.tool = call->tool->name;
    event.arguments = call->arguments;
    event.detail = JSON(call->arena, J_TEXT("approval", inquiry->approval.id),
                        J_TEXT("untrusted_backend", inquiry->untrusted_backend));
    return audit_write(call->req, &inquiry->db, event);
}

static const struct error *ask_user(struct inquiry *inquiry)
{
    const cJSON *description;
    const struct error *error =
        approval_describe(inquiry->call, inquiry->untrusted_backend, &description);

    if (error) {
        mark(inquiry->call, LAYER, "too_large", NULL);
        return error;
    }
    TRY(db_begin(&inquiry->db));
    return db_finish(&inquiry->db, add_request(inquiry, description));
}

/* The call never runs after a wait: its client may have cancelled it or given up long ago. */
static const struct error *wait_for_decision(struct inquiry *inquiry)
{
    int64_t deadline_ms = waiting_link_deadline(inquiry->call);
    struct waiting_place *place = waiting_enter(inquiry->call->req, inquiry->call->caller);
    const struct error *error = NULL;

    while (place && !error && inquiry->approval.state == APPROVAL_PENDING &&
           waiting_pause(DECISION_POLL_MS, deadline_ms))
        error = find(inquiry);
    waiting_leave(place);
    TRY(error);
    return inquiry->approval.state == APPROVAL_APPROVED ? &failure_call_again : NULL;
}

static const struct error *give_link(struct call *call, const char *id)
{
    mark(call, LAYER, "required", id);
    call->link.url = approval_url(call->arena, config_of(call->req), id);
    call->link.provider = NULL;
    return error_say(call->arena, &failure_approval_required,
                     "The user must approve this call first" FAILURE_NOTHING_DONE
                     ". Show them this link, and when they say that they have approved, repeat "
                     "the request with exactly the same arguments: %s",
                     call->link.url);
}

/* Repeating the call is how an agent learns of a denial, so only doing so again is its fault. */
static const struct error *refuse(struct inquiry *inquiry)
{
    bool knew;

    TRY(approval_store_tell(&inquiry->db, inquiry->approval.id, &knew));
    if (knew)
        mark_violation(inquiry->call, LAYER, "asked_again", inquiry->approval.id);
    else
        mark(inquiry->call, LAYER, "denied", inquiry->approval.id);
    return &failure_approval_denied;
}

static const struct error *check(struct call *call)
{
    bool is_needed =
        always_needs_approval(config_of(call->req), call->tool) && !follows_approved_job(call);
    struct inquiry inquiry = {call, .db = call_database(call)};

    if (!is_needed && !untrusted_may_apply(call))
        return NULL;
    if (untrusted_may_apply(call))
        TRY(untrusted_find_read(&inquiry.db, call, &inquiry.untrusted_backend));
    /* Even if none is needed any more: a denial must outlast the read that led to it. */
    inquiry.fingerprint = approval_fingerprint(call);
    TRY(find(&inquiry));
    if (inquiry.approval.state == APPROVAL_NONE && !is_needed && !inquiry.untrusted_backend)
        return NULL;
    if (inquiry.untrusted_backend)
        mark(call, "untrusted", "gated", inquiry.untrusted_backend);

    if (inquiry.approval.state == APPROVAL_PENDING && call->may_wait_at_link)
        TRY(wait_for_decision(&inquiry));
    if (inquiry.approval.state == APPROVAL_NONE)
        TRY(ask_user(&inquiry));
    if (inquiry.approval.state == APPROVAL_DENIED)
        return refuse(&inquiry);
    if (inquiry.approval.state != APPROVAL_APPROVED)
        return give_link(call, inquiry.approval.id);
    call->approval_id = inquiry.approval.id;
    return NULL;
}

const struct error *approvals_require(struct call *call)
{
    const struct error *error = check(call);

    if (!error)
        error = untrusted_note_write(call);
    return error_is(error, &error_unavailable)
               ? error_wrap(call->arena, &failure_unavailable, error)
               : error;
}

const struct error *approvals_spend(struct call *call, struct db *db)
{
    const struct error *error = approval_store_spend(db, call, &failure_approval_gone);

    if (!error_is(error, &error_unavailable))
        mark(call, LAYER, error ? "gone" : "spent", call->approval_id);
    return error;
}

const struct error *approvals_give_back(struct call *call)
{
    struct db db = call_database(call);
    const struct error *error;

    if (!call->approval_id)
        return NULL;
    error = approval_store_restore(&db, call, approval_fingerprint(call));
    if (error)
        return error_wrap(call->arena, &failure_unavailable, error);
    mark(call, LAYER, "given_back", call->approval_id);
    return NULL;
}
