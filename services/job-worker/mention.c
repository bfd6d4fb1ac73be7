#include "services/job-worker/mention.h"

#include <utf8proc.h>

#include "services/job-worker/fold.h"

#define BUCKETS 1024

struct name {
    struct name *next; /* in its bucket */
    struct folded folded;
    uint64_t brand_bit;
};

/* Names are filed by their first two letters, so one pass over a text finds them all. */
struct mentions {
    struct arena *arena;
    struct name *buckets[BUCKETS];
    struct name *single_letters;
    struct folded text;
};

static bool is_between(wchar_t code, int first_category, int last_category)
{
    int category = (int)utf8proc_category((utf8proc_int32_t)code);

    return category >= first_category && category <= last_category;
}

static bool is_mark(wchar_t code)
{
    return is_between(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

/* Letters, marks and digits. Wide letters are the exception: Chinese, Japanese and Korean put no
 * space after a name. Nor does the underscore count, which is emphasis in Markdown. */
static bool joins_words(wchar_t code)
{
    return is_mark(code) || (is_between(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_ND) &&
                             utf8proc_charwidth((utf8proc_int32_t)code) != 2);
}

static bool starts_word(const wchar_t *text, const wchar_t *at)
{
    while (at > text && is_mark(at[-1]))
        at--;
    return at == text || !joins_words(at[-1]);
}

/* "C++" and "C#" are other names than "C", but "Acme+Globex" is two names. */
static bool ends_word(const wchar_t *next)
{
    if (*next == '+' || *next == '#')
        return is_between(next[1], UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
    return !joins_words(*next);
}

static bool is_ascii_letter(wchar_t folded_code)
{
    return (unsigned)(folded_code - 'a') <= 'z' - 'a';
}

static size_t bucket_of(wchar_t first, wchar_t second)
{
    return ((size_t)first * 31 + (size_t)second) % BUCKETS;
}

struct mentions *mentions_new(struct arena *arena)
{
    struct mentions *mentions = ARENA_NEW(arena, struct mentions);

    if (mentions)
        mentions->arena = arena;
    return mentions;
}

static const struct error *file_under(struct mentions *mentions, struct name **list,
                                      struct name name)
{
    struct name *filed = ARENA_NEW(mentions->arena, struct name);

    if (!filed)
        return &error_no_memory;
    *filed = name;
    filed->next = *list;
    *list = filed;
    return NULL;
}

const struct error *mentions_add_name(struct mentions *mentions, size_t brand, const char *name)
{
    struct name entry = {.brand_bit = UINT64_C(1) << brand};

    TRY(fold(mentions->arena, str_of(name), &entry.folded));
    if (entry.folded.len > 1)
        return file_under(
            mentions, &mentions->buckets[bucket_of(entry.folded.codes[0], entry.folded.codes[1])],
            entry);
    if (entry.folded.len == 1)
        return file_under(mentions, &mentions->single_letters, entry);
    return NULL;
}

static uint64_t brands_at(const struct name *name, const struct folded *text, size_t at)
{
    const wchar_t *here = text->codes + at;
    uint64_t brands = 0;

    for (; name; name = name->next)
        if (name->folded.len <= text->len - at &&
            here[name->folded.len - 1] == name->folded.codes[name->folded.len - 1] &&
            wmemcmp(here, name->folded.codes, name->folded.len) == 0 &&
            starts_word(text->codes, here) && ends_word(here + name->folded.len))
            brands |= name->brand_bit;
    return brands;
}

const struct error *mentions_find(struct mentions *mentions, struct str text, uint64_t *brands)
{
    const struct folded *folded = &mentions->text;
    wchar_t previous = ' ';
    uint64_t found = 0;

    TRY(fold(mentions->arena, text, &mentions->text));
    for (size_t at = 0; at < folded->len; at++) {
        const wchar_t *here = folded->codes + at;
        const struct name *names = mentions->buckets[bucket_of(here[0], here[1])];

        /* One branch, and seldom taken: mispredicted ones would be most of a report's time. */
        if ((names != NULL) & !is_ascii_letter(previous))
            found |= brands_at(names, folded, at);
        previous = *here;
    }
    for (size_t at = 0; mentions->single_letters && at < folded->len; at++)
        found |= brands_at(mentions->single_letters, folded, at);
    *brands = found;
    return NULL;
}
