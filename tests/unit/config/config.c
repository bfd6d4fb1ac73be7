#include <stdlib.h>
#include <string.h>

#include "common/base/asset.h"
#include "common/base/file.h"
#include "common/config/lock.h"
#include "tests/unit/support/unit.h"

static const struct config *config;

static const char *const secret_variables[] = {"SIGN_IN_SECRET", "REPORTS_OAUTH_SECRET",
                                               "SEARCH_KEY", "AGENT_SECRET"};

static void set_secrets(struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(secret_variables); i++)
        setenv(secret_variables[i], text_format(arena, "hush-%zu", i), 1);
}

static void unset_secrets(void)
{
    for (size_t i = 0; i < COUNT_OF(secret_variables); i++)
        unsetenv(secret_variables[i]);
}

static const struct error *load_text(struct arena *arena, enum config_reader reader,
                                     const char *text)
{
    return config_load(arena, unit_file("c.yaml", text), reader, &config);
}

static const struct error *load_edited(struct arena *arena, enum config_reader reader,
                                       const char *from, const char *to)
{
    const char *text = asset_text("tests/unit/assets/tenantgate.yaml");

    ASSERT_HAS(text, from);
    return load_text(arena, reader, text_replace(arena, text, from, to));
}

static const struct error *load(struct arena *arena, enum config_reader reader)
{
    return load_edited(arena, reader, "", "");
}

TEST(a_config_becomes_typed_values_with_the_documented_defaults)
{
    const struct provider *provider;
    const struct endpoint *endpoint;

    set_secrets(arena);
    ASSERT_OK(load(arena, CONFIG_FOR_GATEWAY));
    provider = config_provider(config, "reports");
    endpoint = config_endpoint(config, "default");
    ASSERT(provider->tied_to == config_source(config, "main") && !config_source(config, "none"));
    ASSERT_TEXT(provider->title, "Example");
    ASSERT_INT(provider->recheck_seconds, 3600);
    ASSERT_TEXT(provider->client.redirect_uri, "https://mcp.example.com/auth/callback/reports");
    ASSERT_TEXT(config->sources->client.redirect_uri,
                "https://mcp.example.com/auth/signin/main/callback");
    ASSERT_TEXT(list_join(arena, config->sources->client.scopes, " "), "openid profile email");
    ASSERT_TEXT(config->sources->subject_claim, "sub");
    ASSERT_TEXT(config_backend(config, "reports")->url, "http://report-api:8080");
    ASSERT_TEXT(config_backend(config, "search")->credential_header, "Authorization");
    ASSERT_TEXT(endpoint->url, "https://mcp.example.com/mcp");
    ASSERT(endpoint->providers[0] == provider && !endpoint->providers[1]);
    ASSERT(config->oauth.dynamic_registration && !config->rate_limits->per);
    ASSERT(list_contains(config->mcp.allowed_origins, "https://claude.ai"));
    ASSERT_INT(config->seconds.access_token, 900);
    ASSERT_INT(config->seconds.connection_max, 7776000);
    ASSERT_INT(config->limits.request_bytes, MIB);
    ASSERT_INT(config->limits.json_depth, 64);
}

TEST(settings_replace_their_defaults)
{
    ASSERT_OK(load_edited(arena, CONFIG_FOR_LOCK, "# more",
                          "lifetimes: {refresh_grace_seconds: 0}\n"
                          "limits: {json_depth: 8}\n"
                          "oauth: {dynamic_registration: false, redirect_schemes: []}\n"
                          "mcp: {allowed_origins: ['HTTPS://App.example:443/']}\n"
                          "trusted_proxies: [10.0.0.0/8, '::1']\n"
                          "branding: {support_url: 'mailto:help@example.com'}\n"
                          "rate_limits: [{per: user, calls: 600, seconds: 60}]\n"));
    ASSERT_INT(config->seconds.refresh_grace, 0);
    ASSERT_INT(config->limits.json_depth, 8);
    ASSERT(!config->oauth.dynamic_registration && !config->oauth.redirect_schemes[0]);
    ASSERT_TEXT(list_join(arena, config->mcp.allowed_origins, " "), "https://app.example");
    ASSERT_INT(config->trusted_proxies.count, 2);
    ASSERT_TEXT(config->branding.support_url, "mailto:help@example.com");
    ASSERT_INT(config->rate_limits[0].calls, 600);
}

