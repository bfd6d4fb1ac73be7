#include "services/gateway/upstream/content_walk.h"

#include <string.h>

#include "common/mcp/uri_template.h"
#include "services/gateway/upstream/content_blocks.h"

struct walk {
    struct arena *arena;
    content_visitor *visit;
    void *context;
};

typedef const cJSON *step(const struct walk *w, const cJSON *given);

static const cJSON *walk_contents(const struct walk *w, const cJSON *given)
{
    cJSON *contents = blocks_vet_contents(w->arena, given);

    return contents && w->visit(w->context, contents) ? contents : NULL;
}

static const cJSON *walk_block(const struct walk *w, const cJSON *given)
{
    cJSON *block = blocks_vet(w->arena, given);
    const cJSON *contents = json_get(block, "resource");

    if (!contents)
        return block && w->visit(w->context, block) ? block : NULL;
    contents = walk_contents(w, contents);
    json_set(w->arena, block, J_VALUE("resource", contents));
    return contents ? block : NULL;
}

static const cJSON *walk_message(const struct walk *w, const cJSON *given)
{
    const char *role = json_get_text(given, "role");
    const cJSON *block = walk_block(w, json_get(given, "content"));

    if (!block || !list_contains(LIST("user", "assistant"), role))
        return NULL;
    return JSON(w->arena, J_TEXT("role", role), J_VALUE("content", block));
}

static cJSON *walk_list(const struct walk *w, const cJSON *result, const char *key, step *each)
{
    const cJSON *list = json_get(result, key);
    cJSON *kept = json_new_array(w->arena);
    const cJSON *item;

    if (json_kind(list) != JSON_ARRAY)
        return NULL;
    cJSON_ArrayForEach(item, list) {
        const cJSON *walked = each(w, item);

        if (!walked)
            return NULL;
        json_add(w->arena, kept, J_VALUE(NULL, walked));
    }
    return JSON(w->arena, J_VALUE(key, kept));
}

static cJSON *walk_tool_result(const struct walk *w, const cJSON *result)
{
    cJSON *kept = walk_list(w, result, "content", walk_block);

    if (!kept)
        return NULL;
    json_add(w->arena, kept, J_VALUE("structuredContent", json_get(result, "structuredContent")));
    json_add(w->arena, kept, J_BOOL("isError", json_get_bool_or(result, "isError", false)));
    return kept;
}

/* A value that is too long could not be sent back. */
static cJSON *walk_completion(const struct walk *w, const cJSON *given)
{
    const cJSON *all = json_get(given, "values");
    int64_t total = json_get_int_or(given, "total", -1);
    cJSON *values = json_new_array(w->arena);
    size_t count = 0;
    const cJSON *value;
    cJSON *kept;

    if (json_kind(all) != JSON_ARRAY)
        return NULL;
    cJSON_ArrayForEach(value, all) {
        if (!json_text(value))
            return NULL;
        if (count < CONTENT_MAX_COMPLETIONS && strlen(json_text(value)) <= URI_MAX_BYTES) {
            json_add(w->arena, values, J_VALUE(NULL, value));
            count++;
        }
    }
    kept = JSON(
        w->arena, J_VALUE("values", values),
        J_BOOL("hasMore", count < json_count(all) || json_get_bool_or(given, "hasMore", false)));
    if (total >= 0)
        json_add(w->arena, kept, J_INT("total", total));
    return JSON(w->arena, J_VALUE("completion", kept));
}

cJSON *content_walk(const struct call *call, const cJSON *result, content_visitor *visit,
                    void *context)
{
    const struct walk w = {call->arena, visit, context};

    switch (call->purpose) {
    case CALL_PROMPT:
        return walk_list(&w, result, "messages", walk_message);
    case CALL_READ:
        return walk_list(&w, result, "contents", walk_contents);
    case CALL_COMPLETE:
        return walk_completion(&w, json_get(result, "completion"));
    default:
        return walk_tool_result(&w, result);
    }
}

const char *content_binary_key(const cJSON *piece)
{
    if (json_get(piece, "data"))
        return "data";
    return json_get(piece, "blob") ? "blob" : NULL;
}

bool content_is_base64(const char *data)
{
    return data && !data[strspn(data, STR_ALPHANUMERIC "+/=\r\n")];
}
