/* Discovery and the OAuth client, against a scripted provider. */
#include "common/oidc/client.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/crypto/base64.h"
#include "common/http/form.h"
#include "common/oidc/jwt.h"
#include "common/store/cache.h"
#include "tests/unit/support/mock.h"
#include "tests/unit/support/signer.h"
#include "tests/unit/support/unit.h"

/* Never contacted: the client reaches it at its internal URL, which is the mock. */
#define ISSUER "https://issuer.invalid"

static const char *const scopes[] = {"openid", "offline_access", NULL};
static const struct oauth_attempt attempt = {{"the-state"}, {"the-nonce"}, {"the-verifier"}};

static struct mock *provider;
static struct documents documents;
static struct oauth_client client;
static struct oauth_session session;
static struct oauth_tokens tokens;

static const char *changed(struct arena *arena, const char *base, const char *changes)
{
    cJSON *object = (cJSON *)json_from(base);

    for (const cJSON *change = json_from(changes)->child; change; change = change->next)
        json_set(arena, object, J_VALUE(change->string, cJSON_IsNull(change) ? NULL : change));
    return json_print(arena, object);
}

static const struct error *begin(struct arena *arena, const char *discovery_changes)
{
    struct http_client *http;

    provider = mock_new(arena);
    client = (struct oauth_client){
        .issuer = {.url = ISSUER,
                   .alias = "issuer.invalid",
                   .internal_url = mock_url(provider, "/idp")},
        .id = "the client",
        .secret = {"s:e&cret"},
        .redirect_uri = "https://us.example/callback",
        .scopes = scopes,
    };
    mock_reply(provider, 200,
               changed(arena,
                       "{'issuer':'" ISSUER "','authorization_endpoint':'" ISSUER "/auth',"
                       "'token_endpoint':'" ISSUER "/token','jwks_uri':'" ISSUER "/keys',"
                       "'introspection_endpoint':'" ISSUER "/check'}",
                       discovery_changes));
    ASSERT_OK(http_client_new(arena, &http));
    ASSERT_OK(documents_init(arena, http, &documents));
    return oauth_begin(&documents, arena, &client, &session);
}

TEST(discovery_is_cached_and_only_the_back_channel_is_internal)
{
    ASSERT_OK(begin(arena, "{'jwks_uri':'" ISSUER ".other.invalid/keys'}"));
    ASSERT_OK(oauth_begin(&documents, arena, &client, &session));
    ASSERT_INT(mock_requests(provider), 1);
    ASSERT_HAS(mock_request(provider, 0), "GET /idp/.well-known/openid-configuration ");
    ASSERT_TEXT(session.server.authorization_endpoint, ISSUER "/auth");
    ASSERT_TEXT(session.server.token_endpoint, mock_url(provider, "/idp/token"));
    ASSERT_TEXT(session.server.jwks_uri, ISSUER ".other.invalid/keys");
}

static const struct {
    const char *changes, *reason;
} bad_discoveries[] = {
    {"{'issuer':'" ISSUER "/'}", "names the issuer"},
    {"{'token_endpoint':'http://issuer.invalid/token'}", "lacks an https"},
    {"{'authorization_endpoint':'javascript:alert(1)'}", "lacks an https"},
    {"{'jwks_uri':null}", "lacks an https"},
};

TEST_EACH(a_discovery_document_that_does_not_fit_is_refused, bad_discoveries)
{
    ASSERT_ERROR(begin(arena, row->changes), error_unavailable, row->reason);
}

TEST(an_old_document_stands_in_during_an_outage)
{
    ASSERT_OK(begin(arena, "{}"));
    cache_remove(documents.cache,
                 list_key(arena, LIST("fresh", mock_url(provider,
                                                        "/idp/.well-known/openid-configuration"))));
    mock_reply(provider, 503, "{}");
    ASSERT_OK(oauth_begin(&documents, arena, &client, &session));
    ASSERT_OK(oauth_begin(&documents, arena, &client, &session));
    ASSERT_INT(mock_requests(provider), 2);
    ASSERT_HAS(unit_log(), "using an old copy");
}

