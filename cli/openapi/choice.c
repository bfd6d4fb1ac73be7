#include "cli/openapi/choice.h"

#include <string.h>

#include "cli/openapi/reading.h"

/* It is what remains of a subtype's way back to itself through its parent. */
static bool has_open_branch(const cJSON *branches)
{
    const cJSON *branch;

    cJSON_ArrayForEach(branch, branches)
        if (!json_count(branch))
            return true;
    return false;
}

/* The discriminator's value for a branch: its key in the mapping, or else its schema's name. */
static const char *value_for(const cJSON *discriminator, const char *reference)
{
    const cJSON *mapping = object_at(discriminator, "mapping");
    const char *slash = strrchr(reference, '/');
    const char *name = slash && strchr(reference, '#') ? slash + 1 : NULL;
    const cJSON *entry;

    cJSON_ArrayForEach(entry, mapping)
        if (text_equal(json_text(entry), reference) || text_equal(json_text(entry), name))
            return entry->string;
    return name;
}

/* Inlining loses the names that a model needs. They become titles and not constraints, since many
 * files leave out a mapping that their API has. */
static const cJSON *titled(struct arena *arena, const cJSON *discriminator, const cJSON *written,
                           const cJSON *branch)
{
    const char *property = json_get_text(discriminator, "propertyName");
    const cJSON *declared = json_get(json_get(branch, "properties"), property);
    const char *reference = json_get_text(written, "$ref");
    const char *value = reference ? value_for(discriminator, reference) : NULL;
    cJSON *copy;

    if (!property || !value || json_get(declared, "const") ||
        json_count(json_get(declared, "enum")) == 1)
        return branch;
    copy = json_with_members_of(arena, branch);
    json_set(arena, copy, J_TEXT("title", text_format(arena, "%s: %s", property, value)));
    return copy;
}

void choice_loosen(struct arena *arena, const cJSON *source, cJSON *schema)
{
    const cJSON *discriminator = json_get(source, "discriminator");
    const char *keyword = json_get(schema, "anyOf") ? "anyOf" : "oneOf";
    const cJSON *branches = json_get(schema, keyword);
    const cJSON *written = json_get(source, keyword);
    const cJSON *branch;
    cJSON *loose;

    if (has_open_branch(branches)) {
        json_set(arena, schema, J_VALUE(keyword, NULL));
        return;
    }
    if (!discriminator || !branches || !written)
        return;
    loose = json_new_array(arena);
    written = written->child;
    cJSON_ArrayForEach(branch, branches) {
        json_add(arena, loose, J_VALUE(NULL, titled(arena, discriminator, written, branch)));
        written = written ? written->next : NULL;
    }
    /* The discriminator picks the branch, so branches may overlap, which oneOf would refuse. */
    json_set(arena, schema, J_VALUE(keyword, NULL));
    json_add(arena, schema, J_VALUE("anyOf", loose));
}
