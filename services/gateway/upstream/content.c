#include "services/gateway/upstream/content.h"

#include <string.h>

#include "common/base/utf8.h"
#include "common/json/scanner.h"
#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/result.h"

#define BINARY_TOKEN "binary:"
#define BASE64_ALPHABET STR_ALPHANUMERIC "+/="

static const char *const text_members[] = {"type", "text", "annotations", NULL};
static const char *const media_members[] = {"type", "data", "mimeType", "annotations", NULL};
static const char *const embedded_members[] = {"type", "resource", "annotations", NULL};
static const char *const link_members[] = {
    "type", "uri", "name", "title", "description", "mimeType", "size", "annotations", NULL};

static const struct {
    const char *type;
    const char *const *members;
} blocks[] = {
    {"text", text_members},         {"image", media_members},        {"audio", media_members},
    {"resource", embedded_members}, {"resource_link", link_members},
};

/* The token holds a digest, so that two images do not look like one result given twice. */
static bool set_aside(struct call *call, cJSON *holder, const char *key)
{
    const char *data = json_get_text(holder, key);
    const char *token;

    if (!data || data[strspn(data, BASE64_ALPHABET "\r\n")])
        return false;
    token = text_format(call->arena, BINARY_TOKEN "%s", sha256_hex(call->arena, str_of(data)));
    json_add(call->arena, call->upstream.binaries, J_VALUE(token, json_get(holder, key)));
    json_set(call->arena, holder, J_TEXT(key, token));
    return true;
}

static void put_back(const struct call *call, cJSON *holder, const char *key)
{
    const cJSON *data = json_get(call->upstream.binaries, json_get_text(holder, key));

    if (data)
        json_set(call->arena, holder, J_VALUE(key, data));
}

static bool add_prefix(const struct call *call, cJSON *holder)
{
    const char *uri = json_get_text(holder, "uri");

    if (uri)
        json_set(
            call->arena, holder,
            J_TEXT("uri", text_format(call->arena, "%s%s",
                                      lock_uri_prefix(call->arena, call->tool->backend), uri)));
    return uri != NULL;
}

static const cJSON *take_resource(struct call *call, const cJSON *resource)
{
    bool is_text = json_kind(json_get(resource, "text")) == JSON_STRING;
    cJSON *kept =
        json_pick(call->arena, resource, LIST("uri", "mimeType", is_text ? "text" : "blob"));

    return add_prefix(call, kept) && (is_text || set_aside(call, kept, "blob")) ? kept : NULL;
}

/* A client may fetch a web address by itself. */
static bool is_web_address(const char *uri)
{
    return text_starts_with(uri, "https://") || text_starts_with(uri, "http://");
}

static const cJSON *take_block(struct call *call, const cJSON *block)
{
    const char *const *members = NULL;
    const cJSON *resource;
    cJSON *kept;

    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (text_equal(json_get_text(block, "type"), blocks[i].type))
            members = blocks[i].members;
    if (!members)
        return NULL;
    kept = json_pick(call->arena, block, members);
    if (members == text_members)
        return json_kind(json_get(kept, "text")) == JSON_STRING ? kept : NULL;
    if (members == media_members)
        return set_aside(call, kept, "data") ? kept : NULL;
    if (members == link_members)
        return is_web_address(json_get_text(kept, "uri")) || add_prefix(call, kept) ? kept : NULL;
    resource = take_resource(call, json_get(kept, "resource"));
    json_set(call->arena, kept, J_VALUE("resource", resource));
    return resource ? kept : NULL;
}

const cJSON *content_take(struct call *call, const cJSON *result)
{
    const cJSON *content = json_get(result, "content");
    cJSON *kept = json_new_array(call->arena);
    const cJSON *block;

    call->upstream.binaries = json_new_object(call->arena);
    if (json_kind(content) > JSON_NULL && json_kind(content) != JSON_ARRAY)
        return NULL;
    cJSON_ArrayForEach(block, content) {
        const cJSON *taken = take_block(call, block);

        if (!taken)
            return NULL;
        json_add(call->arena, kept, J_VALUE(NULL, taken));
    }
    return JSON(call->arena, J_VALUE("content", kept),
                J_VALUE("structuredContent", json_get(result, "structuredContent")),
                J_BOOL("isError", json_get_bool_or(result, "isError", false)));
}

struct shaping {
    struct call *call;
    size_t room; /* characters of text that may still follow */
    bool was_cut;
};

static const cJSON *text_block(struct arena *arena, const char *text)
{
    return JSON(arena, J_TEXT("type", "text"), J_TEXT("text", text));
}

