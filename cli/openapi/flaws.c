/* A description is read past its flaws (common/json/flaws.h). This skips each operation whose
 * request, name or exposure rests on a value that one of them left in doubt. */
#include "common/json/flaws.h"

#include "cli/openapi/draft.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/reference.h"

#define DECIDING_KEYS                                                               \
    LIST("operationId", "tags", "parameters", "requestBody", "servers", "consumes", \
         "x-tenantgate-ignore")
#define PROSE_KEYS                                                                        \
    LIST("summary", "title", "description", "example", "examples", "externalDocs", "xml", \
         "$comment")
#define KEYS_OF_NAMES                                                                           \
    LIST("properties", "patternProperties", "dependentSchemas", "dependentRequired", "content", \
         "encoding", "headers", "mapping")

/* What the keys of an object are. */
enum keys {
    KEYS_ARE_KEYWORDS,
    KEYS_ARE_NAMES,
    KEYS_ARE_DATA,
};

struct visit {
    struct visit *next;
    const cJSON *value;
    enum keys keys;
};

/* References are queued, so that neither a cycle nor a long chain of them runs away. */
struct search {
    const struct openapi *api;
    struct visit *visits;
};

static void queue(struct search *s, const cJSON *value, enum keys keys)
{
    struct visit **end = &s->visits;

    while (*end && (*end)->value != value)
        end = &(*end)->next;
    if (*end || !value)
        return;
    *end = ARENA_NEW(s->api->arena, struct visit);
    if (*end)
        **end = (struct visit){.value = value, .keys = keys};
}

static bool is_prose(const char *key)
{
    return list_contains(PROSE_KEYS, key) ||
           (text_starts_with(key, "x-") && !text_equal(key, "x-nullable"));
}

static enum keys keys_under(const char *keyword)
{
    if (list_contains(LIST("default", "enum", "const"), keyword))
        return KEYS_ARE_DATA;
    return list_contains(KEYS_OF_NAMES, keyword) ? KEYS_ARE_NAMES : KEYS_ARE_KEYWORDS;
}

/* The key nearest to a doubtful value, or NULL if there is none. */
static const char *find_doubt(struct search *s, const cJSON *value, enum keys keys, const char *key)
{
    const char *reference = keys == KEYS_ARE_DATA ? NULL : json_get_text(value, "$ref");
    const cJSON *child;

    key = value->string ? value->string : key;
    if (json_is_doubtful(value))
        return key;
    if (reference && !reference_resolve(s->api, reference, &child))
        queue(s, child, keys);
    cJSON_ArrayForEach(child, value) {
        bool is_keyword = keys == KEYS_ARE_KEYWORDS && cJSON_IsObject(value);
        enum keys below = keys == KEYS_ARE_DATA ? KEYS_ARE_DATA : KEYS_ARE_KEYWORDS;
        const char *found;

        if (is_keyword && is_prose(child->string))
            continue;
        found = find_doubt(s, child, is_keyword ? keys_under(child->string) : below, key);
        if (found)
            return found;
    }
    return NULL;
}

const struct error *draft_check_flaws(struct draft *draft)
{
    const struct operation *operation = draft->operation;
    struct search search = {.api = draft->api};
    const char *key = NULL;

    if (!json_count(openapi_flaws(draft->api)))
        return NULL;
    if (json_is_doubtful(operation->path_item) || json_is_doubtful(operation->source))
        return UNSUPPORTED(draft->arena,
                           "it or its path is repeated, or has a key that is not plain text");
    for (const char *const *name = DECIDING_KEYS; *name; name++) {
        queue(&search, json_get(operation->source, *name), KEYS_ARE_KEYWORDS);
        queue(&search, json_get(operation->path_item, *name), KEYS_ARE_KEYWORDS);
    }
    queue(&search, json_get(draft->api->root, "basePath"), KEYS_ARE_DATA);
    if (draft->body && !json_get(operation->source, "consumes"))
        queue(&search, json_get(draft->api->root, "consumes"), KEYS_ARE_DATA);
    for (const struct visit *visit = search.visits; visit && !key; visit = visit->next)
        key = find_doubt(&search, visit->value, visit->keys, "$ref");
    if (key)
        return UNSUPPORTED(
            draft->arena,
            "`%s` is repeated, or holds a control character or a key that is not plain text", key);
    return error_if_arena_failed(draft->arena);
}
