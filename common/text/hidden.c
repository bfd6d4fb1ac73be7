#include "common/text/hidden.h"

#include <utf8proc.h>

#include "common/base/utf8.h"
#include "common/text/scan.h"

#define BLACK_FLAG 0x1F3F4
#define TAG_BASE 0xE0000
#define TEXT_STYLE 0xFE0E
#define EMOJI_STYLE 0xFE0F
/* Spelling takes two at most, such as a non-joiner and then a direction mark. */
#define MAX_SPELLING_RUN 2

struct range {
    int32_t first;
    int32_t last;
};

/* Each is in order. */
static const struct range invisible[] = {
    {0x00AD, 0x00AD},   {0x034F, 0x034F},   {0x061C, 0x061C}, {0x115F, 0x1160}, {0x17B4, 0x17B5},
    {0x180B, 0x180F},   {0x200B, 0x200F},   {0x202A, 0x202E}, {0x2060, 0x206F}, {0x3164, 0x3164},
    {0xFE00, 0xFE0F},   {0xFEFF, 0xFEFF},   {0xFFA0, 0xFFA0}, {0xFFF0, 0xFFFB}, {0x1BCA0, 0x1BCA3},
    {0x1D173, 0x1D17A}, {0xE0000, 0xE0FFF},
};
/* Hebrew to Sinhala, Tibetan and Myanmar, Khmer and Mongolian, and their smaller kin. */
static const struct range scripts_with_joiners[] = {
    {0x0590, 0x109F}, {0x1700, 0x1CFF}, {0x2D30, 0x2D7F},   {0xA800, 0xABFF},
    {0xFB1D, 0xFDFF}, {0xFE70, 0xFEFC}, {0x10A00, 0x11FFF}, {0x1E900, 0x1E95F},
};
/* Thai, Lao, Tibetan, Myanmar, Khmer, the Tai scripts, Balinese, Javanese, Chinese and Japanese. */
static const struct range scripts_without_spaces[] = {
    {0x0E00, 0x109F}, {0x1780, 0x17FF}, {0x1950, 0x1B7F},
    {0x3000, 0x30FF}, {0x3400, 0x9FFF}, {0xA980, 0xAADF},
};
static const struct range ideographs[] = {{0x3400, 0x9FFF}, {0xF900, 0xFAFF}, {0x20000, 0x3FFFF}};
static const struct range jamo[] = {{0x1100, 0x11FF}, {0xA960, 0xA97F}, {0xD7B0, 0xD7FF}};
static const struct range mongolian[] = {{0x1800, 0x18AF}};

