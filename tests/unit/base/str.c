#include "common/base/percent.h"
#include "tests/unit/support/unit.h"

static const struct {
    const char *digits;
    int64_t max, value; /* -1 if refused */
} integers[] = {
    {"0", 0, 0},
    {"007", 7, 7},
    {"8", 7, -1},
    {"255", 255, 255},
    {"256", 255, -1},
    {"9223372036854775807", INT64_MAX, INT64_MAX},
    {"9223372036854775808", INT64_MAX, -1},
    {"", 9, -1},
    {"+1", 9, -1},
    {"-1", 9, -1},
    {" 1", 9, -1},
    {"1x", 99, -1},
};

TEST_EACH(only_digits_within_the_limit_are_a_number, integers)
{
    int64_t value;

    ASSERT_INT(str_to_int(str_of(row->digits), row->max, &value) ? value : -1, row->value);
}

TEST(cutting_and_trimming_respect_lengths)
{
    struct str rest = BYTES(" a\0b\t,,c\r\n");

    ASSERT_INT(str_trim(str_cut(&rest, ',')).len, 3);
    ASSERT(str_is(str_cut(&rest, ','), ""));
    ASSERT(str_is(str_trim(str_cut(&rest, ',')), "c") && rest.len == 0);
    ASSERT(!str_is(BYTES("a\0b"), "a") && !str_is(BYTES(""), NULL));
}

static const struct {
    bool (*predicate)(const char *, const char *);
    const char *text, *other;
    bool holds;
} predicates[] = {
    {text_equal, "a", "a", true},
    {text_equal, "a", "A", false},
    {text_equal, NULL, NULL, false},
    {text_equal_nocase, "a", "A", true},
    {text_equal_nocase, NULL, "", false},
    {text_starts_with, "abc", "ab", true},
    {text_starts_with, "a", "ab", false},
    {text_starts_with, NULL, "", false},
    {text_ends_with, "abc", "bc", true},
    {text_ends_with, "c", "bc", false},
    {text_has_word, "read write", "write", true},
    {text_has_word, "read:all", "read", false},
    {text_has_word, NULL, "read", false},
    {text_matches, "get_report_status", "get_*_status", true},
    {text_matches, "aab", "*ab", true},
    {text_matches, "", "**", true},
    {text_matches, "get_report", "get", false},
    {text_matches, "forget", "get*", false},
    {text_matches, NULL, "*", false},
};

TEST_EACH(predicates_hold_when_they_should, predicates)
{
    ASSERT_INT(row->predicate(row->text, row->other), row->holds);
}

TEST(alphabets_are_enforced)
{
    ASSERT(text_is_made_of("ab", "abc", 2) && !text_is_made_of("abc", "abc", 2));
    ASSERT(!text_is_made_of("", "a", 2) && !text_is_made_of("ax", "a", 2));
    ASSERT(text_is_printable(" ~") && !text_is_printable(NULL));
    ASSERT(!text_is_printable("a\n") && !text_is_printable("\x7F") && !text_is_printable("é"));
}

TEST(text_is_built_at_any_length)
{
    struct buf buf = buf_new(arena);

    for (int i = 0; i < 1000; i++)
        buf_format(&buf, "%s", "abc");
    ASSERT_TEXT(text_replace(arena, buf_text(&buf), "bc", "a"), repeated("a", 2000));
    ASSERT_TEXT(text_replace(arena, "aa", "a", "aa"), "aaaa");
    ASSERT_TEXT(text_lower(arena, "AbÉ"), "abÉ");
}

TEST(different_lists_have_different_keys)
{
    ASSERT_TEXT(list_key(arena, LIST("a", "", "1:b")), "1:a0:3:1:b");
    ASSERT(!text_equal(list_key(arena, LIST("ab", "c")), list_key(arena, LIST("a", "bc"))));
    ASSERT_TEXT(list_key(arena, NULL), "");
    ASSERT_TEXT(list_join(arena, LIST("", "a"), ","), ",a");
    ASSERT(list_contains(LIST("a", "b"), "b") && !list_contains(NULL, "b"));
}

TEST(percent_encoding_leaves_nothing_that_a_url_would_read)
{
    ASSERT_TEXT(percent_encode(arena, BYTES("aZ9-._~/?#%+ é\0")),
                "aZ9-._~%2F%3F%23%25%2B%20%C3%A9%00");
}

static const struct {
    const char *encoded, *decoded;
} escapes[] = {
    {"a+%2b%C3%a9", "a++é"}, {"%2525", "%25"}, {"%", NULL},   {"%4", NULL},
    {"%4g", NULL},           {"%00", NULL},    {"%FF", NULL},
};

TEST_EACH(percent_decoding_gives_text_or_nothing, escapes)
{
    const char *text;

    ASSERT_TEXT(percent_decode(arena, str_of(row->encoded), &text) ? text : NULL, row->decoded);
}

TEST(numbers_and_texts_of_any_length_are_printed_whole)
{
    ASSERT_TEXT(text_from_int(arena, 0), "0");
    ASSERT_TEXT(text_from_int(arena, INT64_MIN), "-9223372036854775808");
    ASSERT_TEXT(text_from_int(arena, INT64_MAX), "9223372036854775807");
    for (int len = 500; len < 520; len++)
        ASSERT_INT(strcspn(text_format(arena, "%*s", len, "x"), "x"), len - 1);
}
