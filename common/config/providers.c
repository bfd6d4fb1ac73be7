#include "common/config/sections.h"

static const char *const default_scopes[] = {"openid", "profile", "email", NULL};

static struct oauth_client read_oauth_client(struct reader *r, const cJSON *entry,
                                             enum config_reader owner, const char *redirect_uri)
{
    return (struct oauth_client){
        .issuer.url = read_url(r, json_get(entry, "issuer"), URL_SECURE),
        .issuer.internal_url = read_url(r, json_get(entry, "internal_url"), URL_HTTP),
        .id = read_text(r, json_get(entry, "client_id"), NULL),
        .secret = read_secret(r, json_get(entry, "client_secret"), owner),
        .redirect_uri = redirect_uri,
        .scopes = read_list(r, json_get(entry, "scopes"), default_scopes),
        .resource = read_text(r, json_get(entry, "resource"), NULL),
        .authorize_params = read_map(r, json_get(entry, "authorize_params")),
    };
}

static void require_openid(struct reader *r, const cJSON *entry, const struct oauth_client *client)
{
    if (!list_contains(client->scopes, "openid"))
        reader_fail(r, json_get(entry, "scopes"),
                    "add openid to these scopes: the ID token says who the user is");
}

void read_source(struct reader *r, const struct config *config, const cJSON *entry, void *out)
{
    const char *callback = text_format(r->arena, "/auth/signin/%s/callback", entry->string);
    const cJSON *verifier = json_get(entry, "verifier");
    struct user_source *source = out;

    *source = (struct user_source){
        .name = entry->string,
        .client =
            read_oauth_client(r, entry, CONFIG_FOR_VERIFIER, read_public_link(r, config, callback)),
        .subject_claim = read_text(r, json_get(entry, "subject_claim"), "sub"),
        .verifier.url = read_url(r, json_get(verifier, "url"), URL_LINK),
        .verifier.key = read_secret(r, json_get(verifier, "key"), CONFIG_FOR_VERIFIER),
    };
    require_openid(r, entry, &source->client);
}

void read_provider(struct reader *r, const struct config *config, const cJSON *entry, void *out)
{
    const char *callback = text_format(r->arena, "/auth/callback/%s", entry->string);
    const struct user_source *source = read_source_name(r, config, json_get(entry, "user_source"));
    struct provider *provider = out;

    *provider = (struct provider){
        .name = entry->string,
        .title = read_text(r, json_get(entry, "title"), source ? config->name : entry->string),
        .client =
            read_oauth_client(r, entry, CONFIG_FOR_BROKER, read_public_link(r, config, callback)),
        .tied_to = source,
        .subject_claim =
            read_text(r, json_get(entry, "subject_claim"), source ? source->subject_claim : "sub"),
        .recheck_seconds = (int)json_get_int_or(entry, "recheck_seconds", 3600),
    };
    if (source)
        require_openid(r, entry, &provider->client);
}
