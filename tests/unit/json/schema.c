#include "common/json/schema.h"

#include "tests/unit/support/unit.h"

static struct schema_report report;

/* The problems, joined by "; ". */
static const char *problems_of(struct arena *arena, const char *source, const cJSON *value)
{
    struct buf all = buf_new(arena);
    const struct schema *schema;

    ASSERT_OK(schema_compile(arena, json_from(source), &schema));
    if (schema_check(schema, arena, value, &report))
        return "";
    ASSERT(report.count > 0);
    for (const struct schema_problem *p = report.problems; p < report.problems + report.count; p++)
        buf_format(&all, "%s%s%s%s", all.len ? "; " : "", p->path, *p->path ? " " : "", p->message);
    return buf_text(&all);
}

static const struct {
    const char *schema, *good, *bad, *problems;
} rules[] = {
    {"{'type':'integer'}", "1.0", "1.5", "must be of type 'integer'"},
    {"{'type':['string','null']}", "null", "0", "must be of type ['string','null']"},
    {"{'const':{'a':[1]}}", "{'a':[1.0]}", "{'a':[true]}", "must be {'a':[1]}"},
    {"{'enum':['admin',2]}", "'admin'", "'admin\\u0000x'", "must be one of ['admin',2]"},
    {"{'maximum':9007199254740992}", "9007199254740992", "9007199254740993",
     "must be at most 9007199254740992"},
    {"{'minimum':1}", "1", "0.99999999999999999999", "must be at least 1"},
    {"{'exclusiveMinimum':0}", "1e-400", "0", "must be more than 0"},
    {"{'exclusiveMaximum':0}", "-1", "0", "must be less than 0"},
    {"{'multipleOf':0.01}", "19.99", "0.001", "must be a multiple of 0.01"},
    {"{'maxLength':2}", "'😀😀'", "'a\\u0000b'", "must have at most 2 characters, but has 3"},
    {"{'minItems':1}", "[0]", "[]", "must have at least 1 item, but has 0"},
    {"{'pattern':'^\\\\d+$'}", "'12'", "'12\\n'", "must match the pattern ^\\d+$"},
    {"{'pattern':'^[\\\\w-.]+$'}", "'a-b.c'", "'a,b'", "must match the pattern ^[\\w-.]+$"},
    {"{'pattern':'^[+-\\\\d]$'}", "'-'", "','", "must match the pattern ^[+-\\d]$"},
    {"{'pattern':'^a$'}", "'a'", "'a\\u0000b'", "must match the pattern ^a$"},
    {"{'pattern':'^[^]\\\\u{1F600}$'}", "'\\n😀'", "'😀'", /* [^] is any character */
     "must match the pattern ^[^]\\u{1F600}$"},
    {"{'pattern':'\\\\P{Letter}'}", "'é1'", "'é'", "must match the pattern \\P{Letter}"},
    {"{'unevaluatedProperties':false,'allOf':[{'properties':{'a':{}}}]}", "{'a':1}",
     "{'a':1,'b':1}", "b is not allowed"},
    {"{'$id':'http://a/b/c/d','$ref':'../e','$defs':{'e':{'$id':'/b/e','const':1}}}", "1", "2",
     "must be 1"},
    {"{'uniqueItems':true}", "[1,'1']", "[{'a':1},{'a':1.0}]", "must not repeat an item"},
    {"{'prefixItems':[true],'items':false}", "[1]", "[1,2]", "[1] is not allowed"},
    {"{'contains':{'const':1},'maxContains':1}", "[0,1]", "[1,1]",
     "has too many items that match {'const':1}"},
    {"{'required':['a','b']}", "{'a':1,'b':null}", "{'A':1}", "must have 'a'; must have 'b'"},
    {"{'properties':{'a':{},'b':{}},'additionalProperties':false}", "{'a':1}", "{'c':1}",
     "c is not known; the names allowed here are: a, b"},
    {"{'properties':{'list':{'items':{'properties':{'n':{'type':'null'}}}}}}", "{'list':[{}]}",
     "{'list':[{},{'n':1}]}", "list[1].n must be of type 'null'"},
    {"{'patternProperties':{'^x':{'const':1}},'additionalProperties':false}", "{'xa':1}",
     "{'xa':2,'y':1}", "xa must be 1; y is not known; remove it"},
    {"{'propertyNames':{'maxLength':1}}", "{'a':1}", "{'ab':1}",
     "ab must have at most 1 character, but has 2"},
    {"{'dependentRequired':{'a':['b']}}", "{'b':1}", "{'a':1}", "must have 'b'"},
    {"{'dependentSchemas':{'a':false}}", "{}", "{'a':1}", "is not allowed"},
    {"{'anyOf':[{'const':1},false]}", "1", "2", "must match at least one of [{'const':1},false]"},
    {"{'oneOf':[{'const':1},true]}", "2", "1", "must match exactly one of [{'const':1},true]"},
    {"{'not':{'const':1}}", "2", "1", "must not match {'const':1}"},
    {"{'if':{'minimum':5},'then':{'const':7},'else':true}", "1", "6", "must be 7"},
    {"{'$ref':'#/$defs/a','$defs':{'a':{'const':1}},'format':'uri'}", "1", "2", "must be 1"},
};

