/* JSON Schema and its regular expressions. The input is a schema, and a value on a second line. */
#include "common/json/schema.h"

#include <string.h>

#include "common/base/utf8.h"
#include "tests/fuzz/support/fuzz.h"

enum verdict {
    UNUSABLE,
    REFUSED,
    ACCEPTED,
};

static enum verdict judge(struct arena *arena, const cJSON *source, const cJSON *value)
{
    const struct error *error;
    const struct schema *schema;
    struct schema_report report;

    error = schema_compile(arena, source, &schema);
    if (error) {
        HOLDS(utf8_is_text(str_of(error->message)));
        return UNUSABLE;
    }
    if (schema_check(schema, arena, value, &report))
        return ACCEPTED;
    HOLDS(report.count >= 1 && report.count <= SCHEMA_MAX_PROBLEMS);
    /* These go into a JSON reply. */
    for (const struct schema_problem *p = report.problems; p < report.problems + report.count; p++)
        HOLDS(*p->message && utf8_is_text(str_of(p->message)) && utf8_is_text(str_of(p->path)) &&
              utf8_is_text(str_of(p->hint)));
    return REFUSED;
}

static const cJSON *negated(struct arena *arena, const cJSON *source)
{
    return JSON(arena, J_VALUE("not", source));
}

/* A check that runs out of work refuses, so each property says only what may be accepted. */
void fuzz(struct arena *arena, struct str input)
{
    const cJSON *source = fuzz_json(arena, fuzz_line(arena, &input));
    const cJSON *value = fuzz_json(arena, input);
    enum verdict verdict = source && value ? judge(arena, source, value) : UNUSABLE;

    /* A reference would lead elsewhere from inside a wrapper. */
    if (verdict == UNUSABLE || strstr(json_print(arena, source), "$ref"))
        return;
    /* Under `not`, keywords take the path on which they only ask, and report nothing. */
    if (verdict == ACCEPTED)
        HOLDS(judge(arena, negated(arena, source), value) != ACCEPTED);
    else
        HOLDS(judge(arena, negated(arena, negated(arena, source)), value) != ACCEPTED);
}