static void cut_text(struct shaping *s, cJSON *holder)
{
    struct arena *arena = s->call->arena;
    struct str text = json_bytes(arena, json_get(holder, "text"));
    size_t end = 0;

    for (; end < text.len && s->room; s->room--)
        utf8_next(text, &end);
    if (end == text.len)
        return;
    s->was_cut = true;
    json_set(arena, holder, J_TEXT("text", str_copy(arena, (struct str){text.data, end})));
}

static cJSON *shape_holder(struct shaping *s, const cJSON *holder, const char *binary_key)
{
    cJSON *shaped = json_with_members_of(s->call->arena, holder);

    put_back(s->call, shaped, binary_key);
    if (json_kind(json_get(shaped, "text")) == JSON_STRING)
        cut_text(s, shaped);
    return shaped;
}

static const cJSON *shape_block(struct shaping *s, const cJSON *block)
{
    struct arena *arena = s->call->arena;
    const cJSON *resource = json_get(block, "resource");
    cJSON *shaped;

    if (text_equal(json_get_text(block, "type"), "resource_link") &&
        text_equal(s->call->message->revision, MCP_OLDEST))
        block = text_block(arena, json_print(arena, block));
    shaped = shape_holder(s, block, "data");
    if (resource)
        json_set(arena, shaped, J_VALUE("resource", shape_holder(s, resource, "blob")));
    return shaped;
}

/* Some clients show the model nothing else, so a warning goes here too if the schema has room. */
static const struct error *shape_structure(struct shaping *s, const cJSON *structure, cJSON *result)
{
    const struct call *call = s->call;
    const cJSON *schema = json_get(call->tool->definition, "outputSchema");
    size_t limit = (size_t)config_of(call->req)->limits.result_characters;
    cJSON *warned;

    if (!structure || (json_kind(structure) != JSON_OBJECT && !call->message->is_modern))
        return NULL;
    if (utf8_length(str_of(json_print(call->arena, structure))) > limit) {
        s->was_cut = true;
        return schema
                   ? error_say(call->arena, &failure_response_too_large,
                               "The service's result is larger than the result_characters limit.%s",
                               call->tool->writes ? " The call did take effect." : "")
                   : NULL;
    }
    if (call->warning && json_kind(structure) == JSON_OBJECT &&
        !json_get(schema, "additionalProperties")) {
        warned = json_with_members_of(call->arena, structure);
        json_set(call->arena, warned, J_TEXT(RESULT_WARNING_MEMBER, call->warning));
        structure = warned;
    }
    json_add(call->arena, result, J_VALUE("structuredContent", structure));
    return NULL;
}

static const char *cut_note(const struct call *call)
{
    return text_format(call->arena, "This result was cut to fit the limit of %d characters. %s",
                       config_of(call->req)->limits.result_characters,
                       call->tool->writes ? "The call did take effect, so do not send it again."
                                          : "Ask for less.");
}

/* What a post hook has put in the result's place need not look like one. */
static const cJSON *as_result(const struct call *call, const cJSON *value)
{
    const char *text = json_text(value) ? json_text(value) : call->reply.json;

    if (json_kind(json_get(value, "content")) == JSON_ARRAY)
        return value;
    return JSON(call->arena,
                J_VALUE("content", json_array_of(call->arena, text_block(call->arena, text))));
}

static const struct error *shape_tool_result(struct call *call, const cJSON *cleaned)
{
    struct shaping s = {call, .room = (size_t)config_of(call->req)->limits.result_characters};
    const cJSON *blocks_given = json_get(cleaned, "content");
    cJSON *content = json_new_array(call->arena);
    cJSON *result =
        JSON(call->arena, J_BOOL("isError", json_get_bool_or(cleaned, "isError", false)));
    const cJSON *block;

    TRY(shape_structure(&s, json_get(cleaned, "structuredContent"), result));
    if (call->warning)
        json_add(call->arena, content, J_VALUE(NULL, text_block(call->arena, call->warning)));
    cJSON_ArrayForEach(block, blocks_given)
        json_add(call->arena, content, J_VALUE(NULL, shape_block(&s, block)));
    if (s.was_cut)
        json_add(call->arena, content, J_VALUE(NULL, text_block(call->arena, cut_note(call))));
    json_add(call->arena, result, J_VALUE("content", content));
    call->upstream.result = result;
    return NULL;
}

const struct error *content_shape(struct call *call)
{
    struct json_limits limits = {.depth = JSON_DEPTH_CEILING, .values = SIZE_MAX};
    const struct error *error;
    cJSON *cleaned;

    error = json_parse_within(call->arena, str_of(call->reply.json), limits, &cleaned);
    if (error)
        return error_wrap(call->arena, &failure_response_invalid, error);
    if (!call->upstream.asks_for_input)
        return shape_tool_result(call, as_result(call, cleaned));
    call->upstream.result = cleaned;
    return NULL;
}
