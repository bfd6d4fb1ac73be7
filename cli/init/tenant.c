#include "cli/init/tenant.h"

#include <string.h>

#include "common/config/bound_name.h"

#define MAX_NAME_BYTES 64
#define MAX_CANDIDATES 64

static const char *const nouns[] = {
    "tenant", "org",     "organization", "organisation", "workspace", "account",
    "team",   "company", "merchant",     "shop",         "realm",     NULL,
};
static const char *const endings[] = {"id", "slug", "name", "key", "uuid", "gid", "sid", NULL};

struct candidate {
    const char *name;
    size_t uses;
    bool is_ambiguous; /* it names other things too, as {id} often does */
};

bool path_has_parameter(struct arena *arena, const char *path, const char *name)
{
    return path && strstr(path, text_format(arena, "{%s}", name));
}

/* org, orgId, org_id_or_slug */
static bool names_tenant(struct arena *arena, const char *name)
{
    struct str rest = str_of(openapi_snake_case(arena, name));
    const char *noun = str_copy(arena, str_cut(&rest, '_'));

    return list_contains(nouns, noun) &&
           (!rest.len || list_contains(endings, str_copy(arena, str_cut(&rest, '_'))));
}

/* orgs, companies */
static bool lists_tenants(struct arena *arena, struct str segment)
{
    const char *word = text_replace(arena, str_copy(arena, segment), "ies", "ys");

    return text_ends_with(word, "s") &&
           list_contains(nouns, str_copy(arena, (struct str){word, strlen(word) - 1}));
}

/* NULL unless the whole segment is a parameter, and one with a name that is fit to print. */
static const char *parameter_in(struct arena *arena, struct str segment)
{
    const char *name;

    if (segment.len < 2 || segment.data[0] != '{' || segment.data[segment.len - 1] != '}')
        return NULL;
    name = str_copy(arena, (struct str){segment.data + 1, segment.len - 2});
    return text_is_made_of(name, STR_ALPHANUMERIC "_-.", MAX_NAME_BYTES) ? name : NULL;
}

/* Calls `visit` for each parameter, and says whether it looks like the tenant in that place. */
static void each_parameter(struct arena *arena, const struct operation *operations,
                           struct candidate *candidates,
                           void (*visit)(struct candidate *, const char *, bool))
{
    for (const struct operation *operation = operations; operation; operation = operation->next) {
        struct str rest = str_of(operation->path);
        struct str previous = str_of("");

        while (rest.len) {
            struct str segment = str_cut(&rest, '/');
            const char *name = parameter_in(arena, segment);

            if (name)
                visit(candidates, name,
                      names_tenant(arena, name) || lists_tenants(arena, previous));
            previous = segment;
        }
    }
}

static void count_use(struct candidate *candidates, const char *name, bool is_tenant)
{
    struct candidate *candidate = candidates;

    while (candidate->name && !text_equal(candidate->name, name))
        candidate++;
    if (is_tenant && candidate < candidates + MAX_CANDIDATES)
        *candidate = (struct candidate){name, candidate->uses + 1, false};
}

static void mark_ambiguous(struct candidate *candidates, const char *name, bool is_tenant)
{
    for (struct candidate *candidate = candidates; candidate->name; candidate++)
        if (!is_tenant && text_equal(candidate->name, name))
            candidate->is_ambiguous = true;
}

struct tenant_guess tenant_parameter_guess(struct arena *arena, const struct operation *operations,
                                           const char *claim)
{
    struct candidate candidates[MAX_CANDIDATES + 1] = {0};
    struct candidate best = {0};
    const char *rival = NULL;

    each_parameter(arena, operations, candidates, count_use);
    /* A bind holds for the whole backend. */
    each_parameter(arena, operations, candidates, mark_ambiguous);
    for (const struct candidate *candidate = candidates; candidate->name; candidate++) {
        if (candidate->is_ambiguous)
            continue;
        if (claim && bound_name_match(candidate->name, claim) == NAME_IS)
            return (struct tenant_guess){candidate->name, NULL};
        if (candidate->uses > best.uses)
            best = *candidate;
    }
    for (const struct candidate *candidate = candidates; candidate->name; candidate++)
        if (!candidate->is_ambiguous && bound_name_match(candidate->name, best.name) != NAME_IS)
            rival = candidate->name;
    return (struct tenant_guess){best.name, rival};
}
