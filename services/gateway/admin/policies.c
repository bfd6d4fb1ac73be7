#include "services/gateway/admin/policies.h"

#include <string.h>

#include "common/http/url.h"
#include "services/gateway/admin/names.h"
#include "services/gateway/admin/records.h"
#include "services/gateway/guard/controls_clients.h"
#include "services/gateway/guard/controls_keys.h"

#define MAX_CLIENTS 50
#define MAX_CLIENT_BYTES 600

#define POLICY_RECORD                                                                   \
    "json_build_object('tenant', p.tenant, 'endpoint', p.endpoint, 'agents', p.agents," \
    " 'clients', p.clients)"

static const char *key_of(struct action *action, struct named_tenant tenant)
{
    return control_tenant_key(action->arena, "policy", tenant.endpoint, tenant.id);
}

const struct error *admin_list_policies(struct request *req)
{
    static const char sql[] = SQL_PAGE(POLICY_RECORD, "p", "gateway.tenant_policies p WHERE true");
    struct action action;

    TRY(action_open(req, LIST(PAGE_FIELDS), NULL, &action));
    return records_reply(&action, "tenants", sql, SQL_NO_ARGS);
}

const struct error *admin_show_policy(struct request *req)
{
    static const char sql[] =
        "SELECT " POLICY_RECORD " AS record FROM (SELECT $2::text AS tenant, $3::text AS endpoint,"
        " coalesce(agents, 'on') AS agents, clients"
        " FROM (SELECT) one LEFT JOIN gateway.tenant_policies ON key = $1) p";
    struct named_tenant tenant;
    struct action action;
    const PGresult *rows;

    TRY(action_open(req, LIST("endpoint"), NULL, &action));
    TRY(names_tenant(&action, "tenant", &tenant));
    TRY(db_query(&action.db, sql,
                 SQL_ARGS(key_of(&action, tenant), tenant.id, tenant.endpoint->name), &rows));
    return record_reply(&action, rows);
}

static const struct error *check_client(struct action *action, const char *name)
{
    struct url url;

    if (!name || strlen(name) > MAX_CLIENT_BYTES)
        return error_say(action->arena, &error_invalid,
                         "Each client must be text of at most %d bytes.", MAX_CLIENT_BYTES);
    if (!text_starts_with(name, NAMED_BY_REDIRECT))
        return names_check_client(action, name);
    name += strlen(NAMED_BY_REDIRECT);
    if (!text_starts_with(name, "https://") || !url_parse(action->arena, name, &url) ||
        url_is_loopback(&url))
        return error_say(action->arena, &error_invalid,
                         "Only an https redirect URI on another machine can name a client: any "
                         "program on the user's own can use the rest.");
    return NULL;
}

static const struct error *check_change(struct action *action)
{
    const cJSON *agents = json_get(action->body, "agents");
    const cJSON *clients = json_get(action->body, "clients");
    const cJSON *client;

    if (!agents && !clients)
        return error_say(action->arena, &error_invalid, "Give agents, clients or both.");
    if (agents && !list_contains(LIST("on", "read_only", "off"), json_text(agents)))
        return error_say(action->arena, &error_invalid, "agents must be on, read_only or off.");
    if (json_kind(clients) <= JSON_NULL)
        return NULL;
    if (json_kind(clients) != JSON_ARRAY || json_count(clients) > MAX_CLIENTS)
        return error_say(action->arena, &error_invalid,
                         "clients must be a list of at most %d, or null for any.", MAX_CLIENTS);
    cJSON_ArrayForEach(client, clients)
        TRY(check_client(action, json_text(client)));
    return NULL;
}

static const struct error *change(struct action *action)
{
    static const char sql[] =
        "INSERT INTO gateway.tenant_policies AS p (key, tenant, endpoint, agents, clients)"
        " VALUES ($1, $2, $3, coalesce($4::jsonb ->> 'agents', 'on'), nullif($4 -> 'clients', 'null'))"
        " ON CONFLICT (key) DO UPDATE SET endpoint = $3, agents = coalesce($4 ->> 'agents', p.agents),"
        " clients = CASE WHEN $4 ? 'clients' THEN excluded.clients ELSE p.clients END"
        " RETURNING " POLICY_RECORD " AS record";
    const cJSON *body = action->body;
    struct named_tenant tenant;
    const PGresult *rows;

    TRY(names_tenant(action, "tenant", &tenant));
    TRY(check_change(action));
    TRY(db_query(&action->db, sql,
                 SQL_ARGS(key_of(action, tenant), tenant.id, tenant.endpoint->name,
                          json_print(action->arena, body)),
                 &rows));
    TRY(action_audit(action, names_tenant_event(tenant, "admin.tenant.set"),
                     JSON(action->arena, J_VALUE("agents", json_get(body, "agents")),
                          J_VALUE("clients", json_get(body, "clients")))));
    return record_reply(action, rows);
}

const struct error *admin_change_policy(struct request *req)
{
    struct action action;

    TRY(action_open(req, LIST("endpoint"), LIST("agents", "clients"), &action));
    return action_commit(&action, change);
}

static const struct error *reset(struct action *action)
{
    static const char sql[] = "DELETE FROM gateway.tenant_policies WHERE key = $1";
    struct named_tenant tenant;

    TRY(names_tenant(action, "tenant", &tenant));
    TRY(db_query(&action->db, sql, SQL_ARGS(key_of(action, tenant)), NULL));
    TRY(action_audit(action, names_tenant_event(tenant, "admin.tenant.reset"), NULL));
    return respond_empty(action->req, 204);
}

const struct error *admin_reset_policy(struct request *req)
{
    struct action action;

    TRY(action_open(req, LIST("endpoint"), NULL, &action));
    return action_commit(&action, reset);
}
