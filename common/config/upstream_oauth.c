/* The provider that a backend with auth.oauth has to itself. Where its server is comes from the
 * lock alone, so an MCP server cannot send users or their codes anywhere that was not reviewed. */
#include "common/config/lock.h"
#include "common/config/sections.h"
#include "common/http/url.h"

#define LOCK_MEMORY (32 * LOCK_MAX_BYTES)

static const cJSON *oauth_settings(const struct config *config, const struct backend *backend)
{
    const cJSON *entry = json_get(json_get(config->document.root, "backends"), backend->name);

    return json_get(json_get(entry, "auth"), "oauth");
}

void read_upstream_provider(struct reader *r, const struct config *config, struct backend *backend,
                            struct provider *out)
{
    const cJSON *oauth = oauth_settings(config, backend);
    const char *name = text_format(r->arena, UPSTREAM_PROVIDER_PREFIX "%s", backend->name);
    const char *callback = text_format(r->arena, "/auth/callback/%s", name);

    *out = (struct provider){
        .name = name,
        .title = backend->title,
        .backend = backend,
        .client.id = read_text(r, json_get(oauth, "client_id"), NULL),
        .client.secret = read_secret(r, json_get(oauth, "client_secret"), CONFIG_FOR_BROKER),
        .client.redirect_uri = read_public_link(r, config, callback),
        .client.scopes = read_list(r, json_get(oauth, "scopes"), NULL),
    };
    if (!json_get(oauth, "client_id"))
        reader_refuse_keys(r, oauth, LIST("client_secret"), "needs a client_id");
    backend->provider = out;
}

bool resource_covers(struct arena *arena, const char *resource, const char *url)
{
    struct url wide, narrow;
    const char *stem;

    if (!url_parse(arena, resource, &wide) || !url_parse(arena, url, &narrow) ||
        !text_equal(wide.origin, narrow.origin) ||
        (wide.query && !text_equal(wide.query, narrow.query)))
        return false;
    stem = url_without_trailing_slash(arena, wide.path);
    return text_starts_with(text_format(arena, "%s/", narrow.path),
                            text_format(arena, "%s/", stem));
}

static const struct error *check_pins(struct arena *arena, const struct backend *backend,
                                      const cJSON *pins)
{
    static const struct {
        const char *key;
        bool is_required;
    } addresses[] = {
        {"issuer", true},
        {"authorization_endpoint", true},
        {"token_endpoint", true},
        {"registration_endpoint", false},
        {"revocation_endpoint", false},
    };
    const char *resource = json_get_text(pins, "resource");

    if (!resource)
        return error_say(arena, &error_setup, "it pins no OAuth resource for %s", backend->name);
    /* Only the gateway knows the URL, and only the gateway sends tokens there. */
    if (backend->url && !resource_covers(arena, resource, backend->url))
        return error_say(arena, &error_setup,
                         "the tokens that it pins for %s are for another server than %s",
                         backend->name, backend->url);
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        const cJSON *pin = json_get(pins, addresses[i].key);
        struct url url;

        if ((pin || addresses[i].is_required) &&
            (!url_parse(arena, json_text(pin), &url) || !url_is_secure(&url) || url.has_fragment))
            return error_say(arena, &error_setup, "it pins no https %s for %s", addresses[i].key,
                             backend->name);
    }
    return NULL;
}

/* RFC 8414, section 2: a server that lists no methods takes HTTP Basic. */
static const char *best_auth_method(const cJSON *offered)
{
    for (const char *const *method = LIST("client_secret_basic", "client_secret_post", "none");
         *method; method++)
        if (json_has_text(offered, *method))
            return *method;
    return "client_secret_basic";
}

/* The server must fetch it, which it cannot from a gateway on a private network. */
static bool can_use_document(const struct config *config, const struct backend *backend,
                             const cJSON *pins)
{
    return json_get_bool_or(oauth_settings(config, backend), "metadata_document", true) &&
           json_get_bool_or(pins, "takes_client_documents", false) &&
           text_starts_with(config->public_url, "https:");
}

