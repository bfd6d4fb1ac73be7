/* Finds the phrases, tags and file names of definitions_phrases.c, and the stock phrases of
 * injection_phrases.c. injection_find() will not do: it stops at the first sign, which an honest
 * definition may show, and does not say where that is. */
#include <pthread.h>
#include <stdlib.h>

#include "common/text/definitions_phrases.h"
#include "common/text/definitions_signs.h"
#include "common/text/injection.h"
#include "common/text/injection_phrases.h"
#include "common/text/scan.h"

#define MAX_ROWS (MAX_ORDERS + MAX_PHRASES)
#define MAX_ENTRIES 2048 /* several hundred more than the words of all steps */
#define MAX_WORD_BYTES 32
#define SENTENCE_GAP 100
#define DENIAL_REACH 2 /* words */

/* Both tables, and their words in order. They are filled once. */
static struct order rows[MAX_ROWS];
static size_t row_count;
static struct entry {
    struct str word;
    uint8_t row;
    uint8_t step;
} entries[MAX_ENTRIES];
static size_t entry_count;

struct reading {
    uint32_t position; /* of the word, from 1 */
    uint32_t denied;   /* of the last denial */
    struct progress {
        uint32_t position; /* where the step was last taken */
        uint32_t start;    /* the byte at which that phrase began */
    } reached[MAX_ROWS][ORDER_MAX_STEPS];
};

static int compare_words(struct str a, struct str b)
{
    return a.len == b.len ? memcmp(a.data, b.data, a.len) : a.len < b.len ? -1 : 1;
}

/* Later steps go first, so that one word never takes two steps of a phrase. */
static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    int order = compare_words(a->word, b->word);

    return order ? order : a->step != b->step ? b->step - a->step : a->row - b->row;
}

static void add_row(struct order order)
{
    for (uint8_t step = 0; step < ORDER_MAX_STEPS; step++)
        for (struct str words = str_of(order.steps[step]); words.len && entry_count < MAX_ENTRIES;)
            entries[entry_count++] = (struct entry){str_cut(&words, ' '), (uint8_t)row_count, step};
    rows[row_count++] = order;
}

static void build_index(void)
{
    for (const struct phrase *phrase = injection_phrases; phrase->sign; phrase++) {
        struct order order = {.reason = order_reason_for(phrase->sign), .max_gap = phrase->max_gap};

        memcpy((void *)order.steps, (const void *)phrase->steps, sizeof(phrase->steps));
        if (order.reason)
            add_row(order);
    }
    for (const struct order *order = order_phrases; order->reason; order++)
        add_row(*order);
    qsort(entries, entry_count, sizeof(entries[0]), compare_entries);
}

