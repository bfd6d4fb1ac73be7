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
        .issuer = {.url = ISSUER, .internal_url = mock_url(provider, "/idp")},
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
