#include "services/gateway/tools/search_words.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "common/base/utf8.h"

enum letter {
    LETTER_NONE,
    LETTER_SMALL, /* or a digit, or of a script without case */
    LETTER_CAPITAL,
    LETTER_UNSPACED,
};

/* Scripts in which spaces do not mark words. Korean joins its particles to them. */
static const struct {
    utf8proc_int32_t first, last;
} unspaced[] = {
    {0x0E00, 0x0EFF},   /* Thai, Lao */
    {0x1000, 0x109F},   /* Myanmar */
    {0x1780, 0x17FF},   /* Khmer */
    {0x3040, 0x9FFF},   /* kana, Han */
    {0xAC00, 0xD7AF},   /* Hangul */
    {0x20000, 0x323AF}, /* rarer Han */
};

struct splitter {
    struct arena *arena;
    struct search_word *words;
    size_t count;
    size_t max;
};

/* What `text` starts with, and its length in bytes. */
static enum letter letter_at(const char *text, size_t *len)
{
    utf8proc_int32_t code;
    utf8proc_ssize_t read = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
    utf8proc_category_t category = utf8proc_category(code);

    *len = read > 0 ? (size_t)read : 1;
    if (category == UTF8PROC_CATEGORY_LU)
        return LETTER_CAPITAL;
    if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO)
        return LETTER_NONE;
    for (size_t i = 0; i < COUNT_OF(unspaced) && code >= unspaced[i].first; i++)
        if (code <= unspaced[i].last)
            return LETTER_UNSPACED;
    return LETTER_SMALL;
}

static const char *skip(const char *text, enum letter wanted)
{
    size_t len;

    while (letter_at(text, &len) == wanted)
        text += len;
    return text;
}

static bool is_ascii(struct str text)
{
    for (size_t i = 0; i < text.len; i++)
        if ((unsigned char)text.data[i] >= 0x80)
            return false;
    return true;
}

static void add(struct splitter *s, const char *start, const char *end, enum search_word_kind kind)
{
    struct str text = {start, (size_t)(end - start)};
    struct search_word *word = &s->words[s->count];

    if (s->count == s->max)
        return;
    s->count++;
    *word = (struct search_word){.kind = kind};
    if (!is_ascii(text))
        text = str_of(utf8_fold(s->arena, text));
    text = utf8_prefix(text, sizeof(word->text) - 1);
    for (size_t i = 0; i < text.len; i++) {
        bool is_capital = text.data[i] >= 'A' && text.data[i] <= 'Z';

        word->text[i] = (char)(is_capital ? text.data[i] - 'A' + 'a' : text.data[i]);
        if (is_capital && word->capitals == i)
            word->capitals++;
    }
}

/* These two return where the run ends. */
static const char *add_spaced(struct splitter *s, const char *start)
{
    const char *part = start;
    size_t parts = 0;

    for (const char *end; (end = skip(skip(part, LETTER_CAPITAL), LETTER_SMALL)) > part; parts++) {
        add(s, part, end, WORD_PLAIN);
        part = end;
    }
    if (parts > 1)
        add(s, start, part, WORD_JOINED);
    return part;
}

static const char *add_unspaced(struct splitter *s, const char *at)
{
    const char *previous = NULL;

    for (size_t len; letter_at(at, &len) == LETTER_UNSPACED; previous = at, at += len) {
        add(s, at, at + len, WORD_PLAIN);
        if (previous)
            add(s, previous, at + len, WORD_PAIR);
    }
    return at;
}

/* One spelling for all the ways to encode a letter, and none of its accents. */
static const char *normalize(struct arena *arena, const char *text)
{
    utf8proc_uint8_t *normal = NULL;

    if (is_ascii(str_of(text)))
        return str_of(text).data;
    (void)utf8proc_map((const utf8proc_uint8_t *)text, 0, &normal,
                       UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPAT | UTF8PROC_COMPOSE |
                           UTF8PROC_IGNORE | UTF8PROC_STRIPMARK);
    return arena_own(arena, normal, free) ? (const char *)normal : "";
}

static bool starts_url(const char *text)
{
    return text_starts_with(text, "https://") || text_starts_with(text, "http://");
}

static const char *skip_url(const char *url)
{
    while (*url > ' ' && *url <= '~' && *url != ')')
        url++;
    return url;
}

size_t search_words(struct arena *arena, const char *text, struct search_word *out, size_t max)
{
    struct splitter s = {.arena = arena, .words = out, .max = max};
    const char *at = normalize(arena, text);

    while (*at && s.count < max) {
        size_t len;
        enum letter letter = letter_at(at, &len);

        if (letter == LETTER_NONE)
            at += len;
        else if (letter == LETTER_UNSPACED)
            at = add_unspaced(&s, at);
        else
            at = starts_url(at) ? skip_url(at) : add_spaced(&s, at);
    }
    return s.count;
}
