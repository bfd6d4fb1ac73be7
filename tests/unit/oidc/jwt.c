#include "common/oidc/jwt.h"

#include <string.h>

#include <openssl/err.h>

#include "common/base/clock.h"
#include "common/crypto/base64.h"
#include "tests/unit/support/mock.h"
#include "tests/unit/support/signer.h"
#include "tests/unit/support/unit.h"

#define ISSUER "https://issuer.example"
#define NO_KEY "no published key"

static cJSON *good_claims(struct arena *arena)
{
    return JSON(arena, J_TEXT("iss", ISSUER), J_TEXT("aud", "us"),
                J_INT("exp", clock_unix() + 600));
}

static struct secret token_by(const struct signer *signer, const char *algorithm, const char *id)
{
    return signer_sign(signer, algorithm,
                       JSON(signer->arena, J_TEXT("alg", algorithm), J_TEXT("kid", id)),
                       good_claims(signer->arena));
}

static const struct error *verify_by(struct arena *arena, struct secret token,
                                     struct jwt_rules rules)
{
    struct jwt jwt;

    rules.issuer = ISSUER;
    rules.audiences = LIST("also us", "us");
    TRY(jwt_parse(arena, token, &jwt));
    return jwt_verify(arena, &jwt, &rules);
}

static const struct error *verify(const struct signer *published, struct secret token)
{
    return verify_by(published->arena, token,
                     (struct jwt_rules){.keys = signer_key_set(published)});
}

static struct signer named_signer(struct arena *arena, const char *id)
{
    struct signer signer = signer_ec(arena, "P-256");

    json_add(arena, signer.jwk, J_TEXT("kid", id));
    return signer;
}

static struct secret with_signature(struct arena *arena, struct secret token, const char *signature)
{
    int signed_len = (int)(strrchr(token.reveal, '.') - token.reveal);

    return (struct secret){text_format(arena, "%.*s.%s", signed_len, token.reveal, signature)};
}

static void assert_only_the_true_signature_verifies(const struct signer *signer,
                                                    const char *algorithm)
{
    struct arena *arena = signer->arena;
    const cJSON *header = JSON(arena, J_TEXT("alg", algorithm));
    struct secret token = signer_sign(signer, algorithm, header, good_claims(arena));
    const char *of_other_claims =
        strrchr(signer_sign(signer, algorithm, header, json_from("{}")).reveal, '.') + 1;
    const char *const *wrong =
        LIST(of_other_claims, repeated("A", strlen(of_other_claims)), "AAAA", repeated("A", 4000));

    ASSERT_OK(verify(signer, token));
    for (; *wrong; wrong++)
        ASSERT_ERROR(verify(signer, with_signature(arena, token, *wrong)), error_bad_jwt, NO_KEY);
}

TEST(every_accepted_algorithm_really_verifies)
{
    struct signer rsa = signer_rsa(arena, 2048);

    ASSERT_INT(list_length(jwt_algorithms()), 9);
    for (const char *const *name = jwt_algorithms(); *name; name++) {
        const char *curve =
            text_replace(arena, text_replace(arena, *name, "ES", "P-"), "512", "521");
        struct signer signer = **name == 'E' ? signer_ec(arena, curve) : rsa;

        assert_only_the_true_signature_verifies(&signer, *name);
    }
}

TEST(the_token_cannot_choose_a_weaker_algorithm)
{
    struct signer rsa = signer_rsa(arena, 2048);
    const char *const *headers = LIST("{'alg':'none'}", "{'alg':'rs256'}", "{'alg':1}", "{}");

    ASSERT_OK(verify(&rsa, token_by(&rsa, "RS256", NULL)));
    ASSERT_ERROR(verify(&rsa, token_by(&rsa, "HS256", NULL)), error_bad_jwt, "algorithm");
    for (; *headers; headers++) {
        struct secret token = signer_sign(&rsa, "RS256", json_from(*headers), good_claims(arena));

        ASSERT_ERROR(verify(&rsa, token), error_bad_jwt, "algorithm");
        ASSERT_ERROR(verify(&rsa, with_signature(arena, token, "")), error_bad_jwt, "not a signed");
    }
}

TEST(a_small_rsa_key_is_refused_even_with_zeros_in_front)
{
    static const char zeros[128];
    struct signer small = signer_rsa(arena, 1024);
    struct secret token = token_by(&small, "RS256", NULL);
    struct buf padded = buf_new(arena);
    struct str modulus;

    ASSERT_ERROR(verify(&small, token), error_bad_jwt, NO_KEY);
    ASSERT(base64_decode(arena, str_of(json_get_text(small.jwk, "n")), &modulus));
    buf_add_str(&padded, (struct str){zeros, sizeof(zeros)});
    buf_add_str(&padded, modulus);
    json_set(arena, small.jwk, J_TEXT("n", base64url_encode(arena, buf_str(&padded))));
    ASSERT_ERROR(verify(&small, token), error_bad_jwt, NO_KEY);
}

