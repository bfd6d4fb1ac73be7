#include "services/gateway/mcp/subscriptions.h"

#include "services/gateway/mcp/events.h"
#include "services/gateway/mcp/tasks.h"

const struct error *subscriptions_start(struct service *service, struct arena *arena,
                                        struct gateway *gateway)
{
    (void)service, (void)arena, (void)gateway;
    return NULL;
}

void mcp_subscriptions_advertise(const struct mcp_message *m, cJSON *capabilities)
{
    (void)m, (void)capabilities;
}

/* Nothing here sends notifications, so the subscription is to none, and ends at once rather than
 * hold a thread. */
const struct error *mcp_listen(struct mcp_message *m)
{
    struct arena *arena = m->req->arena;
    const cJSON *meta = JSON(arena, J_VALUE(MCP_META("subscriptionId"), m->id));
    const cJSON *wanted = json_get(m->params, "notifications");

    if (json_kind(wanted) != JSON_OBJECT)
        return error_say(arena, &mcp_invalid_params,
                         "subscriptions/listen needs a notifications object.");
    if (json_count(json_get(wanted, "taskIds")))
        TRY(mcp_tasks_require_capability(m));
    events_send(m->req, arena,
                mcp_notification(arena, "notifications/subscriptions/acknowledged",
                                 JSON(arena, J_VALUE("notifications", json_new_object(arena)),
                                      J_VALUE("_meta", meta))));
    m->result = JSON(arena, J_VALUE("_meta", meta));
    return NULL;
}

const struct error *mcp_subscribe(struct mcp_message *m)
{
    (void)m;
    return &mcp_method_not_found;
}

const struct error *mcp_unsubscribe(struct mcp_message *m)
{
    (void)m;
    return &mcp_method_not_found;
}
