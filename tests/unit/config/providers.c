/* Presets and plain servers, as the config describes them. */
#include <string.h>

#include "common/base/file.h"
#include "common/config/config.h"
#include "tests/unit/support/unit.h"

#define CLIENT "client_secret: {env: SECRET}, client_id: "
#define OIDC "issuer: 'https://login.test'"
#define PLAIN OIDC ", authorize_url: 'https://login.test/a', token_url: 'https://login.test/t'"
#define USERINFO ", userinfo_url: 'https://login.test/me', subject_claim: id"
#define DIRECTORY "https://login.microsoftonline.com/8f3c1a52-6b0e-4d7a-9c11-2e5f7a9b0c3d"
#define AT(preset, issuer) "preset: " preset ", issuer: '" issuer "'"
#define AUTH0 AT("auth0", "https://acme.eu.auth0.com/")
#define ENTRA AT("entra", DIRECTORY "/v2.0")
#define GOOGLE AT("google", "https://accounts.google.com")
#define TIED ", user_source: main"

static const char head[] = "version: 1\nname: Example\npublic_url: https://mcp.example.com\n";

static const struct config *config;

/* The source is on line 4 and the provider on line 5. A backend takes the provider's tokens if
 * `auth` says so. */
static const struct error *load_with(struct arena *arena, const char *source, const char *provider,
                                     const char *auth)
{
    const char *text =
        text_format(arena,
                    "%suser_sources: {main: {" CLIENT "sign-in, %s}}\n"
                    "providers: {api: {" CLIENT "api, %s}}\n"
                    "backends: {app: {openapi: a.yaml, url: 'https://api.test', auth: %s}}\n"
                    "endpoints: {default: {user_source: main, tools: [app/*]}}\n",
                    head, source ? source : OIDC, provider ? provider : PLAIN, auth);

    return config_load(arena, unit_file("c.yaml", text), CONFIG_FOR_GATEWAY, &config);
}

static const struct error *load(struct arena *arena, const char *source, const char *provider)
{
    return load_with(arena, source, provider, "{provider: api}");
}

TEST(a_preset_gives_defaults_and_each_key_replaces_its_own)
{
    const struct oauth_client *client;

    ASSERT_OK(load(arena, GOOGLE, GOOGLE TIED));
    client = &config->providers->client;
    ASSERT_TEXT(list_join(arena, client->scopes, " "), "openid profile email");
    ASSERT_TEXT(json_print(arena, client->authorize_params),
                quoted("{'access_type':'offline','prompt':'consent'}"));
    ASSERT(!config->sources->client.authorize_params);

    ASSERT_OK(load(arena, GOOGLE ", switch_prompt: login, issuer_alias: other",
                   GOOGLE ", client_auth: basic, authorize_params: {prompt: none, hd: acme.test}"));
    client = &config->providers->client;
    ASSERT_TEXT(json_print(arena, client->authorize_params),
                quoted("{'access_type':'offline','prompt':'none','hd':'acme.test'}"));
    ASSERT_INT(client->dialect.client_auth, OAUTH_AUTH_BASIC);
    ASSERT_TEXT(config->sources->client.dialect.switch_prompt, "login");
    ASSERT_TEXT(config->sources->client.issuer.alias, "other");

    ASSERT_OK(load(arena, ENTRA ", subject_claim: sub, consent_prompt: true", NULL));
    ASSERT_TEXT(config->sources->subject_claim, "sub");
    ASSERT(!config->sources->client.dialect.without_consent_prompt);
}

static const char *const only_for_an_api[] = {AUTH0, ENTRA, AT("okta", "https://acme.okta.com")};

TEST_EACH(a_provider_that_only_ties_needs_no_token_for_an_api, only_for_an_api)
{
    const char *provider = text_format(arena, "%s" TIED, *row);

    ASSERT_OK(load_with(arena, *row, provider, "{assertion: {audience: app}}"));
    ASSERT(list_contains(config->providers->client.scopes, "offline_access"));
    ASSERT_ERROR(load(arena, *row, provider), error_setup, "c.yaml:5:");
}

