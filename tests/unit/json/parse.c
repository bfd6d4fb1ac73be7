#include <string.h>

#include "tests/unit/support/unit.h"

static const struct error *parse(struct arena *arena, struct str text, cJSON **out)
{
    return json_parse_within(arena, text, JSON_DEFAULT_LIMITS, out);
}

#define DIGITS_40 "1234567890123456789012345678901234567890"

static const char *const exact[] = {
    "9007199254740991",
    "9007199254740993",
    "5000000000000001",
    "-18446744073709551617",
    "0.30000000000000004",
    "1e999",
    "-0",
    "1.50",
    "1E+2",
    (DIGITS_40 DIGITS_40),
    ("0." DIGITS_40 DIGITS_40),
    "'admin\\u0000x'",
    "'\\\\u0000'",
    "'é😀\u2028\uFFFF\x7F'",
    "'\\'\\\\\\b\\f\\n\\r\\t\\u001f'",
    "''",
    "true",
    "false",
    "null",
    "{'':[],'b':{},'B':[[1],{'a':2}]}",
};

TEST_EACH(a_value_prints_as_it_was_parsed, exact)
{
    const char *alone = quoted(*row);
    const char *inside = text_format(arena, "{\"a\":[1,%s,\"s\"],\"b\":%s}", alone, alone);
    const char *compact;
    cJSON *value;

    ASSERT_OK(parse(arena, str_of(alone), &value));
    ASSERT_TEXT(json_print(arena, value), alone);
    ASSERT_TEXT(json_print(arena, JSON(arena, J_VALUE("id", value))),
                text_format(arena, "{\"id\":%s}", alone));
    ASSERT_OK(parse(arena, str_of(inside), &value));
    ASSERT_TEXT(json_print(arena, value), inside);
    ASSERT_OK(json_compact(arena, str_of(text_format(arena, " %s\r\n", inside)), 64, &compact));
    ASSERT_TEXT(compact, inside);
    ASSERT(json_is_compact(str_of(inside), 64));
    for (const char *const *spaced = LIST(" %s", "%s\n", "[ %s]"); *spaced; spaced++)
        ASSERT(!json_is_compact(str_of(text_replace(arena, *spaced, "%s", inside)), 64));
}

static const struct {
    struct str text;
    const char *problem;
} malformed[] = {
    {{BYTES_("")}, "no value"},
    {{BYTES_("{}junk")}, "more text after the value, at line 1, column 3"},
    {{BYTES_("{}\0")}, "more text"},
    {{BYTES_("01")}, "more text"},
    {{BYTES_("[\n 01]")}, "no comma or closing bracket after a value, at line 2, column 3"},
    {{BYTES_("-")}, "malformed number"},
    {{BYTES_("1.")}, "malformed number"},
    {{BYTES_("1e+")}, "malformed number"},
    {{BYTES_(".5")}, "no value"},
    {{BYTES_("+1")}, "no value"},
    {{BYTES_("NaN")}, "no value"},
    {{BYTES_("tru")}, "no value"},
    {{BYTES_("\uFEFF{}")}, "no value"},
    {{BYTES_("\f1")}, "no value"},
    {{BYTES_("[1,]")}, "no value"},
    {{BYTES_("[1}")}, "no comma"},
    {{BYTES_("[")}, "no value"},
    {{BYTES_("{\"a\":1,}")}, "no key"},
    {{BYTES_("{a:1}")}, "no key"},
    {{BYTES_("{\"a\" 1}")}, "no colon"},
    {{BYTES_("\"open")}, "never ends"},
    {{BYTES_("\"\\")}, "bad escape"},
    {{BYTES_("\"admin\\uZZZZ\"")}, "bad escape"},
    {{BYTES_("\"\\u12")}, "bad escape"},
    {{BYTES_("\"\\x41\"")}, "bad escape"},
    {{BYTES_("\"\\ud83d\"")}, "surrogate"},
    {{BYTES_("\"\\ude00\\ud83d\"")}, "surrogate"},
    {{BYTES_("\"\\ud83d\\u0041\"")}, "surrogate"},
    {{BYTES_("\"a\nb\"")}, "control character"},
    {{BYTES_("\"a\0b\"")}, "control character"},
    {{BYTES_("\"\xFF\"")}, "ill-formed UTF-8"},
    {{BYTES_("\"\xC0\x80\"")}, "ill-formed UTF-8"},
    {{BYTES_("\"\xED\xA0\x80\"")}, "ill-formed UTF-8"},
    {{BYTES_("\"\xE2\x82")}, "ill-formed UTF-8"},
};