/* A key that is tried and fails gives "its signature is wrong". */
TEST(a_huge_rsa_key_is_not_even_tried)
{
    struct signer signer = signer_rsa(arena, 2048);
    struct secret token = token_by(&signer, "RS256", "a");

    json_add(arena, signer.jwk, J_TEXT("kid", "a"));
    ASSERT_OK(verify(&signer, token));
    json_set(arena, signer.jwk, J_TEXT("n", base64url_encode(arena, str_of(repeated("a", 1025)))));
    ASSERT_ERROR(verify(&signer, token), error_bad_jwt, "is wrong");
    json_set(arena, signer.jwk, J_TEXT("n", base64url_encode(arena, str_of(repeated("a", 1026)))));
    ASSERT_ERROR(verify(&signer, token), error_bad_jwt, NO_KEY);
}

static const struct {
    const char *algorithm, *member;
} key_numbers[] = {{"ES256", "x"}, {"ES256", "y"}, {"RS256", "n"}, {"RS256", "e"}};

TEST_EACH(padding_in_a_key_may_only_be_at_the_end, key_numbers)
{
    struct signer signer =
        *row->algorithm == 'E' ? signer_ec(arena, "P-256") : signer_rsa(arena, 2048);
    struct secret token = token_by(&signer, row->algorithm, NULL);
    const char *good = str_copy(arena, str_of(json_get_text(signer.jwk, row->member)));
    const char *padded = text_format(arena, "%s%s", good, repeated("=", -strlen(good) % 4));

    json_set(arena, signer.jwk, J_TEXT(row->member, padded));
    ASSERT_OK(verify(&signer, token));
    json_set(arena, signer.jwk, J_TEXT(row->member, text_format(arena, "A==%s", good + 3)));
    ASSERT_ERROR(verify(&signer, token), error_bad_jwt, NO_KEY);
}

static const struct {
    const char *header, *key_changes, *refusal;
} key_choices[] = {
    {"{'alg':'ES256','kid':'a'}", "{'kid':'a','use':'sig','alg':'ES256','d':'!'}", NULL},
    {"{'alg':'ES256'}", "{'kid':'a'}", NULL},
    {"{'alg':'ES256','kid':'a'}", "{'kid':'b'}", NO_KEY},
    {"{'alg':'ES256','kid':'a'}", "{}", NO_KEY},
    {"{'alg':'ES256'}", "{'use':'enc'}", NO_KEY},
    {"{'alg':'ES256'}", "{'alg':'ES384'}", NO_KEY},
    {"{'alg':'ES256'}", "{'crv':'P-384'}", NO_KEY},
    {"{'alg':'ES256'}", "{'kty':'oct'}", NO_KEY},
    {"{'alg':'ES256'}", "{'x':'AAAA'}", NO_KEY},
    {"{'alg':'ES256'}", "{'y':'AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA'}", NO_KEY},
    {"{'alg':'ES256'}", "{'y':null}", NO_KEY},
    {"{'alg':'RS256'}", "{}", NO_KEY},
    {"{'alg':'ES256','crit':['b64'],'b64':false}", "{}", "critical extensions"},
};

TEST_EACH(the_header_and_the_key_must_fit, key_choices)
{
    struct signer signer = signer_ec(arena, "P-256");
    struct secret token = signer_sign(&signer, "ES256", json_from(row->header), good_claims(arena));

    for (const cJSON *change = json_from(row->key_changes)->child; change; change = change->next)
        json_set(arena, signer.jwk, J_VALUE(change->string, change));
    if (row->refusal)
        ASSERT_ERROR(verify(&signer, token), error_bad_jwt, row->refusal);
    else
        ASSERT_OK(verify(&signer, token));
    ASSERT_INT(ERR_peek_error(), 0); /* or the thread's next TLS call would find it */
}

TEST(a_key_inside_the_token_is_not_believed)
{
    struct signer published = named_signer(arena, "a");
    struct signer other = named_signer(arena, "a");
    const cJSON *header =
        JSON(arena, J_TEXT("alg", "ES256"), J_TEXT("kid", "a"), J_VALUE("jwk", other.jwk));
    struct secret token = signer_sign(&other, "ES256", header, good_claims(arena));

    ASSERT_OK(verify(&other, token));
    ASSERT_ERROR(verify(&published, token), error_bad_jwt, "signature is wrong");
}

static const struct {
    const char *name;
    const char *value; /* NULL removes the claim, unless it is a time: */
    int seconds_from_now;
    const char *refusal;
} claim_changes[] = {
    {"iss", "'" ISSUER "/'", 0, "another issuer"},
    {"iss", "'" ISSUER "\\u0000x'", 0, "another issuer"},
    {"iss", NULL, 0, "another issuer"},
    {"aud", "['them','us']", 0, NULL},
    {"aud", "['them']", 0, "another audience"},
    {"aud", "{'a':'us'}", 0, "another audience"},
    {"aud", NULL, 0, "another audience"},
    {"exp", "99999999999.5", 0, NULL},
    {"exp", NULL, -1, NULL},
    {"exp", NULL, -JWT_LEEWAY_SECONDS, "expired"},
    {"exp", "'99999999999'", 0, "expired"},
    {"exp", NULL, 0, "never would"},
    {"nbf", NULL, JWT_LEEWAY_SECONDS, NULL},
    {"nbf", NULL, 2 * JWT_LEEWAY_SECONDS, "not valid yet"},
    {"nbf", "'0'", 0, "not valid yet"},
};

