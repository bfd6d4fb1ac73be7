/* Which notices an endpoint can give, according to the lock. */
#pragma once

#include "services/gateway/gateway.h"

#define LIST_COUNT 3

/* The lists that may change. A set of them has bit i for changing_lists[i]. */
extern const struct changing_list {
    const char *capability;
    const char *filter; /* its flag in subscriptions/listen */
    const char *notice;
} changing_lists[LIST_COUNT];

/* The set of the endpoint's lists that hold something of an upstream's. Empty for an API. */
unsigned offers_lists(const struct endpoint *endpoint, const struct backend *backend);

bool offers_logging(const struct gateway *gateway, const struct backend *backend);
bool offers_updates(const struct gateway *gateway, const struct backend *backend);

/* The same, over all of an endpoint's upstreams. */
struct offers {
    unsigned lists;
    bool logging;
    bool updates;
};

struct offers offers_of(const struct gateway *gateway, const struct endpoint *endpoint);
