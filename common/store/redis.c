#include "common/store/redis.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/percent.h"
#include "common/base/pool.h"
#include "common/store/redis_tls.h"

#define DEFAULT_PORT 6379
#define CONNECT_TIMEOUT_MS 500
#define REST_AFTER_FAILURE_MS 1000
#define MAX_IDLE 8

const struct error error_redis_refused =
    ERROR_KIND(503, "temporarily_unavailable", "Redis refused a command.");

struct redis {
    const char *host;
    int port;
    const char *user;
    const char *password;
    const char *database;
    struct redis_tls *tls; /* NULL for none */
    int connect_timeout_ms;
    int reply_timeout_ms;
    struct pool *contexts;
    _Atomic int64_t resting_until_ms;
};

static void context_destroy(void *context)
{
    redisFree(context);
}

static bool parse_host(struct arena *arena, struct str text, struct redis *redis)
{
    int64_t port = DEFAULT_PORT;
    struct str host;

    if (text.len && text.data[0] == '[') {
        str_cut(&text, '[');
        host = str_cut(&text, ']');
        str_cut(&text, ':');
    } else {
        host = str_cut(&text, ':');
    }
    if (text.len && !str_to_int(text, UINT16_MAX, &port))
        return false;
    redis->host = str_copy(arena, host);
    redis->port = (int)port;
    /* Otherwise the rest of a password with a bare @ would be sent to DNS. */
    return host.len > 0 && !strchr(redis->host, '@');
}

static bool parse_url(struct arena *arena, const char *url, struct redis *redis)
{
    struct str rest;
    struct str authority;
    int64_t database;

    if (!text_starts_with(url, "redis://") && !text_starts_with(url, "rediss://"))
        return false;
    rest = str_of(strstr(url, "://") + strlen("://"));
    authority = str_cut(&rest, '/');
    if (memchr(authority.data, '@', authority.len)) {
        struct str password = str_cut(&authority, '@');
        struct str user = str_cut(&password, ':');

        if (!percent_decode(arena, user, &redis->user) ||
            !percent_decode(arena, password, &redis->password))
            return false;
    }
    redis->database = rest.len ? str_copy(arena, rest) : NULL;
    return (!rest.len || str_to_int(rest, INT32_MAX, &database)) &&
           parse_host(arena, authority, redis);
}

const struct error *redis_new(struct arena *arena, const char *name, const char *url,
                              struct redis **out)
{
    struct redis *redis = ARENA_NEW(arena, struct redis);

    if (!redis)
        return &error_no_memory;
    if (text_starts_with(url, "rediss://"))
        TRY(redis_tls_new(arena, name, &redis->tls));
    if (!parse_url(arena, url, redis))
        return error_say(arena, &error_setup, "%s is not a URL like redis://:password@host:6379/0",
                         name);
    redis->connect_timeout_ms = CONNECT_TIMEOUT_MS;
    redis->reply_timeout_ms = REDIS_TIMEOUT_MS;
    redis->contexts = pool_new(arena, SIZE_MAX, MAX_IDLE, context_destroy);
    *out = redis;
    return error_if_arena_failed(arena);
}

void redis_set_timeout(struct redis *redis, int timeout_ms)
{
    redis->connect_timeout_ms = timeout_ms;
    redis->reply_timeout_ms = timeout_ms;
}

static struct timeval timeval_from_ms(long ms)
{
    return (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
}

static const struct error *context_error(struct arena *arena, const redisContext *context)
{
    return error_because(arena, &error_unavailable, "Redis: %s",
                         context ? context->errstr : "out of memory");
}

/* A server quotes the arguments of a command that it does not know, and AUTH can be one. */
static const struct error *refusal(struct arena *arena, const char *message)
{
    const char *quote = strstr(message, ", with args");
    struct str said = quote ? (struct str){message, (size_t)(quote - message)} : str_of(message);

    return error_because(arena, &error_redis_refused, "%s", str_copy(arena, said));
}

static const struct error *exchange(struct arena *arena, redisContext *context,
                                    const char *const *words, const redisReply **out)
{
    /* Each word is sent with its length, so none is parsed as a format or split at a space. */
    redisReply *reply =
        redisCommandArgv(context, (int)list_length(words), (const char **)words, NULL);

    if (!reply)
        return context_error(arena, context);
    if (!arena_own(arena, reply, freeReplyObject))
        return &error_no_memory;
    if (reply->type == REDIS_REPLY_ERROR)
        return refusal(arena, reply->str);
    *out = reply;
    return NULL;
}

/* Always from scratch: redisReconnect would lose the command timeout, the login and the database.
 */
static const struct error *set_up(const struct redis *redis, struct arena *arena,
                                  redisContext *context)
{
    const redisReply *reply;

    if (!context || context->err ||
        redisSetTimeout(context, timeval_from_ms(redis->reply_timeout_ms)) != REDIS_OK ||
        redisEnableKeepAlive(context) != REDIS_OK)
        return context_error(arena, context);
    if (redis->tls)
        TRY(redis_tls_start(redis->tls, arena, context, redis->host));
    if (redis->user && *redis->user)
        TRY(exchange(arena, context, LIST("AUTH", redis->user, redis->password), &reply));
    else if (redis->password)
        TRY(exchange(arena, context, LIST("AUTH", redis->password), &reply));
    return redis->database ? exchange(arena, context, LIST("SELECT", redis->database), &reply)
                           : NULL;
}

static bool server_hung_up(const redisContext *context)
{
    struct pollfd socket = {.fd = context->fd, .events = POLLIN};

    return poll(&socket, 1, 0) != 0;
}

const struct error *redis_command(struct redis *redis, struct arena *arena,
                                  const char *const *words, const redisReply **reply)
{
    const struct error *error = NULL;
    redisContext *context;
    bool sound;
    void *idle;

    TRY(error_if_arena_failed(arena));
    if (clock_ms() < redis->resting_until_ms || !pool_take(redis->contexts, 0, &idle))
        return error_because(arena, &error_unavailable, "Redis: it failed a moment ago");
    context = idle;
    if (!context || server_hung_up(context)) {
        redisFree(context);
        context = redisConnectWithTimeout(redis->host, redis->port,
                                          timeval_from_ms(redis->connect_timeout_ms));
        error = set_up(redis, arena, context);
    }
    sound = !error;
    if (sound) {
        error = exchange(arena, context, words, reply);
        sound = !context->err; /* any I/O error poisons a context */
    }
    if (!sound) {
        redisFree(context);
        redis->resting_until_ms = clock_ms() + REST_AFTER_FAILURE_MS;
    }
    pool_give(redis->contexts, sound ? context : NULL);
    return error;
}