TEST(a_callback_must_name_an_issuer_that_promised_to)
{
    ASSERT_OK(begin(arena, "{}"));
    ASSERT(issuer_sent_callback(&client.issuer, &session.server, NULL));
    ASSERT(!issuer_sent_callback(&client.issuer, &session.server, "https://other.invalid"));
    ASSERT_OK(begin(arena, "{'authorization_response_iss_parameter_supported':true}"));
    ASSERT(issuer_sent_callback(&client.issuer, &session.server, ISSUER));
    ASSERT(!issuer_sent_callback(&client.issuer, &session.server, NULL));
}

TEST(the_authorization_request_carries_the_challenge_and_not_the_verifier)
{
    struct form query;
    struct str url;

    ASSERT_OK(begin(arena, "{}"));
    client.authorize_params = json_from("{'audience':'a&b'}");
    url = str_of(oauth_authorize_url(&session, &attempt, "login"));
    ASSERT_LACKS(url.data, "the-verifier");
    ASSERT(str_is(str_cut(&url, '?'), ISSUER "/auth"));
    ASSERT_OK(form_parse(arena, url, &query));
    ASSERT_TEXT(form_get(&query, "code_challenge"), secret_digest(arena, attempt.code_verifier));
    ASSERT_TEXT(form_get(&query, "code_challenge_method"), "S256");
    ASSERT_TEXT(form_get(&query, "state"), "the-state");
    ASSERT_TEXT(form_get(&query, "nonce"), "the-nonce");
    ASSERT_TEXT(form_get(&query, "scope"), "openid offline_access");
    ASSERT_TEXT(form_get(&query, "prompt"), "login consent");
    ASSERT_TEXT(form_get(&query, "audience"), "a&b");
}

TEST(a_code_is_redeemed_with_basic_credentials)
{
    ASSERT_OK(begin(arena, "{}"));
    mock_reply(provider, 200, quoted("{'access_token':'a','refresh_token':'r','expires_in':'60'}"));
    ASSERT_OK(oauth_redeem_code(&session, &attempt, (struct secret){"c&d"}, &tokens));
    ASSERT_HAS(mock_request(provider, 1), base64_encode(arena, BYTES("the%20client:s%3Ae%26cret")));
    ASSERT_HAS(mock_request(provider, 1), "&code=c%26d&");
    ASSERT_HAS(mock_request(provider, 1), "&code_verifier=the-verifier");
    ASSERT_LACKS(mock_request(provider, 1), "client_secret");
    ASSERT_TEXT(tokens.access_token.reveal, "a");
    ASSERT_TEXT(tokens.refresh_token.reveal, "r");
    ASSERT_INT(tokens.expires_in, 60);
}

TEST(the_secret_goes_in_the_body_if_basic_is_not_offered)
{
    const cJSON *answer;

    ASSERT_OK(begin(arena, "{'token_endpoint_auth_methods_supported':['client_secret_post']}"));
    mock_reply(provider, 200, quoted("{'active':true}"));
    ASSERT_OK(oauth_introspect(&session, (struct secret){"t"}, &answer));
    ASSERT(json_get_bool_or(answer, "active", false));
    ASSERT_HAS(mock_request(provider, 1), "&client_secret=s%3Ae%26cret");
    ASSERT_LACKS(mock_request(provider, 1), "Authorization");
}

