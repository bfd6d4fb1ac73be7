#include "services/report-api/access_token.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/env.h"
#include "common/http/url.h"
#include "common/oidc/client.h"
#include "common/oidc/jwt.h"
#include "common/store/cache.h"
#include "services/report-api/token_claims.h"

#define CACHE_BYTES (8 * MIB)
#define CACHE_SECONDS 30
#define MAX_OPAQUE_BYTES 4096
#define BEARER_ALPHABET STR_ALPHANUMERIC "-._~+/=" /* RFC 6750, section 2.1 */

/* The gateway's own tokens: a prefix, then at least 256 bits in base64url. The length spares an
 * issuer's 256-bit token that starts with these letters by chance. */
#define GATEWAY_PREFIX "tg_"
#define GATEWAY_RANDOM_CHARS 43

const struct error error_unauthenticated =
    ERROR_KIND(401, "UNAUTHENTICATED", "A valid OAuth access token is required.");
const struct error error_oauth_grant_denied =
    ERROR_KIND(403, "OAUTH_GRANT_DENIED",
               "The token must be issued to this API's client, with the scope that it requires.");

struct access_tokens {
    struct oauth_client client;
    struct token_claims names;
    const char *audience;      /* may be NULL */
    const char *opaque_prefix; /* may be NULL */
    struct documents documents;
    struct cache *accepted_jwts; /* to their subjects */
};

static const struct error *read_issuer(struct arena *arena, struct issuer *out)
{
    struct url url;

    TRY(env_required(arena, "REPORT_API_ISSUER", &out->url));
    if (!url_parse(arena, out->url, &url) || !url_is_secure(&url))
        return error_say(arena, &error_setup,
                         "REPORT_API_ISSUER must be an https URL, or http on loopback");
    TRY(env_text(arena, "REPORT_API_ISSUER_INTERNAL_URL", NULL, &out->internal_url));
    if (out->internal_url && (!url_parse(arena, out->internal_url, &url) || !url_is_http(&url)))
        return error_say(arena, &error_setup,
                         "REPORT_API_ISSUER_INTERNAL_URL must be an http or https URL");
    return NULL;
}

const struct error *access_tokens_from_env(struct arena *arena, const struct access_tokens **out)
{
    struct access_tokens *tokens = ARENA_NEW(arena, struct access_tokens);
    struct http_client *http;

    if (!tokens)
        return &error_no_memory;
    TRY(read_issuer(arena, &tokens->client.issuer));
    TRY(env_required(arena, "REPORT_API_CLIENT_ID", &tokens->client.id));
    TRY(env_text(arena, "REPORT_API_CLIENT_SECRET", NULL, &tokens->client.secret.reveal));
    TRY(env_text(arena, "REPORT_API_AUDIENCE", NULL, &tokens->audience));
    TRY(env_text(arena, "REPORT_API_OPAQUE_PREFIX", NULL, &tokens->opaque_prefix));
    TRY(token_claims_from_env(arena, tokens->client.id, &tokens->names));
    TRY(http_client_new(arena, &http));
    TRY(documents_init(arena, http, &tokens->documents));
    tokens->accepted_jwts = cache_new(arena, CACHE_BYTES);
    *out = tokens;
    return error_if_arena_failed(arena);
}

const char *access_tokens_scope(const struct access_tokens *tokens)
{
    return tokens->names.required_scope;
}

static const struct error *refuse(struct arena *arena, const char *why)
{
    return error_because(arena, &error_unauthenticated, "%s", why);
}

/* For claims that the issuer is known to have made, in a JWT or an introspection reply. */
static const struct error *check_grant(const struct access_tokens *tokens, struct arena *arena,
                                       const cJSON *claims, const char **subject)
{
    *subject = oauth_identifier_claim(claims, tokens->names.subject);
    if (!*subject)
        return refuse(arena, "it names no user");
    if (tokens->audience && !jwt_has_audience(claims, tokens->audience))
        return refuse(arena, "it has another audience");
    if (json_get(claims, "cnf"))
        return refuse(arena, "it is bound to a key, so bearing it is not enough");
    if (!text_equal(token_claims_client(&tokens->names, claims), tokens->client.id))
        return error_because(arena, &error_oauth_grant_denied, "it is another client's");
    if (!token_claims_have_scope(&tokens->names, claims))
        return error_because(arena, &error_oauth_grant_denied, "it lacks the scope");
    return NULL;
}