TEST_EACH(claims_are_checked, claim_changes)
{
    struct signer signer = signer_ec(arena, "P-256");
    cJSON *claims = good_claims(arena);
    const struct error *error;

    json_set(arena, claims,
             row->seconds_from_now ? J_INT(row->name, clock_unix() + row->seconds_from_now)
                                   : J_VALUE(row->name, row->value ? json_from(row->value) : NULL));
    error = verify(&signer, signer_sign(&signer, "ES256", json_from("{'alg':'ES256'}"), claims));
    if (row->refusal)
        ASSERT_ERROR(error, error_bad_jwt, row->refusal);
    else
        ASSERT_OK(error);
}

/* e30 is {}, W10 is [], and the long part is {"a":1,"a":2}. */
static const char *const malformed[] = {
    NULL,         "",           "opaque",      "e30.e30",     "e30.e30.AA.AA",
    "W10.e30.AA", "e30.W10.AA", "e30=.e30.AA", " e30.e30.AA", "e30.eyJhIjoxLCJhIjoyfQ.AA",
};

TEST_EACH(only_three_strict_parts_are_a_token, malformed)
{
    struct jwt jwt;

    ASSERT_OK(jwt_parse(arena, (struct secret){"e30.e30.AA"}, &jwt));
    ASSERT_ERROR(jwt_parse(arena, (struct secret){*row}, &jwt), error_bad_jwt, "not a signed JWT");
}

static struct jwt_rules published_at(struct arena *arena, const struct mock *mock)
{
    struct documents *documents = ARENA_NEW(arena, struct documents);
    struct http_client *http;

    ASSERT_OK(http_client_new(arena, &http));
    ASSERT_OK(documents_init(arena, http, documents));
    return (struct jwt_rules){.documents = documents, .keys_url = mock_url(mock, "/keys")};
}

static void publish(struct mock *mock, const struct signer *signer)
{
    mock_reply(mock, 200, json_print(signer->arena, signer_key_set(signer)));
}

TEST(keys_are_fetched_again_for_a_rotation_but_not_for_every_stray_token)
{
    struct mock *mock = mock_new(arena);
    struct jwt_rules rules = published_at(arena, mock);
    struct signer old = named_signer(arena, "old");
    struct signer new = named_signer(arena, "new");
    struct signer next = named_signer(arena, "next");

    publish(mock, &old);
    ASSERT_OK(verify_by(arena, token_by(&old, "ES256", "old"), rules));
    ASSERT_OK(verify_by(arena, token_by(&old, "ES256", "old"), rules));
    ASSERT_ERROR(verify_by(arena, token_by(&new, "ES256", "old"), rules), error_bad_jwt,
                 "is wrong");
    ASSERT_INT(mock_requests(mock), 1);

    publish(mock, &new);
    ASSERT_OK(verify_by(arena, token_by(&new, "ES256", "new"), rules));
    publish(mock, &new);
    for (int i = 0; i < 3; i++)
        ASSERT_ERROR(verify_by(arena, token_by(&old, "ES256", "old"), rules), error_bad_jwt,
                     NO_KEY);
    ASSERT_INT(mock_requests(mock), 3);

    publish(mock, &next);
    rules.came_from_issuer = true;
    ASSERT_OK(verify_by(arena, token_by(&next, "ES256", "next"), rules));
}

TEST(an_outage_of_the_keys_is_not_a_bad_token)
{
    struct mock *mock = mock_new(arena);
    struct jwt_rules rules = published_at(arena, mock);
    struct signer signer = named_signer(arena, "a");

    mock_reply(mock, 500, "{}");
    ASSERT_ERROR(verify_by(arena, token_by(&signer, "ES256", "a"), rules), error_unavailable,
                 "500");
    publish(mock, &signer);
    ASSERT_OK(verify_by(arena, token_by(&signer, "ES256", "a"), rules));
}

TEST(running_out_of_memory_is_not_a_bad_token)
{
    struct signer signer = named_signer(arena, "a");
    struct secret token = token_by(&signer, "ES256", "a");
    struct jwt_rules rules = {.keys = signer_key_set(&signer)};
    const struct error *error = &error_no_memory;

    for (size_t limit = 0; error; limit += 8) {
        struct arena *small = arena_new(limit);

        error = verify_by(small, token, rules);
        ASSERT(!error || error == &error_no_memory);
        arena_free(small);
    }
}
