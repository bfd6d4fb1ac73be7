#include "services/gateway/tools/trim.h"

#include <string.h>

#include "common/base/utf8.h"
#include "tests/unit/support/unit.h"

static const struct {
    const char *value;
    const char *paths[3];
    const char *kept;
} selections[] = {
    {"{'a':1.10,'ab':2,'b':{'c':3}}", {"a", "b"}, "{'a':1.10,'b':{'c':3}}"},
    {"[{'a':1,'b':2},{'b':3},4,null]", {"a"}, "[{'a':1},{},null]"},
    {"{'a':[[{'b':1,'c':2}]],'d':5}", {"a.b", "d.e"}, "{'a':[[{'b':1}]]}"},
    {"{'a':{'b':1,'c':2}}", {"a.b", "a"}, "{'a':{'b':1,'c':2}}"},
    {"{'a':null,'b':'private'}", {"a.x", "b.x"}, "{'a':null}"},
    {"{'@odata.next':1,'x':2}", {"@odata.next"}, "{'@odata.next':1}"},
    {"{'\\u0061':1,'a\\u0000':2,'':3}", {"a"}, "{'\\u0061':1}"},
    {"{'a':{'b':1,'c':2},'a':{'c':3},'d':{'a':{'b':4}}}", {"a.b"}, "{'a':{'b':1},'a':{}}"},
};

TEST_EACH(only_the_chosen_fields_are_kept, selections)
{
    ASSERT_TEXT(trim_to_fields(arena, quoted(row->value), row->paths), quoted(row->kept));
}

TEST(what_has_no_fields_cannot_be_narrowed)
{
    ASSERT_TEXT(trim_to_fields(arena, "[]", LIST("a")), "[]");
    ASSERT_TEXT(trim_to_fields(arena, "\"a\"", LIST("a")), NULL);
    ASSERT_TEXT(trim_to_fields(arena, "{\"a\":[1,", LIST("a")), NULL);
    ASSERT_TEXT(trim_to_fields(unit_failed_arena(), "[]", LIST("a")), NULL);
}

static const struct {
    const char *before, *part, *after;
    const char *kept, *said;
} large[] = {
    {"[", "{'id':1,'tags':['a']},", "0]", "{'id':1,'tags':['a']}]",
     "a value has the first 45 of 501 items"},
    {"{'items':[", "12345,", "0],'cursor':'c2'}", "12345],'cursor':'c2'}",
     "items has the first 162 of 501 items"},
    {"{'text':'", "é\\n😀", "','n':1}", "…','n':1}", "of 1500 characters"},
    {"[{'a':{'b':'", "long ", "'},'id':7},2]", "'id':7}]", "b has the first"},
    {"'", "\\u0001", "'", "\\u0001…'", "the first 165 of 500 characters"},
    {"'a\\u0000", "xyz", "'", "'a…'", "the first 1 of 1502 characters"},
    {"[{'a':[],'b':[[", "[1,2],", "3],[4]]},5,6]", "[1,2]]]}]",
     "of 501 items, b has the first 1 of 2 items, a value has the first 1 of 3"},
    {"[", "'\\ud83d\\ude00',", "0]", "'😀']", "the first 249 of 501 items"},
    {"{'a':1,'a':[", "1234,", "0]}", "…'", "characters"},
    {"[1", "000", "]", "0…']", "of 1501 characters"},
};

TEST_EACH(a_large_value_is_cut_to_valid_json_that_fits, large)
{
    const char *text =
        text_format(arena, "%s%s%s", row->before, repeated(row->part, 500), row->after);
    struct buf places = buf_new(arena);
    const char *cut = trim_to_size(arena, quoted(text), 1000, &places);
    cJSON *parsed;

    ASSERT(utf8_length(str_of(cut)) <= 1000);
    ASSERT_OK(json_parse_within(arena, str_of(cut), JSON_DEFAULT_LIMITS, &parsed));
    ASSERT_HAS(cut, quoted(row->kept));
    ASSERT_HAS(buf_text(&places), row->said);
}

TEST(a_map_with_many_members_loses_its_last)
{
    cJSON *map = json_new_object(arena);
    struct buf places = buf_new(arena);
    const char *cut;

    for (int i = 0; i < 500; i++)
        json_add(arena, map, J_INT(text_format(arena, "k%03d", i), 1));
    cut = trim_to_size(arena, json_print(arena, map), 1000, &places);
    ASSERT(strlen(cut) <= 1000 && text_starts_with(cut, "{\"k000\":1,"));
    ASSERT_HAS(buf_text(&places), "the first 110 of 500 members");
}

TEST(a_long_list_is_cut_and_narrowed_in_less_memory_than_it_takes)
{
    const char *json =
        text_format(arena, "[%s0]", repeated(quoted("{'id':1,'tags':['a']},"), 9000));
    struct arena *small = arena_new(strlen(json) / 2);
    struct buf places = buf_new(arena);

    ASSERT_HAS(trim_to_size(small, json, 1000, &places), "[{\"id\":1,");
    ASSERT_HAS(buf_text(&places), "of 9001 items");
    arena_free(small);
    small = arena_new(strlen(json) / 2);
    ASSERT_HAS(trim_to_fields(small, json, LIST("other")), "[{},{},");
    arena_free(small);
}
