/* What a service may reach, as `tenantgate egress` collects and prints it. */
#pragma once

#include "common/base/buf.h"
#include "common/http/address.h"
#include "common/http/url.h"
#include "common/json/json.h"

/* An entry of the chart's networkPolicy.hosts. With neither a host nor a cidr, it is the internet.
 */
struct destination {
    const char *host;      /* a name, in which * stands for part of one label */
    const char *namespace; /* if that is in the cluster: "" for the release's own, "*" for any */
    const char *cidr;
    int port;
};

struct egress {
    struct arena *arena;
    cJSON *entries; /* for each destination as it is printed, the settings that need it */
};

/* A NULL `pattern` means the URL's own host. False if that is not a name or an address. */
bool egress_locate(struct arena *arena, const struct url *url, const char *pattern,
                   struct destination *out) MUST_CHECK;
const char *egress_cidr(struct arena *arena, struct network network);

void egress_add(struct egress *egress, struct destination destination, const char *setting);
/* As a YAML list under `key`, in an order that does not depend on the config's. */
void egress_print(const struct egress *egress, const char *key, struct buf *out);
