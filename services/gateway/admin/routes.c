/* admin.openapi.yaml describes these, with the audit's and explain's. */
#include "common/base/asset.h"
#include "services/gateway/admin/action.h"
#include "services/gateway/admin/connections.h"
#include "services/gateway/admin/policies.h"
#include "services/gateway/admin/quarantines.h"
#include "services/gateway/admin/switches.h"
#include "services/gateway/admin/tenant_audit.h"
#include "services/gateway/admin/users.h"
#include "services/gateway/gateway.h"

const struct error *admin_only(struct request *req)
{
    return gateway_of(req)->admin_key ? peer_guard(req, gateway_of(req)->admin_key)
                                      : &error_not_found;
}

static const struct error *show_description(struct request *req)
{
    return respond(req, 200, "application/yaml", asset_text("services/gateway/admin.openapi.yaml"));
}

/* clang-format off */
const struct route admin_routes[] = {
    {"GET", "/admin/openapi.yaml", admin_only, show_description, NULL},

    {"GET", "/admin/switches", admin_only, admin_list_switches, NULL},
    {"PUT", "/admin/switches/{kind}/{target}", admin_only, admin_set_switch, action_refuse},
    {"DELETE", "/admin/switches/{kind}/{target}", admin_only, admin_lift_switch, action_refuse},

    {"GET", "/admin/quarantines", admin_only, admin_list_quarantines, NULL},
    {"DELETE", "/admin/quarantines/{quarantine}", admin_only, admin_release_quarantine, action_refuse},
    {"DELETE", "/admin/backends/{backend}/quarantines", admin_only, admin_release_backend, action_refuse},

    {"GET", "/admin/tenants", admin_only, admin_list_policies, NULL},
    {"GET", "/admin/tenants/{tenant}", admin_only, admin_show_policy, NULL},
    {"PUT", "/admin/tenants/{tenant}", admin_only, admin_change_policy, action_refuse},
    {"DELETE", "/admin/tenants/{tenant}", admin_only, admin_reset_policy, action_refuse},
    {"GET", "/admin/tenants/{tenant}/audit", admin_only, admin_list_tenant_events, NULL},
    {"GET", "/admin/tenants/{tenant}/connections", admin_only, admin_list_tenant_connections, NULL},
    {"DELETE", "/admin/tenants/{tenant}/connections/{connection}", admin_only, admin_revoke_connection, action_refuse},
    {"POST", "/admin/tenants/{tenant}/revoke", admin_only, admin_revoke_tenant_connections, action_refuse},

    {"GET", "/admin/users", admin_only, admin_list_users, NULL},
    {"GET", "/admin/users/{user}", admin_only, admin_show_user, NULL},
    {"DELETE", "/admin/users/{user}", admin_only, admin_erase_user, action_refuse},
    {"GET", "/admin/users/{user}/connections", admin_only, admin_list_user_connections, NULL},
    {"POST", "/admin/users/{user}/revoke", admin_only, admin_revoke_user, action_refuse},

    {"DELETE", "/admin/connections/{connection}", admin_only, admin_revoke_connection, action_refuse},
    {0},
};
/* clang-format on */
