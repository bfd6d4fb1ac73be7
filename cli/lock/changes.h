/* What differs between two locks, and whether it would break a caller of the old one. */
#pragma once

#include "common/config/lock.h"

/* [{"about", "change", "breaking", "details": [{"text", "breaking"}]}]. "about" is "app/get_item"
 * or "endpoint x", and "change" is "added", "removed" or "changed". `old` may be NULL, or hold
 * anything. A change of an MCP server's also has a "kind", and a detail of it may have the "old"
 * and "new" text of the member that it names. */
const cJSON *lock_changes(struct arena *arena, const cJSON *old, const cJSON *new);

/* For the files that compare. */

enum effect {
    HARMLESS,
    BREAKING,
};

struct details {
    struct arena *arena;
    cJSON *list;
    bool is_breaking;
};

void details_add(struct details *details, enum effect effect, const char *format, ...)
    PRINTF_LIKE(3);

/* As JSON values. Either may be NULL. */
bool lock_same(struct arena *arena, const cJSON *a, const cJSON *b);

/* A change is breaking unless it is plain that the new schema takes all that the old one did. */
void lock_compare_arguments(struct details *details, const cJSON *old_schema,
                            const cJSON *new_schema);
void lock_compare_risk(struct details *details, const cJSON *old_entry, const cJSON *new_entry);

/* Whether a backend's section of a lock is that of an MCP server. */
bool lock_is_upstream(const cJSON *section);
void lock_compare_upstreams(struct arena *arena, const cJSON *old, const cJSON *new,
                            cJSON *changes);
