#include "common/base/csv.h"

#include <string.h>
#include <strings.h>

#include "common/base/moment.h"

/* The full-width forms are signs too in East Asian locales. */
static bool starts_formula(const char *text)
{
    text += strspn(text, " \t\r\n\"");
    for (const char *const *sign = LIST("=", "+", "-", "@", "＝", "＋", "－", "＠"); *sign; sign++)
        if (text_starts_with(text, *sign))
            return true;
    return false;
}

/* What can be part of a number, a date or a time, besides digits. A name comes before its start. */
static const char *const value_parts[] = {
    "january", "february", "march",    "april", "may", "june",   "july", "august", "september",
    "october", "november", "december", "jan",   "feb", "mar",    "apr",  "jun",    "jul",
    "aug",     "sept",     "sep",      "oct",   "nov", "dec",    "am",   "pm",     "e",
    " ",       ".",        ",",        ":",     "/",   "+",      "-",    "%",      "(",
    ")",       "$",        "€",        "£",     "¥",   "\u00A0", NULL};

/* This and the next give the bytes that they find at the start of the text, or 0. */
static size_t digit_bytes(const char *text)
{
    bool is_full_width =
        strncmp(text, "０", strlen("０")) >= 0 && strncmp(text, "９", strlen("９")) <= 0;

    return is_full_width ? strlen("０") : strspn(text, "0123456789");
}

static size_t part_bytes(const char *text)
{
    for (const char *const *part = value_parts; *part; part++)
        if (strncasecmp(text, *part, strlen(*part)) == 0)
            return strlen(*part);
    return 0;
}

/* What a spreadsheet would turn into a number, a date, a truth value or an error, such as 007, 1-2
 * or MARCH1. */
static bool looks_like_a_value(const char *text)
{
    const char *rest = text;
    bool has_digit = false;
    int64_t us;

    for (const char *const *word = LIST("true", "false", "#N/A", "#DIV/0!", "#NAME?", "#NULL!",
                                        "#NUM!", "#REF!", "#VALUE!");
         *word; word++)
        if (text_equal_nocase(text, *word))
            return true;
    while (digit_bytes(rest) || part_bytes(rest)) {
        has_digit = has_digit || digit_bytes(rest);
        rest += digit_bytes(rest) + part_bytes(rest);
    }
    return (has_digit && !*rest) || !moment_parse(text, DATE_ORDER_UNKNOWN, &us);
}

/* An apostrophe keeps a cell text. A spreadsheet that splits on semicolons or tabs sees other cells
 * than we do, and not our quotes, so a formula is defused wherever it might see one begin. */
void csv_add_text(struct buf *out, const char *text)
{
    buf_add(out, starts_formula(text) || looks_like_a_value(text) ? "\"'" : "\"");
    for (; *text; text++) {
        buf_add_char(out, *text);
        if (*text == '"')
            buf_add_char(out, '"');
        else if (strchr(";\t\r\n", *text) && starts_formula(text + 1))
            buf_add_char(out, '\'');
    }
    buf_add_char(out, '"');
}
