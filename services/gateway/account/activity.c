#include "services/gateway/account/activity.h"

#include "common/base/utf8.h"
#include "services/gateway/audit/audit.h"

#define MAX_OF_EACH_KIND 20
#define MAX_TOOL_BYTES 128
#define MAX_ARGUMENT_BYTES 240

static const char *shortened(struct arena *arena, const char *text, size_t max_bytes)
{
    struct str whole = str_of(text);

    return whole.len <= max_bytes
               ? text
               : text_format(arena, "%s…", str_copy(arena, utf8_prefix(whole, max_bytes)));
}

/* Connections are kept for a while after they end, and so are their names. */
static const struct error *read_client_names(struct request *req, const char *user_id,
                                             const cJSON *events, const PGresult **out)
{
    static const char sql[] = "SELECT id, client_name FROM gateway.connections"
                              " WHERE user_id = $1 AND id = ANY (string_to_array($2, ',')::uuid[])";
    struct buf ids = buf_new(req->arena);
    struct db db = database_for(req);
    const cJSON *event;

    cJSON_ArrayForEach(event, events)
        if (db_is_uuid(json_get_text(event, "connection_id")))
            buf_format(&ids, "%s%s", ids.len ? "," : "", json_get_text(event, "connection_id"));
    return db_query(&db, sql, SQL_ARGS(user_id, buf_text(&ids)), out);
}

static const char *client_name_of(const cJSON *event, const PGresult *names)
{
    for (size_t row = 0; row < rows_count(names); row++)
        if (text_equal(row_text(names, row, "id"), json_get_text(event, "connection_id")))
            return row_text(names, row, "client_name");
    return json_get_text(json_get(event, "detail"), "client_name");
}

static const cJSON *describe(struct arena *arena, const cJSON *event, const PGresult *names)
{
    return JSON(
        arena, J_VALUE("action", json_get(event, "action")),
        J_VALUE("outcome", json_get(event, "outcome")), J_VALUE("actor", json_get(event, "actor")),
        J_VALUE("time", json_get(event, "time")), J_VALUE("tenant", json_get(event, "tenant")),
        J_TEXT("client_name", client_name_of(event, names)),
        J_TEXT("provider", json_get_text(json_get(event, "detail"), "provider")),
        J_TEXT("tool", shortened(arena, json_get_text(event, "tool"), MAX_TOOL_BYTES)),
        J_TEXT("arguments",
               shortened(arena, json_get_text(event, "arguments"), MAX_ARGUMENT_BYTES)));
}

const struct error *activity_list(struct request *req, const char *user_id, const cJSON **out)
{
    cJSON *list = json_new_array(req->arena);
    const PGresult *names;
    const cJSON *events;
    const cJSON *event;

    TRY(audit_recent(req, user_id, MAX_OF_EACH_KIND, &events));
    TRY(read_client_names(req, user_id, events, &names));
    cJSON_ArrayForEach(event, events)
        json_add(req->arena, list, J_VALUE(NULL, describe(req->arena, event, names)));
    *out = list;
    return NULL;
}
