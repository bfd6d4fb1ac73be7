#include "cli/lock/portable.h"

#include <string.h>

#include "cli/lock/drafts.h"
#include "common/json/regex.h"

#define MAX_REFERENCE_CHAIN 32
#define MAX_PATTERN_BYTES 4096 /* which bounds the recursion */
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

/* Patterns. Each of these gives the length of what starts at `at`, or 0 if ECMAScript's Unicode
 * mode may not take it. PCRE2 has compiled the pattern, so its brackets match. */

static size_t category_length(const char *at)
{
    for (const char *const *name =
             LIST("{L}", "{Lu}", "{Ll}", "{M}", "{N}", "{Nd}", "{P}", "{S}", "{Z}");
         *name; name++)
        if (text_starts_with(at + 2, *name))
            return 2 + strlen(*name);
    return 0;
}

static size_t escape_length(const char *at, bool is_in_class)
{
    size_t hex = at[1] ? strspn(at + 2, HEX_DIGITS) : 0;

    if (at[1] == 'x' || at[1] == 'u')
        return hex >= (at[1] == 'x' ? 2U : 4U) ? 2 : 0;
    if (at[1] == 'p' || at[1] == 'P')
        return category_length(at);
    if (at[1] == (is_in_class ? '-' : 'B'))
        return 2;
    return at[1] && strchr("bdDsSwWfnrtv^$\\.*+?()[]{}|/", at[1]) ? 2 : 0;
}

static size_t class_length(const char *at)
{
    size_t len = 1;

    for (size_t step; at[len] != ']'; len += step) {
        step = at[len] == '\\' ? escape_length(at + len, true) : 1;
        if (!at[len] || !step)
            return 0;
    }
    return len + 1;
}

static size_t quantifier_length(const char *at)
{
    size_t len = *at && strchr("*+?", *at) ? 1 : 0;

    if (*at == '{' && strspn(at + 1, DIGITS)) {
        len = 1 + strspn(at + 1, DIGITS);
        len += at[len] == ',' ? 1 + strspn(at + len + 1, DIGITS) : 0;
        len = at[len] == '}' ? len + 1 : 0;
    }
    return len && at[len] == '?' ? len + 1 : len;
}

static size_t sequence_length(const char *at);

/* With any quantifier, which a lookahead or lookbehind may not have. */
static size_t group_length(const char *at)
{
    size_t len = text_starts_with(at, "(?:") ? 3 : 1;
    bool is_repeatable = true;

    for (const char *const *look = LIST("(?=", "(?!", "(?<=", "(?<!"); *look; look++) {
        if (text_starts_with(at, *look)) {
            len = strlen(*look);
            is_repeatable = false;
        }
    }
    len += sequence_length(at + len);
    if (at[len++] != ')')
        return 0;
    return len + (is_repeatable ? quantifier_length(at + len) : 0);
}

static size_t term_length(const char *at)
{
    size_t len = 1;

    if (!*at || strchr(")]{}*+?", *at))
        return 0;
    if (*at == '(')
        return group_length(at);
    if (*at == '\\' || *at == '[')
        len = *at == '[' ? class_length(at) : escape_length(at, false);
    return len && !strchr("^$|", *at) ? len + quantifier_length(at + len) : len;
}

/* Of as many terms as there are. */
static size_t sequence_length(const char *at)
{
    size_t len = 0;

    for (size_t step; (step = term_length(at + len));)
        len += step;
    return len;
}

static bool is_portable_pattern(struct arena *arena, const char *pattern)
{
    return pattern && strlen(pattern) <= MAX_PATTERN_BYTES && !pattern[sequence_length(pattern)] &&
           text_equal(regex_escape_hyphens(arena, pattern), pattern);
}

/* Schemas */

struct search {
    struct arena *arena;
    const cJSON *root;
};

static bool leads_somewhere(const struct search *s, const cJSON *schema)
{
    for (int i = 0; i < MAX_REFERENCE_CHAIN && json_get(schema, "$ref"); i++)
        schema = json_pointer(s->arena, s->root, json_get_text(schema, "$ref"));
    return schema && !json_get(schema, "$ref");
}

static bool has_portable_keys(const struct search *s, const cJSON *patterns)
{
    const cJSON *member;

    cJSON_ArrayForEach(member, patterns)
        if (!is_portable_pattern(s->arena, member->string))
            return false;
    return true;
}

static bool is_portable(const struct search *s, const cJSON *schema, const cJSON *keyword)
{
    const char *name = keyword->string;

    if (text_equal(name, "pattern"))
        return is_portable_pattern(s->arena, json_text(keyword));
    if (text_equal(name, "patternProperties"))
        return has_portable_keys(s, keyword);
    if (text_equal(name, "$ref"))
        return leads_somewhere(s, schema);
    if (text_equal(name, "nullable"))
        return cJSON_IsBool(keyword) && json_get_text(schema, "type") &&
               !text_equal(json_get_text(schema, "type"), "null");
    if (text_equal(name, "enum"))
        return keyword->child != NULL;
    if (text_equal(name, "format"))
        return json_text(keyword) != NULL;
    if (text_starts_with(name, "exclusiveM"))
        return json_kind(keyword) == JSON_NUMBER;
    /* A client keeps schemas by their $id, so one server's could stand in for another's. */
    return !list_contains(LIST("id", "$id", "$anchor", "$async"), name) &&
           !text_matches(name, "format*imum");
}

static const char *find_fault(const struct search *s, const cJSON *schema)
{
    const cJSON *keywords = cJSON_IsObject(schema) ? schema : NULL;
    const char *fault = NULL;
    const cJSON *keyword;

    cJSON_ArrayForEach(keyword, keywords) {
        enum schema_shape shape = drafts_shape(schema, keyword);

        if (!is_portable(s, schema, keyword))
            return keyword->string;
        if (shape == SHAPE_SCHEMA)
            fault = find_fault(s, keyword);
        for (const cJSON *part = keyword->child; shape > SHAPE_SCHEMA && part && !fault;
             part = part->next)
            fault = find_fault(s, part);
        if (fault)
            break;
    }
    return fault;
}

const char *portable_find_fault(struct arena *arena, const cJSON *schema)
{
    return find_fault(&(struct search){arena, schema}, schema);
}