static const struct {
    int status;
    const char *body;
    const struct error *kind;
} refresh_failures[] = {
    {400, "{'error':'invalid_grant','error_description':'SECRET'}", &error_invalid_grant},
    {200, "{'error':'invalid_grant'}", &error_invalid_grant},
    {500, "{'error':'invalid_grant'}", &error_answer_lost},
    {429, "{'error':'invalid_grant'}", &error_unavailable},
    {401, "{'error':'invalid_client'}", &error_client_refused},
    {400, "{'error':'bad SECRET'}", &error_request_refused},
    {502, "<p>SECRET", &error_answer_lost},
    {403, "<p>SECRET", &error_unavailable},
    {200, "{'access_token':'SECRET\\r\\nX: 1'}", &error_answer_lost},
    {200, "{'access_token':'SECRET','token_type':'DPoP'}", &error_answer_lost},
    {200, "{}", &error_answer_lost},
    {200, "{'access_token':'SECRET','token_type':'user'}", &error_answer_lost},
    {200, "{'error':'bad_refresh_token'}", &error_invalid_grant},
    {200, "error=bad_refresh_token&error_description=SECRET", &error_invalid_grant},
    {200, "{'ok':false,'error':'invalid_refresh_token'}", &error_invalid_grant},
    {200, "{'ok':false,'error':'ratelimited'}", &error_unavailable},
    {200, "{'ok':false,'error':'internal_error'}", &error_answer_lost},
    {200, "{'ok':false,'access_token':'SECRET'}", &error_request_refused},
    {200, "{'error':'incorrect_client_credentials'}", &error_client_refused},
    {200, "access_token=SECRET&access_token=other", &error_answer_lost},
    {401, "{'error':'invalid_grant'}", &error_invalid_grant},
    {401, "{'error':'access_denied'}", &error_client_refused},
    {403, "{'error':'access_denied'}", &error_request_refused},
    {400, "{'errorCode':'invalid_client'}", &error_client_refused},
    {400, "{'error':{'message':'SECRET'}}", &error_request_refused},
    {400, "", &error_request_refused},
    {400, "<p>SECRET", &error_unavailable},
    {400, "error=invalid_grant&SECRET=%zz", &error_unavailable},
};

TEST_EACH(only_invalid_grant_ends_a_grant, refresh_failures)
{
    const struct error *error;

    ASSERT_OK(begin(arena, "{}"));
    mock_reply(provider, row->status, quoted(row->body));
    error = oauth_refresh(&session, (struct secret){"SECRET"}, &tokens);
    ASSERT_ERROR(error, *row->kind, "");
    ASSERT_LACKS(unit_said(error), "SECRET");
}

TEST(a_dialect_can_name_other_refusals_that_end_a_grant)
{
    ASSERT_OK(begin(arena, "{}"));
    client.dialect.invalid_grant_errors = LIST("expired");
    client.dialect.empty_400_is_invalid_grant = true;
    mock_reply(provider, 400, quoted("{'error':'expired'}"));
    mock_reply(provider, 400, "");
    mock_reply(provider, 502, "");
    ASSERT_ERROR(oauth_refresh(&session, (struct secret){"r"}, &tokens), error_invalid_grant, "");
    ASSERT_ERROR(oauth_refresh(&session, (struct secret){"r"}, &tokens), error_invalid_grant, "");
    ASSERT_ERROR(oauth_refresh(&session, (struct secret){"r"}, &tokens), error_answer_lost, "");
}

static const struct {
    const char *body;
    int64_t expires_in;
} token_replies[] = {
    {"{'access_token':'a b','token_type':'bearer'}", 0},
    {"{'access_token':'a b','error':null,'expires_in':60}", 60},
    {"{'access_token':'a b','error':'','ok':true,'expires_in':-1}", 0},
    {"{'access_token':'a b','expires_in':'soon'}", 0},
    {"{'access_token':'a b','expires_in':1e30}", 0},
    {"access_token=a+b&scope=&token_type=bearer&expires_in=60\r\n", 60},
};

TEST_EACH(a_token_is_read_from_json_or_a_form, token_replies)
{
    ASSERT_OK(begin(arena, "{}"));
    mock_reply(provider, 200, quoted(row->body));
    ASSERT_OK(oauth_refresh(&session, (struct secret){"r"}, &tokens));
    ASSERT_TEXT(tokens.access_token.reveal, "a b");
    ASSERT_TEXT(tokens.refresh_token.reveal, NULL);
    ASSERT_INT(tokens.expires_in, row->expires_in);
}

TEST(a_token_beside_the_nested_one_never_stands_in_for_it)
{
    ASSERT_OK(begin(arena, "{}"));
    client.dialect.token_path = "user";
    mock_reply(provider, 200, quoted("{'access_token':'bot','user':{'access_token':'own'}}"));
    mock_reply(provider, 200, quoted("{'access_token':'bot','user':{'id':'U1'}}"));
    ASSERT_OK(oauth_redeem_code(&session, &attempt, (struct secret){"c"}, &tokens));
    ASSERT_TEXT(tokens.access_token.reveal, "own");
    ASSERT_ERROR(oauth_redeem_code(&session, &attempt, (struct secret){"c"}, &tokens),
                 error_answer_lost, "no usable bearer token");
}

