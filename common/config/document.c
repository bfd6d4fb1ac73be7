#include "common/config/document.h"

#include "common/base/asset.h"
#include "common/base/buf.h"
#include "common/base/env.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/json/schema.h"
#include "common/json/yaml.h"

#define MAX_FILE_BYTES MIB

const struct error *config_document_error(const struct config_document *document, const cJSON *at,
                                          const char *format, ...)
{
    const char *message;
    va_list args;

    va_start(args, format);
    message = text_vformat(document->arena, format, args);
    va_end(args);
    return error_say(document->arena, &error_setup, "%s:%d: %s", document->path, yaml_line(at),
                     message);
}

const struct error *config_document_text(const struct config_document *document, const cJSON *value,
                                         const char **out)
{
    struct arena *arena = document->arena;
    const char *variable = json_get_text(value, "env");
    const char *path = json_get_text(value, "file");
    const struct error *error = NULL;

    *out = json_text(value);
    if (variable)
        error = env_required(arena, variable, out);
    else if (path)
        error = file_read_value(arena, file_beside(arena, document->path, path), out);
    if (error)
        return config_document_error(document, value, "%s", error->message);
    if (!utf8_is_text(str_of(*out)))
        return config_document_error(document, value, "the value is not UTF-8 text");
    return NULL;
}

bool config_is_reference(const cJSON *value)
{
    return json_count(value) == 1 && (json_get_text(value, "env") || json_get_text(value, "file"));
}

static bool is_secret(const cJSON *container, const char *key)
{
    if (text_equal(container->string, "verifier") && text_equal(key, "key"))
        return true;
    return list_contains(LIST("client_secret", "secret"), key) &&
           !list_contains(LIST("authorize_params", "token_params", "well_known"),
                          container->string);
}

/* A copy of `container` in which references that are not secrets have become text. One that cannot
 * be followed stays, and is an error only for a program that reads it. */
static cJSON *resolve(const struct config_document *document, const cJSON *container)
{
    struct arena *arena = document->arena;
    cJSON *copy = cJSON_IsArray(container) ? json_new_array(arena) : json_new_object(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, container) {
        const char *key = cJSON_IsObject(container) ? item->string : NULL;
        const char *text = NULL;

        if (config_is_reference(item) && !is_secret(container, key) &&
            !config_document_text(document, item, &text))
            json_add(arena, copy, J_TEXT(key, text));
        else
            json_add(arena, copy, J_VALUE(key, item->child ? resolve(document, item) : item));
        if (!copy || arena_failed(arena))
            return NULL;
        copy->child->prev->valueint = yaml_line(item); /* cJSON links the first item to the last */
    }
    return copy;
}

static const struct error *check(const struct config_document *document,
                                 const struct schema *schema)
{
    struct buf lines = buf_new(document->arena);
    struct schema_report report;

    if (schema_check(schema, document->arena, document->root, &report))
        return NULL;
    for (const struct schema_problem *p = report.problems; p < report.problems + report.count; p++)
        buf_format(&lines, "%s%s:%d: %s %s.%s%s", lines.len ? "\n" : "", document->path,
                   yaml_line(p->value), *p->path ? p->path : "the config", p->message,
                   p->hint ? " " : "", p->hint ? p->hint : "");
    return error_say(document->arena, &error_setup, "%s", buf_text(&lines));
}

const struct error *config_document_load(struct arena *arena, const char *path,
                                         struct config_document *out)
{
    const struct schema *schema;
    struct str text;
    cJSON *written;

    *out = (struct config_document){.arena = arena, .path = path};
    TRY(json_parse_object(arena, str_of(asset_text("common/config/tenantgate.schema.json")),
                          &out->schema));
    TRY(schema_compile(arena, out->schema, &schema));
    TRY(file_read(arena, path, MAX_FILE_BYTES, &text));
    TRY(yaml_parse(arena, path, text, JSON_DEFAULT_LIMITS, &written));

    /* Checked twice: as written, and with the values that its references stand for. */
    out->root = written;
    TRY(check(out, schema));
    out->root = resolve(out, written);
    return out->root ? check(out, schema) : &error_no_memory;
}
