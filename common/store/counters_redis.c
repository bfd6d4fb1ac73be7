#include "common/store/counters_redis.h"

#include "common/crypto/base64.h"

#define KEY_PREFIX "tenantgate:count:"
/* EVAL, the script, the number of keys, and whether one more is asked for. */
#define FIXED_WORDS 4
#define WORDS_PER_REPORT 4

/* The expiry comes last, so that no key can be left without one. */
static const char script[] =
    "local more = tonumber(ARGV[1])\n"
    "for i, key in ipairs(KEYS) do\n"
    "  local events, limit = ARGV[3 * i - 1], tonumber(ARGV[3 * i])\n"
    "  if (redis.call('GET', key) or 0) + events >= limit then more = 0 end\n"
    "end\n"
    "local reply = {more}\n"
    "for i, key in ipairs(KEYS) do\n"
    "  local total = redis.call('INCRBY', key, ARGV[3 * i - 1] + more)\n"
    "  local left = redis.call('PTTL', key)\n"
    "  if left < 0 then\n"
    "    left = tonumber(ARGV[3 * i + 1])\n"
    "    redis.call('PEXPIRE', key, left)\n"
    "  end\n"
    "  reply[2 * i], reply[2 * i + 1] = total, left\n"
    "end\n"
    "return reply";

static const char *key_name(struct arena *arena, const struct counter_key *key)
{
    struct str bytes = {(const char *)key->bytes, sizeof(key->bytes)};

    return text_format(arena, KEY_PREFIX "%s", base64url_encode(arena, bytes));
}

/* NULL if the arena has failed. */
static const char *const *command_for(struct arena *arena, const struct counter_reports *reports)
{
    const char **words =
        ARENA_ARRAY(arena, const char *, FIXED_WORDS + WORDS_PER_REPORT * reports->count + 1);
    const char **next = words;

    if (!words)
        return NULL;
    *next++ = "EVAL";
    *next++ = script;
    *next++ = text_from_int(arena, (int64_t)reports->count);
    for (size_t i = 0; i < reports->count; i++)
        *next++ = key_name(arena, &reports->each[i].key);
    *next++ = reports->asks_for_one ? "1" : "0";
    for (size_t i = 0; i < reports->count; i++) {
        *next++ = text_from_int(arena, reports->each[i].events);
        *next++ = text_from_int(arena, reports->each[i].limit);
        *next++ = text_from_int(arena, reports->each[i].left_ms);
    }
    return words;
}

static bool is_array_of_counts(const redisReply *reply, size_t length)
{
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements != length)
        return false;
    for (size_t i = 0; i < length; i++) {
        const redisReply *item = reply->element[i];

        if (item->type != REDIS_REPLY_INTEGER || item->integer < 0 || item->integer > UINT32_MAX)
            return false;
    }
    return true;
}

const struct error *counters_redis_exchange(struct redis *redis, struct arena *arena,
                                            struct counter_reports *reports)
{
    const redisReply *reply;

    TRY(redis_command(redis, arena, command_for(arena, reports), &reply));
    if (!is_array_of_counts(reply, 1 + 2 * reports->count))
        return error_because(arena, &error_unavailable, "Redis: its counts cannot be read");
    reports->was_granted = reply->element[0]->integer;
    for (size_t i = 0; i < reports->count; i++) {
        reports->each[i].total = reply->element[1 + 2 * i]->integer;
        reports->each[i].left_ms = reply->element[2 + 2 * i]->integer;
    }
    return NULL;
}
