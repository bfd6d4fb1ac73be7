/* JSON and YAML. Each way to read or print a value must agree with the others. */
#include <string.h>

#include "common/base/utf8.h"
#include "common/json/flaws.h"
#include "common/json/number.h"
#include "common/json/yaml.h"
#include "tests/fuzz/support/fuzz.h"

/* Low, so that aliases reach it quickly. */
#define YAML_LIMITS ((struct json_limits){.depth = 64, .values = 5000})

static bool is_equal(struct arena *arena, const cJSON *a, const cJSON *b)
{
    return b && text_equal(json_print_comparable(arena, a), json_print_comparable(arena, b));
}

/* cJSON's own parser is the second opinion, on all that it can hold: not U+0000, nor exact numbers.
 */
static void compare_with_cjson(const cJSON *ours, const cJSON *theirs)
{
    const cJSON *other = theirs->child;

    HOLDS(json_kind(ours) == JSON_NUMBER ? theirs->type == cJSON_Number
                                         : json_kind(ours) == json_kind(theirs));
    HOLDS(!json_text(ours) || text_equal(json_text(ours), theirs->valuestring));
    HOLDS(cJSON_IsTrue(ours) == cJSON_IsTrue(theirs));
    for (const cJSON *child = ours->child; child; child = child->next, other = other->next) {
        HOLDS(other && (!other->string || json_get(ours, other->string) == child));
        if (!other)
            return;
        compare_with_cjson(child, other);
    }
    HOLDS(!other);
}

static void check_numbers(struct arena *arena, const char *a, const char *b)
{
    int order = number_compare(a, b);
    int64_t whole;

    HOLDS((order < 0) == (number_compare(b, a) > 0));
    HOLDS((order == 0) == text_equal(number_normalize(arena, a), number_normalize(arena, b)));
    if (number_to_int(a, &whole))
        HOLDS(number_is_whole(a) && number_compare(a, text_from_int(arena, whole)) == 0);
    HOLDS(number_is_multiple(a, "1") == number_is_whole(a));
    (void)number_is_multiple(a, b);
}

static void check_printing(struct arena *arena, const cJSON *value)
{
    const char *printed = json_print(arena, value);
    const cJSON *pretty = fuzz_json(arena, str_of(json_print_pretty(arena, value)));

    HOLDS(text_equal(json_print(arena, fuzz_json(arena, str_of(printed))), printed));
    HOLDS(pretty && text_equal(json_print(arena, pretty), printed));
    HOLDS(is_equal(arena, value, fuzz_json(arena, str_of(json_print_canonical(arena, value)))));
}

static void check_json(struct arena *arena, struct str input, const cJSON *value)
{
    const char *a = json_number_text(json_item(value, 0));
    const char *b = json_number_text(json_item(value, 1));
    cJSON *theirs = cJSON_ParseWithLength(input.data, input.len);
    const char *compact;

    HOLDS(utf8_is_text(input));
    if (theirs)
        compare_with_cjson(value, theirs);
    cJSON_Delete(theirs);
    check_printing(arena, value);
    HOLDS(
        !json_compact(arena, input, JSON_DEFAULT_LIMITS.depth, &compact) &&
        text_equal(json_print(arena, fuzz_json(arena, str_of(compact))), json_print(arena, value)));
    if (a && b)
        check_numbers(arena, a, b);
}

/* What is read past its flaws comes out as strict JSON. */
static void check_settled(struct arena *arena, const cJSON *value, bool is_flawed)
{
    check_printing(arena,
                   is_flawed ? json_settle(arena, "file", value, json_new_array(arena)) : value);
}

void fuzz(struct arena *arena, struct str input)
{
    const cJSON *value = fuzz_json(arena, input);
    bool is_flawed = false;
    cJSON *other;

    if (value)
        check_json(arena, input, value);
    if (!json_parse_flawed(arena, input, JSON_DEFAULT_LIMITS, &is_flawed, &other)) {
        HOLDS(is_flawed == !value);
        check_settled(arena, other, is_flawed);
    }
    is_flawed = false;
    if (!yaml_parse_flawed(arena, "file", input, YAML_LIMITS, &is_flawed, &other))
        check_settled(arena, other, is_flawed);
    if (!yaml_parse(arena, "file", input, YAML_LIMITS, &other))
        check_printing(arena, other);
}
