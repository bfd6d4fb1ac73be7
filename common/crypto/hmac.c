#include "common/crypto/hmac.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "common/base/pool.h"
#include "common/crypto/secret.h"

#define MAX_IDLE_CONTEXTS 8

struct hmac {
    struct str key;
    struct pool *contexts; /* each has been given the key */
};

static void context_destroy(void *context)
{
    EVP_MAC_CTX_free(context);
}

static EVP_MAC_CTX *context_new(struct str key)
{
    char digest[] = "SHA256";
    const OSSL_PARAM settings[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
        OSSL_PARAM_construct_end(),
    };
    EVP_MAC *algorithm = EVP_MAC_fetch(NULL, "HMAC", NULL);
    EVP_MAC_CTX *context = algorithm ? EVP_MAC_CTX_new(algorithm) : NULL;

    EVP_MAC_free(algorithm);
    if (context && EVP_MAC_init(context, (const unsigned char *)key.data, key.len, settings))
        return context;
    context_destroy(context);
    return NULL;
}

/* Without a key, EVP_MAC_init starts afresh under the one that it has. */
static struct str compute(EVP_MAC_CTX *context, struct arena *arena, struct str message)
{
    unsigned char *mac = ARENA_ARRAY(arena, unsigned char, SHA256_BYTES);
    size_t len;

    if (mac && context && EVP_MAC_init(context, NULL, 0, NULL) &&
        EVP_MAC_update(context, (const unsigned char *)message.data, message.len) &&
        EVP_MAC_final(context, mac, &len, SHA256_BYTES))
        return (struct str){(const char *)mac, len};
    arena_fail(arena);
    return str_of("");
}

struct str hmac_sha256(struct arena *arena, struct str key, struct str message)
{
    EVP_MAC_CTX *context = context_new(key);
    struct str mac = compute(context, arena, message);

    context_destroy(context);
    return mac;
}

struct hmac *hmac_new(struct arena *arena, struct str key)
{
    struct hmac *hmac = ARENA_NEW(arena, struct hmac);

    if (hmac)
        *hmac = (struct hmac){key, pool_new(arena, SIZE_MAX, MAX_IDLE_CONTEXTS, context_destroy)};
    return arena_failed(arena) ? NULL : hmac;
}

struct str hmac_of(struct hmac *hmac, struct arena *arena, struct str message)
{
    void *context = NULL;
    struct str mac;

    if (!pool_take(hmac->contexts, 0, &context))
        return compute(NULL, arena, message);
    if (!context)
        context = context_new(hmac->key);
    mac = compute(context, arena, message);
    pool_give(hmac->contexts, context);
    return mac;
}
