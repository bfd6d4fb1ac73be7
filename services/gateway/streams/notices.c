#include "services/gateway/streams/notices.h"

#include <stdlib.h>
#include <string.h>

#include "services/gateway/guard/controls.h"
#include "services/gateway/guard/rules.h"
#include "services/gateway/mcp/logging.h"
#include "services/gateway/streams/offers.h"
#include "services/gateway/tools/items.h"
#include "services/gateway/upstream/drift.h"
#include "services/gateway/upstream/relay.h"

#define UPDATED "notifications/resources/updated"
/* Beyond this, updates are merged and put off, and the rest is dropped. */
#define MAX_PER_SECOND 100

static bool has_room(struct notices *notices)
{
    if (clock_ms() >= notices->second_ends_ms) {
        notices->second_ends_ms = clock_ms() + 1000;
        notices->passed = 0;
    }
    if (notices->passed == MAX_PER_SECOND)
        return false;
    notices->passed++;
    return true;
}

/* Its index among the resources, or -1. */
static int place_of(const cJSON *resources, const char *own_uri)
{
    const cJSON *resource;
    int at = 0;

    cJSON_ArrayForEach(resource, resources) {
        if (text_equal(resource->string, own_uri))
            return at < WISHES_MAX_RESOURCES ? at : -1;
        at++;
    }
    return -1;
}

void notices_set_resources(struct notices *notices, const cJSON *resources)
{
    bool is_due[WISHES_MAX_RESOURCES] = {0};
    const cJSON *resource;

    cJSON_ArrayForEach(resource, notices->resources) {
        int from = place_of(notices->resources, resource->string);
        int to = place_of(resources, resource->string);

        if (from >= 0 && to >= 0)
            is_due[to] = notices->is_due[from];
    }
    memcpy(notices->is_due, is_due, sizeof(is_due));
    notices->resources = resources;
}

/* The subscription may be days older than the rule, switch or quarantine that now hides it. */
static const struct error *pass_update(struct notices *notices, struct call call, const char *uri)
{
    const struct backend *backend = call.tool->backend;
    struct found_resource found;

    TRY(errand_check(&call));
    TRY(items_find_resource(&call, uri, &found));
    items_aim(&call, CALL_SUBSCRIBE, MCP_RESOURCE, uri);
    call.tool = found.tool;
    if (call.tool && call.tool->backend == backend && !controls_tool_is_off(&call) &&
        !drift_hides(gateway_of(call.req), call.tool) && !rules_check_call(&call))
        outlet_notify(notices->outlet, call.arena, UPDATED, JSON(call.arena, J_TEXT("uri", uri)));
    return NULL;
}

static const struct error *pass_updates(struct notices *notices, const struct call *call)
{
    for (size_t i = 0; i < WISHES_MAX_RESOURCES; i++) {
        if (!notices->is_due[i] || !has_room(notices))
            continue;
        notices->is_due[i] = false;
        TRY(pass_update(notices, *call, json_text(json_item(notices->resources, i))));
    }
    return NULL;
}

static const struct error *take_change(struct notices *notices, struct call *call,
                                       const char *method)
{
    for (size_t i = 0; i < LIST_COUNT; i++) {
        if (!text_equal(method, changing_lists[i].notice) || (notices->changed_lists & 1U << i))
            continue;
        TRY(errand_check(call));
        drift_notice(gateway_of(call->req), call->tool->backend, call->caller);
        notices->changed_lists |= 1U << i;
        bell_ring(&notices->outlet->news);
    }
    return NULL;
}

void notices_release(struct notices *notices)
{
    free(notices->asked);
    notices->asked = NULL;
}

/* A modern client gets log messages only within its requests. */
static const char *log_level(const struct notices *notices, const struct errand *errand)
{
    return errand->message.is_modern ? NULL : logging_legacy_level(notices->chosen_level);
}

/* A relay is made for each message, so what it has asked the client is kept here, for as long as an
 * answer would be taken. */
static const struct error *relay_one(struct notices *notices, struct errand *errand,
                                     const cJSON *message)
{
    struct arena *arena = errand->call.arena;
    struct relay relay = {
        .link = &errand->link,
        .outlet = notices->outlet,
        .deadline_ms = clock_ms() + ERRAND_STEP_MS,
        .log_level = log_level(notices, errand),
        .knows_log_level = true,
    };
    const char *asked = clock_ms() < notices->asked_until_ms ? notices->asked : NULL;
    size_t count;

    TRY(errand_check(&errand->call));
    TRY(json_parse_within(arena, str_of(asked ? asked : "{}"), JSON_DEFAULT_LIMITS, &relay.asked));
    count = json_count(relay.asked);
    TRY(relay_take(&relay, message));
    if (json_count(relay.asked) == count)
        return NULL;
    if (!count)
        notices->asked_until_ms =
            clock_ms() + (int64_t)config_of(&errand->req)->limits.input_seconds * 1000;
    notices_release(notices);
    notices->asked = strdup(json_print(arena, relay.asked));
    return error_if_arena_failed(arena);
}

static bool is_for_relay(const struct notices *notices, const struct errand *errand,
                         const cJSON *message)
{
    if (mcp_is_modern(&errand->link.server))
        return false;
    return !text_equal(json_get_text(message, "method"), "notifications/message") ||
           logging_admits(log_level(notices, errand),
                          json_get_text(json_get(message, "params"), "level"));
}

static void note_update(struct notices *notices, const cJSON *params)
{
    int at = place_of(notices->resources, json_get_text(params, "uri"));

    if (at >= 0)
        notices->is_due[at] = true;
}

const struct error *notices_take(struct notices *notices, struct errand *errand,
                                 const cJSON *message)
{
    const char *method = json_get_text(message, "method");

    /* First those that were put off, or a flood of other messages would keep them waiting. */
    TRY(pass_updates(notices, &errand->call));
    if (text_equal(method, UPDATED))
        note_update(notices, json_get(message, "params"));
    else if (text_matches(method, "notifications/*/list_changed"))
        return take_change(notices, &errand->call, method);
    else if (method && is_for_relay(notices, errand, message) && has_room(notices))
        return relay_one(notices, errand, message);
    return pass_updates(notices, &errand->call);
}
