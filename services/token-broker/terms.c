#include "services/token-broker/terms.h"

#include "services/token-broker/broker.h"

static const struct endpoint *endpoint_in(const struct request *req, const cJSON *object)
{
    const struct broker *broker = broker_of(req);

    return config_endpoint(broker->config, json_get_text(object, "endpoint"));
}

static const char *terms_of(struct arena *arena, const struct endpoint *endpoint)
{
    const struct user_source *source = endpoint->source;
    const char *terms = list_key(arena, LIST(source->name, source->client.issuer.url,
                                             source->subject_claim, endpoint->tenant_kind));

    return sha256_hex(arena, str_of(terms));
}

const char *terms_now(struct request *req, const cJSON *body)
{
    return terms_of(req->arena, endpoint_in(req, body));
}

const struct error *terms_check(struct request *req, const cJSON *row,
                                const struct error *if_changed, const struct user_source **source)
{
    const struct endpoint *endpoint = endpoint_in(req, row);

    /* Replicas have different configs for a moment during a roll-out. */
    if (!endpoint)
        return error_because(req->arena, &error_unavailable,
                             "the endpoint is not in this replica's config");
    if (!text_equal(json_get_text(row, "terms"), terms_of(req->arena, endpoint)))
        return error_because(req->arena, if_changed,
                             "the user source or the tenant of the endpoint %s has changed",
                             endpoint->name);
    if (source)
        *source = endpoint->source;
    return NULL;
}
