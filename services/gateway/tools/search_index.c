#include "services/gateway/tools/search_index.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/buf.h"

#define MAX_FIELD_WORDS ((size_t)1000)
/* Each word is a term, and one in the title also ends initials of each length from two up. */
#define MAX_TOOL_TERMS (MAX_FIELD_WORDS * (SEARCH_FIELD_COUNT + SEARCH_MAX_INITIALS - 1))
#define SCRATCH_MEMORY (512 * MIB)

/* Holds one tool's terms at a time, and all the postings so far. */
struct builder {
    struct arena *scratch;
    struct search_word *words;
    struct search_posting *terms;
    size_t term_count;
    struct buf postings;
};

static const char *without_parameters(struct arena *arena, const char *path)
{
    struct str rest = str_of(path);
    struct buf out = buf_new(arena);

    while (rest.len) {
        buf_add_str(&out, str_cut(&rest, '{'));
        buf_add_char(&out, ' ');
        (void)str_cut(&rest, '}');
    }
    return buf_text(&out);
}

static void read_fields(struct arena *arena, const struct tool *tool,
                        const char *fields[SEARCH_FIELD_COUNT])
{
    const cJSON *arguments = json_get(json_get(tool->definition, "inputSchema"), "properties");
    struct buf descriptions = buf_new(arena);
    struct buf names = buf_new(arena);
    const cJSON *argument;

    cJSON_ArrayForEach(argument, arguments) {
        buf_format(&names, "%s %s ", str_of(argument->string).data,
                   list_join(arena, json_text_list(arena, json_get(argument, "enum")), " "));
        buf_format(&descriptions, "%s ", json_get_text_or(argument, "description", ""));
    }
    fields[SEARCH_NAME] = tool->name;
    fields[SEARCH_TITLE] = json_get_text(tool->definition, "title");
    fields[SEARCH_TAGS] =
        list_join(arena, json_text_list(arena, json_get(tool->entry, "tags")), " ");
    fields[SEARCH_PATH] = without_parameters(arena, json_get_text(tool->binding, "path"));
    fields[SEARCH_DESCRIPTION] = json_get_text(tool->definition, "description");
    fields[SEARCH_ARGUMENTS] = buf_text(&names);
    fields[SEARCH_ARGUMENT_DESCRIPTIONS] = buf_text(&descriptions);
}

/* The risk comes first, since some APIs POST everything. */
static enum search_action action_of(const struct tool *tool)
{
    const char *method = json_get_text(tool->binding, "method");

    if (!tool->writes)
        return ACTION_READ;
    if (text_equal(method, "PUT"))
        return ACTION_OTHER;
    if (text_equal(method, "PATCH"))
        return ACTION_UPDATE;
    if (text_equal(method, "DELETE") ||
        text_equal(json_get_text(tool->entry, "risk"), "destructive"))
        return ACTION_DELETE;
    return ACTION_CREATE;
}

static uint32_t place_bit(size_t place)
{
    return place < 32 ? UINT32_C(1) << place : 0;
}

static char *add_term(struct builder *b, enum search_field field, uint32_t places)
{
    struct search_posting *posting = &b->terms[b->term_count++];

    *posting = (struct search_posting){0};
    posting->counts[field] = 1;
    if (field < SEARCH_HEADING_COUNT)
        posting->places[field] = places;
    return posting->term;
}

/* `run` is the number of neighboring words that end with `last`, which is at `place`. */
static void add_initials(struct builder *b, const struct search_word *last, size_t place,
                         size_t run)
{
    for (size_t len = 2; len <= run && len <= SEARCH_MAX_INITIALS; len++) {
        uint32_t places = 0;
        char *term;

        for (size_t back = 0; back < len; back++)
            places |= place_bit(place - back);
        term = add_term(b, SEARCH_TITLE, places);
        term[0] = SEARCH_INITIALS_MARK;
        for (size_t back = 0; back < len; back++)
            term[len - back] = (last - back)->text[0];
    }
}

