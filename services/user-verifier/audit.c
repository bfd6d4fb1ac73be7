#include "services/user-verifier/audit.h"

#include "common/metrics/metrics.h"

#define TIMEOUT_MS 1000 /* a person is waiting for the page */

static struct metric undelivered =
    METRIC_COUNTER("tenantgate_audit_events_undelivered_total",
                   "Audit events that the gateway did not take.", NULL);

/* The attempt lives among the fields of the request's log line, where it is of use too. */
void audit_attempt(struct request *req, struct audit_attempt attempt)
{
    request_note(req, LOG_TEXT("action", attempt.action));
    request_note(req, LOG_TEXT("endpoint", attempt.endpoint ? attempt.endpoint->name : NULL));
    request_note(req, LOG_TEXT("tenant", attempt.tenant));
    request_note(req, LOG_TEXT("provider", attempt.provider));
    if (attempt.source)
        request_note(req, LOG_TEXT("source", attempt.source));
    if (attempt.reason)
        request_note(req, LOG_TEXT("failure", attempt.reason));
}

static const char *noted(const struct request *req, const char *key)
{
    for (size_t i = 0; i < req->note_count; i++)
        if (text_equal(req->notes[i].key, key))
            return req->notes[i].text;
    return NULL;
}

/* Failures can be caused at will, so the gateway keeps only so many from one user or address. */
static const char *source_of(struct request *req, const char *outcome)
{
    struct address address = request_address(req, verifier_of(req)->config->trusted_proxies);

    if (text_equal(outcome, "OK"))
        return NULL;
    return noted(req, "user") ? noted(req, "user") : address_bucket(req->arena, &address);
}

static void send_event(struct request *req, const char *outcome, const char *message)
{
    const char *action = noted(req, "action") ? noted(req, "action") : "page.error";
    const cJSON *detail = JSON(req->arena, J_TEXT("page", req->route->path),
                               J_TEXT("provider", noted(req, "provider")),
                               J_TEXT("user_source", noted(req, "source")),
                               J_TEXT("reason", noted(req, "failure")), J_TEXT("message", message));
    struct peer gateway = verifier_of(req)->gateway;
    const struct error *error;
    const cJSON *reply;

    gateway.timeout_ms = TIMEOUT_MS;
    error = peer_call(&gateway, req->arena, "/internal/audit",
                      JSON(req->arena, J_TEXT("action", action), J_TEXT("outcome", outcome),
                           J_TEXT("user_id", noted(req, "user")),
                           J_TEXT("endpoint", noted(req, "endpoint")),
                           J_TEXT("tenant", noted(req, "tenant")), J_VALUE("detail", detail),
                           J_TEXT("source", source_of(req, outcome))),
                      &reply);
    metric_add(&undelivered, NULL, error ? 1 : 0);
    if (error)
        LOG(LOG_WARN, "audit event not delivered", LOG_TEXT("action", action),
            LOG_TEXT("outcome", outcome), LOG_TEXT("user", noted(req, "user")),
            LOG_TEXT("cause", error->cause));
}

void audit_report(struct request *req, const char *outcome)
{
    send_event(req, outcome, NULL);
    request_note(req, LOG_TEXT("action", NULL));
}

void audit_report_error(struct request *req, const struct error *error)
{
    /* A path that is not ours has no event behind it, and scanners ask for thousands. */
    if (req->route)
        send_event(req, error->code, error->message);
}

void audit_report_grant(struct request *req, const struct endpoint *endpoint, const cJSON *ended)
{
    const char *outcome = json_get_text_or(ended, "outcome", "failed");

    audit_attempt(req, (struct audit_attempt){
                           .action = "grant.collect",
                           .endpoint = endpoint,
                           .tenant = json_get_text(ended, "tenant"),
                           .provider = json_get_text(ended, "provider"),
                       });
    audit_report(req, text_equal(outcome, "connected") ? "OK" : outcome);
}
