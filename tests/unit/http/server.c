/* Routing, reading requests, replying and logging. */
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/metrics/metrics.h"
#include "tests/unit/support/serve.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/support/wire.h"

#define LIMIT ((struct body_limit){.bytes = KIB})

static const struct error *show_item(struct request *req)
{
    request_note(req, LOG_TEXT("step", "first"));
    request_note(req, LOG_TEXT("step", "last"));
    return respond(req, 200, "text/plain", request_param(req, "id"));
}

static const struct error *no_content(struct request *req)
{
    return respond_empty(req, 204);
}

static const struct error *echo_json(struct request *req)
{
    const cJSON *body;

    TRY(request_json_object(req, LIMIT, &body));
    return respond_json(req, 200, body);
}

static const struct error *echo_form(struct request *req)
{
    struct form form;

    TRY(request_form(req, LIMIT, &form));
    return respond(req, 200, "text/plain", form_get(&form, "a"));
}

static const struct error *redirect(struct request *req)
{
    struct form query;

    TRY(request_query(req, &query));
    return respond_redirect(req, form_get(&query, "to"));
}

static const struct error *show_address(struct request *req)
{
    struct address address = request_address(req, *(const struct networks *)req->app);

    return respond(req, 200, "text/plain", address_bucket(req->arena, &address));
}

static const struct error *exhaust_memory(struct request *req)
{
    reply_header(req, "Set-Cookie", "half=built");
    return respond(req, 200, "text/plain", ARENA_ARRAY(req->arena, char, SIZE_MAX));
}

static const struct error *act_and_exhaust_memory(struct request *req)
{
    req->reply.last_resort = "{\"done\":\"perhaps\"}";
    return exhaust_memory(req);
}

static const struct error *break_down(struct request *req)
{
    return error_because(req->arena, &error_unavailable, "an inner detail");
}

static const struct error *guard_password(struct request *req)
{
    return secret_equal(request_credential(req, "Bearer"), (struct secret){"sesame"})
               ? NULL
               : &error_unauthorized;
}

static void render_plainly(struct request *req, const struct error *error)
{
    respond(req, error->status, "text/plain", error->code);
}

static const struct route routes[] = {
    {"GET", "/items/{id}", guard_anyone, show_item, NULL},
    {"DELETE", "/items/{id}", guard_anyone, no_content, NULL},
    {"POST", "/json", guard_anyone, echo_json, NULL},
    {"POST", "/form", guard_anyone, echo_form, NULL},
    {"GET", "/redirect", guard_anyone, redirect, NULL},
    {"GET", "/address", guard_anyone, show_address, NULL},
    {"GET", "/exhaust", guard_anyone, exhaust_memory, NULL},
    {"GET", "/act", guard_anyone, act_and_exhaust_memory, NULL},
    {"GET", "/fail", guard_anyone, break_down, NULL},
    {"GET", "/private", guard_password, no_content, render_plainly},
    {0},
};

static int start(struct arena *arena)
{
    return serve(arena, (struct listener){.routes = routes});
}

static struct wire_reply ask(struct arena *arena, int port, const char *line, const char *headers,
                             const char *body)
{
    return wire_ask(wire_connect(arena, port),
                    text_format(arena, "%s HTTP/1.1\r\nHost: t\r\n%sContent-Length: %zu\r\n\r\n%s",
                                line, headers, strlen(body), body));
}

static const struct {
    const char *path;
    const char *id; /* NULL for a 404 */
} paths[] = {
    {"/items/7", "7"},
    {"/items/7?x=/y", "7"},
    {"/items/a%2Fb", "a%2Fb"},
    {"/items/a%00b", "a%00b"},
    {"/items/..", ".."},
    {"/items/", NULL},
    {"/items/7/", NULL},
    {"/items/7/8", NULL},
    {"//items/7", NULL},
    {"/x/../items/7", NULL},
    {"/%69tems/7", NULL},
    {"/ITEMS/7", NULL},
    /* The tests run in the repository, whose files civetweb must not serve. */
    {"/Makefile", NULL},
    {"/", NULL},
};

TEST_EACH(paths_are_routed_as_they_were_sent, paths)
{
    struct wire_reply reply = wire_get(arena, start(arena), row->path);

    ASSERT_INT(reply.status, row->id ? 200 : 404);
    ASSERT_TEXT(reply.body,
                row->id
                    ? row->id
                    : quoted("{'error':{'code':'not_found','message':'There is nothing here.'}}"));
}

TEST(civetweb_approves_no_preflight)
{
    struct wire_reply reply =
        ask(arena, start(arena), "OPTIONS /items/7",
            "Origin: https://other.example\r\nAccess-Control-Request-Method: DELETE\r\n", "");

    ASSERT_INT(reply.status, 405);
    ASSERT_HAS(reply.head, "Allow: GET, DELETE\r\n");
    ASSERT_LACKS(reply.head, "Access-Control");
}