static const struct {
    const char *source, *provider, *fix;
} mistakes[] = {
    {AT("azure", "https://login.test"), NULL, "\"entra\""},
    {"issuer: 'https://login.test/.well-known/openid-configuration'", NULL, "discovery document"},
    {AT("auth0", "https://acme.auth0.com"), NULL, "add a final slash"},
    {AT("auth0", "https://acme.auth0.com/api/v2/"), NULL, "the Management API"},
    {NULL, AUTH0, "add authorize_params: {audience"},
    {AT("clerk", "https://clerk.acme.test/"), NULL, "remove the final slash"},
    {AT("clerk", "https://api.clerk.com"), NULL, "Frontend API"},
    {AT("clerk", "https://calm-cat-1.accounts.dev"), NULL, "Frontend API"},
    {AT("cognito", "https://acme.auth.eu-west-1.amazoncognito.com"), NULL, "USER_POOL_ID"},
    {NULL, AT("cognito", "https://idp.test/eu_1") ", scopes: [offline_access]", "remove offline"},
    {GOOGLE ", scopes: [openid, offline_access]", NULL, "remove offline_access"},
    {AT("entra", "https://login.microsoftonline.com/common/v2.0"), NULL, "many directories"},
    {AT("entra", "https://login.microsoftonline.com/organizations"), NULL, "many directories"},
    {AT("entra", "https://login.microsoftonline.com/acme.test/v2.0"), NULL, "not its domain"},
    {AT("entra", DIRECTORY), NULL, "TENANT_ID/v2.0"},
    {AT("entra", DIRECTORY "/oauth2/v2.0"), NULL, "TENANT_ID/v2.0"},
    {ENTRA ", scopes: [openid]", NULL, "sends oid only with it"},
    {ENTRA ", subject_claim: sub", ENTRA TIED, "its own sub"},
    {NULL, ENTRA ", resource: 'api://app'", "takes no resource"},
    {NULL, ENTRA, "only Microsoft Graph"},
    {AT("keycloak", "https://sso.test"), NULL, "/realms/REALM"},
    {AT("keycloak", "https://sso.test/realms/a/protocol/openid-connect"), NULL, "/realms/REALM"},
    {AT("okta", "https://acme-admin.okta.com"), NULL, "remove -admin"},
    {NULL, AT("okta", "https://acme.okta.com"), "custom authorization server"},
    {NULL, PLAIN ", token_params: {client_id: api}", "write client_auth: body"},
    {NULL, PLAIN ", authorize_params: {client_secret: s}", "sets this parameter"},
    {NULL, OIDC, "add scopes"},
    {NULL, "issuer: 'https://github.com', token_url: 'https://github.com/login/oauth/access_token'",
     "GitHub's issuer is"},
    {NULL, OIDC ", token_url: 'https://login.test/t'", "add authorize_url too"},
    {OIDC ", authorize_url: 'https://login.test/a'", NULL, "add token_url too"},
    {OIDC USERINFO, NULL, "userinfo_url is for a server without discovery"},
    {NULL, OIDC ", authorize_url: 'https://a.test', token_url: 'http://a.test'", "use https"},
    {NULL, PLAIN ", userinfo_url: 'http://a.test'", "use https"},
    {NULL, PLAIN ", preset: okta", "preset is for a server with discovery"},
    {NULL, PLAIN ", userinfo_path: data", "needs a userinfo_url"},
    {NULL, PLAIN ", scope_param: state", "such as user_scope"},
    {NULL, PLAIN ", scope_param: scopes, authorize_params: {scopes: a}", "under scopes"},
    {NULL, PLAIN TIED, "add userinfo_url"},
    {PLAIN, NULL, "add userinfo_url"},
    {PLAIN ", userinfo_url: 'https://login.test/me'", NULL, "as subject_claim"},
    {PLAIN USERINFO ", pkce: false", NULL, "not a user source"},
    {OIDC "}, other: {" CLIENT "other, " PLAIN USERINFO, NULL, "give each server its own issuer"},
};

TEST_EACH(a_usual_mistake_is_refused_with_its_fix, mistakes)
{
    const struct error *error = load(arena, row->source, row->provider);

    ASSERT_ERROR(error, error_setup, row->fix);
    ASSERT_HAS(error->message, row->provider ? "c.yaml:5:" : "c.yaml:4:");
}

static const struct {
    const char *issuer, *preset;
} guesses[] = {
    {"https://acme.eu.auth0.com/", "auth0"},
    {"https://clerk.acme.test", "clerk"},
    {"https://calm-cat-1.clerk.accounts.dev", "clerk"},
    {"https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_Ab1", "cognito"},
    {DIRECTORY "/v2.0", "entra"},
    {"https://commonwealth.ciamlogin.com/8f3c1a52-6b0e-4d7a-9c11-2e5f7a9b0c3d/v2.0", "entra"},
    {"https://ACCOUNTS.google.com", "google"},
    {"http://localhost:8080/auth/realms/acme", "keycloak"},
    {"https://acme.okta.com", "okta"},
    {"https://login.acme.test/oauth2/default", "okta"},
    {"https://login.acme.test", NULL},
    {"https://acme.auth0.com.example/", NULL},
    {"not a URL", NULL},
    {NULL, NULL},
};

TEST_EACH(a_preset_is_guessed_from_an_issuer_that_it_accepts, guesses)
{
    ASSERT_TEXT(preset_for_issuer(arena, row->issuer), row->preset);
    if (row->preset)
        ASSERT_OK(load(arena, text_format(arena, AT("%s", "%s"), row->preset, row->issuer), NULL));
}

static const char *const pages[] = {"docs/providers.md", "docs/clerk.md"};

/* What an example leaves out. */
static const char *const filling[] = {
    "user_sources: {main: {" CLIENT "sign-in, " OIDC "}}\n",
    "backends: {app: {openapi: a.yaml, url: 'https://api.test', auth: none}}\n",
    "endpoints: {default: {user_source: main, tools: [app/*]}}\n",
};

TEST_EACH(the_examples_in_the_documentation_load, pages)
{
    static const char fence[] = "```yaml\n";
    struct str page;
    int count = 0;

    ASSERT_OK(file_read(arena, *row, MIB, &page));
    for (const char *at = strstr(page.data, fence); at; at = strstr(at, fence), count++) {
        const char *text;

        at += strlen(fence);
        text = text_format(arena, "%s%.*s", head, (int)strcspn(at, "`"), at);
        for (size_t i = 0; i < COUNT_OF(filling); i++)
            if (!strstr(text,
                        text_format(arena, "\n%.*s:", (int)strcspn(filling[i], ":"), filling[i])))
                text = text_format(arena, "%s%s", text, filling[i]);
        ASSERT_OK(config_load(arena, unit_file("c.yaml", text), CONFIG_FOR_GATEWAY, &config));
    }
    ASSERT(count >= 2);
}