/* In MCP's order of preference. */
static const struct error *choose_client(struct arena *arena, const struct config *config,
                                         const cJSON *pins, struct provider *provider)
{
    const char *method = best_auth_method(json_get(pins, "token_auth_methods"));
    struct oauth_client *client = &provider->client;

    if (client->id) {
        client->dialect.client_auth = oauth_auth_for(client->secret.reveal ? method : "none");
    } else if (can_use_document(config, provider->backend, pins)) {
        provider->has_client_document = true;
        client->id = text_format(arena, "%s/oauth/clients/%s", config->public_url, provider->name);
        client->dialect.client_auth = oauth_auth_for("none");
    } else if (json_get(pins, "registration_endpoint")) {
        provider->registration.url = json_get_text(pins, "registration_endpoint");
        provider->registration.auth_method = method;
        provider->registration.may_be_public =
            json_has_text(json_get(pins, "token_auth_methods"), "none");
    } else {
        return error_say(arena, &error_setup,
                         "The backend %s needs auth.oauth.client_id, since its server lets no "
                         "client register itself. Register one there with the redirect URI %s",
                         provider->backend->name, client->redirect_uri);
    }
    return NULL;
}

static const struct error *pin_provider(struct arena *arena, const struct config *config,
                                        const cJSON *lock, struct provider *provider)
{
    const cJSON *entry = json_get(json_get(lock, "backends"), provider->backend->name);
    const struct error *fault = check_pins(arena, provider->backend, json_get(entry, "oauth"));
    struct oauth_client *client = &provider->client;
    const cJSON *pins;

    if (fault)
        return lock_refuse(arena, config, fault);
    /* A copy, which outlives the lock. */
    TRY(json_parse_object(arena, str_of(json_print(arena, json_get(entry, "oauth"))), &pins));
    client->issuer = (struct issuer){
        .url = json_get_text(pins, "issuer"),
        .authorize_url = json_get_text(pins, "authorization_endpoint"),
        .token_url = json_get_text(pins, "token_endpoint"),
        .revocation_url = json_get_text(pins, "revocation_endpoint"),
        .sends_iss = json_get_bool_or(pins, "sends_iss", false),
    };
    client->resource = json_get_text(pins, "resource");
    client->scopes = json_text_list(arena, json_get(pins, "scopes"));
    return choose_client(arena, config, pins, provider);
}

const struct error *pin_upstream_providers(struct arena *arena, const struct config *config,
                                           struct provider *first)
{
    const struct error *error;
    struct arena *scratch;
    const cJSON *lock;

    if (!first->name)
        return NULL;
    scratch = arena_new(LOCK_MEMORY);
    if (!scratch)
        return &error_no_memory;
    error = lock_load(scratch, config, &lock);
    if (error)
        error = error_say(arena, &error_setup, "%s", error_describe(scratch, error));
    for (struct provider *provider = first; provider->name && !error; provider++)
        error = pin_provider(arena, config, lock, provider);
    arena_free(scratch);
    return error ? error : error_if_arena_failed(arena);
}

cJSON *provider_client_metadata(struct arena *arena, const struct config *config,
                                const struct provider *provider)
{
    const struct oauth_client *client = &provider->client;
    bool is_web = text_starts_with(config->public_url, "https:");

    return JSON(arena, J_TEXT("client_id", provider->has_client_document ? client->id : NULL),
                J_TEXT("client_name", config->name), J_TEXT("client_uri", config->public_url),
                J_TEXT("logo_uri", config->branding.logo_url),
                J_TEXT("policy_uri", config->branding.privacy_url),
                J_TEXT("tos_uri", config->branding.terms_url),
                J_TEXT("application_type", is_web ? "web" : "native"),
                J_LIST("redirect_uris", LIST(client->redirect_uri)),
                J_LIST("response_types", LIST("code")),
                J_LIST("grant_types", LIST("authorization_code", "refresh_token")),
                J_TEXT("token_endpoint_auth_method",
                       provider->registration.url ? provider->registration.auth_method : "none"),
                J_TEXT("scope",
                       list_length(client->scopes) ? list_join(arena, client->scopes, " ") : NULL));
}
