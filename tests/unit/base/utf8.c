#include "common/base/utf8.h"

#include "tests/unit/support/unit.h"

#define BAD "\uFFFD"

static const struct {
    const char *bytes, *repaired;
} sequences[] = {
    {"aé€😀\U0010FFFF", "aé€😀\U0010FFFF"},
    {"a\x80z", "a" BAD "z"},
    {"\xC0\xAF", BAD BAD},                 /* overlong */
    {"\xE0\x80\xAF", BAD BAD BAD},         /* overlong */
    {"\xED\xA0\x80", BAD BAD BAD},         /* a surrogate */
    {"\xF4\x90\x80\x80", BAD BAD BAD BAD}, /* past U+10FFFF */
    {"é\xE2\x82", "é" BAD BAD},            /* cut short */
};

TEST_EACH(ill_formed_bytes_are_found_and_replaced, sequences)
{
    ASSERT_INT(utf8_is_text(str_of(row->bytes)), text_equal(row->bytes, row->repaired));
    ASSERT_TEXT(utf8_repair(arena, row->bytes), row->repaired);
}

TEST(characters_are_counted_and_never_split)
{
    ASSERT(!utf8_is_text(BYTES("a\0")));
    ASSERT_INT(utf8_length(BYTES("aé😀")), 3);
    ASSERT(str_is(utf8_prefix(BYTES("aé😀"), 6), "aé"));
    ASSERT(str_is(utf8_prefix(BYTES("aé😀"), 7), "aé😀"));
    ASSERT(str_is(utf8_prefix(BYTES("é"), 1), ""));
}

static const struct {
    const char *text, *label;
} labels[] = {
    {"  Café ", "Café"},          {"a\u202Eb\u202C\u200Bc", "abc"},
    {"a\nb\x1B\u2028\xFF", "ab"}, {"👩\u200D💻", "👩\u200D💻"},
    {"éééé éé", "éééé"},          {NULL, ""},
};

TEST_EACH(a_label_shows_only_what_can_be_seen, labels)
{
    ASSERT_TEXT(utf8_label(arena, row->text, 5), row->label);
}

static const struct {
    struct str bytes;
    bool has_controls;
} lines[] = {
    {{BYTES_("")}, false},       {{BYTES_("é 👩\u200D💻\u00A0")}, false},
    {{BYTES_("a\tb")}, true},    {{BYTES_("a\0")}, true},
    {{BYTES_("a\x7F")}, true},   {{BYTES_("a\xC2\x85")}, true},
    {{BYTES_("a\u2028")}, true}, {{BYTES_("a\u2029")}, true},
    {{BYTES_("a\xFF")}, true},
};

TEST_EACH(controls_and_line_breaks_are_found, lines)
{
    ASSERT_INT(utf8_has_controls(row->bytes), row->has_controls);
}

static const struct {
    const char *text, *trimmed;
} paddings[] = {
    {"", ""},
    {" \u3000\r\n", ""},
    {"\u00A0\ta\u2003é\u2028 ", "a\u2003é"},
    {"\xFF a \xFF", "\xFF a \xFF"},
};

TEST_EACH(the_spaces_of_any_script_are_trimmed, paddings)
{
    ASSERT_TEXT(str_copy(arena, utf8_trim(str_of(row->text))), row->trimmed);
}

TEST(folding_hides_case_and_normal_form_but_not_accents)
{
    ASSERT_TEXT(utf8_fold(arena, BYTES("CAFE\u0301 Straße Οδός")), "caf\u00E9 strasse οδόσ");
    ASSERT_TEXT(utf8_fold(arena, (struct str){"ABC", 2}), "ab");
    ASSERT_TEXT(utf8_fold(arena, BYTES("")), "");
    ASSERT(!arena_failed(arena));
}

TEST(only_a_whole_byte_order_mark_at_the_start_is_dropped)
{
    ASSERT(str_is(utf8_without_bom(BYTES("\uFEFF{}")), "{}"));
    ASSERT(str_is(utf8_without_bom(BYTES("\uFEFF")), ""));
    ASSERT(str_is(utf8_without_bom(BYTES("{\uFEFF}")), "{\uFEFF}"));
    ASSERT_INT(utf8_without_bom((struct str){"\uFEFF", 2}).len, 2);
}
