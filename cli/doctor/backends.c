/* The check of backends. It sends only GETs that need no arguments, and never acts as a user. */
#include <string.h>

#include "cli/doctor/doctor.h"

#define START_IT "Start the API, or correct the backend's url."
#define CHECK_PATH "Correct the backend's url. It must end with the API's base path, such as /v1."

struct target {
    const struct backend *backend;
    const char *subject;
    const char *url;
    const char *path; /* NULL if no route is known, and only an answer can be looked for */
    const char *fix_for_404;
};

/* The path of an exposed read tool that has no path parameter, or NULL. */
static const char *plain_read_path(const struct doctor *d, const struct backend *backend)
{
    const char *prefix = text_format(d->arena, "%s/", backend->name);
    const cJSON *endpoints = json_get(d->lock, "endpoints");
    const cJSON *endpoint;

    cJSON_ArrayForEach(endpoint, endpoints) {
        for (const char *const *name = json_text_list(d->arena, json_get(endpoint, "tools"));
             name && *name; name++) {
            const cJSON *tool = doctor_locked_tool(d, *name);
            const cJSON *binding = json_get(tool, "binding");
            const char *path = json_get_text(binding, "path");

            if (text_starts_with(*name, prefix) && text_starts_with(path, "/") &&
                !strchr(path, '{') && text_equal(json_get_text(tool, "risk"), "read") &&
                text_equal(json_get_text(binding, "method"), "GET"))
                return path;
        }
    }
    return NULL;
}

static void judge(struct doctor *d, const struct target *t, struct secret secret, int status)
{
    const struct backend *backend = t->backend;
    bool needs_user = backend->provider || backend->assertion.seconds;
    bool is_refusal = status == 401 || status == 403;
    const char *said =
        text_format(d->arena, "GET %s%s answered %d%s", t->url, t->path ? t->path : "/", status,
                    secret.reveal ? " to the secret" : " without a credential");

    if (status >= 500)
        report(d, VERDICT_FAILED, t->subject, said, "See the API's log, and that of its proxy.");
    else if (!t->path || (is_refusal && needs_user))
        report(d, VERDICT_OK, t->subject, said, NULL);
    else if (status / 100 == 3)
        report(d, VERDICT_FAILED, t->subject, said,
               "The gateway follows no redirect. Write the final address as the url.");
    else if (status == 404)
        report(d, needs_user ? VERDICT_WARNING : VERDICT_FAILED, t->subject, said, t->fix_for_404);
    else if (is_refusal)
        report(d, VERDICT_FAILED, t->subject, said,
               secret.reveal ? "Correct the secret. It is the header's whole value, with any "
                               "\"Bearer \" before it."
                             : "The API wants a credential. Set the backend's auth.");
    else if (status / 100 == 2 && needs_user)
        report(d, VERDICT_WARNING, t->subject, said,
               "Unless that route is public, make the API verify the user's token or assertion.");
    else
        report(d, VERDICT_OK, t->subject, said, NULL);
}

static void check_target(struct doctor *d, struct target t)
{
    struct arena *arena = d->arena;
    const struct backend *backend = t.backend;
    bool takes_secret = backend->credential_header && !backend->assertion.seconds;
    struct secret secret = {0};
    const char *headers[2] = {0};
    struct http_reply reply;

    if (takes_secret) {
        secret = doctor_secret(d, LIST("backends", backend->name, "auth", "secret"));
        if (!secret.reveal)
            report_unset(d, t.subject, "its secret");
        else if (!t.path)
            report(d, VERDICT_UNCHECKED, t.subject,
                   "it has no read tool without path parameters, to try its secret on",
                   "Try a tool with `tenantgate call`.");
        if (secret.reveal && t.path)
            headers[0] = text_format(arena, "%s: %s", backend->credential_header, secret.reveal);
        else
            t.path = secret.reveal = NULL;
    }
    if (doctor_send(
            d, t.subject,
            (struct http_call){.url = text_format(arena, "%s%s", t.url, t.path ? t.path : "/"),
                               .headers = headers},
            START_IT, &reply))
        judge(d, &t, secret, reply.status);
}

/* A URL whose host varies is tried with each host that is listed in full. */
static void check_hosts(struct doctor *d, struct target t)
{
    const char *template = t.url;
    const char *host = strstr(template, "://") + strlen("://");

    if (!strchr(template, '{')) {
        check_target(d, t);
        return;
    }
    for (const char *const *each = t.backend->hosts; each && *each; each++) {
        t.url = text_format(d->arena, "%.*s%s%s", (int)(host - template), template, *each,
                            host + strcspn(host, ":/"));
        if (strchr(*each, '*'))
            report(d, VERDICT_UNCHECKED, t.subject,
                   text_format(d->arena, "the host among %s depends on the user", *each),
                   "List one real host under hosts too, or try a tool with `tenantgate call`.");
        else
            check_target(d, t);
    }
}

static void check_profile(struct doctor *d, const struct backend *backend)
{
    struct target t = {
        .backend = backend,
        .subject = text_format(d->arena, "the profile of %s", backend->name),
        .url = backend->profile.has_own_url ? backend->profile.url : backend->url,
        .path = backend->profile.path,
        .fix_for_404 = "Correct profile.path. It follows the backend's url, or profile.url.",
    };

    if (!t.url) {
        report_unset(d, t.subject, "its url");
    } else if (strchr(t.path, '{')) {
        report(d, VERDICT_UNCHECKED, t.subject, "its path depends on the user",
               "Try a tool with `tenantgate call`.");
    } else {
        t.url = url_without_trailing_slash(d->arena, t.url);
        check_hosts(d, t);
    }
}

void check_backends(struct doctor *d)
{
    for (const struct backend *backend = d->config->backends; backend->name; backend++) {
        struct target t = {backend, backend->name, backend->url, plain_read_path(d, backend),
                           CHECK_PATH};

        if (backend->url)
            check_hosts(d, t);
        else
            report_unset(d, backend->name, "its url");
        if (backend->profile.path)
            check_profile(d, backend);
    }
}
