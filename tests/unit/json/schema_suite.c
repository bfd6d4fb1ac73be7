/* The required draft 2020-12 cases of the JSON Schema Test Suite. docs/json-schema.md quotes the
 * counts. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/file.h"
#include "common/json/schema.h"
#include "tests/unit/support/unit.h"

#define PASSING_CASES 1213

/* Every other group must compile, and get every answer right. */
static const struct exclusion {
    const char *file;
    const char *group;   /* a pattern */
    const char *refusal; /* a pattern for what schema_compile says; NULL if it says nothing */
    size_t cases;
} exclusions[] = {
    {"dynamicRef.json", "*", "*", 44},
    {"unevaluatedItems.json", "* with $dynamicRef", "*\"$dynamic*\" is not supported", 2},
    {"unevaluatedProperties.json", "* with $dynamicRef", "*\"$dynamic*\" is not supported", 2},
    /* Other documents are never fetched. */
    {"refRemote.json", "*", "*names no schema in this document", 31},
    {"ref.json", "remote ref, containing refs itself", "*names no schema in this document", 2},
    {"defs.json", "validate definition against metaschema", "*names no schema in this document", 2},
    /* $schema is not read, so it cannot turn keywords off. */
    {"vocabulary.json", "* with no validation vocabulary", NULL, 3},
};

struct tally {
    size_t passed;
    size_t excluded[COUNT_OF(exclusions)];
};

static const struct exclusion *exclusion_for(const char *file, const char *group)
{
    for (size_t i = 0; i < COUNT_OF(exclusions); i++)
        if (text_equal(file, exclusions[i].file) && text_matches(group, exclusions[i].group))
            return &exclusions[i];
    return NULL;
}

static void run_group(struct arena *arena, const char *file, const cJSON *group,
                      struct tally *tally)
{
    const char *name = json_get_text(group, "description");
    const struct exclusion *exclusion = exclusion_for(file, name);
    const cJSON *cases = json_get(group, "tests");
    const struct schema *schema;
    const struct error *error = schema_compile(arena, json_get(group, "schema"), &schema);
    struct schema_report report;
    const cJSON *test;

    if (exclusion && exclusion->refusal
            ? !error || !text_matches(error->message, exclusion->refusal)
            : error != NULL)
        unit_fail(HERE(file), "%s: %s", name, error ? error->message : "it compiles");
    if (exclusion) {
        tally->excluded[exclusion - exclusions] += json_count(cases);
        return;
    }
    cJSON_ArrayForEach(test, cases)
        if (schema_check(schema, arena, json_get(test, "data"), &report) !=
            json_get_bool_or(test, "valid", false))
            unit_fail(HERE(file), "has the wrong answer for: %s: %s", name,
                      json_get_text(test, "description"));
    tally->passed += json_count(cases);
}

TEST(every_case_passes_but_those_that_are_named)
{
    const char *data = getenv("TEST_DATA");
    struct tally tally = {0};
    glob_t files;

    if (!data || !*data) {
        unit_skip("TEST_DATA does not name a folder with the JSON Schema test suite");
        return;
    }
    ASSERT(glob(text_format(arena, "%s/json-schema/*.json", data), 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const cJSON *group;
        struct str text;
        cJSON *groups;

        ASSERT_OK(file_read(arena, files.gl_pathv[i], MIB, &text));
        ASSERT_OK(json_parse_within(arena, text, JSON_DEFAULT_LIMITS, &groups));
        cJSON_ArrayForEach(group, groups)
            run_group(arena, strrchr(files.gl_pathv[i], '/') + 1, group, &tally);
    }
    globfree(&files);
    for (size_t i = 0; i < COUNT_OF(exclusions); i++)
        ASSERT_INT(tally.excluded[i], exclusions[i].cases);
    ASSERT_INT(tally.passed, PASSING_CASES);
}
