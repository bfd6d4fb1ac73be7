#include "common/base/bell.h"

void bell_ring(struct bell *bell)
{
    pthread_mutex_lock(&bell->lock);
    bell->has_rung = true;
    pthread_cond_signal(&bell->rung);
    pthread_mutex_unlock(&bell->lock);
}

bool bell_await(struct bell *bell, int64_t deadline_ms)
{
    bool has_rung;

    pthread_mutex_lock(&bell->lock);
    while (!bell->has_rung && clock_wait_until(&bell->rung, &bell->lock, deadline_ms))
        continue;
    has_rung = bell->has_rung;
    bell->has_rung = false;
    pthread_mutex_unlock(&bell->lock);
    return has_rung;
}
