#include "common/http/peer.h"

#include <stdlib.h>

#include "tests/unit/support/mock.h"
#include "tests/unit/support/serve.h"
#include "tests/unit/support/unit.h"

static const cJSON *reply;

static struct peer peer_at(struct arena *arena, const char *url)
{
    struct http_client *http;
    struct peer peer;

    setenv("PEER_URL", url, 1);
    setenv("PEER_KEY", secret_new(arena, "").reveal, 1);
    ASSERT_OK(http_client_new(arena, &http));
    ASSERT_OK(peer_from_env(arena, http, "PEER_URL", "PEER_KEY", &peer));
    return peer;
}

TEST(a_peers_address_must_be_an_http_url)
{
    struct peer peer = peer_at(arena, "https://broker.test/");

    ASSERT_TEXT(peer.url, "https://broker.test");
    for (const char *const *url = LIST("broker:8081", "ftp://broker.test", "http://"); *url;
         url++) {
        setenv("PEER_URL", *url, 1);
        ASSERT_ERROR(peer_from_env(arena, peer.http, "PEER_URL", "PEER_KEY", &peer), error_setup,
                     "PEER_URL must be an http or https URL");
    }
}

static const struct error *guard_caller(struct request *req)
{
    return peer_guard(req, ((const struct peer *)req->app)->key);
}

static const struct error *greet(struct request *req)
{
    const cJSON *body;

    TRY(peer_read(req, LIST("name"), &body));
    return respond_json(req, 200, JSON(req->arena, J_VALUE("got", body), J_TEXT("id", req->id)));
}

TEST(a_call_carries_its_key_its_values_and_the_request_id)
{
    static const struct route routes[] = {{"POST", "/greet", guard_caller, greet, NULL}, {0}};
    static struct peer caller;
    int port = serve(
        arena, (struct listener){.routes = routes, .app = &caller, .adopts_request_id = true});
    const char *url = text_format(arena, "http://127.0.0.1:%d/", port);
    const cJSON *body = json_from("{'name':'é','n':9007199254740993}");
    struct peer stranger = peer_at(arena, url);

    caller = peer_at(arena, url);
    log_set_request_id("trace-1");
    ASSERT_OK(peer_call(&caller, arena, "/greet", body, &reply));
    ASSERT_TEXT(json_print(arena, reply),
                quoted("{'got':{'name':'é','n':9007199254740993},'id':'trace-1'}"));
    ASSERT_ERROR(peer_call(&stranger, arena, "/greet", body, &reply), error_unavailable,
                 "/greet answered 401");
    ASSERT_HAS(unit_said(peer_call(&caller, arena, "/greet", json_from("{'name':1}"), &reply)),
               "name must be text");
}

static const struct {
    const char *body;
    int status, passed_on_as;
} refusals[] = {
    {"{'error':{'code':'user_mismatch','message':'No.'}}", 403, 403},
    {"{'error':{'code':'not_found','message':'No.'}}", 404, 503},
    {"{'error':{'code':'broken','message':'No.'}}", 500, 503},
    {"{}", 400, 503},
    {"<html>", 200, 503},
};

TEST_EACH(only_a_deliberate_refusal_is_passed_on, refusals)
{
    struct mock *mock = mock_new(arena);
    struct peer peer = peer_at(arena, mock_url(mock, ""));
    const struct error *error;

    mock_reply(mock, row->status, quoted(row->body));
    error = peer_call(&peer, arena, "/x", json_new_object(arena), &reply);
    ASSERT(error);
    ASSERT_INT(error->status, row->passed_on_as);
    ASSERT_TEXT(error->code, row->passed_on_as == 503 ? error_unavailable.code : "user_mismatch");
}

TEST(a_question_is_repeated_on_a_dead_connection_and_a_call_is_not)
{
    struct mock *mock = mock_new(arena);
    struct peer peer = peer_at(arena, mock_url(mock, ""));
    const cJSON *body = json_new_object(arena);

    for (int i = 0; i < 2; i++) {
        mock_reply(mock, 200, "{}");
        mock_send_and_close(mock, "");
    }
    ASSERT_OK(peer_call(&peer, arena, "/x", body, &reply));
    ASSERT_OK(peer_ask(&peer, arena, "/x", body, &reply));
    ASSERT_ERROR(peer_call(&peer, arena, "/x", body, &reply), error_unavailable, "closed before");
    ASSERT_INT(mock_requests(mock), 4);
}
