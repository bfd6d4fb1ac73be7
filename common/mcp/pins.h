/* What an MCP server defines, and which part of that is pinned. `tenantgate lock` and the gateway
 * must ask in the same way and hash the same bytes, so both do it here. */
#pragma once

#include "common/mcp/client.h"

#define MCP_MAX_PAGES 1000
#define MCP_MAX_DEFINITIONS 10000     /* of one kind */
#define MCP_MAX_LIST_BYTES (16 * MIB) /* of a whole survey */
/* Of a whole survey. A parsed value takes some 50 times the bytes that it may have as text. */
#define MCP_MAX_VALUES 1000000
#define MCP_LIST_JSON_LIMITS ((struct json_limits){.depth = 100, .values = MCP_MAX_VALUES})

enum mcp_kind {
    MCP_TOOL,
    MCP_PROMPT,
    MCP_RESOURCE,
    MCP_TEMPLATE,
    MCP_KIND_COUNT,
};

/* A set of kinds has this bit of each. */
#define MCP_KIND_BIT(kind) (1U << (kind))

extern const struct mcp_kind_terms {
    const char *noun;
    const char *section; /* in the lock */
    const char *capability;
    const char *list_method;
    const char *list_member;
    const char *key;           /* the member that tells one from another */
    const char *const *pinned; /* the members that a client may be given */
} mcp_kinds[MCP_KIND_COUNT];

struct mcp_survey {
    const cJSON *capabilities;          /* the server's */
    const cJSON *instructions;          /* {"text"}, or NULL */
    const cJSON *lists[MCP_KIND_COUNT]; /* NULL, or each item with only its pinned members */
    struct mcp_answer last;             /* to the last request, also on failure */
};

/* Servers offer some tools only to clients that can answer questions, so a survey claims all that
 * the gateway could relay. Returns the server as a survey must speak to it. */
struct mcp_server mcp_for_survey(struct mcp_server server, struct arena *arena, bool with_sampling);

/* Greets the server, reads every page of its lists of those kinds, and parts. The server's
 * max_reply_bytes is for all replies together. After a failure, *out has what was read until then.
 */
const struct error *mcp_survey(struct mcp_server server, struct arena *arena, unsigned kinds,
                               int64_t deadline_ms, struct mcp_survey *out) MUST_CHECK;

/* The items of every page of one list, whole, from a server that has been greeted. *last is the
 * answer for the last page that was asked for. */
const struct error *mcp_list(const struct mcp_server *server, struct arena *arena,
                             enum mcp_kind kind, int64_t deadline_ms, struct mcp_answer *last,
                             const cJSON **out) MUST_CHECK;

/* Of a survey's item or instructions: "sha256:" and the hash of its canonical form. */
const char *mcp_pin(struct arena *arena, const cJSON *definition);
