/* The check of backends. It sends only the GETs of read tools and profiles, and never acts as a
 * user: a backend that wants a user's credential should refuse it. */
#include <string.h>

#include "cli/doctor/doctor.h"
#include "common/base/buf.h"
#include "common/config/lock.h"
#include "common/http/url.h"

#define START_IT "Start the API, or correct the backend's url."
#define CHECK_PATH "Correct the backend's url. It must end with the API's base path, such as /v1."
#define TRY_A_TOOL "Try a tool with `tenantgate call`."

struct target {
    const struct backend *backend;
    const char *subject;
    const char *url;
    const char *path; /* may have {parameters}; NULL if no route is known */
    const char *fix_for_404;
    const cJSON *binding; /* of the tool whose path it is; else NULL */
};

struct finding {
    enum verdict verdict;
    const char *fix;
};

/* The binding of an exposed read tool, without parameters if there is such a one. Else NULL. */
static const cJSON *read_binding(const struct doctor *d, const struct backend *backend)
{
    const char *prefix = text_format(d->arena, "%s/", backend->name);
    const cJSON *endpoints = json_get(d->lock, "endpoints");
    const cJSON *best = NULL;
    const cJSON *endpoint;

    cJSON_ArrayForEach(endpoint, endpoints) {
        for (const char *const *name = json_text_list(d->arena, json_get(endpoint, "tools"));
             name && *name; name++) {
            const cJSON *tool = lock_entry(d->arena, d->lock, *name);
            const cJSON *binding = json_get(tool, "binding");
            const char *path = json_get_text(binding, "path");

            if (!text_starts_with(*name, prefix) || !text_starts_with(path, "/") ||
                !text_equal(json_get_text(tool, "risk"), "read") ||
                !text_equal(json_get_text(binding, "method"), "GET"))
                continue;
            if (!strchr(path, '{'))
                return binding;
            best = best ? best : binding;
        }
    }
    return best;
}

static const char *with_made_up_ids(struct arena *arena, const char *path)
{
    struct buf out = buf_new(arena);
    struct str rest = str_of(path);

    while (strchr(rest.data, '{')) {
        buf_add_str(&out, str_cut(&rest, '{'));
        buf_add_char(&out, '0');
        str_cut(&rest, '}');
    }
    buf_add_str(&out, rest);
    return buf_text(&out);
}

static struct finding judge(const struct target *t, bool sent_secret, int status)
{
    bool needs_user = t->backend->provider || t->backend->assertion.seconds;
    bool is_refusal = status == 401 || status == 403;

    if (status >= 500)
        return (struct finding){VERDICT_FAILED, "See the API's log, and that of its proxy."};
    if (!t->path)
        return (struct finding){VERDICT_UNCHECKED,
                                "It is up, but no read tool shows more than that. " TRY_A_TOOL};
    if (status / 100 == 3)
        return (struct finding){VERDICT_FAILED,
                                "The gateway follows no redirect. Write the final "
                                "address as the url, and see that it is the API's."};
    if (status == 404 && strchr(t->path, '{'))
        return (struct finding){VERDICT_UNCHECKED,
                                "That may be for the made-up id, or for a wrong path. " TRY_A_TOOL};
    /* Some APIs hide their routes from strangers. */
    if (status == 404)
        return (struct finding){needs_user ? VERDICT_WARNING : VERDICT_FAILED, t->fix_for_404};
    if (needs_user && status / 100 == 2)
        return (struct finding){VERDICT_WARNING, "Unless that route is public, make the API verify "
                                                 "the user's token or assertion."};
    if (status / 100 == 2 || (needs_user && is_refusal))
        return (struct finding){VERDICT_OK, NULL};
    if (status == 401)
        return (struct finding){
            VERDICT_FAILED, sent_secret ? "Correct the secret. It is the header's whole value, "
                                          "with any \"Bearer \" before it."
                                        : "The API wants a credential. Set the backend's auth."};
    return (struct finding){VERDICT_UNCHECKED,
                            "It may want arguments or bound values. " TRY_A_TOOL};
}

static void check_target(struct doctor *d, struct target t)
{
    struct arena *arena = d->arena;
    const struct backend *backend = t.backend;
    const char *headers[2] = {0};
    struct http_call call = {.url =
                                 text_format(arena, "%s%s", lock_base_url(arena, t.url, t.binding),
                                             t.path ? with_made_up_ids(arena, t.path) : "/"),
                             .headers = headers};
    struct http_reply reply;
    struct finding finding;

    if (backend->credential_header && !backend->assertion.seconds) {
        struct secret secret = doctor_secret(d, LIST("backends", backend->name, "auth", "secret"));

        if (!secret.reveal) {
            report_unset(d, t.subject, "its secret");
            return;
        }
        headers[0] = text_format(arena, "%s: %s", backend->credential_header, secret.reveal);
    }
    if (!doctor_send(d, t.subject, call, START_IT, &reply))
        return;
    finding = judge(&t, headers[0] != NULL, reply.status);
    report(d, finding.verdict, t.subject,
           text_format(arena, "GET %s, with %s, answered %d", call.url,
                       headers[0] ? "its secret" : "no credential", reply.status),
           finding.fix);
}

/* A URL whose host varies is tried with each host that is listed in full. */
static void check_hosts(struct doctor *d, struct target t)
{
    const char *template = t.url;
    const char *host = url_after_scheme(template);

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
        return;
    }
    t.url = url_without_trailing_slash(d->arena, t.url);
    check_hosts(d, t);
}

void check_backends(struct doctor *d)
{
    for (const struct backend *backend = d->config->backends; backend->name; backend++) {
        const cJSON *binding = read_binding(d, backend);
        struct target t = {
            .backend = backend,
            .subject = backend->name,
            .url = backend->url,
            .path = json_get_text(binding, "path"),
            .fix_for_404 = CHECK_PATH,
            .binding = binding,
        };

        if (!backend->url)
            report_unset(d, backend->name, "its url");
        else if (backend->upstream)
            doctor_greet_upstream(d, backend);
        else
            check_hosts(d, t);
        if (backend->profile.path)
            check_profile(d, backend);
    }
}
