/* An operation's parts in the terms of OpenAPI 3, whatever the description's version. */
#pragma once

#include "cli/openapi.h"

/* Each is a Parameter, Request Body or Response Object that its $ref, if any, led to. */
struct outline {
    const cJSON *parameters; /* its path's and its own, as the members of an object */
    const cJSON *body;       /* may be NULL */
};

const struct error *outline_request(const struct openapi *api, const struct operation *operation,
                                    struct outline *out) MUST_CHECK;

/* Its 2xx responses, by status. One that cannot be followed is an empty object. */
const cJSON *outline_successes(const struct openapi *api, const struct operation *operation);