TEST_EACH(each_keyword_says_what_to_fix, rules)
{
    ASSERT_TEXT(problems_of(arena, row->schema, json_from(row->good)), "");
    ASSERT_TEXT(problems_of(arena, row->schema, json_from(row->bad)), quoted(row->problems));
}

TEST(a_report_is_bounded_and_carries_the_description)
{
    problems_of(arena, "{'items':{'type':'string','description':'A name.'}}",
                json_from("[1,2,3,4,5,6,7,8,9,10]"));
    ASSERT_INT(report.count, SCHEMA_MAX_PROBLEMS);
    ASSERT_TEXT(report.problems[2].hint, "A name.");
    ASSERT_TEXT(json_number_text(report.problems[2].value), "3");
}

static const struct {
    const char *schema, *reason;
} unusable[] = {
    {"{'properties':{'a':{'maxlength':1}}}", "\"maxlength\" is not supported"},
    {"{'$dynamicRef':'#a'}", "is not supported"},
    {"{'multipleOf':0}", "must be above 0"},
    {"{'multipleOf':1.000000000000000000001}", "at most 18 significant digits"},
    {"{'allOf':[{'$anchor':'a'},{'$anchor':'a'}]}", "two schemas have the name \"#a\""},
    {"{'minimum':'1'}", "wrong kind"},
    {"{'maxLength':-1}", "wrong kind"},
    {"{'type':'text'}", "wrong kind"},
    {"{'required':[1]}", "wrong kind"},
    {"{'items':[{}]}", "must be an object or a boolean"},
    {"{'pattern':'('}", "not a regular expression"},
    {"{'$ref':'#/$defs/none'}", "names no schema"},
    {"{'$ref':'other.json'}", "names no schema"},
};

TEST_EACH(a_schema_that_could_not_be_enforced_is_refused, unusable)
{
    const struct schema *schema;

    ASSERT_ERROR(schema_compile(arena, json_from(row->schema), &schema), error_setup, row->reason);
}

TEST(the_largest_request_is_within_the_budget)
{
    const char *items = repeated("{\"id\":1,\"name\":\"abcdefghijklm\"},", 30000);

    ASSERT_TEXT(problems_of(arena,
                            "{'items':{'additionalProperties':false,'properties':{"
                            "'id':{'type':'integer'},'name':{'pattern':'^[a-z]+$'}}}}",
                            json_from(text_format(arena, "[%s{}]", items))),
                "");
}

TEST(a_repeated_group_takes_long_text_and_names_what_is_too_long)
{
    const char *schema = "{'properties':{'words':{'pattern':'^(\\\\w|\\\\s)*$'}}}";
    const cJSON *ordinary = JSON(arena, J_TEXT("words", repeated("some text ", 10000)));
    const cJSON *huge = JSON(arena, J_TEXT("words", repeated("some text ", 100000)));

    ASSERT_TEXT(problems_of(arena, schema, ordinary), "");
    ASSERT_TEXT(problems_of(arena, schema, huge), "words cannot be checked: too large or complex");
}

TEST(a_recursive_schema_checks_the_deepest_request)
{
    const char *tree = "{'$ref':'#/$defs/node','$defs':{'node':{'type':'object','properties':{"
                       "'a':{'anyOf':[{'type':'null'},{'$ref':'#/$defs/node'}]}}}}}";
    const char *opening = repeated("{'a':", 64);
    const char *closing = repeated("}", 64);

    ASSERT_TEXT(
        problems_of(arena, tree, json_from(text_format(arena, "%snull%s", opening, closing))), "");
    ASSERT_HAS(problems_of(arena, tree, json_from(text_format(arena, "%s1%s", opening, closing))),
               "a must match at least one of");
}
