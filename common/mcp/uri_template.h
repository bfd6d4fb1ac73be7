/* URI templates (RFC 6570), read backwards: could this URI have come from that template? The answer
 * decides what a client may read, so it also knows how lenient servers read a URI. */
#pragma once

#include "common/base/str.h"

#define URI_MAX_BYTES 2048 /* of a URI, or a template */

bool uri_template_is_valid(const char *template);

/* One pass over the URI for each part of the template, with no backtracking. Only {+x}, {#x} and
 * {/x*} span a slash, and {x} is never empty. False for a template that is not valid, and for a URI
 * that is not plain. */
bool uri_template_matches(const char *template, const char *uri);

/* The bytes outside its expressions. Of two templates that match, the one with more is closer. */
size_t uri_template_literal_bytes(const char *template);

bool uri_template_has_variable(const char *template, const char *name);

/* Within the limit, free of control characters, and with no "." or ".." segment in any spelling. */
bool uri_is_plain(const char *uri);

/* One spelling for URIs, or templates, that a server may take to be the same: decoded, in lower
 * case, with slashes for backslashes, and with no empty segment or outer spaces. */
const char *uri_fold(struct arena *arena, const char *uri);
