/* Finds the schema that each $ref names: by $id, by $anchor or by JSON pointer. */
#include <string.h>

#include "common/json/schema_tree.h"

/* Each is looked for among all the schemas, so these limits bound the time. */
#define MAX_REFERENCES 5000
#define MAX_NAMES 1000

struct name {
    const struct name *next;
    const char *uri;
    const cJSON *source;
};

struct linker {
    struct arena *arena;
    const struct schema *newest;
    const struct name *names;
    size_t name_count;
    size_t reference_count;
};

/* With the colon; 0 if it has none. */
static size_t scheme_length(const char *uri)
{
    size_t length = strcspn(uri, ":/?#");

    return uri[length] == ':' ? length + 1 : 0;
}

static size_t path_offset(const char *uri)
{
    size_t at = scheme_length(uri);

    return text_starts_with(uri + at, "//") ? at + 2 + strcspn(uri + at + 2, "/?") : at;
}

/* How much of the first `length` bytes to keep so that they end with a slash of the path. */
static size_t folder_length(const char *uri, size_t length)
{
    size_t root = path_offset(uri);

    while (length > root && uri[length - 1] != '/')
        length--;
    return length;
}

/* Dot segments are followed only at the start of a reference, which is where they are written. */
const char *schema_resolve_uri(struct arena *arena, const char *base, const char *reference)
{
    const char *rest = str_copy(arena, (struct str){reference, strcspn(reference, "#")});
    size_t root = path_offset(base);
    size_t kept = folder_length(base, strcspn(base, "?"));
    bool lacks_slash = kept == root && root > scheme_length(base) && *rest != '/';

    if (!*rest || scheme_length(rest))
        return *rest ? rest : base;
    if (*rest == '/')
        kept = rest[1] == '/' ? scheme_length(base) : root;
    for (; text_starts_with(rest, "./") || text_starts_with(rest, "../");
         rest = strchr(rest, '/') + 1)
        if (rest[1] == '.' && kept > root + 1)
            kept = folder_length(base, kept - 1);
    return text_format(arena, "%.*s%s%s", (int)kept, base, lacks_slash ? "/" : "", rest);
}

static const cJSON *named(const struct linker *l, const char *uri)
{
    for (const struct name *name = l->names; name; name = name->next)
        if (text_equal(name->uri, uri))
            return name->source;
    return NULL;
}

static const struct error *add_name(struct linker *l, const char *uri, const struct schema *schema)
{
    struct name *name = ARENA_NEW(l->arena, struct name);

    if (!name)
        return &error_no_memory;
    if (++l->name_count > MAX_NAMES)
        return error_say(l->arena, &error_setup, "the schema has more than %d of $id and $anchor",
                         MAX_NAMES);
    if (named(l, uri))
        return error_say(l->arena, &error_setup, "two schemas have the name \"%s\"", uri);
    *name = (struct name){l->names, uri, schema->source};
    l->names = name;
    return NULL;
}

static const struct error *add_names(struct linker *l, const struct schema *schema)
{
    const char *anchor = json_get_text(schema->source, "$anchor");
    bool is_root = !schema->compiled_before;

    if (is_root || json_get(schema->source, "$id"))
        TRY(add_name(l, schema->base, schema));
    return anchor ? add_name(l, text_format(l->arena, "%s#%s", schema->base, anchor), schema)
                  : NULL;
}

static const cJSON *target_of(const struct linker *l, const char *base, const char *reference)
{
    const char *uri = schema_resolve_uri(l->arena, base, reference);
    const char *fragment = strchr(reference, '#') ? strchr(reference, '#') : "#";

    if (fragment[1] && fragment[1] != '/')
        return named(l, text_format(l->arena, "%s%s", uri, fragment));
    return json_pointer(l->arena, named(l, uri), fragment);
}

static const struct error *link_reference(struct linker *l, struct schema_rule *rule)
{
    const char *reference = json_text(rule->argument);
    const cJSON *target = target_of(l, rule->owner->base, reference);

    if (++l->reference_count > MAX_REFERENCES)
        return error_say(l->arena, &error_setup, "the schema has more than %d of $ref",
                         MAX_REFERENCES);
    for (const struct schema *schema = l->newest; schema; schema = schema->compiled_before) {
        if (schema->source == target) {
            rule->children = schema;
            rule->child_count = 1;
            return NULL;
        }
    }
    return error_say(l->arena, &error_setup, "the $ref %s names no schema in this document",
                     reference);
}

const struct error *schema_link(struct arena *arena, struct schema *newest)
{
    struct linker l = {.arena = arena, .newest = newest};

    for (const struct schema *schema = newest; schema; schema = schema->compiled_before)
        TRY(add_names(&l, schema));
    for (struct schema *schema = newest; schema; schema = schema->compiled_before)
        for (size_t i = 0; i < schema->rule_count; i++)
            if (schema->rules[i].keyword->shape == SHAPE_REFERENCE)
                TRY(link_reference(&l, &schema->rules[i]));
    return NULL;
}
