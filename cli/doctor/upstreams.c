/* The check of a backend that is an MCP server. It only greets it, and never as a user. */
#include "cli/client/contact.h"
#include "cli/doctor/doctor.h"
#include "common/base/clock.h"

#define START_IT "Start the server, or correct the backend's mcp."

static void report_refusal(struct doctor *d, const struct backend *backend, int status,
                           bool sent_secret)
{
    const char *detail = text_format(d->arena, "%s, with %s, answered %d", backend->url,
                                     sent_secret ? "its secret" : "no credential", status);

    if (backend_knows_caller(backend))
        report(d, VERDICT_OK, backend->name, detail, NULL);
    else if (sent_secret)
        report(
            d, VERDICT_FAILED, backend->name, detail,
            "Correct the secret. It is the header's whole value, with any \"Bearer \" before it.");
    else
        report(d, backend_is_per_user(backend) ? VERDICT_UNCHECKED : VERDICT_FAILED, backend->name,
               detail, "The server wants a credential, or bound headers. See the backend's auth.");
}

static void greet(struct doctor *d, const struct backend *backend, const char *const *headers)
{
    struct mcp_answer greeting;
    const struct error *error;
    struct contact contact;
    struct remote remote;

    error = remote_open(d->arena, backend->url, (struct networks){0}, &remote);
    if (error) {
        report_error(d, backend->name, error, START_IT);
        return;
    }
    contact_init(&remote, NULL, &contact);
    contact.server.base.url = backend->upstream->whole_url.reveal;
    contact.server.base.headers = headers;
    error = mcp_greet(&contact.server, d->arena, clock_ms() + DOCTOR_CALL_MS, &greeting);
    mcp_part(&contact.server, d->arena);
    if (contact.refused_with)
        report_refusal(d, backend, contact.refused_with, headers[0] != NULL);
    else if (error)
        report_error(d, backend->name, contact_explain(&contact, error, &greeting), START_IT);
    else
        report(d, VERDICT_OK, backend->name,
               text_format(d->arena, "%s speaks MCP %s", backend->url, contact.server.revision),
               NULL);
}

void doctor_greet_upstream(struct doctor *d, const struct backend *backend)
{
    const char *headers[2] = {0};

    if (backend->credential_header && !backend->assertion.seconds) {
        struct secret secret = doctor_secret(d, LIST("backends", backend->name, "auth", "secret"));

        if (!secret.reveal) {
            report_unset(d, backend->name, "its secret");
            return;
        }
        headers[0] = text_format(d->arena, "%s: %s", backend->credential_header, secret.reveal);
    }
    if (doctor_may_fetch(d, backend->name, backend->url))
        greet(d, backend, headers);
}
