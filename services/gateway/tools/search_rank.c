#include "services/gateway/tools/search_rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_QUERY_WORDS 1000
#define SHORTEST_ABBREVIATION 3

/* BM25's k1 and b. */
#define SATURATION 1.5
#define LENGTH_EFFECT 0.4

/* What a match is worth that is not the word itself. */
#define SYNONYM_WEIGHT 0.7
#define ABBREVIATION_WEIGHT 0.8

static const double field_weights[SEARCH_FIELD_COUNT] = {
    [SEARCH_NAME] = 2,
    [SEARCH_TITLE] = 3,
    [SEARCH_TAGS] = 1,
    [SEARCH_PATH] = 1,
    [SEARCH_DESCRIPTION] = 0.7,
    [SEARCH_ARGUMENTS] = 0.5,
    [SEARCH_ARGUMENT_DESCRIPTIONS] = 0.3,
};

/* For a request that has every word of the heading. So "List orders" beats "List order refunds". */
static const double coverage_bonus[SEARCH_HEADING_COUNT] = {
    [SEARCH_NAME] = 0.7, [SEARCH_TITLE] = 1.5};

/* By what is asked for, and then by what the tool does. Verbs that we do not know, such as "merge"
 * or "refund", mostly change something. */
static const double action_bonus[ACTION_COUNT][ACTION_COUNT] = {
    [ACTION_READ] = {[ACTION_READ] = 0.4},
    [ACTION_CREATE] = {[ACTION_CREATE] = 0.4, [ACTION_OTHER] = 0.3},
    [ACTION_UPDATE] = {[ACTION_UPDATE] = 0.4, [ACTION_OTHER] = 0.4, [ACTION_CREATE] = 0.1},
    [ACTION_DELETE] = {[ACTION_DELETE] = 0.4},
    [ACTION_OTHER] =
        {[ACTION_CREATE] = 0.2, [ACTION_UPDATE] = 0.2, [ACTION_DELETE] = 0.2, [ACTION_OTHER] = 0.2},
};

struct tally {
    double sum;
    double for_word; /* the best of the current word's matches */
    uint32_t covered[SEARCH_HEADING_COUNT];
};

struct ranking {
    const struct search_index *index;
    const bool *visible;
    size_t visible_count;
    double mean_lengths[SEARCH_FIELD_COUNT];
    struct tally *tallies; /* one for each entry */
};

/* The postings of one term. */
struct run {
    const struct search_posting *start;
    const struct search_posting *end;
    double rarity; /* BM25's IDF */
};

static struct search_word word_of(const char *text)
{
    struct search_word word = {0};

    memcpy(word.text, text, strnlen(text, sizeof(word.text) - 1));
    return word;
}

/* Returns the number of words that are left. */
static size_t join_phrasal_verbs(struct search_word *words, size_t count)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        const char *verb = kept ? english_phrasal_verb(words[kept - 1].text, words[i].text) : NULL;

        if (verb)
            words[kept - 1] = word_of(verb);
        else
            words[kept++] = words[i];
    }
    return kept;
}

static void measure_visible(struct ranking *r)
{
    for (size_t i = 0; i < r->index->entry_count; i++) {
        if (!r->visible[i])
            continue;
        r->visible_count++;
        for (size_t field = 0; field < SEARCH_FIELD_COUNT; field++)
            r->mean_lengths[field] += r->index->entries[i].lengths[field];
    }
    for (size_t field = 0; field < SEARCH_FIELD_COUNT; field++)
        r->mean_lengths[field] = (r->mean_lengths[field] + 1) / (double)(r->visible_count + 1);
}

static bool is_posting(const struct ranking *r, const struct search_posting *posting)
{
    return posting < r->index->postings + r->index->posting_count;
}

static struct run run_of(const struct ranking *r, const char *term)
{
    struct run run = {.start = search_index_seek(r->index, term)};
    double holders = 0;

    for (run.end = run.start; is_posting(r, run.end) && !strcmp(run.end->term, term); run.end++)
        holders += r->visible[run.end->tool];
    run.rarity = log(((double)r->visible_count + 1) / (holders + 0.5));
    return run;
}

static double strength(const struct ranking *r, const struct search_posting *posting)
{
    const uint16_t *lengths = r->index->entries[posting->tool].lengths;
    double count = 0;

    for (size_t field = 0; field < SEARCH_FIELD_COUNT; field++)
        if (posting->counts[field])
            count += field_weights[field] * posting->counts[field] /
                     (1 - LENGTH_EFFECT + LENGTH_EFFECT * lengths[field] / r->mean_lengths[field]);
    return count / (count + SATURATION);
}

static void match_run(struct ranking *r, struct run run, double weight)
{
    for (const struct search_posting *posting = run.start; posting < run.end; posting++) {
        struct tally *tally = &r->tallies[posting->tool];

        if (!r->visible[posting->tool])
            continue;
        tally->for_word = fmax(tally->for_word, weight * run.rarity * strength(r, posting));
        for (size_t field = 0; field < SEARCH_HEADING_COUNT; field++)
            tally->covered[field] |= posting->places[field];
    }
}

