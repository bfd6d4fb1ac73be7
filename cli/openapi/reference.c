#include "cli/openapi/reference.h"

#include <string.h>

#include "cli/openapi/bundle.h"
#include "cli/openapi/reading.h"

#define MAX_HOPS 32

static const struct error *follow(const struct openapi *api, int *hops, const cJSON **object);

/* A description in many files often has `schemas: {$ref: schemas.yaml}`, and points through it. */
static const struct error *walk(const struct openapi *api, int *hops, const char *pointer,
                                const cJSON **at)
{
    while (*at && *pointer == '/') {
        int length = 1 + (int)strcspn(pointer + 1, "/");
        const char *step = text_format(api->arena, "#%.*s", length, pointer);

        if (!json_pointer(api->arena, *at, step))
            TRY(follow(api, hops, at));
        *at = json_pointer(api->arena, *at, step);
        pointer += length;
    }
    if (*pointer)
        *at = NULL;
    return NULL;
}

static const struct error *resolve(const struct openapi *api, int *hops, const char *reference,
                                   const cJSON **out)
{
    const char *fragment = reference + strcspn(reference, "#");
    const struct error *error;
    const char *label;
    const cJSON *root;

    if (++*hops > MAX_HOPS)
        return UNSUPPORTED(api->arena, "the $ref %s leads only to other references", reference);
    error = bundle_document_for(api->bundle, reference, &root, &label);
    TRY(error_if_arena_failed(api->arena));
    if (error)
        return UNSUPPORTED(api->arena, "the $ref %s cannot be followed: %s", reference,
                           error->message);
    *out = json_pointer(api->arena, root, *fragment ? fragment : "#");
    if (*out)
        return NULL;
    *out = root;
    TRY(walk(api, hops, fragment + 1, out));
    return *out ? NULL
                : UNSUPPORTED(api->arena, "the $ref %s leads to nothing in %s", reference,
                              root == api->root ? "this file" : label);
}

static const struct error *follow(const struct openapi *api, int *hops, const cJSON **object)
{
    while (json_get_text(*object, "$ref"))
        TRY(resolve(api, hops, json_get_text(*object, "$ref"), object));
    return NULL;
}

const struct error *reference_resolve(const struct openapi *api, const char *reference,
                                      const cJSON **out)
{
    return resolve(api, &(int){0}, reference, out);
}

const struct error *openapi_follow(const struct openapi *api, const cJSON *object,
                                   const cJSON **out)
{
    TRY(follow(api, &(int){0}, &object));
    if (json_kind(json_get(object, "$ref")) == JSON_NULL)
        return UNSUPPORTED(api->arena, "a $ref is not text; in YAML, put it in quotes");
    *out = object;
    return NULL;
}
