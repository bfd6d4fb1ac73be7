#include <stdio.h>

#include "cli/commands.h"
#include "cli/egress/hosts.h"
#include "cli/terminal.h"
#include "common/config/lock.h"
#include "common/config/providers.h"

#define MORE_HOSTS "networkPolicy.moreHosts"
#define SET_BY_THE_CHART "TENANTGATE_REPORT_API_URL" /* which also allows calls to it */

/* Where Google's discovery document puts its token, revocation and key endpoints. */
static const char *const google_hosts[] = {"oauth2.googleapis.com", "www.googleapis.com", NULL};
static const char *const private_names[] = {"*.internal", "*.local",     "*.lan",
                                            "*.corp",     "*.home.arpa", NULL};

/* One service's destinations, on their way from the config and the lock. */
struct survey {
    struct arena *arena;
    const struct config *config;
    const cJSON *lock;
    struct egress egress;
    const char *setting; /* that is being read, such as backends.docs */
};

PRINTF_LIKE(2) static void warn(const struct survey *s, const char *format, ...)
{
    const char *text;
    va_list args;

    va_start(args, format);
    text = text_format(s->arena, "%s: %s", s->setting, text_vformat(s->arena, format, args));
    va_end(args);
    (void)fprintf(stderr, "warning: %s\n", terminal_text(s->arena, text));
}

static bool looks_private(const struct url *url, const char *host)
{
    for (const char *const *pattern = private_names; *pattern; pattern++)
        if (text_matches(host, *pattern))
            return true;
    return text_equal(url->scheme, "http");
}

static const struct error *locate(const struct survey *s, const char *text, const char *pattern,
                                  struct url *url, struct destination *out)
{
    *out = (struct destination){0};
    if (url_parse(s->arena, text, url) && url_is_http(url) &&
        egress_locate(s->arena, url, pattern, out))
        return NULL;
    return error_say(s->arena, &error_setup, "%s: a URL's host is not a name or an address",
                     s->setting);
}

static bool is_loopback(struct destination to)
{
    return text_equal(to.host, "localhost") || text_ends_with(to.host, ".localhost") ||
           text_starts_with(to.cidr, "127.") || text_equal(to.cidr, "::1/128");
}

/* A NULL URL adds nothing. */
static const struct error *add_url(struct survey *s, const char *text, const char *pattern)
{
    struct destination to;
    struct url url;

    if (!text)
        return NULL;
    TRY(locate(s, text, pattern, &url, &to));
    if (is_loopback(to)) {
        warn(s, "%s is the pod itself, so it gets no rule", to.host ? to.host : to.cidr);
        return NULL;
    }
    if (to.host && !to.namespace && looks_private(&url, to.host))
        warn(s,
             "%s is taken for a public name. Write a Service as NAME.NAMESPACE.svc, or add "
             "a private range to " MORE_HOSTS,
             to.host);
    egress_add(&s->egress, to, s->setting);
    return NULL;
}

static void add_networks(struct survey *s, struct networks networks, int port)
{
    for (size_t i = 0; i < networks.count; i++)
        egress_add(
            &s->egress,
            (struct destination){.cidr = egress_cidr(s->arena, networks.items[i]), .port = port},
            s->setting);
}

static bool passes_guard(struct destination to, struct networks allowed)
{
    struct network address;

    if (to.cidr && network_parse(to.cidr, &address))
        return address_is_public(&address.base) || networks_contain(allowed, &address.base);
    return !to.namespace || allowed.count;
}

/* For a URL that is fetched behind the address guard. What the guard would refuse gets no rule, or
 * an upstream could open a way into the cluster by naming it. */
static const struct error *add_guarded_url(struct survey *s, const char *text,
                                           struct networks allowed)
{
    struct destination to;
    struct url url;

    if (!text)
        return NULL;
    TRY(locate(s, text, NULL, &url, &to));
    if (!passes_guard(to, allowed)) {
        warn(s, "%s is not public, nor under private_networks, so it gets no rule", url.host);
        return NULL;
    }
    if (to.host)
        add_networks(s, allowed, to.port);
    return add_url(s, text, NULL);
}

