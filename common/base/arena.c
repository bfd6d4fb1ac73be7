#include "common/base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* Under ASan every object gets a block of its own, so that overruns stay visible. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define BLOCK_BYTES ((size_t)0)
#define ALIGNMENT ((size_t)1)
#else
#define BLOCK_BYTES (8 * KIB)
#define ALIGNMENT alignof(max_align_t)
#endif

struct block {
    struct block *next;
    size_t size;
    size_t used;
    alignas(max_align_t) unsigned char bytes[];
};

struct owned {
    struct owned *next;
    void *object;
    void (*release)(void *);
};

struct arena {
    struct block *blocks;
    struct block *current;
    struct owned *owned;
    size_t allowance;
    bool failed;
};

struct arena *arena_new(size_t limit)
{
    struct arena *arena = calloc(1, sizeof(*arena));

    if (arena)
        arena->allowance = limit;
    return arena;
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    for (struct owned *owned = arena->owned; owned; owned = owned->next)
        owned->release(owned->object);
    while (arena->blocks) {
        struct block *block = arena->blocks;

        arena->blocks = block->next;
        explicit_bzero(block->bytes, block->used);
        free(block);
    }
    free(arena);
}

static struct block *block_with_room(struct arena *arena, size_t bytes)
{
    struct block *block = arena->current;
    bool oversized = bytes > BLOCK_BYTES / 2;
    size_t size = oversized ? bytes : BLOCK_BYTES;

    if (block && block->size - block->used >= bytes)
        return block;
    block = malloc(sizeof(*block) + size);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    block->size = size;
    block->used = 0;
    arena->blocks = block;
    if (!oversized)
        arena->current = block;
    return block;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    struct block *block = NULL;
    size_t bytes;

    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < arena->allowance) {
        bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        if (bytes <= arena->allowance && !arena->failed)
            block = block_with_room(arena, bytes);
    }
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    arena->allowance -= bytes;
    block->used += bytes;
    return memset(block->bytes + block->used - bytes, 0, bytes);
}

void *arena_own(struct arena *arena, void *object, void (*release)(void *))
{
    struct owned *owned = object ? ARENA_NEW(arena, struct owned) : NULL;

    if (!owned) {
        if (object)
            release(object);
        arena->failed = true;
        return NULL;
    }
    *owned = (struct owned){arena->owned, object, release};
    arena->owned = owned;
    return object;
}

void arena_fail(struct arena *arena)
{
    arena->failed = true;
}

bool arena_failed(const struct arena *arena)
{
    return arena->failed;
}