/* The first block is a whole config, and the later ones add sections to it. */
TEST(the_examples_in_the_documentation_load)
{
    static const char fence[] = "```yaml\n";
    struct buf example = buf_new(arena);
    struct str page;

    ASSERT_OK(file_read(arena, "docs/configuration.md", MIB, &page));
    set_secrets(arena);
    setenv("SUPPORT_AGENT_SECRET", "hush", 1);
    for (const char *at = strstr(page.data, fence); at; at = strstr(at, fence)) {
        at += strlen(fence);
        buf_add_str(&example, (struct str){at, strcspn(at, "`")});
        for (enum config_reader r = CONFIG_FOR_GATEWAY; r <= CONFIG_FOR_LOCK; r++)
            ASSERT_OK(load_text(arena, r, buf_text(&example)));
    }
    ASSERT(config && config_client(config, "support-agent"));
}

#define SEARCH_URL "url: http://search"

static const struct {
    const char *from, *to;
    const char *place, *fix;
} mistakes[] = {
    {"version: 1", "version: 2", "c.yaml:2: version", "must be 1"},
    {"name: Example\n", "", "c.yaml:2: the config", "must have \"name\""},
    {"name: Example", "name: Example: Reports", "c.yaml:3:", "not valid YAML"},
    {"# more", "limit: {}", "c.yaml:35: limit is not known", "lifetimes, limits"},
    {"# more", "name: Again", "c.yaml:35:", "is repeated; keep one"},
    {"# more", "limits:\n  json_depth: 129", "c.yaml:36: limits.json_depth", "at most 128"},
    {"# more", "trusted_proxies:\n- 10.0.0.0/33", "c.yaml:36:", "write one like 10.0.0.0/8"},
    {"# more", "oauth: {redirect_schemes: [javascript]}", "c.yaml:35:", "An app's own scheme"},
    {"# more", "branding: {logo_url: 'javascript:x'}", "c.yaml:35:", "write a whole URL"},
    {"# more", "rate_limits: [{per: ip, calls: 1, seconds: 1}]", "c.yaml:35:", "\"user\""},
    {"https://mcp.example.com", "http://mcp.example.com", "c.yaml:4:", "use https"},
    {"https://mcp.example.com", "mcp.example.com", "c.yaml:4:", "write a whole URL"},
    {"mcp.example.com", "mcp.example.com/mcp", "c.yaml:4:", "write just https://mcp.example.com"},
    {"  main:", "  Main:", "c.yaml:6: user_sources.Main", "lower-case letters"},
    {"login.example.com", "login.example.com?a=1", "c.yaml:7:", "remove the query"},
    {"    client_id: sign-in\n", "", "c.yaml:6: user_sources.main", "must have \"client_id\""},
    {"client_id: sign-in", "client_id: 12345", "c.yaml:8:", "in quotes"},
    {"client_id: sign-in", "client_id: {var: ID}", "c.yaml:8:", "env, file"},
    {"client_id: sign-in", "client_id: {env: UNSET}", "c.yaml:8:", "UNSET is not set"},
    {"client_id: sign-in", "client_id: {file: absent}", "c.yaml:8:", "/absent: No such file"},
    {"{env: SIGN_IN_SECRET}", "hush-inline", "c.yaml:9:", "use {env: NAME} or {file: PATH}"},
    {"{env: SIGN_IN_SECRET}", "{env: hush-inline}", "c.yaml:9:", "must match the pattern"},
    {"{env: SIGN_IN_SECRET}", "\"hush-inline\\q\"", "c.yaml:9:", "not valid YAML"},
    {"[openid, offline_access]", "[email]", "c.yaml:15:", "add openid"},
    {"[openid, offline_access]", "openid email", "c.yaml:15:", "Write a list"},
    {"[openid, offline_access]", "[openid email]", "c.yaml:15:", "one scope an item"},
    {"main # tied", "other", "c.yaml:16:", "no \"other\" under user_sources; add it"},
    {"main # tied", "main\n    authorize_params: {state: x}", "c.yaml:17:", "sets this parameter"},
    {"http://search", "http://user:hush-inline@search", "c.yaml:24:", "no spaces or password"},
    {"{provider: reports}", "{provider: nobody}", "c.yaml:21:", "no \"nobody\" under providers"},
    {"{provider: reports}", "reports", "c.yaml:21:", "{provider: NAME}"},
    {"{secret: {", "{provider: reports, secret: {", "c.yaml:25:", "keep just one"},
    {"{env: SEARCH_KEY}", "hush-inline", "c.yaml:25:", "never written in this file"},
    {"{env: SEARCH_KEY}", "{env: TWO_LINES}", "c.yaml:25:", "one line of ASCII"},
    {"search/find", "docs/find", "c.yaml:29:", "no \"docs\" under backends"},
    {"search/find", "find", "c.yaml:29: endpoints.default.tools[2]", "Write backend/tool"},
    {"# more", "well_known: {jwks.json: x}", "c.yaml:35:", "the gateway's own documents"},
    {"{provider: reports}", "{provider: reports, header: X}", "c.yaml:21:", "header goes with"},
    {"{provider: reports}", "{assertion: {audience: a, seconds: 301}}",
     "c.yaml:21:", "at most 300"},
    {SEARCH_URL, SEARCH_URL "\n    bind: {path: {org: org_id}}",
     "c.yaml:25:", "Write tenant, subject"},
    {SEARCH_URL, SEARCH_URL "\n    bind: {path: {org: tenant}}",
     "c.yaml:30:", "give this endpoint a tenant"},
    {SEARCH_URL, SEARCH_URL "\n    bind: {path: {org: tenant.slug}}",
     "c.yaml:30:", "a tenant.pick"},
    {SEARCH_URL, SEARCH_URL "\n    bind: {body: {by: profile.id}}",
     "c.yaml:25:", "where the profile is"},
    {SEARCH_URL, SEARCH_URL "\n    profile: {path: /me}", "c.yaml:25:", "whose profile is wanted"},
    {SEARCH_URL, SEARCH_URL "\n    profile: {path: '/u/{id}'}", "c.yaml:25:", "under bind.path"},
    {SEARCH_URL, SEARCH_URL "\n    profile: {path: /me}\n    bind: {header: {A: claims.locale}}",
     "c.yaml:25:", "whose profile is wanted"},
    {SEARCH_URL, "url: http://{r}.search", "c.yaml:24:", "under bind.host"},
    {SEARCH_URL, "url: http://{r}.search\n    bind: {host: {r: subject}}",
     "c.yaml:25:", "list the hosts"},
    {SEARCH_URL, "url: http://a/{r}\n    bind: {host: {r: subject}}\n    hosts: [a]",
     "c.yaml:24:", "only in the host"},
    {SEARCH_URL, "url: http://a\n    bind: {host: {r: subject}}\n    hosts: [a]",
     "c.yaml:24:", "put {r} in"},
    {SEARCH_URL, "url: http://{r}\n    bind: {host: {r: subject}}\n    hosts: ['*']",
     "c.yaml:26:", "a host's name"},
    {SEARCH_URL, "url: http://{r}.a\n    bind: {host: {r: profile.r}}\n    profile: {path: /me}",
     "c.yaml:25:", "a fixed url"},
    {"# of the endpoint", "\n    tenant: {pick: {backend: search}}",
     "c.yaml:29:", "a profile that lists"},
    {"# of the endpoint", "\n    tenant: {claim: a, pick: {backend: search}}",
     "c.yaml:29:", "Write either"},
    {"# of the endpoint", "\n    tied_provider: nobody",
     "c.yaml:29:", "no \"nobody\" under providers"},
    /* What a reference stands for is checked too. */
    {"search/find", "{env: TWO_LINES}", "c.yaml:29:", "Write backend/tool"},
};

