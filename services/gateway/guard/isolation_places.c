#include "services/gateway/guard/isolation_places.h"

#include <utlist.h>

#include "common/base/str.h"

struct place_pool place_pool_for(int threads, bool has_one_backend)
{
    return (struct place_pool){.size = threads - (threads + 3) / 4,
                               .has_one_backend = has_one_backend};
}

int places_cap(const struct places *places)
{
    const struct place_pool *pool = places->pool;
    int available = pool->size - (pool->held - places->held);
    int cap = pool->has_one_backend ? available : (available + 1) / 2;

    if (places->fixed_cap)
        return places->fixed_cap;
    return cap > 1 ? cap : 1;
}

enum place_answer places_ask(const struct places *places, const struct place *wanted)
{
    int left = places_cap(places) - places->held;
    int of_user = 0;
    int of_host = 0;

    if (left <= 0)
        return PLACE_NONE_LEFT;
    if (places->held < left)
        return PLACE_FREE;
    for (const struct place *place = places->taken; place; place = place->next) {
        of_user += text_equal(place->user_id, wanted->user_id);
        of_host += text_equal(place->host, wanted->host);
    }
    return of_user < left && of_host < left ? PLACE_FREE : PLACE_OVER_SHARE;
}

void places_take(struct places *places, struct place *place)
{
    DL_APPEND(places->taken, place);
    places->held++;
    places->pool->held++;
}

void places_give_back(struct places *places, struct place *place)
{
    DL_DELETE(places->taken, place);
    places->held--;
    places->pool->held--;
}
