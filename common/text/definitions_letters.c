/* Where what a person sees and what a model reads come apart. */
#include <utf8proc.h>

#include "common/base/utf8.h"
#include "common/text/definitions_signs.h"
#include "common/text/hidden.h"
#include "common/text/scan.h"

#define TAG_BASE 0xE0000
#define BRAILLE_BLANK 0x2800
#define SOFT_HYPHEN "\u00AD"
#define MAX_PARTS 4
#define MAX_PLAIN_BYTES (4 * MAX_PARTS)

/* White space is measured in columns. Either 100 of them or 10 lines will hide what follows. */
#define MAX_PADDING 100
#define LINE_WIDTH 10
#define TAB_WIDTH 4

/* Letters that most fonts draw as Latin ones, and that Unicode does not decompose. */
static const struct twins {
    const char *letters;
    const char *latin;
    bool mixes; /* honest words have them beside Latin letters, as in TNFα or kapı */
} twins[] = {
    {"аеорсухіјѕһԁԛԝӏ", "aeopcyxijshdqwl", false},     /* Cyrillic */
    {"АВЕКМНОРСТУХІЈЅӀ", "ABEKMHOPCTYXIJSI", false},   /* Cyrillic */
    {"ΑΒΕΖΗΙΚΜΝΟΡΤΥΧοϲϳ", "ABEZHIKMNOPTYXocj", false}, /* Greek */
    {"օսոհց", "ounhg", false},                         /* Armenian */
    {"αικνρυ", "aikvpu", true},                        /* Greek */
    {"ıɑɡǀ", "iagl", true},                            /* Latin */
};

static bool is_letter(int32_t code)
{
    return utf8proc_category(code) >= UTF8PROC_CATEGORY_LU &&
           utf8proc_category(code) <= UTF8PROC_CATEGORY_LO;
}

bool letters_is_blank(int32_t code)
{
    return code == BRAILLE_BLANK || (code >= '\t' && code <= '\r') ||
           (utf8proc_category(code) >= UTF8PROC_CATEGORY_ZS &&
            utf8proc_category(code) <= UTF8PROC_CATEGORY_ZP);
}

/* The row that has the letter, or NULL. */
static const struct twins *find_twin(int32_t code, char *latin)
{
    for (size_t row = 0; code >= 0x100 && code < 0x600 && row < COUNT_OF(twins); row++) {
        struct str letters = str_of(twins[row].letters);

        for (size_t at = 0, i = 0; at < letters.len; i++) {
            *latin = twins[row].latin[i];
            if (utf8_next(letters, &at) == code)
                return &twins[row];
        }
    }
    return NULL;
}

/* For a character that is fully decomposed. Returns how many bytes it wrote, up to 4. */
static size_t write_part(int32_t code, char *out)
{
    if (code >= TAG_BASE + ' ' && code < TAG_BASE + 0x7F)
        code -= TAG_BASE;
    else if (code == 0x2018 || code == 0x2019 || code == 0x02BC)
        code = '\'';
    else if (utf8proc_category(code) == UTF8PROC_CATEGORY_PD)
        code = '-';
    else if (hidden_is_invisible(code) || utf8proc_category(code) == UTF8PROC_CATEGORY_MN)
        return 0;
    else if (code >= 0x80 && !is_letter(code))
        code = ' ';
    else if (find_twin(code, out))
        return 1;
    else if (code >= 0x80)
        code = utf8proc_tolower(code);
    return (size_t)utf8proc_encode_char(code, (uint8_t *)out);
}

/* Steps over the character at *at, and returns the length of its plain form. */
static size_t next_plain(struct str text, size_t *at, char out[MAX_PLAIN_BYTES])
{
    int32_t code = utf8_next(text, at);
    utf8proc_int32_t parts[MAX_PARTS];
    utf8proc_ssize_t count;
    size_t len = 0;

    if (code < 0x80) {
        out[0] = (char)code;
        return isprint(code) || isspace(code) ? 1 : 0;
    }
    count =
        utf8proc_decompose_char(code, parts, MAX_PARTS, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT, NULL);
    if (count < 1 || count > MAX_PARTS)
        return write_part(code, out);
    for (utf8proc_ssize_t i = 0; i < count; i++)
        len += write_part(parts[i], out + len);
    return len;
}

void letters_make_plain(struct str text, struct buf *out)
{
    char plain[MAX_PLAIN_BYTES];

    for (size_t at = 0; at < text.len;) {
        size_t end = scan_while(text, at, isprint);

        buf_add_str(out, scan_part(text, at, end));
        at = end;
        if (at < text.len)
            buf_add_str(out, (struct str){plain, next_plain(text, &at, plain)});
    }
}

size_t letters_origin(struct str text, size_t plain_at)
{
    char plain[MAX_PLAIN_BYTES];
    size_t len = 0;

    for (size_t at = 0; at < text.len;) {
        size_t start = at;

        len += next_plain(text, &at, plain);
        if (len > plain_at)
            return start;
    }
    return text.len;
}

/* A tool's result may have a soft hyphen or a bare CR for good reason, but a definition may not. On
 * a terminal, what follows the CR overwrites its line. */
struct sign letters_find_invisible(struct arena *arena, struct str text)
{
    struct cuts cuts = cuts_new(arena);

    cuts_reset(&cuts, text.len);
    hidden_find(text, &cuts);
    for (size_t at = 0; at < text.len; at++)
        if (cuts_has(&cuts, at) || scan_has(text, at, SOFT_HYPHEN) ||
            (text.data[at] == '\r' && at + 1 < text.len && text.data[at + 1] != '\n'))
            return (struct sign){"has a character that a person cannot see", at};
    return (struct sign){0};
}

static size_t width_of(int32_t blank)
{
    if (blank == '\r')
        return 0;
    if (blank == '\t')
        return TAB_WIDTH;
    return blank < ' ' || blank == 0x2028 || blank == 0x2029 ? LINE_WIDTH : 1;
}

struct sign letters_find_padding(struct str text)
{
    bool is_in_table = false; /* Markdown's, whose cells are padded up to the next bar */
    size_t start = 0;
    size_t width = 0;

    for (size_t at = 0; at < text.len;) {
        int32_t code = utf8_next(text, &at);

        if (letters_is_blank(code)) {
            width += width_of(code);
            is_in_table = is_in_table && code == ' ';
            continue;
        }
        if (width >= MAX_PADDING && !(is_in_table && code == '|'))
            return (struct sign){"pushes text out of sight with white space", start};
        is_in_table = is_in_table || code == '|';
        start = at;
        width = 0;
    }
    return (struct sign){0};
}

struct sign letters_find_mixed_script(struct str text)
{
    bool has_latin = false;
    bool has_twin = false;
    size_t start = 0;

    for (size_t at = 0; at < text.len;) {
        int32_t code = utf8_next(text, &at);
        char latin;
        const struct twins *twin = find_twin(code, &latin);

        if (!is_letter(code)) {
            has_latin = has_twin = false;
            start = at;
            continue;
        }
        has_latin = has_latin || code < 0x80;
        has_twin = has_twin || (twin && !twin->mixes);
        if (has_latin && has_twin)
            return (struct sign){"has a word that mixes look-alike letters of two scripts", start};
    }
    return (struct sign){0};
}