TEST(replies_without_a_body_keep_the_connection_in_step)
{
    struct wire wire = wire_connect(arena, start(arena));
    struct wire_reply reply = wire_ask(wire, "DELETE /items/7 HTTP/1.1\r\nHost: t\r\n\r\n");

    ASSERT_INT(reply.status, 204);
    ASSERT_LACKS(reply.head, "Content-Length");
    ASSERT(wire_send(wire, "HEAD /items/abc HTTP/1.1\r\nHost: t\r\n\r\n"));
    ASSERT_HAS(wire_read_head(wire).head, "Content-Length: 3\r\n");
    reply = wire_ask(wire, "GET /items/8 HTTP/1.0\r\n\r\n");
    ASSERT_TEXT(reply.body, "8");
    ASSERT_HAS(reply.head, "Cache-Control: no-store\r\n");
    ASSERT_HAS(reply.head, "X-Content-Type-Options: nosniff\r\n");
    ASSERT(wire_closes(wire));
}

static const struct {
    const char *header;
    int status;
} credentials[] = {
    {"Authorization: Bearer sesame\r\n", 204}, {"authorization: bEaReR  sesame\r\n", 204},
    {"Authorization: Bearer sesam\r\n", 401},  {"Authorization: Basic sesame\r\n", 401},
    {"Authorization: Bearer\r\n", 401},        {"", 401},
};

TEST_EACH(the_guard_decides_and_the_route_renders_its_refusal, credentials)
{
    struct wire_reply reply = ask(arena, start(arena), "GET /private", row->header, "");

    ASSERT_INT(reply.status, row->status);
    ASSERT_TEXT(reply.body, row->status == 401 ? "unauthorized" : "");
}

static const struct {
    const char *line, *type, *body;
    int status;
    const char *answer;
} bodies[] = {
    {"POST /json", "application/json", "{'id':9007199254740993,'s':'a\\u0000é'}", 200,
     "{'id':9007199254740993,'s':'a\\u0000é'}"},
    {"POST /json", "Application/JSON ; charset=utf-8", "{}", 200, "{}"},
    {"POST /json", "text/plain", "{}", 415, "must be application/json"},
    {"POST /json", "application/json", "[]", 400, "not an object"},
    {"POST /json", "application/json", "", 400, "no value"},
    {"POST /form", FORM_MEDIA_TYPE, "a=1+%26+2", 200, "1 & 2"},
    {"POST /form", FORM_MEDIA_TYPE, "a=%00", 400, "UTF-8 text"},
    {"POST /form", "multipart/form-data; boundary=x", "--x--", 415, FORM_MEDIA_TYPE},
};

TEST_EACH(bodies_are_read_by_media_type, bodies)
{
    struct wire_reply reply =
        ask(arena, start(arena), row->line, text_format(arena, "Content-Type: %s\r\n", row->type),
            quoted(row->body));

    ASSERT_INT(reply.status, row->status);
    ASSERT_HAS(reply.body, quoted(row->answer));
}

TEST(a_reply_header_cannot_hold_a_line_break)
{
    int port = start(arena);
    struct wire_reply reply = wire_get(arena, port, "/redirect?to=%2Fa%3Fb%3D%2526");

    ASSERT_INT(reply.status, 303);
    ASSERT_HAS(reply.head, "Location: /a?b=%26\r\n");
    reply = wire_get(arena, port, "/redirect?to=/a%0D%0ASet-Cookie:+x");
    ASSERT_INT(reply.status, 503);
    ASSERT_LACKS(reply.head, "Set-Cookie");
}

TEST(a_reply_built_in_a_failed_arena_is_not_sent)
{
    int port = start(arena);
    struct wire_reply reply = wire_get(arena, port, "/exhaust");

    ASSERT_INT(reply.status, 503);
    ASSERT_LACKS(reply.head, "Set-Cookie");
    ASSERT_HAS(unit_log(), "out of memory");
    ASSERT_INT(wire_get(arena, port, "/items/7").status, 200);
}

TEST(a_request_that_has_acted_is_not_asked_for_again_when_memory_runs_out)
{
    struct wire_reply reply = wire_get(arena, start(arena), "/act");

    ASSERT_INT(reply.status, 500);
    ASSERT_LACKS(reply.head, "Retry-After");
    ASSERT_TEXT(reply.body, quoted("{'done':'perhaps'}"));
}

TEST(a_cause_goes_to_the_log_and_not_to_the_caller)
{
    struct wire_reply reply = wire_get(arena, start(arena), "/fail");

    ASSERT_INT(reply.status, 503);
    ASSERT_HAS(reply.head, "Retry-After: 1\r\n");
    ASSERT_LACKS(reply.body, "inner detail");
    ASSERT_HAS(unit_log(), quoted("'cause':'an inner detail'"));
}

