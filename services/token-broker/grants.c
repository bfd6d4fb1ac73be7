#include "services/token-broker/grants.h"

#include "common/http/peer.h"
#include "services/token-broker/registrations.h"
#include "services/token-broker/revocations.h"

#define MAX_LISTED "100"
#define HELD_BY_USER " FROM broker.grants WHERE user_id = $1 AND sealed_tokens IS NOT NULL"

struct removal {
    const struct broker *broker;
    struct db db;
    const char *user_id;
    const char *grant_id; /* NULL for all */
    cJSON *removed;
};

static const struct error *read_user(struct request *req, const cJSON **body, const char **user_id)
{
    TRY(peer_read(req, LIST("user_id"), body));
    *user_id = json_get_text(*body, "user_id");
    if (!db_is_uuid(*user_id))
        return error_say(req->arena, &error_invalid, "The user_id is not a UUID.");
    request_note(req, LOG_TEXT("user", *user_id));
    return NULL;
}

static cJSON *describe(struct arena *arena, const PGresult *rows, size_t row)
{
    return JSON(arena, J_TEXT("provider", row_text(rows, row, "provider")),
                J_TEXT("tenant", row_text(rows, row, "tenant")),
                J_TEXT("tenant_claim", row_text(rows, row, "tenant_claim")));
}

const struct error *grants_list(struct request *req)
{
    /* clang-format off */
    static const char sql[] =
        "SELECT id, provider, tenant, tenant_claim, left(scopes, 1000) AS scopes, "
        SQL_MS("created_at") " AS created_at_ms" HELD_BY_USER
        " ORDER BY created_at DESC LIMIT " MAX_LISTED;
    /* clang-format on */
    struct arena *arena = req->arena;
    struct db db = database_for(req);
    cJSON *grants = json_new_array(arena);
    const PGresult *rows;
    const char *user_id;
    const cJSON *body;

    TRY(read_user(req, &body, &user_id));
    TRY(db_query(&db, sql, SQL_ARGS(user_id), &rows));
    for (size_t row = 0; row < rows_count(rows); row++) {
        cJSON *grant = describe(arena, rows, row);

        json_add(arena, grant, J_TEXT("id", row_text(rows, row, "id")));
        json_add(arena, grant, J_TEXT("scopes", row_text(rows, row, "scopes")));
        json_add(arena, grant, J_INT("created_at_ms", row_int(rows, row, "created_at_ms")));
        json_add(arena, grants, J_VALUE(NULL, grant));
    }
    return respond_json(req, 200, JSON(arena, J_VALUE("grants", grants)));
}

static const struct error *queue_revocations(struct removal *removal, const PGresult *rows)
{
    struct arena *arena = removal->db.arena;

    for (size_t row = 0; row < rows_count(rows); row++) {
        struct revocation revocation = {
            .user_id = removal->user_id,
            .tenant = row_text(rows, row, "tenant"),
            .tenant_claim = row_text(rows, row, "tenant_claim"),
        };
        cJSON *grant = describe(arena, rows, row);
        const char *id = NULL;

        TRY(registrations_find(removal->broker, &removal->db, row_text(rows, row, "provider"),
                               &revocation.provider));
        if (vault_open_row(removal->broker, arena, revocation.provider, rows, row,
                           &revocation.tokens))
            TRY(revocations_add(removal->broker, &removal->db, revocation, &id));
        json_add(arena, grant, J_TEXT("revocation", id));
        json_add(arena, removal->removed, J_VALUE(NULL, grant));
    }
    return error_if_arena_failed(arena);
}

/* In both of these, flows go first and in a statement of their own. One that is being stored holds
 * its row, so by the next statement its grant is there to see, or never will be. */

static const struct error *remove_one(struct removal *removal)
{
    static const char flows[] = "DELETE FROM broker.flows WHERE (user_id, tenant, provider) IN"
                                " (SELECT user_id, tenant, provider" HELD_BY_USER " AND id = $2)";
    static const char held[] =
        "SELECT " VAULT_IDENTITY_COLUMNS ", sealed_tokens" HELD_BY_USER " AND id = $2 FOR UPDATE";
    /* The row stays, as for any dropped grant: its new version fences off a refresh under way. */
    static const char drop[] =
        "UPDATE broker.grants SET sealed_tokens = NULL, version = version + 1, refreshed_at = now(),"
        " lease_until = NULL WHERE user_id = $1 AND id = $2 AND sealed_tokens IS NOT NULL";
    struct sql_args args = SQL_ARGS(removal->user_id, removal->grant_id);
    const PGresult *rows;

    TRY(db_query(&removal->db, flows, args, NULL));
    TRY(db_query(&removal->db, held, args, &rows));
    if (!rows_count(rows))
        return NULL;
    TRY(db_query(&removal->db, drop, args, NULL));
    return queue_revocations(removal, rows);
}

static const struct error *remove_all(struct removal *removal)
{
    static const char flows[] = "DELETE FROM broker.flows WHERE user_id = $1";
    static const char rest[] =
        "WITH links AS (DELETE FROM broker.links WHERE user_id = $1),"
        " confirmations AS (DELETE FROM broker.confirmations WHERE user_id = $1),"
        " gone AS (DELETE FROM broker.grants WHERE user_id = $1 RETURNING *)"
        " SELECT " VAULT_IDENTITY_COLUMNS
        ", sealed_tokens FROM gone WHERE sealed_tokens IS NOT NULL";
    const PGresult *rows;

    TRY(db_query(&removal->db, flows, SQL_ARGS(removal->user_id), NULL));
    TRY(db_query(&removal->db, rest, SQL_ARGS(removal->user_id), &rows));
    return queue_revocations(removal, rows);
}

static const struct error *remove_grants(struct request *req, const char *user_id,
                                         const char *grant_id)
{
    const struct broker *broker = broker_of(req);
    struct removal removal = {
        .broker = broker,
        .db = database_for(req),
        .user_id = user_id,
        .grant_id = grant_id,
        .removed = json_new_array(req->arena),
    };

    TRY(db_begin(&removal.db));
    TRY(db_finish(&removal.db, grant_id ? remove_one(&removal) : remove_all(&removal)));
    return respond_json(req, 200, JSON(req->arena, J_VALUE("grants", removal.removed)));
}

const struct error *grants_disconnect(struct request *req)
{
    const char *user_id;
    const cJSON *body;

    TRY(read_user(req, &body, &user_id));
    if (!db_is_uuid(json_get_text(body, "id")))
        return error_say(req->arena, &error_invalid, "The id is not a UUID.");
    return remove_grants(req, user_id, json_get_text(body, "id"));
}

/* Committed before the removal, so a grant that is being stored meets one or the other. It outlasts
 * a link that is made late, and a flow that starts as that link expires. */
static const struct error *refuse_new_grants(struct request *req, const char *user_id)
{
    static const char sql[] =
        "INSERT INTO broker.erasures (user_id, expires_at)"
        " VALUES ($1, now() + interval '1 day' + $2 * interval '2 seconds')"
        " ON CONFLICT (user_id) DO UPDATE SET expires_at = excluded.expires_at";
    const struct broker *broker = broker_of(req);
    struct db db = database_for(req);

    return db_query(
        &db, sql, SQL_ARGS(user_id, text_from_int(req->arena, broker->config->seconds.flow)), NULL);
}

const struct error *grants_erase(struct request *req)
{
    const char *user_id;
    const cJSON *body;

    TRY(read_user(req, &body, &user_id));
    if (json_get_bool_or(body, "for_good", false))
        TRY(refuse_new_grants(req, user_id));
    return remove_grants(req, user_id, NULL);
}
