#include "common/http/admission.h"

#include "common/base/clock.h"

#define THREADS_PER_REFUSER 16

struct admission {
    pthread_mutex_t lock;
    pthread_cond_t place_freed;
    int places;
    int taken;
    int64_t grace_ms;
    int64_t grace_ends_ms; /* 0 unless the places have run out */
};

struct admission *admission_new(struct arena *arena, int threads, int64_t grace_ms)
{
    struct admission *admission = ARENA_NEW(arena, struct admission);

    if (admission)
        *admission = (struct admission){
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .place_freed = PTHREAD_COND_INITIALIZER,
            .places = threads - threads / THREADS_PER_REFUSER,
            .grace_ms = grace_ms,
        };
    return admission;
}

bool admission_enter(struct admission *admission)
{
    bool has_room;

    pthread_mutex_lock(&admission->lock);
    if (admission->taken == admission->places && !admission->grace_ends_ms)
        admission->grace_ends_ms = clock_ms() + admission->grace_ms;
    while (admission->taken == admission->places && clock_ms() < admission->grace_ends_ms)
        (void)clock_wait_until(&admission->place_freed, &admission->lock, admission->grace_ends_ms);
    has_room = admission->taken < admission->places;
    admission->taken += has_room;
    pthread_mutex_unlock(&admission->lock);
    return has_room;
}

void admission_leave(struct admission *admission)
{
    pthread_mutex_lock(&admission->lock);
    if (--admission->taken * 5 <= admission->places * 4)
        admission->grace_ends_ms = 0;
    pthread_cond_signal(&admission->place_freed);
    pthread_mutex_unlock(&admission->lock);
}
