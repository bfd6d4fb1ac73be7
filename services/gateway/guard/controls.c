#include "services/gateway/guard/controls.h"

#include "common/base/env.h"
#include "services/gateway/audit/audit.h"
#include "services/gateway/guard/controls_clients.h"
#include "services/gateway/guard/controls_keys.h"
#include "services/gateway/guard/controls_map.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/identity/revocations.h"
#include "services/gateway/tools/failures.h"

struct controls {
    struct controls_map *map;
    struct cache *profiles;
};

/* One reason to refuse. The admin's own reason is for other admins, so neither reader sees it. */
struct refusal {
    const char *action; /* for the mark */
    const char *detail;
    struct error for_call;
    struct error for_consent;
};

#define STOP_AND_TELL FAILURE_NOTHING_DONE ". Calling again will not help. Tell the user to "
#define SWITCHED_OFF(what) ERROR_KIND(403, "SWITCHED_OFF", what STOP_AND_TELL "contact support.")
#define BY_POLICY(what) \
    ERROR_KIND(403, "TENANT_POLICY", what STOP_AND_TELL "ask their organization's administrator.")
#define NO_CONSENT(message) ERROR_KIND(403, "connection_refused", message)

static const struct refusal user_is_off = {
    "switched_off", "user", SWITCHED_OFF("Agents are suspended for this user"),
    NO_CONSENT("Assistants are suspended for your account. Contact support.")};
static const struct refusal tenant_is_off = {
    "switched_off", "tenant", SWITCHED_OFF("Agents are suspended for the user's organization"),
    NO_CONSENT("Assistants are suspended for your organization. Contact support.")};
static const struct refusal client_is_off = {
    "switched_off", "client", SWITCHED_OFF("This client is suspended"),
    NO_CONSENT("This assistant is suspended. Use another, or contact support.")};
static const struct refusal tool_is_off = {
    "switched_off", "tool", .for_call = SWITCHED_OFF("This tool is switched off for now")};
static const struct refusal backend_is_off = {
    "switched_off", "backend",
    .for_call = SWITCHED_OFF("The service behind this tool is switched off for now")};
static const struct refusal connection_is_suspended = {
    "suspended", "connection",
    .for_call = ERROR_KIND(403, "CONNECTION_SUSPENDED",
                           "This connection is suspended" STOP_AND_TELL
                           "disconnect it and connect again, or to contact support.")};
static const struct refusal agents_are_off = {
    "tenant_policy", "agents_off", BY_POLICY("The user's organization has turned agents off"),
    NO_CONSENT("Your organization has turned assistants off. Ask its administrator.")};
static const struct refusal client_is_unnamed = {
    "tenant_policy", "client_not_named",
    BY_POLICY("The user's organization does not allow this client"),
    NO_CONSENT("Your organization allows only some assistants, and this is not one of them. Ask "
               "its administrator.")};
static const struct refusal tenant_only_reads = {
    "tenant_policy", "read_only",
    .for_call = BY_POLICY("The user's organization lets agents read but not make changes")};

static const struct error *follow(void *context, struct db *db, const char *const *owners)
{
    struct controls *controls = context;

    if (!owners || list_contains(owners, CONTROL_FORGET_PROFILES))
        cache_clear(controls->profiles);
    return controls_map_refresh(controls->map, db, owners);
}

const struct error *controls_start(struct service *service, struct arena *arena,
                                   struct gateway *gateway)
{
    static const char variable[] = "TENANTGATE_ADMIN_KEY";
    struct controls_map *map = controls_map_new(arena);
    struct secret keys;

    (void)service;
    gateway->controls = ARENA_NEW(arena, struct controls);
    if (!map || !gateway->controls)
        return &error_no_memory;
    *gateway->controls = (struct controls){.map = map, .profiles = gateway->profiles};
    revocations_follow(gateway->revocations, arena, follow, gateway->controls);
    TRY(env_text(arena, variable, NULL, &keys.reveal));
    return keys.reveal ? keyring_parse(arena, variable, keys, &gateway->admin_key) : NULL;
}

/* A long wait runs many calls, each in an arena of its own, so this need not be the request's. */
struct lookup {
    struct controls_map *map;
    struct arena *arena;
};

static struct lookup lookup_in(const struct request *req, struct arena *arena)
{
    return (struct lookup){gateway_of(req)->controls->map, arena};
}

static bool is_off(struct lookup in, const char *kind, const char *target)
{
    return target && controls_map_get(in.map, in.arena, control_key(in.arena, kind, target));
}

static const char *of_tenant(struct lookup in, const char *kind, const struct caller *caller)
{
    if (!*caller->tenant)
        return NULL;
    return controls_map_get(in.map, in.arena,
                            control_tenant_key(in.arena, kind, caller->endpoint, caller->tenant));
}

