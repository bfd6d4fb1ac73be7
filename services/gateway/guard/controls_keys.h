/* The names under which controls are stored, announced and looked up. */
#pragma once

#include "common/base/str.h"
#include "common/config/config.h"

/* Tells a control's key from the other things that revocations announce. */
#define CONTROL_KEY_PREFIX "control:"
/* Announced when a user is erased, since cached profiles do not say whose they are. */
#define CONTROL_FORGET_PROFILES "profiles"

/* `kind` is that of a switch. */
static inline const char *control_key(struct arena *arena, const char *kind, const char *target)
{
    return text_format(arena, CONTROL_KEY_PREFIX "%s:%s", kind, target);
}

/* `kind` is "tenant" for its switch, or "policy". An id means something only together with the
 * issuer, and the claim or the picker, that it came from. */
static inline const char *control_tenant_key(struct arena *arena, const char *kind,
                                             const struct endpoint *endpoint, const char *tenant)
{
    return control_key(
        arena, kind,
        list_key(arena, LIST(endpoint->source->client.issuer.url, endpoint->tenant_kind, tenant)));
}
