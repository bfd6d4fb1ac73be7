#include "common/http/link.h"

#include <string.h>

/* Takes all before the first of `stops` that is outside quotes. */
static struct str take_until(const char **at, const char *stops)
{
    const char *start = *at;
    bool is_quoted = false;

    for (; **at && (is_quoted || !strchr(stops, **at)); (*at)++) {
        if (is_quoted && **at == '\\' && (*at)[1])
            (*at)++;
        else if (**at == '"')
            is_quoted = !is_quoted;
    }
    return (struct str){start, (size_t)(*at - start)};
}

static const char *plain(struct arena *arena, struct str text)
{
    return text_lower(arena, text_replace(arena, str_copy(arena, str_trim(text)), "\"", ""));
}

/* Reads one link's parameters. With an anchor, the link is about something else. */
static bool has_relation(struct arena *arena, const char **at, const char *relation)
{
    const char *relations = NULL;
    bool has_anchor = false;

    take_until(at, ";,");
    while (**at == ';') {
        struct str value;
        const char *name;

        (*at)++;
        value = take_until(at, ";,");
        name = plain(arena, str_cut(&value, '='));
        if (!relations && text_equal(name, "rel"))
            relations = plain(arena, value);
        has_anchor = has_anchor || text_equal(name, "anchor");
    }
    return !has_anchor && text_has_word(relations, relation);
}

const char *link_find(struct arena *arena, const char *header, const char *relation)
{
    for (const char *at = str_of(header).data; (at = strchr(at, '<'));) {
        struct str target = {at + 1, strcspn(at + 1, ">")};

        at = target.data + target.len;
        if (has_relation(arena, &at, relation))
            return str_copy(arena, target);
    }
    return NULL;
}
