/* Checks what callers send against the schemas of our own OpenAPI files, which are compiled in. So
 * a limit is written once, where users read it. */
#pragma once

#include "common/http/request.h"

enum body_kind {
    BODY_BRAND,
    BODY_ANSWER,
    BODY_PLAN,
    BODY_WORKSPACE,
    BODY_MEMBER,
    BODY_COMMIT,
    BODY_KINDS,
};

struct bodies;

const struct error *bodies_load(struct arena *arena, const struct bodies **out) MUST_CHECK;

/* Also refuses U+0000, which Postgres cannot store. The message is a phrase, such as "name must
 * have at most 100 characters". */
const struct error *body_check(const struct bodies *bodies, struct arena *arena,
                               enum body_kind kind, const cJSON *value) MUST_CHECK;

/* A request's small JSON object. */
const struct error *body_read(struct request *req, enum body_kind kind,
                              const cJSON **out) MUST_CHECK;
