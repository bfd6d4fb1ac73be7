#include "services/gateway/admin/switches.h"

#include "common/base/utf8.h"
#include "services/gateway/admin/connections.h"
#include "services/gateway/admin/names.h"
#include "services/gateway/admin/records.h"
#include "services/gateway/guard/controls_keys.h"

#define MAX_REASON_CHARS 500

#define SWITCH_RECORD                                                                         \
    "json_build_object('kind', s.kind, 'target', s.target, 'endpoint', s.endpoint, 'reason'," \
    " s.reason, 'set_by', s.set_by, 'created_at', " SQL_TIME("s.created_at") ")"

struct target {
    const char *kind;
    const char *id;
    const char *key;          /* NULL for the usual one */
    struct audit_event about; /* so that a filter on the target finds the event */
};

static const struct error *read_user(struct action *action, struct target *target)
{
    TRY(names_user(action, "target", &target->id));
    target->about.user_id = target->id;
    return NULL;
}

static const struct error *read_connection(struct action *action, struct target *target)
{
    TRY(connections_describe(action, target->id, &target->about));
    target->id = target->about.connection_id;
    return NULL;
}

static const struct error *read_tenant(struct action *action, struct target *target)
{
    struct named_tenant tenant;

    TRY(names_tenant(action, "target", &tenant));
    target->key = control_tenant_key(action->arena, "tenant", tenant.endpoint, tenant.id);
    target->about = names_tenant_event(tenant, NULL);
    return NULL;
}

static const struct error *read_client(struct action *action, struct target *target)
{
    (void)action;
    target->about.client_id = target->id;
    return NULL;
}

static const struct error *read_tool(struct action *action, struct target *target)
{
    (void)action;
    target->about.tool = target->id;
    return NULL;
}

static const struct error *read_backend(struct action *action, struct target *target)
{
    (void)action;
    target->about.backend = target->id;
    return NULL;
}

static const struct error *check_tool(struct action *action, const char *name)
{
    const struct gateway *gateway = gateway_of(action->req);

    for (const struct endpoint *endpoint = gateway->config->endpoints; endpoint->name; endpoint++)
        if (catalog_find(gateway->catalog, endpoint, name))
            return NULL;
    return action_no_such(action, "tool");
}

static const struct error *check_backend(struct action *action, const char *name)
{
    return config_backend(config_of(action->req), name) ? NULL : action_no_such(action, "backend");
}

static const struct kind {
    const char *name;
    const struct error *(*read)(struct action *action, struct target *target);
    /* A misspelled switch would stop nothing, and seem to. Lifting skips this, since the target
     * may have left the config. */
    const struct error *(*check)(struct action *action, const char *id);
} kinds[] = {
    {"user", read_user, NULL},       {"connection", read_connection, NULL},
    {"tenant", read_tenant, NULL},   {"client", read_client, names_check_client},
    {"tool", read_tool, check_tool}, {"backend", read_backend, check_backend},
};

static const struct error error_no_kind = ERROR_KIND(
    400, "invalid_request", "The kind must be user, connection, tenant, client, tool or backend.");

static const struct kind *kind_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(kinds[i].name, name))
            return &kinds[i];
    return NULL;
}

static const struct error *read_target(struct action *action, bool must_exist, struct target *out)
{
    const struct kind *kind = kind_named(request_param(action->req, "kind"));

    if (!kind)
        return &error_no_kind;
    if (form_get(&action->query, "endpoint") && kind->read != read_tenant)
        return error_say(action->arena, &error_invalid,
                         "A switch holds on all endpoints. Only a tenant's takes one.");
    *out = (struct target){.kind = kind->name};
    TRY(action_param(action, "target", &out->id));
    TRY(kind->read(action, out));
    return must_exist && kind->check ? kind->check(action, out->id) : NULL;
}

static const char *key_of(struct action *action, const struct target *target)
{
    return target->key ? target->key : control_key(action->arena, target->kind, target->id);
}

static const struct error *record(struct action *action, const struct target *target,
                                  const char *name, const char *reason)
{
    struct audit_event event = target->about;

    event.action = name;
    return action_audit(
        action, event, JSON(action->arena, J_TEXT("kind", target->kind), J_TEXT("reason", reason)));
}

static const struct error *store(struct action *action, const struct target *target,
                                 const char *reason, const PGresult **rows)
{
    static const char sql[] =
        "INSERT INTO gateway.switches AS s"
        " (key, kind, target, endpoint, user_id, connection_id, reason, set_by)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
        " ON CONFLICT (key) DO UPDATE SET reason = $7, set_by = $8"
        " RETURNING " SWITCH_RECORD " AS record";
    const struct audit_event *about = &target->about;

    TRY(db_query(&action->db, sql,
                 SQL_ARGS(key_of(action, target), target->kind, target->id,
                          target->key ? about->endpoint->name : NULL, about->user_id,
                          about->connection_id, reason, action->actor),
                 rows));
    return record(action, target, "admin.switch.set", reason);
}

const struct error *switches_suspend_user(struct action *action, const char *user_id,
                                          const char *reason)
{
    struct target target = {.kind = "user", .id = user_id, .about.user_id = user_id};

    return store(action, &target, reason, NULL);
}

static const struct error *set(struct action *action)
{
    const char *reason = json_get_text(action->body, "reason");
    struct target target;
    const PGresult *rows;

    if (!utf8_trim(str_of(reason)).len || utf8_length(str_of(reason)) > MAX_REASON_CHARS)
        return error_say(action->arena, &error_invalid,
                         "A switch needs a reason, of 1 to %d characters.", MAX_REASON_CHARS);
    TRY(read_target(action, true, &target));
    TRY(store(action, &target, reason, &rows));
    return record_reply(action, rows);
}

const struct error *admin_set_switch(struct request *req)
{
    struct action action;

    TRY(action_open(req, LIST("endpoint"), LIST("reason"), &action));
    return action_commit(&action, set);
}

static const struct error *lift(struct action *action)
{
    static const char sql[] = "DELETE FROM gateway.switches WHERE key = $1";
    struct target target;

    TRY(read_target(action, false, &target));
    TRY(db_query_row(&action->db, sql, SQL_ARGS(key_of(action, &target)),
                     action_no_such(action, "switch"), NULL));
    TRY(record(action, &target, "admin.switch.lift", NULL));
    return respond_empty(action->req, 204);
}

const struct error *admin_lift_switch(struct request *req)
{
    struct action action;

    TRY(action_open(req, LIST("endpoint"), NULL, &action));
    return action_commit(&action, lift);
}

const struct error *admin_list_switches(struct request *req)
{
    static const char sql[] =
        SQL_PAGE(SWITCH_RECORD, "s", "gateway.switches s WHERE s.kind = coalesce($4, s.kind)");
    struct action action;
    const char *kind;

    TRY(action_open(req, LIST("kind", PAGE_FIELDS), NULL, &action));
    kind = form_get(&action.query, "kind");
    if (kind && !kind_named(kind))
        return &error_no_kind;
    return records_reply(&action, "switches", sql, SQL_ARGS(kind));
}
