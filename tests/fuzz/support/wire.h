/* Makes a request of bytes, with no socket. civetweb can parse only what it reads from one, so this
 * takes its place: it splits a head in place as civetweb 1.15 does, and answers its accessors. */
#pragma once

#include "common/http/request.h"

/* NULL if civetweb would refuse it. What follows the head is the body. */
struct request *wire_request(struct arena *arena, struct str bytes, void *app);
