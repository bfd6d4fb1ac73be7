#include "common/json/regex.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/base/buf.h"

#define MAX_PATTERN_BYTES 8192
#define MAX_GROUP_DEPTH 32
#define MAX_REPEAT 65535
#define MAX_HEAP_KIB 32768 /* a repeated group keeps about 300 bytes for each repeat */
#define WORK_PER_SEARCH 150
#define WORK_PER_STEP 4
#define PATTERN_BYTES_PER_WEIGHT 32

struct regex {
    pcre2_code *code;
    int64_t weight; /* of one character: a long pattern may have a long class, or many groups */
    int64_t reach;  /* how far a step that then fails may read */
};

struct meter {
    int64_t *budget;
    int64_t weight;
    int64_t reach;
    size_t position;
};

/* ECMAScript's long names for Unicode's general categories, of which PCRE2 knows only the short. */
static const struct {
    const char *name, *code;
} categories[] = {
    {"Letter", "L"},
    {"Cased_Letter", "L&"},
    {"Uppercase_Letter", "Lu"},
    {"Lowercase_Letter", "Ll"},
    {"Titlecase_Letter", "Lt"},
    {"Modifier_Letter", "Lm"},
    {"Other_Letter", "Lo"},
    {"Mark", "M"},
    {"Nonspacing_Mark", "Mn"},
    {"Spacing_Mark", "Mc"},
    {"Enclosing_Mark", "Me"},
    {"Number", "N"},
    {"Decimal_Number", "Nd"},
    {"digit", "Nd"},
    {"Letter_Number", "Nl"},
    {"Other_Number", "No"},
    {"Punctuation", "P"},
    {"Connector_Punctuation", "Pc"},
    {"Dash_Punctuation", "Pd"},
    {"Open_Punctuation", "Ps"},
    {"Close_Punctuation", "Pe"},
    {"Initial_Punctuation", "Pi"},
    {"Final_Punctuation", "Pf"},
    {"Other_Punctuation", "Po"},
    {"Symbol", "S"},
    {"Math_Symbol", "Sm"},
    {"Currency_Symbol", "Sc"},
    {"Modifier_Symbol", "Sk"},
    {"Other_Symbol", "So"},
    {"Separator", "Z"},
    {"Space_Separator", "Zs"},
    {"Line_Separator", "Zl"},
    {"Paragraph_Separator", "Zp"},
    {"Other", "C"},
    {"Control", "Cc"},
    {"Format", "Cf"},
    {"Surrogate", "Cs"},
    {"Private_Use", "Co"},
    {"Unassigned", "Cn"},
};

static struct str short_name(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (str_is(name, categories[i].name))
            return str_of(categories[i].code);
    return name;
}

static const char *with_short_categories(struct arena *arena, const char *pattern)
{
    struct buf out = buf_new(arena);

    while (*pattern) {
        bool is_property = text_starts_with(pattern, "\\p{") || text_starts_with(pattern, "\\P{");
        size_t copied = is_property ? 3 : pattern[0] == '\\' && pattern[1] ? 2 : 1;
        struct str name = {pattern + copied, is_property ? strcspn(pattern + copied, "}") : 0};

        buf_add_str(&out, (struct str){pattern, copied});
        buf_add_str(&out, short_name(name));
        pattern = name.data + name.len;
    }
    return buf_text(&out);
}

/* Of the escape, such as \w or \p{L}, that stands for many characters here. 0 if there is none. */
static size_t class_escape_length(const char *text)
{
    if ((text_starts_with(text, "\\p{") || text_starts_with(text, "\\P{")) && strchr(text, '}'))
        return strcspn(text, "}") + 1;
    return text[0] == '\\' && text[1] && strchr("dDsSwW", text[1]) ? 2 : 0;
}

