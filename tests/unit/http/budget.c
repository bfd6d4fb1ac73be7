#include "common/http/budget.h"

#include "common/base/clock.h"
#include "tests/unit/support/unit.h"

/* The pool has room for three such replies, and there is one lane. */
#define REPLY (32 * KIB)

static struct budget *filled(struct arena *arena, struct charge *holders)
{
    struct budget *budget = budget_new(arena, MIB, REPLY);

    ASSERT(budget);
    for (size_t i = 0; i < 4; i++) {
        holders[i] = (struct charge){.budget = budget};
        ASSERT_OK(charge_reply(&holders[i], REPLY));
        ASSERT_INT(holders[i].has_lane, i == 3);
    }
    return budget;
}

TEST(only_small_messages_pass_a_full_budget)
{
    struct charge holders[4];
    struct charge late = {.budget = filled(arena, holders)};

    ASSERT_OK(charge_add(&late, BUDGET_FREE_BYTES));
    ASSERT_OK(charge_reply(&late, BUDGET_FREE_BYTES));
    ASSERT(charge_add(&late, REPLY) == &error_over_budget);
    ASSERT(charge_reply(&late, REPLY) == &error_over_budget);
    ASSERT_OK(charge_reply(&holders[0], REPLY));

    /* Lanes are for replies alone. */
    charge_release(&holders[3]);
    ASSERT(charge_add(&late, REPLY) == &error_over_budget);
    charge_release(&holders[0]);
    ASSERT_OK(charge_add(&late, REPLY));
}

TEST(the_reply_to_a_write_overdraws_and_keeps_others_out_meanwhile)
{
    struct charge holders[4];
    struct charge write = {.budget = filled(arena, holders), .is_owed_reply = true};
    struct charge late = {.budget = write.budget};

    ASSERT_OK(charge_reply(&write, REPLY));
    charge_release(&holders[0]);
    ASSERT(charge_add(&late, REPLY) == &error_over_budget);
    charge_release(&write);
    ASSERT_OK(charge_add(&late, REPLY));
}

TEST(a_message_that_is_larger_than_the_pool_passes_alone)
{
    struct charge first = {.budget = budget_new(arena, MIB, REPLY)};
    struct charge second = first;

    ASSERT_OK(charge_add(&first, MIB));
    ASSERT(charge_add(&second, MIB) == &error_over_budget);
}

static void *receive(void *budget)
{
    struct charge charge = {.budget = budget, .waits_until_ms = clock_ms() + 3600000};
    const struct error *error = NULL;

    for (size_t bytes = KIB; bytes <= REPLY && !error; bytes += KIB)
        error = charge_reply(&charge, bytes);
    charge_release(&charge);
    return (void *)error;
}

TEST(replies_that_wait_all_pass_through_one_lane)
{
    struct charge holders[4];
    struct budget *budget = filled(arena, holders);
    pthread_t threads[16];
    void *error;

    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ASSERT(pthread_create(&threads[i], NULL, receive, budget) == 0);
    charge_release(&holders[3]);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ASSERT(pthread_join(threads[i], &error) == 0 && !error);
}
