/* The part of the config's check that finds a backend which cannot tell tenants apart. */
#include "cli/doctor/doctor.h"

#define BIND_IT                                                                               \
    "Bind the tenant, as in bind: {header: {X-Tenant-Id: tenant}}, or give it an assertion. " \
    "If every user may see all of its data, add tools: {\"*\": {shared: true}}."

static bool binds_tenant(const struct endpoint *endpoint, const struct backend *backend)
{
    for (const struct bind *bind = backend->binds; bind->name; bind++) {
        struct field field = field_parse(bind->field);

        if (field.kind == FIELD_TENANT || field.kind == FIELD_TENANT_DETAIL ||
            (field.kind == FIELD_CLAIM && text_equal(field.name, endpoint->tenant_claim)))
            return true;
    }
    return false;
}

/* A user's token may name a tenant that came from a claim, but one grant serves all picked tenants.
 * A provider that is not tied is someone else's, to whom our tenants mean nothing. */
static bool credential_will_do(const struct endpoint *endpoint, const struct backend *backend)
{
    if (backend->provider)
        return !endpoint->picker.backend || !backend->provider->tied_to;
    return backend->assertion.seconds > 0;
}

static bool is_shared(const struct doctor *d, const struct backend *backend)
{
    const cJSON *written = json_get(json_get(d->config->document.root, "backends"), backend->name);

    return json_get_bool_or(json_get(json_get(written, "tools"), "*"), "shared", false);
}

void doctor_check_tenants(struct doctor *d)
{
    for (const struct endpoint *endpoint = d->config->endpoints; endpoint->name; endpoint++) {
        for (const struct backend *backend = d->config->backends; backend->name; backend++) {
            if (!*endpoint->tenant_kind || !endpoint_exposes(endpoint, backend) ||
                binds_tenant(endpoint, backend) || credential_will_do(endpoint, backend) ||
                is_shared(d, backend))
                continue;
            report(d, VERDICT_WARNING, backend->name,
                   text_format(d->arena,
                               "nothing tells it which tenant of the endpoint %s is calling",
                               endpoint->name),
                   BIND_IT);
        }
    }
}
