/* What the writer and the reader of tenantgate.lock must agree on.
 *
 *     {"version": 1, "config_hash": "sha256:...",
 *      "backends": {"<backend>": {"tools": {"<tool>": <entry>}}},
 *      "endpoints": {"<endpoint>": {"tools": ["<backend>/<tool>"]}}}
 *
 * An entry is {"definition", "binding", "risk", "tags", "hash"}, without "tags" if it has none.
 * The definition is MCP's, and docs/openapi.md describes the binding.
 *
 * A tool that starts a job also has a "job": {"id_field", "status", "result", "cancel",
 * "state_field", "message_field", "progress_field", "states": {"<value in lower case>":
 * "<ending>"}, "poll_seconds", "keep_seconds"}. Each of its three tools is {"tool", "id_argument",
 * "carried"}.
 *
 * A backend that is an MCP server has more, each left out if it is empty:
 *
 *     "config_hash": <its lock_backend_hash>,
 *     "prompts": {"<name>": <entry>}, "resources": {"<URI>": <entry>},
 *     "templates": {"<URI template>": <entry>}, "instructions": <entry>,
 *     "capabilities": {"logging", "completions", "subscribe"},
 *     "oauth": {"resource", "issuer", "authorization_endpoint", "token_endpoint",
 *               "registration_endpoint", "revocation_endpoint", "scopes", "sends_iss",
 *               "takes_client_documents", "token_auth_methods"}
 *
 * Keys and definitions are as clients see them, and instructions are defined as {"text"}. All but
 * tools have the risk "read". The binding of each of its entries is {"name", "pin", "input_schema",
 * "parameters", "bound"}: the server's own name, URI or template; the pin (common/mcp/pins.h) of
 * the server's own definition; for a tool whose schema is of an older dialect, what arguments are
 * checked against; and its header binds, as an API's binding has them.
 *
 * An endpoint then also lists "prompts", "resources" and "templates", each as "<backend>/<key>",
 * and as "instructions" the backends whose instructions it gives. */
#pragma once

#include "common/config/config.h"

#define LOCK_VERSION 1
#define LOCK_MAX_BYTES (64 * MIB)
#define LOCK_JSON_LIMITS ((struct json_limits){.depth = 128, .values = 4000000})

const struct error *lock_path(const struct config *config, const char **out) MUST_CHECK;

/* The file as JSON, if it is of this version. Its entries are not checked. */
const struct error *lock_read(struct arena *arena, const char *path, const cJSON **out) MUST_CHECK;

/* For a service: the file at lock_path(), if it fits the config and has any signature that the
 * config asks for. The error says what to run. */
const struct error *lock_load(struct arena *arena, const struct config *config,
                              const cJSON **out) MUST_CHECK;
/* The same words for a fault that is found in it later. */
const struct error *lock_refuse(struct arena *arena, const struct config *config,
                                const struct error *fault) NEVER_NULL;

/* The entry of "<backend>/<tool>", or NULL. */
const cJSON *lock_entry(struct arena *arena, const cJSON *lock, const char *qualified_name);

/* Covers the parts of the config that decide what the lock holds, and no others. */
const struct error *lock_config_hash(const struct config *config, const char **out) MUST_CHECK;
/* Likewise for one backend's section: its own settings, and the selectors that name it. */
const struct error *lock_backend_hash(const struct config *config, const struct backend *backend,
                                      const char **out) MUST_CHECK;

/* Covers all of a tool's entry but its "hash". */
const char *lock_tool_hash(struct arena *arena, const cJSON *tool);

/* What a tool can be selected by. */
struct tool_traits {
    const char *backend;
    const char *name;
    const char *method;
    const char *risk;
    const cJSON *tags; /* may be NULL */
};

struct tool_traits lock_traits(const char *backend, const cJSON *entry);
bool lock_selects(const struct tool_selector *selector, struct tool_traits tool);
/* Whether one of them does. The list ends with a NULL backend, and NULL is an empty one. */
bool lock_any_selects(const struct tool_selector *selectors, struct tool_traits tool);
bool lock_lists(const struct endpoint *endpoint, struct tool_traits tool);

/* What goes before the URIs of a backend's resources: "docs+" for the prefix docs_, or else "". */
const char *lock_uri_prefix(struct arena *arena, const struct backend *backend);

/* One spelling for paths that a server may take to be the same: decoded, in lower case, and with
 * no empty segment. */
const char *lock_fold_path(struct arena *arena, const char *path);

/* Whether a server may send the folded path to one of the routes. */
bool lock_path_reaches(struct arena *arena, const char *folded, const char *const *routes);

/* What goes before a binding's path: the backend's url, and the binding's base_path if that url has
 * no path of its own. `binding` may be NULL. */
const char *lock_base_url(struct arena *arena, const char *backend_url, const cJSON *binding);
