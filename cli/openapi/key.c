#include "cli/openapi/key.h"

#include "common/json/schema.h"

static const char description[] =
    "Normally leave this out. If an error gave you a key, pass it here with the same arguments to "
    "repeat that call safely. Never reuse a key for a different call.";

/* Between them, these two have both kinds of digit wherever the gateway's keys vary. */
static const char *const sample_keys[] = {"00000000-0000-4000-8000-000000000000",
                                          "ffffffff-ffff-4fff-8fff-ffffffffffff", NULL};

static bool takes_uuids(struct arena *arena, const cJSON *declared)
{
    const cJSON *samples = json_value_of(arena, J_LIST(NULL, sample_keys));
    const struct schema *schema;
    struct schema_report report;
    const cJSON *sample;

    if (schema_compile(arena, declared, &schema))
        return false;
    cJSON_ArrayForEach(sample, samples)
        if (!schema_check(schema, arena, sample, &report))
            return false;
    return true;
}

cJSON *key_schema(struct arena *arena, cJSON *declared)
{
    if (!takes_uuids(arena, declared))
        return NULL;
    /* A model would copy these, and so give every call the same key. */
    json_set(arena, declared, J_VALUE("default", NULL));
    json_set(arena, declared, J_VALUE("examples", NULL));
    json_set(arena, declared, J_TEXT("description", description));
    return declared;
}