static bool is_within(int32_t code, const struct range *ranges, size_t count)
{
    for (size_t i = 0; i < count && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return true;
    return false;
}

#define IS_IN(code, ranges) is_within(code, ranges, COUNT_OF(ranges))
#define TOUCHES(gap, ranges) (IS_IN((gap).before, ranges) || IS_IN((gap).after, ranges))

/* The visible characters on either side of a run of invisible ones; 0 at an end of the text. */
struct gap {
    int32_t before;
    int32_t after;
};

struct search {
    struct str text;
    struct cuts *cuts;
    enum {
        DIRECTION_UNKNOWN,
        ALL_LEFT_TO_RIGHT,
        SOME_RIGHT_TO_LEFT
    } direction;
};

bool hidden_is_invisible(int32_t code)
{
    return IS_IN(code, invisible);
}

static bool is_hidden(int32_t code)
{
    if (code < 0xA0)
        return code >= 0x7F || (code < ' ' && !scan_is_one_of(code, "\t\r\n"));
    return hidden_is_invisible(code);
}

/* The range takes in the skin tones, and emoji that are newer than the library. */
static bool is_emoji(int32_t code)
{
    return (code >= 0x1F000 && code <= 0x1FAFF) ||
           utf8proc_get_property(code)->boundclass == UTF8PROC_BOUNDCLASS_EXTENDED_PICTOGRAPHIC;
}

static bool is_ascii_letter(int32_t code)
{
    return code < 0x80 && isalpha(code);
}

static bool is_letter(int32_t code)
{
    return utf8proc_category(code) >= UTF8PROC_CATEGORY_LU &&
           utf8proc_category(code) <= UTF8PROC_CATEGORY_MC;
}

/* Reads the text once at most, and only if it has a direction mark. */
static bool has_right_to_left_letter(struct search *s)
{
    if (s->direction == DIRECTION_UNKNOWN) {
        s->direction = ALL_LEFT_TO_RIGHT;
        for (size_t at = 0; at < s->text.len && s->direction == ALL_LEFT_TO_RIGHT;) {
            int32_t code = utf8_next(s->text, &at);
            int bidi = utf8proc_get_property(code)->bidi_class;

            if ((bidi == UTF8PROC_BIDI_CLASS_R || bidi == UTF8PROC_BIDI_CLASS_AL) &&
                is_letter(code))
                s->direction = SOME_RIGHT_TO_LEFT;
        }
    }
    return s->direction == SOME_RIGHT_TO_LEFT;
}

/* Whether a variation selector can choose a form of `base`. */
static bool selects(int32_t code, int32_t base)
{
    if (code == TEXT_STYLE || code == EMOJI_STYLE)
        return base < 0x80 ? scan_is_one_of(base, "#*0123456789")
                           : is_emoji(base) || (base >= 0x2000 && !is_letter(base));
    if (code >= 0xFE00 && code < TEXT_STYLE)
        return base >= 0x1000 && (base < 0x1F000 || base > 0x1FAFF);
    return code >= 0xE0100 && code <= 0xE01EF && IS_IN(base, ideographs);
}

static bool spells(struct search *s, int32_t code, struct gap gap)
{
    switch (code) {
    case 0x200D: /* joiner */
        return TOUCHES(gap, scripts_with_joiners) || (is_emoji(gap.before) && is_emoji(gap.after));
    case 0x200C: /* non-joiner */
        return TOUCHES(gap, scripts_with_joiners);
    case 0x200B: /* a place to break a line, and a place not to */
    case 0x2060:
        return TOUCHES(gap, scripts_without_spaces);
    case 0x061C: /* direction marks, which also go round numbers and punctuation */
    case 0x200E:
    case 0x200F:
        return (!is_ascii_letter(gap.before) || !is_ascii_letter(gap.after)) &&
               has_right_to_left_letter(s);
    case 0x00AD: /* soft hyphen */
        return is_letter(gap.before) && is_letter(gap.after);
    case 0x034F: /* keeps combining marks in their order */
        return utf8proc_category(gap.after) == UTF8PROC_CATEGORY_MN;
    case 0x115F: /* stand in for the missing parts of a Hangul syllable */
    case 0x1160:
        return TOUCHES(gap, jamo);
    default:
        return IS_IN(code, mongolian) && TOUCHES(gap, mongolian);
    }
}

/* The only tag sequences that are drawn. Any other is a black flag with text behind it. */
static size_t skip_flag_tags(struct str text, size_t start)
{
    static const char *const regions[] = {"gbeng\x7F", "gbsct\x7F", "gbwls\x7F"};

    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        const char *letter = regions[i];
        size_t at = start;

        while (*letter && utf8_next(text, &at) == TAG_BASE + *letter)
            letter++;
        if (!*letter)
            return at;
    }
    return start;
}

/* Steps over what belongs to the visible character before `start`. */
static size_t skip_attached(struct str text, size_t start, int32_t base)
{
    size_t end = start;

    if (selects(utf8_next(text, &end), base))
        return end;
    return base == BLACK_FLAG ? skip_flag_tags(text, start) : start;
}

/* Returns where the run ends. */
static size_t judge_run(struct search *s, size_t start, int32_t before)
{
    struct gap gap = {.before = before};
    size_t length = 0;
    size_t end = start;

    for (size_t at = start; at < s->text.len; end = at, length++) {
        int32_t code = utf8_next(s->text, &at);

        if (!is_hidden(code)) {
            gap.after = code;
            break;
        }
    }
    if (length > MAX_SPELLING_RUN) {
        cuts_add(s->cuts, start, end);
        return end;
    }
    for (size_t at = start; at < end; start = at)
        if (!spells(s, utf8_next(s->text, &at), gap))
            cuts_add(s->cuts, start, at);
    return end;
}

void hidden_find(struct str text, struct cuts *cuts)
{
    struct search s = {.text = text, .cuts = cuts};
    int32_t visible = 0;

    for (size_t at = 0; at < text.len;) {
        size_t start = at;
        int32_t code;

        at = scan_printable(text, at);
        code = at > start ? scan_byte(text, at - 1) : utf8_next(text, &at);
        if (is_hidden(code))
            at = judge_run(&s, skip_attached(text, start, visible), visible);
        else
            visible = code;
    }
}
