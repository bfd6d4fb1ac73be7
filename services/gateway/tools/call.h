/* One tool call on its way through the pipeline. Only upstream/ and mcp/ know of revisions. */
#pragma once

#include "common/base/clock.h"
#include "services/gateway/identity/caller.h"
#include "services/gateway/tools/catalog.h"

enum call_purpose {
    CALL_TOOL,
    CALL_PROMPT,
    CALL_READ,
    CALL_SUBSCRIBE,
    CALL_COMPLETE,
};

struct call {
    struct request *req;
    struct arena *arena;
    const struct caller *caller;
    const struct mcp_message *message; /* that asked for it; NULL if it is the gateway's own */
    enum call_purpose purpose;
    const char *name;
    const cJSON *arguments;
    struct {
        enum mcp_kind kind;  /* of what is asked for */
        const char *key;     /* the client's name, URI or template for it */
        const char *own_uri; /* the upstream's, once a resource is found */
        const char *typed;   /* the name of the argument to complete */
    } item;                  /* unless the purpose is CALL_TOOL */
    bool is_wrapped;         /* it came through use_tool */
    bool is_for_task;        /* the gateway makes it, to follow or cancel a task */
    bool may_wait_at_link;   /* the user is at the link right now */
    bool is_counted;         /* against the rate limits, by this call or one that it repeats */
    int64_t deadline_ms;     /* clients give up on a call after about a minute */
    struct {
        const cJSON *responses; /* the client's, to what an upstream asked in the last round */
        const cJSON *state;     /* the upstream's, from that round */
    } round;

    /* Set by the stages, in this order. */
    const struct tool *tool;
    const cJSON *tenant_entry;   /* in the profile, if the tenant was picked */
    const char *idempotency_key; /* as the backend gets it; NULL if it takes none */
    struct {
        const char *base_url;
        const cJSON
            *values; /* for each field in the binding's "bound": text, a number or a boolean */
    } bound;
    struct {
        const char *url;
        const char *first_page_url; /* what the arguments spell, before any page token */
        const char **headers;       /* ends with NULL */
        const char *body;
        const char *media_type; /* of the body */
    } request;
    struct {
        struct secret token; /* missing if the backend takes none */
        int64_t grant_version;
        bool was_replaced;
    } credential;
    struct {
        int status; /* 0 if none came */
        int64_t retry_after_seconds;
        const char *links;
        const char *json; /* a success's body, whole; NULL if it had none */
        bool is_text;     /* so `json` is a string that holds it */
        bool is_error;    /* an upstream's result says so itself */
    } reply;              /* to the latest attempt */
    struct {
        const cJSON *required_capabilities; /* that the client lacks */
        bool asks_for_input;                /* so reply.json holds only inputRequests */
        bool has_asked;                     /* mid-call, so it may be waiting for the person */
        const cJSON *state;                 /* for the next round */
        cJSON *binaries;                    /* see upstream/content.h */
        cJSON *result;                      /* for the client; it stands in for `result` */
    } upstream;

    /* The guardrails'. */
    const char *execution_id; /* by which a hook pairs its pre and post */
    const char *approval_id;  /* to be spent on this call */
    bool was_sent;            /* it passed every stage before the backend */
    cJSON *marks;             /* see guard/marks.h; may be NULL */
    bool is_violation;
    const char *warning; /* for the model, ahead of the result */
    struct watch_slip *watch;
    struct audit_slip *audit;
    struct isolation_slip *isolation;
    struct signal *cancellation;

    /* The outcome: the text of a JSON object for the model, or a failure and what goes with it. */
    const char *result;
    const struct error *failure;
    struct {
        const char *url; /* where the user can give a missing grant, or their approval */
        const struct provider *provider; /* NULL for an approval */
    } link;
    int64_t retry_after_seconds;
    bool hands_back_key;
    const cJSON *details; /* those fields of an error body that the operator allows */
};

static inline const char *call_method(const struct call *call)
{
    static const char *const methods[] = {
        [CALL_TOOL] = "tools/call",
        [CALL_PROMPT] = "prompts/get",
        [CALL_READ] = "resources/read",
        [CALL_SUBSCRIBE] = "resources/subscribe",
        [CALL_COMPLETE] = "completion/complete",
    };

    return methods[call->purpose];
}

/* For the audit log and metrics. */
static inline const char *call_outcome(const struct call *call, const struct error *error)
{
    if (error)
        return error->code;
    if (call->upstream.asks_for_input)
        return "INPUT_REQUIRED";
    return call->reply.is_error ? "TOOL_ERROR" : "OK";
}

/* In the call's arena, which need not be the request's. */
static inline struct db call_database(const struct call *call)
{
    return (struct db){.pool = gateway_of(call->req)->pool, .arena = call->arena};
}

static inline int64_t call_deadline(const struct request *req)
{
    return clock_ms() + (int64_t)config_of(req)->limits.call_seconds * 1000;
}

/* How long a step may take: its own limit, or what is left of the call's. 0 if nothing is. */
static inline int call_time_for(const struct call *call, int limit_ms)
{
    int64_t left_ms = call->deadline_ms - clock_ms();

    if (left_ms <= 0)
        return 0;
    return left_ms < limit_ms ? (int)left_ms : limit_ms;
}

/* What pays for the backend's reply. A quarter of the time is kept for reading it. */
static inline struct charge *call_charge(const struct call *call)
{
    struct charge *charge = &call->req->charge;
    int64_t time_ms = call_time_for(call, call->tool->backend->limits.seconds * 1000);

    charge->waits_until_ms = clock_ms() + time_ms / 4 * 3;
    charge->is_owed_reply = call->tool->writes;
    return charge;
}
