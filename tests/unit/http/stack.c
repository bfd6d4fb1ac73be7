/* The deepest work that a request can cause, on a civetweb worker's small stack. ASan enlarges that
 * stack, so this suite is also run from an optimized build. */
#include <stdlib.h>
#include <string.h>

#include "common/http/client.h"
#include "common/json/scanner.h"
#include "common/json/schema.h"
#include "tests/unit/support/mock.h"
#include "tests/unit/support/serve.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/support/wire.h"

/* What a service's own frames may take, above those of common/. */
#define CALLER_BYTES (7 * KIB)

static const struct error *parse_check_and_print(struct request *req)
{
    const struct json_limits limits = {JSON_DEPTH_CEILING, SIZE_MAX};
    struct schema_report report;
    struct str text;
    cJSON *value;

    TRY(request_body(req, (struct body_limit){.bytes = MIB}, &text));
    TRY(json_parse_within(req->arena, text, limits, &value));
    if (!schema_check(req->app, req->arena, value, &report))
        return error_say(req->arena, &error_invalid, "%s", report.problems[0].message);
    return respond(req, 200, "application/json", json_print_canonical(req->arena, value));
}

static const struct error *call_over_tls(struct request *req)
{
    struct http_call call = {.url = req->app, .max_reply_bytes = KIB, .timeout_ms = 20000};
    struct http_client *client;
    struct http_reply reply;

    TRY(http_client_new(req->arena, &client));
    TRY(http_send(client, req->arena, &call, &reply));
    return respond(req, 200, reply.media_type, reply.body.data);
}

static const struct error *beneath_a_caller(struct request *req)
{
    volatile char frames[CALLER_BYTES] = {0};
    const struct error *error =
        text_equal(req->method, "POST") ? parse_check_and_print(req) : call_over_tls(req);

    return frames[CALLER_BYTES - 1] ? &error_setup : error;
}

static const struct route routes[] = {
    {"POST", "/", guard_anyone, beneath_a_caller, NULL},
    {"GET", "/", guard_anyone, beneath_a_caller, NULL},
    {0},
};

#define ARRAYS "[", "]"
#define OBJECTS "{'a':", "}"
#define TOO_COMPLEX "too large or complex"

static const struct {
    const char *schema;
    const char *open, *close;
    size_t depth;
    const char *refusal;
} nestings[] = {
    {"{}", ARRAYS, 128, NULL},
    {"{}", OBJECTS, 128, NULL},
    {"{}", ARRAYS, 129, "nested deeper"},
    {"{}", ARRAYS, 900, "nested deeper"},
    {"{}", OBJECTS, 100000, "nested deeper"},
    {"{'items':{'$ref':'#'}}", ARRAYS, 64, NULL},
    {"{'additionalProperties':{'$ref':'#'}}", OBJECTS, 64, NULL},
    {"{'items':{'$ref':'#'},'type':'array'}", ARRAYS, 79, "must be of type"},
    {"{'items':{'$ref':'#'},'uniqueItems':true}", ARRAYS, 128, TOO_COMPLEX},
    {"{'contains':{'$ref':'#'}}", ARRAYS, 128, TOO_COMPLEX},
    {"{'patternProperties':{'(a|b)+':{'$ref':'#'}}}", OBJECTS, 128, TOO_COMPLEX},
    /* These compare the whole value at the deepest point of an endless schema. */
    {"{'not':{'const':{}},'$ref':'#'}", OBJECTS, 128, TOO_COMPLEX},
    {"{'not':{'const':{}},'oneOf':[{'$ref':'#'}]}", OBJECTS, 128, TOO_COMPLEX},
    {"{'uniqueItems':true,'if':{'$ref':'#'}}", ARRAYS, 128, TOO_COMPLEX},
    {"{'propertyNames':{'pattern':'(a|b)+'},'dependentSchemas':{'a':{'$ref':'#'}}}", OBJECTS, 128,
     TOO_COMPLEX},
};

TEST_EACH(nesting_is_handled_or_refused_and_never_overflows, nestings)
{
    const char *body = text_format(arena, "%s1.5%s", repeated(quoted(row->open), row->depth),
                                   repeated(row->close, row->depth));
    const struct schema *schema;
    struct wire_reply reply;
    int port;

#if defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
    /* Padded or unoptimized frames do not fit at the limit. These rows run in the release build,
     * and json/schema_bounds.c takes the sanitizers to that depth on a larger stack. */
    if (text_equal(row->refusal, TOO_COMPLEX))
        return;
#endif
    ASSERT_OK(schema_compile(arena, json_from(row->schema), &schema));
    port = serve(arena, (struct listener){.routes = routes, .app = (void *)schema});
    reply = wire_ask(
        wire_connect(arena, port),
        text_format(arena, "POST / HTTP/1.1\r\nContent-Length: %zu\r\n\r\n%s", strlen(body), body));
    ASSERT_HAS(reply.body, row->refusal ? row->refusal : body);
    ASSERT_INT(reply.status, row->refusal ? 400 : 200);
}

TEST(an_https_call_fits)
{
    struct mock *backend = mock_new_tls(arena, "IP:127.0.0.1");
    struct listener listener = {.routes = routes, .app = (void *)mock_url(backend, "/")};

    setenv("SSL_CERT_FILE", unit_file("ca.pem", mock_certificate_pem(backend)), 1);
    mock_reply(backend, 200, "[1]");
    ASSERT_TEXT(wire_get(arena, serve(arena, listener), "/").body, "[1]");
}
