#include "services/gateway/oauth/metadata.h"

#include "common/crypto/signing.h"
#include "common/oidc/jwt.h"
#include "services/gateway/identity/scopes.h"
#include "services/gateway/oauth/errors.h"
#include "services/gateway/oauth/resource.h"

static const char *public_link(const struct request *req, const char *path)
{
    return text_format(req->arena, "%s%s", config_of(req)->public_url, path);
}

/* Spelled as the client spelled it, since clients compare it with the URL that they were given. */
static const char *endpoint_path(const struct request *req)
{
    const char *name = request_param(req, "endpoint");

    return text_format(req->arena, "/mcp%s%s%s", name ? "/" : "", name ? name : "",
                       text_ends_with(req->path, "/") ? "/" : "");
}

const char *metadata_challenge(struct request *req, const struct error *error)
{
    struct buf challenge = buf_new(req->arena);

    buf_format(&challenge, "Bearer resource_metadata=\"%s%s\", scope=\"%s\"",
               public_link(req, "/.well-known/oauth-protected-resource"), endpoint_path(req),
               SCOPES_ALL);
    if (error)
        buf_format(&challenge, ", error=\"%s\", error_description=\"%s\"", error->code,
                   oauth_describe(req->arena, error));
    return buf_text(&challenge);
}

const struct error *metadata_show_resource(struct request *req)
{
    const struct config *config = config_of(req);
    const struct endpoint *endpoint;

    TRY(resource_in_path(req, &endpoint));
    return respond_json(req, 200,
                        JSON(req->arena, J_TEXT("resource", public_link(req, endpoint_path(req))),
                             J_LIST("authorization_servers", LIST(config->public_url)),
                             J_LIST("scopes_supported", LIST(SCOPE_READ, SCOPE_WRITE)),
                             J_LIST("bearer_methods_supported", LIST("header")),
                             J_TEXT("resource_name", config->name),
                             J_TEXT("resource_policy_uri", config->branding.privacy_url),
                             J_TEXT("resource_tos_uri", config->branding.terms_url)));
}

static cJSON *server_metadata(const struct request *req)
{
    static const char *const methods[] = {"none", "client_secret_basic", "client_secret_post",
                                          "private_key_jwt", NULL};
    const struct config *config = config_of(req);

    return JSON(req->arena, J_TEXT("issuer", config->public_url),
                J_TEXT("authorization_endpoint", public_link(req, "/oauth/authorize")),
                J_TEXT("token_endpoint", public_link(req, "/oauth/token")),
                J_TEXT("revocation_endpoint", public_link(req, "/oauth/revoke")),
                J_TEXT("registration_endpoint", config->oauth.dynamic_registration
                                                    ? public_link(req, "/oauth/register")
                                                    : NULL),
                J_LIST("scopes_supported", LIST(SCOPE_READ, SCOPE_WRITE)),
                J_LIST("response_types_supported", LIST("code")),
                J_LIST("response_modes_supported", LIST("query")),
                J_LIST("grant_types_supported", LIST("authorization_code", "refresh_token")),
                J_LIST("code_challenge_methods_supported", LIST("S256")),
                J_LIST("token_endpoint_auth_methods_supported", methods),
                J_LIST("token_endpoint_auth_signing_alg_values_supported", jwt_algorithms()),
                J_LIST("revocation_endpoint_auth_methods_supported", methods),
                J_LIST("revocation_endpoint_auth_signing_alg_values_supported", jwt_algorithms()),
                J_BOOL("authorization_response_iss_parameter_supported", true),
                J_BOOL("client_id_metadata_document_supported", config->oauth.metadata_documents));
}

const struct error *metadata_show_server(struct request *req)
{
    return respond_json(req, 200, server_metadata(req));
}

/* We issue no ID tokens, but clients that look only here refuse a document without these members.
 */
const struct error *metadata_show_openid(struct request *req)
{
    cJSON *metadata = server_metadata(req);

    json_add(req->arena, metadata, J_TEXT("jwks_uri", public_link(req, "/.well-known/jwks.json")));
    json_add(req->arena, metadata, J_LIST("subject_types_supported", LIST("public")));
    json_add(req->arena, metadata, J_LIST("id_token_signing_alg_values_supported", LIST("RS256")));
    return respond_json(req, 200, metadata);
}

/* For backends that check assertions. The tokens that clients get are opaque. */
const struct error *metadata_show_keys(struct request *req)
{
    return respond_json(req, 200, signing_keys_public(gateway_of(req)->signing_keys));
}

const struct error *metadata_show_configured(struct request *req)
{
    const char *name = request_param(req, "name");
    const char *text = json_get_text(config_of(req)->well_known, name);

    if (!text)
        return &error_not_found;
    return respond(req, 200,
                   text_ends_with(name, ".json") ? "application/json" : "text/plain; charset=utf-8",
                   text);
}
