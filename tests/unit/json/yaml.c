#include "common/json/yaml.h"

#include "tests/unit/support/unit.h"

static cJSON *root;

static const struct error *parse(struct arena *arena, const char *text)
{
    return yaml_parse(arena, "f.yaml", str_of(text), JSON_DEFAULT_LIMITS, &root);
}

static const struct {
    const char *yaml, *json;
} documents[] = {
    {"a: 1\nb: [x, 'y']\n", "{'a':1,'b':['x','y']}"},
    {"\uFEFFa: é\r\nb: |\r\n  one\r\n  two\r\n", "{'a':'é','b':'one\\ntwo\\n'}"},
    {"[~, null, True, FALSE, no, on, '1', !!str 2, 010, 1.2.3]",
     "[null,null,true,false,'no','on','1','2','010','1.2.3']"},
    {"a:\n200: ok", "{'a':null,'200':'ok'}"},
    {"[9007199254740993, 0.10, 1e999]", "[9007199254740993,0.10,1e999]"},
    {"a: &x {k: [1]}\nb: *x\nc: &x 2\nd: *x", "{'a':{'k':[1]},'b':{'k':[1]},'c':2,'d':2}"},
    {"- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {<<: [*a, *b], x: 3}",
     "[{'x':1,'y':1},{'y':2,'z':2},{'y':1,'z':2,'x':3}]"},
    {"{a: 1, <<: {c: 2, b: 2}, c: 3}", "{'a':1,'b':2,'c':3}"},
    {"'<<': {a: 1}", "{'<<':{'a':1}}"},
    {"'\u00A0a': 1", "{'\u00A0a':1}"},
    {"--- # comment\na: 1\n...\n", "{'a':1}"},
    /* JSON that libyaml cannot read. */
    {"{\"a\":\"\\ud83d\\ude00\"}", "{'a':'😀'}"},
};

TEST_EACH(yaml_becomes_json, documents)
{
    ASSERT_OK(parse(arena, row->yaml));
    ASSERT_TEXT(json_print(arena, root), quoted(row->json));
}

static const struct {
    const char *yaml, *error;
} mistakes[] = {
    {"", "f.yaml:1: the file is empty"},
    {"# only a comment\n", "f.yaml:1: the file is empty"},
    {"a: 1\nb: 2\na: 3\n", "f.yaml:3: the key \"a\" is repeated"},
    {"{\"a\":1,\n\"a\":2}", "f.yaml:2: the key \"a\" is repeated"},
    {"a: 1\r\nb: c: d\r\n", "f.yaml:2: this is not valid YAML"},
    {"a:\n\tb: 1\n", "f.yaml:2: this is not valid YAML"},
    {"a:\u00A0b\nc: d\n", "in this context. Line 1 has a no-break space"},
    {"a:\n\u00A0 b: 1\n", "f.yaml:2: this line is indented with a no-break space"},
    {"a: 1\n---\nb: 2\n", "f.yaml:2: a second document"},
    {"a: 1\nb: *nowhere\n", "f.yaml:2: *nowhere has no finished anchor"},
    {"a: &loop\n  b: *loop\n", "f.yaml:2: *loop has no finished anchor"},
    {"a: 1\n<<: 5\n", "f.yaml:2: << takes a mapping"},
    {"a: 1\n[b]: 2\n", "f.yaml:2: a key must be plain text"},
    {"a: \"x\\0y\"\n", "f.yaml:1: text may not hold a NUL"},
    {"a: 1\nb: it\xC2\x92s\n", "f.yaml:2: YAML does not allow the character U+0092"},
    {"a: caf\xE9\n", "save the file as UTF-8"},
};

TEST_EACH(a_mistake_is_named_with_its_line, mistakes)
{
    ASSERT_ERROR(parse(arena, row->yaml), error_setup, row->error);
}

static const struct {
    const char *pointer;
    int line;
} lines[] = {{"#/a", 2}, {"#/a/b", 3}, {"#/a/b/1", 6}, {"#/c", 7}, {"#/c/b", 3}};

TEST_EACH(values_remember_their_lines, lines)
{
    ASSERT_OK(parse(arena, "# one\r\na: &x\r\n  b:\r\n    - 4\r\n\r\n    - 6\r\nc: *x\r\n"));
    ASSERT_INT(yaml_line(json_pointer(arena, root, row->pointer)), row->line);
}

/* Each level holds ten of the one before. */
static const char *alias_ladder(struct arena *arena, const char *seed, int levels)
{
    struct buf yaml = buf_new(arena);

    buf_format(&yaml, "- &a0 %s\n", seed);
    for (int i = 1; i <= levels; i++)
        buf_format(&yaml, "- &a%d [%s]\n", i, repeated(text_format(arena, "*a%d,", i - 1), 10));
    return buf_text(&yaml);
}

TEST(aliases_cannot_multiply_values_without_limit)
{
    ASSERT_OK(parse(arena, alias_ladder(arena, "x", 3)));
    ASSERT_ERROR(parse(arena, alias_ladder(arena, "x", 9)), error_setup,
                 "f.yaml:6: the file has more than 100000 values");
}

static const struct {
    const char *before, *after;
} long_texts[] = {{"", ""}, {"{? ", ": 1}"}};

TEST_EACH(aliases_cannot_multiply_text_without_limit, long_texts)
{
    const char *seed =
        text_format(arena, "%s%s%s", row->before, repeated("x", 100 * KIB), row->after);

    ASSERT_OK(parse(arena, alias_ladder(arena, seed, 1)));
    ASSERT_ERROR(parse(arena, alias_ladder(arena, seed, 3)), error_setup,
                 "f.yaml:4: the file has more than 64 MiB of text");
}

static const char *merging_keys(struct arena *arena, int count)
{
    struct buf text = buf_new(arena);

    buf_add(&text, "<<:\n");
    for (int i = 0; i < count; i++)
        buf_format(&text, "  %d: 1\n", i);
    return buf_text(&text);
}

TEST(merging_takes_bounded_time)
{
    ASSERT_OK(parse(arena, merging_keys(arena, 1000)));
    ASSERT_ERROR(parse(arena, merging_keys(arena, 20000)), error_setup,
                 "too many aliases and merged keys");
}

TEST(depth_is_limited_through_aliases_too)
{
    const char *open = repeated("[", 40);
    const char *close = repeated("]", 40);

    ASSERT_OK(parse(arena, text_format(arena, "- &a %s%s\n- *a", open, close)));
    ASSERT_ERROR(parse(arena, text_format(arena, "- &a %s%s\n- %s*a%s", open, close, open, close)),
                 error_setup, "f.yaml:2: nesting is deeper than 64");
    ASSERT_ERROR(parse(arena, repeated("[", 100000)), error_setup, "nesting is deeper than 64");
}
