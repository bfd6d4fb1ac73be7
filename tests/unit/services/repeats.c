#include "services/gateway/guard/watch_repeats.h"

#include "tests/unit/support/unit.h"

#define MAX_CALLS 20
#define WINDOW_MS 60000
#define TRIES 200

static const struct {
    bool writes;
    int gap_ms;
    int changes_every; /* how many calls get the same result */
    int first_refused; /* 0 for none */
} habits[] = {
    {false, 10, TRIES, MAX_CALLS + 1},
    {false, REPEATS_POLLING_PACE_MS - 1, TRIES, MAX_CALLS + 1},
    {false, REPEATS_POLLING_PACE_MS, TRIES, 0},
    {false, 10, 1, 0},
    {false, 10, MAX_CALLS - 1, 0},
    {true, 10, 1, MAX_CALLS + 1},
    {true, 2000, TRIES, MAX_CALLS + 1},
    {true, WINDOW_MS / MAX_CALLS, TRIES, 0},
};

TEST_EACH(only_repeats_without_progress_are_a_loop, habits)
{
    struct repeats *repeats = repeats_new(arena, MAX_CALLS, WINDOW_MS);
    int refused = 0;

    for (int n = 1; n <= TRIES && !refused; n++) {
        struct repeat call = {.id = 7, .writes = row->writes, .at_ms = (int64_t)n * row->gap_ms};

        if (repeats_wait_ms(repeats, call))
            refused = n;
        else
            repeats_record(repeats, call, (uint64_t)((n - 1) / row->changes_every));
    }
    ASSERT_INT(refused, row->first_refused);
}

static struct repeats *after_a_loop(struct arena *arena, struct repeat call)
{
    struct repeats *repeats = repeats_new(arena, MAX_CALLS, WINDOW_MS);

    for (int n = 0; n < MAX_CALLS; n++)
        repeats_record(repeats, call, 0);
    return repeats;
}

static const struct {
    bool writes;
    int wait_ms;
} waits[] = {{false, REPEATS_POLLING_PACE_MS}, {true, WINDOW_MS}};

TEST_EACH(the_wait_that_is_named_is_enough, waits)
{
    struct repeat call = {.id = 7, .writes = row->writes, .at_ms = 1};
    struct repeats *repeats = after_a_loop(arena, call);

    ASSERT_INT(repeats_wait_ms(repeats, call), row->wait_ms);
    call.at_ms += row->wait_ms;
    ASSERT_INT(repeats_wait_ms(repeats, call), 0);
}

TEST(a_flood_of_other_calls_does_not_hide_a_loop)
{
    struct repeat call = {.id = 7, .writes = true, .at_ms = 1};
    struct repeats *repeats = after_a_loop(arena, call);

    for (uint64_t id = 8; id < 500000; id++)
        repeats_record(repeats, (struct repeat){.id = id, .at_ms = 2}, 0);
    ASSERT_INT(repeats_wait_ms(repeats, call), WINDOW_MS);
}
