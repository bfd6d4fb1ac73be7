/* The hooks section of the config. */
#include "common/config/hooks.h"

#include <stdlib.h>

#include "tests/unit/support/unit.h"

#define HOOK(rest) "url: 'http://hook.test/v1/', secret: {env: SECRET}, " rest

static const struct config *config;

/* The hook "z" is on line 8. */
static const struct error *load(struct arena *arena, enum config_reader reader, const char *hook)
{
    const char *text = text_format(
        arena,
        "version: 1\nname: Example\npublic_url: https://mcp.example.com\n"
        "user_sources: {main: {issuer: 'https://a.test', client_id: a, client_secret: {env: "
        "SECRET}}}\n"
        "backends: {app: {openapi: a.yaml, url: 'https://api.test', auth: none}}\n"
        "endpoints: {default: &e {user_source: main, tools: [app/*]}, other: *e}\n"
        "hooks:\n  z: {%s}\n  a: {" HOOK("at: [post]") "}\n",
        hook);

    setenv("SECRET", "hush", 1);
    setenv("TWO_LINES", "a\nb", 1);
    return config_load(arena, unit_file("c.yaml", text), reader, &config);
}

TEST(hooks_keep_their_order_and_fail_closed_by_default)
{
    const struct hook *hook;

    ASSERT_OK(load(arena, CONFIG_FOR_GATEWAY, HOOK("at: [access, pre], endpoints: [other]")));
    hook = config->hooks->items;
    ASSERT_INT(config->hooks->count, 2);
    ASSERT_TEXT(hook->name, "z");
    ASSERT_TEXT(hook->url, "http://hook.test/v1");
    ASSERT_TEXT(hook->secret.reveal, "hush");
    ASSERT(!hook->fails_open && !hook->retries);
    ASSERT(hook->timeout_seconds == 5 && hook->cache_seconds == 60);
    ASSERT(hook_runs_at(hook, HOOK_PRE, config_endpoint(config, "other")));
    ASSERT(!hook_runs_at(hook, HOOK_POST, config_endpoint(config, "other")));
    ASSERT(!hook_runs_at(hook, HOOK_PRE, config_endpoint(config, "default")));
    ASSERT(hook_runs_at(hook + 1, HOOK_POST, config_endpoint(config, "default")));
}

TEST(only_the_gateway_needs_the_url_and_the_secret)
{
    const char *hook = "url: {env: NO_URL}, secret: {env: NO_SECRET}, at: [pre]";

    ASSERT_ERROR(load(arena, CONFIG_FOR_GATEWAY, hook), error_setup, "NO_URL");
    for (enum config_reader reader = CONFIG_FOR_BROKER; reader <= CONFIG_FOR_LOCK; reader++) {
        ASSERT_OK(load(arena, reader, hook));
        ASSERT_TEXT(config->hooks->items[1].secret.reveal, NULL);
    }
}

static const struct {
    const char *hook, *message;
} mistakes[] = {
    {HOOK("at: [pre], endpoints: [othre]"), "there is no \"othre\" under endpoints"},
    {HOOK("at: [pre], tools: [ap/*]"), "there is no \"ap\" under backends"},
    {HOOK("at: [pre], cache_seconds: 5"), "remove cache_seconds"},
    {"url: 'http://h.test/?a', secret: {env: SECRET}, at: [pre]", "remove the query"},
    {"url: 'http://h.test', secret: {env: TWO_LINES}, at: [pre]", "one line of ASCII"},
};

TEST_EACH(a_mistake_is_named_with_its_line, mistakes)
{
    const struct error *error = load(arena, CONFIG_FOR_GATEWAY, row->hook);

    ASSERT_ERROR(error, error_setup, "c.yaml:8:");
    ASSERT_ERROR(error, error_setup, row->message);
}
