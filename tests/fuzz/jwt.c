/* JWTs, and the key sets that others publish. The input's lines are a header, claims and a key set,
 * as JSON, and then a signature or a whole token. Keys are always given, and so never fetched. */
#include <string.h>

#include <cjose/cjose.h>

#include "common/crypto/base64.h"
#include "common/json/number.h"
#include "common/oidc/jwt.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/outside.h"

#define ISSUER "https://login.example"
#define AUDIENCE "app"

static cjose_jwk_t *own_key;
static const cJSON *own_set;

static void set_up(void)
{
    struct arena *arena = fuzz_lasting_arena();
    cjose_err ignored;
    char *jwk;

    own_key = cjose_jwk_create_EC_random(CJOSE_JWK_EC_P_256, &ignored);
    jwk = arena_own(arena, cjose_jwk_to_json(own_key, false, &ignored), cjose_get_dealloc());
    SET_UP(json_parse_object(arena, str_of(text_format(arena, "{\"keys\":[%s]}", jwk)), &own_set));
}

static bool passes(struct arena *arena, const char *token, const cJSON *keys)
{
    struct jwt_rules rules = {.issuer = ISSUER, .audiences = LIST(AUDIENCE), .keys = keys};
    struct jwt jwt;
    const struct error *error = jwt_parse(arena, (struct secret){token}, &jwt);

    if (!error)
        error = jwt_verify(arena, &jwt, &rules);
    HOLDS(!error || error_is(error, &error_bad_jwt));
    return !error;
}

static const char *sign(struct arena *arena, struct str claims)
{
    cjose_err ignored;
    cjose_header_t *header = cjose_header_new(&ignored);
    const char *token = NULL;
    cjose_jws_t *jws;

    HOLDS(cjose_header_set(header, CJOSE_HDR_ALG, CJOSE_HDR_ALG_ES256, &ignored));
    jws = cjose_jws_sign(own_key, header, (const uint8_t *)claims.data, claims.len, &ignored);
    HOLDS(jws && cjose_jws_export(jws, &token, &ignored));
    token = str_copy(arena, str_of(token));
    cjose_jws_release(jws);
    cjose_header_release(header);
    return token;
}

static bool is_later(struct arena *arena, const cJSON *time, int64_t seconds_from_now)
{
    const char *limit = text_from_int(arena, OUTSIDE_UNIX_TIME + seconds_from_now);

    return json_number_text(time) && number_compare(json_number_text(time), limit) > 0;
}

/* With a true signature, the claims alone decide. */
static void check_claims(struct arena *arena, struct str text)
{
    const cJSON *claims = fuzz_json(arena, text);
    const cJSON *expires = json_get(claims, "exp");
    const cJSON *starts = json_get(claims, "nbf");
    const cJSON *audience = json_get(claims, "aud");
    bool is_for_us = text_equal(json_get_text(claims, "iss"), ISSUER) &&
                     (text_equal(json_text(audience), AUDIENCE) ||
                      (json_kind(audience) == JSON_ARRAY && json_has_text(audience, AUDIENCE)));
    bool is_current =
        is_later(arena, expires, -JWT_LEEWAY_SECONDS) &&
        (!starts || (json_number_text(starts) && !is_later(arena, starts, JWT_LEEWAY_SECONDS)));

    if (claims)
        HOLDS(passes(arena, sign(arena, text), own_set) == (is_for_us && is_current));
}

void fuzz(struct arena *arena, struct str input)
{
    struct str header = fuzz_line(arena, &input);
    struct str claims = fuzz_line(arena, &input);
    const cJSON *keys = fuzz_json(arena, fuzz_line(arena, &input));
    const char *last = fuzz_text_line(arena, &input);
    const char *token = text_format(arena, "%s.%s.%s", base64url_encode(arena, header),
                                    base64url_encode(arena, claims), last);

    if (!own_key)
        set_up();
    check_claims(arena, claims);
    HOLDS(!passes(arena, token, own_set) && !passes(arena, last, own_set));
    /* Whoever chooses the keys can sign, so these need only be survived. */
    if (keys)
        (void)passes(arena, token, keys);
}
