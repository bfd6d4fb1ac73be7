/* What hooks and cleaning have made of an upstream's result, as the client gets it. */
#include "common/base/utf8.h"
#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/result.h"
#include "services/gateway/upstream/content.h"
#include "services/gateway/upstream/content_blocks.h"
#include "services/gateway/upstream/content_walk.h"

struct shaping {
    struct call *call;
    size_t room; /* characters of text that may still follow */
    bool was_cut;
    const cJSON *next_binary; /* tokens come in the order of their data, unless a hook moved them */
};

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

/* False if it holds neither a token of this call's nor data. */
static bool put_back(struct shaping *s, cJSON *piece, const char *key)
{
    const char *token = json_get_text(piece, key);
    bool is_next = s->next_binary && text_equal(s->next_binary->string, token);
    const cJSON *data = is_next ? s->next_binary : json_get(s->call->upstream.binaries, token);

    if (!data)
        return content_is_base64(token);
    s->next_binary = data->next;
    json_set(s->call->arena, piece, J_VALUE(key, data));
    return true;
}

static void turn_into_text(struct arena *arena, cJSON *link)
{
    const char *text = json_print(arena, link);

    for (const char *const *key = LIST("uri", "name", "title", "description", "mimeType", "size");
         *key; key++)
        json_set(arena, link, J_VALUE(*key, NULL));
    json_set(arena, link, J_TEXT("type", "text"));
    json_set(arena, link, J_TEXT("text", text));
}

static bool shape_piece(void *context, cJSON *piece)
{
    struct shaping *s = context;
    const char *binary_key = content_binary_key(piece);

    if (text_equal(json_get_text(piece, "type"), "resource_link") &&
        text_equal(s->call->message->revision, MCP_OLDEST))
        turn_into_text(s->call->arena, piece);
    if (json_get(piece, "text"))
        cut_text(s, piece);
    return !binary_key || put_back(s, piece, binary_key);
}

/* Some clients show the model nothing else, so a warning goes here too if the schema has room. */
static const struct error *shape_structure(struct shaping *s, cJSON *result)
{
    const struct call *call = s->call;
    const cJSON *structure = json_get(result, "structuredContent");
    const cJSON *schema = json_get(call->tool->definition, "outputSchema");
    size_t limit = (size_t)config_of(call->req)->limits.result_characters;
    cJSON *warned;

    json_set(call->arena, result, J_VALUE("structuredContent", NULL));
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
                       call->tool->writes ? FAILURE_TOOK_EFFECT : "Ask for less.");
}

/* The member of the call's result that lists its content. */
static const char *list_key_of(const struct call *call)
{
    if (call->purpose == CALL_TOOL)
        return "content";
    return call->purpose == CALL_PROMPT ? "messages" : "contents";
}

/* An item for that list. */
static const cJSON *text_item(const struct call *call, const char *text)
{
    struct arena *arena = call->arena;

    if (call->purpose == CALL_TOOL)
        return blocks_text(arena, text);
    if (call->purpose == CALL_PROMPT)
        return JSON(arena, J_TEXT("role", "user"), J_VALUE("content", blocks_text(arena, text)));
    return JSON(arena, J_TEXT("uri", call->item.key), J_TEXT("mimeType", "text/plain"),
                J_TEXT("text", text));
}

static cJSON *walk(struct call *call, const cJSON *value, struct shaping *s)
{
    *s = (struct shaping){call, .room = (size_t)config_of(call->req)->limits.result_characters};
    return content_walk(call, value, shape_piece, s);
}

/* What a post hook has put in the result's place need not look like one. */
static const cJSON *as_text(const struct call *call, const cJSON *value)
{
    const char *text = json_text(value) ? json_text(value) : call->reply.json;
    struct arena *arena = call->arena;

    if (call->purpose == CALL_COMPLETE)
        return JSON(arena,
                    J_VALUE("completion", JSON(arena, J_VALUE("values", json_new_array(arena)))));
    return JSON(arena, J_VALUE(list_key_of(call), json_array_of(arena, text_item(call, text))));
}

static void add_notes(const struct shaping *s, cJSON *result)
{
    const struct call *call = s->call;
    const cJSON *items = json_get(result, list_key_of(call));
    cJSON *noted = json_new_array(call->arena);
    const cJSON *item;

    if (call->warning)
        json_add(call->arena, noted, J_VALUE(NULL, text_item(call, call->warning)));
    cJSON_ArrayForEach(item, items)
        json_add(call->arena, noted, J_VALUE(NULL, item));
    if (s->was_cut)
        json_add(call->arena, noted, J_VALUE(NULL, text_item(call, cut_note(call))));
    json_set(call->arena, result, J_VALUE(list_key_of(call), noted));
}

static const struct error *shape_result(struct call *call, const cJSON *cleaned)
{
    struct shaping s;
    cJSON *result = walk(call, cleaned, &s);

    if (!result)
        result = walk(call, as_text(call, cleaned), &s);
    TRY(shape_structure(&s, result));
    if (call->purpose != CALL_COMPLETE)
        add_notes(&s, result);
    if (call->purpose == CALL_PROMPT)
        json_add(call->arena, result,
                 J_VALUE("description", json_get(call->tool->definition, "description")));
    call->upstream.result = result;
    return NULL;
}

static bool are_questions(const cJSON *requests)
{
    const cJSON *request;

    cJSON_ArrayForEach(request, requests)
        if (!json_get_text(request, "method"))
            return false;
    return !requests || json_kind(requests) == JSON_OBJECT;
}

static const struct error *shape_questions(struct call *call, cJSON *cleaned)
{
    if (call->purpose == CALL_COMPLETE)
        return error_because(call->arena, &failure_response_invalid, "a completion cannot ask");
    if (!are_questions(json_get(cleaned, "inputRequests")))
        return error_because(call->arena, &failure_response_invalid,
                             "a post hook's inputRequests are malformed");
    call->upstream.result = cleaned;
    return NULL;
}

const struct error *content_shape(struct call *call)
{
    const struct error *error;
    cJSON *cleaned;

    error = json_parse_within(call->arena, str_of(call->reply.json), JSON_NO_LIMITS, &cleaned);
    if (error)
        return error_wrap(call->arena, &failure_response_invalid, error);
    return call->upstream.asks_for_input ? shape_questions(call, cleaned)
                                         : shape_result(call, cleaned);
}
