#include "common/oidc/jwt.h"

#include <errno.h>

#include <cjose/cjose.h>
#include <openssl/err.h>

#include "common/base/clock.h"
#include "common/crypto/base64.h"
#include "common/json/number.h"
#include "common/store/cache.h"

#define MAX_TOKEN_BYTES (16 * KIB)
#define MIN_RSA_BYTES 256
#define MAX_RSA_BYTES 1025
#define MAX_KEYS_TRIED 8
#define REFETCH_PAUSE_MS 5000

const struct error error_bad_jwt = ERROR_KIND(401, "invalid_token", "The token is not valid.");
static const struct error error_no_such_key = ERROR_KIND(401, "invalid_token", "No key fits.");

const char *const *jwt_algorithms(void)
{
    static const char *const names[] = {"RS256", "RS384", "RS512", "PS256", "PS384",
                                        "PS512", "ES256", "ES384", "ES512", NULL};

    return names;
}

static const struct error *refuse(struct arena *arena, const char *why)
{
    return error_because(arena, &error_bad_jwt, "%s", why);
}

static bool decode_part(struct arena *arena, struct str part, const cJSON **out)
{
    struct str json;

    return base64_decode(arena, part, &json) && !json_parse_object(arena, json, out);
}

const struct error *jwt_parse(struct arena *arena, struct secret compact, struct jwt *out)
{
    struct str rest = str_of(compact.reveal);
    struct str signature;

    out->compact = compact;
    if (text_is_made_of(compact.reveal, BASE64URL_ALPHABET ".", MAX_TOKEN_BYTES) &&
        decode_part(arena, str_cut(&rest, '.'), &out->header) &&
        decode_part(arena, str_cut(&rest, '.'), &out->claims) &&
        base64_decode(arena, rest, &signature) && signature.len)
        return NULL;
    return refuse(arena, "it is not a signed JWT");
}

static bool absent_or_equal(const cJSON *object, const char *key, const char *wanted)
{
    return !json_get(object, key) || text_equal(json_get_text(object, key), wanted);
}

static const char *curve_for(const char *algorithm)
{
    return text_equal(algorithm, "ES256")   ? "P-256"
           : text_equal(algorithm, "ES384") ? "P-384"
                                            : "P-521";
}

static bool is_acceptable_modulus(struct arena *arena, const char *encoded)
{
    struct str bytes;

    if (!base64_decode(arena, str_of(encoded), &bytes) || bytes.len > MAX_RSA_BYTES)
        return false;
    /* Zeros in front add length but no strength. */
    while (bytes.len && bytes.data[0] == '\0')
        bytes = (struct str){bytes.data + 1, bytes.len - 1};
    return bytes.len >= MIN_RSA_BYTES;
}

/* One of a key's numbers as we would write it, or NULL. cjose aborts on misplaced padding. */
static const char *key_number(struct arena *arena, const cJSON *key, const char *name, size_t max)
{
    const char *written = json_get_text(key, name);
    struct str bytes;

    if (!text_is_made_of(written, BASE64URL_ALPHABET "=", max) ||
        !base64_decode(arena, str_of(written), &bytes))
        return NULL;
    return base64url_encode(arena, bytes);
}

/* The public half of `key` if it may have made this token's signature, or else NULL. cjose is shown
 * nothing else of a key, since whoever serves the set chooses its contents. */
static const cJSON *usable_key(struct arena *arena, const cJSON *key, const cJSON *header)
{
    const char *algorithm = json_get_text(header, "alg");
    const char *id = json_get_text(header, "kid");
    const char *type = text_starts_with(algorithm, "ES") ? "EC" : "RSA";
    const char *first;
    const char *second;

    if (!text_equal(json_get_text(key, "kty"), type) || !absent_or_equal(key, "use", "sig") ||
        !absent_or_equal(key, "alg", algorithm) ||
        (id && !text_equal(json_get_text(key, "kid"), id)))
        return NULL;
    first = key_number(arena, key, *type == 'E' ? "x" : "n", MAX_TOKEN_BYTES);
    second = key_number(arena, key, *type == 'E' ? "y" : "e", 128);
    if (!first || !second)
        return NULL;
    if (*type == 'E' && text_equal(json_get_text(key, "crv"), curve_for(algorithm)))
        return JSON(arena, J_TEXT("kty", type), J_TEXT("crv", curve_for(algorithm)),
                    J_TEXT("x", first), J_TEXT("y", second));
    if (*type == 'R' && is_acceptable_modulus(arena, first))
        return JSON(arena, J_TEXT("kty", type), J_TEXT("n", first), J_TEXT("e", second));
    return NULL;
}

