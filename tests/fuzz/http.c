/* A whole HTTP request: its framing, its cookies, and its body as a batch of JSON Lines. */
#include <string.h>

#include <civetweb.h>

#include "common/base/utf8.h"
#include "common/http/framing.h"
#include "services/report-api/api.h"
#include "services/report-api/bodies.h"
#include "services/report-api/data/batch.h"
#include "services/user-verifier/cookies.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/outside.h"
#include "tests/fuzz/support/wire.h"

static const struct config config = {.public_url = "https://gateway.example"};
static const struct user_source source = {
    .name = "main", .client.issuer.url = "https://login.example", .subject_claim = "sub"};
static const struct cookie session = {"session", &source};
static struct verifier verifier = {.config = &config};
static struct report_api api;

static void set_up(void)
{
    SET_UP(keyring_parse(fuzz_lasting_arena(), "keys", (struct secret){OUTSIDE_KEY},
                         &verifier.cookie_keys));
    SET_UP(bodies_load(fuzz_lasting_arena(), &api.bodies));
}

/* If a request passes, then a proxy that goes by RFC 9112 has seen the very same headers. */
static void check_framing(struct request *req, struct str input)
{
    const struct mg_request_info *info = mg_get_request_info(req->civet);
    struct str rest = str_of(str_copy(req->arena, input));
    bool has_body;
    int count = 0;

    if (framing_check(req->arena, req->civet, &has_body) || !info->num_headers)
        return;
    HOLDS(!request_header(req, "Content-Length") || !request_header(req, "Transfer-Encoding"));
    rest = str_of(rest.data + strspn(rest.data, " \r\n"));
    rest = str_of(rest.data + strcspn(rest.data, "\r\n"));
    /* civetweb leaves nothing by which to tell any other two bytes of white space from these. */
    if (!text_starts_with(rest.data, "\r\n"))
        return;
    (void)str_cut(&rest, '\n');
    for (struct str line; (line = str_cut(&rest, '\n')).len && !str_is(line, "\r"); count++) {
        HOLDS(count < info->num_headers);
        HOLDS(str_is(str_cut(&line, ':'), info->http_headers[count].name));
        HOLDS(fuzz_same(str_trim(line), str_trim(str_of(info->http_headers[count].value))));
    }
    HOLDS(count == info->num_headers);
}

/* No input makes a cookie, and none hides a real one that follows it. */
static void check_cookies(struct request *req)
{
    const char *others = request_header_lines(req, "Cookie", ";");
    struct arena *arena = req->arena;
    struct request *next;
    struct str set;

    req->app = &verifier;
    if (!*others)
        return;
    HOLDS(!cookie_get(req, session));
    cookies_trim(req, "trip", 1);
    buf_clear(&req->reply.headers);
    HOLDS(!cookie_set(req, session, JSON(arena, J_TEXT("user", "ada")), 3600));
    set = str_of(text_replace(arena, buf_text(&req->reply.headers), "Set-Cookie: ", ""));
    next = wire_request(arena,
                        str_of(text_format(arena, "GET / HTTP/1.1\r\nCookie: %s; %s\r\n\r\n",
                                           others, str_copy(arena, str_cut(&set, ';')))),
                        &verifier);
    HOLDS(!next || text_equal(json_get_text(cookie_get(next, session), "user"), "ada"));
}

/* Postgres takes the rows as JSON, and cannot store U+0000. */
static void check_batch(struct request *req)
{
    const struct error *error;
    struct batch batch;
    const char *rows;

    req->app = &api;
    error = batch_read(req, &batch);
    if (error) {
        HOLDS(error->status / 100 == 4 && utf8_is_text(str_of(error->message)));
        return;
    }
    HOLDS(json_count(batch.brands) + json_count(batch.answers) == (size_t)batch.rows);
    rows = json_print(req->arena, JSON(req->arena, J_VALUE("brands", batch.brands),
                                       J_VALUE("answers", batch.answers)));
    HOLDS(fuzz_json(req->arena, str_of(rows)));
    HOLDS(!strstr(text_replace(req->arena, rows, "\\\\", ""), "\\u0000"));
}

void fuzz(struct arena *arena, struct str input)
{
    struct request *req = wire_request(arena, input, NULL);

    if (!api.bodies)
        set_up();
    if (!req)
        return;
    check_framing(req, input);
    check_cookies(req);
    check_batch(req);
}
