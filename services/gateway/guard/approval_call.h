/* A call as its user is shown it, and as an approval is bound to it. */
#pragma once

#include "services/gateway/tools/call.h"

#define APPROVAL_MAX_SHOWN_BYTES (64 * KIB)

/* The same for two calls only if they are on one connection, of one version of a tool, and would
 * send the same values. Key order does not count, but the spelling of a number does: a backend may
 * tell 1.0 from 1. */
const char *approval_fingerprint(const struct call *call);

/* {title, description, tenant_name, is_destructive, untrusted_backend, arguments, defaulted,
 * fixed}. The arguments and what is fixed are JSON text, and `defaulted` names those arguments that
 * the agent left out. Refuses a call that is too large to show whole. */
const struct error *approval_describe(const struct call *call, const char *untrusted_backend,
                                      const cJSON **out) MUST_CHECK;
