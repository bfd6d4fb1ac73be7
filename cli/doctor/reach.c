/* What can be seen from here: variables, secrets and hosts. */
#include <netdb.h>
#include <string.h>

#include "cli/doctor/doctor.h"
#include "common/base/clock.h"
#include "common/base/env.h"

#define MAX_REPLY_BYTES MIB

bool doctor_has_variable(const struct doctor *d, const char *name)
{
    const char *value;

    return env_text(d->arena, name, NULL, &value) || value;
}

const char *doctor_variable(struct doctor *d, const char *subject, const char *name)
{
    const char *value;
    const struct error *error = env_text(d->arena, name, NULL, &value);

    if (error)
        report_error(d, subject, error, "Give the value itself, or a readable file that holds it.");
    else if (!value)
        report_unset(d, subject, text_equal(subject, name) ? "it" : name);
    return error ? NULL : value;
}

struct secret doctor_secret(const struct doctor *d, const char *const *path)
{
    const cJSON *value = d->config->document.root;
    struct secret secret;

    for (; *path; path++)
        value = json_get(value, *path);
    return config_document_text(&d->config->document, value, &secret.reveal) ? (struct secret){0}
                                                                             : secret;
}

bool host_looks_internal(const char *host)
{
    if (strpbrk(host, ":/,") || text_equal(host, "localhost"))
        return false;
    return !strchr(host, '.') || text_ends_with(host, ".svc") || text_ends_with(host, ".local") ||
           text_ends_with(host, ".internal");
}

static bool resolves(const char *host)
{
    struct addrinfo *found;

    if (getaddrinfo(host, NULL, NULL, &found) != 0)
        return false;
    freeaddrinfo(found);
    return true;
}

bool doctor_may_reach(struct doctor *d, const char *subject, const char *host)
{
    if (clock_ms() > d->deadline_ms)
        report(d, VERDICT_UNCHECKED, subject, "the " TEXT_OF(DOCTOR_SECONDS) " seconds are up",
               "Fix what timed out above, or choose checks with --only.");
    else if (host && host_looks_internal(host) && !resolves(host))
        report(d, VERDICT_UNCHECKED, subject,
               text_format(d->arena, "%s looks like a name inside a cluster, and is unknown here",
                           host),
               "Run doctor beside the services. If that is where this is, correct the name.");
    else
        return true;
    return false;
}

bool doctor_may_fetch(struct doctor *d, const char *subject, const char *url)
{
    struct url parts;

    return doctor_may_reach(d, subject, url_parse(d->arena, url, &parts) ? parts.host : NULL);
}

bool doctor_send(struct doctor *d, const char *subject, struct http_call call, const char *fix,
                 struct http_reply *out)
{
    const struct error *error;

    if (!doctor_may_fetch(d, subject, call.url))
        return false;
    call.timeout_ms = DOCTOR_CALL_MS;
    call.max_reply_bytes = MAX_REPLY_BYTES;
    call.repeatable = true;
    error = http_send(d->documents.http, d->arena, &call, out);
    if (!error || error_is(error, &error_http_too_large))
        return true;
    report_error(d, subject, error, fix);
    return false;
}
