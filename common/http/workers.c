#include "common/http/workers.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* In civetweb's queue. The gap spares short connections the cost of a fresh stack each. */
#define MIN_READY 4
#define MAX_READY 16
#define STACK_MARGIN 1024 /* for madvise's own frame */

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

struct workers *workers_new(struct arena *arena)
{
    struct workers *workers = ARENA_NEW(arena, struct workers);

    if (workers)
        *workers = (struct workers){.lock = PTHREAD_MUTEX_INITIALIZER};
    return workers;
}

/* The pages below this frame read as zeros afterwards, which also wipes what requests left there.
 */
static __attribute__((noinline)) void give_back_stack(void)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t in_use = ((uintptr_t)__builtin_frame_address(0) - STACK_MARGIN) / page * page;
    pthread_attr_t attributes;
    void *lowest;
    size_t size;

    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &lowest, &size) == 0 && (uintptr_t)lowest < in_use &&
        in_use - (uintptr_t)lowest < size)
        madvise(lowest, in_use - (uintptr_t)lowest, MADV_DONTNEED);
    pthread_attr_destroy(&attributes);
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