static const struct {
    int status;
    const char *body;
    const struct error *kind;
} userinfo_replies[] = {
    {200, "{'data':{'id':7}}", NULL},
    {200, "{'id':7}", &error_unavailable},
    {200, "{'ok':false,'error':'invalid_auth'}", &error_bad_jwt},
    {200, "{'ok':false,'error':'missing_scope'}", &error_bad_jwt},
    {401, "{'data':{'id':7}}", &error_bad_jwt},
    {403, "{'message':'rate limit exceeded'}", &error_unavailable},
};

TEST_EACH(a_plain_server_names_the_user_in_its_userinfo, userinfo_replies)
{
    const cJSON *claims = NULL;
    const struct error *error;

    ASSERT_OK(begin(arena, "{}"));
    client.issuer.token_url = ISSUER "/token";
    client.issuer.userinfo_url = ISSUER "/me";
    client.dialect.userinfo_path = "data";
    ASSERT_OK(oauth_begin(&documents, arena, &client, &session));
    mock_reply(provider, row->status, quoted(row->body));
    error =
        oauth_identify(&session, &attempt, &(struct oauth_tokens){.access_token = {"t"}}, &claims);
    ASSERT_HAS(mock_request(provider, 1), "GET /idp/me ");
    ASSERT_HAS(mock_request(provider, 1), "Authorization: Bearer t\r\n");
    if (row->kind)
        ASSERT_ERROR(error, *row->kind, "");
    else
        ASSERT_OK(error);
    ASSERT_TEXT(oauth_identifier_claim(claims, "id"), row->kind ? NULL : "7");
}

static const struct {
    const char *to_ours, *to_a_wrong_secret;
    const struct error *kind;
    bool is_proven;
} client_checks[] = {
    {"{'error':'invalid_grant'}", "{'error':'invalid_client'}", NULL, true},
    {"{'error':'invalid_request'}", "{'error':'bad_client_secret'}", NULL, true},
    {"{'error':'invalid_grant'}", "{'error':'invalid_grant'}", NULL, false},
    {"{'error':'invalid_client'}", "{}", &error_client_refused, false},
    {"{'error':'server_error'}", "{}", &error_unavailable, false},
    {"{'access_token':'a'}", "{}", &error_unavailable, false},
};

TEST_EACH(a_secret_is_proven_only_if_a_wrong_one_is_refused_differently, client_checks)
{
    const struct error *error;
    bool is_proven;

    ASSERT_OK(begin(arena, "{}"));
    mock_reply(provider, 200, quoted(row->to_ours));
    mock_reply(provider, 200, quoted(row->to_a_wrong_secret));
    error = oauth_check_client(&session, &is_proven);
    ASSERT(row->kind ? error_is(error, row->kind) : !error);
    ASSERT_INT(is_proven, row->is_proven);
    ASSERT_INT(mock_requests(provider), row->kind ? 2 : 3);
}

TEST(a_refresh_token_is_never_sent_twice)
{
    ASSERT_OK(begin(arena, "{}"));
    mock_send_and_close(provider, "");
    mock_reply(provider, 200, quoted("{'access_token':'a'}"));
    ASSERT_ERROR(oauth_refresh(&session, (struct secret){"r"}, &tokens), error_answer_lost, "");
    ASSERT_INT(mock_requests(provider), 2);
}

static const struct {
    const char *changes, *refusal;
} id_tokens[] = {
    {"{}", NULL},
    {"{'aud':['the client','api'],'azp':'the client'}", NULL},
    {"{'aud':['the client','api']}", "another client"},
    {"{'azp':'other'}", "another client"},
    {"{'aud':'other'}", "another audience"},
    {"{'iss':'issuer.invalid'}", NULL},
    {"{'iss':'other.invalid'}", "another issuer"},
    {"{'iss':null}", "another issuer"},
    {"{'nonce':'other'}", "another nonce"},
    {"{'nonce':null}", "another nonce"},
};

