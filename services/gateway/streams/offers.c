#include "services/gateway/streams/offers.h"

#include "services/gateway/tools/catalog.h"

#define TOOLS 1U
#define PROMPTS 2U
#define RESOURCES 4U

const struct changing_list changing_lists[LIST_COUNT] = {
    {"tools", "toolsListChanged", "notifications/tools/list_changed"},
    {"prompts", "promptsListChanged", "notifications/prompts/list_changed"},
    {"resources", "resourcesListChanged", "notifications/resources/list_changed"},
};

static bool names(const struct tool_selector *selectors, const struct backend *backend)
{
    for (; selectors && selectors->backend; selectors++)
        if (selectors->backend == backend)
            return true;
    return false;
}

unsigned offers_lists(const struct endpoint *endpoint, const struct backend *backend)
{
    if (!backend->upstream)
        return 0;
    return (names(endpoint->tools, backend) ? TOOLS : 0) |
           (names(endpoint->prompts, backend) ? PROMPTS : 0) |
           (names(endpoint->resources, backend) ? RESOURCES : 0);
}

bool offers_logging(const struct gateway *gateway, const struct backend *backend)
{
    return catalog_upstream_can(gateway->catalog, backend, "logging");
}

bool offers_updates(const struct gateway *gateway, const struct backend *backend)
{
    return catalog_upstream_can(gateway->catalog, backend, "subscribe");
}

struct offers offers_of(const struct gateway *gateway, const struct endpoint *endpoint)
{
    struct offers offers = {0};

    for (const struct backend *backend = gateway->config->backends; backend->name; backend++) {
        unsigned lists = offers_lists(endpoint, backend);

        offers.lists |= lists;
        offers.logging |= lists && offers_logging(gateway, backend);
        offers.updates |= (lists & RESOURCES) && offers_updates(gateway, backend);
    }
    return offers;
}
