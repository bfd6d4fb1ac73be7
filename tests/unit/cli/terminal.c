#include "cli/terminal.h"

#include "tests/unit/support/unit.h"

static const struct {
    const char *text, *printed, *revealed;
} texts[] = {
    {"Zoë\tand\n用", "Zoë\tand\n用", "Zoë\tand\n用"},
    {"a\033[2K", "a\\u001b[2K", "a\\u001b[2K"},
    {"a\U000E0041", "a\\udb40\\udc41", "a\\udb40\\udc41"},
    {"a\u00A0b\u2800", "a\u00A0b\u2800", "a\\u00a0b\\u2800"},
    {"a\uFFFC\U0001D159", "a\uFFFC\U0001D159", "a\\ufffc\\ud834\\udd59"},
};

TEST_EACH(text_for_review_spells_out_blanks_too, texts)
{
    ASSERT_TEXT(terminal_text(arena, row->text), row->printed);
    ASSERT_TEXT(terminal_revealed(arena, row->text), row->revealed);
}
