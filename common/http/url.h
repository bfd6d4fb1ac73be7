/* Absolute URLs, through curl's parser, minus its leniency. */
#pragma once

#include "common/base/str.h"

struct url {
    const char *scheme; /* lower case */
    const char *host;   /* lower case; IPv6 keeps its brackets */
    const char *origin; /* scheme://host, with the port unless it is the default */
    const char *path;   /* as written; at least "/" */
    const char *query;  /* NULL if there is none */
    bool has_fragment;
};

/* Needs "scheme://host". Refuses user info, backslashes, spaces and anything but ASCII, which are
 * where parsers disagree about the host. */
bool url_parse(struct arena *arena, const char *text, struct url *out) MUST_CHECK;

bool url_is_loopback(const struct url *url);
bool url_is_http(const struct url *url);
/* https, or http on loopback. */
bool url_is_secure(const struct url *url);
/* Of an http or https URL: its own, or else the scheme's. */
int url_port(const struct url *url);

/* `base` and an encoded query, joined by ? or & as needed. */
const char *url_with_query(struct arena *arena, const char *base, const char *query);
/* Nor a fragment. NULL gives NULL. */
const char *url_without_query(struct arena *arena, const char *text);
const char *url_without_trailing_slash(struct arena *arena, const char *text);
/* What follows "://", or "" without one, as in the text of an arena that has failed. */
const char *url_after_scheme(const char *text);
