#include <string.h>

#include "common/base/buf.h"
#include "common/base/utf8.h"
#include "common/json/flaws.h"
#include "common/json/scanner.h"

#define MAX_QUOTED_KEY_BYTES 64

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

static bool starts_value(enum json_token token)
{
    return token == JSON_TOKEN_OPEN || token == JSON_TOKEN_STRING || token == JSON_TOKEN_NUMBER ||
           token == JSON_TOKEN_LITERAL;
}

static const struct error *check_syntax(struct arena *arena, struct str text,
                                        struct json_limits limits, bool is_strict)
{
    struct json_scanner scanner;
    enum json_token token;
    size_t values = 0;

    json_scanner_init(&scanner, text, limits.depth);
    while ((token = json_scan(&scanner)) != JSON_TOKEN_END) {
        if (token == JSON_TOKEN_ERROR)
            return syntax_error(arena, &scanner, scanner.problem);
        if (is_strict && token == JSON_TOKEN_KEY && scanner.token_has_nul)
            return syntax_error(arena, &scanner, "\\u0000 in a key");
        if (starts_value(token) && ++values > limits.values)
            return error_say(arena, &error_bad_json,
                             "The JSON has more than the limit of %zu values.", limits.values);
    }
    return NULL;
}

static const struct error *check_keys_differ(struct arena *arena, const cJSON *object)
{
    const cJSON **members;

    if (!object->child || !object->child->next)
        return NULL;
    members = json_sorted_members(arena, object);
    if (!members)
        return &error_no_memory;
    for (size_t i = 1; members[i]; i++) {
        if (text_equal(members[i - 1]->string, members[i]->string)) {
            struct str key = utf8_prefix(str_of(members[i]->string), MAX_QUOTED_KEY_BYTES);

            return error_say(arena, &error_bad_json, "The JSON repeats the key \"%.*s\".",
                             (int)key.len, key.data);
        }
    }
    return NULL;
}

static const struct error *keep_source_text(cJSON *node, struct str source)
{
    char *copy = cJSON_malloc(source.len + 1);

    if (!copy)
        return &error_no_memory;
    memcpy(copy, source.data, source.len);
    copy[source.len] = '\0';
    cJSON_free(node->valuestring);
    node->valuestring = copy;
    node->type = cJSON_Raw;
    return NULL;
}

/* Walks the tree and its text in step, putting back what cJSON lost. */
static const struct error *make_exact(struct arena *arena, struct json_scanner *scanner,
                                      cJSON *node, bool *is_flawed)
{
    const struct error *error;
    bool is_key_cut = false;
    enum json_token token;

    do {
        token = json_scan(scanner);
        is_key_cut = is_key_cut || (token == JSON_TOKEN_KEY && scanner->token_has_nul);
    } while (!starts_value(token) && token != JSON_TOKEN_END && token != JSON_TOKEN_ERROR);

    if (token == JSON_TOKEN_NUMBER || scanner->token_has_nul)
        TRY(keep_source_text(node, scanner->token));
    node->valueint = 0;
    for (cJSON *child = node->child; child; child = child->next)
        TRY(make_exact(arena, scanner, child, is_flawed));
    error = cJSON_IsObject(node) ? check_keys_differ(arena, node) : NULL;
    if (!is_flawed)
        return error;
    if (is_key_cut)
        json_doubt(node);
    *is_flawed = *is_flawed || is_key_cut || error;
    return error_if_arena_failed(arena);
}

/* cJSON reads only the first 63 characters of a number and then fails. Its value is not used, so
 * it gets a copy of the text in which long numbers are blanked to 0. */
static struct str without_long_numbers(struct arena *arena, struct str text)
{
    struct json_scanner scanner;
    enum json_token token;
    struct buf copy = buf_new(arena);

    json_scanner_init(&scanner, text, JSON_DEPTH_CEILING);
    while ((token = json_scan(&scanner)) != JSON_TOKEN_END && token != JSON_TOKEN_ERROR)
        buf_add_str(&copy, token == JSON_TOKEN_NUMBER ? str_of("0") : scanner.token);
    return buf_str(&copy);
}

static cJSON *build_tree(struct str text)
{
    const char *end;

    return cJSON_ParseWithLengthOpts(text.data, text.len, &end, false);
}

const struct error *json_parse_flawed(struct arena *arena, struct str text,
                                      struct json_limits limits, bool *is_flawed, cJSON **out)
{
    struct json_scanner scanner;
    cJSON *root;

    TRY(check_syntax(arena, text, limits, !is_flawed));
    root = build_tree(text);
    root = json_own(arena, root ? root : build_tree(without_long_numbers(arena, text)));
    if (!root)
        return &error_no_memory;
    json_scanner_init(&scanner, text, limits.depth);
    TRY(make_exact(arena, &scanner, root, is_flawed));
    *out = root;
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