/* Nothing can revoke a JWT, so remembering one hides only the withdrawal of its key. */
static void remember_jwt(const struct access_tokens *tokens, struct arena *arena,
                         const struct jwt *jwt, const char *subject)
{
    if (json_get_int_or(jwt->claims, "exp", 0) > clock_unix() + CACHE_SECONDS)
        cache_put(tokens->accepted_jwts, arena, cache_ticket(tokens->accepted_jwts),
                  (struct cache_entry){.key = jwt->compact.reveal,
                                       .value = subject,
                                       .ttl_ms = (int64_t)CACHE_SECONDS * 1000});
}

static const struct error *check_jwt(const struct access_tokens *tokens, struct arena *arena,
                                     const struct jwt *jwt, const char **subject)
{
    struct issuer_metadata server;
    const struct error *error;

    if (!token_claims_mark_access(&tokens->names, jwt->header, jwt->claims))
        return refuse(arena, tokens->names.mark.name
                                 ? "it is a JWT without REPORT_API_ACCESS_TOKEN_CLAIM"
                                 : "it is a JWT whose typ is not at+jwt");
    TRY(issuer_discover(&tokens->documents, arena, &tokens->client.issuer, &server));
    error = jwt_verify(arena, jwt,
                       &(struct jwt_rules){.issuer = tokens->client.issuer.url,
                                           .documents = &tokens->documents,
                                           .keys_url = server.jwks_uri});
    if (error)
        return error_is(error, &error_bad_jwt) ? refuse(arena, error->cause) : error;
    TRY(check_grant(tokens, arena, jwt->claims, subject));
    remember_jwt(tokens, arena, jwt, *subject);
    return NULL;
}

/* To introspect a credential is to disclose it, so what is plainly someone else's stays here. */
static bool may_be_issuers(const struct access_tokens *tokens, struct secret token)
{
    if (!text_is_made_of(token.reveal, BEARER_ALPHABET, MAX_OPAQUE_BYTES))
        return false;
    if (tokens->opaque_prefix)
        return text_starts_with(token.reveal, tokens->opaque_prefix);
    return !text_starts_with(token.reveal, GATEWAY_PREFIX) ||
           strlen(token.reveal) < strlen(GATEWAY_PREFIX) + GATEWAY_RANDOM_CHARS;
}

/* Refresh tokens are "active" too, and RFC 7662 has no sure way to tell them apart. So something
 * must say that this is an access token, its prefix or its type, and nothing may say otherwise. */
static bool is_access_token(const struct access_tokens *tokens, const cJSON *claims)
{
    const char *type =
        json_get_text_or(claims, "token_type", tokens->opaque_prefix ? "Bearer" : "");
    const char *use = json_get_text_or(claims, "token_use", "access");

    return (text_equal_nocase(type, "Bearer") || text_equal(type, "access_token")) &&
           text_starts_with(use, "access");
}

/* Never cached: the point of an opaque token is that revoking it works at once. */
static const struct error *check_opaque(const struct access_tokens *tokens, struct arena *arena,
                                        struct secret token, const char **subject)
{
    struct oauth_session session;
    const cJSON *claims;

    if (!tokens->client.secret.reveal)
        return refuse(arena, "it is not a JWT, and REPORT_API_CLIENT_SECRET is not set");
    if (!may_be_issuers(tokens, token))
        return refuse(arena, "it does not look like the issuer's, so it was not introspected");
    TRY(oauth_begin(&tokens->documents, arena, &tokens->client, &session));
    TRY(oauth_introspect(&session, token, &claims));
    if (json_kind(json_get(claims, "active")) != JSON_BOOLEAN)
        return error_because(arena, &error_unavailable, "the introspection reply lacks \"active\"");
    if (!json_get_bool_or(claims, "active", false))
        return refuse(arena, "the issuer says that it is not active");
    if (!is_access_token(tokens, claims))
        return refuse(arena, "the issuer does not call it an access token");
    return check_grant(tokens, arena, claims, subject);
}

const struct error *access_token_check(const struct access_tokens *tokens, struct arena *arena,
                                       struct secret token, const char **subject)
{
    struct jwt jwt;

    if (!token.reveal)
        return refuse(arena, "there is no bearer token");
    *subject = cache_get(tokens->accepted_jwts, arena, token.reveal);
    if (*subject)
        return NULL;
    if (jwt_parse(arena, token, &jwt))
        return check_opaque(tokens, arena, token, subject);
    return check_jwt(tokens, arena, &jwt, subject);
}