TEST_EACH(a_mistake_names_the_file_the_line_and_the_fix_but_no_secret, mistakes)
{
    const struct error *error;

    set_secrets(arena);
    setenv("TWO_LINES", "hush\nhush", 1);
    error = load_edited(arena, CONFIG_FOR_GATEWAY, row->from, row->to);
    ASSERT_ERROR(error, error_setup, row->place);
    ASSERT_HAS(error->message, row->fix);
    ASSERT_LACKS(unit_said(error), "hush");
}

TEST(a_backend_with_a_secret_must_be_told_which_issuer_named_the_user)
{
    const char *text = asset_text("tests/unit/assets/tenantgate.yaml");

    set_secrets(arena);
    text = text_replace(
        arena, text, "providers:",
        "  other: {issuer: 'https://b.example', client_id: a, client_secret: {env: SIGN_IN_SECRET}}\nproviders:");
    text = text_replace(arena, text,
                        "clients:", "  second: {user_source: other, tools: [search/*]}\nclients:");
    text = text_replace(arena, text, SEARCH_URL,
                        SEARCH_URL "\n    bind: {header: {A: subject, B: idp}}");
    ASSERT_OK(load_text(arena, CONFIG_FOR_GATEWAY, text));
    ASSERT_ERROR(load_text(arena, CONFIG_FOR_GATEWAY, text_replace(arena, text, ", B: idp", "")),
                 error_setup, "cannot tell the users of main from those of other");
}

