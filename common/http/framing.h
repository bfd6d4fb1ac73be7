/* civetweb is lax about where a request ends. Where it and a proxy could disagree, a body could
 * run as a second request, so such requests are refused and their connections closed. */
#pragma once

#include "common/base/error.h"

#define FRAMING_MAX_HEAD_BYTES 16384
/* For civetweb. It must not end on a word's boundary: see framing.c. */
#define FRAMING_BUFFER_BYTES (FRAMING_MAX_HEAD_BYTES + 1)

struct mg_connection;

const struct error *framing_check(struct arena *arena, const struct mg_connection *civet,
                                  bool *has_body) MUST_CHECK;
