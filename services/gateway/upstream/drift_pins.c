#include "services/gateway/upstream/drift_pins.h"

#include <stdlib.h>
#include <string.h>

#define INSTRUCTIONS "instructions" /* their noun, their name, and their key in the lock */

const char *pinned_noun(int kind)
{
    return kind == PINNED_INSTRUCTIONS ? INSTRUCTIONS : mcp_kinds[kind].noun;
}

int pinned_kind(const char *noun)
{
    for (int kind = 0; kind <= PINNED_INSTRUCTIONS; kind++)
        if (text_equal(noun, pinned_noun(kind)))
            return kind;
    return -1;
}

static int compare(const void *first, const void *second)
{
    const struct pinned *a = first;
    const struct pinned *b = second;

    return a->kind == b->kind ? strcmp(a->name, b->name) : a->kind - b->kind;
}

static const char *bound_text(const cJSON *entry, const char *key)
{
    return json_get_text_or(json_get(entry, "binding"), key, "");
}

static void add(struct pins *pins, int kind, const char *name, const cJSON *entry)
{
    pins->items[pins->count++] = (struct pinned){kind, name, bound_text(entry, "pin"), entry};
    pins->kinds |= MCP_KIND_BIT(kind);
}

const struct error *pins_load(struct arena *arena, const cJSON *locked, struct pins *out)
{
    const cJSON *instructions = json_get(locked, INSTRUCTIONS);
    size_t room = 1;

    for (int kind = 0; kind < MCP_KIND_COUNT; kind++)
        room += json_count(json_get(locked, mcp_kinds[kind].section));
    *out = (struct pins){.items = ARENA_ARRAY(arena, struct pinned, room)};
    if (!out->items)
        return &error_no_memory;
    for (int kind = 0; kind < MCP_KIND_COUNT; kind++) {
        const cJSON *entries = json_get(locked, mcp_kinds[kind].section);
        const cJSON *entry;

        cJSON_ArrayForEach(entry, entries)
            add(out, kind, bound_text(entry, "name"), entry);
    }
    if (instructions)
        add(out, PINNED_INSTRUCTIONS, INSTRUCTIONS, instructions);
    qsort(out->items, out->count, sizeof(struct pinned), compare);
    return NULL;
}

const struct pinned *pins_find(const struct pins *pins, int kind, const char *name)
{
    return name ? bsearch(&(struct pinned){.kind = kind, .name = name}, pins->items, pins->count,
                          sizeof(struct pinned), compare)
                : NULL;
}

const struct pinned *pins_find_entry(const struct pins *pins, const cJSON *entry)
{
    const char *name = bound_text(entry, "name");

    for (int kind = 0; kind < MCP_KIND_COUNT; kind++) {
        const struct pinned *item = pins_find(pins, kind, name);

        if (item && item->entry == entry)
            return item;
    }
    return NULL;
}

static void take(const struct pins *pins, struct arena *arena, const struct pinned *item,
                 const cJSON *definition, struct comparison *out)
{
    const char **found;

    if (!item) {
        out->unlocked++;
        return;
    }
    found = &out->found[item - pins->items];
    if (!*found)
        out->missing--;
    if (!*found || text_equal(*found, item->pin))
        *found = mcp_pin(arena, definition);
}

const struct error *pins_compare(const struct pins *pins, struct arena *arena,
                                 const struct mcp_survey *survey, struct comparison *out)
{
    *out = (struct comparison){.found = ARENA_ARRAY(arena, const char *, pins->count + 1),
                               .missing = pins->count};
    if (!out->found)
        return &error_no_memory;
    for (int kind = 0; kind < MCP_KIND_COUNT; kind++) {
        const cJSON *listed;

        cJSON_ArrayForEach(listed, survey->lists[kind])
            take(pins, arena, pins_find(pins, kind, json_get_text(listed, mcp_kinds[kind].key)),
                 listed, out);
    }
    if (survey->instructions)
        take(pins, arena, pins_find(pins, PINNED_INSTRUCTIONS, INSTRUCTIONS), survey->instructions,
             out);
    /* A pin that was not computed would look like a change. */
    return error_if_arena_failed(arena);
}
