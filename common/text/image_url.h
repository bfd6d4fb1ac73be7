#pragma once

#include "common/base/str.h"

/* Whether fetching the URL would tell another host more than which picture is wanted. It is given
 * as written, and is suspect if escapes hide its parts. See images.h for `trusted_hosts`. */
bool image_url_carries_data(struct str url, const char *const *trusted_hosts);

/* Whether it has a character reference other than &amp;, which could stand for any delimiter. */
bool image_url_has_reference(struct str url);
