#include "services/user-verifier/legible.h"

#include "tests/unit/support/unit.h"

/* In bytes, so that no editor hides or reorders them. */
#define ACUTE "\xCC\x81"

static const struct {
    const char *text, *shown;
} texts[] = {
    {NULL, ""},
    {"two words\nand a line", "two words\nand a line"},
    {"سلام नमस्ते 日本語 🙂", "سلام नमस्ते 日本語 🙂"},
    {"\t\r\x7F\xC2\x85", "\\u0009\\u000d\\u007f\\u0085"},
    {"\xE2\x80\xAEgpj\xE2\x80\xAC", "\\u202egpj\\u202c"}, /* an override */
    {"\xE2\x81\xA7x\xE2\x81\xA9", "\\u2067x\\u2069"},     /* an isolate */
    {"\xE2\x80\x8B\xE2\x80\x8D\xEF\xBB\xBF", "\\u200b\\u200d\\ufeff"},
    {"\xC2\xA0\xE3\x80\x80\xE2\x80\xA8", "\\u00a0\\u3000\\u2028"},
    {"\xF3\xA0\x81\x81", "\\udb40\\udc41"},                    /* a tag */
    {"\xEF\xB8\x8F\xF3\xA0\x84\x80", "\\ufe0f\\udb40\\udd00"}, /* variation selectors */
    {"\xE3\x85\xA4\xE2\xA0\x80", "\\u3164\\u2800"},            /* Hangul and braille blanks */
    {"\xEE\x80\x80\xF4\x8F\xBF\xBF", "\\ue000\\udbff\\udfff"}, /* private, and unassigned */
    {"e" ACUTE ACUTE ACUTE ACUTE "e" ACUTE, "e" ACUTE ACUTE ACUTE "\\u0301e" ACUTE},
    {"\xFFx\xE2\x80", "\\ufffdx\\ufffd\\ufffd"},
};

TEST_EACH(all_of_a_text_can_be_seen, texts)
{
    ASSERT_TEXT(legible_text(arena, row->text), row->shown);
}
