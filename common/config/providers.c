#include "common/config/presets.h"
#include "common/config/sections.h"

#define GITHUB_ISSUER "https://github.com/login/oauth"

static const char *const no_scopes[] = {NULL};
static const char *const sign_in_scopes[] = {"openid", "profile", "email", NULL};
static const char *const offline_scopes[] = {"openid", "profile", "email", "offline_access", NULL};

/* By what is written, since for the lock a reference may have no value. */
static bool is_plain(const cJSON *entry)
{
    return json_get(entry, "token_url") != NULL;
}

/* Discovery gives all the endpoints, or else the entry does. A mixture could pair one server's
 * login page with another's token endpoint. */
static void check_endpoints(struct reader *r, const cJSON *entry)
{
    if (!is_plain(entry))
        reader_refuse_keys(r, entry, LIST("authorize_url", "userinfo_url", "revocation_url"),
                           "is for a server without discovery; add token_url too, or remove it");
    else if (!json_get(entry, "authorize_url"))
        reader_fail(r, json_get(entry, "token_url"),
                    "token_url is for a server without discovery; add authorize_url too, or "
                    "remove it");
    else
        reader_refuse_keys(
            r, entry, LIST("preset", "issuer_alias"),
            "is for a server with discovery; remove it, or authorize_url and token_url");
    if (!json_get(entry, "userinfo_url"))
        reader_refuse_keys(r, entry, LIST("userinfo_path"), "needs a userinfo_url");
}

static struct issuer read_issuer(struct reader *r, const cJSON *entry)
{
    struct issuer issuer = {
        .url = read_url(r, json_get(entry, "issuer"), URL_SECURE),
        .internal_url = read_url(r, json_get(entry, "internal_url"), URL_HTTP),
        .alias = read_text(r, json_get(entry, "issuer_alias"), preset_of(entry)->issuer_alias),
        .authorize_url = read_url(r, json_get(entry, "authorize_url"), URL_SECURE),
        .token_url = read_url(r, json_get(entry, "token_url"), URL_SECURE),
        .userinfo_url = read_url(r, json_get(entry, "userinfo_url"), URL_LINK),
        .revocation_url = read_url(r, json_get(entry, "revocation_url"), URL_SECURE),
        .sends_iss = json_get_bool_or(entry, "sends_iss", false),
    };

    if (text_matches(issuer.url, "*/.well-known/*"))
        reader_fail(r, json_get(entry, "issuer"),
                    "this is the discovery document's address; write the issuer that it names");
    /* GitHub sends `iss`, so a wrong guess would fail only at the callback. */
    if (text_starts_with(issuer.token_url, GITHUB_ISSUER "/") && issuer.url &&
        !text_equal(issuer.url, GITHUB_ISSUER))
        reader_fail(r, json_get(entry, "issuer"), "GitHub's issuer is " GITHUB_ISSUER);
    check_endpoints(r, entry);
    return issuer;
}

static struct oauth_dialect read_dialect(struct reader *r, const cJSON *entry)
{
    const struct preset *preset = preset_of(entry);
    const char *method = json_get_text(entry, "client_auth");
    const char *scope_param = json_get_text(entry, "scope_param");
    const cJSON *twice = json_get(json_get(entry, "authorize_params"), str_of(scope_param).data);

    if (twice)
        reader_fail(r, twice, "this is the scope_param; list its values under scopes");
    return (struct oauth_dialect){
        .client_auth = text_equal(method, "basic")  ? OAUTH_AUTH_BASIC
                       : text_equal(method, "body") ? OAUTH_AUTH_BODY
                                                    : preset->client_auth,
        .scope_param = scope_param,
        .scope_delimiter = json_get_text(entry, "scope_delimiter"),
        .switch_prompt = json_get_text_or(entry, "switch_prompt", preset->switch_prompt),
        .token_path = json_get_text(entry, "token_path"),
        .userinfo_path = json_get_text(entry, "userinfo_path"),
        .invalid_grant_errors = read_list(r, json_get(entry, "invalid_grant_errors"), NULL),
        .empty_400_is_invalid_grant = json_get_bool_or(entry, "empty_400_is_invalid_grant", false),
        .without_pkce = !json_get_bool_or(entry, "pkce", true),
        .without_consent_prompt = !json_get_bool_or(
            entry, "consent_prompt", !is_plain(entry) && !preset->without_consent_prompt),
    };
}

static struct oauth_client read_oauth_client(struct reader *r, const cJSON *entry,
                                             enum config_reader owner, const char *redirect_uri,
                                             const char *const *default_scopes)
{
    return (struct oauth_client){
        .issuer = read_issuer(r, entry),
        .id = read_text(r, json_get(entry, "client_id"), NULL),
        .secret = read_secret(r, json_get(entry, "client_secret"), owner),
        .redirect_uri = redirect_uri,
        .scopes =
            read_list(r, json_get(entry, "scopes"), is_plain(entry) ? no_scopes : default_scopes),
        .resource = read_text(r, json_get(entry, "resource"), NULL),
        .authorize_params = read_map(r, json_get(entry, "authorize_params")),
        .token_params = read_map(r, json_get(entry, "token_params")),
        .dialect = read_dialect(r, entry),
    };
}

static const char *read_subject_claim(struct reader *r, const cJSON *entry, const char *fallback)
{
    const char *usual = preset_of(entry)->subject_claim;

    return read_text(r, json_get(entry, "subject_claim"),
                     fallback ? fallback
                     : usual  ? usual
                              : "sub");
}

