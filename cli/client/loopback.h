/* Where the browser brings an authorization's answer: RFC 8252 section 7.3. */
#pragma once

#include "common/crypto/secret.h"
#include "common/http/form.h"

struct loopback;

/* Listens on 127.0.0.1 until loopback_close or the arena's end. Port 0 means a free one. Only a
 * request that carries `state` is taken for the answer. */
const struct error *loopback_open(struct arena *arena, int port, struct secret state,
                                  struct loopback **out) MUST_CHECK;
const char *loopback_redirect_uri(const struct loopback *loopback);

/* False if no answer has come by the deadline. */
bool loopback_wait(struct loopback *loopback, int64_t deadline_ms, struct form *answer) MUST_CHECK;

void loopback_close(struct loopback *loopback);
