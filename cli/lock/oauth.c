#include "cli/lock/oauth.h"

#include <string.h>

#include "common/base/buf.h"

#define MAX_URL_BYTES 2048
#define MAX_SCOPES 100
#define MAX_SCOPE_BYTES 256
/* RFC 6749 section 3.3 */
#define SCOPE_ALPHABET STR_ALPHANUMERIC "!#$%&'()*+,-./:;<=>?@[]^_`{|}~"

static const char *const addresses[] = {
    "resource",
    "issuer",
    "authorization_endpoint",
    "token_endpoint",
    "registration_endpoint",
    "revocation_endpoint",
    NULL,
};
static const char *const *const provider_addresses = addresses + 1;

static const cJSON *old_pins(const struct locker *l, const struct backend *backend)
{
    return json_get(json_get(json_get(l->old, "backends"), backend->name), "oauth");
}

static const struct error *choose_scopes(const struct locker *l, const cJSON *written,
                                         const struct discovery *server, cJSON *scopes)
{
    const cJSON *offered = json_get(server->server_metadata, "scopes_supported");
    const cJSON *item;
    const char *scope;

    cJSON_ArrayForEach(item, written) {
        TRY(config_document_text(&l->config->document, item, &scope));
        json_add(l->arena, scopes, J_TEXT(NULL, scope));
    }
    for (struct str rest = str_of(written ? NULL : server->scope); rest.len;) {
        scope = str_copy(l->arena, str_cut(&rest, ' '));
        if (!*scope || json_has_text(scopes, scope))
            continue;
        if (!text_is_made_of(scope, SCOPE_ALPHABET, MAX_SCOPE_BYTES) ||
            json_count(scopes) == MAX_SCOPES)
            return error_say(
                l->arena, &error_setup,
                "the server asks for a malformed scope, or for over %d; list those that you need under auth.oauth.scopes",
                MAX_SCOPES);
        json_add(l->arena, scopes, J_TEXT(NULL, scope));
    }
    /* Without it, such a provider gives no refresh token. */
    if (!written && json_count(scopes) && json_has_text(offered, "offline_access") &&
        !json_has_text(scopes, "offline_access"))
        json_add(l->arena, scopes, J_TEXT(NULL, "offline_access"));
    return NULL;
}

static const cJSON *auth_methods(struct arena *arena, const cJSON *metadata)
{
    const cJSON *offered = json_get(metadata, "token_endpoint_auth_methods_supported");
    cJSON *known = json_new_array(arena);

    for (const char *const *method =
             LIST("none", "client_secret_basic", "client_secret_post", "private_key_jwt");
         *method; method++)
        if (json_has_text(offered, *method))
            json_add(arena, known, J_TEXT(NULL, *method));
    return json_count(known) ? known : NULL;
}

static const cJSON *pins_of(struct arena *arena, const struct discovery *server,
                            const cJSON *scopes)
{
    const cJSON *metadata = server->server_metadata;

    return JSON(arena, J_TEXT("resource", server->resource), J_TEXT("issuer", server->issuer),
                J_TEXT("authorization_endpoint", server->authorization_endpoint),
                J_TEXT("token_endpoint", server->token_endpoint),
                J_TEXT("registration_endpoint", server->registration_endpoint),
                J_TEXT("revocation_endpoint", server->revocation_endpoint),
                J_VALUE("scopes", scopes), J_BOOL("sends_iss", server->sends_iss),
                J_BOOL("takes_client_documents",
                       json_get_bool_or(metadata, "client_id_metadata_document_supported", false)),
                J_VALUE("token_auth_methods", auth_methods(arena, metadata)));
}

/* Whether one of the pinned provider's addresses has the origin of `other`, which may be NULL. An
 * issuer can put someone else's endpoints in its metadata, so its own name is not enough. */
static bool leads_to(struct arena *arena, const cJSON *pins, const char *other)
{
    struct url theirs, pinned;

    if (!url_parse(arena, other, &theirs))
        return false;
    for (const char *const *key = provider_addresses; *key; key++)
        if (url_parse(arena, json_get_text(pins, *key), &pinned) &&
            text_equal(pinned.origin, theirs.origin))
            return true;
    return false;
}

/* The gateway would hand that server a token of its own making. */
static const struct error *check_not_gateway(const struct locker *l, const cJSON *pins)
{
    if (!leads_to(l->arena, pins, l->config->public_url))
        return NULL;
    return error_say(
        l->arena, &error_setup,
        "the server names this gateway, %s, as its provider, and a gateway's token never goes upstream",
        l->config->public_url);
}

static bool leads_to_issuer(struct arena *arena, const cJSON *pins, const struct issuer *issuer)
{
    return leads_to(arena, pins, issuer->url) || leads_to(arena, pins, issuer->token_url);
}

