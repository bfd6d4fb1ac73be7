/* What an operation says about its replies. Many files say little, and that rules nothing out. */
#include "cli/openapi/draft.h"
#include "cli/openapi/media.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/shape.h"

#define MAX_STEPS 64

/* NULL if the reference is broken: a reply's schema is not needed to serve it. */
static const cJSON *schema_of(const struct openapi *api, const cJSON *media)
{
    const cJSON *schema;

    return openapi_follow(api, json_get(media, "schema"), &schema) ? NULL : schema;
}

static const cJSON *media_of(struct arena *arena, const cJSON *response)
{
    return media_choose(arena, json_get(response, "content"));
}

static bool is_readable(const struct openapi *api, const cJSON *media)
{
    enum media_kind kind = media_kind(api->arena, media->string);
    const cJSON *schema = schema_of(api, media);
    bool is_bytes =
        has_type(schema, "file") || text_equal(json_get_text(schema, "format"), "binary");

    if (kind == MEDIA_ANY)
        return !is_bytes;
    if (kind != MEDIA_OTHER)
        return kind != MEDIA_MULTIPART && (!is_bytes || !media_is_json(kind));
    /* A vendor's own type, whose schema says that it is text. */
    return has_type(schema, "string") && !json_get(schema, "format") &&
           !json_get(schema, "contentMediaType") && text_is_printable(media->string) &&
           text_starts_with(media->string, "application/") &&
           !list_contains(LIST("application/octet-stream", "application/pdf", "application/zip"),
                          media->string);
}

static bool only_redirects(const struct draft *draft)
{
    const cJSON *responses = json_get(draft->operation->source, "responses");

    for (const char *const *status = LIST("301", "302", "303", "307", "308"); *status; status++)
        if (json_get(responses, *status))
            return !json_count(draft->successes);
    return false;
}

/* A tool whose reply the gateway cannot pass on would fail after doing its work. */
const struct error *draft_read_replies(struct draft *draft)
{
    struct arena *arena = draft->arena;
    cJSON *accepted = json_new_array(arena);
    const char *unreadable = NULL;
    const cJSON *response;

    if (only_redirects(draft))
        return UNSUPPORTED(arena, "it replies with a redirect, which the gateway never follows");
    cJSON_ArrayForEach(response, draft->successes) {
        const cJSON *media = media_of(arena, response);

        if (!media || text_equal(response->string, "204"))
            continue;
        if (!is_readable(draft->api, media))
            unreadable = media->string;
        else if (media_kind(arena, media->string) == MEDIA_ANY)
            add_once(arena, accepted, "application/json");
        else
            add_once(arena, accepted, media->string);
    }
    if (unreadable && !json_count(accepted))
        return UNSUPPORTED(arena, "it replies with a file or a stream (%s), not JSON or text",
                           unreadable);
    draft->accept = list_join(arena, json_text_list(arena, accepted), ", ");
    if (list_contains(LIST("", "application/json"), draft->accept))
        draft->accept = NULL;
    return NULL;
}

bool draft_replies_with_list(const struct draft *draft)
{
    const cJSON *response;

    cJSON_ArrayForEach(response, draft->successes)
        if (has_type(schema_of(draft->api, media_of(draft->arena, response)), "array"))
            return true;
    return false;
}

static bool lists_all_properties(const cJSON *schema)
{
    const cJSON *others = json_get(schema, "additionalProperties");
    const cJSON *keyword;

    if (!json_count(object_at(schema, "properties")))
        return false;
    cJSON_ArrayForEach(keyword, schema)
        if (shape_is_combiner(keyword->string) ||
            list_contains(LIST("if", "patternProperties"), keyword->string))
            return false;
    return !others || cJSON_IsFalse(others);
}

/* A path steps through an array with an index or without one. */
static bool schema_may_have(const struct openapi *api, const cJSON *schema, struct str path)
{
    for (int steps = 0; path.len && steps < MAX_STEPS; steps++) {
        struct str rest = path;
        struct str key = str_cut(&rest, '.');
        int64_t index;

        /* Properties beside a $ref add to those of its target. */
        if ((json_get(schema, "$ref") && json_get(schema, "properties")) ||
            openapi_follow(api, schema, &schema))
            return true;
        if (json_get(schema, "items")) {
            schema = json_get(schema, "items");
            path = str_to_int(key, INT64_MAX, &index) ? rest : path;
            continue;
        }
        if (!lists_all_properties(schema))
            return true;
        schema = json_get(json_get(schema, "properties"), str_copy(api->arena, key));
        if (!schema)
            return false;
        path = rest;
    }
    return true;
}

bool openapi_may_reply_with(const struct openapi *api, const struct operation *operation,
                            const char *field)
{
    const cJSON *successes = outline_successes(api, operation);
    const cJSON *response;

    cJSON_ArrayForEach(response, successes)
        if (schema_may_have(api, json_get(media_of(api->arena, response), "schema"), str_of(field)))
            return true;
    return !json_count(successes);
}