/* Without a NUL after them, so that ASan sees a read past the end. */
static struct str bare_copy(struct arena *arena, struct str bytes)
{
    return (struct str){memcpy(ARENA_ARRAY(arena, char, bytes.len), bytes.data, bytes.len),
                        bytes.len};
}

TEST_EACH(malformed_text_is_refused_with_its_reason, malformed)
{
    struct str text = bare_copy(arena, row->text);
    const char *compact;
    cJSON *value;

    ASSERT_ERROR(parse(arena, text, &value), error_bad_json, row->problem);
    ASSERT_ERROR(json_compact(arena, text, 64, &compact), error_bad_json, row->problem);
    ASSERT(!json_is_compact(text, 64));
}

TEST(text_needs_no_terminator_and_no_part_of_it_passes_for_the_whole)
{
    struct str text = str_of(quoted("{'a':[1.5e3,true,null,'\\ud83d\\ude00é']}"));
    cJSON *value;

    ASSERT_OK(parse(arena, bare_copy(arena, BYTES("123")), &value));
    ASSERT_OK(parse(arena, bare_copy(arena, text), &value));
    ASSERT_TEXT(json_print(arena, value), quoted("{'a':[1.5e3,true,null,'😀é']}"));
    while (text.len--)
        ASSERT_ERROR(parse(arena, bare_copy(arena, text), &value), error_bad_json, "");
}

static const struct {
    const char *text, *problem;
} ambiguous_keys[] = {
    {"{'a':1,'a':2}", "repeats the key \"a\""},
    {"[{'x':{'a':1,'b':2,'\\u0061':3}}]", "repeats the key \"a\""},
    {"{'admin\\u0000x':1}", "\\u0000 in a key"},
};

TEST_EACH(keys_that_peers_would_read_differently_are_refused, ambiguous_keys)
{
    cJSON *value;

    ASSERT_ERROR(parse(arena, str_of(quoted(row->text)), &value), error_bad_json, row->problem);
}

TEST(an_error_does_not_quote_the_text)
{
    cJSON *value;

    ASSERT_LACKS(unit_said(parse(arena, BYTES("{\"token\":SECRET}"), &value)), "SECRET");
}

static struct str nested(struct arena *arena, size_t depth)
{
    return str_of(text_format(arena, "%s%s", repeated("[", depth), repeated("]", depth)));
}

TEST(depth_is_limited)
{
    const char *compact;
    cJSON *value;

    ASSERT_OK(parse(arena, nested(arena, 64), &value));
    ASSERT_ERROR(parse(arena, nested(arena, 65), &value), error_bad_json, "json_depth limit of 64");
    ASSERT_ERROR(json_compact(arena, nested(arena, 9), 8, &compact), error_bad_json, "limit of 8");
    ASSERT_ERROR(json_compact(arena, nested(arena, 129), SIZE_MAX, &compact), error_bad_json,
                 "limit of 128");
}

TEST(the_number_of_values_is_limited)
{
    cJSON *value;

    ASSERT_OK(parse(arena, str_of(text_format(arena, "[%s0]", repeated("0,", 99998))), &value));
    ASSERT_INT(json_count(value), 99999);
    ASSERT_ERROR(parse(arena, str_of(text_format(arena, "[%s0]", repeated("0,", 99999))), &value),
                 error_bad_json, "limit of 100000 values");
}