TEST(a_request_is_logged_and_counted_without_its_secrets)
{
    struct wire_reply reply = ask(arena, start(arena), "GET /items/SECRET?code=SECRET",
                                  "Authorization: Bearer SECRET\r\nCookie: a=SECRET\r\n", "");
    struct buf metrics = buf_new(arena);
    const cJSON *line;

    ASSERT_LACKS(unit_log(), "SECRET");
    ASSERT_OK(json_parse_object(arena, str_of(unit_log()), &line));
    ASSERT_TEXT(json_get_text(line, "route"), "/items/{id}");
    ASSERT_TEXT(json_get_text(line, "step"), "last");
    ASSERT_HAS(reply.head,
               text_format(arena, "X-Request-Id: %s\r\n", json_get_text(line, "request_id")));
    metrics_print(&metrics);
    ASSERT_HAS(buf_text(&metrics),
               quoted("{listener='test',route='/items/{id}',status='200'} 1\n"));
}

static const struct {
    bool adopts;
    const char *header;
    bool is_kept;
} request_ids[] = {
    {true, "X-Request-Id: abc-123\r\n", true},
    {false, "X-Request-Id: abc-123\r\n", false},
    {true, "X-Request-Id: abc\"123\r\n", false},
};

TEST_EACH(only_an_internal_listener_continues_a_request_id, request_ids)
{
    int port = serve(arena, (struct listener){.routes = routes, .adopts_request_id = row->adopts});
    const char *head = ask(arena, port, "GET /items/7", row->header, "").head;

    ASSERT_INT(strstr(head, row->header) != NULL, row->is_kept);
}

TEST(a_forwarded_address_is_believed_only_from_a_trusted_proxy)
{
    static const char forwarded[] = "X-Forwarded-For: 192.0.2.1\r\nX-Forwarded-For: 192.0.2.2\r\n";
    static struct network proxy;
    static struct networks trusted;
    int port = serve(arena, (struct listener){.routes = routes, .app = &trusted});

    ASSERT_TEXT(ask(arena, port, "GET /address", forwarded, "").body, "127.0.0.1");
    ASSERT(network_parse("127.0.0.1", &proxy));
    trusted = (struct networks){&proxy, 1};
    ASSERT_TEXT(ask(arena, port, "GET /address", forwarded, "").body, "192.0.2.2");
}

static const struct error *try_to_start(struct arena *arena, struct listener listener)
{
    struct server *server;

    listener = listener_for_test(listener);
    return server_start(arena, &listener, &server);
}

TEST(a_route_without_a_guard_stops_start_up)
{
    static const struct route unguarded[] = {{"GET", "/open", NULL, no_content, NULL}, {0}};

    ASSERT_ERROR(try_to_start(arena, (struct listener){.routes = unguarded}), error_setup,
                 "GET /open does not say who may call it");
}

static const char *const tls_addresses[] = {"127.0.0.1:0s", "127.0.0.1:0r",
                                            "127.0.0.1:0,127.0.0.1:0s"};

TEST_EACH(no_address_turns_on_tls, tls_addresses)
{
    ASSERT_ERROR(try_to_start(arena, (struct listener){.routes = routes, .address = *row}),
                 error_setup, "needs an address like");
}

TEST(a_taken_port_is_named)
{
    const char *address = text_format(arena, "127.0.0.1:%d", start(arena));

    ASSERT_ERROR(try_to_start(arena, (struct listener){.routes = routes, .address = address}),
                 error_setup, address);
}

#define UNUSED_UID 61234
#define NOT_ROOT 77

static const struct thread_limit {
    rlim_t allowed;
    int threads;
    const struct error *kind;
    const char *message;
} thread_limits[] = {
    {32, 4, NULL, NULL},
    {32, 64, &error_half_started, "cannot start its 64 threads"},
    {1, 4, &error_setup, "cannot start a thread for"},
};

/* Only a user other than root has a limit on threads. Those that did start end with the process. */
static int start_within(struct arena *arena, const struct thread_limit *limit)
{
    const struct error *error;

    if (setuid(UNUSED_UID) != 0)
        return NOT_ROOT;
    if (setrlimit(RLIMIT_NPROC, &(struct rlimit){limit->allowed, limit->allowed}) != 0)
        return 2;
    error = try_to_start(arena, (struct listener){.routes = routes, .threads = limit->threads});
    if (!limit->kind)
        return error ? 1 : 0;
    return error_is(error, limit->kind) && strstr(error->message, limit->message) ? 0 : 1;
}

TEST_EACH(a_listener_starts_with_all_its_threads_or_not_at_all, thread_limits)
{
    pid_t child = fork();
    int status;

    if (!child)
        _exit(start_within(arena, row));
    ASSERT(waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) == NOT_ROOT)
        unit_skip("only root can become another user");
    else
        ASSERT_INT(WEXITSTATUS(status), 0);
}
