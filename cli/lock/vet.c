#include "cli/lock/vet.h"

#include <ctype.h>
#include <string.h>

#include "cli/openapi.h"
#include "common/base/utf8.h"
#include "common/mcp/uri_template.h"

#define MAX_DEFINITION_KIB 256
#define MAX_LABEL_BYTES 1000
#define MAX_PROMPT_ARGUMENTS 100

static bool is_label(const char *text)
{
    return text && *text && strlen(text) <= MAX_LABEL_BYTES && !utf8_has_controls(str_of(text));
}

static const struct error *vet_texts(struct arena *arena, const cJSON *object, const char *whose)
{
    if (!is_label(json_get_text(object, "name")))
        return UNSUPPORTED(arena, "%s name is not one line of 1 to %d bytes", whose,
                           MAX_LABEL_BYTES);
    for (const char *const *key = LIST("title", "description", "mimeType"); *key; key++)
        if (json_kind(json_get(object, *key)) > JSON_NULL && !json_get_text(object, *key))
            return UNSUPPORTED(arena, "%s %s is not text", whose, *key);
    return NULL;
}

/* A colon would let a tool pass for "prompt:x" in a rule. */
static const struct error *vet_name(struct arena *arena, enum mcp_kind kind, const char *name)
{
    if (text_is_made_of(name, STR_ALPHANUMERIC "_-.", LOCK_MAX_NAME_CHARS))
        return NULL;
    return UNSUPPORTED(arena,
                       "with any prefix, a name must be 1 to %d of A-Z, a-z, 0-9, _, - and .%s",
                       LOCK_MAX_NAME_CHARS, kind == MCP_TOOL ? "; give it another `name`" : "");
}

static const struct error *vet_arguments(struct arena *arena, const cJSON *arguments)
{
    const cJSON *argument;

    if (arguments &&
        (json_kind(arguments) != JSON_ARRAY || json_count(arguments) > MAX_PROMPT_ARGUMENTS))
        return UNSUPPORTED(arena, "its arguments are not a list of at most %d",
                           MAX_PROMPT_ARGUMENTS);
    cJSON_ArrayForEach(argument, arguments) {
        TRY(vet_texts(arena, argument, "an argument's"));
        if (json_kind(json_get(argument, "required")) > JSON_BOOLEAN)
            return UNSUPPORTED(arena, "an argument's required is not true or false");
        for (const cJSON *other = arguments->child; other != argument; other = other->next)
            if (text_equal(json_get_text(other, "name"), json_get_text(argument, "name")))
                return UNSUPPORTED(arena, "two of its arguments have the same name");
    }
    return NULL;
}

/* A prefix extends the scheme, so there must be one, and no variable may stand for it. */
static const struct error *vet_uri(struct arena *arena, enum mcp_kind kind, const char *own,
                                   const char *served)
{
    if (!own || !isalpha((unsigned char)*own) || own[strspn(own, STR_ALPHANUMERIC "+-.")] != ':')
        return UNSUPPORTED(arena, "its URI does not start with a scheme");
    if (!uri_is_plain(served))
        return UNSUPPORTED(arena,
                           "its URI is over %d bytes, or has a control character or a dot segment",
                           URI_MAX_BYTES);
    if (kind == MCP_TEMPLATE && !uri_template_is_valid(served))
        return UNSUPPORTED(arena, "its uriTemplate does not follow RFC 6570");
    return NULL;
}

const struct error *lock_vet(struct arena *arena, enum mcp_kind kind, const cJSON *definition,
                             const char *key)
{
    const char *own_key = json_get_text(definition, mcp_kinds[kind].key);

    if (strlen(json_print(arena, definition)) > MAX_DEFINITION_KIB * KIB)
        return UNSUPPORTED(arena, "its definition is over %d KiB", MAX_DEFINITION_KIB);
    TRY(vet_texts(arena, definition, "its"));
    if (kind == MCP_TOOL || kind == MCP_PROMPT) {
        TRY(vet_name(arena, kind, key));
        return vet_arguments(arena, json_get(definition, "arguments"));
    }
    return vet_uri(arena, kind, own_key, key);
}
