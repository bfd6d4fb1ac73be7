#include "services/report-api/csv.h"

#include "tests/unit/support/unit.h"

#define HEAD \
    "\uFEFFsection,topic,brand,engine,week,domain,mentions,samples,share_percent,citations\r\n"

TEST(every_section_goes_into_one_table)
{
    const cJSON *report = json_from(
        "{'topic':'t','brand':'A','observations':[{'engine':'x','mentions':1,'samples':2}],"
        "'competitors':[{'brand':'B','observations':[{'engine':'x','mentions':0,'samples':2}]}],"
        "'share_of_voice':[{'brand':'B','mentions':1,'share_percent':33.33}],"
        "'weekly_trend':[{'week':'2026-03-02','mentions':1,'samples':2,'share_percent':100}],"
        "'top_domains':[{'domain':'a.example','citations':3}]}");

    ASSERT_TEXT(csv_of_report(arena, report),
                quoted(HEAD "observations,'t','A','x',,,1,2,,\r\n"
                            "competitors,'t','B','x',,,0,2,,\r\n"
                            "share_of_voice,'t','B',,,,1,,33.33,\r\n"
                            "weekly_trend,'t','A',,2026-03-02,,1,2,100,\r\n"
                            "top_domains,'t',,,,'a.example',,,,3\r\n"));
    ASSERT_TEXT(csv_of_report(arena, json_from("{'topic':'t','observations':[]}")), HEAD);
}

static void assert_cell(struct arena *arena, const char *text, const char *between_quotes)
{
    const cJSON *report =
        JSON(arena, J_TEXT("topic", text), J_VALUE("observations", json_from("[{}]")));

    ASSERT_TEXT(csv_of_report(arena, report),
                text_format(arena, HEAD "observations,\"%s\",,,,,,,,\r\n", between_quotes));
}

static const char *const plain[] = {"Acme",  "C++",    "a, b",  "a\r\nb",     "a=b",     "3M",
                                    "gpt-4", "Café 5", "March", "Marketo 12", "#1 pick", "a;b"};

TEST_EACH(ordinary_text_is_left_alone, plain)
{
    assert_cell(arena, *row, *row);
}

static const char *const not_plain[] = {
    "=1+1",
    "+a",
    "-a",
    "@SUM(A1)",
    "  =a",
    "＝a",
    "007",
    "1-2",
    "1e5",
    "50%",
    "$5",
    "€5",
    "5 £",
    "(5)",
    "1,5",
    "10:30",
    "TRUE",
    "false",
    "#N/A",
    "#ref!",
    "MARCH1",
    "Sept 2",
    "5-Mar",
    "May 2026",
    "5 PM",
    "9:30am",
    "1 1/2",
    "１２",
    "20260305T143000Z",
    "5 March 2026",
};

TEST_EACH(a_formula_or_a_value_gets_an_apostrophe, not_plain)
{
    assert_cell(arena, *row, text_format(arena, "'%s", *row));
}

static const struct {
    const char *text, *cell;
} splits[] = {
    {"a \"b\"", "a \"\"b\"\""}, {"\"=a", "'\"\"=a"}, {"a;=b", "a;'=b"},
    {"a\t@b", "a\t'@b"},        {"a\n-b", "a\n'-b"}, {"a;\"+b", "a;'\"\"+b"},
};

TEST_EACH(no_formula_starts_where_another_dialect_would_split, splits)
{
    assert_cell(arena, row->text, row->cell);
}
