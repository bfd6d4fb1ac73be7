/* application/x-www-form-urlencoded, in queries and bodies. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

#define FORM_MAX_FIELDS 64
#define FORM_MEDIA_TYPE "application/x-www-form-urlencoded"

struct form_field {
    const char *name;
    const char *value;
};

struct form {
    const struct form_field *fields;
    size_t count;
    bool has_empty_field; /* which was dropped */
};

/* Fields with no value are dropped, as RFC 6749 section 3.1 asks. */
const struct error *form_parse(struct arena *arena, struct str encoded,
                               struct form *out) MUST_CHECK;

/* NULL if the field is missing, and also if it is repeated: no reading of that is safe. */
const char *form_get(const struct form *form, const char *name);

/* Refuses a form in which any of `names` is repeated. */
const struct error *form_check_single(struct arena *arena, const struct form *form,
                                      const char *const *names) MUST_CHECK;

/* A NULL value adds nothing. */
void form_add(struct buf *form, const char *name, const char *value);

/* FORM(arena, {"code", code}, {"state", state}) */
#define FORM(arena, ...) form_encode(arena, (const struct form_field[]){__VA_ARGS__, {0}})
const char *form_encode(struct arena *arena, const struct form_field *fields);
