#include "cli/init/plan.h"

#include <string.h>

#include "cli/exits.h"
#include "cli/init/tenant.h"
#include "common/base/utf8.h"

#define MAX_NAME_CHARS 100
#define MAX_WORD_BYTES 200
#define MAX_HEADER_BYTES 64
#define USUAL_PORT 8080
/* deploy/local/stack takes ports after the front door's, but fewer than this. */
#define PORT_BLOCK 100
#define HTTPS_PORT 443

void plan_warn(const struct plan *plan, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    json_add(plan->arena, plan->warnings, J_TEXT(NULL, text_vformat(plan->arena, format, args)));
    va_end(args);
}

bool plan_hides_user(const struct plan *plan)
{
    return list_contains(LIST("secret", "none"), plan->auth);
}

static const char *after_host(const struct url *url)
{
    return url->origin + strlen(url->scheme) + strlen("://") + strlen(url->host);
}

static const struct error *check_flags(struct arena *arena, const struct options *options)
{
    const char *auth = option(options, "--auth");

    if (!option(options, "--openapi") || !option(options, "--issuer"))
        return error_say(arena, &error_usage,
                         "it needs --openapi FILE and --issuer URL; --help lists the rest");
    for (const struct flag *flag = options->command->flags; flag->name; flag++) {
        struct str value = str_of(option(options, flag->name));

        if (!utf8_is_text(value) || utf8_has_controls(value))
            return error_say(arena, &error_usage, "%s must be one line of UTF-8 text", flag->name);
        if (text_starts_with(flag->name, "--tenant-") && value.len > MAX_WORD_BYTES)
            return error_say(arena, &error_usage, "%s is over %d bytes", flag->name,
                             MAX_WORD_BYTES);
    }
    if (auth && !list_contains(LIST("token", "assertion", "secret", "none"), auth))
        return error_say(arena, &error_usage, "--auth is token, assertion, secret or none");
    return NULL;
}

static const struct error *read_location(struct arena *arena, const char *flag, const char *text,
                                         struct location *out)
{
    out->text = text;
    if (!url_parse(arena, text, &out->url) || !url_is_http(&out->url) || out->url.query ||
        out->url.has_fragment || strchr(text, '\''))
        return error_say(arena, &error_usage,
                         "give %s a whole URL, such as https://example.com, with no query, "
                         "password, space or quote",
                         flag);
    return NULL;
}

static const struct error *read_api(struct plan *plan, const char *given, const struct openapi *api)
{
    const char *text = given ? given : openapi_server_url(api);

    if (!text)
        return error_say(plan->arena, &error_usage,
                         "%s does not say where the API is; add --api-url URL", plan->openapi);
    TRY(read_location(plan->arena, "--api-url", text, &plan->api));
    if (!url_is_secure(&plan->api.url) && !text_equal(plan->auth, "none"))
        plan_warn(plan, "credentials will go to %s unencrypted, so keep it on a private network",
                  text);
    return NULL;
}

static bool is_in_block(const struct location *server, int first_port)
{
    int offset = url_port(&server->url) - first_port;

    return url_is_loopback(&server->url) && offset >= 0 && offset < PORT_BLOCK;
}

static const struct error *read_site(struct plan *plan, const char *given)
{
    struct arena *arena = plan->arena;
    const struct url *url = &plan->site.url;

    /* An API or a Keycloak on the same laptop often has 8080 already. */
    plan->port = USUAL_PORT;
    while (is_in_block(&plan->api, plan->port) || is_in_block(&plan->issuer, plan->port))
        plan->port += PORT_BLOCK;
    TRY(read_location(arena, "--public-url",
                      given ? given : text_format(arena, "http://localhost:%d", plan->port),
                      &plan->site));
    if (!url_is_secure(url) || !text_equal(url->path, "/"))
        return error_say(arena, &error_usage,
                         "--public-url takes no path, and is https unless it is on localhost");
    plan->site.text = url->origin;
    if (text_equal(url->scheme, "http"))
        plan->port = url_port(url);
    return NULL;
}

