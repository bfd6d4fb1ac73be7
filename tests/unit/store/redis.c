#include "common/store/redis.h"

#include "tests/unit/support/stores.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/support/wire.h"

static const redisReply *reply;

static struct redis *open_url(struct arena *arena, const char *url)
{
    struct redis *redis;

    ASSERT_OK(redis_new(arena, "REDIS_URL", url, &redis));
    return redis;
}

static struct redis *open_database(struct arena *arena, int database)
{
    return open_url(arena, text_format(arena, "%s/%d", unit_setting("UNIT_REDIS_URL"), database));
}

#define COMMAND(redis, ...) redis_command(redis, arena, LIST(__VA_ARGS__), &reply)

TEST(words_are_data_and_never_a_format)
{
    static const char value[] = "%s %b two words\r\nFLUSHALL é";
    struct redis *redis = open_database(arena, 0);

    ASSERT_OK(COMMAND(redis, "SET", "a %s key", value));
    ASSERT_OK(COMMAND(redis, "GET", "a %s key"));
    ASSERT_TEXT(reply->str, value);
    ASSERT_OK(COMMAND(open_database(arena, 1), "GET", "a %s key"));
    ASSERT_INT(reply->type, REDIS_REPLY_NIL);
}

TEST(a_refused_command_keeps_the_connection)
{
    struct redis *redis = open_database(arena, 0);
    long long id;

    ASSERT_OK(COMMAND(redis, "CLIENT", "ID"));
    id = reply->integer;
    ASSERT_ERROR(COMMAND(redis, "GET"), error_redis_refused, "wrong number of arguments");
    ASSERT_OK(COMMAND(redis, "CLIENT", "ID"));
    ASSERT_INT(reply->integer, id);
}

TEST(an_unknown_command_is_named_without_its_arguments)
{
    const struct error *error = COMMAND(open_database(arena, 0), "LOGIN", "SECRET");

    ASSERT_ERROR(error, error_redis_refused, "unknown command");
    ASSERT_HAS(unit_said(error), "LOGIN");
    ASSERT_LACKS(unit_said(error), "SECRET");
}

TEST(a_blocking_read_within_the_timeout_is_no_failure)
{
    struct redis *redis = open_database(arena, 0);

    ASSERT_OK(COMMAND(redis, "XREAD", "BLOCK", "20", "STREAMS", "jobs", "0"));
    ASSERT_INT(reply->type, REDIS_REPLY_NIL);
    ASSERT_OK(COMMAND(redis, "XADD", "jobs", "*", "a", "b"));
    ASSERT_OK(COMMAND(redis, "XREAD", "BLOCK", "20", "STREAMS", "jobs", "0"));
    ASSERT_INT(reply->elements, 1);
}

TEST(a_new_connection_gets_the_login_the_database_and_the_timeout_again)
{
    struct redis *redis = open_database(arena, 3);

    ASSERT_OK(COMMAND(redis, "PING"));
    store_stop("redis");
    store_start("redis");
    ASSERT_OK(COMMAND(redis, "CLIENT", "INFO"));
    ASSERT_HAS(reply->str, " db=3 ");

    ASSERT_ERROR(COMMAND(redis, "BLPOP", "never", "0"), error_unavailable, "Redis: ");
    ASSERT_OK(COMMAND(open_database(arena, 3), "RPUSH", "never", "a late reply"));
    AWAIT(!COMMAND(redis, "ECHO", "in step"));
    ASSERT_TEXT(reply->str, "in step");
}

TEST(an_absent_server_is_left_alone_for_a_moment)
{
    struct redis *redis;
    int port;

    wire_bind(arena, false, &port);
    redis = open_url(arena, text_format(arena, "redis://127.0.0.1:%d", port));
    ASSERT_ERROR(COMMAND(redis, "PING"), error_unavailable, "refused");
    AWAIT(text_ends_with(COMMAND(redis, "PING")->cause, "failed a moment ago"));
}

TEST(a_user_logs_in_with_an_escaped_password)
{
    struct str address = str_of(unit_setting("UNIT_REDIS_URL"));
    const struct error *error;

    str_cut(&address, '@');
    ASSERT_OK(COMMAND(open_database(arena, 0), "ACL", "SETUSER", "ann", "on", ">p@s/s", "+@all"));
    ASSERT_OK(
        COMMAND(open_url(arena, text_format(arena, "redis://ann:p%%40s%%2Fs@%s", address.data)),
                "ACL", "WHOAMI"));
    ASSERT_TEXT(reply->str, "ann");
    error =
        COMMAND(open_url(arena, text_format(arena, "redis://:SECRET@%s", address.data)), "PING");
    ASSERT_ERROR(error, error_redis_refused, "WRONGPASS");
    ASSERT_LACKS(unit_said(error), "SECRET");
}

TEST(a_failed_arena_sends_nothing)
{
    struct redis *redis = open_database(arena, 0);

    ASSERT_ERROR(redis_command(redis, unit_failed_arena(), LIST("SET", "half", ""), &reply),
                 error_no_memory, "");
    ASSERT_OK(COMMAND(redis, "EXISTS", "half"));
    ASSERT_INT(reply->integer, 0);
}

static const struct {
    const char *url, *error;
} bad_urls[] = {
#ifndef HAVE_REDIS_TLS
    {"rediss://:SECRET@127.0.0.1", "which this build lacks"},
#endif
    {"http://:SECRET@127.0.0.1", "is not a URL like"},
    {"redis://:SECRET@", "is not a URL like"},
    {"redis://:SECRET@127.0.0.1:65536", "is not a URL like"},
    {"redis://:SECRET@127.0.0.1/name", "is not a URL like"},
    {"redis://:SECRET%@127.0.0.1", "is not a URL like"},
    /* The rest of this password would be looked up as a host name. */
    {"redis://:a@SECRET@127.0.0.1", "is not a URL like"},
};

TEST_EACH(a_bad_url_is_refused_and_not_echoed, bad_urls)
{
    struct redis *redis;
    const struct error *error = redis_new(arena, "REDIS_URL", row->url, &redis);

    ASSERT_ERROR(error, error_setup, row->error);
    ASSERT_LACKS(unit_said(error), "SECRET");
}
