#include "cli/lock/schemas.h"

#include "cli/lock/changes.h"
#include "cli/lock/drafts.h"
#include "cli/lock/portable.h"
#include "cli/openapi.h"
#include "common/json/schema.h"
#include "common/mcp/mirror.h"

static const struct error *check_header(struct arena *arena, const cJSON *schema, bool is_argument,
                                        cJSON *seen)
{
    const char *name = json_get_text(schema, "x-mcp-header");

    if (!mirror_is_header_name(name))
        return UNSUPPORTED(arena, "an x-mcp-header is not the name of a header");
    if (!is_argument ||
        !list_contains(LIST("string", "integer", "boolean"), json_get_text(schema, "type")))
        return UNSUPPORTED(
            arena, "the x-mcp-header %s is not on a string, integer or boolean property", name);
    if (json_get(seen, text_lower(arena, name)))
        return UNSUPPORTED(arena, "two properties have the x-mcp-header %s", name);
    json_add(arena, seen, J_BOOL(text_lower(arena, name), true));
    return NULL;
}

/* `is_direct`: nothing but `properties` leads here from the root. */
static const struct error *check_headers(struct arena *arena, const cJSON *schema, bool is_direct,
                                         cJSON *seen)
{
    const cJSON *keyword;
    const cJSON *part;

    if (json_kind(schema) != JSON_OBJECT)
        return NULL;
    if (json_get(schema, "x-mcp-header"))
        TRY(check_header(arena, schema, is_direct, seen));
    cJSON_ArrayForEach(keyword, schema) {
        enum schema_shape shape = drafts_shape(schema, keyword);

        if (shape == SHAPE_SCHEMA)
            TRY(check_headers(arena, keyword, false, seen));
        if (shape <= SHAPE_SCHEMA)
            continue;
        cJSON_ArrayForEach(part, keyword)
            TRY(check_headers(arena, part, is_direct && text_equal(keyword->string, "properties"),
                              seen));
    }
    return NULL;
}

/* The TypeScript SDK 1.x takes only objects for the schemas of the root's properties. */
static const cJSON *without_boolean_properties(struct arena *arena, const cJSON *schema)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *anything = json_new_object(arena);
    cJSON *spelled = json_new_object(arena);
    cJSON *copy = json_new_object(arena);
    const cJSON *member;

    cJSON_ArrayForEach(member, properties) {
        const cJSON *nothing =
            cJSON_IsFalse(member) ? JSON(arena, J_VALUE("not", anything)) : member;

        json_add(arena, spelled,
                 J_VALUE(member->string, cJSON_IsTrue(member) ? anything : nothing));
    }
    cJSON_ArrayForEach(member, schema)
        json_add(arena, copy, J_VALUE(member->string, member == properties ? spelled : member));
    return copy;
}

/* Each pattern holds memory that the arena does not count, until the arena ends. */
static const struct error *try_compiling(struct arena *arena, const cJSON *schema, const char *name)
{
    struct arena *scratch = arena_new(LOCK_MAX_BYTES);
    const struct schema *compiled;
    const struct error *error = scratch ? schema_compile(scratch, schema, &compiled) : NULL;

    if (error)
        error = UNSUPPORTED(arena, "its %s cannot be read: %s", name, error->message);
    arena_free(scratch);
    return scratch ? error : &error_no_memory;
}

static const struct error *prepare(struct arena *arena, const cJSON *written, const char *name,
                                   cJSON *warnings, const cJSON **served, const cJSON **modern)
{
    if (!text_equal(json_get_text(written, "type"), "object"))
        return UNSUPPORTED(arena, "its %s is not of the type object", name);
    *modern = drafts_modernize(arena, written, warnings);
    TRY(try_compiling(arena, *modern, name));
    *served = without_boolean_properties(arena, written);
    return NULL;
}

/* Clients compile this one too, and one that fails can cost them the whole list. */
static const struct error *prepare_output(struct arena *arena, const cJSON *written,
                                          const cJSON **out)
{
    const char *keyword;
    const cJSON *served;
    const cJSON *modern;

    TRY(prepare(arena, written, "outputSchema", json_new_array(arena), &served, &modern));
    keyword = portable_find_fault(arena, written);
    if (keyword)
        return UNSUPPORTED(arena, "its outputSchema uses %s in a way that some clients refuse",
                           keyword);
    *out = served;
    return NULL;
}

const struct error *lock_schemas(struct arena *arena, const cJSON *definition,
                                 struct tool_schemas *out)
{
    const cJSON *input = json_get(definition, "inputSchema");
    const cJSON *output = json_get(definition, "outputSchema");
    const struct error *error;
    const cJSON *modern;

    *out = (struct tool_schemas){.warnings = json_new_array(arena)};
    TRY(prepare(arena, input, "inputSchema", out->warnings, &out->input, &modern));
    TRY(check_headers(arena, input, true, json_new_object(arena)));
    out->checked = lock_same(arena, modern, out->input) ? NULL : modern;
    for (const char *const *keyword = LIST("oneOf", "anyOf", "allOf"); *keyword; keyword++)
        if (json_get(input, *keyword))
            json_add(
                arena, out->warnings,
                J_TEXT(NULL,
                       text_format(arena, "some models refuse an inputSchema with %s at its root",
                                   *keyword)));
    error = output ? prepare_output(arena, output, &out->output) : NULL;
    if (!error || !error_is(error, &error_unsupported))
        return error;
    json_add(arena, out->warnings,
             J_TEXT(NULL, text_format(arena, "%s, and is left out", error->message)));
    return NULL;
}
