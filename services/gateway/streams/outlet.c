#include "services/gateway/streams/outlet.h"

#include "services/gateway/mcp/events.h"

struct outlet outlet_for(const struct mcp_message *m)
{
    return (struct outlet){
        .req = m->req,
        .subscription_id = m->id,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_opened = PTHREAD_COND_INITIALIZER,
        .news = BELL_INITIALIZER,
    };
}

static const cJSON *tagged(const struct outlet *outlet, struct arena *arena, const char *method,
                           const cJSON *params)
{
    cJSON *all = json_with_members_of(arena, params);

    if (outlet->subscription_id)
        json_add(arena, all,
                 J_VALUE("_meta", JSON(arena, J_VALUE(MCP_META("subscriptionId"),
                                                      outlet->subscription_id))));
    return mcp_notification(arena, method, json_count(all) ? all : NULL);
}

void outlet_open(struct outlet *outlet, struct arena *scratch, const cJSON *acknowledged)
{
    pthread_mutex_lock(&outlet->lock);
    if (acknowledged)
        events_send(outlet->req, scratch,
                    tagged(outlet, scratch, "notifications/subscriptions/acknowledged",
                           JSON(scratch, J_VALUE("notifications", acknowledged))));
    else
        events_keep_alive(outlet->req);
    outlet->is_open = true;
    pthread_cond_broadcast(&outlet->has_opened);
    pthread_mutex_unlock(&outlet->lock);
}

/* Takes the lock, and says whether anything may be written. */
static bool await_turn(struct outlet *outlet)
{
    pthread_mutex_lock(&outlet->lock);
    while (!outlet->is_open && !outlet->is_closed)
        pthread_cond_wait(&outlet->has_opened, &outlet->lock);
    return !outlet->is_closed;
}

bool outlet_send(struct outlet *outlet, struct arena *scratch, const cJSON *message)
{
    bool was_sent = await_turn(outlet) && events_send(outlet->req, scratch, message);

    pthread_mutex_unlock(&outlet->lock);
    return was_sent;
}

bool outlet_notify(struct outlet *outlet, struct arena *scratch, const char *method,
                   const cJSON *params)
{
    return outlet_send(outlet, scratch, tagged(outlet, scratch, method, params));
}

bool outlet_keep_alive(struct outlet *outlet)
{
    bool was_sent = await_turn(outlet) && events_keep_alive(outlet->req);

    pthread_mutex_unlock(&outlet->lock);
    return was_sent;
}

void outlet_close(struct outlet *outlet)
{
    pthread_mutex_lock(&outlet->lock);
    outlet->is_closed = true;
    pthread_cond_broadcast(&outlet->has_opened);
    pthread_mutex_unlock(&outlet->lock);
}