static bool is_signed_by(struct arena *arena, const struct jwt *jwt, const cJSON *public_key)
{
    struct str key_text = str_of(json_print(arena, public_key));
    struct str compact = str_of(jwt->compact.reveal);
    cjose_err ignored;
    cjose_jws_t *signature;
    cjose_jwk_t *key;
    bool ok;

    errno = 0;
    key = cjose_jwk_import(key_text.data, key_text.len, &ignored);
    signature = key ? cjose_jws_import(compact.data, compact.len, &ignored) : NULL;
    ok = signature && cjose_jws_verify(signature, key, &ignored);
    /* cjose's own code for lack of memory is also what it gives for a point that is off its curve.
     */
    if (!ok && errno == ENOMEM)
        arena_fail(arena);
    cjose_jws_release(signature);
    if (key)
        cjose_jwk_release(key);
    ERR_clear_error(); /* or this thread's next TLS call would report our failure as its own */
    return ok;
}

static const struct error *check_signature(struct arena *arena, const struct jwt *jwt,
                                           const cJSON *set)
{
    const cJSON *keys = json_get(set, "keys");
    const cJSON *key;
    int tried = 0;

    cJSON_ArrayForEach(key, keys) {
        const cJSON *public_key = usable_key(arena, key, jwt->header);

        if (public_key && tried++ < MAX_KEYS_TRIED && is_signed_by(arena, jwt, public_key))
            return NULL;
    }
    /* Without a key id, a bad signature may also mean that the key is new. */
    return tried && json_get(jwt->header, "kid") ? refuse(arena, "its signature is wrong")
                                                 : &error_no_such_key;
}

static const struct error *check_with_published_keys(struct arena *arena, const struct jwt *jwt,
                                                     const struct jwt_rules *rules)
{
    struct cache *cache = rules->documents->cache;
    const char *missed = list_key(arena, LIST("missed", rules->keys_url));
    const struct error *error;
    const cJSON *set;

    TRY(documents_get(rules->documents, arena, rules->keys_url, "keys", &set));
    error = check_signature(arena, jwt, set);
    if (error != &error_no_such_key ||
        (!rules->came_from_issuer && cache_get(cache, arena, missed)))
        return error;
    TRY(documents_fetch(rules->documents, arena, rules->keys_url, "keys", &set));
    error = check_signature(arena, jwt, set);
    if (error == &error_no_such_key)
        cache_put(cache, arena, cache_ticket(cache),
                  (struct cache_entry){.key = missed, .ttl_ms = REFETCH_PAUSE_MS});
    return error;
}

bool jwt_has_audience(const cJSON *claims, const char *audience)
{
    const cJSON *named = json_get(claims, "aud");

    return text_equal(json_text(named), audience) || json_has_text(named, audience);
}

static const struct error *check_claims(struct arena *arena, const cJSON *claims,
                                        const struct jwt_rules *rules)
{
    const char *issuer = json_get_text(claims, "iss");
    const char *expires = json_number_text(json_get(claims, "exp"));
    const char *starts = json_number_text(json_get(claims, "nbf"));
    bool for_us = !rules->audiences;

    if (!text_equal(issuer, rules->issuer) && !text_equal(issuer, rules->issuer_alias))
        return refuse(arena, "it has another issuer");
    for (size_t i = 0; !for_us && rules->audiences[i]; i++)
        for_us = jwt_has_audience(claims, rules->audiences[i]);
    if (!for_us)
        return refuse(arena, "it has another audience");
    if (!expires ||
        number_compare(expires, text_from_int(arena, clock_unix() - JWT_LEEWAY_SECONDS)) <= 0)
        return refuse(arena, "it has expired, or never would");
    if (json_get(claims, "nbf") &&
        (!starts ||
         number_compare(starts, text_from_int(arena, clock_unix() + JWT_LEEWAY_SECONDS)) > 0))
        return refuse(arena, "it is not valid yet");
    return error_if_arena_failed(arena);
}

const struct error *jwt_verify(struct arena *arena, const struct jwt *jwt,
                               const struct jwt_rules *rules)
{
    const struct error *error;

    if (!list_contains(jwt_algorithms(), json_get_text(jwt->header, "alg")))
        return refuse(arena, "its algorithm is not accepted");
    if (json_get(jwt->header, "crit"))
        return refuse(arena, "it has critical extensions");
    /* The cheap checks come first, so that a stray token causes no fetch. */
    TRY(check_claims(arena, jwt->claims, rules));
    error = rules->keys ? check_signature(arena, jwt, rules->keys)
                        : check_with_published_keys(arena, jwt, rules);
    return error == &error_no_such_key ? refuse(arena, "no published key signed it") : error;
}
