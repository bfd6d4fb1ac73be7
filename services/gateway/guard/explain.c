/* Why a live connection sees the tools that it does, and may or may not call them. */
#include "common/base/utf8.h"
#include "services/gateway/guard/rules.h"
#include "services/gateway/guard/visibility.h"
#include "services/gateway/identity/connections.h"

#define MAX_BODY_BYTES (64 * KIB)
#define MAX_QUOTED_NAME_CHARS 64

static const struct error error_no_connection =
    ERROR_KIND(404, "not_found", "There is no live connection with this id.");

static const struct error *load_caller(struct request *req, struct caller *out)
{
    /* clang-format off */
    static const char sql[] =
        "SELECT c.id, c.user_id, u.subject, c.claims, c.scopes, c.is_read_only, " CONNECTION_TERMS
        ", " SQL_MS("c.signed_in_at") " AS signed_in_at"
        " FROM gateway.connections c JOIN gateway.users u ON u.id = c.user_id"
        " WHERE c.id = $1 AND " CONNECTION_IS_LIVE;
    /* clang-format on */
    const char *id = request_param(req, "connection");
    struct db db = database_for(req);
    const PGresult *rows;

    if (!db_is_uuid(id))
        return &error_no_connection;
    TRY(db_query_row(&db, sql, SQL_ARGS(id), &error_no_connection, &rows));
    *out = (struct caller){
        .endpoint = connection_endpoint(config_of(req), row_as_json(req->arena, rows, 0)),
        .connection_id = row_text(rows, 0, "id"),
        .user_id = row_text(rows, 0, "user_id"),
        .subject = row_text(rows, 0, "subject"),
        .claims = row_text(rows, 0, "claims"),
        .tenant = row_text(rows, 0, "tenant"),
        .tenant_kind = row_text(rows, 0, "tenant_kind"),
        .client_id = row_text(rows, 0, "client_id"),
        .scopes = row_text(rows, 0, "scopes"),
        .chose_read_only = text_equal(row_text(rows, 0, "is_read_only"), "t"),
        .signed_in_at_ms = row_int(rows, 0, "signed_in_at"),
    };
    return out->endpoint ? NULL : &error_no_connection;
}

static bool is_asked_about(const struct call *call, const struct tool *tool)
{
    return !call->name || text_equal(call->name, tool->name) ||
           text_equal(call->name, tool->traits.name);
}

static bool names_anything(const struct call *call)
{
    size_t count;
    const struct tool *tools =
        catalog_entries(gateway_of(call->req)->catalog, call->caller->endpoint, &count);

    for (size_t i = 0; i < count; i++)
        if (is_asked_about(call, &tools[i]))
            return true;
    return false;
}

static const struct error *read_question(struct request *req, struct call *call)
{
    const cJSON *body;

    TRY(request_json_object(req, (struct body_limit){MAX_BODY_BYTES, NULL}, &body));
    call->name = json_get_text(body, "tool");
    call->arguments = json_get(body, "arguments");
    if (json_count(body) != (call->name ? 1U : 0U) + (cJSON_IsObject(call->arguments) ? 1U : 0U))
        return error_say(req->arena, &error_invalid,
                         "The body may have only tool, which is text, and arguments, an object.");
    if (call->name && !names_anything(call))
        return error_say(req->arena, &error_not_found, "The endpoint %s has no tool named %s.",
                         call->caller->endpoint->name,
                         utf8_label(req->arena, call->name, MAX_QUOTED_NAME_CHARS));
    return NULL;
}

static const struct error *explain_tool(struct call *call, const struct rule_facts *facts,
                                        const struct tool *tool, bool is_visible, cJSON *list)
{
    const char *hider = tool->writes && visibility_only_reads(call) ? "read_only" : "hook";
    struct rule_inquiry inquiry = {rules_view_of(tool), is_visible ? NULL : hider,
                                   call->name != NULL};
    const cJSON *explained;

    TRY(rules_explain(config_of(call->req)->rules, facts, inquiry, &explained));
    json_add(call->arena, list, J_VALUE(NULL, explained));
    return NULL;
}

static const struct error *explain_tools(struct call *call, cJSON *list)
{
    size_t count;
    const struct tool *tools =
        catalog_tools(gateway_of(call->req)->catalog, call->caller->endpoint, &count);
    struct rule_facts facts;
    struct item_sight sight;
    bool *visible;

    TRY(visibility_list(call, &visible));
    TRY(visibility_list_items(call, &sight));
    TRY(rules_facts_of(call, RULES_SHOW_OR_HIDE, &facts));
    for (size_t i = 0; i < count; i++)
        if (is_asked_about(call, &tools[i]))
            TRY(explain_tool(call, &facts, &tools[i], visible[i], list));
    for (size_t i = 0; i < sight.count; i++)
        if (is_asked_about(call, &sight.items[i]))
            TRY(explain_tool(call, &facts, &sight.items[i], sight.visible[i], list));
    return NULL;
}

static const struct error *explain_connection(struct request *req)
{
    struct caller caller;
    struct call call = {
        .req = req, .arena = req->arena, .caller = &caller, .deadline_ms = call_deadline(req)};
    cJSON *tools = json_new_array(req->arena);
    const struct error *error;

    TRY(load_caller(req, &caller));
    TRY(read_question(req, &call));
    error = explain_tools(&call, tools);
    /* Its 401 would seem to be about the admin key. */
    if (error_is(error, &error_invalid_token))
        return &error_no_connection;
    if (error)
        return error_say(req->arena, error_wrap(req->arena, &error_unavailable, error),
                         "A profile or an access hook could not be reached. Try again shortly.");
    return respond_json(
        req, 200,
        JSON(req->arena, J_TEXT("endpoint", caller.endpoint->name), J_VALUE("tools", tools)));
}

const struct route explain_routes[] = {
    {"POST", "/admin/connections/{connection}/explain", admin_only, explain_connection, NULL},
    {0},
};
