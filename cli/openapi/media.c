#include "cli/openapi/media.h"

#include <string.h>

#define MAX_TYPE_BYTES 200

/* The first match decides. */
static const struct {
    const char *pattern;
    enum media_kind kind;
} kinds[] = {
    {"application/json", MEDIA_PLAIN_JSON},
    {"*/json", MEDIA_JSON},
    {"*+json", MEDIA_JSON},
    {"application/x-amz-json-*", MEDIA_JSON},
    {"application/x-www-form-urlencoded", MEDIA_FORM},
    {"multipart/form-data", MEDIA_MULTIPART},
    {"text/event-stream", MEDIA_OTHER}, /* it need never end */
    {"text/*", MEDIA_TEXT},
    {"application/*+xml", MEDIA_TEXT},
    {"application/xml", MEDIA_TEXT},
    {"application/*yaml", MEDIA_TEXT},
    {"application/*ndjson", MEDIA_TEXT},
    {"application/jsonl", MEDIA_TEXT},
    {"application/*javascript", MEDIA_TEXT},
    {"application/*csv", MEDIA_TEXT},
    {"application/graphql", MEDIA_TEXT},
    {"application/sql", MEDIA_TEXT},
};

enum media_kind media_kind(struct arena *arena, const char *type)
{
    struct str rest = str_of(text_lower(arena, type));
    const char *essence = str_copy(arena, str_trim(str_cut(&rest, ';')));

    /* It will stand in a header. */
    if (!text_is_printable(type) || strlen(type) > MAX_TYPE_BYTES)
        return MEDIA_OTHER;
    if (list_contains(LIST("*/*", "application/*", "application/*+json"), essence))
        return MEDIA_ANY;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_matches(essence, kinds[i].pattern))
            return kinds[i].kind;
    return MEDIA_OTHER;
}

const cJSON *media_choose(struct arena *arena, const cJSON *content)
{
    const cJSON *best = NULL;
    const cJSON *media;

    if (!cJSON_IsObject(content))
        return NULL;
    cJSON_ArrayForEach(media, content)
        if (!best || media_kind(arena, media->string) < media_kind(arena, best->string))
            best = media;
    return best;
}
