#include "services/gateway/cors.h"
#include "services/gateway/gateway.h"
#include "services/gateway/identity/users.h"
#include "services/gateway/mcp/transport.h"
#include "services/gateway/oauth/authorize.h"
#include "services/gateway/oauth/consent.h"
#include "services/gateway/oauth/errors.h"
#include "services/gateway/oauth/metadata.h"
#include "services/gateway/oauth/own_clients.h"
#include "services/gateway/oauth/registration.h"
#include "services/gateway/oauth/token.h"

/* clang-format off */

/* Where GET and DELETE are refused, that is only after the 401 that some clients probe for. */
#define MCP_ROUTES(path)                                                 \
    {"POST", path, mcp_guard, mcp_post, mcp_render_error},               \
    {"GET", path, mcp_guard, mcp_get, mcp_render_error},                 \
    {"DELETE", path, mcp_guard, mcp_delete, mcp_render_error},           \
    {"OPTIONS", path, cors_allow_listed, cors_preflight, mcp_render_error}

/* These read no cookie, so any page may call them. Where it matters, the handler authenticates
 * the client, whose credentials are in the body. */
#define OAUTH_ROUTES(method, path, handler)                              \
    {method, path, cors_allow_any, handler, oauth_render_error},         \
    {"OPTIONS", path, cors_allow_any, cors_preflight, oauth_render_error}

/* Clients disagree on whether the endpoint's path follows the document's. */
#define METADATA_ROUTES(name, handler)                                   \
    OAUTH_ROUTES("GET", "/.well-known/" name, handler),                  \
    OAUTH_ROUTES("GET", "/.well-known/" name "/mcp", handler),           \
    OAUTH_ROUTES("GET", "/.well-known/" name "/mcp/", handler),          \
    OAUTH_ROUTES("GET", "/.well-known/" name "/mcp/{endpoint}", handler), \
    OAUTH_ROUTES("GET", "/.well-known/" name "/mcp/{endpoint}/", handler), \
    OAUTH_ROUTES("GET", "/mcp/.well-known/" name, handler),              \
    OAUTH_ROUTES("GET", "/mcp/{endpoint}/.well-known/" name, handler)

const struct route gateway_public_routes[] = {
    MCP_ROUTES("/mcp"),
    MCP_ROUTES("/mcp/"),
    MCP_ROUTES("/mcp/{endpoint}"),
    MCP_ROUTES("/mcp/{endpoint}/"),

    {"GET", "/oauth/authorize", guard_anyone, authorize_begin, authorize_render_error},
    OAUTH_ROUTES("POST", "/oauth/token", token_issue),
    OAUTH_ROUTES("POST", "/oauth/revoke", token_revoke),
    OAUTH_ROUTES("POST", "/oauth/register", registration_create),
    OAUTH_ROUTES("GET", "/oauth/clients/{provider}", own_clients_show),

    METADATA_ROUTES("oauth-protected-resource", metadata_show_resource),
    METADATA_ROUTES("oauth-authorization-server", metadata_show_server),
    METADATA_ROUTES("openid-configuration", metadata_show_openid),
    OAUTH_ROUTES("GET", "/.well-known/jwks.json", metadata_show_keys),
    {"GET", "/.well-known/{name}", guard_anyone, metadata_show_configured, NULL},
    {0},
};

/* clang-format on */

const struct error *verifier_only(struct request *req)
{
    return peer_guard(req, gateway_of(req)->verifier_key);
}

const struct route gateway_internal_routes[] = {
    {"POST", "/internal/sign-ins", verifier_only, users_sign_in, NULL},
    {"POST", "/internal/authorizations/show", verifier_only, consent_show, NULL},
    {"POST", "/internal/authorizations/admit", verifier_only, consent_admit, NULL},
    {"POST", "/internal/authorizations/tenants", verifier_only, consent_list_tenants, NULL},
    {"POST", "/internal/authorizations/approve", verifier_only, consent_approve, NULL},
    {"POST", "/internal/authorizations/deny", verifier_only, consent_deny, NULL},
    {"POST", "/internal/authorizations/complete", verifier_only, consent_complete, NULL},
    {0},
};
