#include "common/store/counters.h"

#include <pthread.h>

#include "common/crypto/secret.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/support/wire.h"

#define HOUR_MS 3600000
#define REPLICAS 3
#define QUOTA(name, limit) (&(struct quotas){{{name, limit, HOUR_MS}}, 1})

static struct redis *open_url(struct arena *arena, const char *url)
{
    struct redis *redis;

    ASSERT_OK(redis_new(arena, "REDIS_URL", url, &redis));
    return redis;
}

static struct redis *open_redis(struct arena *arena)
{
    return open_url(arena, text_format(arena, "%s/5", unit_setting("UNIT_REDIS_URL")));
}

static struct counters *open_counters(struct arena *arena, struct redis *redis, struct str secret)
{
    return counters_new(arena, (struct counters_settings){redis, secret, .capacity = 1000});
}

/* They have a secret of their own, and so share nothing with another test's. */
static void open_replicas(struct arena *arena, struct counters *replicas[REPLICAS])
{
    struct str secret = random_bytes(arena, SHA256_BYTES);

    for (size_t i = 0; i < REPLICAS; i++)
        replicas[i] = open_counters(arena, open_redis(arena), secret);
}

static bool admits(struct counters *counters, const struct quotas *quotas)
{
    struct arena *arena = arena_new(MIB);
    struct shortage shortage;

    ASSERT_OK(counters_take(counters, arena, quotas, &shortage));
    arena_free(arena);
    return !shortage.wait_ms;
}

static int drain(struct counters *counters, const struct quotas *quotas)
{
    int admitted = 0;

    while (admits(counters, quotas))
        admitted++;
    return admitted;
}

static int64_t scripts_run(struct arena *arena)
{
    const redisReply *reply;
    struct str rest;
    int64_t count = 0;

    ASSERT_OK(redis_command(open_redis(arena), arena, LIST("INFO", "commandstats"), &reply));
    for (rest = str_of(reply->str); rest.len;) {
        struct str line = str_cut(&rest, '\n');

        if (str_is(str_cut(&line, '='), "cmdstat_eval:calls"))
            ASSERT(str_to_int(str_cut(&line, ','), INT64_MAX, &count));
    }
    return count;
}

static const int limits[] = {1, 19, 20, 100, 600, 10000};

/* The worst case: the others hold all that they may, and never get to report it in a batch. */
TEST_EACH(a_limit_is_passed_by_at_most_a_twentieth_for_each_other_replica, limits)
{
    const struct quotas *quota = QUOTA("ann", *row);
    struct counters *replicas[REPLICAS];
    int admitted = 0;

    open_replicas(arena, replicas);
    for (size_t i = 1; i < REPLICAS; i++)
        for (int n = 0; n < *row / 20; n++)
            admitted += admits(replicas[i], quota);
    for (size_t i = 0; i < REPLICAS; i++)
        admitted += drain(replicas[i], quota);
    ASSERT_INT(admitted, *row + (REPLICAS - 1) * (*row / 20));
}

struct racer {
    pthread_t thread;
    struct counters *counters;
    int limit;
    int admitted;
};

static void *race(void *argument)
{
    struct racer *racer = argument;
    struct arena *arena = arena_new(16 * MIB);

    while (admits(racer->counters, QUOTA("ann", racer->limit)))
        if (++racer->admitted % 16 == 0)
            ASSERT_OK(counters_share(racer->counters, arena));
    arena_free(arena);
    return NULL;
}

TEST_EACH(the_bound_holds_when_threads_race, limits)
{
    struct counters *replicas[REPLICAS];
    struct racer racers[3 * REPLICAS];
    int admitted = 0;

    open_replicas(arena, replicas);
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        racers[i] = (struct racer){.counters = replicas[i % REPLICAS], .limit = *row};
        ASSERT(pthread_create(&racers[i].thread, NULL, race, &racers[i]) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        pthread_join(racers[i].thread, NULL);
        admitted += racers[i].admitted;
    }
    ASSERT(admitted >= *row && admitted <= *row + REPLICAS * (*row / 20));
}