TEST(an_endpoint_cannot_use_a_provider_that_is_tied_to_another_source)
{
    const char *text = text_replace(arena, asset_text("tests/unit/assets/tenantgate.yaml"),
                                    "  main:\n", "  main: &source\n");

    text = text_replace(arena, text, "providers:\n", "  staff: *source\nproviders:\n");
    ASSERT_OK(load_text(arena, CONFIG_FOR_LOCK, text));
    ASSERT_ERROR(
        load_text(arena, CONFIG_FOR_LOCK, text_replace(arena, text, "main # of", "staff #")),
        error_setup, "c.yaml:30: the provider \"reports\" is tied to another");
}

TEST(a_missing_or_oversized_file_is_named)
{
    setenv("TENANTGATE_CONFIG", "absent.yaml", 1);
    ASSERT_ERROR(config_load(arena, NULL, CONFIG_FOR_LOCK, &config), error_setup,
                 "cannot read absent.yaml");
    ASSERT_ERROR(load_edited(arena, CONFIG_FOR_LOCK, "# more", repeated("#", MIB)), error_setup,
                 "c.yaml is larger than the limit of 1048576 bytes");
}

TEST(a_reference_stands_for_text)
{
    unit_file("id", "from-a-file\n");
    setenv("URL", "http://localhost:8080/", 1);
    setenv("SCOPE", "groups", 1);
    ASSERT_OK(load_edited(arena, CONFIG_FOR_LOCK, "sign-in", "{file: id}"));
    ASSERT_TEXT(config->sources->client.id, "from-a-file");
    ASSERT_OK(load_edited(arena, CONFIG_FOR_LOCK, "https://mcp.example.com", "{env: URL}"));
    ASSERT_TEXT(config->public_url, "http://localhost:8080");
    ASSERT_OK(load_edited(arena, CONFIG_FOR_LOCK, "offline_access", "{env: SCOPE}"));
    ASSERT_TEXT(config->providers->client.scopes[1], "groups");
}

TEST(a_parameter_that_is_named_like_a_secret_is_resolved_as_any_other)
{
    setenv("HINT", "x", 1);
    ASSERT_OK(load_edited(arena, CONFIG_FOR_LOCK, "main # tied",
                          "main\n    authorize_params: {secret: {env: HINT}}"));
    ASSERT_TEXT(json_get_text(config->providers->client.authorize_params, "secret"), "x");
    ASSERT_OK(load_edited(arena, CONFIG_FOR_LOCK, "# more", "well_known: {secret: {env: HINT}}"));
    ASSERT_TEXT(json_get_text(config->well_known, "secret"), "x");
}

