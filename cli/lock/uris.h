/* A URI must lead to one backend, or a server could answer for another's resources. */
#pragma once

#include "cli/lock/locker.h"

/* Fails if a resource or template of the endpoint falls under a resource, a template or the URI
 * prefix of another of its backends. */
const struct error *lock_check_uris(const struct locker *l,
                                    const struct endpoint *endpoint) MUST_CHECK;
