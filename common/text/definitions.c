#include "common/text/definitions.h"

#include "common/text/hidden.h"
#include "common/text/injection.h"

struct tool_names {
    size_t count;
};

struct tool_names *tool_names_new(struct arena *arena)
{
    return ARENA_NEW(arena, struct tool_names);
}

void tool_names_add(struct tool_names *names, struct tool_name tool)
{
    if (names && tool.listed)
        names->count++;
}

const struct definition_finding *definitions_scan(struct arena *arena,
                                                  const struct tool_names *names,
                                                  struct tool_name subject, const cJSON *definition)
{
    static const struct definition_finding none[1];
    static const struct definition_finding invisible[2] = {
        {"invisible", "", "has a character that a person cannot see", ""}};
    static const struct definition_finding instruction[2] = {
        {"instruction", "", "gives orders to the model", ""}};
    struct str text = str_of(json_print(arena, definition));
    struct cuts cuts = cuts_new(arena);

    (void)names;
    (void)subject;
    cuts_reset(&cuts, text.len);
    hidden_find(text, &cuts);
    if (cuts_any(&cuts))
        return invisible;
    return injection_find(text) ? instruction : none;
}
