/* Outgoing HTTP on libcurl, for any thread. It never follows a redirect, uses a proxy or sends a
 * request twice unasked. */
#pragma once

#include "common/base/error.h"
#include "common/crypto/secret.h"
#include "common/http/address.h"

struct http_client;

/* For URLs that the operator wrote. */
const struct error *http_client_new(struct arena *arena, struct http_client **out) MUST_CHECK;

/* For URLs that strangers supply: https only, to public addresses or `also_allowed`, and only a
 * few at a time. A client of its own, since a reused connection would skip the address check. */
const struct error *http_client_new_guarded(struct arena *arena, struct networks also_allowed,
                                            struct http_client **out) MUST_CHECK;

/* The same for URLs that an MCP server supplied, which may also be plain http to a loopback address
 * in `also_allowed`. */
const struct error *http_client_new_for_upstream(struct arena *arena, struct networks also_allowed,
                                                 struct http_client **out) MUST_CHECK;

struct http_call {
    const char *method; /* NULL means GET */
    const char *url;
    const char *const *headers;  /* "Name: value" */
    struct secret authorization; /* that header's whole value */
    const char *media_type;      /* of the body */
    const char *body;
    size_t max_reply_bytes;
    struct charge *charge; /* that pays for the reply; may be NULL. See budget.h */
    int timeout_ms;
    int connect_timeout_ms;
    bool repeatable;       /* may be sent again when a reused connection turns out to be dead */
    bool sends_request_id; /* and the trace context: the callee is ours, or the operator's */
};

struct http_reply {
    bool sent;       /* some of the request may have reached the server; set on failure too */
    int status;      /* likewise, once the head has come */
    struct str body; /* a NUL follows it */
    const char *media_type; /* without parameters; "" if there is none */
    const char *cache_control;
    const char *retry_after;
    const char *links;     /* every Link line, joined */
    const char *challenge; /* the first WWW-Authenticate */
};

/* All of these are 503s whose cause names the host, never the path or query. */
extern const struct error error_http_failed;
extern const struct error error_http_timeout;
extern const struct error error_http_too_large;
extern const struct error error_http_forbidden; /* the address guard refused */

/* Any HTTP status is a success. */
const struct error *http_send(struct http_client *client, struct arena *arena,
                              const struct http_call *call, struct http_reply *out) MUST_CHECK;

struct secret http_bearer(struct arena *arena, struct secret token);
