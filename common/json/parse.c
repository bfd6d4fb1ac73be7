#include <string.h>

#include "common/base/buf.h"
#include "common/base/utf8.h"
#include "common/json/flaws.h"
#include "common/json/scanner.h"

#define MAX_QUOTED_KEY_BYTES 64
#define MAX_KEYS_TO_PAIR 24 /* with more, sorting finds a repeat sooner */

struct parser {
    struct arena *arena;
    struct json_scanner scanner;
    size_t values;
    size_t max_values;
    bool *is_flawed;                     /* NULL if flaws are refused */
    char *key;                           /* of the next value */
    bool is_key_cut;                     /* by \u0000 */
    cJSON *path[JSON_DEPTH_CEILING + 1]; /* the latest value at each depth */
};

const struct error error_bad_json = ERROR_KIND(400, "invalid_request", "The JSON is malformed.");

/* Gives a position but never quotes the text, which may hold a token. */
static const struct error *syntax_error(struct arena *arena, const struct json_scanner *scanner,
                                        const char *problem)
{
    size_t line = 1;
    size_t column = 1;

    if (scanner->too_deep)
        return error_say(arena, &error_bad_json,
                         "The JSON is nested deeper than the json_depth limit of %zu.",
                         scanner->max_depth);
    for (size_t i = 0; i < scanner->at; i++, column++) {
        if (scanner->text.data[i] == '\n') {
            line++;
            column = 0;
        }
    }
    return error_say(arena, &error_bad_json, "The JSON has %s, at line %zu, column %zu.", problem,
                     line, column);
}

static const char *find_repeat_by_sorting(struct arena *arena, const cJSON *object)
{
    const cJSON **members = json_sorted_members(arena, object);

    for (size_t i = 1; members && members[i]; i++)
        if (text_equal(members[i - 1]->string, members[i]->string))
            return members[i]->string;
    return NULL;
}

static const char *find_repeated_key(struct arena *arena, const cJSON *object)
{
    if (json_count(object) > MAX_KEYS_TO_PAIR)
        return find_repeat_by_sorting(arena, object);
    for (const cJSON *one = object->child; one; one = one->next)
        for (const cJSON *other = one->next; other; other = other->next)
            if (*one->string == *other->string && text_equal(one->string, other->string))
                return one->string;
    return NULL;
}

static const struct error *close_object(struct parser *p, const cJSON *object)
{
    const char *repeated = find_repeated_key(p->arena, object);
    struct str key = utf8_prefix(str_of(repeated), MAX_QUOTED_KEY_BYTES);

    if (repeated && !p->is_flawed)
        return error_say(p->arena, &error_bad_json, "The JSON repeats the key \"%.*s\".",
                         (int)key.len, key.data);
    if (repeated)
        *p->is_flawed = true;
    return error_if_arena_failed(p->arena);
}

static const struct error *read_key(struct parser *p)
{
    if (p->scanner.token_has_nul && !p->is_flawed)
        return syntax_error(p->arena, &p->scanner, "\\u0000 in a key");
    p->is_key_cut = p->scanner.token_has_nul;
    if (p->is_key_cut)
        *p->is_flawed = true;
    p->key = ARENA_ARRAY(p->arena, char, p->scanner.token.len - 1);
    if (!p->key)
        return &error_no_memory;
    json_decode_string(p->scanner.token, p->key);
    return NULL;
}

static cJSON *node_for_token(struct parser *p)
{
    struct str token = p->scanner.token;
    cJSON *node;

    switch (*token.data) {
    case '{':
        return json_new_object(p->arena);
    case '[':
        return json_new_array(p->arena);
    case 't':
        return json_new_node(p->arena, cJSON_True, 0);
    case 'f':
        return json_new_node(p->arena, cJSON_False, 0);
    case 'n':
        return json_new_null(p->arena);
    default:
        break;
    }
    if (*token.data != '"' || p->scanner.token_has_nul)
        return json_new_leaf(p->arena, cJSON_Raw, token);
    node = json_new_node(p->arena, cJSON_String, token.len - 1);
    if (node)
        json_decode_string(token, node->valuestring);
    return node;
}

/* `depth` is the scanner's from before the token. */
static const struct error *read_value(struct parser *p, size_t depth)
{
    cJSON *node;

    if (++p->values > p->max_values)
        return error_say(p->arena, &error_bad_json,
                         "The JSON has more than the limit of %zu values.", p->max_values);
    node = node_for_token(p);
    if (!node)
        return &error_no_memory;
    node->string = p->key;
    if (p->key && p->is_key_cut)
        json_doubt(node);
    p->key = NULL;
    if (depth)
        json_append(p->path[depth - 1], node);
    p->path[depth] = node;
    return NULL;
}

static const struct error *read_tokens(struct parser *p)
{
    for (;;) {
        size_t depth = p->scanner.depth;

        switch (json_scan(&p->scanner)) {
        case JSON_TOKEN_END:
            return NULL;
        case JSON_TOKEN_ERROR:
            return syntax_error(p->arena, &p->scanner, p->scanner.problem);
        case JSON_TOKEN_PUNCTUATION:
            break;
        case JSON_TOKEN_KEY:
            TRY(read_key(p));
            break;
        case JSON_TOKEN_CLOSE:
            if (*p->scanner.token.data == '}')
                TRY(close_object(p, p->path[depth - 1]));
            break;
        default:
            TRY(read_value(p, depth));
        }
    }
}

const struct error *json_parse_flawed(struct arena *arena, struct str text,
                                      struct json_limits limits, bool *is_flawed, cJSON **out)
{
    struct parser parser = {.arena = arena, .max_values = limits.values};

    parser.is_flawed = is_flawed;
    json_scanner_init(&parser.scanner, text, limits.depth);
    TRY(read_tokens(&parser));
    *out = parser.path[0];
    return NULL;
}

const struct error *json_parse_within(struct arena *arena, struct str text,
                                      struct json_limits limits, cJSON **out)
{
    return json_parse_flawed(arena, text, limits, NULL, out);
}

const struct error *json_parse_object(struct arena *arena, struct str text, const cJSON **out)
{
    cJSON *root;

    TRY(json_parse_within(arena, text, JSON_DEFAULT_LIMITS, &root));
    if (json_kind(root) != JSON_OBJECT)
        return error_say(arena, &error_bad_json, "The JSON is not an object.");
    *out = root;
    return NULL;
}

const struct error *json_compact(struct arena *arena, struct str text, size_t max_depth,
                                 const char **out)
{
    char *compact = ARENA_ARRAY(arena, char, text.len + 1);
    struct json_scanner scanner;
    enum json_token token;
    size_t len = 0;

    if (!compact)
        return &error_no_memory;
    json_scanner_init(&scanner, text, max_depth);
    while ((token = json_scan(&scanner)) != JSON_TOKEN_END) {
        if (token == JSON_TOKEN_ERROR)
            return syntax_error(arena, &scanner, scanner.problem);
        memcpy(compact + len, scanner.token.data, scanner.token.len);
        len += scanner.token.len;
    }
    *out = compact;
    return NULL;
}

bool json_is_compact(struct str text, size_t max_depth)
{
    struct json_scanner scanner;
    enum json_token token;
    size_t len = 0;

    json_scanner_init(&scanner, text, max_depth);
    do {
        token = json_scan(&scanner);
        len += scanner.token.len;
    } while (token > JSON_TOKEN_ERROR && len == scanner.at);
    return token == JSON_TOKEN_END && len == text.len;
}