/* "org" also finds "organization", but never counts for more than it would as itself. */
static void match_with_completions(struct ranking *r, struct search_word word)
{
    struct run own;

    english_stem(word.text);
    own = run_of(r, word.text);
    match_run(r, own, 1);
    if (strlen(word.text) < SHORTEST_ABBREVIATION)
        return;
    for (struct run run = own;
         is_posting(r, run.end) && text_starts_with(run.end->term, word.text);) {
        run = run_of(r, run.end->term);
        run.rarity = fmin(run.rarity, own.rarity);
        match_run(r, run, ABBREVIATION_WEIGHT);
    }
}

/* "PO" and "POs" find "purchase order". */
static void match_initials(struct ranking *r, const struct search_word *word)
{
    char term[SEARCH_MAX_INITIALS + 2] = {SEARCH_INITIALS_MARK};
    const char *rest = word->text + word->capitals;

    if (word->capitals < 2 || word->capitals > SEARCH_MAX_INITIALS ||
        (*rest && !text_equal(rest, "s")))
        return;
    memcpy(term + 1, word->text, word->capitals);
    match_run(r, run_of(r, term), ABBREVIATION_WEIGHT);
}

static void match_synonyms(struct ranking *r, const char *const *synonyms)
{
    for (; synonyms && *synonyms; synonyms++) {
        struct search_word word = word_of(*synonyms);

        english_stem(word.text);
        match_run(r, run_of(r, word.text), SYNONYM_WEIGHT);
    }
}

/* Returns whether any tool has the word, in any of its forms. */
static bool match_word(struct ranking *r, const struct search_word *word)
{
    bool is_found = false;

    if (!english_is_pronoun(word->text))
        match_with_completions(r, *word);
    match_initials(r, word);
    match_synonyms(r, english_synonyms(word->text));
    for (struct tally *tally = r->tallies; tally < r->tallies + r->index->entry_count; tally++) {
        is_found = is_found || tally->for_word > 0;
        tally->sum += tally->for_word;
        tally->for_word = 0;
    }
    return is_found;
}

static bool is_repeat(const struct search_word *words, const struct search_word *word)
{
    while (words < word && strcmp(words->text, word->text) != 0)
        words++;
    return words < word;
}

static bool names_a_subject(const char *word)
{
    return !english_is_pronoun(word) && !english_synonyms(word) &&
           english_action(word) == ACTION_OTHER;
}

/* False if the request has a subject and no tool has that: "get the weather" is not a request for
 * every tool that gets something. */
static bool match_words(struct ranking *r, const struct search_word *words, size_t count)
{
    bool has_subject = false;
    bool found_subject = false;

    for (const struct search_word *word = words; word < words + count; word++) {
        bool is_subject = names_a_subject(word->text);
        bool is_found;

        if (english_is_stop_word(word->text) || is_repeat(words, word))
            continue;
        is_found = match_word(r, word);
        has_subject = has_subject || is_subject;
        found_subject = found_subject || (is_subject && is_found);
    }
    return found_subject || !has_subject;
}

/* A word by itself is a subject, and asks for no change. */
static enum search_action action_asked(const struct search_word *words, size_t count)
{
    size_t verb = 0;

    while (verb < count && english_is_lead_in(words[verb].text))
        verb++;
    return verb + 1 < count ? english_action(words[verb].text) : ACTION_READ;
}

static double score(const struct search_entry *entry, const struct tally *tally,
                    enum search_action asked)
{
    double coverage = 1;

    for (size_t field = 0; field < SEARCH_HEADING_COUNT; field++)
        if (tally->covered[field])
            coverage += coverage_bonus[field] * __builtin_popcount(tally->covered[field]) /
                        entry->lengths[field];
    return tally->sum * coverage * (1 + action_bonus[asked][entry->action]);
}

static int compare_hits(const void *left, const void *right)
{
    const struct search_hit *a = left;
    const struct search_hit *b = right;
    int order = (a->score < b->score) - (a->score > b->score);

    return order ? order : strcmp(a->tool->name, b->tool->name);
}

const struct error *search_rank(struct arena *arena, const struct search_index *index,
                                const bool *visible, const char *query, struct search_hits *out)
{
    size_t room = strnlen(query, MAX_QUERY_WORDS / 2) * 2;
    struct search_word *words = ARENA_ARRAY(arena, struct search_word, room);
    struct ranking r = {.index = index,
                        .visible = visible,
                        .tallies = ARENA_ARRAY(arena, struct tally, index->entry_count)};
    const char *name = str_copy(arena, str_trim(str_of(query)));
    enum search_action asked;
    size_t word_count;
    bool is_answerable;

    *out = (struct search_hits){.hits = ARENA_ARRAY(arena, struct search_hit, index->entry_count)};
    if (!words || !r.tallies || !out->hits)
        return &error_no_memory;
    measure_visible(&r);
    word_count = join_phrasal_verbs(words, search_words(arena, query, words, room));
    is_answerable = match_words(&r, words, word_count);
    asked = action_asked(words, word_count);
    for (size_t i = 0; i < index->entry_count; i++) {
        const struct search_entry *entry = &index->entries[i];

        if (visible[i] && text_equal(entry->tool->name, name))
            out->hits[out->count++] = (struct search_hit){entry->tool, INFINITY};
        else if (is_answerable && r.tallies[i].sum > 0)
            out->hits[out->count++] =
                (struct search_hit){entry->tool, score(entry, &r.tallies[i], asked)};
    }
    qsort(out->hits, out->count, sizeof(*out->hits), compare_hits);
    return error_if_arena_failed(arena);
}
