#include <stdlib.h>

#include "common/config/lock.h"
#include "tests/unit/support/unit.h"

static const char config_text[] =
    "version: 1\n"
    "name: Example\n"
    "public_url: https://mcp.example.com\n"
    "user_sources:\n"
    "  main: {issuer: 'https://login.example.com', client_id: a, client_secret: {env: SECRET}}\n"
    "backends:\n"
    "  docs: {mcp: 'https://docs.example.net/a/mcp', title: Docs, auth: {oauth: {}}}\n"
    "  wiki: {mcp: 'https://wiki.example.net/mcp', auth: none}\n"
    "endpoints:\n"
    "  default: {user_source: main, tools: [docs/*]}\n";

static const char pins_text[] =
    "{'resource': 'https://docs.example.net/a/mcp', 'issuer': 'https://id.example.net',"
    " 'authorization_endpoint': 'https://id.example.net/authorize',"
    " 'token_endpoint': 'https://id.example.net/token', 'scopes': ['read'], 'sends_iss': true,"
    " 'registration_endpoint': 'https://id.example.net/register',"
    " 'takes_client_documents': true, 'token_auth_methods': ['none', 'client_secret_post']}";

static const struct config *config;

/* Makes the same replacement in the config and in the pins. */
static const struct error *load(struct arena *arena, enum config_reader reader, const char *from,
                                const char *to)
{
    const char *path = unit_file("c.yaml", text_replace(arena, config_text, from, to));
    const char *lock =
        "{'version': 1, 'config_hash': 'HASH', 'backends': {'docs': {'oauth': PINS}}}";
    const char *hash;

    setenv("SECRET", "hush", 1);
    TRY(config_load(arena, path, CONFIG_FOR_LOCK, &config));
    TRY(lock_config_hash(config, &hash));
    lock = text_replace(arena, lock, "PINS", text_replace(arena, pins_text, from, to));
    unit_file("tenantgate.lock", quoted(text_replace(arena, lock, "HASH", hash)));
    return config_load(arena, path, reader, &config);
}

static const struct provider *docs(void)
{
    return config_backend(config, "docs")->provider;
}

TEST(a_backend_with_oauth_has_a_provider_of_its_own_from_the_lock)
{
    ASSERT_OK(load(arena, CONFIG_FOR_VERIFIER, "", ""));
    ASSERT(docs() == config_provider(config, "mcp.docs") &&
           docs() == config->endpoints->providers[0]);
    ASSERT_TEXT(docs()->title, "Docs");
    ASSERT_TEXT(docs()->client.redirect_uri, "https://mcp.example.com/auth/callback/mcp.docs");
    ASSERT_TEXT(docs()->client.issuer.token_url, "https://id.example.net/token");
    ASSERT_TEXT(docs()->client.resource, "https://docs.example.net/a/mcp");
    ASSERT_TEXT(list_join(arena, docs()->client.scopes, " "), "read");
    ASSERT(docs()->client.issuer.sends_iss && !docs()->tied_to);
}

TEST(the_client_is_configured_or_else_a_document_or_else_registered)
{
    const char *configured = "oauth: {client_id: mine, client_secret: {env: SECRET}}";

    ASSERT_OK(load(arena, CONFIG_FOR_BROKER, "oauth: {}", configured));
    ASSERT_TEXT(docs()->client.id, "mine");
    ASSERT_TEXT(docs()->client.secret.reveal, "hush");
    ASSERT_INT(docs()->client.dialect.client_auth, OAUTH_AUTH_BODY);
    ASSERT_OK(load(arena, CONFIG_FOR_GATEWAY, "oauth: {}", configured));
    ASSERT(!docs()->client.secret.reveal && !docs()->has_client_document);

    ASSERT_OK(load(arena, CONFIG_FOR_BROKER, "", ""));
    ASSERT_TEXT(docs()->client.id, "https://mcp.example.com/oauth/clients/mcp.docs");
    ASSERT(docs()->has_client_document && !docs()->registration.url);

    ASSERT_OK(load(arena, CONFIG_FOR_BROKER, "oauth: {}", "oauth: {metadata_document: false}"));
    ASSERT(!docs()->has_client_document && docs()->registration.url);

    ASSERT_OK(load(arena, CONFIG_FOR_BROKER, "https://mcp.example.com", "http://localhost"));
    ASSERT_TEXT(docs()->registration.url, "https://id.example.net/register");
    ASSERT_TEXT(docs()->registration.auth_method, "client_secret_post");
}

TEST(a_query_is_kept_apart_from_the_url_that_may_be_shown)
{
    const struct backend *backend;

    ASSERT_OK(load(arena, CONFIG_FOR_GATEWAY, "mcp', title", "mcp?key=hush', title"));
    backend = config_backend(config, "docs");
    ASSERT_TEXT(backend->url, "https://docs.example.net/a/mcp");
    ASSERT_TEXT(backend->upstream->whole_url.reveal, "https://docs.example.net/a/mcp?key=hush");
}

static const struct {
    const char *from, *to, *complaint;
} mistakes[] = {
    {"mcp', title", "mcp?key=hush#part', title", "remove the fragment"},
    {"mcp: 'https://docs.example.net/a", "mcp: 'https://docs.example.net/b", "for another server"},
    {"https://id.example.net/token", "http://id.example.net/token", "no https token_endpoint"},
    {"https://id.example.net/authorize", "javascript:alert(1)", "no https authorization_endpoint"},
    {"'resource'", "'other'", "no OAuth resource"},
    {"'registration_endpoint': 'https://id.example.net/register', 'takes_client_documents': true,",
     "", "needs auth.oauth.client_id"},
    {"oauth: {}", "oauth: {client_secret: {env: SECRET}}", "needs a client_id"},
    {"auth: none", "auth: {provider: mcp.docs}", "provider"},
};

TEST_EACH(a_mistake_stops_the_gateway, mistakes)
{
    ASSERT_ERROR(load(arena, CONFIG_FOR_GATEWAY, row->from, row->to), error_setup, row->complaint);
}

static const struct {
    const char *resource, *url;
    bool covers;
} resources[] = {
    {"https://a.example/mcp", "https://a.example/mcp", true},
    {"https://A.example:443/mcp/", "https://a.example/mcp", true},
    {"https://a.example", "https://a.example/x/mcp", true},
    {"https://a.example/mcp", "https://a.example/mcp2", false},
    {"https://a.example/mcp/x", "https://a.example/mcp", false},
    {"https://a.example/mcp?team=1", "https://a.example/mcp", false},
    {"https://a.example/mcp", "http://a.example/mcp", false},
    {"https://a.example", "https://a.example:8443/mcp", false},
    {"https://a.example", "https://a.example.net/mcp", false},
    {"urn:docs", "https://a.example/mcp", false},
};

TEST_EACH(a_resource_covers_only_itself_and_what_is_under_it, resources)
{
    ASSERT_INT(resource_covers(arena, row->resource, row->url), row->covers);
}
