/* One HTTP request and its reply. A handler reads what it needs and sets the reply; the server
 * sends it after the handler returns, unless it is a stream. */
#pragma once

#include "common/base/log.h"
#include "common/crypto/secret.h"
#include "common/http/address.h"
#include "common/http/budget.h"
#include "common/http/form.h"
#include "common/json/json.h"

#define REQUEST_MAX_NOTES 8

struct request {
    struct arena *arena;
    void *app;       /* the listener's */
    void *principal; /* whoever the route's guard found */
    const char *id;
    const char *method;
    const char *path; /* as sent: never decoded or tidied */
    struct charge charge;

    struct {
        int status;
        struct buf headers;
        struct str body;
        /* Constant JSON, set before an effect that must not be repeated. If memory runs out, it is
         * sent with a 500, in place of the 503 that asks for a retry. */
        const char *last_resort;
        bool is_stream;
        bool is_standing; /* a stream that may last hours: it is not timed, and ends its connection
                           */
    } reply;

    /* The server's own. */
    const struct route *route;
    const struct exchange *exchange;
    bool is_cut_off; /* a write has failed */
    struct mg_connection *civet;
    struct connection *connection;
    bool has_unread_body;
    struct log_field notes[REQUEST_MAX_NOTES];
    size_t note_count;
};

extern const struct error error_media_type; /* 415 */
extern const struct error error_method;     /* 405 */

/* Reading. Header values and path parameters are unchecked bytes without NULs. */

/* NULL if absent. */
const char *request_header(const struct request *req, const char *name);
/* All the lines of a header that may repeat, joined; "" if there is none. */
const char *request_header_lines(const struct request *req, const char *name,
                                 const char *separator);
/* What stood for {name} in the route's path, undecoded, or NULL if the route has no such part. */
const char *request_param(const struct request *req, const char *name);
/* What follows `scheme` in the Authorization header; .reveal is NULL if that is not there. */
struct secret request_credential(const struct request *req, const char *scheme);
bool request_has_media_type(const struct request *req, const char *media_type);
struct address request_address(const struct request *req, struct networks trusted_proxies);

/* As sent, without the question mark. */
struct str request_query_bytes(const struct request *req);
const struct error *request_query(struct request *req, struct form *out) MUST_CHECK;

/* A limit on a body, with the name of its setting (or NULL) for the refusal. */
struct body_limit {
    size_t bytes;
    const char *setting;
};

/* The body can be read once, and may hold no NUL. The first two check the media type first. */
const struct error *request_form(struct request *req, struct body_limit limit,
                                 struct form *out) MUST_CHECK;
const struct error *request_json_object(struct request *req, struct body_limit limit,
                                        const cJSON **out) MUST_CHECK;
const struct error *request_body(struct request *req, struct body_limit limit,
                                 struct str *out) MUST_CHECK;

/* Adds a field to this request's log line, or replaces the one with the same key. */
void request_note(struct request *req, struct log_field field);

/* Replying. Every reply gets Cache-Control: no-store, X-Content-Type-Options and X-Request-Id.
 * The respond_ functions return NULL, so that a handler can end with one. */

/* A value that is not printable ASCII fails the request. Headers are kept if an error follows. */
void reply_header(struct request *req, const char *name, const char *value);

const struct error *respond(struct request *req, int status, const char *media_type,
                            const char *body);
const struct error *respond_json(struct request *req, int status, const cJSON *body);
const struct error *respond_empty(struct request *req, int status);
const struct error *respond_redirect(struct request *req, const char *location);

/* A 200 whose body is sent piece by piece. The head goes out at once, so later headers, and the
 * respond_ functions, come to nothing. The body ends when the handler returns. */
void reply_begin_stream(struct request *req, const char *media_type);
/* False once the client has gone, or has stopped reading. */
bool reply_stream(struct request *req, struct str bytes);

/* {"error": {"code", "message"}} */
void render_error_json(struct request *req, const struct error *error);
