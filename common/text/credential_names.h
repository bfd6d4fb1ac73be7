/* What the name of a member, a variable or a parameter says of its value. */
#pragma once

#include "common/base/str.h"

/* How a name ends decides. Case, `-` and `_` make no difference. */
enum {
    NAME_SECRET = 1 << 0,
    NAME_ONLY_SECRET = 1 << 1, /* and nothing comes before that ending */
    NAME_PASSWORD = 1 << 2,    /* people choose these, so they need not look random */
    NAME_PARAMETER = 1 << 3,   /* secret even in a URL, where "secret" may make a link work */
    NAME_HANDLE = 1 << 4,      /* a JWT is something to hand back here, and no credential */
    NAME_AUTHORIZATION = 1 << 5,
};

/* All of the above that the name is. */
unsigned credential_names_classify(struct str name);