TEST(the_lock_names_the_variable_that_a_selector_lacks)
{
    setenv("TOOLS", "search/find", 1);
    ASSERT_OK(load_edited(arena, CONFIG_FOR_LOCK, "search/find", "{env: TOOLS}"));
    unsetenv("TOOLS");
    ASSERT_ERROR(load_edited(arena, CONFIG_FOR_LOCK, "search/find", "{env: TOOLS}"), error_setup,
                 "c.yaml:29: the environment variable TOOLS is not set");
}

static const struct {
    enum config_reader reader;
    const char *secrets[COUNT_OF(secret_variables)];
    const char *when_unset;
} readers[] = {
    {CONFIG_FOR_VERIFIER, {"hush-0"}, "c.yaml:9: the environment variable SIGN_IN_SECRET"},
    {CONFIG_FOR_BROKER, {NULL, "hush-1"}, "c.yaml:14: the environment variable REPORTS_OAUTH"},
    {CONFIG_FOR_GATEWAY, {NULL, NULL, "hush-2", "hush-3"}, "c.yaml:25: the environment variable"},
    {CONFIG_FOR_LOCK, {NULL}, NULL},
};

TEST_EACH(each_service_resolves_and_needs_only_its_own_secrets, readers)
{
    set_secrets(arena);
    ASSERT_OK(load(arena, row->reader));
    ASSERT_TEXT(config->sources->client.secret.reveal, row->secrets[0]);
    ASSERT_TEXT(config->providers->client.secret.reveal, row->secrets[1]);
    ASSERT_TEXT(config_backend(config, "search")->secret.reveal, row->secrets[2]);
    ASSERT_TEXT(config->clients->secret.reveal, row->secrets[3]);
    ASSERT_LACKS(json_print(arena, config->document.root), "hush");

    unset_secrets();
    if (row->when_unset)
        ASSERT_ERROR(load(arena, row->reader), error_setup, row->when_unset);
    for (size_t i = 0; i < COUNT_OF(secret_variables); i++)
        if (row->secrets[i])
            setenv(secret_variables[i], row->secrets[i], 1);
    ASSERT_OK(load(arena, row->reader));
}

static const struct {
    const char *from, *to;
    bool changes_lock;
} edits[] = {
    {"http://search", "{env: UNSET}", false},
    {"https://mcp.example.com", "{env: UNSET}", false},
    {"https://login.example.com", "{env: UNSET}", false},
    {"# more", "limits: {json_depth: 9}", false},
    {"search/find", "search/*", true},
    {"search.yaml", "search.yaml\n    prefix: s_", true},
    {"search.yaml", "search.yaml\n    tools: {find: {risk: write}}", true},
};

TEST_EACH(the_lock_depends_on_the_tools_and_not_on_the_environment, edits)
{
    const char *before;
    const char *after;

    ASSERT_OK(load(arena, CONFIG_FOR_LOCK));
    ASSERT_OK(lock_config_hash(config, &before));
    ASSERT_OK(load_edited(arena, CONFIG_FOR_LOCK, row->from, row->to));
    ASSERT_OK(lock_config_hash(config, &after));
    ASSERT_INT(!text_equal(before, after), row->changes_lock);
}

TEST(a_tools_hash_is_over_the_documented_canonical_form)
{
    const cJSON *tool = json_from("{'risk':'read','hash':'x','definition':{'name':'t'},"
                                  "'binding':{'b':'\\u00e9\\n','a':1.50}}");

    ASSERT_TEXT(lock_tool_hash(arena, tool),
                "sha256:69ca1c158fa5edd2b66e72f37009c0d7959fc300bf253f887ae0b847793b1612");
}

/* Each limit makes a different allocation the first to fail. */
TEST(running_out_of_memory_anywhere_is_an_error_and_not_a_partial_config)
{
    const char *path = unit_file("c.yaml", asset_text("tests/unit/assets/tenantgate.yaml"));
    bool loaded = false;

    set_secrets(arena);
    for (size_t limit = 0; !loaded; limit += 499) {
        struct arena *small = arena_new(limit);

        loaded = !config_load(small, path, CONFIG_FOR_GATEWAY, &config);
        ASSERT_INT(loaded, !arena_failed(small));
        arena_free(small);
    }
}
