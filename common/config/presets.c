#include "common/config/presets.h"

#include "common/http/url.h"

static const char *const identity_scopes[] = {"openid",  "profile",        "email", "phone",
                                              "address", "offline_access", NULL};

/* Blames the key, or the entry if the key is not there. */
static void blame(const struct preset_use *use, const char *key, const char *advice)
{
    const cJSON *at = json_get(use->entry, key);

    reader_fail(use->reader, at ? at : use->entry, "%s", advice);
}

/* False while the issuer is unknown, as it may be for the lock. */
static bool issuer_is(const struct preset_use *use, const char *pattern)
{
    return text_matches(use->client->issuer.url, pattern);
}

static bool issuer_is_not(const struct preset_use *use, const char *pattern)
{
    return use->client->issuer.url && !issuer_is(use, pattern);
}

static bool has_scope_like(const struct preset_use *use, const char *pattern)
{
    for (const char *const *scope = use->client->scopes; scope && *scope; scope++)
        if (text_matches(*scope, pattern) && !list_contains(identity_scopes, *scope))
            return true;
    return false;
}

static void refuse_final_slash(const struct preset_use *use)
{
    if (issuer_is(use, "*/"))
        blame(use, "issuer", "remove the final slash: this provider's issuer has none");
}

static void check_auth0(const struct preset_use *use)
{
    const struct oauth_client *client = use->client;

    if (issuer_is(use, "*/api/v2*"))
        blame(use, "issuer", "this is the Management API; the issuer is https://DOMAIN/");
    if (issuer_is_not(use, "*/"))
        blame(use, "issuer", "add a final slash: Auth0's issuer is https://DOMAIN/");
    if (use->serves_backend && !json_get(client->authorize_params, "audience") &&
        !json_get(use->entry, "resource"))
        blame(use, "authorize_params",
              "without an audience, Auth0 issues a token that no API can check; add "
              "authorize_params: {audience: IDENTIFIER}, from the API's settings at Auth0");
}

static void check_clerk(const struct preset_use *use)
{
    refuse_final_slash(use);
    if (issuer_is(use, "*://api.clerk.*") || issuer_is(use, "*://accounts.*") ||
        (issuer_is(use, "*.accounts.dev") && issuer_is_not(use, "*.clerk.accounts.dev")))
        blame(use, "issuer",
              "Clerk's issuer is the Frontend API URL, such as https://clerk.example.com or "
              "https://NAME.clerk.accounts.dev");
    if (text_starts_with(use->client->id, "pk_test_") ||
        text_starts_with(use->client->id, "pk_live_"))
        blame(use, "client_id",
              "this is a publishable key; use the client id of an OAuth application");
}

static void check_cognito(const struct preset_use *use)
{
    refuse_final_slash(use);
    if (issuer_is_not(use, "*://*/*_*"))
        blame(use, "issuer",
              "Cognito's issuer is https://cognito-idp.REGION.amazonaws.com/USER_POOL_ID, and not "
              "the domain of its login pages");
}

static void check_entra(const struct preset_use *use)
{
    if (issuer_is(use, "*://*/common*") || issuer_is(use, "*://*/organizations*") ||
        issuer_is(use, "*://*/consumers*"))
        blame(use, "issuer",
              "this address stands for many directories, each with its own issuer; write "
              "https://login.microsoftonline.com/TENANT_ID/v2.0, with a user source for each");
    /* Discovery also answers under a directory's domain, but names the issuer by its id. */
    if (issuer_is_not(use, "*://*/*-*-*-*-*/v2.0") || issuer_is(use, "*/oauth2/*"))
        blame(use, "issuer",
              "Entra's issuer is https://login.microsoftonline.com/TENANT_ID/v2.0, with the "
              "directory's id and not its domain");
    if (use->is_tied && text_equal(use->subject_claim, "sub"))
        blame(use, "subject_claim",
              "Entra gives each application its own sub; use oid, here and at the user source");
    if (text_equal(use->subject_claim, "oid") && !list_contains(use->client->scopes, "profile"))
        blame(use, "scopes", "add profile to these scopes: Entra sends oid only with it");
    if (json_get(use->entry, "resource"))
        blame(use, "resource",
              "Entra takes no resource; name the API in a scope, such as api://APP_ID/access");
    if (use->serves_backend && !has_scope_like(use, "*"))
        blame(use, "scopes",
              "these scopes give a token that only Microsoft Graph can check; write scopes: "
              "[openid, profile, offline_access, api://APP_ID/SCOPE]");
}

