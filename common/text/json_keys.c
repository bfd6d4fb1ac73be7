/* Keys are sorted, since a hash table could be made slow by whoever chose them. */
#include "common/text/json_keys.h"

#include <stdlib.h>
#include <string.h>

#include "common/json/scanner.h"
#include "common/text/json_strings.h"

#define SUFFIX_FORMAT " (%zu)"

struct key {
    size_t object; /* where it opens */
    struct str name;
    bool is_edited;
    size_t closing_quote;
    size_t suffix; /* 0 for none */
};

struct keys {
    struct key *all; /* in the order of the text */
    struct key **sorted;
    size_t count;
};

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_names(const void *left, const void *right)
{
    const struct key *a = *(const struct key *const *)left;
    const struct key *b = *(const struct key *const *)right;

    if (a->object != b->object)
        return compare_sizes(a->object, b->object);
    if (a->name.len != b->name.len)
        return compare_sizes(a->name.len, b->name.len);
    return memcmp(a->name.data, b->name.data, a->name.len);
}

/* The first of those with one name keeps it. */
static int compare_claims(const void *left, const void *right)
{
    const struct key *a = *(const struct key *const *)left;
    const struct key *b = *(const struct key *const *)right;
    int order = compare_names(left, right);

    if (!order)
        order = a->is_edited - b->is_edited;
    return order ? order : compare_sizes(a->closing_quote, b->closing_quote);
}

static size_t count_keys(const char *json)
{
    struct json_scanner tokens;
    enum json_token kind;
    size_t count = 0;

    json_scanner_init(&tokens, str_of(json), JSON_DEPTH_CEILING);
    while ((kind = json_scan(&tokens)) > JSON_TOKEN_ERROR)
        count += kind == JSON_TOKEN_KEY;
    return count;
}

static void read_keys(struct arena *arena, const char *original, const char *edited,
                      struct keys *keys)
{
    size_t opened_at[JSON_DEPTH_CEILING + 1] = {0};
    struct json_scanner before;
    struct json_scanner after;
    enum json_token kind;

    json_scanner_init(&before, str_of(original), JSON_DEPTH_CEILING);
    json_scanner_init(&after, str_of(edited), JSON_DEPTH_CEILING);
    while ((kind = json_scan(&after)) > JSON_TOKEN_ERROR && json_scan(&before) > JSON_TOKEN_ERROR) {
        struct buf name = buf_new(arena);

        if (kind == JSON_TOKEN_OPEN)
            opened_at[after.depth] = after.at;
        if (kind != JSON_TOKEN_KEY)
            continue;
        keys->all[keys->count] = (struct key){
            .object = opened_at[after.depth],
            .name = json_strings_decode(after.token, &name),
            .is_edited = before.token.len != after.token.len ||
                         memcmp(before.token.data, after.token.data, after.token.len) != 0,
            .closing_quote = (size_t)(after.token.data - edited) + after.token.len - 1,
        };
        keys->sorted[keys->count] = &keys->all[keys->count];
        keys->count++;
    }
}

static bool is_taken(const struct keys *keys, const struct key *key, size_t suffix,
                     struct buf *name)
{
    struct key wanted = {.object = key->object};
    const struct key *pointer = &wanted;

    name->len = 0;
    buf_add_str(name, key->name);
    buf_format(name, SUFFIX_FORMAT, suffix);
    wanted.name = buf_str(name);
    return !arena_failed(name->arena) && bsearch((const void *)&pointer, (const void *)keys->sorted,
                                                 keys->count, sizeof(struct key *), compare_names);
}

static void choose_suffixes(struct arena *arena, const struct keys *keys)
{
    struct buf scratch = buf_new(arena);
    size_t suffix = 1;

    qsort((void *)keys->sorted, keys->count, sizeof(struct key *), compare_claims);
    for (size_t i = 1; i < keys->count; i++) {
        struct key *key = keys->sorted[i];

        if (compare_names((const void *)&keys->sorted[i - 1], (const void *)&key) != 0) {
            suffix = 1;
        } else if (key->is_edited) {
            do
                key->suffix = ++suffix;
            while (is_taken(keys, key, suffix, &scratch));
        }
    }
}

const char *json_keys_set_apart(struct arena *arena, const char *original, const char *edited)
{
    size_t count = count_keys(edited);
    struct keys keys = {.all = ARENA_ARRAY(arena, struct key, count),
                        .sorted = ARENA_ARRAY(arena, struct key *, count)};
    struct str text = str_of(edited);
    struct buf out = buf_new(arena);
    size_t copied = 0;

    if (!keys.all || !keys.sorted)
        return edited;
    read_keys(arena, original, edited, &keys);
    choose_suffixes(arena, &keys);
    for (const struct key *key = keys.all; key < keys.all + keys.count; key++) {
        if (!key->suffix)
            continue;
        buf_add_str(&out, (struct str){text.data + copied, key->closing_quote - copied});
        buf_format(&out, SUFFIX_FORMAT, key->suffix);
        copied = key->closing_quote;
    }
    if (!copied)
        return edited;
    buf_add(&out, edited + copied);
    return buf_text(&out);
}
