#include "services/gateway/guard/isolation_breaker.h"
#include "services/gateway/guard/isolation_places.h"
#include "services/gateway/guard/isolation_verdict.h"
#include "services/gateway/tools/failures.h"
#include "tests/unit/support/unit.h"

static const struct breaker_limits limits = {.faults = 3, .pause_ms = 5000};

static void suffer(struct breaker *breaker, const char *const *users, int64_t now_ms)
{
    for (; *users; users++)
        breaker_note_fault(breaker, limits, *users, now_ms);
}

TEST(a_circuit_opens_at_the_limit_and_lets_one_probe_through_after_each_pause)
{
    struct breaker breaker = {0};

    suffer(&breaker, LIST("ann", "bob"), 1000);
    ASSERT_INT(breaker_admit(&breaker, limits, "bob", 1000), 0);
    suffer(&breaker, LIST("bob"), 2000);
    ASSERT_INT(breaker_state(&breaker, limits, 2000), BREAKER_OPEN);
    ASSERT_INT(breaker_admit(&breaker, limits, "ann", 2000), 5000);
    ASSERT_INT(breaker_admit(&breaker, limits, "cat", 6999), 1);
    ASSERT_INT(breaker_admit(&breaker, limits, "cat", 7000), 0);
    ASSERT_INT(breaker_admit(&breaker, limits, "cat", 7000), 5000);
    ASSERT_INT(breaker_admit(&breaker, limits, "ann", 8000), 4000);
    /* That probe never came back. */
    ASSERT_INT(breaker_admit(&breaker, limits, "bob", 12000), 0);
}

TEST(faults_of_calls_that_were_under_way_do_not_put_off_the_probe)
{
    struct breaker breaker = {0};

    suffer(&breaker, LIST("ann", "bob", "cat"), 1000);
    suffer(&breaker, LIST("ann", "bob", "cat"), 5999);
    ASSERT_INT(breaker_admit(&breaker, limits, "dan", 6000), 0);
}

TEST(one_user_opens_a_circuit_only_for_themselves)
{
    struct breaker breaker = {0};

    for (int i = 0; i < 100; i++)
        suffer(&breaker, LIST("eve"), 1000);
    ASSERT_INT(breaker_state(&breaker, limits, 1000), BREAKER_OPEN_FOR_ONE);
    ASSERT_INT(breaker_admit(&breaker, limits, "ann", 1000), 0);
    ASSERT_INT(breaker_admit(&breaker, limits, "ann", 1000), 0);
    ASSERT_INT(breaker_admit(&breaker, limits, "eve", 1000), 5000);
    ASSERT_INT(breaker_admit(&breaker, limits, "eve", 6000), 0);
    suffer(&breaker, LIST("ann"), 9000);
    ASSERT_INT(breaker_admit(&breaker, limits, "bob", 9000), 5000);
}

TEST(one_user_cannot_take_every_probe)
{
    struct breaker breaker = {0};

    suffer(&breaker, LIST("ann", "bob", "cat"), 1000);
    for (int64_t now_ms = 6000; now_ms <= 11000; now_ms += 5000) {
        ASSERT_INT(breaker_admit(&breaker, limits, "eve", now_ms), 0);
        suffer(&breaker, LIST("eve"), now_ms);
    }
    ASSERT_INT(breaker_admit(&breaker, limits, "ann", 11000), 0);
}

TEST(an_old_run_is_forgotten)
{
    const int64_t end_ms = 1000 + limits.pause_ms + BREAKER_MEMORY_MS;
    struct breaker breaker = {0};

    suffer(&breaker, LIST("ann", "bob", "cat"), 1000);
    ASSERT_INT(breaker_state(&breaker, limits, end_ms - 1), BREAKER_OPEN);
    ASSERT_INT(breaker_state(&breaker, limits, end_ms), BREAKER_CLOSED);
    suffer(&breaker, LIST("eve", "eve"), end_ms);
    ASSERT_INT(breaker_state(&breaker, limits, end_ms), BREAKER_CLOSED);
    suffer(&breaker, LIST("eve"), end_ms);
    ASSERT_INT(breaker_state(&breaker, limits, end_ms), BREAKER_OPEN_FOR_ONE);
}