static const char *secret_header(const struct openapi *api)
{
    const cJSON *schemes = api->is_swagger
                               ? json_get(api->root, "securityDefinitions")
                               : json_get(json_get(api->root, "components"), "securitySchemes");
    const cJSON *required = json_at_path(api->arena, api->root, "security.0");
    const cJSON *scheme;

    cJSON_ArrayForEach(scheme, schemes) {
        const char *name = json_get_text(scheme, "name");

        if ((!required || json_get(required, scheme->string)) &&
            text_equal(json_get_text(scheme, "in"), "header") &&
            text_is_made_of(name, STR_ALPHANUMERIC "-", MAX_HEADER_BYTES))
            return name;
    }
    return "Authorization";
}

static const struct error *leave_unbound(struct plan *plan, const char *parameter)
{
    if (plan_hides_user(plan))
        return error_say(
            plan->arena, &error_usage,
            "{%s} looks like the tenant, and with --auth %s any user could name any tenant. Add "
            "--tenant-claim with the ID token's claim for it, or --tenant-param none if they may",
            parameter, plan->auth);
    plan->unbound_parameter = parameter;
    plan_warn(
        plan,
        "{%s} looks like the tenant, and the model gets to choose it. Unless your API checks "
        "it against the user, run this again with --force --tenant-claim CLAIM, naming the ID "
        "token's claim that holds it. If there is none, see the picker in docs/identity.md",
        parameter);
    return NULL;
}

static const struct error *read_tenant(struct plan *plan, const char *given,
                                       const struct openapi *api)
{
    struct arena *arena = plan->arena;
    struct operation *operations;
    struct tenant_guess guess;
    const char *parameter;

    if (text_equal(given, "none"))
        return NULL;
    if (given && !plan->tenant_claim)
        return error_say(
            arena, &error_usage,
            "--tenant-param needs --tenant-claim, the ID token's claim to fill it from");
    TRY(openapi_operations(api, &operations));
    guess = tenant_parameter_guess(arena, operations, plan->tenant_claim);
    parameter = given ? given : guess.likeliest;
    if (!plan->tenant_claim)
        return parameter ? leave_unbound(plan, parameter) : NULL;
    if (!given && guess.rival)
        return error_say(arena, &error_usage,
                         "both {%s} and {%s} look like the tenant; say which with --tenant-param",
                         guess.likeliest, guess.rival);
    for (const struct operation *op = operations; parameter && op; op = op->next)
        if (path_has_parameter(arena, op->path, parameter))
            plan->bound_parameter = parameter;
    if (plan->bound_parameter)
        return NULL;
    if (given)
        return error_say(arena, &error_usage, "no path in %s has {%s}; correct --tenant-param",
                         plan->openapi, given);
    if (plan_hides_user(plan))
        return error_say(arena, &error_usage,
                         "no path parameter looks like the tenant, and with --auth %s only a bind "
                         "keeps tenants apart. Name one with --tenant-param; or write none there, "
                         "then bind a header or query as in docs/identity.md",
                         plan->auth);
    plan_warn(plan, "no path parameter looks like the tenant, so nothing is bound. Name one with "
                    "--tenant-param, or bind a header or query as in docs/identity.md");
    return NULL;
}

static const struct error *read_description(struct plan *plan, const struct options *options,
                                            const struct openapi *api)
{
    struct arena *arena = plan->arena;

    plan->name = utf8_label(arena, openapi_title(api), MAX_NAME_CHARS);
    if (!*plan->name)
        plan->name = "My API";
    plan->secret_header = secret_header(api);
    TRY(read_api(plan, option(options, "--api-url"), api));
    return read_tenant(plan, option(options, "--tenant-param"), api);
}

static bool takes_token_from(const struct plan *plan, const char *preset)
{
    return text_equal(plan->auth, "token") && text_equal(plan->preset, preset);
}

