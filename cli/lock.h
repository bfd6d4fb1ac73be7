/* Makes tenantgate.lock from a config. Nothing here prints, and all memory is the config's arena's.
 * Messages may quote an OpenAPI file or an MCP server, so clean them before they go to a terminal.
 */
#pragma once

#include "common/config/lock.h"

struct lock {
    const cJSON *root;     /* see common/config/lock.h */
    const char *text;      /* the file's bytes */
    const cJSON *skipped;  /* this and the next as docs/lock.md has them for --json */
    const cJSON *findings; /* set on failure too */
    const cJSON *warnings; /* [{"about", "message"}]; "about" is "app/get_item" or "endpoint x" */
};

enum lock_state {
    LOCK_CURRENT,
    LOCK_STALE,
    LOCK_MISSING,
    LOCK_UNREADABLE, /* not a lock, or one of another version */
};

struct lock_comparison {
    const char *path;
    enum lock_state state;
    const cJSON *old_root; /* NULL if it is missing or unreadable */
    const char *problem;   /* why it is unreadable */
};

struct lock_options {
    bool is_offline;   /* MCP servers are not asked, and keep their sections of the old lock */
    bool repins_oauth; /* an MCP server may name another provider, or more scopes, than before */
    /* Gets the operator to a sign-in page. NULL if there is nobody to ask. */
    void (*visit)(struct arena *arena, const char *url);
};

/* Reads the backends' OpenAPI files, and asks those that are MCP servers. The config must be loaded
 * with CONFIG_FOR_LOCK. */
const struct error *lock_build(const struct config *config, struct lock_options options,
                               struct lock *out) MUST_CHECK;

/* To lock_path(), all or nothing. */
const struct error *lock_write(const struct config *config, const struct lock *lock) MUST_CHECK;

/* With the file at lock_path(). White space, line endings and a signature do not count. */
const struct error *lock_compare(const struct config *config, const struct lock *lock,
                                 struct lock_comparison *out) MUST_CHECK;
