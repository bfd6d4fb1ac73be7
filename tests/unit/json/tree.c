/* Reading, building and printing. */
#include <string.h>

#include "tests/unit/support/unit.h"

TEST(lookups_are_case_sensitive_and_typed)
{
    const cJSON *object = json_from("{'NAME':'upper','n':7,'yes':true,'list':['a',1,'b']}");

    ASSERT_TEXT(json_get_text(object, "NAME"), "upper");
    ASSERT_TEXT(json_get_text(object, "name"), NULL);
    ASSERT_TEXT(json_get_text_or(object, "n", "other"), "other");
    ASSERT_INT(json_get_int_or(object, "n", 0), 7);
    ASSERT_INT(json_get_int_or(object, "NAME", -1), -1);
    ASSERT(json_get_bool_or(object, "yes", false) && !json_get_bool_or(object, "n", false));
    ASSERT_TEXT(list_join(arena, json_text_list(arena, json_get(object, "list")), "+"), "a+b");
    ASSERT(json_has_text(json_get(object, "list"), "b") && !json_has_text(object, "upper"));
    ASSERT(!json_get(json_get(object, "list"), "a") && !json_get(NULL, "a"));
    ASSERT_INT(list_length(json_text_list(arena, object)), 0);
}

static const struct {
    const char *text;
    enum json_kind kind;
} kinds[] = {
    {"null", JSON_NULL},        {"false", JSON_BOOLEAN}, {"-1", JSON_NUMBER}, {"'1'", JSON_STRING},
    {"'\\u0000'", JSON_STRING}, {"[]", JSON_ARRAY},      {"{}", JSON_OBJECT},
};

TEST_EACH(each_value_has_its_kind, kinds)
{
    ASSERT_INT(json_kind(json_from(row->text)), row->kind);
}

TEST(whole_numbers_do_not_saturate)
{
    const cJSON *object = json_from("{'big':9223372036854775807,'over':9223372036854775808}");

    ASSERT_INT(json_get_int_or(object, "big", 0), INT64_MAX);
    ASSERT_INT(json_get_int_or(object, "over", -1), -1);
}

TEST(a_string_with_a_nul_is_never_mistaken_for_its_start)
{
    const cJSON *value = json_from("'admin\\u0000\\\\u0000\\u00e9'");
    struct str wanted = BYTES("admin\0\\u0000é");
    struct str bytes = json_bytes(arena, value);

    ASSERT_TEXT(json_text(value), NULL);
    ASSERT_INT(bytes.len, wanted.len);
    ASSERT(memcmp(bytes.data, wanted.data, wanted.len) == 0);
}

static const struct {
    const char *reference, *found;
} pointers[] = {
    {"#/list/1", "20"}, {"#/a~1b/~01", "1"}, {"#/%25/", "2"},  {"#/list", "[10,20]"},
    {"#/list/2", NULL}, {"#/list/-", NULL},  {"#/LIST", NULL}, {"#list", NULL},
    {"/list", NULL},    {"#/%zz", NULL},     {NULL, NULL},
};

TEST_EACH(a_pointer_finds_its_value, pointers)
{
    const cJSON *root = json_from("{'list':[10,20],'a/b':{'~1':1},'%':{'':2}}");
    const cJSON *found = json_pointer(arena, root, row->reference);

    ASSERT_TEXT(found ? json_print(arena, found) : NULL, row->found);
}

TEST(building_leaves_out_what_is_missing_and_repairs_text)
{
    const cJSON *built =
        JSON(arena, J_TEXT("text", "a\"\xFF"), J_TEXT("gone", NULL), J_INT("zero", 0),
             J_INT("least", INT64_MIN), J_BOOL("no", false), J_LIST("list", LIST("x", "y")),
             J_VALUE("lost", NULL), J_RAW("raw", "[1.0]"),
             J_VALUE("wrapped", json_array_of(arena, json_from("null"))));

    ASSERT_TEXT(json_print(arena, built),
                quoted("{'text':'a\\'\uFFFD','zero':0,'least':-9223372036854775808,'no':false,"
                       "'list':['x','y'],'raw':[1.0],'wrapped':[null]}"));
}

TEST(a_value_can_stand_alone_and_text_prints_bare)
{
    ASSERT_TEXT(json_print(arena, json_new_text(arena, "a\"\xff")), "\"a\\\"\uFFFD\"");
    ASSERT(!json_new_text(arena, NULL));
    ASSERT_TEXT(json_print_bare(arena, json_value_of(arena, J_TEXT(NULL, "a\""))), "a\"");
    ASSERT_TEXT(json_print_bare(arena, json_value_of(arena, J_LIST(NULL, LIST("a")))), "[\"a\"]");
}

TEST(setting_a_member_leaves_its_old_value_to_those_who_share_it)
{
    cJSON *object = JSON(arena, J_TEXT("a", "old"), J_INT("b", 1));
    const cJSON *sharer = JSON(arena, J_VALUE("kept", json_get(object, "a")));

    json_set(arena, object, J_TEXT("a", "new"));
    json_set(arena, object, J_TEXT("b", NULL));
    ASSERT_TEXT(json_print(arena, object), quoted("{'a':'new'}"));
    ASSERT_TEXT(json_print(arena, sharer), quoted("{'kept':'old'}"));
}

TEST(pretty_and_canonical_forms_are_stable)
{
    const cJSON *value = json_from("{'é':[],'b':[1.0,{}],'B':'\\u0041\\/\\u0000'}");

    ASSERT_TEXT(json_print_canonical(arena, value),
                quoted("{'B':'A/\\u0000','b':[1.0,{}],'é':[]}"));
    ASSERT_TEXT(json_print_pretty(arena, json_from("{'a':[1,{}],'b':[]}")),
                quoted("{\n  'a': [\n    1,\n    {}\n  ],\n  'b': []\n}\n"));
}

static const struct {
    const char *a, *b;
    bool equal;
} comparisons[] = {
    {"{'a':1,'b':[100]}", "{'b':[1e2],'a':1.0}", true},
    {"'\\u0000\\u0041'", "'\\u0000A'", true},
    {"'\\u0000a'", "'\\u0000b'", false},
    {"9007199254740992", "9007199254740993", false},
    {"[1,2]", "[2,1]", false},
    {"0", "false", false},
};

/* Nested so deep that cJSON_Compare would never finish. */
TEST_EACH(equal_values_compare_equal_at_any_depth, comparisons)
{
    const char *open = repeated("{'k':", 60);
    const char *close = repeated("}", 60);
    const cJSON *a = json_from(text_format(arena, "%s%s%s", open, row->a, close));
    const cJSON *b = json_from(text_format(arena, "%s%s%s", open, row->b, close));

    ASSERT_INT(text_equal(json_print_comparable(arena, a), json_print_comparable(arena, b)),
               row->equal);
}
