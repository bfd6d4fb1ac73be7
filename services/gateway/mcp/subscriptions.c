#include "services/gateway/mcp/subscriptions.h"

#include "common/mcp/uri_template.h"
#include "services/gateway/mcp/bare_call.h"
#include "services/gateway/mcp/item_call.h"
#include "services/gateway/mcp/signals.h"
#include "services/gateway/mcp/tasks.h"
#include "services/gateway/mcp/wishes.h"
#include "services/gateway/streams/offers.h"
#include "services/gateway/streams/outlet.h"
#include "services/gateway/streams/places.h"
#include "services/gateway/streams/stream.h"
#include "services/gateway/tools/items.h"
#include "services/gateway/upstream/errand.h"

const struct error *subscriptions_start(struct service *service, struct arena *arena,
                                        struct gateway *gateway)
{
    TRY(signals_start(service, arena, gateway));
    return stream_places_start(service, arena, gateway);
}

static struct offers offers_to(const struct mcp_message *m)
{
    return offers_of(gateway_of(m->req), m->caller->endpoint);
}

static void add_flag(struct arena *arena, cJSON *capabilities, const char *name, const char *flag)
{
    cJSON *capability = json_with_members_of(arena, json_get(capabilities, name));

    json_add(arena, capability, J_BOOL(flag, true));
    if (json_get(capabilities, name))
        json_set(arena, capabilities, J_VALUE(name, capability));
}

void mcp_subscriptions_advertise(const struct mcp_message *m, cJSON *capabilities)
{
    struct arena *arena = m->req->arena;
    struct offers offers = offers_to(m);

    for (size_t i = 0; i < LIST_COUNT; i++)
        if (offers.lists & 1U << i)
            add_flag(arena, capabilities, changing_lists[i].capability, "listChanged");
    if (offers.updates)
        add_flag(arena, capabilities, "resources", "subscribe");
    if (offers.logging)
        json_add(arena, capabilities, J_VALUE("logging", json_new_object(arena)));
}

static const struct error *check_uri(const struct mcp_message *m, const char *uri)
{
    return uri && *uri && str_of(uri).len <= URI_MAX_BYTES
               ? NULL
               : error_say(m->req->arena, &mcp_invalid_params,
                           "A subscription needs a URI of 1 to %d bytes.", URI_MAX_BYTES);
}

/* As in struct wishes. */
static const cJSON *resource_of(const struct call *call)
{
    return JSON(call->arena, J_TEXT("backend", call->tool->backend->name),
                J_TEXT("own_uri", call->item.own_uri));
}

/* A URI that is refused, for whatever reason, is only left out of the acknowledgement. */
static const struct error *admit_uri(const struct mcp_message *m, const char *uri, cJSON *resources)
{
    struct call call = bare_call_for(m);
    const struct error *error;

    TRY(check_uri(m, uri));
    if (json_get(resources, uri))
        return NULL;
    error = items_admit_subscription(&call, uri);
    if (error_is(error, &error_invalid_token) || error_is(error, &error_no_memory))
        return error;
    if (!error && !call.failure && offers_updates(gateway_of(m->req), call.tool->backend))
        json_add(call.arena, resources, J_VALUE(uri, resource_of(&call)));
    return NULL;
}

static const struct error *admit_uris(const struct mcp_message *m, const cJSON *uris,
                                      cJSON *resources)
{
    const cJSON *uri;

    if (json_kind(uris) <= JSON_NULL || !offers_to(m).updates)
        return NULL;
    if (json_kind(uris) != JSON_ARRAY || json_count(uris) > WISHES_MAX_RESOURCES)
        return error_say(m->req->arena, &mcp_invalid_params,
                         "resourceSubscriptions must be a list of at most %d URIs.",
                         WISHES_MAX_RESOURCES);
    cJSON_ArrayForEach(uri, uris)
        TRY(admit_uri(m, json_text(uri), resources));
    return NULL;
}

static unsigned lists_in(const cJSON *filter)
{
    unsigned lists = 0;

    for (size_t i = 0; i < LIST_COUNT; i++)
        if (json_get_bool_or(filter, changing_lists[i].filter, false))
            lists |= 1U << i;
    return lists;
}

