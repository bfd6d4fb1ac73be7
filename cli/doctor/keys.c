/* The checks of the keys, and of the services that hold them. */
#include "cli/keys.h"
#include "cli/doctor/doctor.h"
#include "common/crypto/keyring.h"

#define MAKE_KEYS "`tenantgate keys` prints new ones. For one in use, see docs/operations.md."

/* Each route refuses an empty object with a 400, but only once it has accepted the key. */
struct link {
    const char *name;
    const char *url_variable;
    const char *key_variable;
    const char *method;
    const char *path;
};

static const struct link admin_link = {"admin API", "TENANTGATE_GATEWAY_URL", ADMIN_KEY_VARIABLE,
                                       "PUT", "/admin/switches/tool/-"};

static const struct link links[] = {
    {"gateway to token-broker", "TENANTGATE_BROKER_URL", "TENANTGATE_GATEWAY_TO_BROKER_KEY", "POST",
     "/internal/tokens"},
    {"user-verifier to token-broker", "TENANTGATE_BROKER_URL", "TENANTGATE_VERIFIER_TO_BROKER_KEY",
     "POST", "/internal/grants/check"},
    {"user-verifier to gateway", "TENANTGATE_GATEWAY_URL", "TENANTGATE_VERIFIER_TO_GATEWAY_KEY",
     "POST", "/internal/authorizations/show"},
};

static const struct keyring *read_ring(struct doctor *d, const char *subject, const char *name)
{
    struct secret keys = {doctor_variable(d, subject, name)};
    const struct keyring *ring = NULL;
    const struct error *error = keys.reveal ? keyring_parse(d->arena, name, keys, &ring) : NULL;

    if (error)
        report_error(d, subject, error, MAKE_KEYS);
    return error ? NULL : ring;
}

/* `holders` has the variables so far, by their keys' ids. */
static void check_key(struct doctor *d, const char *name, cJSON *holders)
{
    const struct keyring *ring = read_ring(d, name, name);
    const char *twin = ring ? json_get_text(holders, keyring_current_id(ring)) : NULL;

    if (twin) {
        report(d, VERDICT_FAILED, name,
               text_format(d->arena, "it is the same as %s, and each needs its own", twin),
               MAKE_KEYS);
    } else if (ring) {
        json_add(d->arena, holders, J_TEXT(keyring_current_id(ring), name));
        report(d, VERDICT_OK, name, "it is well formed", NULL);
    }
}

void check_keys(struct doctor *d)
{
    cJSON *holders = json_new_object(d->arena);

    for (const char *const *name = key_variables; *name; name++)
        check_key(d, *name, holders);
    if (doctor_has_variable(d, ADMIN_KEY_VARIABLE))
        check_key(d, ADMIN_KEY_VARIABLE, holders);
}

static void check_link(struct doctor *d, const struct link *link)
{
    struct arena *arena = d->arena;
    const char *url = doctor_variable(d, link->name, link->url_variable);
    const struct keyring *ring = url ? read_ring(d, link->name, link->key_variable) : NULL;
    const char *fix = text_format(
        arena, "Start that service, and point %s at its internal listener.", link->url_variable);
    struct http_call call = {
        .method = link->method, .media_type = "application/json", .body = "{}"};
    struct http_reply reply;

    if (!ring)
        return;
    call.url = text_format(arena, "%s%s", url_without_trailing_slash(arena, url), link->path);
    call.authorization = http_bearer(arena, keyring_bearer(ring));
    if (!doctor_send(d, link->name, call, fix, &reply))
        return;
    if (reply.status == 400)
        report(d, VERDICT_OK, link->name, "the key is accepted", NULL);
    else if (reply.status == 401 || (reply.status == 404 && link == &admin_link))
        report(d, VERDICT_FAILED, link->name, "the key is refused",
               text_format(arena, "Give both services the same %s, and restart them.",
                           link->key_variable));
    else
        report(d, VERDICT_FAILED, link->name,
               text_format(arena, "%s answered %d", link->url_variable, reply.status), fix);
}

void check_services(struct doctor *d)
{
    for (size_t i = 0; i < COUNT_OF(links); i++)
        check_link(d, &links[i]);
    if (doctor_has_variable(d, ADMIN_KEY_VARIABLE))
        check_link(d, &admin_link);
}
