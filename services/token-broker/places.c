#include "services/token-broker/places.h"

#include <stdatomic.h>

#define PLACES_IN_ALL (BROKER_THREADS * 3 / 4)
#define MIN_PLACES 48
/* For MCP servers' providers, which take nothing from the share of the operator's own. */
#define UPSTREAM_PLACES_IN_ALL (BROKER_THREADS * 3 / 8)
#define MIN_UPSTREAM_PLACES 8
#define MAX_UPSTREAM_PLACES 24

struct places {
    int limit;
    atomic_int taken;
    atomic_int taken_by_user[256]; /* by the first byte of their random id */
};

static int share(int places, int providers, int least, int most)
{
    int even = places / providers;

    return even < least ? least : even > most ? most : even;
}

struct places *places_new(struct arena *arena, const struct config *config)
{
    int own = (int)json_count(json_get(config->document.root, "providers"));
    struct places *places;
    int count = own;

    while (config->providers[count].name)
        count++;
    places = ARENA_ARRAY(arena, struct places, (size_t)count + 1);
    for (int i = 0; places && i < count; i++)
        places[i].limit = i < own ? share(PLACES_IN_ALL, own, MIN_PLACES, PLACES_IN_ALL)
                                  : share(UPSTREAM_PLACES_IN_ALL, count - own, MIN_UPSTREAM_PLACES,
                                          MAX_UPSTREAM_PLACES);
    return places;
}

static void leave(void *counter)
{
    --*(atomic_int *)counter;
}

static bool take(struct arena *arena, atomic_int *counter, int limit)
{
    if (++*counter <= limit)
        return arena_own(arena, counter, leave) != NULL;
    leave(counter);
    return false;
}

const struct error *places_take(const struct vault *vault)
{
    const struct broker *broker = vault->broker;
    struct places *places = &broker->places[broker_index_of(broker, vault->provider)];
    struct str id = str_of(vault->user_id);
    int user = str_hex_digit(id, 0) * 16 + str_hex_digit(id, 1);
    struct arena *arena = vault->db.arena;

    if (take(arena, &places->taken_by_user[user], places->limit / 2) &&
        take(arena, &places->taken, places->limit))
        return NULL;
    return error_because(arena, &error_unavailable, "too many requests are waiting on %s",
                         vault->provider->name);
}
