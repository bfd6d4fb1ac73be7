#include "common/crypto/signing.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>

#include "common/base/buf.h"
#include "common/crypto/base64.h"

#define ALGORITHM "ES256"
#define PURPOSE "tenantgate es256 1"
#define NUMBER_BYTES 32 /* of a scalar or a coordinate on P-256 */
#define MAX_DER_SIGNATURE_BYTES 72

struct signing_keys {
    EVP_PKEY *current;
    const char *current_id;
    const cJSON *set;
};

static void key_release(void *key)
{
    EVP_PKEY_free(key);
}

static bool key_is_valid(EVP_PKEY *key)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(NULL, key, NULL);
    bool is_valid = context && EVP_PKEY_check(context) == 1;

    EVP_PKEY_CTX_free(context);
    return is_valid;
}

/* From an RFC 5915 ECPrivateKey, since OpenSSL works out the public key only when it reads one.
 * NULL for the one scalar in 2^32 that is out of range. */
static EVP_PKEY *key_from_scalar(struct arena *arena, struct str scalar)
{
    static const char version_and_length[] = "\x30\x31\x02\x01\x01\x04\x20";
    static const char curve_p256[] = "\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
    struct buf der = buf_new(arena);
    const unsigned char *bytes;
    EVP_PKEY *key;

    buf_add(&der, version_and_length);
    buf_add_str(&der, scalar);
    buf_add(&der, curve_p256);
    bytes = (const unsigned char *)buf_text(&der);
    key = d2i_PrivateKey(EVP_PKEY_EC, NULL, &bytes, (long)buf_str(&der).len);
    return key && arena_own(arena, key, key_release) && key_is_valid(key) ? key : NULL;
}

static const char *coordinate(struct arena *arena, const EVP_PKEY *key, const char *name)
{
    unsigned char bytes[NUMBER_BYTES] = {0};
    BIGNUM *number = NULL;

    if (!EVP_PKEY_get_bn_param(key, name, &number) || BN_bn2binpad(number, bytes, NUMBER_BYTES) < 0)
        arena_fail(arena);
    BN_free(number);
    return base64url_encode(arena, (struct str){(const char *)bytes, NUMBER_BYTES});
}

/* Its id is its RFC 7638 thumbprint. */
static const cJSON *public_jwk(struct arena *arena, const EVP_PKEY *key)
{
    cJSON *jwk = JSON(arena, J_TEXT("kty", "EC"), J_TEXT("crv", "P-256"),
                      J_TEXT("x", coordinate(arena, key, OSSL_PKEY_PARAM_EC_PUB_X)),
                      J_TEXT("y", coordinate(arena, key, OSSL_PKEY_PARAM_EC_PUB_Y)));
    const char *id = secret_digest(arena, (struct secret){json_print_canonical(arena, jwk)});

    json_add(arena, jwk, J_TEXT("kid", id));
    json_add(arena, jwk, J_TEXT("use", "sig"));
    json_add(arena, jwk, J_TEXT("alg", ALGORITHM));
    return jwk;
}

const struct error *signing_keys_new(struct arena *arena, const struct keyring *ring,
                                     const struct signing_keys **out)
{
    struct signing_keys *keys = ARENA_NEW(arena, struct signing_keys);
    cJSON *published = json_new_array(arena);

    if (!keys)
        return &error_no_memory;
    for (size_t i = 0; i < keyring_count(ring); i++) {
        EVP_PKEY *key = key_from_scalar(arena, keyring_derive(ring, arena, i, PURPOSE));
        const cJSON *jwk = key ? public_jwk(arena, key) : NULL;

        if (!key)
            return error_say(arena, &error_setup,
                             "Key %zu of the keyring gives no signing key. Make another.", i + 1);
        json_add(arena, published, J_VALUE(NULL, jwk));
        if (i == 0)
            *keys = (struct signing_keys){key, json_get_text(jwk, "kid"), NULL};
    }
    keys->set = JSON(arena, J_VALUE("keys", published));
    *out = keys;
    return error_if_arena_failed(arena);
}

const cJSON *signing_keys_public(const struct signing_keys *keys)
{
    return keys->set;
}

/* OpenSSL gives DER, and JWS wants the two numbers side by side (RFC 7518, section 3.4). */
static bool sign(EVP_PKEY *key, struct str input, unsigned char out[2 * NUMBER_BYTES])
{
    unsigned char der[MAX_DER_SIGNATURE_BYTES];
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    const unsigned char *unread = der;
    size_t length = sizeof(der);
    ECDSA_SIG *pair = NULL;
    bool ok;

    if (context && EVP_DigestSignInit_ex(context, NULL, "SHA256", NULL, NULL, key, NULL) == 1 &&
        EVP_DigestSign(context, der, &length, (const unsigned char *)input.data, input.len) == 1)
        pair = d2i_ECDSA_SIG(NULL, &unread, (long)length);
    ok = pair && BN_bn2binpad(ECDSA_SIG_get0_r(pair), out, NUMBER_BYTES) > 0 &&
         BN_bn2binpad(ECDSA_SIG_get0_s(pair), out + NUMBER_BYTES, NUMBER_BYTES) > 0;
    ECDSA_SIG_free(pair);
    EVP_MD_CTX_free(context);
    return ok;
}

static const char *encode_part(struct arena *arena, const cJSON *part)
{
    return base64url_encode(arena, str_of(json_print(arena, part)));
}

struct secret signing_make_jwt(const struct signing_keys *keys, struct arena *arena,
                               const char *type, const cJSON *claims)
{
    const cJSON *header =
        JSON(arena, J_TEXT("alg", ALGORITHM), J_TEXT("typ", type), J_TEXT("kid", keys->current_id));
    const char *input =
        text_format(arena, "%s.%s", encode_part(arena, header), encode_part(arena, claims));
    unsigned char signature[2 * NUMBER_BYTES] = {0};

    if (arena_failed(arena) || !sign(keys->current, str_of(input), signature))
        arena_fail(arena);
    return (struct secret){text_format(
        arena, "%s.%s", input,
        base64url_encode(arena, (struct str){(const char *)signature, sizeof(signature)}))};
}
