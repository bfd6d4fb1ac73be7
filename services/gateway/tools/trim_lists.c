#include "services/gateway/tools/trim_lists.h"

#include "common/base/utf8.h"
#include "common/json/scanner.h"

#define MAX_CHAR_BYTES 12 /* as a pair of escapes */

/* Containers are numbered in the order in which they open. */
struct container {
    size_t number;
    size_t chars_before;
    bool is_list;
};

struct loss {
    size_t container;
    size_t items;
};

struct shortening {
    struct json_scanner tokens;
    const char *uncopied;
    struct buf out;
    struct buf losses; /* of struct loss, in the order in which their containers close */
    size_t containers;
};

static size_t least_chars(struct str token)
{
    return memchr(token.data, '\\', token.len) ? token.len / MAX_CHAR_BYTES : utf8_length(token);
}

/* From the comma that was the last token, up to the list's closing bracket. */
static void drop_rest(struct shortening *s, const struct container *list)
{
    struct loss loss = {.container = list->number, .items = 1};
    size_t depth = s->tokens.depth;
    enum json_token kind;

    buf_add_str(&s->out, (struct str){s->uncopied, (size_t)(s->tokens.token.data - s->uncopied)});
    while ((kind = json_scan(&s->tokens)) > JSON_TOKEN_ERROR && s->tokens.depth >= depth)
        loss.items += kind == JSON_TOKEN_PUNCTUATION && s->tokens.depth == depth;
    s->uncopied = s->tokens.token.data;
    buf_add_str(&s->losses, (struct str){(const char *)&loss, sizeof(loss)});
}

static bool shorten(struct shortening *s, size_t room)
{
    struct container open[JSON_DEPTH_CEILING + 1] = {0};
    enum json_token kind;
    size_t chars = 0;

    while ((kind = json_scan(&s->tokens)) > JSON_TOKEN_ERROR) {
        struct container *inner = &open[s->tokens.depth];

        if (kind == JSON_TOKEN_OPEN)
            *inner = (struct container){s->containers++, chars, *s->tokens.token.data == '['};
        if (kind == JSON_TOKEN_PUNCTUATION && inner->is_list && chars - inner->chars_before > room)
            drop_rest(s, inner);
        else
            chars += least_chars(s->tokens.token);
    }
    return kind == JSON_TOKEN_END;
}

/* Our trees keep numbers as text, so a node's double is free to hold this. */
static void note_losses(cJSON *node, size_t *next_number, struct str *losses)
{
    size_t number = *next_number;
    struct loss loss;

    *next_number += json_kind(node) >= JSON_ARRAY;
    for (cJSON *item = node->child; item; item = item->next)
        note_losses(item, next_number, losses);
    if (!cJSON_IsArray(node) || !losses->len)
        return;
    memcpy(&loss, losses->data, sizeof(loss));
    if (loss.container == number) {
        node->valuedouble = (double)loss.items;
        *losses = (struct str){losses->data + sizeof(loss), losses->len - sizeof(loss)};
    }
}

const cJSON *trim_lists_parse(struct arena *arena, const char *json, size_t room)
{
    struct shortening s = {.uncopied = json, .out = buf_new(arena), .losses = buf_new(arena)};
    /* Its size and depth have been checked against the config's limits. */
    struct json_limits limits = JSON_NO_LIMITS;
    struct str losses;
    size_t number = 0;
    cJSON *tree;

    json_scanner_init(&s.tokens, str_of(json), limits.depth);
    if (!shorten(&s, room))
        return NULL;
    losses = buf_str(&s.losses);
    if (losses.len)
        buf_add(&s.out, s.uncopied);
    if (json_parse_within(arena, losses.len ? buf_str(&s.out) : s.tokens.text, limits, &tree))
        return NULL;
    note_losses(tree, &number, &losses);
    return tree;
}

size_t trim_lists_count(const cJSON *container)
{
    return json_count(container) + (size_t)container->valuedouble;
}
