/* A client that shows an image fetches it unasked, so its URL is a way to send data out. This is a
 * heuristic: it cannot tell a short secret from a file's name. */
#pragma once

#include "common/base/str.h"

/* How the first image whose URL carries data is written ("markdown", "reference" or "html"), or
 * NULL. `trusted_hosts` lists patterns, in any case, for hosts that are never suspect. */
const char *images_find(struct str text, const char *const *trusted_hosts);
