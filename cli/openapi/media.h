/* Media types, as a description writes them: in any case, and perhaps with parameters. */
#pragma once

#include "common/json/json.h"

/* In the order in which we prefer them. */
enum media_kind {
    MEDIA_PLAIN_JSON,
    MEDIA_JSON,
    MEDIA_ANY, /* a range that includes JSON */
    MEDIA_FORM,
    MEDIA_MULTIPART,
    MEDIA_TEXT,
    MEDIA_OTHER,
};

enum media_kind media_kind(struct arena *arena, const char *type);

static inline bool media_is_json(enum media_kind kind)
{
    return kind <= MEDIA_ANY;
}

/* The first of the best members of a `content` object. NULL if it is empty. */
const cJSON *media_choose(struct arena *arena, const cJSON *content);
