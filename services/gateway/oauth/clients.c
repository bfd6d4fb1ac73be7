#include "services/gateway/oauth/clients.h"

#include <string.h>

#include "services/gateway/oauth/client_documents.h"
#include "services/gateway/oauth/errors.h"
#include "services/gateway/oauth/redirect_uri.h"

#define MAX_ID_BYTES 512

enum client_origin client_origin(const struct config *config, const char *id)
{
    if (config_client(config, id))
        return CLIENT_LISTED;
    return text_starts_with(id, "https://") ? CLIENT_DOCUMENTED : CLIENT_REGISTERED;
}

const char *client_origin_name(const struct config *config, const char *id)
{
    static const char *const origins[] = {
        [CLIENT_LISTED] = "listed",
        [CLIENT_DOCUMENTED] = "documented",
        [CLIENT_REGISTERED] = "registered",
    };

    return origins[client_origin(config, id)];
}

bool client_is_banished(const struct config *config, const char *id)
{
    enum client_origin origin = client_origin(config, id);

    return (origin == CLIENT_DOCUMENTED && !config->oauth.metadata_documents) ||
           (origin == CLIENT_REGISTERED && !text_starts_with(id, REGISTERED_CLIENT_PREFIX));
}

static struct client from_config(struct arena *arena, const struct listed_client *listed)
{
    return (struct client){
        .id = listed->id,
        .name = listed->name,
        .redirect_uris = listed->redirect_uris,
        .gets_refresh_tokens = true,
        .may_be_public = !listed->secret.reveal && !listed->jwks_uri,
        .secret_digest = listed->secret.reveal ? secret_digest(arena, listed->secret) : NULL,
        .keys_url = listed->jwks_uri,
    };
}

static struct client from_metadata(struct arena *arena, const char *id, const cJSON *metadata)
{
    return (struct client){
        .id = id,
        .name = json_get_text(metadata, "client_name"),
        .redirect_uris = json_text_list(arena, json_get(metadata, "redirect_uris")),
        .gets_refresh_tokens = json_has_text(json_get(metadata, "grant_types"), "refresh_token"),
        .may_be_public = text_equal(json_get_text(metadata, "token_endpoint_auth_method"), "none"),
        .keys_url = json_get_text(metadata, "jwks_uri"),
        .keys = json_get(metadata, "jwks"),
    };
}

static const struct error *find_registered(struct request *req, const char *id, struct client *out)
{
    static const char sql[] = "SELECT metadata, secret_digest, address FROM gateway.clients"
                              " WHERE id = $1 AND expires_at > now()";
    struct db db = database_for(req);
    const cJSON *metadata;
    const PGresult *rows;

    TRY(db_query(&db, sql, SQL_ARGS(id), &rows));
    if (!rows_count(rows))
        return error_say(req->arena, &oauth_invalid_client,
                         "The client_id is unknown or has expired. Register again.");
    TRY(json_parse_object(req->arena, str_of(row_text(rows, 0, "metadata")), &metadata));
    *out = from_metadata(req->arena, id, metadata);
    out->secret_digest = row_text(rows, 0, "secret_digest");
    out->is_stranger = row_text(rows, 0, "address") != NULL;
    return NULL;
}

const struct error *clients_find(struct request *req, const char *id, enum client_purpose purpose,
                                 struct client *out)
{
    const struct config *config = config_of(req);
    struct client_document document;

    if (!text_is_printable(id) || strlen(id) > MAX_ID_BYTES)
        return error_say(req->arena, &oauth_invalid_client,
                         "A client_id of at most %d ASCII characters is needed.", MAX_ID_BYTES);
    switch (client_origin(config, id)) {
    case CLIENT_LISTED:
        *out = from_config(req->arena, config_client(config, id));
        break;
    case CLIENT_DOCUMENTED:
        TRY(client_documents_get(req, id, purpose, &document));
        *out = from_metadata(req->arena, id, document.metadata);
        out->is_stranger = document.is_stranger;
        break;
    case CLIENT_REGISTERED:
        TRY(find_registered(req, id, out));
        break;
    }
    request_note(req, LOG_TEXT("client", id));
    return NULL;
}

const struct error *clients_check_listed(const struct config *config)
{
    for (const struct listed_client *client = config->clients; client->id; client++) {
        const cJSON *uris = json_get(client->written, "redirect_uris");
        const cJSON *uri;

        cJSON_ArrayForEach(uri, uris) {
            const struct error *error = redirect_uri_check(config->document.arena, json_text(uri),
                                                           config->oauth.redirect_schemes);

            if (error)
                return config_document_error(&config->document, uri, "%s", error->message);
        }
    }
    return NULL;
}
