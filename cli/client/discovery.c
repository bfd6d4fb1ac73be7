#include "cli/client/discovery.h"

#include "common/config/config.h"

#define RESOURCE_DOCUMENT "/.well-known/oauth-protected-resource"
#define SERVER_DOCUMENT "/.well-known/oauth-authorization-server"
#define OPENID_DOCUMENT "/.well-known/openid-configuration"

/* The first of `urls` that is there. If none is, the error is about the first. */
static const struct error *get_first(const struct remote *remote, const char *const *urls,
                                     const char **url, const cJSON **out)
{
    const struct error *first = NULL;

    do {
        const struct error *error = remote_get_object(remote, *urls, out);

        *url = *urls;
        if (!error_is(error, &error_not_found))
            return error;
        first = first ? first : error;
    } while (*++urls);
    return first;
}

const struct error *discover_resource(const struct remote *remote, struct challenge challenge,
                                      struct discovery *out)
{
    struct arena *arena = remote->arena;
    const char *at_root = text_format(arena, "%s" RESOURCE_DOCUMENT, remote->parts.origin);
    const char *at_path =
        text_format(arena, "%s%s", at_root, url_without_trailing_slash(arena, remote->parts.path));
    const cJSON *metadata;
    const char *scopes;

    *out = (struct discovery){0};
    TRY(get_first(remote,
                  challenge.resource_metadata ? LIST(challenge.resource_metadata)
                                              : LIST(at_path, at_root),
                  &out->resource_metadata_url, &metadata));
    scopes = list_join(arena, json_text_list(arena, json_get(metadata, "scopes_supported")), " ");
    out->scope = challenge.scope ? challenge.scope : scopes;
    out->resource = json_get_text(metadata, "resource");
    /* A backend's query may hold a key, and a resource is pinned and shown to every browser. */
    if (remote->is_upstream)
        out->resource = url_without_query(arena, out->resource);
    out->issuer = json_text(json_at_path(arena, metadata, "authorization_servers.0"));
    /* Otherwise this server could get a token that is meant for another. RFC 9728 section 3.3. */
    if (!out->resource || !resource_covers(arena, out->resource, remote->url))
        return error_say(arena, &error_setup, "%s describes another resource, not %s",
                         out->resource_metadata_url, remote->url);
    if (!remote_may_name(remote, out->issuer))
        return error_say(arena, &error_setup, "%s names no https authorization server",
                         out->resource_metadata_url);
    return NULL;
}

static const struct error *read_endpoints(const struct remote *remote, struct discovery *out)
{
    const struct {
        const char *name;
        const char **url;
        bool is_required;
    } endpoints[] = {
        {"authorization_endpoint", &out->authorization_endpoint, true},
        {"token_endpoint", &out->token_endpoint, true},
        {"registration_endpoint", &out->registration_endpoint, false},
        {"revocation_endpoint", &out->revocation_endpoint, false},
    };

    for (size_t i = 0; i < COUNT_OF(endpoints); i++) {
        const char *url = json_get_text(out->server_metadata, endpoints[i].name);

        if ((url || endpoints[i].is_required) && !remote_may_name(remote, url))
            return error_say(remote->arena, &error_setup, "%s has no https %s",
                             out->server_metadata_url, endpoints[i].name);
        *endpoints[i].url = url;
    }
    return NULL;
}

const struct error *discover_server(const struct remote *remote, struct discovery *out)
{
    struct arena *arena = remote->arena;
    const cJSON *metadata;
    const char *path;
    struct url issuer;

    if (!url_parse(arena, out->issuer, &issuer))
        return &error_no_memory;
    path = url_without_trailing_slash(arena, issuer.path);
    TRY(get_first(
        remote,
        LIST(text_format(arena, "%s" SERVER_DOCUMENT "%s", issuer.origin, path),
             text_format(arena, "%s" OPENID_DOCUMENT "%s", issuer.origin, path),
             *path ? text_format(arena, "%s%s" OPENID_DOCUMENT, issuer.origin, path) : NULL),
        &out->server_metadata_url, &metadata));
    if (!text_equal(json_get_text(metadata, "issuer"), out->issuer))
        return error_say(arena, &error_setup, "%s names another issuer than %s",
                         out->server_metadata_url, out->issuer);
    if (!json_has_text(json_get(metadata, "code_challenge_methods_supported"), "S256"))
        return error_say(arena, &error_setup, "%s does not offer PKCE with S256",
                         out->server_metadata_url);
    out->server_metadata = metadata;
    out->sends_iss =
        json_get_bool_or(metadata, "authorization_response_iss_parameter_supported", false);
    return read_endpoints(remote, out);
}
