#include "common/http/workers.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* In civetweb's queue. The gap spares short connections the cost of a fresh stack each. */
#define MIN_READY 4
#define MAX_READY 16
#define STACK_MARGIN 1024         /* for madvise's own frame */
#define START_UP_DEPTH (16 * KIB) /* of civetweb's 100 KB */

struct sleeper {
    struct sleeper *next;
    pthread_cond_t called;
    bool is_called;
};

struct workers {
    pthread_mutex_t lock;
    struct sleeper *sleepers;
    int ready;
    bool are_dismissed;
};

static _Thread_local bool has_served;

struct workers *workers_new(struct arena *arena)
{
    struct workers *workers = ARENA_NEW(arena, struct workers);

    if (workers)
        *workers = (struct workers){.lock = PTHREAD_MUTEX_INITIALIZER};
    return workers;
}

/* How much of the stack below `frame` may have been used. Asking calls malloc, which would give a
 * thread that has never served a cache of its own. */
static size_t depth_below(const char *frame)
{
    pthread_attr_t attributes;
    size_t depth = 0;
    void *lowest;
    size_t size;

    if (!has_served)
        return START_UP_DEPTH;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return 0;
    if (pthread_attr_getstack(&attributes, &lowest, &size) == 0 &&
        (uintptr_t)frame - (uintptr_t)lowest < size)
        depth = (uintptr_t)frame - (uintptr_t)lowest;
    pthread_attr_destroy(&attributes);
    return depth;
}

/* The pages below this frame read as zeros afterwards, which wipes what requests left there. */
static __attribute__((noinline)) void give_back_stack(void)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    char *frame = __builtin_frame_address(0);
    uintptr_t here = (uintptr_t)frame;
    uintptr_t from = (here - depth_below(frame) + page - 1) / page * page;
    uintptr_t to = (here - STACK_MARGIN) / page * page;

    if (from < to)
        madvise(frame - (here - from), to - from, MADV_DONTNEED);
}

void workers_stand_by(struct workers *workers)
{
    struct sleeper self = {.called = PTHREAD_COND_INITIALIZER};
    bool is_needed;

    pthread_mutex_lock(&workers->lock);
    is_needed = workers->are_dismissed || workers->ready < MAX_READY;
    if (is_needed) {
        workers->ready++;
    } else {
        self.next = workers->sleepers;
        workers->sleepers = &self;
    }
    pthread_mutex_unlock(&workers->lock);
    if (is_needed)
        return;
    give_back_stack();
    pthread_mutex_lock(&workers->lock);
    while (!self.is_called)
        pthread_cond_wait(&self.called, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}

static void call_one(struct workers *workers)
{
    struct sleeper *sleeper = workers->sleepers;

    workers->sleepers = sleeper->next;
    workers->ready++;
    sleeper->is_called = true;
    pthread_cond_signal(&sleeper->called);
}

void workers_engage(struct workers *workers)
{
    has_served = true;
    pthread_mutex_lock(&workers->lock);
    if (--workers->ready < MIN_READY && workers->sleepers)
        call_one(workers);
    pthread_mutex_unlock(&workers->lock);
}

void workers_dismiss(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->are_dismissed = true;
    while (workers->sleepers)
        call_one(workers);
    pthread_mutex_unlock(&workers->lock);
}
