/* The commands for report-api's admin API: services/report-api/admin.openapi.yaml. */
#include "cli/admin/admin.h"
#include "cli/admin/load.h"

const struct admin_api report_admin_api = {"REPORT_API_ADMIN_URL", "REPORT_API_ADMIN_KEY"};

/* clang-format off */
#define ROUTE(method, path, list) &(const struct admin_route){&report_admin_api, method, "/admin" path, list}

const struct command report_commands[] = {
    {"load", command_load, {"WORKSPACE", "FILE"},
     {{"--date-order", "dmy|mdy", .needs = "dmy or mdy"}},
     "load brands and answers from JSON Lines",
     "Each line of FILE (- for standard input) is a brand or an answer:\n"
     "  {\"name\": \"Acme\", \"aliases\": [\"Acme Inc\"], \"is_own\": true}\n"
     "  {\"engine\": \"...\", \"prompt\": \"...\", \"text\": \"...\", \"cited_urls\": [], \"time\": \"2026-03-05\"}\n"
     "All of the file is loaded, or none of it, and loading it again adds nothing.\n"
     "--date-order says how to read a date like 03/05/2026.\n",
     NULL},

    {"workspaces list", admin_run, {0}, {JSON_FLAG},
     "list workspaces, with their plans and use",
     "Lists each workspace, its plan, and how many reports it has started this month.\n",
     ROUTE("GET", "/workspaces", "workspaces")},
    {"workspaces set", admin_run, {"WORKSPACE"},
     {{"--name", "NAME", "a name", FLAG_TEXT, "name"},
      {"--plan", "PLAN", "a plan", FLAG_TEXT, "plan"},
      {"--clerk-organization", "ID|none", "an id, or none", FLAG_TEXT_OR_NONE, "clerk_organization_id"},
      JSON_FLAG},
     "create or change a workspace",
     "What is not given stays as it is. A new workspace is named for its id, on the default plan.\n",
     ROUTE("PUT", "/workspaces/{WORKSPACE}", NULL)},
    {"workspaces delete", admin_run, {"WORKSPACE"}, {YES_FLAG},
     "delete a workspace and all that it holds",
     "Deletes its memberships, brands, answers and reports too. It needs --yes.\n",
     ROUTE("DELETE", "/workspaces/{WORKSPACE}", NULL)},

    {"members list", admin_run, {"WORKSPACE"}, {JSON_FLAG},
     "list a workspace's members",
     "Lists each member and their role.\n",
     ROUTE("GET", "/workspaces/{WORKSPACE}/members", "members")},
    {"members set", admin_run, {"WORKSPACE", "USER"},
     {{"--role", "admin|member|viewer", "a role", FLAG_TEXT, "role"}, JSON_FLAG},
     "add a member, or change their role",
     "USER is the `sub` of their access tokens. A viewer reads reports, a member (the default) also\n"
     "starts and cancels them, and an admin also loads data.\n",
     ROUTE("PUT", "/workspaces/{WORKSPACE}/members/{USER}", NULL)},
    {"members remove", admin_run, {"WORKSPACE", "USER"}, {{0}},
     "take a member out of a workspace",
     "They lose access at once, and the workspace keeps their reports.\n",
     ROUTE("DELETE", "/workspaces/{WORKSPACE}/members/{USER}", NULL)},
    {"members remove-all", admin_run, {"USER"}, {{0}},
     "take a user out of every workspace, and the staff",
     "They are no longer enrolled. The workspaces keep their reports.\n",
     ROUTE("DELETE", "/users/{USER}", NULL)},

    {"staff list", admin_run, {0}, {JSON_FLAG},
     "list the staff",
     "Staff are members of every workspace, within its plan.\n",
     ROUTE("GET", "/staff", "staff")},
    {"staff add", admin_run, {"USER"}, {JSON_FLAG},
     "make a user a member of every workspace",
     "USER is the `sub` of their access tokens.\n",
     ROUTE("PUT", "/staff/{USER}", NULL)},
    {"staff remove", admin_run, {"USER"}, {{0}},
     "take a user off the staff",
     "They keep their own memberships.\n",
     ROUTE("DELETE", "/staff/{USER}", NULL)},

    {"plans list", admin_run, {0}, {JSON_FLAG},
     "list the plans",
     "Lists each plan and its limits.\n",
     ROUTE("GET", "/plans", "plans")},
    {"plans set", admin_run, {"PLAN"},
     {{"--report-types", "basic,advanced", "a list of types", FLAG_LIST, "report_types"},
      {"--max-active-jobs", "N", "a whole number", FLAG_NUMBER, "max_active_jobs"},
      {"--monthly-quota", "N|none", "a whole number, or none", FLAG_NUMBER, "monthly_quota"},
      {"--retention-days", "N", "a whole number", FLAG_NUMBER, "retention_days"},
      {"--default", NULL, NULL, FLAG_TRUE, "is_default"},
      JSON_FLAG},
     "create or change a plan",
     "What is not given stays as it is. A new plan has basic reports, 10 active jobs, no quota and\n"
     "7 days of retention. --default makes it the plan of workspaces that pay for none.\n",
     ROUTE("PUT", "/plans/{PLAN}", NULL)},
    {"plans delete", admin_run, {"PLAN"}, {{0}},
     "delete a plan that no workspace is on",
     "The default plan cannot be deleted.\n",
     ROUTE("DELETE", "/plans/{PLAN}", NULL)},

    {"brands list", admin_run, {"WORKSPACE"}, {JSON_FLAG},
     "list a workspace's brands",
     "The output of --json is a file that `tenantgate load` takes.\n",
     ROUTE("GET", "/workspaces/{WORKSPACE}/brands", "brands")},
    {"brands delete", admin_run, {"WORKSPACE", "BRAND"}, {{0}},
     "delete a brand",
     "Finished reports stay as they are.\n",
     ROUTE("DELETE", "/workspaces/{WORKSPACE}/brands/{BRAND}", NULL)},
    {"engines list", admin_run, {"WORKSPACE"}, {JSON_FLAG},
     "list the engines that a workspace has answers from",
     "Lists their names, as they were loaded.\n",
     ROUTE("GET", "/workspaces/{WORKSPACE}/engines", "engines")},
    {"engines delete", admin_run, {"WORKSPACE", "ENGINE"}, {YES_FLAG, JSON_FLAG},
     "delete all of one engine's answers",
     "Finished reports stay as they are. It needs --yes.\n",
     ROUTE("DELETE", "/workspaces/{WORKSPACE}/engines/{ENGINE}", NULL)},
    {0},
};
/* clang-format on */
