#include "services/gateway/guard/isolation_places.h"

struct place_pool place_pool_for(int threads, bool has_one_backend)
{
    return (struct place_pool){.size = threads - (threads + 3) / 4,
                               .has_one_backend = has_one_backend};
}

int places_cap(const struct places *places)
{
    const struct place_pool *pool = places->pool;
    int available = pool->size - (pool->held - places->held);
    int cap = pool->has_one_backend ? available : available - (available + 6) / 8;

    if (places->fixed_cap)
        return places->fixed_cap;
    return cap > 1 ? cap : 1;
}

enum place_answer places_ask(const struct places *places, const struct place *wanted)
{
    int left = places_cap(places) - places->held;

    if (left <= 0)
        return PLACE_NONE_LEFT;
    if (places->held < left)
        return PLACE_FREE;
    if (tally_count(&places->holders, wanted->user.key) >= left ||
        (wanted->host.key && tally_count(&places->holders, wanted->host.key) >= left))
        return PLACE_OVER_SHARE;
    return PLACE_FREE;
}

void places_take(struct places *places, struct place *place)
{
    tally_add(&places->holders, &place->user);
    if (place->host.key)
        tally_add(&places->holders, &place->host);
    places->held++;
    places->pool->held++;
}

void places_give_back(struct places *places, struct place *place)
{
    tally_remove(&places->holders, &place->user);
    if (place->host.key)
        tally_remove(&places->holders, &place->host);
    places->held--;
    places->pool->held--;
}
