/* The client of a service's admin API, and the commands that are one call to it. */
#pragma once

#include "cli/commands.h"
#include "common/http/client.h"
#include "common/json/json.h"

struct admin_api {
    const char *url_variable;
    const char *key_variable;
};

extern const struct admin_api gateway_admin_api;
extern const struct admin_api report_admin_api;

struct admin {
    const struct admin_api *api;
    struct http_client *http;
    const char *url;
    struct secret key;
};

const struct error *admin_open(struct arena *arena, const struct admin_api *api,
                               struct admin *out) MUST_CHECK;

/* The URL of `call` is a path. A refusal comes back with its status and message. *reply is NULL
 * if there is no body. */
const struct error *admin_send(const struct admin *admin, struct arena *arena,
                               struct http_call call, const cJSON **reply) MUST_CHECK;

/* Percent-encoded. So are the dots of "..", which would otherwise be a step up the path. */
const char *admin_path_segment(struct arena *arena, const char *operand);

struct admin_route {
    const struct admin_api *api;
    const char *method;
    const char *path; /* with the command's operands in braces */
    const char *list; /* the member that holds each page's records; NULL for one record */
};

/* clang-format off */
#define JSON_FLAG {.name = "--json"}
#define YES_FLAG {.name = "--yes"}
/* clang-format on */

/* Sends the command's flags as the body, and prints the reply as a table or, with --json, as JSON
 * Lines. A command that has --yes does nothing without it. */
const struct error *admin_run(struct arena *arena, const struct options *options);
