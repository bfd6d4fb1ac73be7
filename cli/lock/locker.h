/* A lock in the making, which api.c, upstream.c and endpoint.c fill in. */
#pragma once

#include "cli/lock.h"
#include "cli/openapi.h"
#include "common/mcp/pins.h"
#include "common/text/definitions.h"

/* An operation as the tool that it is or would be, or one of an MCP server's definitions. */
struct candidate {
    const struct operation *operation; /* an API's */
    const cJSON *offered;              /* an MCP server's definition, unless the lock's is kept */
    const char *own_name;              /* that server's name, URI or template for it */
    const char *original_name;         /* what the keys of the backend's `tools` call it */
    const char *full_name;      /* the same before it was shortened, which patterns match too */
    struct tool_traits traits;  /* with the name that clients, endpoints and jobs use */
    const cJSON *settings;      /* all that applies to it of the backend's `tools` */
    const char *skipped;        /* the reason; else NULL */
    bool is_blocked;            /* by the scan, which is one reason */
    cJSON *entry;               /* NULL unless an endpoint lists it and it was not skipped */
    const cJSON *arguments_set; /* these two as in struct compiled_operation */
    size_t bytes;
};

struct locked_backend {
    const struct backend *config;
    const cJSON *written;
    struct openapi api;
    struct candidate *tools; /* ends with a NULL original_name */
    cJSON *entries;          /* by name */
    cJSON *section;          /* its part of the lock */

    /* An MCP server's. */
    struct candidate *items[MCP_KIND_COUNT]; /* like `tools`, which is the first of them */
    struct mcp_survey survey;
    const cJSON *oauth; /* the pins; may be NULL */
    bool is_kept;       /* its section is the old lock's, and it was not asked */
};

struct locker {
    struct arena *arena;
    const struct config *config;
    struct lock_options options;
    const cJSON *old;                /* the lock that is there; may be NULL */
    const char *old_problem;         /* why it cannot be read, if there is one */
    struct locked_backend *backends; /* in the order of the config's */
    cJSON *skipped;                  /* these three as in struct lock */
    cJSON *findings;
    cJSON *warnings;
    const struct tool_names *names; /* for the scan */
};

#define LOCK_FAIL(l, at, ...) config_document_error(&(l)->config->document, at, __VA_ARGS__)

const struct locked_backend *lock_backend_of(const struct locker *l, const struct backend *config);

/* By the name that clients see. NULL if there is none. */
const struct candidate *lock_find_tool(const struct locked_backend *backend, const char *name);

/* The first tool that had a name like this before it was renamed, or NULL. */
const struct candidate *lock_find_renamed(const struct locked_backend *backend,
                                          const char *pattern);

/* Whether it goes by a URI, and not by a name. */
static inline bool lock_is_addressed(enum mcp_kind kind)
{
    return kind == MCP_RESOURCE || kind == MCP_TEMPLATE;
}

/* The endpoint's selectors for that kind; may be NULL. */
const struct tool_selector *lock_selectors_of(const struct endpoint *endpoint, enum mcp_kind kind);
bool lock_selects_item(const struct tool_selector *selector, enum mcp_kind kind,
                       const struct candidate *item);
/* Whether any endpoint selects it. */
bool lock_is_wanted(const struct locker *l, enum mcp_kind kind, const struct candidate *item);

/* How a report names a definition: "docs/search", or "prompt docs/summarize". */
const char *lock_about(struct arena *arena, enum mcp_kind kind, const char *backend,
                       const char *name);

void lock_warn(const struct locker *l, const char *about, const char *format, ...) PRINTF_LIKE(3);
