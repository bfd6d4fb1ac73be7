/* The commands for the gateway's admin API: services/gateway/admin.openapi.yaml. */
#include "cli/admin/admin.h"

const struct admin_api gateway_admin_api = {"TENANTGATE_GATEWAY_URL", "TENANTGATE_ADMIN_KEY"};

/* clang-format off */
#define ROUTE(method, path, list) &(const struct admin_route){&gateway_admin_api, method, "/admin" path, list}
#define REASON_FLAG {"--reason", "TEXT", "a reason", FLAG_TEXT, "reason"}
#define ENDPOINT_FLAG {"--endpoint", "NAME", "an endpoint", FLAG_QUERY, "endpoint"}

#define ABOUT_ENDPOINT "--endpoint says whose tenant it is, if endpoints have different tenants.\n"
#define ABOUT_USER "USER is their id, subject:SUBJECT or email:ADDRESS.\n"
#define ABOUT_RELEASE "What still differs from the lock is quarantined again.\n"
#define ABOUT_TARGET \
    "KIND is user, connection, tenant, client, tool or backend, and TARGET is its id or name.\n" \
    "A user may also be subject:SUBJECT or email:ADDRESS.\n" ABOUT_ENDPOINT

const struct command gateway_commands[] = {
    {"switches list", admin_run, {0}, {{"--kind", "KIND", "a kind", FLAG_QUERY, "kind"}, JSON_FLAG},
     "list kill switches and suspensions",
     "Lists what is stopped, why, by whom and since when.\n",
     ROUTE("GET", "/switches", "switches")},
    {"switches set", admin_run, {"KIND", "TARGET"}, {REASON_FLAG, ENDPOINT_FLAG, JSON_FLAG},
     "stop the calls of a user, tenant, client, tool or backend",
     "Every replica refuses them within a second. Nobody is signed out. It needs --reason.\n" ABOUT_TARGET,
     ROUTE("PUT", "/switches/{KIND}/{TARGET}", NULL)},
    {"switches lift", admin_run, {"KIND", "TARGET"}, {ENDPOINT_FLAG},
     "lift a kill switch or a suspension",
     "Calls work again, with the tokens that agents already have.\n" ABOUT_TARGET,
     ROUTE("DELETE", "/switches/{KIND}/{TARGET}", NULL)},

    {"quarantines list", admin_run, {0}, {{"--backend", "NAME", "a backend", FLAG_QUERY, "backend"}, JSON_FLAG},
     "list what MCP servers have changed since it was locked",
     "To accept a change, run `tenantgate lock`, read the diff, and deploy the new lock.\n",
     ROUTE("GET", "/quarantines", "quarantines")},
    {"quarantines release", admin_run, {"ID"}, {{0}},
     "end a quarantine, after the server has undone its change",
     "ID is from `quarantines list`. " ABOUT_RELEASE,
     ROUTE("DELETE", "/quarantines/{ID}", NULL)},
    {"quarantines release-all", admin_run, {"BACKEND"}, {JSON_FLAG},
     "end all of a backend's quarantines",
     ABOUT_RELEASE,
     ROUTE("DELETE", "/backends/{BACKEND}/quarantines", NULL)},

    {"tenants list", admin_run, {0}, {JSON_FLAG},
     "list the tenants that have a policy",
     "Any other tenant has agents on, for any client.\n",
     ROUTE("GET", "/tenants", "tenants")},
    {"tenants show", admin_run, {"TENANT"}, {ENDPOINT_FLAG, JSON_FLAG},
     "show a tenant's policy",
     ABOUT_ENDPOINT,
     ROUTE("GET", "/tenants/{TENANT}", NULL)},
    {"tenants set", admin_run, {"TENANT"},
     {{"--agents", "on|read_only|off", "on, read_only or off", FLAG_TEXT, "agents"},
      {"--clients", "ID,ID", "a list of clients", FLAG_LIST, "clients"},
      {"--any-client", NULL, NULL, FLAG_NULL, "clients"},
      ENDPOINT_FLAG, JSON_FLAG},
     "turn a tenant's agents off, make them read-only, or name its clients",
     "What is not given stays as it is. A client is named by its id or, if it registers itself, as\n"
     "redirect_uri:URL for each redirect URI that it registers.\n" ABOUT_ENDPOINT,
     ROUTE("PUT", "/tenants/{TENANT}", NULL)},
    {"tenants reset", admin_run, {"TENANT"}, {ENDPOINT_FLAG},
     "delete a tenant's policy",
     "Its agents are then on, for any client.\n" ABOUT_ENDPOINT,
     ROUTE("DELETE", "/tenants/{TENANT}", NULL)},
    {"tenants connections", admin_run, {"TENANT"}, {ENDPOINT_FLAG, JSON_FLAG},
     "list a tenant's connections",
     ABOUT_ENDPOINT,
     ROUTE("GET", "/tenants/{TENANT}/connections", "connections")},
    {"tenants revoke", admin_run, {"TENANT"}, {ENDPOINT_FLAG, YES_FLAG, JSON_FLAG},
     "end all of a tenant's connections",
     "Its people must connect again. It needs --yes.\n" ABOUT_ENDPOINT,
     ROUTE("POST", "/tenants/{TENANT}/revoke", NULL)},

    {"users list", admin_run, {0},
     {{"--subject", "SUBJECT", "a subject", FLAG_QUERY, "subject"},
      {"--email", "ADDRESS", "an address", FLAG_QUERY, "email"},
      JSON_FLAG},
     "list or find the people who have signed in",
     "A subject must match exactly, and an address in any case.\n",
     ROUTE("GET", "/users", "users")},
    {"users connections", admin_run, {"USER"}, {JSON_FLAG},
     "list a user's connections",
     ABOUT_USER,
     ROUTE("GET", "/users/{USER}/connections", "connections")},
    {"users suspend", admin_run, {"USER"}, {REASON_FLAG, JSON_FLAG},
     "stop a user's calls and new connections",
     "The same as `switches set user`. It needs --reason.\n" ABOUT_USER,
     ROUTE("PUT", "/switches/user/{USER}", NULL)},
    {"users resume", admin_run, {"USER"}, {{0}},
     "lift a user's suspension",
     ABOUT_USER,
     ROUTE("DELETE", "/switches/user/{USER}", NULL)},
    {"users revoke", admin_run, {"USER"}, {YES_FLAG, JSON_FLAG},
     "end a user's connections, and revoke their linked accounts",
     "They may connect again. It needs --yes.\n" ABOUT_USER,
     ROUTE("POST", "/users/{USER}/revoke", NULL)},
    {"users erase", admin_run, {"USER"}, {YES_FLAG},
     "revoke a user, and delete what is stored about them",
     "Their audit events stay, without what identifies them. If it fails, run it again. It needs\n"
     "--yes. " ABOUT_USER,
     ROUTE("DELETE", "/users/{USER}", NULL)},

    {"connections revoke", admin_run, {"CONNECTION"}, {{0}},
     "end one connection",
     "CONNECTION is an id from `users connections` or `tenants connections`.\n",
     ROUTE("DELETE", "/connections/{CONNECTION}", NULL)},
    {0},
};
/* clang-format on */