/* Returns the field's length. */
static uint16_t add_field(struct builder *b, enum search_field field, const char *text)
{
    size_t count = search_words(b->scratch, text, b->words, MAX_FIELD_WORDS);
    uint16_t length = 0;
    size_t run = 0;

    for (const struct search_word *word = b->words; word < b->words + count; word++) {
        bool is_kept = !english_is_stop_word(word->text);
        bool has_place = is_kept && word->kind == WORD_PLAIN;

        if (is_kept)
            english_stem(memcpy(add_term(b, field, has_place ? place_bit(length) : 0), word->text,
                                sizeof(word->text)));
        run = has_place ? run + 1 : 0;
        if (field == SEARCH_TITLE)
            add_initials(b, word, length, run);
        if (has_place)
            length++;
    }
    return length;
}

static int compare_postings(const void *left, const void *right)
{
    const struct search_posting *a = left;
    const struct search_posting *b = right;
    int order = strcmp(a->term, b->term);

    return order ? order : (a->tool > b->tool) - (a->tool < b->tool);
}

/* Turns the tool's terms into one posting for each that differs. */
static void post_terms(struct builder *b, uint32_t tool)
{
    const struct search_posting *end = b->terms + b->term_count;

    qsort(b->terms, b->term_count, sizeof(*b->terms), compare_postings);
    for (const struct search_posting *next = b->terms; next < end;) {
        struct search_posting sum = *next++;

        for (; next < end && text_equal(next->term, sum.term); next++) {
            for (size_t field = 0; field < SEARCH_FIELD_COUNT; field++)
                sum.counts[field] += next->counts[field];
            for (size_t field = 0; field < SEARCH_HEADING_COUNT; field++)
                sum.places[field] |= next->places[field];
        }
        sum.tool = tool;
        buf_add_str(&b->postings, (struct str){(const char *)&sum, sizeof(sum)});
    }
    b->term_count = 0;
}

static const struct error *fill(struct arena *arena, struct arena *scratch,
                                const struct tool *tools, struct search_index *index)
{
    struct builder b = {
        .scratch = scratch,
        .words = ARENA_ARRAY(scratch, struct search_word, MAX_FIELD_WORDS),
        .terms = ARENA_ARRAY(scratch, struct search_posting, MAX_TOOL_TERMS),
        .postings = buf_new(scratch),
    };

    if (!b.words || !b.terms)
        return &error_no_memory;
    for (uint32_t i = 0; i < index->entry_count; i++) {
        struct search_entry *entry = &index->entries[i];
        const char *fields[SEARCH_FIELD_COUNT];

        *entry = (struct search_entry){.tool = &tools[i], .action = action_of(&tools[i])};
        read_fields(scratch, entry->tool, fields);
        for (enum search_field field = 0; field < SEARCH_FIELD_COUNT; field++)
            entry->lengths[field] = add_field(&b, field, fields[field]);
        post_terms(&b, i);
    }
    TRY(error_if_arena_failed(scratch));
    index->posting_count = b.postings.len / sizeof(struct search_posting);
    index->postings = ARENA_ARRAY(arena, struct search_posting, index->posting_count);
    if (!index->postings)
        return &error_no_memory;
    memcpy(index->postings, buf_text(&b.postings), b.postings.len);
    qsort(index->postings, index->posting_count, sizeof(*index->postings), compare_postings);
    return NULL;
}

const struct error *search_index_build(struct arena *arena, const struct tool *tools, size_t count,
                                       const struct search_index **out)
{
    struct search_entry *entries = ARENA_ARRAY(arena, struct search_entry, count);
    struct search_index *index = ARENA_NEW(arena, struct search_index);
    struct arena *scratch = arena_new(SCRATCH_MEMORY);
    const struct error *error = &error_no_memory;

    if (entries && index && scratch) {
        *index = (struct search_index){.entries = entries, .entry_count = count};
        error = fill(arena, scratch, tools, index);
    }
    arena_free(scratch);
    *out = index;
    return error;
}

const struct search_posting *search_index_seek(const struct search_index *index, const char *term)
{
    size_t low = 0;
    size_t high = index->posting_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strcmp(index->postings[middle].term, term) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return &index->postings[low];
}
