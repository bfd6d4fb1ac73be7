/* The way to an MCP server, and to the URLs that it names. Errors in cli/client may quote a server,
 * so show them through terminal_text. */
#pragma once

#include "cli/exits.h"
#include "common/http/client.h"
#include "common/http/url.h"
#include "common/json/json.h"

struct remote {
    struct arena *arena;
    const char *url; /* normalized */
    struct url parts;
    const char *via;  /* if set, requests for the server's origin go here, and no others are sent */
    bool is_upstream; /* a backend of the gateway: other ports of its host are guarded too */
    struct http_client *http;
    struct http_client *guarded_http;
};

/* A URL that the server names on another host must be public, or else in `also_allowed`. */
const struct error *remote_open(struct arena *arena, const char *url, struct networks also_allowed,
                                struct remote *out) MUST_CHECK;

/* Without a timeout or a limit in `call`, those for a short document apply. */
const struct error *remote_send(const struct remote *remote, struct http_call call,
                                struct http_reply *out) MUST_CHECK;

/* A 404, like any other 4xx, is error_not_found. */
const struct error *remote_get_object(const struct remote *remote, const char *url,
                                      const cJSON **out) MUST_CHECK;

/* "<url> answered <status>, not <wanted>" */
const struct error *remote_wrong_status(const struct remote *remote, const char *url, int status,
                                        int wanted) NEVER_NULL;

/* Whether credentials, or a browser, may be sent to a URL that the server named. */
bool remote_may_name(const struct remote *remote, const char *url);