TEST(far_from_a_limit_events_cost_no_round_trip_and_are_reported_in_batches)
{
    struct counters *replicas[REPLICAS];
    int64_t before = scripts_run(arena);

    open_replicas(arena, replicas);
    for (int n = 0; n < 3000; n++)
        ASSERT(admits(replicas[0], QUOTA(text_from_int(arena, n % 300), 600)));
    ASSERT_INT(scripts_run(arena), before);
    ASSERT_OK(counters_share(replicas[0], arena));
    ASSERT_OK(counters_share(replicas[0], arena));
    ASSERT_INT(scripts_run(arena), before + 2);
    ASSERT_INT(drain(replicas[1], QUOTA("299", 600)), 590);

    before = scripts_run(arena);
    ASSERT(!admits(replicas[1], QUOTA("299", 600)));
    ASSERT_INT(scripts_run(arena), before);
}

TEST(an_event_counts_under_all_quotas_or_none)
{
    const struct quotas both = {{{"team", 5, HOUR_MS}, {"ann", 2, HOUR_MS}}, 2};
    struct counters *replicas[REPLICAS];
    struct shortage shortage;

    open_replicas(arena, replicas);
    ASSERT_INT(drain(replicas[0], &both), 2);
    ASSERT_OK(counters_take(replicas[1], arena, &both, &shortage));
    ASSERT(shortage.index == 1 && shortage.wait_ms > 0 && shortage.wait_ms <= HOUR_MS);
    ASSERT_INT(drain(replicas[2], QUOTA("team", 5)), 3);
}

TEST(the_longest_wait_is_the_one_named)
{
    const struct quotas three = {{{"a", 1, HOUR_MS / 2}, {"b", 1, HOUR_MS}, {"c", 1, 1000}}, 3};
    struct counters *counters = open_counters(arena, NULL, str_of("secret"));
    struct shortage shortage;

    ASSERT(admits(counters, &three));
    ASSERT_OK(counters_peek(counters, arena, &three, &shortage));
    ASSERT_INT(shortage.index, 1);
}

TEST(a_window_ends_for_all_when_it_ends_in_redis)
{
    struct counters *replicas[REPLICAS];

    open_replicas(arena, replicas);
    ASSERT(admits(replicas[0], &(struct quotas){{{"ann", 1, 100}}, 1}));
    AWAIT(admits(replicas[1], QUOTA("ann", 1)));
    ASSERT(!admits(replicas[2], QUOTA("ann", 1)));
}

TEST(a_replica_counts_alone_without_redis_or_with_one_that_is_down_or_silent)
{
    ASSERT_INT(drain(open_counters(arena, NULL, str_of("secret")), QUOTA("ann", 100)), 100);
    for (int listens = 0; listens <= 1; listens++) {
        struct counters *counters;
        int port;

        wire_bind(arena, listens, &port);
        counters =
            open_counters(arena, open_url(arena, text_format(arena, "redis://127.0.0.1:%d", port)),
                          str_of("secret"));
        ASSERT_INT(drain(counters, QUOTA("ann", 100)), 100);
        ASSERT_ERROR(counters_share(counters, arena), error_unavailable, "Redis: ");
    }
}

TEST(a_redis_that_loses_its_data_gives_a_replica_no_fresh_start)
{
    struct counters *replicas[REPLICAS];
    const redisReply *reply;

    open_replicas(arena, replicas);
    ASSERT(admits(replicas[0], QUOTA("ann", 3)));
    ASSERT_OK(redis_command(open_redis(arena), arena, LIST("FLUSHDB"), &reply));
    ASSERT_INT(drain(replicas[0], QUOTA("ann", 3)), 2);
}

TEST(at_capacity_the_counter_that_was_used_least_recently_goes)
{
    struct counters *counters = open_counters(arena, NULL, str_of("secret"));

    ASSERT(admits(counters, QUOTA("idle", 1)) && admits(counters, QUOTA("busy", 1)));
    for (int n = 0; n < 2000; n++) {
        ASSERT(admits(counters, QUOTA(text_from_int(arena, n), 1)));
        ASSERT(!admits(counters, QUOTA("busy", 1)));
    }
    ASSERT(admits(counters, QUOTA("idle", 1)));
}
