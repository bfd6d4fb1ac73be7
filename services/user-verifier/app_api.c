#include "services/user-verifier/app_api.h"

#include "common/crypto/base64.h"
#include "common/metrics/metrics.h"
#include "services/user-verifier/app_keys.h"
#include "services/user-verifier/audit.h"
#include "services/user-verifier/confirmation.h"

#define MAX_BODY_BYTES (4 * KIB)
#define MAX_ID_CHARS 256
#define MAX_WAIT_ASKED 59 /* seconds, as at Arcade */

/* The broker's refusals are worded for the person at the browser, and these for a developer. */
static const struct error refusals[] = {
    ERROR_KIND(400, "user_mismatch",
               "The flow is not this user's, or another account answered at the provider."),
    ERROR_KIND(400, "tenant_mismatch", "The user chose another organization at the provider."),
    ERROR_KIND(400, "flow_expired",
               "No such flow: it has expired, was destroyed, or is another user source's."),
};
static const struct error error_unknown_id =
    ERROR_KIND(404, "not_found", "No such auth_id: it has expired, or is another user source's.");

static struct metric confirmations =
    METRIC_COUNTER("tenantgate_user_confirmations_total",
                   "Calls of confirm_user with a valid key, by their answer.", "source", "outcome");

void app_api_declare_metrics(const struct user_source *source)
{
    metric_declare_each(&confirmations, source->name, LIST("ok", "rejected", "unavailable"));
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        metric_declare(&confirmations, LIST(source->name, refusals[i].code));
}

/* NULL if the error is none of the refusals. */
static const struct error *as_refusal(const struct error *error)
{
    for (size_t i = 0; error && i < COUNT_OF(refusals); i++)
        if (text_equal(error->code, refusals[i].code))
            return &refusals[i];
    return NULL;
}

static const struct error *check_id(struct request *req, const char *name, const char *id)
{
    if (text_is_made_of(id, BASE64URL_ALPHABET, MAX_ID_CHARS))
        return NULL;
    return error_say(req->arena, &error_invalid, "Send one %s, of 1 to %d letters, digits, - or _.",
                     name, MAX_ID_CHARS);
}

/* While it is pending, the request that redeems the code has yet to report. */
static void audit_confirmation(struct request *req, const char *id)
{
    const cJSON *ended;
    const struct error *error = confirmation_find(req, id, app_keys_source(req), &ended);

    if (error) {
        audit_attempt(req, (struct audit_attempt){.action = "grant.collect"});
        audit_report(req, "unknown");
    } else if (!confirmation_is_pending(ended)) {
        request_note(req, LOG_TEXT("user", json_get_text(ended, "user_id")));
        audit_report_grant(
            req, config_endpoint(verifier_of(req)->config, json_get_text(ended, "endpoint")),
            ended);
    }
}

static const struct error *confirm_user(struct request *req)
{
    const struct verifier *verifier = verifier_of(req);
    struct arena *arena = req->arena;
    const char *subject;
    const cJSON *reply;
    const cJSON *body;
    const char *id;

    TRY(request_json_object(req, (struct body_limit){.bytes = MAX_BODY_BYTES}, &body));
    TRY(check_id(req, "flow_id", json_get_text(body, "flow_id")));
    subject = oauth_identifier_claim(body, "user_id");
    if (!subject)
        return error_say(arena, &error_invalid,
                         "Send a user_id of 1 to 255 bytes: the signed-in user's %s claim.",
                         app_keys_source(req)->subject_claim);
    TRY(peer_ask(&verifier->broker, arena, "/internal/confirmations",
                 JSON(arena, J_VALUE("flow_id", json_get(body, "flow_id")),
                      J_TEXT("source", app_keys_source(req)->name), J_TEXT("subject", subject)),
                 &reply));
    id = json_get_text(reply, "id");
    audit_confirmation(req, id);
    return respond_json(
        req, 200,
        JSON(arena, J_TEXT("auth_id", id),
             J_TEXT("next_uri", text_format(arena, "%s%s", verifier->config->public_url,
                                            confirmation_path(req, id)))));
}

static const char *outcome_of(const struct error *error)
{
    if (!error)
        return "ok";
    if (as_refusal(error))
        return error->code;
    return error->status >= 500 ? "unavailable" : "rejected";
}

const struct error *app_api_confirm_user(struct request *req)
{
    const struct error *error = confirm_user(req);

    metric_add(&confirmations, LIST(app_keys_source(req)->name, outcome_of(error)), 1);
    if (as_refusal(error)) {
        audit_attempt(req, (struct audit_attempt){.action = "grant.collect"});
        audit_report(req, error->code);
    }
    return as_refusal(error) ? as_refusal(error) : error;
}

static const struct error *read_wait(struct request *req, const struct form *query, int64_t *out)
{
    const char *wait = form_get(query, "wait");

    *out = 0;
    TRY(form_check_single(req->arena, query, LIST("wait")));
    if (wait && !str_to_int(str_of(wait), MAX_WAIT_ASKED, out))
        return error_say(req->arena, &error_invalid,
                         "The wait must be a whole number of seconds from 0 to %d.",
                         MAX_WAIT_ASKED);
    if (*out > CONFIRMATION_MAX_WAIT_SECONDS)
        *out = CONFIRMATION_MAX_WAIT_SECONDS;
    return NULL;
}

static const char *status_of(const cJSON *confirmation)
{
    if (confirmation_is_pending(confirmation))
        return "pending";
    return text_equal(json_get_text(confirmation, "outcome"), "connected") ? "completed" : "failed";
}

static const struct error *show_status(struct request *req)
{
    const struct provider *provider;
    const cJSON *confirmation;
    struct form query;
    bool has_failed;
    int64_t wait;

    TRY(request_query(req, &query));
    TRY(check_id(req, "id", form_get(&query, "id")));
    TRY(read_wait(req, &query, &wait));
    TRY(confirmation_find(req, form_get(&query, "id"), app_keys_source(req), &confirmation));
    TRY(confirmation_await(req, wait, &confirmation));
    has_failed = text_equal(status_of(confirmation), "failed");
    /* Arcade's waitForCompletion asks again at once, for as long as the status is not completed. */
    if (has_failed && wait)
        confirmation_hold_back(req);
    provider = config_provider(verifier_of(req)->config, json_get_text(confirmation, "provider"));
    return respond_json(
        req, 200,
        JSON(req->arena, J_VALUE("id", json_get(confirmation, "id")),
             J_TEXT("status", status_of(confirmation)),
             J_VALUE("user_id", json_get(confirmation, "subject")),
             J_VALUE("provider_id", json_get(confirmation, "provider")),
             J_LIST("scopes", provider ? provider->client.scopes : NULL),
             J_VALUE("failure", has_failed ? json_get(confirmation, "outcome") : NULL)));
}

const struct error *app_api_show_status(struct request *req)
{
    const struct error *error = show_status(req);

    return as_refusal(error) ? &error_unknown_id : error;
}

void app_api_render_error(struct request *req, const struct error *error)
{
    respond_json(req, error->status,
                 JSON(req->arena, J_INT("code", error->status), J_TEXT("error", error->code),
                      J_TEXT("msg", error->message)));
}
