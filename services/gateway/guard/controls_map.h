/* This replica's copy of gateway.controls, for any thread. Unlike a cache it never drops an entry,
 * so what is not here is not set. */
#pragma once

#include "common/store/db.h"

struct controls_map;

/* NULL on failure. Lives as long as the arena. */
struct controls_map *controls_map_new(struct arena *arena);

/* A copy in the arena, or NULL. */
const char *controls_map_get(struct controls_map *map, struct arena *arena, const char *key);

/* Reads again those of `owners` that are keys of controls, or everything if it is NULL. One thread
 * at a time may call this. */
const struct error *controls_map_refresh(struct controls_map *map, struct db *db,
                                         const char *const *owners) MUST_CHECK;