/* The first other setting whose tokens come from the same provider, or NULL. */
static const char *find_sharer(const struct locker *l, const struct locked_backend *backend)
{
    struct arena *arena = l->arena;

    for (const struct provider *one = l->config->providers; one->name; one++)
        if (leads_to_issuer(arena, backend->oauth, &one->client.issuer))
            return text_format(arena, "providers.%s", one->name);
    for (const struct user_source *one = l->config->sources; one->name; one++)
        if (leads_to_issuer(arena, backend->oauth, &one->client.issuer))
            return text_format(arena, "user_sources.%s", one->name);
    for (const struct backend *one = l->config->backends; one->name; one++) {
        const cJSON *pins = lock_backend_of(l, one)->oauth;

        if (one != backend->config &&
            leads_to(arena, backend->oauth,
                     json_get_text(pins ? pins : old_pins(l, one), "token_endpoint")))
            return text_format(arena, "backends.%s", one->name);
    }
    return NULL;
}

/* Many providers ignore `resource`. Said only when a pin is made, since it may well be meant. */
static void warn_if_shared(const struct locker *l, const struct locked_backend *backend)
{
    const char *sharer = find_sharer(l, backend);

    if (sharer)
        lock_warn(
            l, text_format(l->arena, "backend %s", backend->config->name),
            "its provider is also that of %s. Unless that provider confines a token to its resource, this server can use its users' tokens there",
            sharer);
}

static const struct error *check_usable(struct arena *arena, const cJSON *pins,
                                        const cJSON *written)
{
    for (const char *const *key = addresses; *key; key++)
        if (strlen(json_get_text_or(pins, *key, "")) > MAX_URL_BYTES)
            return error_say(arena, &error_setup, "its %s is over %d bytes", *key, MAX_URL_BYTES);
    if (json_get(written, "client_id") || json_get(pins, "registration_endpoint") ||
        (json_get_bool_or(pins, "takes_client_documents", false) &&
         json_get_bool_or(written, "metadata_document", true)))
        return NULL;
    return error_say(
        arena, &error_setup,
        "%s takes no registrations, and no client metadata document can be used; register the gateway there, and set auth.oauth.client_id",
        json_get_text(pins, "issuer"));
}

/* token-broker guards even the server's own origin, which would show only when a user signs in. */
static void warn_if_barred(const struct locker *l, const struct backend *backend,
                           const char *endpoint)
{
    struct address address;
    struct url url;

    if (url_parse(l->arena, endpoint, &url) &&
        address_parse(str_of(text_equal(url.host, "localhost") ? "127.0.0.1" : url.host),
                      &address) &&
        !address_is_allowed(&address, backend->upstream->private_networks,
                            text_equal(url.scheme, "https")))
        lock_warn(l, text_format(l->arena, "backend %s", backend->name),
                  "users cannot sign in until private_networks holds the address of %s", endpoint);
}

static void add_wider_scopes(struct buf *moves, const cJSON *was, const cJSON *is)
{
    const cJSON *scope;

    cJSON_ArrayForEach(scope, is)
        if (!json_has_text(was, json_text(scope)))
            buf_format(moves, "\n  the scope %s is new", json_text(scope));
    if (json_count(was) && !json_count(is))
        buf_add(moves, "\n  no scope is named, which leaves them to the provider");
}

static const struct error *check_unmoved(struct arena *arena, const cJSON *old, const cJSON *new)
{
    struct buf moves = buf_new(arena);

    for (const char *const *key = addresses; *key; key++) {
        const char *was = json_get_text_or(old, *key, "none");
        const char *is = json_get_text_or(new, *key, "none");

        if (!text_equal(was, is))
            buf_format(&moves, "\n  %s was %s, and is now %s", *key, was, is);
    }
    add_wider_scopes(&moves, json_get(old, "scopes"), json_get(new, "scopes"));
    if (json_get_bool_or(old, "sends_iss", false) && !json_get_bool_or(new, "sends_iss", false))
        buf_add(&moves, "\n  the provider no longer names itself in its answers");
    if (!moves.len)
        return NULL;
    return error_say(
        arena, &error_setup,
        "its sign-in is not the one that the lock pins:%s\nUsers would sign in there, and the server would get their tokens. If you expect this, run again with --repin-oauth",
        buf_text(&moves));
}

const struct error *lock_oauth(const struct locker *l, struct locked_backend *backend,
                               const struct remote *remote, struct challenge challenge,
                               struct discovery *out)
{
    struct arena *arena = l->arena;
    const cJSON *written = json_get(json_get(backend->written, "auth"), "oauth");
    const cJSON *old = old_pins(l, backend->config);
    cJSON *scopes = json_new_array(arena);

    if (!url_is_secure(&remote->parts))
        return error_say(arena, &error_setup,
                         "use https; tokens go over plain http only to localhost");
    TRY(discover_resource(remote, challenge, out));
    TRY(discover_server(remote, out));
    TRY(choose_scopes(l, json_get(written, "scopes"), out, scopes));
    out->scope = list_join(arena, json_text_list(arena, scopes), " ");
    backend->oauth = pins_of(arena, out, scopes);
    TRY(check_not_gateway(l, backend->oauth));
    TRY(check_usable(arena, backend->oauth, written));
    warn_if_barred(l, backend->config, out->token_endpoint);
    if (old && !l->options.repins_oauth)
        return check_unmoved(arena, old, backend->oauth);
    warn_if_shared(l, backend);
    return NULL;
}