/* The config was read as for the lock, which lets a reference be unset. Here it may not be. */
static const struct error *read_value(const struct survey *s, const cJSON *object, const char *key,
                                      const char **out)
{
    const cJSON *value = json_get(object, key);

    *out = NULL;
    if (!value || text_equal(json_get_text(value, "env"), SET_BY_THE_CHART))
        return NULL;
    return config_document_text(&s->config->document, value, out);
}

static const struct error *require_list(const struct survey *s, const cJSON *object,
                                        const char *key)
{
    const cJSON *list = json_get(object, key);
    const cJSON *item;
    const char *text;

    cJSON_ArrayForEach(item, list)
        TRY(config_document_text(&s->config->document, item, &text));
    return NULL;
}

static const struct error *add_value(struct survey *s, const cJSON *object, const char *key)
{
    const char *url;

    TRY(read_value(s, object, key, &url));
    return add_url(s, url, NULL);
}

static const struct error *add_backend(struct survey *s, const cJSON *entry)
{
    const struct backend *backend = config_backend(s->config, entry->string);
    const char *sample;
    const char *url;

    TRY(add_value(s, json_get(entry, "profile"), "url"));
    TRY(read_value(s, entry, backend->upstream ? "mcp" : "url", &url));
    sample = url;
    for (const struct bind *bind = backend->binds; url && bind->name; bind++)
        if (bind->place == BIND_HOST)
            sample = text_replace(s->arena, sample, text_format(s->arena, "{%s}", bind->name), "x");
    if (sample == url)
        return add_url(s, url, NULL);
    TRY(require_list(s, entry, "hosts"));
    for (const char *const *pattern = backend->hosts; *pattern; pattern++)
        TRY(add_url(s, sample, *pattern));
    return NULL;
}

static const struct error *add_hook(struct survey *s, const cJSON *entry)
{
    return add_value(s, entry, "url");
}

static const struct error *add_client(struct survey *s, const cJSON *entry)
{
    const char *url;

    TRY(read_value(s, entry, "jwks_uri", &url));
    return add_guarded_url(s, url, s->config->oauth.private_networks);
}

/* Discovery is not asked, so its endpoints are taken to be on the issuer's host. */
static const struct error *add_discovered(struct survey *s, const char *issuer,
                                          const char *internal_url)
{
    const char *preset = preset_for_issuer(s->arena, issuer);

    for (const char *const *host = google_hosts; text_equal(preset, "google") && *host; host++)
        TRY(add_url(s, issuer, *host));
    if (text_equal(preset, "cognito"))
        warn(s, "Cognito's token endpoint is on the pool's own domain. With Cilium, add that "
                "to " MORE_HOSTS);
    return add_url(s, internal_url ? internal_url : issuer, NULL);
}

/* A user source or a provider. Its authorize_url and its verifier are for the browser alone. */
static const struct error *add_issuer(struct survey *s, const cJSON *entry)
{
    struct issuer issuer = {0};
    struct issuer_metadata plain;

    TRY(read_value(s, entry, "issuer", &issuer.url));
    TRY(read_value(s, entry, "internal_url", &issuer.internal_url));
    TRY(read_value(s, entry, "token_url", &issuer.token_url));
    TRY(read_value(s, entry, "userinfo_url", &issuer.userinfo_url));
    TRY(read_value(s, entry, "revocation_url", &issuer.revocation_url));
    if (!issuer_is_plain(&issuer))
        return add_discovered(s, issuer.url, issuer.internal_url);
    TRY(issuer_discover(NULL, s->arena, &issuer, &plain)); /* which asks nobody about this kind */
    TRY(add_url(s, plain.token_endpoint, NULL));
    TRY(add_url(s, plain.userinfo_endpoint, NULL));
    return add_url(s, plain.revocation_endpoint, NULL);
}

/* Whether a URL, which may be NULL, names a Service. */
static bool is_in_cluster(const struct survey *s, const char *text)
{
    struct destination to;
    struct url url;

    return !locate(s, text, NULL, &url, &to) && to.namespace;
}

