/* What a hook's reply is taken to mean. */
#include "services/gateway/guard/hooks_reply.h"

#include "tests/unit/support/unit.h"

#define DEPTH 3
#define MANY 1200

static const struct backend notes = {.name = "notes"}, wiki = {.name = "wiki"};
static const struct tool tools[] = {
    {.name = "a", .backend = &notes},
    {.name = "b", .backend = &wiki},
    {.name = "c", .backend = &notes},
};

static struct hook_answer answer;

static const struct error *read_reply(struct arena *arena, enum hook_point point, const char *body)
{
    if (point == HOOK_ACCESS)
        return hooks_reply_read_access(arena, str_of(quoted(body)), tools, COUNT_OF(tools),
                                       &answer);
    return hooks_reply_read_verdict(arena, str_of(quoted(body)), point, DEPTH, &answer);
}

static const struct {
    const char *body, *visibility;
} listings[] = {
    {"{}", "+++"},
    {"\xef\xbb\xbf{'only':null,'deny':null}\r\n", "+++"},
    {"{'only':{}}", "---"},
    {"{'only':{'notes':{'tools':{'c':[{}],'z':[{}]}}}}", "--+"},
    {"{'only':{'notes':{'tools':{'a':[],'c':[{}]}}}}", "--+"},
    {"{'only':{'notes':{'tools':{'b':[{}]}}}}", "---"},
    {"{'only':{'wiki':{'tools':{'b':[{}]}}},'deny':{'wiki':{'tools':{'b':[{}]}}}}", "-+-"},
    {"{'only':null,'deny':{'wiki':{'tools':{'b':[{}]}},'notes':{'tools':{'a':[]}}}}", "--+"},
};

TEST_EACH(only_wins_over_deny_and_a_tool_counts_under_its_own_backend, listings)
{
    ASSERT_OK(read_reply(arena, HOOK_ACCESS, row->body));
    ASSERT_TEXT(answer.visibility, row->visibility);
}

TEST(each_of_many_tools_gets_its_own_answer)
{
    struct tool *many = ARENA_ARRAY(arena, struct tool, MANY);
    struct buf body = buf_new(arena);

    buf_add(&body, "{\"only\":{\"notes\":{\"tools\":{\"other\":[]");
    for (int i = 0; many && i < MANY; i++) {
        many[i] = (struct tool){.name = text_format(arena, "tool_%04d", i), .backend = &notes};
        if (i % 3 == 0)
            buf_format(&body, ",\"%s\":[{}]", many[i].name);
    }
    buf_add(&body, "}}}}");
    ASSERT_OK(hooks_reply_read_access(arena, buf_str(&body), many, MANY, &answer));
    ASSERT_TEXT(answer.visibility, repeated("+--", MANY / 3));
}

static const struct {
    enum hook_point point;
    enum hook_code code;
    const char *body, *override, *message;
} verdicts[] = {
    {HOOK_PRE, HOOK_OK, "{'code':'OK','error_message':null,'override':null}", NULL, NULL},
    {HOOK_PRE, HOOK_OK, "{'code':'OK','override':{'inputs':null,'secrets':null}}", NULL, NULL},
    {HOOK_PRE, HOOK_OK, "{'code':'OK','override':{'inputs':{}}}", "{}", NULL},
    {HOOK_POST, HOOK_OK, "{'code':'OK','override':{}}", NULL, NULL},
    {HOOK_POST, HOOK_OK, "{'code':'OK','override':{'output':null}}", "null", NULL},
    {HOOK_POST, HOOK_OK, "{'code':'OK','override':{'output':[[[9007199254740993, 1.10]]]}}",
     "[[[9007199254740993,1.10]]]", NULL},
    {HOOK_PRE, HOOK_CHECK_FAILED, "{'code':'CHECK_FAILED','override':{'inputs':{}}}", NULL, NULL},
    {HOOK_PRE, HOOK_CHECK_FAILED, "{'code':'CHECK_FAILED','error_message':7}", NULL, NULL},
    {HOOK_POST, HOOK_RATE_LIMIT_EXCEEDED,
     "{'code':'RATE_LIMIT_EXCEEDED','error_message':' Too\\r\\nmany\\u202e\\u001b. '}", NULL,
     "Too many."},
};

TEST_EACH(a_verdict_is_read_exactly, verdicts)
{
    ASSERT_OK(read_reply(arena, row->point, row->body));
    ASSERT_INT(answer.code, row->code);
    ASSERT_TEXT(answer.override, row->override);
    ASSERT_TEXT(answer.message, row->message);
}

TEST(a_message_is_cut_between_characters)
{
    ASSERT_OK(read_reply(
        arena, HOOK_PRE,
        text_format(arena, "{'code':'CHECK_FAILED','error_message':'%s'}", repeated("é", 501))));
    ASSERT_TEXT(answer.message, repeated("é", 500));
}

static const struct {
    enum hook_point point;
    const char *body, *cause;
} misfits[] = {
    {HOOK_PRE, "", "not JSON"},
    {HOOK_PRE, "OK", "not JSON"},
    {HOOK_PRE, "{'code':'OK'} x", "not JSON"},
    {HOOK_PRE, "{'code':'CHECK_FAILED','code':'OK'}", "repeats a key"},
    {HOOK_PRE, "true", "not an object"},
    {HOOK_PRE, "{}", "code is not"},
    {HOOK_PRE, "{'code':'ok'}", "code is not"},
    {HOOK_PRE, "{'code':'OK\\u0000'}", "code is not"},
    {HOOK_PRE, "{'code':0}", "code is not"},
    {HOOK_PRE, "{'code':'OK','overide':{}}", "not \"overide\""},
    {HOOK_PRE, "{'code':'OK','override':[]}", "override is not an object"},
    {HOOK_PRE, "{'code':'OK','override':{'inputs':[]}}", "inputs is not an object"},
    {HOOK_PRE, "{'code':'OK','override':{'secrets':[{'A':'b'}]}}", "not \"secrets\""},
    {HOOK_PRE, "{'code':'OK','override':{'output':1}}", "not \"output\""},
    {HOOK_POST, "{'code':'OK','override':{'inputs':{}}}", "not \"inputs\""},
    {HOOK_POST, "{'code':'OK','override':{'output':[[[[]]]]}}", "too deeply"},
    {HOOK_ACCESS, "", "not JSON"},
    {HOOK_ACCESS, "null", "not an object"},
    {HOOK_ACCESS, "{'code':'CHECK_FAILED'}", "not \"code\""},
    {HOOK_ACCESS, "{'only':null}", "only is null"},
    {HOOK_ACCESS, "{'allow':{}}", "not \"allow\""},
    {HOOK_ACCESS, "{'deny':['a']}", "not an object of toolkits"},
    {HOOK_ACCESS, "{'only':false}", "not an object of toolkits"},
    {HOOK_ACCESS, "{'deny':{'notes':{}}}", "no object under"},
    {HOOK_ACCESS, "{'deny':{'notes':{'tools':['a']}}}", "no object under"},
    {HOOK_ACCESS, "{'only':{'notes':{'tools':{'a':false}}}}", "not a list"},
};

TEST_EACH(what_is_not_understood_is_no_yes, misfits)
{
    ASSERT_ERROR(read_reply(arena, row->point, row->body), hooks_invalid_reply, row->cause);
}