static void add_warnings(const struct plan *plan)
{
    if (plan_hides_user(plan) && !plan->bound_parameter)
        plan_warn(plan,
                  "the API cannot tell users apart, so whoever can sign in sees all it serves");
    if (openapi_is_url(plan->openapi) && strchr(plan->openapi, '?'))
        plan_warn(plan,
                  "the OpenAPI URL's query is in tenantgate.yaml. If it holds a secret, write "
                  "openapi: {env: NAME} there before you commit the file");
    if (takes_token_from(plan, "google"))
        plan_warn(plan,
                  "Google's tokens are only for Google's APIs; for yours, use --auth assertion");
    if (takes_token_from(plan, "auth0"))
        plan_warn(plan, "the audience in tenantgate.yaml is a guess; make it your API's identifier "
                        "at Auth0");
    if (takes_token_from(plan, "entra"))
        plan_warn(plan,
                  "replace api://APP_ID/SCOPE in tenantgate.yaml with your API's scope at Entra");
}

const struct error *plan_make(struct arena *arena, const struct options *options, struct plan *out)
{
    const char *preset = option(options, "--preset");
    const char *auth = option(options, "--auth");
    struct openapi api;

    TRY(check_flags(arena, options));
    *out = (struct plan){
        .arena = arena,
        .openapi = option(options, "--openapi"),
        .auth = auth ? auth : "token",
        .writes = option(options, "--writes") != NULL,
        .tenant_claim = option(options, "--tenant-claim"),
        .warnings = json_new_array(arena),
    };
    TRY(read_location(arena, "--issuer", option(options, "--issuer"), &out->issuer));
    if (!text_equal(preset, "none"))
        out->preset = preset ? preset : preset_for_issuer(arena, out->issuer.text);
    TRY(openapi_load(arena, out->openapi, &api));
    TRY(read_description(out, options, &api));
    TRY(read_site(out, option(options, "--public-url")));
    add_warnings(out);
    return NULL;
}

/* NULL unless the server is on this machine, which a container knows by another name. */
static const char *from_container(struct arena *arena, const struct location *server)
{
    const struct url *url = &server->url;

    if (!url_is_loopback(url))
        return NULL;
    return text_format(arena, "%s://host.docker.internal%s%s", url->scheme, after_host(url),
                       text_equal(url->path, "/") ? "" : url->path);
}

/* The chart's network policies must be told of it. */
static void add_unusual_port(struct arena *arena, cJSON *values, const char *name,
                             const struct url *url)
{
    if (url_is_loopback(url) || url_port(url) == HTTPS_PORT)
        return;
    json_add(arena, values, J_INT(name, url_port(url)));
    json_set(arena, values, J_BOOL("unusual_ports", true));
}

cJSON *plan_values(const struct plan *plan)
{
    struct arena *arena = plan->arena;
    const struct url *site = &plan->site.url;
    /* The chart serves plain http under this name alone. */
    const char *host = url_is_loopback(site) ? "localhost" : site->host;
    cJSON *values =
        JSON(arena, J_TEXT("name", plan->name), J_TEXT("openapi", plan->openapi),
             J_TEXT("public_url", plan->site.text), J_INT("port", plan->port),
             J_TEXT("host", text_format(arena, "%s%s", host, after_host(site))),
             J_TEXT("issuer", plan->issuer.text), J_TEXT("preset", plan->preset),
             J_TEXT("docker_issuer", from_container(arena, &plan->issuer)),
             J_TEXT("api_url", plan->api.text),
             J_TEXT("docker_api_url", from_container(arena, &plan->api)),
             J_BOOL(text_format(arena, "auth_%s", plan->auth), true),
             J_TEXT("secret_header", plan->secret_header),
             J_TEXT("auth0_audience", takes_token_from(plan, "auth0") ? plan->api.text : NULL),
             J_BOOL("needs_clerk_scope",
                    text_equal(plan->preset, "clerk") && text_equal(plan->tenant_claim, "org_id")),
             J_BOOL("needs_entra_scope", takes_token_from(plan, "entra")),
             J_TEXT("tenant_claim", plan->tenant_claim),
             J_TEXT("bound_parameter", plan->bound_parameter),
             J_TEXT("unbound_parameter", plan->unbound_parameter));

    add_unusual_port(arena, values, "issuer_port", &plan->issuer.url);
    add_unusual_port(arena, values, "api_port", &plan->api.url);
    return values;
}
