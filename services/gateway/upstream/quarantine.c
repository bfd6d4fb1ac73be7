#include "services/gateway/upstream/quarantine.h"

#include <stdatomic.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "services/gateway/identity/revocations.h"
#include "services/gateway/upstream/quarantine_store.h"

#define TICK_MS 100
#define HOLD_EVERY_MS (QUARANTINE_HOLD_SECONDS * 1000 / 3)
#define END_EVERY_MS 1000
#define MAX_STORED_AT_ONCE 50 /* for each upstream, so that none keeps another's waiting */
#define TASK_MEMORY (128 * MIB)

struct state {
    atomic_bool is_held; /* for either of these reasons: */
    bool has_row;
    atomic_bool awaits_row;
    bool is_in_table; /* only while the table is read */

    /* These stay as they are while it awaits its row. */
    char found_pin[sizeof "sha256:" + 64];
    char request_id[65]; /* of the user's call that led to it */
};

struct quarantine {
    struct quarantine *next;
    struct quarantines *all;
    const struct backend *backend;
    const struct pins *pins;
    struct state *states;
    atomic_size_t count;
    _Atomic uint64_t generation;
    _Atomic uint64_t releases;
};

struct quarantines {
    const struct gateway *gateway;
    const char *replica;
    struct quarantine *first;
    pthread_mutex_t lock; /* for changing states */
    atomic_bool has_awaiting;
    atomic_bool has_news; /* the table has rows, and has changed */

    /* The task's own. */
    int64_t settles_at_ms; /* 0 while the table is empty */
    bool has_held;
};

/* With the lock held. */
static void publish(struct quarantine *quarantine, size_t index)
{
    struct state *state = &quarantine->states[index];
    bool is_held = state->has_row || state->awaits_row;

    if (is_held == state->is_held)
        return;
    if (is_held) {
        quarantine->count++;
    } else {
        quarantine->count--;
        quarantine->releases++;
    }
    state->is_held = is_held;
    if (quarantine->pins->items[index].kind != PINNED_INSTRUCTIONS)
        quarantine->generation++;
}

void quarantine_impose(struct quarantine *quarantine, const struct pinned *item,
                       const char *found_pin)
{
    size_t index = (size_t)(item - quarantine->pins->items);
    struct state *state = &quarantine->states[index];

    pthread_mutex_lock(&quarantine->all->lock);
    if (!state->is_held) {
        (void)snprintf(state->found_pin, sizeof state->found_pin, "%s", found_pin);
        (void)snprintf(state->request_id, sizeof state->request_id, "%s",
                       str_of(log_request_id()).data);
        state->awaits_row = true;
        quarantine->all->has_awaiting = true;
        publish(quarantine, index);
    }
    pthread_mutex_unlock(&quarantine->all->lock);
}

/* NULL if the row is against another lock than this replica's. */
static struct state *state_for(const struct quarantines *all, const PGresult *row)
{
    const struct quarantine *quarantine = all->first;
    const struct pinned *item;

    while (quarantine && !text_equal(quarantine->backend->name, row_text(row, 0, "backend")))
        quarantine = quarantine->next;
    if (!quarantine)
        return NULL;
    item = pins_find(quarantine->pins, pinned_kind(row_text(row, 0, "kind")),
                     row_text(row, 0, "name"));
    return item && text_equal(item->pin, row_text(row, 0, "locked_pin"))
               ? &quarantine->states[item - quarantine->pins->items]
               : NULL;
}

static const struct error *note_row(void *context, const PGresult *row)
{
    struct quarantines *all = context;
    struct state *state = state_for(all, row);

    if (state)
        state->is_in_table = true;
    all->has_news = true;
    return NULL;
}

/* Polls take turns, and a replica is not ready before its first. */
static const struct error *follow(void *context, struct db *db, const char *const *owners)
{
    struct quarantines *all = context;
    const struct error *error;

    if (owners && !list_contains(owners, QUARANTINE_ANNOUNCEMENT))
        return NULL;
    error = quarantine_store_each(db, note_row, all);
    pthread_mutex_lock(&all->lock);
    for (struct quarantine *quarantine = all->first; quarantine; quarantine = quarantine->next) {
        for (size_t i = 0; i < quarantine->pins->count; i++) {
            struct state *state = &quarantine->states[i];

            if (!error)
                state->has_row = state->is_in_table;
            state->is_in_table = false;
            publish(quarantine, i);
        }
    }
    pthread_mutex_unlock(&all->lock);
    return error;
}

static const struct error *store(struct quarantine *quarantine, size_t index, struct db *db)
{
    struct quarantines *all = quarantine->all;
    const struct state *state = &quarantine->states[index];
    struct change change = {quarantine->backend, &quarantine->pins->items[index], state->found_pin};
    const struct error *error;

    all->has_held = true;
    log_set_request_id(*state->request_id ? state->request_id : NULL);
    error = quarantine_store_add(all->gateway, db, all->replica, change);
    log_set_request_id(NULL);
    return error;
}

