/* Calls of tools, prompts and resources. A write is one event, stored before it is sent and
 * completed afterwards. */
#include "common/base/utf8.h"
#include "services/gateway/audit/recorder.h"

#define MAX_UNKNOWN_NAME_CHARS 128
#define TURNED_AWAY_PER_MINUTE 60

struct audit_slip {
    struct audit_stamp stamp;
};

static const char *const actions[] = {
    [CALL_TOOL] = "tool.call",
    [CALL_PROMPT] = "prompt.get",
    [CALL_READ] = "resource.read",
    [CALL_SUBSCRIBE] = "resource.subscribe",
    [CALL_COMPLETE] = "completion.complete",
};

static const char *via(const struct call *call)
{
    if (call->is_for_task)
        return "task";
    return call->is_wrapped ? "use_tool" : NULL;
}

static cJSON *detail_of(const struct call *call)
{
    cJSON *detail = JSON(call->arena, J_TEXT("via", via(call)),
                         J_TEXT("approval_id", call->approval_id), J_VALUE("marks", call->marks));

    if (call->tool)
        json_add(call->arena, detail, J_BOOL("writes", call->tool->writes));
    if (call->is_violation)
        json_add(call->arena, detail, J_BOOL("violation", true));
    return detail;
}

static struct audit_event event_of(const struct call *call, const char *outcome,
                                   const cJSON *detail)
{
    struct audit_event event = audit_event_of(call->caller, actions[call->purpose], outcome);

    event.tool =
        call->tool ? call->tool->name : utf8_label(call->arena, call->name, MAX_UNKNOWN_NAME_CHARS);
    event.backend = call->tool ? call->tool->backend->name : NULL;
    event.arguments = call->arguments;
    event.detail = detail;
    return event;
}

const struct error *audit_call_intent(struct call *call, struct db *db)
{
    struct audit_event event = event_of(call, AUDIT_UNKNOWN, detail_of(call));
    struct audit_stamp stamp = audit_stamp_new(call->arena);

    /* Kept even if the write fails, since it may have been committed all the same. */
    call->audit = ARENA_NEW(call->arena, struct audit_slip);
    if (!call->audit)
        return &error_no_memory;
    call->audit->stamp = stamp;
    return recorder_write(gateway_of(call->req)->audit, db, &stamp, &event);
}

/* The rate limits bound every other call. These come before them, or are their doing. */
static bool was_turned_away(const struct call *call, const struct error *error)
{
    return error && !call->was_sent && !call->audit &&
           list_contains(LIST("SWITCHED_OFF", "CONNECTION_SUSPENDED", "TENANT_POLICY",
                              "RATE_LIMITED", "TOO_MANY_AT_ONCE"),
                         error->code);
}

static bool has_quota(const struct call *call)
{
    return recorder_has_quota(gateway_of(call->req)->audit,
                              text_format(call->arena, "%s %s", actions[call->purpose],
                                          str_of(call->caller->connection_id).data),
                              TURNED_AWAY_PER_MINUTE);
}

void audit_call_end(struct call *call, const struct error *error, int64_t elapsed_us)
{
    cJSON *detail = detail_of(call);
    struct audit_event event;

    /* Each keystroke may be a completion, so only some of those that fail are kept. */
    if (call->purpose == CALL_COMPLETE ? !error || !has_quota(call)
                                       : was_turned_away(call, error) && !has_quota(call))
        return;
    json_add(call->arena, detail, J_BOOL("sent", call->was_sent));
    if (call->reply.status)
        json_add(call->arena, detail, J_INT("status", call->reply.status));
    event = event_of(call, call_outcome(call, error), detail);
    event.duration_us = elapsed_us;
    recorder_note(gateway_of(call->req)->audit, call->audit ? &call->audit->stamp : NULL, &event);
}
