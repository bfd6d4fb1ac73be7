/* Compares tools' names word by word, to tell the honest neighbours from the look-alikes. */
#include "common/text/definitions_signs.h"
#include "common/text/scan.h"

#define MAX_SHORT_WORD_BYTES 3

/* Words of tools' names that are one edit from another of them. */
static const char *const common_words[] = {
    "list",  "last",  "pull",  "poll",  "post",  "host",  "cost",  "port", "sort", "edit",
    "exit",  "note",  "node",  "mode",  "code",  "move",  "file",  "fill", "kill", "read",
    "lead",  "load",  "head",  "text",  "test",  "next",  "data",  "date", "rate", "rule",
    "role",  "link",  "line",  "lint",  "like",  "chat",  "chart", "card", "cart", "lock",
    "block", "state", "stats", "stage", "mail",  "email", "task",  "ask",  "page", "pane",
    "plan",  "play",  "batch", "patch", "watch", "match", NULL,
};

/* Steps over the next word of a name. It is empty at the end. */
static struct str next_word(struct str name, size_t *at)
{
    size_t start;

    while (*at < name.len && ispunct(scan_byte(name, *at)))
        ++*at;
    for (start = *at; *at < name.len && !ispunct(scan_byte(name, *at)); ++*at)
        if (*at > start && islower(scan_byte(name, *at - 1)) && isupper(scan_byte(name, *at)))
            break;
    return scan_part(name, start, *at);
}

static bool starts_alike(struct str a, struct str b, size_t len)
{
    return a.len >= len && b.len >= len && strncasecmp(a.data, b.data, len) == 0;
}

static bool are_same(struct str a, struct str b)
{
    return a.len == b.len && starts_alike(a, b, a.len);
}

/* As issue and issues, create and created, get and set, list and last, or step1 and step2. */
static bool are_sibling_words(struct str a, struct str b)
{
    struct str longer = a.len > b.len ? a : b;
    size_t stem = scan_while(a, 0, isalpha);

    if (!a.len || !b.len)
        return false;
    if (a.len != b.len && starts_alike(a, b, longer.len - 1) &&
        scan_is_one_of(tolower(scan_byte(longer, longer.len - 1)), "sdr"))
        return tolower(longer.data[longer.len - 1]) != tolower(longer.data[longer.len - 2]);
    if (stem < a.len && stem < b.len && starts_alike(a, b, stem))
        return scan_while(a, stem, isdigit) == a.len && scan_while(b, stem, isdigit) == b.len;
    return longer.len <= MAX_SHORT_WORD_BYTES ||
           (scan_is_listed(a, common_words) && scan_is_listed(b, common_words));
}

/* Whether each pair of their words is the same, or passes the test. */
static bool words_match(const char *a, const char *b, bool (*test)(struct str, struct str))
{
    struct str names[] = {str_of(a), str_of(b)};

    for (size_t at[] = {0, 0}; at[0] < names[0].len || at[1] < names[1].len;) {
        struct str one = next_word(names[0], &at[0]);
        struct str other = next_word(names[1], &at[1]);

        if (!are_same(one, other) && !test(one, other))
            return false;
    }
    return true;
}

bool words_are_same(const char *a, const char *b)
{
    return words_match(a, b, are_same);
}

bool words_are_siblings(const char *a, const char *b)
{
    return words_match(a, b, are_sibling_words);
}