/* Each stays held for awaiting its row until a poll has seen that row, so there is no gap. */
static const struct error *store_some(struct quarantine *quarantine, struct db *db)
{
    struct quarantines *all = quarantine->all;
    size_t stored[MAX_STORED_AT_ONCE];
    size_t count = 0;

    for (size_t i = 0; i < quarantine->pins->count && count < COUNT_OF(stored); i++) {
        if (quarantine->states[i].awaits_row) {
            TRY(store(quarantine, i, db));
            stored[count++] = i;
        }
    }
    if (!count)
        return NULL;
    all->has_awaiting = true; /* there may be more */
    TRY(revocations_poll(all->gateway->revocations, db->arena));
    pthread_mutex_lock(&all->lock);
    for (size_t i = 0; i < count; i++) {
        quarantine->states[stored[i]].awaits_row = false;
        publish(quarantine, stored[i]);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static const struct error *store_awaiting(struct quarantines *all, struct db *db)
{
    const struct error *error = NULL;

    if (!atomic_exchange(&all->has_awaiting, false))
        return NULL;
    for (struct quarantine *one = all->first; one && !error; one = one->next)
        error = store_some(one, db);
    if (error)
        all->has_awaiting = true;
    return error;
}

struct sorting {
    const struct quarantines *all;
    struct arena *arena;
    cJSON *own;
    cJSON *foreign;
};

static const struct error *sort_row(void *context, const PGresult *row)
{
    struct sorting *sorting = context;

    json_add(sorting->arena, state_for(sorting->all, row) ? sorting->own : sorting->foreign,
             J_TEXT(NULL, row_text(row, 0, "id")));
    return NULL;
}

/* During a rolling deploy, the replicas of the old lock still need their rows. Those must go with
 * the last of them, or they would come back to life if that lock were deployed again. */
static const struct error *settle(struct quarantines *all, struct db *db)
{
    struct arena *arena = db->arena;
    struct sorting rows = {all, arena, json_new_array(arena), json_new_array(arena)};

    TRY(quarantine_store_each(db, sort_row, &rows));
    all->settles_at_ms = 0;
    if (json_count(rows.own)) {
        all->has_held = true;
        all->settles_at_ms = clock_ms() + HOLD_EVERY_MS;
        TRY(quarantine_store_hold(db, all->replica, json_print(arena, rows.own)));
    }
    if (json_count(rows.foreign)) {
        all->settles_at_ms = clock_ms() + END_EVERY_MS;
        TRY(quarantine_store_end(all->gateway, db, json_print(arena, rows.foreign)));
    }
    return error_if_arena_failed(arena);
}

static const struct error *keep(void *context, struct arena *arena)
{
    struct quarantines *all = context;
    struct db db = {.pool = all->gateway->pool, .arena = arena};
    const struct error *error;

    TRY(store_awaiting(all, &db));
    if (!atomic_exchange(&all->has_news, false) &&
        (!all->settles_at_ms || clock_ms() < all->settles_at_ms))
        return NULL;
    error = settle(all, &db);
    if (error)
        all->has_news = true;
    return error;
}

static const struct error *hand_over(struct quarantines *all, struct arena *arena)
{
    if (all->settles_at_ms)
        all->has_news = true;
    TRY(keep(all, arena));
    return all->has_held
               ? quarantine_store_let_go(&(struct db){.pool = all->gateway->pool, .arena = arena},
                                         all->replica)
               : NULL;
}

/* The service's arena goes after its last task, and the pool after this. */
static void hand_over_at_exit(void *context)
{
    struct arena *arena = arena_new(TASK_MEMORY);
    const struct error *error = arena ? hand_over(context, arena) : &error_no_memory;

    if (error)
        log_failure(LOG_WARN, "quarantines were not handed over", error);
    arena_free(arena);
}

const struct error *quarantines_start(struct service *service, struct arena *arena,
                                      const struct gateway *gateway, struct quarantines **out)
{
    *out = ARENA_NEW(arena, struct quarantines);
    if (!*out)
        return &error_no_memory;
    **out = (struct quarantines){
        .gateway = gateway, .replica = random_id(arena), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!arena_own(arena, *out, hand_over_at_exit))
        return &error_no_memory;
    revocations_follow(gateway->revocations, arena, follow, *out);
    return service_run_task(service, (struct task){
                                         .name = "storing quarantines",
                                         .step = keep,
                                         .context = *out,
                                         .interval_ms = TICK_MS,
                                         .memory = TASK_MEMORY,
                                     });
}

struct quarantine *quarantine_new(struct quarantines *all, struct arena *arena,
                                  const struct backend *backend, const struct pins *pins)
{
    struct quarantine *quarantine = ARENA_NEW(arena, struct quarantine);
    struct state *states = ARENA_ARRAY(arena, struct state, pins->count + 1);

    if (!quarantine || !states)
        return NULL;
    *quarantine = (struct quarantine){
        .next = all->first, .all = all, .backend = backend, .pins = pins, .states = states};
    all->first = quarantine;
    return quarantine;
}

bool quarantine_holds(const struct quarantine *quarantine, const struct pinned *item)
{
    return quarantine->states[item - quarantine->pins->items].is_held;
}

size_t quarantine_count(const struct quarantine *quarantine)
{
    return quarantine->count;
}

uint64_t quarantine_generation(const struct quarantine *quarantine)
{
    return quarantine->generation;
}

uint64_t quarantine_releases(const struct quarantine *quarantine)
{
    return quarantine->releases;
}