/* Takes places until one is refused. Without a user, each goes to another. */
static int fill(struct arena *arena, struct places *places, const char *user, const char *host)
{
    for (int count = 0;; count++) {
        struct place *place = ARENA_NEW(arena, struct place);

        ASSERT(place);
        *place = (struct place){.user.key = user ? user : text_from_int(arena, places->held),
                                .host.key = host};
        if (places_ask(places, place) != PLACE_FREE)
            return count;
        places_take(places, place);
    }
}

TEST(slow_backends_leave_places_for_the_next_and_threads_for_the_rest)
{
    static const int shares[] = {1050, 131, 16, 2, 1, 1};
    struct place_pool pool = place_pool_for(1600, false);
    struct places backends[COUNT_OF(shares)];

    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        backends[i] = (struct places){.pool = &pool};
        ASSERT_INT(fill(arena, &backends[i], NULL, NULL), shares[i]);
    }
}

TEST(a_backend_does_not_get_back_what_it_gives_up_until_it_is_down_to_its_share)
{
    struct place_pool pool = place_pool_for(1600, false);
    struct places first = {.pool = &pool};
    struct places second = {.pool = &pool};
    struct place place = {.user.key = "ann"};

    places_take(&first, &place);
    ASSERT_INT(fill(arena, &first, NULL, NULL), 1049);
    ASSERT_INT(fill(arena, &second, NULL, NULL), 131);
    places_give_back(&first, &place);
    ASSERT_INT(fill(arena, &first, NULL, NULL), 0);
    ASSERT_INT(places_cap(&first), 935);
    ASSERT_INT(fill(arena, &second, NULL, NULL), 1);
}

static const struct {
    int threads, fixed_cap, for_one_user, for_all;
} caps[] = {
    {256, 0, 96, 192}, {1, 0, 1, 1}, {256, 1, 1, 1}, {256, 2, 1, 2}, {256, 220, 110, 220},
};

TEST_EACH(a_user_gets_half_of_a_backends_places, caps)
{
    struct place_pool pool = place_pool_for(row->threads, true);
    struct places places = {.pool = &pool, .fixed_cap = row->fixed_cap};

    ASSERT_INT(fill(arena, &places, "eve", NULL), row->for_one_user);
    ASSERT_INT(fill(arena, &places, NULL, NULL), row->for_all - row->for_one_user);
    ASSERT_INT(places_ask(&places, &(struct place){.user.key = "ann"}), PLACE_NONE_LEFT);
}

TEST(so_does_a_host)
{
    struct place_pool pool = place_pool_for(256, true);
    struct places places = {.pool = &pool, .fixed_cap = 16};

    ASSERT_INT(fill(arena, &places, NULL, "eu"), 8);
    ASSERT_INT(fill(arena, &places, NULL, "us"), 4);
}

static const struct {
    const struct error *error;
    int status;
    enum verdict verdict;
    bool was_rushed, has_asked;
} endings[] = {
    {NULL, 200, .verdict = VERDICT_ANSWERED},
    {NULL, 0, .verdict = VERDICT_NONE},
    {&failure_not_found, 404, .verdict = VERDICT_ANSWERED},
    {&failure_backend_timeout, 408, .verdict = VERDICT_ANSWERED},
    {&failure_backend_unavailable, 500, .verdict = VERDICT_ANSWERED},
    {&failure_upstream_error, 200, .verdict = VERDICT_ANSWERED},
    {&failure_response_too_large, 200, .verdict = VERDICT_ANSWERED},
    {&failure_backend_unavailable, 0, .verdict = VERDICT_FAULT},
    {&failure_backend_unavailable, 502, .verdict = VERDICT_FAULT},
    {&failure_outcome_unknown, 504, .verdict = VERDICT_FAULT},
    {&failure_backend_timeout, 200, .verdict = VERDICT_FAULT},
    {&failure_response_invalid, 200, .verdict = VERDICT_FAULT, .was_rushed = true},
    {&failure_backend_timeout, 0, .verdict = VERDICT_NONE, .was_rushed = true},
    {&failure_backend_timeout, 200, .verdict = VERDICT_NONE, .has_asked = true},
    {&failure_cancelled, 200, .verdict = VERDICT_NONE},
    {&failure_unavailable, 0, .verdict = VERDICT_NONE},
};

TEST_EACH(only_the_backends_own_faults_count, endings)
{
    const struct call call = {
        .arena = arena, .reply.status = row->status, .upstream.has_asked = row->has_asked};

    ASSERT_INT(verdict_on(&call, row->error, row->was_rushed), row->verdict);
}
