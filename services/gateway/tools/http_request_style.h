/* Spells values in the styles of OpenAPI, which follow RFC 6570. */
#pragma once

#include "common/base/buf.h"
#include "common/json/json.h"

enum spelling_place {
    SPELL_PATH,
    SPELL_QUERY,
    SPELL_HEADER,
    SPELL_COOKIE,
    SPELL_FORM,
    SPELL_MULTIPART,
};

/* Text that is being built: one parameter of a path, one header, or a whole query or form. */
struct spelling {
    enum spelling_place place;
    size_t max_bytes;
    const char *boundary; /* for multipart; the caller ends the last part */
    struct buf text;
    size_t count; /* of the pieces so far */
};

/* Adds a value as `rules` say: a parameter of a binding, or a field's encoding, which may be NULL.
 * Null and empty containers add nothing. Returns NULL, or the rule that the value breaks. */
const char *spelling_add(struct spelling *spelling, const char *name, const cJSON *rules,
                         const cJSON *value) MUST_CHECK;

/* Whether a form's field is sent as its own keys, and not under its name. */
bool spelling_spreads(const cJSON *rules, const cJSON *value);
