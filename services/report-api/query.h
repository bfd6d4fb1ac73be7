/* The parameters in a request's URL. */
#pragma once

#include "common/http/request.h"

/* Refuses a parameter that is repeated or not among `names`, so that no typo is silently ignored.
 */
const struct error *query_read(struct request *req, const char *const *names,
                               struct form *out) MUST_CHECK;

/* Leaves *out alone if the parameter is absent. */
const struct error *query_int(struct arena *arena, const struct form *query, const char *name,
                              int64_t min, int64_t max, int64_t *out) MUST_CHECK;

/* A part of the path, decoded: 1 to 255 characters, none of them a control character. */
const struct error *query_path_part(struct request *req, const char *name,
                                    const char **out) MUST_CHECK;
