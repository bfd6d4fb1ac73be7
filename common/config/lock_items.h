/* The prompts, resources and templates of a lock, as rules, hooks and the catalog see them. */
#pragma once

#include "common/config/lock.h"
#include "common/mcp/pins.h"

#define ITEM_PROMPT "prompt:"
#define ITEM_RESOURCE "resource:" /* templates too */

struct lock_item {
    enum mcp_kind kind;
    const struct backend *backend;
    const cJSON *entry;
    struct tool_traits traits; /* items may share their name */
    /* It is made up, as a template for the URIs under a backend's prefix that the lock lacks. */
    bool is_unlisted;
};

/* What the config selects for the endpoint, ending with a NULL entry. NULL if the arena fails. */
const struct lock_item *lock_items_on(struct arena *arena, const struct config *config,
                                      const cJSON *lock, const struct endpoint *endpoint);

/* Whether it is of the form that only an item's name has. */
bool lock_is_item_name(const char *name);

/* A prompt takes its arguments, and a resource its "uri". All are strings. */
const cJSON *lock_item_schema(struct arena *arena, const cJSON *entry);