TEST_EACH(an_id_token_must_be_for_this_client_and_this_attempt, id_tokens)
{
    struct signer signer = signer_ec(arena, "P-256");
    const char *text = changed(
        arena, "{'iss':'" ISSUER "','aud':'the client','exp':1e11,'nonce':'the-nonce','sub':'ann'}",
        row->changes);
    struct secret token =
        signer_sign(&signer, "ES256", json_from("{'alg':'ES256'}"), json_from(text));
    const cJSON *claims = NULL;
    const struct error *error;

    ASSERT_OK(begin(arena, "{}"));
    mock_reply(provider, 200, json_print(arena, signer_key_set(&signer)));
    error = oauth_verify_id_token(&session, &attempt, token, &claims);
    if (row->refusal)
        ASSERT_ERROR(error, error_bad_jwt, row->refusal);
    else
        ASSERT_OK(error);
    ASSERT_TEXT(json_get_text(claims, "sub"), row->refusal ? NULL : "ann");
}

static const struct {
    const char *claim, *identifier;
} identifiers[] = {
    {"'é'", "é"},    {"9007199254740993", "9007199254740993"},
    {"''", NULL},    {"'a\\u0000b'", NULL},
    {"['a']", NULL}, {"true", NULL},
};

TEST_EACH(an_identifier_is_exact_or_missing, identifiers)
{
    ASSERT_TEXT(oauth_identifier_claim(JSON(arena, J_VALUE("sub", json_from(row->claim))), "sub"),
                row->identifier);
}

static const struct {
    const char *claims, *email;
} addresses[] = {
    {"{'email':'a@b','email_verified':true,'phone_verified':false}", "a@b"},
    {"{'email':'a@b'}", "a@b"},
    {"{'email':'a@b','email_verified':false}", NULL},
    {"{'email':'a@b','email_verified':'false'}", NULL},
};

TEST_EACH(an_unverified_claim_identifies_nobody, addresses)
{
    ASSERT_TEXT(oauth_identifier_claim(json_from(row->claims), "email"), row->email);
}

TEST(a_server_without_the_endpoint_is_sent_no_token)
{
    const struct secret token = {"t"};
    const cJSON *claims;

    ASSERT_OK(begin(arena, "{}"));
    mock_reply(provider, 200, "{}");
    ASSERT_OK(oauth_introspect(&session, token, &claims));

    ASSERT_OK(begin(arena, "{'introspection_endpoint':null}"));
    ASSERT_ERROR(oauth_introspect(&session, token, &claims), error_unavailable,
                 "no introspection endpoint");
    ASSERT_ERROR(oauth_ask_userinfo(&session, token, &claims), error_unavailable,
                 "no userinfo_url");
    ASSERT_INT(mock_requests(provider), 1);
}

static const struct {
    int status;
    const char *body, *refusal;
} registrations[] = {
    {201, "{'client_id':'us','client_secret':'s'}", NULL},
    {200, "{'client_id':'us','token_endpoint_auth_method':'none'}", NULL},
    {400, "{'client_id':'us','client_secret':'s'}", "answered 400"},
    {201, "{'client_id':'us','error':'invalid_redirect_uri'}", "invalid_redirect_uri"},
    {201, "<p>", "without JSON"},
    {201, "{'client_id':'us','token_endpoint_auth_method':'tls_client_auth'}", "that we lack"},
    {201, "{'client_secret':'s'}", "no client_id or secret"},
    {201, "{'client_id':'us','client_secret':'s\\r\\nX: 1'}", "no client_id or secret"},
};

TEST_EACH(a_registration_must_give_credentials_that_can_be_used, registrations)
{
    const cJSON *asked = json_from("{'token_endpoint_auth_method':'client_secret_basic'}");
    struct oauth_registration registration;
    const struct error *error;

    ASSERT_OK(begin(arena, "{}"));
    mock_reply(provider, row->status, quoted(row->body));
    error = oauth_register(&session, mock_url(provider, "/register"), asked, &registration);
    if (row->refusal) {
        ASSERT_ERROR(error, error_unavailable, row->refusal);
    } else {
        ASSERT_OK(error);
        ASSERT_TEXT(registration.id, "us");
    }
}