const char *regex_escape_hyphens(struct arena *arena, const char *pattern)
{
    struct buf out = buf_new(arena);
    bool is_in_class = false;
    bool follows_escape = false;
    bool is_first = false;

    while (*pattern) {
        size_t escape = class_escape_length(pattern);
        size_t copied = escape ? escape : pattern[0] == '\\' && pattern[1] ? 2 : 1;

        if (is_in_class && !is_first && pattern[0] == '-' && pattern[1] != ']' &&
            (follows_escape || class_escape_length(pattern + 1)))
            buf_add_char(&out, '\\');
        is_first = !is_in_class && *pattern == '[';
        copied += is_first && pattern[1] == '^';
        is_in_class = is_in_class ? *pattern != ']' : is_first;
        follows_escape = escape > 0;
        buf_add_str(&out, (struct str){pattern, copied});
        pattern += copied;
    }
    return buf_text(&out);
}

/* `a{5000}` may read 4,999 characters and fail, and a back reference any number. */
static int64_t reach_of(const pcre2_code *code, const char *pattern)
{
    uint32_t back_references = 0;
    int64_t reach = 0;
    int64_t count;

    pcre2_pattern_info(code, PCRE2_INFO_BACKREFMAX, &back_references);
    for (const char *c = pattern; (c = strchr(c, '{')); c++) {
        const char *digits = c + 1 + strspn(c + 1, " \t");

        if (str_to_int((struct str){digits, strspn(digits, "0123456789")}, MAX_REPEAT, &count) &&
            count > reach)
            reach = count;
    }
    return back_references ? INT64_MAX : reach;
}

static pcre2_code *compile(const char *pattern)
{
    /* The first four give `$`, \uXXXX, `[^]` and an unset group their ECMAScript meanings. */
    const uint32_t options = PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS |
                             PCRE2_MATCH_UNSET_BACKREF | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C |
                             PCRE2_AUTO_CALLOUT;
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    pcre2_code *code;
    PCRE2_SIZE offset;
    int problem;

    if (!context)
        return NULL;
    pcre2_set_parens_nest_limit(context, MAX_GROUP_DEPTH);
    pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALT_BSUX); /* \u{1F600} */
    code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &problem, &offset,
                         context);
    pcre2_compile_context_free(context);
    return code;
}

static void code_release(void *code)
{
    pcre2_code_free(code);
}

const struct regex *regex_compile(struct arena *arena, const char *pattern)
{
    struct regex *regex = ARENA_NEW(arena, struct regex);
    size_t length = strlen(pattern);

    if (!regex || length > MAX_PATTERN_BYTES)
        return NULL;
    regex->code = compile(with_short_categories(arena, regex_escape_hyphens(arena, pattern)));
    if (!regex->code || !arena_own(arena, regex->code, code_release))
        return NULL;
    regex->weight = 1 + (int64_t)length / PATTERN_BYTES_PER_WEIGHT;
    regex->reach = reach_of(regex->code, pattern);
    return regex;
}

size_t regex_size(const struct regex *regex)
{
    size_t size = 0;

    pcre2_pattern_info(regex->code, PCRE2_INFO_SIZE, &size);
    return size;
}

/* PCRE2's own match limit starts again at each position and does not count a run of characters, so
 * `a+b` is still quadratic under it. This is called at every step, and charges for distance. */
static int charge(pcre2_callout_block *step, void *data)
{
    struct meter *meter = data;
    int64_t moved = (int64_t)step->current_position - (int64_t)meter->position;

    meter->position = step->current_position;
    *meter->budget -=
        WORK_PER_STEP + meter->weight * (1 + meter->reach + (moved < 0 ? -moved : moved));
    return *meter->budget < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

bool regex_search(const struct regex *regex, struct arena *arena, struct str subject,
                  int64_t *budget)
{
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int64_t length = (int64_t)subject.len;
    struct meter meter = {budget, regex->weight, regex->reach < length ? regex->reach : length, 0};
    int result = PCRE2_ERROR_NOMEMORY;

    *budget -= WORK_PER_SEARCH + length;
    if (context && match && *budget >= 0) {
        pcre2_set_callout(context, charge, &meter);
        pcre2_set_heap_limit(context, MAX_HEAP_KIB);
        result = pcre2_match(regex->code, (PCRE2_SPTR)subject.data, subject.len, 0, PCRE2_NO_JIT,
                             match, context);
    }
    pcre2_match_data_free(match);
    pcre2_match_context_free(context);
    if (result == PCRE2_ERROR_NOMEMORY && *budget >= 0)
        arena_fail(arena);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        *budget = -1;
    return result >= 0;
}
