#include "common/base/percent.h"
#include "common/http/peer.h"
#include "services/report-api/access_token.h"
#include "services/report-api/admin/people.h"
#include "services/report-api/admin/plans.h"
#include "services/report-api/admin/records.h"
#include "services/report-api/admin/workspaces.h"
#include "services/report-api/api.h"
#include "services/report-api/clerk/events.h"
#include "services/report-api/data/handlers.h"
#include "services/report-api/listing.h"
#include "services/report-api/replies.h"
#include "services/report-api/reports.h"
#include "services/report-api/workspaces.h"

/* Each guard makes the principal: the caller's way into the database. Handlers have no other. */

/* For orders, which are many: one that succeeds shows that its user is enrolled. */
static const struct error *token_holder(struct request *req)
{
    const struct report_api *api = api_of(req);
    struct user_db *db = ARENA_NEW(req->arena, struct user_db);
    const char *subject;

    if (!db)
        return &error_no_memory;
    TRY(access_token_check(api->tokens, req->arena, request_credential(req, "Bearer"), &subject));
    request_note(req, LOG_TEXT("user_id", subject));
    *db = user_db_for(api->pool, req->arena, subject);
    req->principal = db;
    return NULL;
}

static const struct error *user(struct request *req)
{
    TRY(token_holder(req));
    return user_check_enrolled(req->principal);
}

static const struct error *user_in_workspace(struct request *req, enum role needed)
{
    struct workspace *workspace = ARENA_NEW(req->arena, struct workspace);
    const char *id;

    if (!workspace)
        return &error_no_memory;
    TRY(user(req));
    if (!percent_decode(req->arena, str_of(request_param(req, "workspace_id")), &id))
        return &error_workspace_denied;
    TRY(workspace_enter(req->principal, id, workspace));
    request_note(req, LOG_TEXT("workspace_id", id));
    req->principal = &workspace->tenant;
    return workspace_check_role(workspace, needed, "change its data");
}

static const struct error *workspace_viewer(struct request *req)
{
    return user_in_workspace(req, ROLE_VIEWER);
}

static const struct error *workspace_admin(struct request *req)
{
    return user_in_workspace(req, ROLE_ADMIN);
}

static const struct error *admin_key(struct request *req)
{
    const struct report_api *api = api_of(req);
    struct directory_db *directory = ARENA_NEW(req->arena, struct directory_db);

    if (!directory)
        return &error_no_memory;
    TRY(peer_guard(req, api->admin_key));
    request_note(req, LOG_TEXT("workspace_id", request_param(req, "workspace_id")));
    *directory = directory_db_for(api->pool, req->arena);
    req->principal = directory;
    return NULL;
}

static const struct error *admin_key_in_workspace(struct request *req)
{
    struct tenant_db *tenant = ARENA_NEW(req->arena, struct tenant_db);
    const char *id;

    if (!tenant)
        return &error_no_memory;
    TRY(admin_key(req));
    TRY(record_id(req, "workspace_id", &id));
    TRY(workspace_enter_as_administrator(req->principal, id, tenant));
    req->principal = tenant;
    return NULL;
}

static const struct error *show_user(struct request *req)
{
    struct user_db *db = req->principal;
    const cJSON *workspaces;

    TRY(workspaces_list(db, &workspaces));
    return reply_json(
        req, 200,
        JSON(req->arena, J_TEXT("user_id", db->user_id), J_VALUE("workspaces", workspaces)));
}

#define REPORT "/api/reports/{report_id}"
#define WORKSPACE "/workspaces/{workspace_id}"

const struct route report_public_routes[] = {
    {"GET", "/api/me", user, show_user, NULL},
    {"GET", "/api/reports", user, listing_show, NULL},
    {"POST", "/api/reports", token_holder, reports_start, NULL},
    {"GET", REPORT "/status", user, reports_show_status, NULL},
    {"GET", REPORT "/result", user, reports_show_result, NULL},
    {"GET", REPORT "/csv", user, reports_show_csv, NULL},
    {"POST", REPORT "/cancel", user, reports_cancel, NULL},

    {"POST", "/api" WORKSPACE "/data", workspace_admin, data_load, NULL},
    {"GET", "/api" WORKSPACE "/brands", workspace_viewer, data_list_brands, NULL},
    {"DELETE", "/api" WORKSPACE "/brands/{name}", workspace_admin, data_delete_brand, NULL},

    {"POST", "/api/webhooks/clerk", clerk_guard, clerk_receive, NULL},
    {0},
};

const struct route report_admin_routes[] = {
    {"GET", "/admin/plans", admin_key, admin_list_plans, NULL},
    {"PUT", "/admin/plans/{plan_id}", admin_key, admin_put_plan, NULL},
    {"DELETE", "/admin/plans/{plan_id}", admin_key, admin_delete_plan, NULL},

    {"GET", "/admin/workspaces", admin_key, admin_list_workspaces, NULL},
    {"GET", "/admin" WORKSPACE, admin_key, admin_show_workspace, NULL},
    {"PUT", "/admin" WORKSPACE, admin_key, admin_put_workspace, NULL},
    {"DELETE", "/admin" WORKSPACE, admin_key, admin_delete_workspace, NULL},

    {"GET", "/admin" WORKSPACE "/members", admin_key, admin_list_members, NULL},
    {"PUT", "/admin" WORKSPACE "/members/{user_id}", admin_key, admin_put_member, NULL},
    {"DELETE", "/admin" WORKSPACE "/members/{user_id}", admin_key, admin_delete_member, NULL},
    {"GET", "/admin/staff", admin_key, admin_list_staff, NULL},
    {"PUT", "/admin/staff/{user_id}", admin_key, admin_put_staff, NULL},
    {"DELETE", "/admin/staff/{user_id}", admin_key, admin_delete_staff, NULL},
    {"DELETE", "/admin/users/{user_id}", admin_key, admin_delete_user, NULL},

    {"POST", "/admin" WORKSPACE "/data", admin_key_in_workspace, data_load, NULL},
    {"POST", "/admin" WORKSPACE "/loads/{load_id}/rows", admin_key_in_workspace, data_stage, NULL},
    {"POST", "/admin" WORKSPACE "/loads/{load_id}/commit", admin_key_in_workspace, data_commit,
     NULL},
    {"DELETE", "/admin" WORKSPACE "/loads/{load_id}", admin_key_in_workspace, data_discard, NULL},
    {"GET", "/admin" WORKSPACE "/brands", admin_key_in_workspace, data_list_brands, NULL},
    {"DELETE", "/admin" WORKSPACE "/brands/{name}", admin_key_in_workspace, data_delete_brand,
     NULL},
    {"GET", "/admin" WORKSPACE "/engines", admin_key_in_workspace, data_list_engines, NULL},
    {"DELETE", "/admin" WORKSPACE "/engines/{engine}", admin_key_in_workspace, data_delete_answers,
     NULL},
    {0},
};