/* A Service's rule opens its whole namespace, so a server outside the cluster may not pick one. */
static const struct error *add_pinned_url(struct survey *s, const cJSON *entry, const char *text)
{
    const struct upstream *upstream = config_backend(s->config, entry->string)->upstream;
    const char *server;

    TRY(read_value(s, entry, "mcp", &server));
    if (!upstream->private_networks.count || !is_in_cluster(s, text) || is_in_cluster(s, server))
        return add_guarded_url(s, text, upstream->private_networks);
    warn(
        s,
        "a server outside the cluster names %s, so that gets no rule. If you mean it, add it to " MORE_HOSTS,
        text);
    return NULL;
}

static const struct error *add_pinned_oauth(struct survey *s, const cJSON *entry)
{
    static const char *const endpoints[] = {"token_endpoint", "registration_endpoint",
                                            "revocation_endpoint"};
    const struct upstream *upstream = config_backend(s->config, entry->string)->upstream;
    const cJSON *pins = json_get(json_get(json_get(s->lock, "backends"), entry->string), "oauth");

    if (!upstream || !upstream->uses_oauth)
        return NULL;
    TRY(require_list(s, entry, "private_networks"));
    for (size_t i = 0; i < COUNT_OF(endpoints); i++)
        TRY(add_pinned_url(s, entry, json_get_text(pins, endpoints[i])));
    return NULL;
}

static const struct error *add_section(struct survey *s, const char *name,
                                       const struct error *(*add)(struct survey *, const cJSON *))
{
    const cJSON *section = json_get(s->config->document.root, name);
    const cJSON *entry;

    cJSON_ArrayForEach(entry, section) {
        s->setting = text_format(s->arena, "%s.%s", name, entry->string);
        TRY(add(s, entry));
    }
    return NULL;
}

static const struct error *survey_gateway(struct survey *s)
{
    TRY(require_list(s, json_get(s->config->document.root, "oauth"), "private_networks"));
    TRY(add_section(s, "backends", add_backend));
    TRY(add_section(s, "hooks", add_hook));
    TRY(add_section(s, "clients", add_client));
    s->setting = "oauth.dynamic_registration";
    if (!s->config->oauth.metadata_documents && s->config->oauth.dynamic_registration)
        warn(s, "a client that registers a jwks_uri cannot sign in until that is in " MORE_HOSTS);
    if (!s->config->oauth.metadata_documents)
        return NULL;
    s->setting = "oauth.metadata_documents";
    egress_add(&s->egress, (struct destination){.port = 443}, s->setting);
    add_networks(s, s->config->oauth.private_networks, 443);
    return NULL;
}

static const struct error *survey_broker(struct survey *s)
{
    TRY(add_section(s, "providers", add_issuer));
    return add_section(s, "backends", add_pinned_oauth);
}

static const struct error *survey_verifier(struct survey *s)
{
    return add_section(s, "user_sources", add_issuer);
}

static const struct {
    const char *values; /* its key in the chart's values */
    const struct error *(*survey)(struct survey *s);
} services[] = {
    {"gateway", survey_gateway},
    {"tokenBroker", survey_broker},
    {"userVerifier", survey_verifier},
};

static const struct error *command_egress(struct arena *arena, const struct options *options)
{
    struct survey s = {.arena = arena};
    struct buf out = buf_new(arena);

    TRY(config_load(arena, option(options, "--config"), CONFIG_FOR_LOCK, &s.config));
    TRY(lock_load(arena, s.config, &s.lock));
    buf_add(&out, "# Written by `tenantgate egress`. Put additions under " MORE_HOSTS
                  ", in your own values.\nnetworkPolicy:\n  hosts:\n");
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        s.egress = (struct egress){arena, json_new_object(arena)};
        TRY(services[i].survey(&s));
        egress_print(&s.egress, services[i].values, &out);
    }
    TRY(error_if_arena_failed(arena));
    (void)fputs(buf_text(&out), stdout);
    return NULL;
}

const struct command egress_commands[] = {
    {"egress", command_egress, .flags = {{"--config", "FILE", .needs = "a file"}},
     .summary = "print what each service may reach, as values for the chart",
     .details =
         "Derives hosts and ports from the config and the lock, for the chart's network policies. Set\n"
         "the variables that the config's URLs refer to as they are in the cluster. It resolves no name\n"
         "and contacts nothing. Names are enforced only with networkPolicy.cilium.enabled.\n"},
    {0},
};