/* A user source, or a provider that is tied to one, must be able to say who the user is. */
static void require_identity(struct reader *r, const cJSON *entry,
                             const struct oauth_client *client)
{
    if (!is_plain(entry) && !list_contains(client->scopes, "openid"))
        reader_fail(r, json_get(entry, "scopes"),
                    "add openid to these scopes: the ID token says who the user is");
    if (is_plain(entry) && (!json_get(entry, "userinfo_url") || !json_get(entry, "subject_claim")))
        reader_fail(r, entry,
                    "a server without discovery has no ID token to say who the user is; add "
                    "userinfo_url, and the field of its reply that never changes as subject_claim");
}

static bool is_same_text(const char *a, const char *b)
{
    return text_equal(str_of(a).data, str_of(b).data);
}

/* A user is an issuer's subject. Discovery proves that a server is the issuer, but a plain one is
 * called whatever the config says, and under another's name it would speak for that one's users. */
static void require_own_issuer(struct reader *r, const cJSON *entry)
{
    const cJSON *sources = json_get(r->document->root, "user_sources");

    for (const cJSON *other = sources->child; other != entry; other = other->next)
        if (text_equal(json_get_text(other, "issuer"), json_get_text(entry, "issuer")) &&
            !is_same_text(json_get_text(other, "userinfo_url"),
                          json_get_text(entry, "userinfo_url")))
            reader_fail(r, json_get(entry, "issuer"),
                        "\"%s\" has this issuer but asks elsewhere who its users are; give each "
                        "server its own issuer",
                        other->string);
}

void read_source(struct reader *r, const struct config *config, const cJSON *entry, void *out)
{
    const char *callback = text_format(r->arena, "/auth/signin/%s/callback", entry->string);
    const cJSON *verifier = json_get(entry, "verifier");
    struct user_source *source = out;

    *source = (struct user_source){
        .name = entry->string,
        .client = read_oauth_client(r, entry, CONFIG_FOR_VERIFIER,
                                    read_public_link(r, config, callback), sign_in_scopes),
        .subject_claim = read_subject_claim(r, entry, NULL),
        .verifier.url = read_url(r, json_get(verifier, "url"), URL_LINK),
        .verifier.key = read_secret(r, json_get(verifier, "key"), CONFIG_FOR_VERIFIER),
    };
    require_identity(r, entry, &source->client);
    require_own_issuer(r, entry);
    /* RFC 9700, section 4.5. A tied provider is safe without: its subject is compared. */
    if (is_plain(entry) && source->client.dialect.without_pkce)
        reader_fail(r, json_get(entry, "pkce"),
                    "with neither PKCE nor an ID token, a stolen code would sign its thief in; "
                    "this server can be a provider, but not a user source");
    preset_check(preset_of(entry), &(struct preset_use){.reader = r,
                                                        .entry = entry,
                                                        .client = &source->client,
                                                        .subject_claim = source->subject_claim});
}

static bool serves_backend(const struct reader *r, const char *provider)
{
    const cJSON *backends = json_get(r->document->root, "backends");
    const cJSON *backend;

    cJSON_ArrayForEach(backend, backends)
        if (text_equal(json_get_text(json_get(backend, "auth"), "provider"), provider))
            return true;
    return false;
}

/* The preset's parameters, then the entry's own over them. */
static const cJSON *with_preset_params(struct arena *arena, const struct preset *preset,
                                       const cJSON *own)
{
    cJSON *params = json_new_object(arena);
    const cJSON *param;

    for (size_t i = 0; i < COUNT_OF(preset->provider_params); i++)
        json_add(arena, params,
                 J_TEXT(preset->provider_params[i].name, preset->provider_params[i].value));
    cJSON_ArrayForEach(param, own)
        json_set(arena, params, J_VALUE(param->string, param));
    return params;
}

void read_provider(struct reader *r, const struct config *config, const cJSON *entry, void *out)
{
    const char *callback = text_format(r->arena, "/auth/callback/%s", entry->string);
    const struct user_source *source = read_source_name(r, config, json_get(entry, "user_source"));
    const struct preset *preset = preset_of(entry);
    struct provider *provider = out;
    struct oauth_client *client = &provider->client;

    *provider = (struct provider){
        .name = entry->string,
        .title = read_text(r, json_get(entry, "title"), source ? config->name : entry->string),
        .client =
            read_oauth_client(r, entry, CONFIG_FOR_BROKER, read_public_link(r, config, callback),
                              preset->refuses_offline_access ? sign_in_scopes : offline_scopes),
        .tied_to = source,
        .subject_claim = read_subject_claim(r, entry, source ? source->subject_claim : NULL),
        .recheck_seconds = (int)json_get_int_or(entry, "recheck_seconds", 3600),
    };
    client->authorize_params = with_preset_params(r->arena, preset, client->authorize_params);
    if (!json_get(entry, "scopes") && !preset->name && !is_plain(entry))
        reader_fail(r, entry,
                    "add scopes, such as [openid, offline_access], or a preset that has them");
    if (source)
        require_identity(r, entry, client);
    preset_check(preset, &(struct preset_use){.reader = r,
                                              .entry = entry,
                                              .client = client,
                                              .subject_claim = provider->subject_claim,
                                              .is_tied = source != NULL,
                                              .serves_backend = serves_backend(r, entry->string)});
}
