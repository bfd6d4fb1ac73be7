/* The check of public_url: what a client and a browser meet there. */
#include "cli/doctor/doctor.h"
#include "common/crypto/signing.h"
#include "common/http/form.h"

#define TO_GATEWAY \
    "Route /mcp, /oauth/ and /.well-known/ to the gateway's public listener, unchanged."
#define TO_VERIFIER "Route /, /auth/, /account and /v1/auth/ to user-verifier, unchanged."

static const struct expectation {
    const char *method;
    const char *path;
    int status;
    const char *media_type;
    const char *fix;
} routes[] = {
    {"POST", "/oauth/token", 400, "application/json", TO_GATEWAY},
    {"GET", "/auth/style.css", 200, "text/css", TO_VERIFIER},
    {"GET", "/v1/auth/status", 401, "application/json", TO_VERIFIER},
};

static bool fetch(struct doctor *d, const struct remote *site, const char *method, const char *path,
                  struct http_reply *out)
{
    struct http_call call = {.method = method,
                             .url = text_format(d->arena, "%s%s", site->via, path),
                             .media_type = text_equal(method, "POST") ? FORM_MEDIA_TYPE : NULL};

    return doctor_send(d, path, call, "See the log of the ingress.", out);
}

static void check_route(struct doctor *d, const struct remote *site,
                        const struct expectation *route)
{
    struct http_reply reply;

    if (!fetch(d, site, route->method, route->path, &reply))
        return;
    if (reply.status == route->status && text_equal(reply.media_type, route->media_type))
        report(d, VERDICT_OK, route->path, "it reaches its service", NULL);
    else
        report(d, VERDICT_FAILED, route->path,
               text_format(d->arena, "it answered %d \"%s\", not %d \"%s\"", reply.status,
                           reply.media_type, route->status, route->media_type),
               route->fix);
}

static void check_well_known(struct doctor *d, const struct remote *site, const cJSON *entry)
{
    const char *path = text_format(d->arena, "/.well-known/%s", entry->string);
    struct http_reply reply;

    if (!json_text(entry))
        report_unset(d, path, "its text");
    else if (!fetch(d, site, "GET", path, &reply))
        return;
    else if (reply.status == 200 && str_is(reply.body, json_text(entry)))
        report(d, VERDICT_OK, path, "it is served as configured", NULL);
    else
        report(d, VERDICT_FAILED, path,
               text_format(d->arena, "it answered %d, without the config's text", reply.status),
               "Restart the gateway with this config, and route all of /.well-known/ to it.");
}

static bool lists_key(const cJSON *set, const char *id)
{
    const cJSON *keys = json_get(set, "keys");
    const cJSON *key;

    cJSON_ArrayForEach(key, keys)
        if (text_equal(json_get_text(key, "kid"), id))
            return true;
    return false;
}

/* Backends verify assertions with these. */
static void check_signing_keys(struct doctor *d, const struct remote *site)
{
    static const char path[] = "/.well-known/jwks.json";
    struct arena *arena = d->arena;
    const struct signing_keys *own;
    const struct keyring *ring;
    struct http_reply reply;
    const cJSON *served;

    if (!fetch(d, site, "GET", path, &reply))
        return;
    if (json_parse_object(arena, reply.body, &served) || !json_count(json_get(served, "keys")))
        report(d, VERDICT_FAILED, path, "it lists no key to verify assertions with", TO_GATEWAY);
    else if (keyring_from_env(arena, "TENANTGATE_GATEWAY_KEYS", &ring) ||
             signing_keys_new(arena, ring, &own))
        report_unset(d, path, "a valid TENANTGATE_GATEWAY_KEYS, to compare its keys with,");
    else if (!lists_key(served,
                        json_text(json_at_path(arena, signing_keys_public(own), "keys.0.kid"))))
        report(d, VERDICT_FAILED, path, "it lacks the key that TENANTGATE_GATEWAY_KEYS signs with",
               "Restart the gateway with these keys, and let no proxy cache this path.");
    else
        report(d, VERDICT_OK, path, "it has the key that signs assertions", NULL);
}

static void check_own_verifier(struct doctor *d, const struct user_source *source)
{
    static const char fix[] = "Serve that page in your app, or correct verifier.url.";
    const char *subject = text_format(d->arena, "the verifier of %s", source->name);
    struct http_reply reply;
    bool is_there;

    if (!doctor_send(d, subject, (struct http_call){.url = source->verifier.url}, fix, &reply))
        return;
    is_there = reply.status < 500 && reply.status != 404;
    report(d, is_there ? VERDICT_OK : VERDICT_FAILED, subject,
           text_format(d->arena, "%s answered %d", source->verifier.url, reply.status),
           is_there ? NULL : fix);
}

static void check_endpoint(struct doctor *d, const struct endpoint *endpoint)
{
    const struct error *error;
    struct discovery found;
    struct remote remote;

    if (!doctor_may_reach(d, endpoint->url, NULL))
        return;
    error = probe_open(d->arena, endpoint->url, d->via, &remote);
    if (!error)
        error = probe_run(&remote, &found);
    if (error)
        report_error(d, endpoint->url, error, "Start the gateway with this config. " TO_GATEWAY);
    else
        report(d, VERDICT_OK, endpoint->url, "it answers 401, and both its documents are right",
               NULL);
}

/* Any answer will do here. If there is none, the other requests would only say so again. */
static bool check_connection(struct doctor *d, const struct remote *site)
{
    const char *origin = site->parts.origin;
    bool has_tls = text_equal(site->parts.scheme, "https");
    struct http_reply reply;

    if (!doctor_send(d, origin, (struct http_call){.url = text_format(d->arena, "%s/", site->via)},
                     has_tls ? "Point its DNS name at your ingress, and give that a certificate "
                               "for the name, with its chain. PRIVATE_CA_FILE adds an authority."
                             : "Start the services, or correct public_url.",
                     &reply))
        return false;
    if (!has_tls)
        report(d, VERDICT_UNUSED, "TLS", "public_url is plain http, for this machine only", NULL);
    else if (!text_equal(site->via, origin))
        report(d, VERDICT_UNCHECKED, "TLS", "--via goes round it", "Run doctor without --via.");
    else
        report(d, VERDICT_OK, "TLS", "the certificate is valid for the name, and trusted", NULL);
    return true;
}

static void check_site(struct doctor *d, const struct remote *site)
{
    const struct config *config = d->config;
    const struct backend *backend = config->backends;
    const cJSON *entry;

    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++)
        check_endpoint(d, endpoint);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        check_route(d, site, &routes[i]);
    cJSON_ArrayForEach(entry, config->well_known)
        check_well_known(d, site, entry);
    while (backend->name && !backend->assertion.seconds)
        backend++;
    if (backend->name)
        check_signing_keys(d, site);
}

static void check_public_url(struct doctor *d)
{
    struct remote site;
    const struct error *error = probe_open(d->arena, d->config->public_url, d->via, &site);

    if (error)
        report_error(d, "public_url", error, "See docs/configuration.md.");
    else if (check_connection(d, &site))
        check_site(d, &site);
}

void check_public(struct doctor *d)
{
    const struct config *config = d->config;

    if (config->public_url)
        check_public_url(d);
    else
        report_unset(d, "public_url", "it");
    for (const struct user_source *source = config->sources; source->name; source++)
        if (source->verifier.url)
            check_own_verifier(d, source);
}
