#include "services/token-broker/links.h"

#include "common/http/peer.h"
#include "services/token-broker/terms.h"
#include "services/token-broker/vault.h"

static const struct error error_link_expired = ERROR_KIND(
    410, "link_expired",
    "This link has expired. Ask your assistant to try again, and it will give you a new one.");

const struct error *links_create(struct request *req)
{
    /* Repeated calls get the same link, so the table holds one row for each missing grant. */
    static const char sql[] =
        "INSERT INTO broker.links AS old (id, user_id, tenant, provider, endpoint, terms,"
        " expires_at) VALUES ($1, $2, $3, $4, $5, $6, now() + $7 * interval '1 second')"
        " ON CONFLICT (user_id, tenant, provider, endpoint, terms) DO UPDATE"
        " SET expires_at = excluded.expires_at,"
        " id = CASE WHEN old.expires_at > now() THEN old.id ELSE excluded.id END RETURNING id";
    const struct config *config = broker_of(req)->config;
    const PGresult *rows;
    struct vault vault;
    const cJSON *body;
    const char *url;

    TRY(peer_read(req, LIST("endpoint"), &body));
    TRY(vault_for_request(req, body, &vault));
    TRY(db_query(&vault.db, sql,
                 SQL_ARGS(random_id(req->arena), vault.user_id, vault.tenant, vault.provider->name,
                          json_get_text(body, "endpoint"), terms_now(req, body),
                          text_from_int(req->arena, config->seconds.flow)),
                 &rows));
    url = text_format(req->arena, "%s/auth/connect?link=%s", config->public_url,
                      row_text(rows, 0, "id"));
    return respond_json(req, 200, JSON(req->arena, J_TEXT("url", url)));
}

const struct error *links_show(struct request *req)
{
    static const char sql[] = "SELECT user_id, tenant, provider, endpoint, terms FROM broker.links"
                              " WHERE id = $1 AND expires_at > now()";
    struct db db = database_for(req);
    const PGresult *rows;
    const cJSON *body;
    const cJSON *link;

    TRY(peer_read(req, LIST("link"), &body));
    TRY(db_query_row(&db, sql, SQL_ARGS(json_get_text(body, "link")), &error_link_expired, &rows));
    link = row_as_json(req->arena, rows, 0);
    TRY(terms_check(req, link, &error_link_expired, NULL));
    return respond_json(req, 200, link);
}