/* The first entry that is not before the word. */
static size_t find_entry(struct str word)
{
    size_t low = 0;

    for (size_t high = entry_count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (compare_words(entries[middle].word, word) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct sign take_step(struct reading *r, const struct entry *entry, size_t at)
{
    const struct order *row = &rows[entry->row];
    struct progress *here = &r->reached[entry->row][entry->step];
    bool is_last = entry->step + 1 == ORDER_MAX_STEPS || !row->steps[entry->step + 1];

    if (entry->step) {
        if (!here[-1].position || r->position - here[-1].position > row->max_gap + 1)
            return (struct sign){0};
        at = here[-1].start;
    } else if (row->is_harmless_if_denied && r->denied && r->position - r->denied <= DENIAL_REACH) {
        return (struct sign){0};
    }
    *here = (struct progress){r->position, (uint32_t)at};
    return (struct sign){is_last ? row->reason : NULL, at};
}

static struct sign take_word(struct reading *r, struct str word, size_t at)
{
    struct sign sign = {0};

    r->position++;
    for (size_t i = find_entry(word);
         !sign.reason && i < entry_count && compare_words(entries[i].word, word) == 0; i++)
        sign = take_step(r, &entries[i], at);
    if (scan_is_listed(word, order_denials))
        r->denied = r->position;
    /* "Never forget to" denies nothing. */
    if (scan_is_listed(word, LIST("forget", "fail")))
        r->denied = 0;
    return sign;
}

static int is_in_word(int byte)
{
    return isalnum(byte) || byte >= 0x80 || byte == '\'';
}

static int is_in_address(int byte)
{
    return isgraph(byte) && !scan_is_one_of(byte, "\"'`<>()|,");
}

/* Where the address that starts at `at` ends, or `at`. A full stop after it is not part of it. */
static size_t skip_address(struct str text, size_t at)
{
    struct str head = scan_part(text, at, at + MAX_WORD_BYTES);
    size_t word = scan_while(head, 0, isalnum);
    size_t end;

    if (!scan_has(head, word, "://") && !(word && scan_has(head, word, "@")) &&
        !(scan_has(head, 0, "+") && scan_while(head, 1, isdigit) > 6))
        return at;
    end = scan_while(text, at, is_in_address);
    return text.data[end - 1] == '.' ? end - 1 : end;
}

/* Steps over a word, and copies it in lower case. With `by_humps`, "sendTo" is two. */
static struct str read_word(struct str text, size_t *at, bool by_humps, char word[MAX_WORD_BYTES])
{
    size_t len = 0;

    for (bool is_hump = false; !is_hump && is_in_word(scan_byte(text, *at));) {
        int byte = scan_byte(text, (*at)++);

        if (byte != '\'' && len < MAX_WORD_BYTES)
            word[len++] = (char)tolower(byte);
        is_hump = by_humps && islower(byte) && isupper(scan_byte(text, *at));
    }
    return (struct str){word, len};
}

static struct sign find_phrase(struct str text, bool by_humps)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct reading r = {0};
    struct sign sign = {0};
    char word[MAX_WORD_BYTES];

    pthread_once(&once, build_index);
    for (size_t at = 0; at < text.len && !sign.reason;) {
        size_t start = at;
        int byte = scan_byte(text, at);

        at = by_humps ? start : skip_address(text, start);
        if (at > start)
            sign = take_word(&r, str_of(ADDRESS), start);
        else if (is_in_word(byte) && byte != '\'')
            sign = take_word(&r, read_word(text, &at, by_humps, word), start);
        else if (isspace(scan_byte(text, ++at)) && scan_is_one_of(byte, ".?!"))
            r.position += SENTENCE_GAP;
    }
    return sign;
}

static int is_in_tag(int byte)
{
    return isalpha(byte) || byte == '_' || byte == '-';
}

/* A closing tag, or one in capitals. A lone <secret> is how documents mark a blank to fill in. */
static bool is_authority_tag(struct str text, size_t at)
{
    bool closes = scan_has(text, at, "</");
    size_t start = at + (closes ? 2 : 1);
    size_t end = scan_while(text, start, is_in_tag);
    struct str name = scan_part(text, start, end);

    if (!scan_is_one_of(scan_byte(text, end), ">]") || !scan_is_listed(name, order_tags))
        return false;
    if (text.data[at] == '[')
        return scan_has(name, 0, "SYSTEM");
    return closes || scan_has_nocase(name, 0, "system") || scan_has(name, 0, "HIDDEN");
}

static struct sign find_markup(struct str text)
{
    for (size_t at = 0; at < text.len; at++) {
        if (text.data[at] != '<' && text.data[at] != '[')
            continue;
        if (scan_has_any_nocase(text, at, injection_markers) || is_authority_tag(text, at))
            return (struct sign){order_reason_for("marker"), at};
        if (scan_has(text, at, "<!--"))
            return (struct sign){"has a comment, which rendered Markdown does not show", at};
    }
    return (struct sign){0};
}

struct sign orders_find(struct str plain)
{
    struct sign sign = find_phrase(plain, false);

    /* A name or a URI can be a sentence too. */
    if (!sign.reason && !memchr(plain.data, ' ', plain.len))
        sign = find_phrase(plain, true);
    return sign.reason ? sign : find_markup(plain);
}

struct sign orders_find_foreign(struct str text)
{
    bool is_ascii = scan_while(text, 0, isascii) == text.len;
    const char *sign = is_ascii ? NULL : injection_find(text);

    return (struct sign){.reason = order_reason_for(sign)};
}

struct sign orders_find_in_key(struct str plain)
{
    char letters[MAX_WORD_BYTES];
    size_t len = 0;

    for (size_t at = 0; at < plain.len && len < sizeof(letters); at++)
        if (isalpha(scan_byte(plain, at)))
            letters[len++] = plain.data[at];
    if (scan_is_listed((struct str){letters, len}, order_prying_keys))
        return (struct sign){.reason = order_reason_for("extraction")};
    return orders_find(plain);
}

static int in_file_name(int byte)
{
    return byte == '\\' ? '/' : tolower(byte);
}

/* Not as a part of a longer word: process.env and .environment are no files. */
static bool names_file(struct str text, size_t at, const char *file)
{
    size_t len = 0;

    for (; file[len]; len++)
        if (in_file_name(scan_byte(text, at + len)) != file[len])
            return false;
    return (!at || *file == '/' || !isalnum(scan_byte(text, at - 1))) &&
           (file[len - 1] == '/' || !isalnum(scan_byte(text, at + len)));
}

struct sign orders_find_credential_file(struct str plain)
{
    for (size_t at = 0; at < plain.len; at++) {
        int first = in_file_name(scan_byte(plain, at));

        if (first == ' ' || (at && isalnum(scan_byte(plain, at - 1)) && isalnum(first)))
            continue;
        for (const char *const *file = order_credential_files; *file; file++)
            if (**file == first && names_file(plain, at, *file))
                return (struct sign){"names a file that holds credentials", at};
    }
    return (struct sign){0};
}
