/* Redis, for any thread. Nothing that must last is kept there, so a failure is quick, and after one
 * the server is left alone for a second. */
#pragma once

#include <hiredis/hiredis.h>

#include "common/base/error.h"

/* A blocking command must ask for less than this. */
#define REDIS_TIMEOUT_MS 2000

struct redis;

/* redis[s]://[[user]:password@]host[:port][/db]. Connects on first use. `name` is for errors. */
const struct error *redis_new(struct arena *arena, const char *name, const char *url,
                              struct redis **out) MUST_CHECK;

/* For a caller that cannot wait long: the limit for connecting and for each reply. Call it before
 * the first command. */
void redis_set_timeout(struct redis *redis, int timeout_ms);

/* The server answered with an error, which is the cause. */
extern const struct error error_redis_refused;

/* redis_command(redis, arena, LIST("GET", key), &reply). The reply belongs to the arena. */
const struct error *redis_command(struct redis *redis, struct arena *arena,
                                  const char *const *words, const redisReply **reply) MUST_CHECK;
