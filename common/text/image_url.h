#pragma once

#include "common/base/str.h"

/* Whether fetching the URL at the start of `text` would tell another host more than which picture
 * is wanted. The URL ends at white space or at `closer`. See images.h for `trusted_hosts`. */
bool image_url_carries_data(struct str text, char closer, const char *const *trusted_hosts);
