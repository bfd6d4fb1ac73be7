#include "services/gateway/guard/controls_clients.h"

#include "services/gateway/oauth/clients.h"

#define CACHED_MS 3600000

/* A registration never changes, so only a replica's first call for it needs the database. */
static const struct error *registered_redirects(struct request *req, struct arena *arena,
                                                const char *client_id, cJSON **out)
{
    static const char sql[] = "SELECT metadata FROM gateway.clients WHERE id = $1";
    struct db db = {.pool = gateway_of(req)->pool, .arena = arena};
    struct cache *cache = gateway_of(req)->credentials;
    const char *key = list_key(arena, LIST("redirects", client_id));
    const char *uris = cache_get(cache, arena, key);
    uint64_t ticket = cache_ticket(cache);
    const cJSON *metadata = NULL;
    const PGresult *rows;

    if (!uris) {
        TRY(db_query(&db, sql, SQL_ARGS(client_id), &rows));
        if (rows_count(rows))
            TRY(json_parse_object(arena, str_of(row_text(rows, 0, "metadata")), &metadata));
        uris = metadata ? json_print(arena, json_get(metadata, "redirect_uris")) : "[]";
        cache_put(cache, arena, ticket,
                  (struct cache_entry){.key = key, .value = uris, .ttl_ms = CACHED_MS});
    }
    return json_parse_within(arena, str_of(uris), JSON_DEFAULT_LIMITS, out);
}

const struct error *controls_client_is_named(struct request *req, struct arena *arena,
                                             const char *client_id, const cJSON *names, bool *out)
{
    const cJSON *uri;
    cJSON *uris;

    *out = json_has_text(names, client_id);
    if (*out || client_origin(config_of(req), client_id) != CLIENT_REGISTERED)
        return NULL;
    TRY(registered_redirects(req, arena, client_id, &uris));
    *out = json_count(uris) > 0;
    cJSON_ArrayForEach(uri, uris)
        if (!json_has_text(names, text_format(arena, NAMED_BY_REDIRECT "%s", json_text(uri))))
            *out = false;
    return NULL;
}
