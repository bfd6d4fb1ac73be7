#include "services/gateway/tools/result.h"

#include <string.h>

#include "common/base/utf8.h"
#include "common/json/scanner.h"
#include "common/text/json_strings.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/http_backend.h"
#include "services/gateway/tools/paging.h"
#include "services/gateway/tools/trim.h"
#include "services/gateway/tools/trim_lists.h"

#define PAGING_MEMBER "_next_page"
#define CUT_MEMBER "_truncated"
#define CUT_NOTE_CHARS 600
#define MAX_CHAR_BYTES 4

static const char *const our_members[] = {RESULT_WARNING_MEMBER, PAGING_MEMBER, CUT_MEMBER, NULL};

/* Structured content must be an object for all but the newest clients. */
static const char *as_object(const struct call *call, const char *json)
{
    if (!json)
        return json_print(call->arena, JSON(call->arena, J_INT("status", call->reply.status)));
    return *json == '{' ? json : text_format(call->arena, "{\"result\":%s}", json);
}

const struct error *result_parse_whole(const struct call *call, const cJSON **out)
{
    /* Its size and depth have been checked against the config's limits. */
    struct json_limits limits = JSON_NO_LIMITS;
    cJSON *tree;

    if (json_parse_within(call->arena, str_of(as_object(call, call->reply.json)), limits, &tree))
        return &failure_response_invalid;
    /* A job's fields are found by their paths, so this reply cannot be nested as a result is. */
    for (const char *const *name = our_members; *name; name++)
        json_set(call->arena, tree, J_VALUE(*name, NULL));
    if (call->warning)
        json_set(call->arena, tree, J_TEXT(RESULT_WARNING_MEMBER, call->warning));
    *out = tree;
    return NULL;
}

/* The other fields may be left out because they are private, so what cannot be filtered is refused.
 */
const struct error *result_keep_fields(const struct call *call, const char **json)
{
    const cJSON *fields = json_get(call->tool->binding, "result_fields");
    size_t shown = (size_t)config_of(call->req)->limits.result_characters;
    const char *kept;

    if (!fields || !*json)
        return NULL;
    kept = trim_to_fields(call->arena, *json, json_text_list(call->arena, fields));
    if (!kept || !trim_lists_parse(call->arena, kept, shown))
        return http_backend_unreadable(
            call, "result_fields needs an object or a list without repeated keys");
    *json = kept;
    return NULL;
}

static const char *cut(const struct call *call, size_t room, const char **json)
{
    struct arena *arena = call->arena;
    struct buf places = buf_new(arena);

    *json = trim_to_size(arena, *json, room, &places);
    return text_format(
        arena, "This result was cut to fit the limit of %d characters: %s. %s",
        config_of(call->req)->limits.result_characters, buf_text(&places),
        call->tool->writes
            ? FAILURE_TOOK_EFFECT
            : "A next page or cursor would skip what was cut, so start again and ask for less, "
              "with a filter or a smaller page.");
}

/* However it is escaped, since in most clients the later of two equal keys wins. */
static bool has_member_like_ours(struct arena *arena, const char *object)
{
    struct buf scratch = buf_new(arena);
    struct json_scanner tokens;
    enum json_token kind;

    /* Each of ours begins with an underscore, which few strings do, or its escape. */
    if (!strstr(object, "\"_") && !strstr(object, "\"\\u005"))
        return false;
    json_scanner_init(&tokens, str_of(object), JSON_DEPTH_CEILING);
    while ((kind = json_scan(&tokens)) > JSON_TOKEN_ERROR) {
        struct str key;

        if (kind != JSON_TOKEN_KEY || tokens.depth > 1)
            continue;
        key = json_strings_decode(tokens.token, &scratch);
        for (const char *const *name = our_members; *name; name++)
            if (str_is(key, *name))
                return true;
    }
    return false;
}

/* Ours come first, where a client that cuts further leaves them. The reply is not parsed for this.
 */
static const char *with_notes(const struct call *call, const cJSON *notes, const char *json)
{
    struct arena *arena = call->arena;
    const char *object = as_object(call, json);
    const char *head;

    if (has_member_like_ours(arena, object))
        object = text_format(arena, "{\"result\":%s}", json);
    if (!json_count(notes))
        return object;
    head = json_print(arena, notes);
    return text_format(arena, "%.*s%s%s", (int)str_of(head).len - 1, head,
                       text_equal(object, "{}") ? "" : ",", object + (*object ? 1 : 0));
}

const struct error *result_shape(struct call *call)
{
    size_t limit = (size_t)config_of(call->req)->limits.result_characters;
    const cJSON *next_page = paging_describe_next(call);
    size_t reserved = CUT_NOTE_CHARS + str_of(call->warning).len +
                      (next_page ? strlen(json_print(call->arena, next_page)) : 0);
    const char *json = call->reply.json;
    const char *cut_note = NULL;
    struct str text;

    TRY(result_keep_fields(call, &json));
    text = str_of(json);
    if (text.len > limit && (text.len > limit * MAX_CHAR_BYTES || utf8_length(text) > limit))
        cut_note = cut(call, limit - (reserved < limit / 2 ? reserved : limit / 2), &json);
    call->result = with_notes(call,
                              JSON(call->arena, J_TEXT(RESULT_WARNING_MEMBER, call->warning),
                                   J_TEXT(CUT_MEMBER, cut_note), J_VALUE(PAGING_MEMBER, next_page)),
                              json);
    return NULL;
}