static void check_keycloak(const struct preset_use *use)
{
    refuse_final_slash(use);
    if (issuer_is_not(use, "*/realms/*") || issuer_is(use, "*/realms/*/*"))
        blame(use, "issuer", "Keycloak's issuer is https://HOST/realms/REALM");
}

static void check_okta(const struct preset_use *use)
{
    refuse_final_slash(use);
    if (issuer_is(use, "*-admin.okta*"))
        blame(use, "issuer", "this is the admin console; remove -admin from the host");
    if (use->serves_backend && issuer_is_not(use, "*/oauth2/*") && !has_scope_like(use, "okta.*"))
        blame(use, "issuer",
              "only Okta can check the org server's tokens; use a custom authorization server, "
              "such as https://ORG.okta.com/oauth2/default");
}

static const struct preset presets[] = {
    {
        .name = "auth0",
        .client_auth = OAUTH_AUTH_BODY,
        .issuers = {"*.auth0.com/*"},
        .check = check_auth0,
    },
    {
        .name = "clerk",
        .client_auth = OAUTH_AUTH_BASIC,
        .issuers = {"clerk.*", "*.accounts.dev/*", "api.clerk.com/*"},
        .check = check_clerk,
    },
    {
        .name = "cognito",
        .client_auth = OAUTH_AUTH_BASIC,
        .refuses_offline_access = true,
        .issuers = {"*cognito-idp.*.amazonaws.com/*", "*.amazoncognito.com/*"},
        .check = check_cognito,
    },
    {
        .name = "entra",
        .subject_claim = "oid",
        .switch_prompt = "select_account",
        .client_auth = OAUTH_AUTH_BODY,
        /* It would stop users who may not consent, even once an administrator has. */
        .without_consent_prompt = true,
        .issuers = {"login.microsoftonline.*", "sts.windows.net/*", "*.ciamlogin.com/*"},
        .check = check_entra,
    },
    {
        .name = "google",
        .issuer_alias = "accounts.google.com",
        .switch_prompt = "select_account",
        .client_auth = OAUTH_AUTH_BODY,
        .refuses_offline_access = true,
        /* Without the prompt, only a person's first consent brings a refresh token. */
        .provider_params = {{"access_type", "offline"}, {"prompt", "consent"}},
        .issuers = {"accounts.google.com/*"},
        .check = refuse_final_slash,
    },
    {
        .name = "keycloak",
        .client_auth = OAUTH_AUTH_BASIC,
        .issuers = {"*/realms/*"},
        .check = check_keycloak,
    },
    {
        .name = "okta",
        .client_auth = OAUTH_AUTH_BASIC,
        .issuers = {"*.okta.com/*", "*.oktapreview.com/*", "*.okta-emea.com/*", "*/oauth2/default",
                    "*/oauth2/aus*"},
        .check = check_okta,
    },
};

const struct preset *preset_of(const cJSON *entry)
{
    static const struct preset none;

    for (size_t i = 0; i < COUNT_OF(presets); i++)
        if (text_equal(presets[i].name, json_get_text(entry, "preset")))
            return &presets[i];
    return &none;
}

const char *preset_for_issuer(struct arena *arena, const char *issuer)
{
    const char *place;
    struct url url;

    if (!issuer || !url_parse(arena, issuer, &url))
        return NULL;
    place = text_format(arena, "%s%s", url.host, url.path);
    for (const struct preset *preset = presets; preset < presets + COUNT_OF(presets); preset++)
        for (size_t i = 0; i < COUNT_OF(preset->issuers) && preset->issuers[i]; i++)
            if (text_matches(place, preset->issuers[i]))
                return preset->name;
    return NULL;
}

void preset_check(const struct preset *preset, const struct preset_use *use)
{
    if (preset->refuses_offline_access && list_contains(use->client->scopes, "offline_access"))
        blame(use, "scopes",
              "remove offline_access: this provider refuses it, and the preset gets a refresh "
              "token without");
    if (preset->check)
        preset->check(use);
}
