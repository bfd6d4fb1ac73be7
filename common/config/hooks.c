#include "common/config/hooks.h"

#include "common/config/sections.h"

const struct hooks *read_hooks(struct reader *r, const struct config *config)
{
    (void)config;
    return ARENA_NEW(r->arena, struct hooks);
}
