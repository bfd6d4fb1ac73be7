#include "common/config/field.h"

#include <string.h>

#define MAX_IDENTIFIER_BYTES 255

static const struct {
    const char *spelling; /* with a final dot if a name follows */
    enum field_kind kind;
} kinds[] = {
    {"subject", FIELD_SUBJECT},  {"tenant", FIELD_TENANT}, {"tenant.", FIELD_TENANT_DETAIL},
    {"idp", FIELD_IDP},          {"client", FIELD_CLIENT}, {"claims.", FIELD_CLAIM},
    {"profile.", FIELD_PROFILE}, {"risk", FIELD_RISK},     {"arguments.", FIELD_ARGUMENT},
};

struct field field_parse(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *spelling = kinds[i].spelling;

        if (!text_ends_with(spelling, ".") && text_equal(text, spelling))
            return (struct field){kinds[i].kind, NULL};
        if (text_ends_with(spelling, ".") && text_starts_with(text, spelling) &&
            text[strlen(spelling)])
            return (struct field){kinds[i].kind, text + strlen(spelling)};
    }
    return (struct field){FIELD_UNKNOWN, NULL};
}

bool field_needs_profile(struct field field)
{
    return field.kind == FIELD_PROFILE || field.kind == FIELD_TENANT_DETAIL;
}

const char *field_identifier(const cJSON *value)
{
    const char *text = json_text(value) ? json_text(value) : json_number_text(value);

    return text && *text && strlen(text) <= MAX_IDENTIFIER_BYTES ? text : NULL;
}
