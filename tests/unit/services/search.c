#include "services/gateway/tools/search_rank.h"

#include <string.h>

#include "tests/unit/support/unit.h"

struct sample {
    const char *name, *method, *path, *title;
    const char *more; /* members of the definition */
};

static const struct sample samples[] = {
    {"list_orders", "GET", "/orders", "List purchase orders", ""},
    {"list_order_refunds", "GET", "/orders/{uuid}/refunds", "List order refunds", ""},
    {"create_order", "POST", "/orders", "Create a purchase order", ""},
    {"delete_order", "DELETE", "/orders/{uuid}", "Delete a purchase order", ""},
    {"update_policy", "PATCH", "/organization/policy", "Update the policy", ""},
    {"enable_alarm", "PUT", "/alarm", "Enable the alarm", ""},
    {"disable_alarm", "PUT", "/alarm/silence", "Disable the alarm", ""},
    {"get_current_user", "GET", "/whoami", "Get the current user", ""},
    {"get_user", "GET", "/users/{uuid}", "Get a user", ""},
    {"pay", "POST", "/p", "Pay with PayPal",
     ",'description':'See [fees](https://docs.example/zebra).','inputSchema':{'properties':"
     "{'dueDate':{'description':'A weekday'},'speed':{'enum':['express']}}}"},
    {"de", "GET", "/1", "Straßen prüfen", ""},
    {"ru", "GET", "/2", "Список счетов", ""},
    {"ja", "GET", "/3", "請求書をダウンロードする", ""},
    {"ko", "GET", "/4", "주문을 취소합니다", ""},
    {"hi", "GET", "/5", "किताबें खोजें", ""},
    {"th", "GET", "/6", "ค้นหาใบแจ้งหนี้", ""},
    {"the", "GET", "/7", "", ""},
};

static struct tool tool_of(struct arena *arena, const struct sample *sample)
{
    return (struct tool){
        .name = sample->name,
        .entry = json_from(text_equal(sample->name, "pay") ? "{'tags':['Billing']}" : "{}"),
        .definition =
            json_from(text_format(arena, "{'title':'%s'%s}", sample->title, sample->more)),
        .binding = JSON(arena, J_TEXT("method", sample->method), J_TEXT("path", sample->path)),
        .writes = !text_equal(sample->method, "GET"),
    };
}

enum writers {
    WRITERS_SHOWN,
    WRITERS_HIDDEN,
    WRITERS_ABSENT
};

static struct search_hits search(struct arena *arena, const char *query, enum writers writers)
{
    struct tool *tools = ARENA_ARRAY(arena, struct tool, COUNT_OF(samples));
    bool visible[COUNT_OF(samples)];
    const struct search_index *index;
    struct search_hits found;
    size_t count = 0;

    ASSERT(tools);
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        tools[count] = tool_of(arena, &samples[i]);
        visible[count] = !tools[count].writes || writers == WRITERS_SHOWN;
        if (visible[count] || writers != WRITERS_ABSENT)
            count++;
    }
    ASSERT_OK(search_index_build(arena, tools, count, &index));
    ASSERT_OK(search_rank(arena, index, visible, query, &found));
    return found;
}

static const struct {
    const char *query;
    const char *best; /* NULL if nothing is to match */
} requests[] = {
    {"show the orders", "list_orders"},
    {"orders", "list_orders"},
    {"which orders were refunded?", "list_order_refunds"},
    {"please make a new order", "create_order"},
    {"I want to remove order 17", "delete_order"},
    {"set up an order", "create_order"},
    {"turn on the alarm", "enable_alarm"},
    {"switch off the alarm", "disable_alarm"},
    {"who am I", "get_current_user"},
    {"show my user", "get_current_user"},
    {"policies", "update_policy"},
    {"org", "update_policy"},
    {"drop the PO", "delete_order"},
    {"POs", "list_orders"},
    {"po", NULL},
    /* Each field. */
    {"paypal", "pay"},
    {"billing", "pay"},
    {"fees", "pay"},
    {"due date", "pay"},
    {"weekday", "pay"},
    {"express", "pay"},
    {"whoami", "get_current_user"},
    {"zebra", NULL},
    {"uuid", NULL},
    /* Other languages, in other cases and encodings. */
    {"STRASSEN", "de"},
    {"pru\u0308fen", "de"},
    {"prufen", "de"},
    {"СЧЕТОВ", "ru"},
    {"請求書", "ja"},
    {"ﾀﾞｳﾝﾛｰﾄﾞ", "ja"},
    {"주문 취소", "ko"},
    {"किताबें", "hi"},
    {"ใบแจ้งหนี้", "th"},
    {"ｏｒｄｅｒｓ", "list_orders"},
    /* An exact name. */
    {" list_order_refunds ", "list_order_refunds"},
    {"the", "the"},
    /* Nothing. */
    {"get the weather", NULL},
    {"", NULL},
    {" ?! \U0001F600 ^po", NULL},
    {"of the", NULL},
};

TEST_EACH(a_request_finds_its_tool, requests)
{
    struct search_hits found = search(arena, row->query, WRITERS_SHOWN);

    ASSERT_TEXT(found.count ? found.hits[0].tool->name : NULL, row->best);
}

TEST_EACH(hidden_tools_change_no_count_order_or_score, requests)
{
    struct search_hits hidden = search(arena, row->query, WRITERS_HIDDEN);
    struct search_hits absent = search(arena, row->query, WRITERS_ABSENT);

    ASSERT_INT(hidden.count, absent.count);
    for (size_t i = 0; i < hidden.count; i++) {
        ASSERT_TEXT(hidden.hits[i].tool->name, absent.hits[i].tool->name);
        ASSERT(hidden.hits[i].score == absent.hits[i].score);
    }
}

TEST(a_hidden_tool_is_not_found_by_its_name)
{
    ASSERT_INT(search(arena, "pay", WRITERS_SHOWN).count, 1);
    ASSERT_INT(search(arena, "pay", WRITERS_HIDDEN).count, 0);
}

static const struct {
    const char *word, *inflected;
} inflections[] = {
    {"policy", "policies"}, {"apply", "applied"},
    {"branch", "branches"}, {"status", "statuses"},
    {"star", "starred"},    {"merge", "merging"},
    {"add", "added"},       {"address", "addresses"},
    {"key", "keys"},        {"install", "installed"},
    {"id", "ids"},
};

TEST_EACH(an_inflection_has_the_stem_of_its_word, inflections)
{
    char word[SEARCH_WORD_BYTES] = {0};
    char inflected[SEARCH_WORD_BYTES] = {0};

    english_stem(memcpy(word, row->word, strlen(row->word) + 1));
    english_stem(memcpy(inflected, row->inflected, strlen(row->inflected) + 1));
    ASSERT_TEXT(inflected, word);
}

TEST(text_beyond_every_limit_is_cut)
{
    const char *title = text_format(arena, "%s %s", repeated("я", 500), repeated("many ", 5000));
    struct tool tool = tool_of(arena, &(struct sample){"long", "GET", "/", title, ""});
    const struct search_index *index;
    struct search_hits found;

    ASSERT_OK(search_index_build(arena, &tool, 1, &index));
    ASSERT_OK(search_rank(arena, index, &(bool){true},
                          text_format(arena, "%s %s", repeated("Я", 400), repeated("語", 5000)),
                          &found));
    ASSERT_INT(found.count, 1);
}
