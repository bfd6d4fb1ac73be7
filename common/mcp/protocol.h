/* The revisions of MCP, and the pieces of its wire format that do not depend on who speaks it.
 * "Legacy" revisions open with `initialize`; in the "modern" one, each request describes itself. */
#pragma once

#include "common/json/json.h"

#define MCP_MODERN "2026-07-28"
#define MCP_NEWEST_LEGACY "2025-11-25"
#define MCP_OLDEST "2025-03-26" /* the only one with batches, and with no version header */

#define MCP_META(name) "io.modelcontextprotocol/" name

/* Newest first. */
extern const char *const mcp_revisions[];

bool mcp_is_legacy(const char *revision);

/* Errors that have a JSON-RPC code, each with the HTTP status that it usually travels under. */
extern const struct error mcp_parse_error;
extern const struct error mcp_invalid_request;
extern const struct error mcp_method_not_found;
extern const struct error mcp_invalid_params;
extern const struct error mcp_unknown_resource; /* legacy; modern MCP says mcp_invalid_params */
extern const struct error mcp_invalid_meta;
extern const struct error mcp_header_mismatch;
extern const struct error mcp_unsupported_version;
extern const struct error mcp_missing_capability;
extern const struct error mcp_call_failed; /* a tool's failure, where no result may be sent */

/* Any other error is an invalid request if it is the caller's fault, or else an internal error. */
int mcp_error_code(const struct error *error);

/* A string or an integer. */
bool mcp_is_id(const cJSON *id);

/* `params` may be NULL. */
cJSON *mcp_notification(struct arena *arena, const char *method, const cJSON *params);

/* The member of a method's params that Mcp-Name repeats, or NULL. */
const char *mcp_named_member(const char *method);

/* Mcp-Name and Mcp-Param-* may be wrapped as =?base64?...?=. NULL if missing or malformed. */
const char *mcp_decode_header(struct arena *arena, const char *value);
