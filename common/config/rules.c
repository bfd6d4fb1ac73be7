#include "common/config/rules.h"

#include "common/config/sections.h"

const struct rules *read_rules(struct reader *r, const struct config *config)
{
    (void)config;
    return ARENA_NEW(r->arena, struct rules);
}
