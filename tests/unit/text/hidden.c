#include "common/text/sanitize.h"
#include "tests/unit/support/unit.h"

#define FLAG "\U0001F3F4"
#define TAGS_GB "\U000E0067\U000E0062"
#define TAGS_SCT "\U000E0073\U000E0063\U000E0074"
#define TAGS_HI "\U000E0068\U000E0069"
#define CANCEL "\U000E007F"

static const char *const ordinary[] = {
    "plain \\t \\r\\n \\/ \\u00e9",
    "\U0001F468\u200D\U0001F469\u200D\U0001F467",
    "\\ud83d\\udc68\\u200d\\ud83d\\udcbb",
    "\u2764\uFE0F\u200D\U0001F525 \U0001F9D1\U0001F3FD\u200D\u2695\uFE0F",
    "1\uFE0F\u20E3 #\uFE0F\u20E3 \u00A9\uFE0F \u2139\uFE0F \u263A\uFE0E",
    (FLAG TAGS_GB TAGS_SCT CANCEL),
    "می\u200Cخواهم",
    "क्\u200Dष क्\u200Cष",
    "ශ්\u200Dරී അവന്\u200D",
    "שלום\u200F! \u200F\u200E-12 \u061C١٢",
    "สวัสดี\u200Bครับ ខ្ញុំ\u200Bស្រឡាញ់",
    "ᠭᠠᠵᠠᠷ\u180Eᠠ ᠭ\u180B",
    "葛\U000E0100城 神\uFE00",
    "Donau\u00ADdampf",
    "\u1100\u1160",
};

TEST_EACH(ordinary_text_is_not_even_copied, ordinary)
{
    const char *json = text_format(arena, "{\"%s\":\"%s\"}", *row, *row);

    ASSERT(sanitize_hidden_text(arena, json) == json);
}

static const struct {
    const char *given;
    const char *wanted;
} hiding[] = {
    {"a" TAGS_HI "b", "ab"},
    {"a\\udb40\\uDC68b", "ab"},
    {"a\\u202eb\\u202Cc\\u2066d\\u2069", "abcd"},
    {"ig\u200Bn\u200Co\u200Dr\u200Ee\uFEFF\u2062\u3164", "ignore"},
    {"می\u200C\u200D\u200C\u200Dخواهم", "میخواهم"},
    {"ก\u200B\u200B\u200Bข", "กข"},
    {"\U0001F600\U000E0151\U000E0152\uFE03", "\U0001F600"},
    {"\u2764\uFE0F\uFE0F\uFE01", "\u2764\uFE0F"},
    {"a\uFE0Fb\U000E0100", "ab"},
    {"葛\U000E0100\U000E0101", "葛\U000E0100"},
    {FLAG TAGS_HI CANCEL, FLAG},
    {FLAG TAGS_GB TAGS_SCT TAGS_HI CANCEL, FLAG},
    {FLAG TAGS_GB TAGS_SCT CANCEL TAGS_HI, FLAG TAGS_GB TAGS_SCT CANCEL},
    {"\\\\\\u200b\\u00E9\\/\\u0000\\\\u200b", "\\\\\\u00E9\\/\\\\u200b"},
    {"a\\u001b[8mb\\b\\f\\u007f\\u0085c\\u009B\\u0000", "a[8mbc"},
    {"ก\u200B\\u0001\u200B\\u0001\u200Bข", "กข"},
    {"\u200Eone \u200F\u200Etwo,\u061C 3\u200F 四\u200E", "one two, 3 四"},
};

TEST_EACH(hidden_text_goes_and_nothing_else_changes, hiding)
{
    static const char format[] = "{\"%s\":[1.10,1e400,\"%s\",9007199254740993]}";
    const char *once =
        sanitize_hidden_text(arena, text_format(arena, format, row->given, row->given));

    ASSERT_TEXT(once, text_format(arena, format, row->wanted, row->wanted));
    ASSERT(sanitize_hidden_text(arena, once) == once);
}

static const struct {
    const char *given;
    const char *wanted;
} collisions[] = {
    {"{'a\u200B':1,'a':2}", "{'a (2)':1,'a':2}"},
    {"{'a\u200B':1,'\u200Ba':2}", "{'a':1,'a (2)':2}"},
    {"{'\\u0061':1,'a\u200B':2,'a (2)':3}", "{'\\u0061':1,'a (3)':2,'a (2)':3}"},
    {"{'a\u200B':{'a':1},'b':[{'a':2},{'a\u200B':3}]}", "{'a':{'a':1},'b':[{'a':2},{'a':3}]}"},
    {"{'a':{'b':1},'a\u200B':2}", "{'a':{'b':1},'a (2)':2}"},
    {"{'':1,'\u200B':2}", "{'':1,' (2)':2}"},
};

TEST_EACH(keys_that_become_equal_stay_apart, collisions)
{
    ASSERT_TEXT(sanitize_hidden_text(arena, quoted(row->given)), quoted(row->wanted));
}

TEST(what_cannot_be_cleaned_is_not_passed_on)
{
    ASSERT_TEXT(sanitize_hidden_text(arena, "[\"a\u200B\","), "null");
    ASSERT_TEXT(sanitize_hidden_text(unit_failed_arena(), "\"a\u200B\""), "null");
}