static const cJSON *filter_of(struct arena *arena, unsigned lists, const cJSON *resources)
{
    cJSON *filter = json_new_object(arena);
    cJSON *uris = json_new_array(arena);
    const cJSON *resource;

    for (size_t i = 0; i < LIST_COUNT; i++)
        if (lists & 1U << i)
            json_add(arena, filter, J_BOOL(changing_lists[i].filter, true));
    cJSON_ArrayForEach(resource, resources)
        json_add(arena, uris, J_TEXT(NULL, resource->string));
    json_add(arena, filter, J_VALUE("resourceSubscriptions", json_count(uris) ? uris : NULL));
    return filter;
}

const struct error *mcp_listen(struct mcp_message *m)
{
    struct arena *arena = m->req->arena;
    const cJSON *wanted = json_get(m->params, "notifications");
    unsigned lists = lists_in(wanted) & offers_to(m).lists;
    cJSON *resources = json_new_object(arena);
    const cJSON *honoured;

    if (json_kind(wanted) != JSON_OBJECT)
        return error_say(arena, &mcp_invalid_params,
                         "subscriptions/listen needs a notifications object.");
    if (json_count(json_get(wanted, "taskIds")))
        TRY(mcp_tasks_require_capability(m));
    if (offers_to(m).lists)
        TRY(signals_admit(m));
    TRY(admit_uris(m, json_get(wanted, "resourceSubscriptions"), resources));
    honoured = filter_of(arena, lists, resources);
    if (json_count(honoured)) {
        TRY(stream_hold_modern(m, lists, resources, honoured));
    } else {
        /* A subscription to nothing ends at once, rather than hold a thread. */
        struct outlet outlet = outlet_for(m);

        outlet_open(&outlet, arena, honoured);
    }
    m->result =
        JSON(arena, J_VALUE("_meta", JSON(arena, J_VALUE(MCP_META("subscriptionId"), m->id))));
    return NULL;
}

static const struct error *begin_change(struct mcp_message *m, const char *uri)
{
    if (!offers_to(m).updates)
        return &mcp_method_not_found;
    TRY(check_uri(m, uri));
    if (!*m->session)
        return error_say(m->req->arena, &mcp_invalid_request,
                         "%s needs the Mcp-Session-Id that initialize gave.", m->method);
    m->result = json_new_object(m->req->arena);
    return signals_admit(m);
}

const struct error *mcp_subscribe(struct mcp_message *m)
{
    const char *uri = json_get_text(m->params, "uri");
    struct call call = bare_call_for(m);
    struct wishes wishes;

    TRY(begin_change(m, uri));
    TRY(mcp_item_error(m, &call, items_admit_subscription(&call, uri)));
    if (!offers_updates(gateway_of(m->req), call.tool->backend))
        return error_say(call.arena, &mcp_invalid_params,
                         "The service behind this resource does not report changes.");
    TRY(wishes_read(m, &wishes));
    if (json_count(wishes.resources) >= WISHES_MAX_RESOURCES && !json_get(wishes.resources, uri))
        return &error_too_many_subscriptions;
    call.failure =
        errand_tell_legacy(&call, m->method, JSON(call.arena, J_TEXT("uri", call.item.own_uri)));
    TRY(mcp_item_error(m, &call, NULL));
    return wishes_add_resource(m, uri, resource_of(&call));
}

static const struct error *tell_unsubscribed(struct errand *errand, const struct backend *backend,
                                             const char *own_uri)
{
    TRY(errand_equip(errand, backend));
    return errand_tell_legacy(&errand->call, "resources/unsubscribe",
                              JSON(errand->req.arena, J_TEXT("uri", own_uri)));
}

/* It succeeds even if the upstream cannot be told, since its notices stop here. */
const struct error *mcp_unsubscribe(struct mcp_message *m)
{
    const char *uri = json_get_text(m->params, "uri");
    const struct backend *backend;
    const struct error *error;
    const cJSON *resource;
    struct errand *errand;
    struct wishes wishes;

    TRY(begin_change(m, uri));
    TRY(wishes_read(m, &wishes));
    resource = json_get(wishes.resources, uri);
    if (!resource)
        return NULL;
    TRY(wishes_drop_resource(m, uri));
    backend = config_backend(config_of(m->req), json_get_text(resource, "backend"));
    errand = backend && backend->upstream ? errand_new(m) : NULL;
    error = errand ? tell_unsubscribed(errand, backend, json_get_text(resource, "own_uri")) : NULL;
    if (error)
        errand_log(errand, backend, "an upstream was not told", error);
    errand_free(errand);
    return NULL;
}
