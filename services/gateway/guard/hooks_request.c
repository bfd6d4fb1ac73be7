#include "services/gateway/guard/hooks_request.h"

bool hooks_cover(const struct hook *hook, const struct tool *tool)
{
    return !hook->tools || lock_any_selects(hook->tools, tool->traits);
}

static const cJSON *describe_caller(struct arena *arena, const struct call *call)
{
    const struct caller *caller = call->caller;

    return JSON(arena, J_TEXT("user_id", caller->subject),
                J_TEXT("user_source", caller->endpoint->source->name),
                J_TEXT("tenant", *caller->tenant ? caller->tenant : NULL),
                J_TEXT("client_id", caller->client_id), J_TEXT("endpoint", caller->endpoint->name),
                J_TEXT("connection_id", caller->connection_id), J_TEXT("scope", caller->scopes),
                J_RAW("claims", caller->claims ? caller->claims : "{}"));
}

static const char *version_of(const struct tool *tool)
{
    return json_get_text(tool->entry, "hash");
}

static const cJSON *metadata_of(struct arena *arena, const struct tool *tool)
{
    const cJSON *hints = json_get(tool->definition, "annotations");
    const cJSON *behavior =
        JSON(arena, J_BOOL("read_only", !tool->writes),
             J_BOOL("destructive", text_equal(tool->traits.risk, "destructive")),
             J_VALUE("idempotent", json_get(hints, "idempotentHint")),
             J_VALUE("open_world", json_get(hints, "openWorldHint")));
    const cJSON *extras =
        JSON(arena, J_TEXT("risk", tool->traits.risk), J_VALUE("tags", tool->traits.tags));

    return JSON(arena, J_VALUE("behavior", behavior), J_VALUE("extras", extras));
}

static const cJSON *list_toolkit(struct arena *arena, const struct call *call,
                                 const struct hook *hook, const struct backend *backend)
{
    cJSON *listed = json_new_object(arena);
    size_t count;
    const struct tool *tools =
        catalog_entries(gateway_of(call->req)->catalog, call->caller->endpoint, &count);

    for (const struct tool *tool = tools; tool < tools + count; tool++) {
        const cJSON *version;

        if (tool->backend != backend || !hooks_cover(hook, tool))
            continue;
        version = JSON(arena, J_TEXT("version", version_of(tool)),
                       J_VALUE("metadata", metadata_of(arena, tool)));
        json_add(arena, listed, J_VALUE(tool->name, json_array_of(arena, version)));
    }
    return json_count(listed) ? JSON(arena, J_VALUE("tools", listed)) : NULL;
}

static cJSON *about_access(struct arena *arena, const struct call *call, const struct hook *hook)
{
    cJSON *toolkits = json_new_object(arena);

    for (const struct backend *backend = config_of(call->req)->backends; backend->name; backend++)
        json_add(arena, toolkits, J_VALUE(backend->name, list_toolkit(arena, call, hook, backend)));
    return JSON(arena, J_TEXT("user_id", call->caller->subject), J_VALUE("toolkits", toolkits));
}

static cJSON *about_call(struct arena *arena, const struct call *call, const char *execution_id)
{
    const struct tool *tool = call->tool;
    const cJSON *described =
        JSON(arena, J_TEXT("name", tool->name), J_TEXT("toolkit", tool->backend->name),
             J_TEXT("version", version_of(tool)), J_VALUE("metadata", metadata_of(arena, tool)));

    return JSON(arena, J_TEXT("execution_id", execution_id), J_VALUE("tool", described),
                J_TEXT("method", call->purpose == CALL_TOOL ? NULL : call_method(call)),
                J_VALUE("inputs", call->arguments), J_BOOL("for_task", call->is_for_task));
}

/* A credential that the backend echoed was taken out when its reply was read. */
static void add_outcome(struct arena *arena, const struct call *call, const struct error *failure,
                        cJSON *body)
{
    json_add(arena, body, J_BOOL("success", !failure));
    json_add(arena, body, J_TEXT("execution_code", failure ? failure->code : "OK"));
    json_add(arena, body, J_TEXT("execution_error", failure ? failure->message : NULL));
    json_add(arena, body,
             failure ? J_VALUE("output", call->details) : J_RAW("output", call->reply.json));
}

const struct error *hooks_request_build(struct arena *arena, const struct call *call,
                                        const struct hook_question *question, const char **out)
{
    cJSON *body = question->point == HOOK_ACCESS ? about_access(arena, call, question->hook)
                                                 : about_call(arena, call, question->execution_id);

    json_add(arena, body, J_VALUE("context", describe_caller(arena, call)));
    if (question->point == HOOK_POST)
        add_outcome(arena, call, question->failure, body);
    *out = json_print(arena, body);
    return error_if_arena_failed(arena);
}
