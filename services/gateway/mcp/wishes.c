#include "services/gateway/mcp/wishes.h"

#include "services/gateway/mcp/signals.h"
#include "services/gateway/tools/waiting.h"

#define MAX_SESSIONS "32" /* of a connection; those with a stream are the last to make room */
#define EXPIRY "now() + interval '7 days'"
#define APPLY_MS 2000
#define APPLY_POLL_MS 50

#define COLUMNS "log_level, resources, stream, version"
/* Sets a column of a new row to $3, or of an old one to `value`. */
#define UPSERT(column, value, condition)                                                       \
    "WITH surplus AS (DELETE FROM gateway.client_sessions WHERE key = ANY (ARRAY("             \
    " SELECT key FROM gateway.client_sessions WHERE connection_id = $2 AND key <> $1"          \
    " ORDER BY stream IS NULL, expires_at DESC OFFSET " MAX_SESSIONS " - 1)))"                 \
    " INSERT INTO gateway.client_sessions AS s (key, connection_id, " column ", expires_at)"   \
    " VALUES ($1, $2, $3, " EXPIRY ") ON CONFLICT (key) DO UPDATE SET " column " = " value "," \
    " version = s.version + 1, expires_at = excluded.expires_at"                               \
    " WHERE " condition " RETURNING " COLUMNS

const struct error error_too_many_subscriptions =
    ERROR_KIND(200, "too_many_subscriptions",
               "At most " TEXT_OF(WISHES_MAX_RESOURCES) " resources can be subscribed to at once.");

const char *wishes_key(const struct mcp_message *m)
{
    return signal_key(m, "wishes");
}

static const struct error *query(const struct mcp_message *m, const char *sql, struct sql_args args,
                                 struct wishes *out)
{
    struct db db = database_for(m->req);
    const PGresult *rows;

    *out = (struct wishes){0};
    TRY(db_query(&db, sql, args, &rows));
    if (!rows_count(rows))
        return NULL;
    out->log_level = row_text(rows, 0, "log_level");
    out->stream = row_text(rows, 0, "stream");
    out->version = row_int(rows, 0, "version");
    return json_parse_object(db.arena, str_of(row_text(rows, 0, "resources")), &out->resources);
}

const struct error *wishes_read(const struct mcp_message *m, struct wishes *out)
{
    static const char sql[] = "SELECT " COLUMNS " FROM gateway.client_sessions WHERE key = $1";

    return query(m, sql, SQL_ARGS(wishes_key(m)), out);
}

/* A client counts on what happens after its answer being reported. */
static void await_stream(const struct mcp_message *m, const struct wishes *changed)
{
    static const char sql[] = "SELECT 1 FROM gateway.client_sessions"
                              " WHERE key = $1 AND stream = $2 AND applied < $3";
    struct waiting_place *place = changed->stream ? waiting_enter(m->req, m->caller) : NULL;
    const char *version = text_from_int(m->req->arena, changed->version);
    int64_t deadline_ms = clock_ms() + APPLY_MS;
    struct db db = database_for(m->req);
    const PGresult *rows;

    while (place && waiting_pause(APPLY_POLL_MS, deadline_ms) &&
           !db_query(&db, sql, SQL_ARGS(wishes_key(m), changed->stream, version), &rows) &&
           rows_count(rows))
        continue;
    waiting_leave(place);
}

const struct error *wishes_set_level(const struct mcp_message *m, const char *level)
{
    static const char sql[] = UPSERT("log_level", "$3", "true");
    struct wishes wishes;

    TRY(query(m, sql, SQL_ARGS(wishes_key(m), m->caller->connection_id, level), &wishes));
    await_stream(m, &wishes);
    return NULL;
}

const struct error *wishes_add_resource(const struct mcp_message *m, const char *uri,
                                        const cJSON *resource)
{
    static const char sql[] =
        UPSERT("resources", "s.resources || $3",
               "(SELECT count(*) FROM jsonb_object_keys(s.resources || $3)) <= " TEXT_OF(
                   WISHES_MAX_RESOURCES));
    const char *added = json_print(m->req->arena, JSON(m->req->arena, J_VALUE(uri, resource)));
    struct wishes wishes;

    TRY(query(m, sql, SQL_ARGS(wishes_key(m), m->caller->connection_id, added), &wishes));
    if (!wishes.version)
        return &error_too_many_subscriptions;
    await_stream(m, &wishes);
    return NULL;
}

const struct error *wishes_drop_resource(const struct mcp_message *m, const char *uri)
{
    static const char sql[] =
        "UPDATE gateway.client_sessions SET resources = resources - $2::text, version = version + 1"
        " WHERE key = $1 RETURNING " COLUMNS;
    struct wishes wishes;

    TRY(query(m, sql, SQL_ARGS(wishes_key(m), uri), &wishes));
    await_stream(m, &wishes);
    return NULL;
}

const struct error *wishes_forget(const struct mcp_message *m)
{
    static const char sql[] = "DELETE FROM gateway.client_sessions WHERE key = $1";
    struct db db = database_for(m->req);

    return db_query(&db, sql, SQL_ARGS(wishes_key(m)), NULL);
}

const struct error *wishes_claim_stream(const struct mcp_message *m, struct wishes *out)
{
    static const char sql[] = UPSERT("stream", "$3", "true");

    return query(m, sql, SQL_ARGS(wishes_key(m), m->caller->connection_id, m->req->id), out);
}

const struct error *wishes_confirm(const struct mcp_message *m, int64_t version)
{
    static const char sql[] =
        "UPDATE gateway.client_sessions SET applied = $3 WHERE key = $1 AND stream = $2";
    struct db db = database_for(m->req);

    return db_query(&db, sql, SQL_ARGS(wishes_key(m), m->req->id, text_from_int(db.arena, version)),
                    NULL);
}

const struct error *wishes_release_stream(const struct mcp_message *m)
{
    static const char sql[] =
        "UPDATE gateway.client_sessions SET stream = NULL WHERE key = $1 AND stream = $2";
    struct db db = database_for(m->req);

    return db_query(&db, sql, SQL_ARGS(wishes_key(m), m->req->id), NULL);
}
