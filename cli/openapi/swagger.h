/* Swagger 2.0 in the terms of OpenAPI 3. It has one style more: tabDelimited. */
#pragma once

#include "cli/openapi/outline.h"

const struct error *swagger_request(const struct openapi *api, const struct operation *operation,
                                    const cJSON *parameters, struct outline *out) MUST_CHECK;

const cJSON *swagger_response(const struct openapi *api, const struct operation *operation,
                              const cJSON *response);

/* With a leading slash and no trailing one. NULL if there is none. */
const char *swagger_base_path(const struct openapi *api);
