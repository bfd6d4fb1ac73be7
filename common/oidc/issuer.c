#include "common/oidc/issuer.h"

#include <string.h>

#include "common/http/url.h"

/* `url`, moved from under one base URL to under another. */
static const char *rebase(struct arena *arena, const char *url, const char *from, const char *to)
{
    if (!url || !from || !to)
        return url;
    from = url_without_trailing_slash(arena, from);
    if (!text_starts_with(url, from) || url[strlen(from)] != '/')
        return url;
    return text_format(arena, "%s%s", url_without_trailing_slash(arena, to), url + strlen(from));
}

/* NULL unless secure. A provider that we asked at its internal address may answer with that. */
static const char *public_endpoint(struct arena *arena, const struct issuer *issuer,
                                   const cJSON *document, const char *name)
{
    const char *text =
        rebase(arena, json_get_text(document, name), issuer->internal_url, issuer->url);
    struct url url;

    return text && url_parse(arena, text, &url) && url_is_secure(&url) && !url.has_fragment ? text
                                                                                            : NULL;
}

static const char *back_channel(struct arena *arena, const struct issuer *issuer, const char *url)
{
    return rebase(arena, url, issuer->url, issuer->internal_url);
}

static const char *back_channel_endpoint(struct arena *arena, const struct issuer *issuer,
                                         const cJSON *document, const char *name)
{
    return back_channel(arena, issuer, public_endpoint(arena, issuer, document, name));
}

static const struct error *read_discovery(const struct documents *documents, struct arena *arena,
                                          const struct issuer *issuer, struct issuer_metadata *out)
{
    const char *base = issuer->internal_url ? issuer->internal_url : issuer->url;
    const char *url = text_format(arena, "%s/.well-known/openid-configuration",
                                  url_without_trailing_slash(arena, base));
    const cJSON *document;
    const cJSON *methods;

    TRY(documents_get(documents, arena, url, "issuer", &document));
    if (!text_equal(json_get_text(document, "issuer"), issuer->url))
        return error_because(arena, &error_unavailable,
                             "%s names the issuer \"%s\", but the config has \"%s\"", url,
                             json_get_text_or(document, "issuer", ""), issuer->url);
    methods = json_get(document, "token_endpoint_auth_methods_supported");
    *out = (struct issuer_metadata){
        .authorization_endpoint =
            public_endpoint(arena, issuer, document, "authorization_endpoint"),
        .token_endpoint = back_channel_endpoint(arena, issuer, document, "token_endpoint"),
        .jwks_uri = back_channel_endpoint(arena, issuer, document, "jwks_uri"),
        .introspection_endpoint =
            back_channel_endpoint(arena, issuer, document, "introspection_endpoint"),
        .revocation_endpoint =
            back_channel_endpoint(arena, issuer, document, "revocation_endpoint"),
        .sends_iss =
            issuer->sends_iss ||
            json_get_bool_or(document, "authorization_response_iss_parameter_supported", false),
        .wants_secret_in_body = json_has_text(methods, "client_secret_post") &&
                                !json_has_text(methods, "client_secret_basic"),
    };
    if (!out->authorization_endpoint || !out->token_endpoint || !out->jwks_uri)
        return error_because(arena, &error_unavailable,
                             "%s lacks an https authorization_endpoint, token_endpoint or jwks_uri",
                             url);
    return NULL;
}

bool issuer_is_plain(const struct issuer *issuer)
{
    return issuer->token_url != NULL;
}

const struct error *issuer_discover(const struct documents *documents, struct arena *arena,
                                    const struct issuer *issuer, struct issuer_metadata *out)
{
    if (!issuer_is_plain(issuer))
        return read_discovery(documents, arena, issuer, out);
    *out = (struct issuer_metadata){
        .authorization_endpoint = issuer->authorize_url,
        .token_endpoint = back_channel(arena, issuer, issuer->token_url),
        .userinfo_endpoint = back_channel(arena, issuer, issuer->userinfo_url),
        .revocation_endpoint = back_channel(arena, issuer, issuer->revocation_url),
        .sends_iss = issuer->sends_iss,
    };
    return NULL;
}

bool issuer_sent_callback(const struct issuer *issuer, const struct issuer_metadata *metadata,
                          const char *iss)
{
    return iss ? text_equal(iss, issuer->url) : !metadata->sends_iss;
}
