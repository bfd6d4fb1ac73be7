#include "services/gateway/admin/users.h"

#include "services/gateway/account/linked.h"
#include "services/gateway/admin/connections.h"
#include "services/gateway/admin/names.h"
#include "services/gateway/admin/records.h"
#include "services/gateway/admin/switches.h"
#include "services/gateway/guard/controls_keys.h"
#include "services/gateway/identity/connections.h"

/* clang-format off */
#define USER_RECORD                                                                             \
    "json_build_object('id', u.id, 'subject', u.subject, 'email', u.email, 'name', u.name,"     \
    " 'issuer', u.issuer,"                                                                      \
    " 'connections', (SELECT count(*) FROM gateway.connections c"                               \
    "  WHERE c.user_id = u.id AND " CONNECTION_IS_LIVE "),"                                     \
    " 'is_suspended', EXISTS (SELECT FROM gateway.switches WHERE user_id = u.id AND kind = 'user')," \
    " 'signed_in_at', " SQL_TIME("u.signed_in_at") ")"
/* clang-format on */

const struct error *admin_list_users(struct request *req)
{
    static const char sql[] = SQL_PAGE(USER_RECORD, "u",
                                       "gateway.users u WHERE ($4::text IS NULL OR u.subject = $4)"
                                       " AND ($5::text IS NULL OR lower(u.email) = lower($5))");
    struct action action;

    TRY(action_open(req, LIST("subject", "email", PAGE_FIELDS), NULL, &action));
    return records_reply(
        &action, "users", sql,
        SQL_ARGS(form_get(&action.query, "subject"), form_get(&action.query, "email")));
}

static const struct error *open_on_user(struct request *req, struct action *action)
{
    TRY(action_open(req, NULL, NULL, action));
    return names_user(action, "user", &action->user_id);
}

const struct error *admin_show_user(struct request *req)
{
    static const char sql[] = "SELECT " USER_RECORD " AS record FROM gateway.users u WHERE id = $1";
    struct action action;
    const PGresult *rows;

    TRY(open_on_user(req, &action));
    TRY(db_query_row(&action.db, sql, SQL_ARGS(action.user_id), action_no_such(&action, "user"),
                     &rows));
    return record_reply(&action, rows);
}

static const struct error *record(struct action *action, const char *name, cJSON *detail)
{
    return action_audit(action, (struct audit_event){.action = name, .user_id = action->user_id},
                        detail);
}

static const struct error *end_connections(struct action *action)
{
    int64_t count;

    TRY(connections_revoke_of_user(action, action->user_id, &count));
    TRY(record(action, "admin.user.revoke", JSON(action->arena, J_INT("revoked", count))));
    return respond_json(action->req, 200, JSON(action->arena, J_INT("revoked", count)));
}

/* After the connections, which need no other service, so that an outage leaves no agent running. */
static const struct error *revoke_linked_accounts(struct action *action, bool for_good)
{
    const struct error *error = linked_revoke_all(action->req, action->user_id, for_good);

    if (!error)
        return NULL;
    return error_say(action->arena, error_wrap(action->arena, &error_unavailable, error),
                     "The user's connections have ended, but their linked accounts could not be "
                     "revoked. Repeat this request to finish.");
}

const struct error *admin_revoke_user(struct request *req)
{
    struct action action;

    TRY(open_on_user(req, &action));
    TRY(action_commit(&action, end_connections));
    return revoke_linked_accounts(&action, false);
}

/* The suspension keeps them from connecting again in the meantime. */
static const struct error *shut_out(struct action *action)
{
    int64_t count;

    TRY(switches_suspend_user(action, action->user_id, "Being erased"));
    return connections_revoke_of_user(action, action->user_id, &count);
}

static const struct error *erase(struct action *action)
{
    static const char sql[] =
        "WITH erased AS (DELETE FROM gateway.users WHERE id = $1 RETURNING id)"
        " INSERT INTO gateway.revocations (owner)"
        " SELECT id::text FROM erased UNION ALL SELECT '" CONTROL_FORGET_PROFILES "' FROM erased";

    TRY(audit_erase_user(&action->db, action->user_id));
    TRY(db_query_row(&action->db, sql, SQL_ARGS(action->user_id), action_no_such(action, "user"),
                     NULL));
    TRY(record(action, "admin.user.erase", NULL));
    return respond_empty(action->req, 204);
}

/* The user's row goes last, since a repeat finds them by it. */
const struct error *admin_erase_user(struct request *req)
{
    struct action action;

    TRY(open_on_user(req, &action));
    TRY(action_commit(&action, shut_out));
    TRY(revoke_linked_accounts(&action, true));
    return action_commit(&action, erase);
}
