/* POST /api/webhooks/clerk */
#pragma once

#include "common/http/request.h"

/* Checks the signature, for which it must read the body. The principal is the event. */
const struct error *clerk_guard(struct request *req);

const struct error *clerk_receive(struct request *req);
