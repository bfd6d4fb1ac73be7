#include "common/store/cache.h"

#include <pthread.h>
#include <string.h>

#include "common/metrics/metrics.h"
#include "tests/unit/support/unit.h"

#define HOUR_MS 3600000

static void put(struct cache *cache, struct arena *arena, const char *key, const char *value,
                const char *owner)
{
    cache_put(cache, arena, cache_ticket(cache), (struct cache_entry){key, value, owner, HOUR_MS});
}

TEST(a_value_can_be_replaced_and_removed)
{
    struct cache *cache = cache_new(arena, MIB);

    put(cache, arena, "a", "1", NULL);
    put(cache, arena, "a", "2", NULL);
    ASSERT_TEXT(cache_get(cache, arena, "a"), "2");
    ASSERT_TEXT(cache_get(cache, arena, "A"), NULL);
    cache_remove(cache, "a");
    ASSERT_TEXT(cache_get(cache, arena, "a"), NULL);
}

TEST(a_value_expires_however_often_it_is_read)
{
    struct cache *cache = cache_new(arena, MIB);

    put(cache, arena, "long", "1", NULL);
    cache_put(cache, arena, cache_ticket(cache), (struct cache_entry){"short", "2", NULL, 20});
    AWAIT(!cache_get(cache, arena, "short"));
    ASSERT_TEXT(cache_get(cache, arena, "long"), "1");
}

static bool holds_kilobytes(struct arena *arena)
{
    struct buf text = buf_new(arena);
    const char *series = quoted("tenantgate_cache_bytes{cache='shedding'} ");
    struct str rest;

    metrics_print(&text);
    ASSERT_HAS(buf_text(&text), series);
    rest = str_of(strstr(buf_text(&text), series) + strlen(series));
    return str_cut(&rest, '\n').len > strlen("999");
}

TEST(an_expired_value_goes_though_nobody_asks_for_it)
{
    struct cache *cache = cache_new(arena, MIB);

    ASSERT_OK(cache_publish(cache, arena, "shedding"));
    cache_put(cache, arena, cache_ticket(cache),
              (struct cache_entry){"large", repeated("x", 10 * KIB), NULL, 1});
    ASSERT(holds_kilobytes(arena));
    AWAIT((put(cache, arena, "small", "1", NULL), !holds_kilobytes(arena)));
}

TEST(the_least_recently_used_value_makes_room)
{
    struct cache *cache = cache_new(arena, 25 * KIB);
    const char *value = repeated("x", 10 * KIB);

    put(cache, arena, "a", value, NULL);
    put(cache, arena, "b", value, NULL);
    ASSERT(cache_get(cache, arena, "a"));
    put(cache, arena, "c", value, NULL);
    put(cache, arena, "too large", repeated(value, 3), NULL);
    ASSERT(cache_get(cache, arena, "a") && cache_get(cache, arena, "c"));
    ASSERT(!cache_get(cache, arena, "b") && !cache_get(cache, arena, "too large"));
}

TEST(dropping_an_owner_takes_its_values_and_any_fill_that_began_before)
{
    struct cache *cache = cache_new(arena, MIB);
    uint64_t early = cache_ticket(cache);

    put(cache, arena, "a", "1", "alice");
    put(cache, arena, "b", "2", "bob");
    cache_drop_owners(cache, LIST("alice", "carol"));
    cache_put(cache, arena, early, (struct cache_entry){"c", "3", "carol", HOUR_MS});
    ASSERT(!cache_get(cache, arena, "a") && !cache_get(cache, arena, "c"));
    ASSERT_TEXT(cache_get(cache, arena, "b"), "2");
    cache_clear(cache);
    ASSERT_TEXT(cache_get(cache, arena, "b"), NULL);
}

TEST(a_failed_arena_neither_fills_nor_finds)
{
    struct cache *cache = cache_new(arena, MIB);

    put(cache, arena, "a", "whole", NULL);
    put(cache, unit_failed_arena(), "a", "", NULL);
    ASSERT_TEXT(cache_get(cache, arena, "a"), "whole");
    ASSERT_TEXT(cache_get(cache, unit_failed_arena(), "a"), NULL);
}

static void *count_a_thousand(void *cache)
{
    int64_t left_ms;

    for (int i = 0; i < 1000; i++)
        cache_count(cache, "shared", HOUR_MS, &left_ms);
    return NULL;
}

TEST(counts_are_exact_across_threads_and_start_afresh_in_a_new_window)
{
    struct cache *cache = cache_new(arena, MIB);
    pthread_t threads[4];
    int64_t left_ms;

    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ASSERT(pthread_create(&threads[i], NULL, count_a_thousand, cache) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ASSERT_INT(cache_count(cache, "shared", HOUR_MS, &left_ms), 4001);
    ASSERT(left_ms > 0 && left_ms <= HOUR_MS);
    ASSERT_INT(cache_count(cache, "brief", 20, &left_ms), 1);
    AWAIT(cache_count(cache, "brief", 20, &left_ms) == 1);
    ASSERT_INT(cache_count(cache_new(arena, 1), "no room", HOUR_MS, &left_ms), INT64_MAX);
}