/* *out is NULL if the tenant has none. */
static const struct error *read_policy(struct lookup in, const struct caller *caller,
                                       const cJSON **out)
{
    const char *text = of_tenant(in, "policy", caller);

    *out = NULL;
    return text ? json_parse_object(in.arena, str_of(text), out) : error_if_arena_failed(in.arena);
}

static bool only_reads(struct lookup in, const struct caller *caller)
{
    const cJSON *policy;

    return read_policy(in, caller, &policy) ||
           text_equal(json_get_text(policy, "agents"), "read_only");
}

static const struct refusal *switch_against(struct lookup in, const struct caller *caller)
{
    if (is_off(in, "user", caller->user_id))
        return &user_is_off;
    if (of_tenant(in, "tenant", caller))
        return &tenant_is_off;
    if (is_off(in, "client", caller->client_id))
        return &client_is_off;
    return is_off(in, "connection", caller->connection_id) ? &connection_is_suspended : NULL;
}

/* *out is NULL if nothing stands in the caller's way. */
static const struct error *judge(struct request *req, struct arena *arena,
                                 const struct caller *caller, const struct refusal **out)
{
    struct lookup in = lookup_in(req, arena);
    const cJSON *policy;
    const cJSON *names;
    bool is_named;

    TRY(revocations_require_current(gateway_of(req)->revocations));
    TRY(read_policy(in, caller, &policy));
    names = json_get(policy, "clients");
    *out = switch_against(in, caller);
    if (!*out && text_equal(json_get_text(policy, "agents"), "off"))
        *out = &agents_are_off;
    if (!*out && json_kind(names) == JSON_ARRAY) {
        TRY(controls_client_is_named(req, arena, caller->client_id, names, &is_named));
        *out = is_named ? NULL : &client_is_unnamed;
    }
    return error_if_arena_failed(arena);
}

/* Not a violation: one that led to a suspension would outlast the switch that caused it. */
static const struct error *refuse(struct call *call, const struct refusal *refusal)
{
    mark(call, "controls", refusal->action, refusal->detail);
    return &refusal->for_call;
}

const struct error *controls_check_caller(struct call *call)
{
    const struct refusal *refusal;
    const struct error *error = judge(call->req, call->arena, call->caller, &refusal);

    if (error)
        return error_wrap(call->arena, &failure_unavailable, error);
    return refusal ? refuse(call, refusal) : NULL;
}

const struct error *controls_check_tool(struct call *call)
{
    struct lookup in = lookup_in(call->req, call->arena);

    if (is_off(in, "backend", call->tool->backend->name))
        return refuse(call, &backend_is_off);
    /* An item keeps its switch when another comes to share its name. */
    if (is_off(in, "tool", call->tool->name) || is_off(in, "tool", call->tool->traits.name))
        return refuse(call, &tool_is_off);
    if (call->tool->writes && only_reads(in, call->caller))
        return refuse(call, &tenant_only_reads);
    return error_if_arena_failed(call->arena);
}

bool controls_tool_is_off(const struct call *call)
{
    struct lookup in = lookup_in(call->req, call->arena);

    return is_off(in, "backend", call->tool->backend->name) ||
           is_off(in, "tool", call->tool->name) || is_off(in, "tool", call->tool->traits.name);
}

bool controls_only_read(const struct request *req, const struct caller *caller)
{
    return only_reads(lookup_in(req, req->arena), caller);
}

const struct error *controls_admit_connection(struct request *req, const struct caller *caller)
{
    struct caller newcomer = *caller;
    const struct refusal *refusal;

    newcomer.connection_id = NULL;
    TRY(judge(req, req->arena, &newcomer, &refusal));
    return refusal ? &refusal->for_consent : NULL;
}

static const struct error *suspend(struct request *req, struct db *db, const struct caller *caller,
                                   const char *reason)
{
    static const char sql[] =
        "INSERT INTO gateway.switches (key, kind, target, connection_id, reason)"
        " SELECT $1, 'connection', id, id, $3 FROM gateway.connections WHERE id = $2"
        " ON CONFLICT DO NOTHING RETURNING key";
    struct audit_event event = audit_event_of(caller, "connection.suspend", "OK");
    const char *id = caller->connection_id;
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_ARGS(control_key(db->arena, "connection", id), id, reason), &rows));
    event.actor = "system";
    event.detail = JSON(db->arena, J_TEXT("reason", reason));
    return rows_count(rows) ? audit_write(req, db, event) : NULL;
}

const struct error *controls_suspend_connection(struct request *req, const struct caller *caller,
                                                const char *reason)
{
    struct db db = database_for(req);

    TRY(db_begin(&db));
    TRY(db_finish(&db, suspend(req, &db, caller, reason)));
    revocations_catch_up(gateway_of(req)->revocations, req->arena);
    return NULL;
}
