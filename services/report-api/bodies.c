#include "services/report-api/bodies.h"

#include "common/base/asset.h"
#include "common/base/utf8.h"
#include "common/json/schema.h"
#include "common/json/yaml.h"
#include "services/report-api/api.h"

#define PUBLIC_FILE "services/report-api/openapi.yaml"
#define ADMIN_FILE "services/report-api/admin.openapi.yaml"
#define MAX_BODY_BYTES (16 * KIB)
#define MAX_QUOTED_CHARS 64

static const struct {
    const char *file;
    const char *name;
} sources[BODY_KINDS] = {
    [BODY_BRAND] = {PUBLIC_FILE, "Brand"},
    [BODY_ANSWER] = {PUBLIC_FILE, "Answer"},
    [BODY_PLAN] = {ADMIN_FILE, "PlanChange"},
    [BODY_WORKSPACE] = {ADMIN_FILE, "WorkspaceChange"},
    [BODY_MEMBER] = {ADMIN_FILE, "MemberChange"},
    [BODY_COMMIT] = {ADMIN_FILE, "Commit"},
};

struct bodies {
    const struct schema *schemas[BODY_KINDS];
};

const struct error *bodies_load(struct arena *arena, const struct bodies **out)
{
    struct bodies *bodies = ARENA_NEW(arena, struct bodies);
    cJSON *root = NULL;

    if (!bodies)
        return &error_no_memory;
    for (size_t kind = 0; kind < BODY_KINDS; kind++) {
        const char *file = sources[kind].file;
        const cJSON *schemas;

        if (!kind || !text_equal(file, sources[kind - 1].file))
            TRY(yaml_parse(arena, file, str_of(asset_text(file)), JSON_DEFAULT_LIMITS, &root));
        schemas = json_get(json_get(root, "components"), "schemas");
        TRY(schema_compile(arena, json_get(schemas, sources[kind].name), &bodies->schemas[kind]));
    }
    *out = bodies;
    return NULL;
}

/* The schemas allow no deeper nesting than a list of strings. */
static bool holds_nul(const cJSON *field)
{
    const cJSON *item;

    if (json_kind(field) != JSON_ARRAY)
        return json_kind(field) == JSON_STRING && !json_text(field);
    cJSON_ArrayForEach(item, field)
        if (json_kind(item) == JSON_STRING && !json_text(item))
            return true;
    return false;
}

const struct error *body_check(const struct bodies *bodies, struct arena *arena,
                               enum body_kind kind, const cJSON *value)
{
    struct schema_report report;
    const cJSON *field;

    if (!schema_check(bodies->schemas[kind], arena, value, &report)) {
        const struct schema_problem *problem = report.problems;

        return error_say(arena, &error_invalid, "%s %s",
                         *problem->path ? utf8_label(arena, problem->path, MAX_QUOTED_CHARS) : "it",
                         problem->message);
    }
    cJSON_ArrayForEach(field, value)
        if (holds_nul(field))
            return error_say(arena, &error_invalid, "%s must not contain U+0000", field->string);
    return NULL;
}

const struct error *body_read(struct request *req, enum body_kind kind, const cJSON **out)
{
    const struct error *error;

    TRY(request_json_object(req, (struct body_limit){.bytes = MAX_BODY_BYTES}, out));
    error = body_check(api_of(req)->bodies, req->arena, kind, *out);
    return error ? error_say(req->arena, error, "The body is not valid: %s.", error->message)
                 : NULL;
}
