/* What the verifier's account page asks of the gateway. Each request has the session's user_id, and
 * reaches only that user's things. */
#include "services/gateway/account/activity.h"
#include "services/gateway/account/agents.h"
#include "services/gateway/account/linked.h"
#include "services/gateway/guard/approvals.h"
#include "services/gateway/identity/users.h"

typedef const struct error *lister(struct request *req, const char *user_id, const cJSON **out);

static const struct error *read_user(struct request *req, const char *const *required,
                                     const cJSON **body, const char **user_id)
{
    static const char sql[] = "SELECT 1 FROM gateway.users WHERE id = $1";
    struct db db = database_for(req);

    TRY(users_read_request(req, required, body, user_id));
    return db_query_row(&db, sql, SQL_ARGS(*user_id), &error_unknown_user, NULL);
}

/* {user_id} -> {items} */
static const struct error *respond_with(struct request *req, lister *list)
{
    const char *user_id;
    const cJSON *items;
    const cJSON *body;

    TRY(read_user(req, LIST("user_id"), &body, &user_id));
    TRY(list(req, user_id, &items));
    return respond_json(req, 200, JSON(req->arena, J_VALUE("items", items)));
}

static const struct error *show_agents(struct request *req)
{
    return respond_with(req, agents_list);
}

static const struct error *show_linked(struct request *req)
{
    return respond_with(req, linked_list);
}

static const struct error *show_approvals(struct request *req)
{
    return respond_with(req, approvals_list_pending);
}

static const struct error *show_activity(struct request *req)
{
    return respond_with(req, activity_list);
}

/* This and the next: {user_id, id} -> {found, linked?} */
static const struct error *disconnect_agent(struct request *req)
{
    const char *user_id;
    const cJSON *reply;
    const cJSON *body;

    TRY(read_user(req, LIST("user_id", "id"), &body, &user_id));
    TRY(agents_disconnect(req, user_id, json_get_text(body, "id"), &reply));
    return respond_json(req, 200, reply);
}

static const struct error *disconnect_linked(struct request *req)
{
    cJSON *outcomes = json_new_array(req->arena);
    const char *user_id;
    const cJSON *body;

    TRY(read_user(req, LIST("user_id", "id"), &body, &user_id));
    if (db_is_uuid(json_get_text(body, "id")))
        TRY(linked_revoke(req, user_id, LIST(json_get_text(body, "id")), outcomes));
    return respond_json(
        req, 200,
        JSON(req->arena, J_BOOL("found", json_count(outcomes) > 0), J_VALUE("linked", outcomes)));
}

const struct route account_routes[] = {
    {"POST", "/internal/account/agents", verifier_only, show_agents, NULL},
    {"POST", "/internal/account/linked", verifier_only, show_linked, NULL},
    {"POST", "/internal/account/approvals", verifier_only, show_approvals, NULL},
    {"POST", "/internal/account/activity", verifier_only, show_activity, NULL},
    {"POST", "/internal/account/agents/disconnect", verifier_only, disconnect_agent, NULL},
    {"POST", "/internal/account/linked/disconnect", verifier_only, disconnect_linked, NULL},
    {0},
};
