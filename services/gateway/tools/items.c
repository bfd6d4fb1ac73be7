#include "services/gateway/tools/items.h"

#include "common/base/utf8.h"
#include "common/mcp/protocol.h"
#include "common/mcp/uri_template.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/guard/visibility.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/pipeline.h"

#define MAX_QUOTED_CHARS 64

static bool is_by_uri(const struct call *call)
{
    return call->purpose == CALL_READ || call->purpose == CALL_SUBSCRIBE;
}

static const char *quote(const struct call *call, const char *text)
{
    return utf8_label(call->arena, text, MAX_QUOTED_CHARS);
}

void items_aim(struct call *call, enum call_purpose purpose, enum mcp_kind kind, const char *key)
{
    call->purpose = purpose;
    call->item.kind = kind;
    call->item.key = key;
    /* Until it is found. A URI is an argument, which the audit log may be told not to keep. */
    call->name = kind == MCP_PROMPT ? text_format(call->arena, ITEM_PROMPT "%s", key)
                                    : ITEM_RESOURCE ":unknown";
    if (is_by_uri(call))
        call->arguments = JSON(call->arena, J_TEXT("uri", key));
}

static const struct error *find_by_key(struct call *call)
{
    const struct catalog *catalog = gateway_of(call->req)->catalog;
    const struct endpoint *endpoint = call->caller->endpoint;
    const struct tool *item = catalog_find_item(catalog, endpoint, call->item.kind, call->item.key);

    /* A completion may refer to a resource that has nothing to complete. */
    if (!item && call->item.kind == MCP_TEMPLATE)
        item = catalog_find_item(catalog, endpoint, MCP_RESOURCE, call->item.key);
    return visibility_confirm_item(call, item, &call->tool);
}

static const struct error *find_by_uri(struct call *call)
{
    struct found_resource found;

    TRY(items_find_resource(call, call->item.key, &found));
    call->tool = found.tool;
    call->item.own_uri = found.own_uri;
    return NULL;
}

const struct error *items_find(struct call *call)
{
    TRY(is_by_uri(call) ? find_by_uri(call) : find_by_key(call));
    if (call->tool) {
        call->name = call->tool->name;
        return NULL;
    }
    mark_violation(call, "permissions", "unknown_tool", NULL);
    if (is_by_uri(call))
        return &mcp_unknown_resource;
    return error_say(call->arena, &mcp_invalid_params, "Unknown %s: %s",
                     mcp_kinds[call->item.kind].noun, quote(call, call->item.key));
}

const struct error *items_follow_arguments(struct call *call)
{
    struct found_resource found;

    if (!is_by_uri(call))
        return NULL;
    TRY(items_find_resource(call, json_get_text_or(call->arguments, "uri", ""), &found));
    if (found.tool != call->tool)
        return error_say(call->arena, &failure_invalid_argument,
                         "A policy changed the URI to that of another resource" FAILURE_NOTHING_DONE
                         ".");
    call->item.own_uri = found.own_uri;
    return NULL;
}

static bool takes_argument(const struct tool *item, const char *name)
{
    const cJSON *arguments = json_get(item->definition, "arguments");
    const cJSON *argument;

    if (item->kind != MCP_PROMPT)
        return item->kind == MCP_RESOURCE || uri_template_has_variable(item->key, name);
    cJSON_ArrayForEach(argument, arguments)
        if (text_equal(json_get_text(argument, "name"), name))
            return true;
    return false;
}

const struct error *items_check_completion(struct call *call)
{
    const cJSON *argument;

    cJSON_ArrayForEach(argument, call->arguments) {
        const char *value = json_text(argument);

        if (!takes_argument(call->tool, argument->string))
            return error_say(call->arena, &failure_invalid_argument, "The %s has no argument %s.",
                             mcp_kinds[call->tool->kind].noun, quote(call, argument->string));
        if (!value || str_of(value).len > URI_MAX_BYTES)
            return error_say(call->arena, &failure_invalid_argument,
                             "%s must be a string of at most %d bytes.",
                             quote(call, argument->string), URI_MAX_BYTES);
    }
    return NULL;
}

/* Nobody could approve each keystroke. */
const struct error *items_complete_alone(struct call *call)
{
    const struct gateway *gateway = gateway_of(call->req);
    const struct tool *item = call->tool;

    if (item->kind == MCP_RESOURCE ||
        !catalog_upstream_can(gateway->catalog, item->backend, "completions") ||
        lock_any_selects(gateway->config->approvals.required, item->traits))
        call->upstream.result =
            JSON(call->arena,
                 J_VALUE("completion",
                         JSON(call->arena, J_VALUE("values", json_new_array(call->arena)))));
    return NULL;
}

static cJSON *completion_params(const struct call *call)
{
    struct arena *arena = call->arena;
    bool is_prompt = call->tool->kind == MCP_PROMPT;
    const char *typed = call->item.typed;
    cJSON *others = json_with_members_of(arena, call->arguments);

    json_set(arena, others, J_VALUE(typed, NULL));
    return JSON(
        arena,
        J_VALUE("ref",
                JSON(arena, J_TEXT("type", is_prompt ? "ref/prompt" : "ref/resource"),
                     J_VALUE(is_prompt ? "name" : "uri", json_get(call->tool->binding, "name")))),
        J_VALUE("argument", JSON(arena, J_TEXT("name", typed),
                                 J_TEXT("value", json_get_text_or(call->arguments, typed, "")))),
        J_VALUE("context", json_count(others) ? JSON(arena, J_VALUE("arguments", others)) : NULL));
}

cJSON *items_upstream_params(const struct call *call)
{
    if (call->purpose == CALL_COMPLETE)
        return completion_params(call);
    if (is_by_uri(call))
        return JSON(call->arena, J_TEXT("uri", call->item.own_uri));
    return JSON(call->arena, J_VALUE("name", json_get(call->tool->binding, "name")),
                J_VALUE("arguments", call->arguments));
}

const struct error *items_admit_subscription(struct call *call, const char *uri)
{
    items_aim(call, CALL_SUBSCRIBE, MCP_RESOURCE, uri);
    return pipeline_run(call);
}
