#pragma once

#include "common/base/str.h"

/* The Bearer challenge of a WWW-Authenticate header. What it does not say is NULL. */
struct challenge {
    const char *resource_metadata;
    const char *scope;
    const char *error;
};

/* RFC 9110 section 11.6.1. The header may be NULL, and may hold other schemes' challenges too. */
struct challenge challenge_parse(struct arena *arena, const char *header);
