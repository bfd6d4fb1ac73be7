#include "common/crypto/keyring.h"

#include <limits.h>
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include "common/base/buf.h"
#include "common/base/env.h"
#include "common/crypto/base64.h"

#define MAX_KEYS 8
#define KEY_BYTES 32
#define KEY_ID_CHARS 8
#define SALT_BYTES 24
#define NONCE_BYTES 12
#define TAG_BYTES 16

struct key {
    const char *id;
    struct str bytes;
    struct secret text;
};

struct keyring {
    struct key keys[MAX_KEYS];
    const char *ids[MAX_KEYS + 1];
    size_t count;
    EVP_KDF *hkdf;
    EVP_CIPHER *aes_gcm;
};

struct message_key {
    unsigned char key[KEY_BYTES];
    unsigned char nonce[NONCE_BYTES];
};

static void keyring_release(void *object)
{
    struct keyring *ring = object;

    EVP_KDF_free(ring->hkdf);
    EVP_CIPHER_free(ring->aes_gcm);
}

static bool key_parse(struct arena *arena, struct str text, struct key *key)
{
    if (!base64_decode(arena, text, &key->bytes) || key->bytes.len != KEY_BYTES)
        return false;
    key->text.reveal = base64url_encode(arena, key->bytes);
    key->id = text_format(arena, "%.*s", KEY_ID_CHARS, sha256_hex(arena, key->bytes));
    return true;
}

const struct error *keyring_parse(struct arena *arena, const char *name, struct secret keys,
                                  const struct keyring **out)
{
    struct keyring *ring = arena_own(arena, ARENA_NEW(arena, struct keyring), keyring_release);
    struct str rest = str_of(keys.reveal);

    if (!ring)
        return &error_no_memory;
    do {
        if (ring->count == MAX_KEYS)
            return error_say(arena, &error_setup, "%s has more than %d keys", name, MAX_KEYS);
        if (!key_parse(arena, str_trim(str_cut(&rest, ',')), &ring->keys[ring->count++]))
            return error_say(
                arena, &error_setup,
                "key %zu of %s is not %d bytes in base64; `tenantgate keys` makes keys",
                ring->count, name, KEY_BYTES);
        ring->ids[ring->count - 1] = ring->keys[ring->count - 1].id;
    } while (rest.len);

    ring->hkdf = EVP_KDF_fetch(NULL, "HKDF", NULL);
    ring->aes_gcm = EVP_CIPHER_fetch(NULL, "AES-256-GCM", NULL);
    if (!ring->hkdf || !ring->aes_gcm)
        return error_say(arena, &error_setup, "OpenSSL does not offer HKDF and AES-256-GCM");
    *out = ring;
    return error_if_arena_failed(arena);
}

const struct error *keyring_from_env(struct arena *arena, const char *name,
                                     const struct keyring **out)
{
    struct secret keys;

    TRY(env_required(arena, name, &keys.reveal));
    return keyring_parse(arena, name, keys, out);
}

static bool derive(const struct keyring *ring, struct str material, struct str salt,
                   const char *info, void *out, size_t size)
{
    char digest[] = "SHA256";
    const OSSL_PARAM params[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, digest, 0),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)material.data, material.len),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_SALT, (void *)salt.data, salt.len),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, (void *)info, strlen(info)),
        OSSL_PARAM_construct_end(),
    };
    EVP_KDF_CTX *kdf = EVP_KDF_CTX_new(ring->hkdf);
    bool ok = kdf && EVP_KDF_derive(kdf, out, size, params) == 1;

    EVP_KDF_CTX_free(kdf);
    return ok;
}

static void cipher_release(void *cipher)
{
    EVP_CIPHER_CTX_free(cipher);
}

/* A cipher that is keyed for one value and has taken in its context. NULL fails the arena. */
static EVP_CIPHER_CTX *cipher_start(const struct keyring *ring, struct arena *arena,
                                    const struct key *key, struct seal_binding binding,
                                    struct str salt, int encrypting)
{
    EVP_CIPHER_CTX *cipher = arena_own(arena, EVP_CIPHER_CTX_new(), cipher_release);
    struct message_key *derived = ARENA_NEW(arena, struct message_key);
    struct str context = str_of(list_key(arena, binding.context));
    struct buf material = buf_new(arena);
    int len;

    buf_add_str(&material, key->bytes);
    buf_add(&material, binding.secret.reveal);
    if (!arena_failed(arena) && derived && list_length(binding.context) == binding.parts &&
        derive(ring, buf_str(&material), salt, "tenantgate seal 1", derived, sizeof(*derived)) &&
        EVP_CipherInit_ex2(cipher, ring->aes_gcm, derived->key, derived->nonce, encrypting, NULL) &&
        EVP_CipherUpdate(cipher, NULL, &len, (const unsigned char *)context.data, (int)context.len))
        return cipher;
    arena_fail(arena);
    return NULL;
}

static bool cipher_run(EVP_CIPHER_CTX *cipher, struct str in, char *out)
{
    int len;

    return in.len < INT_MAX &&
           EVP_CipherUpdate(cipher, (unsigned char *)out, &len, (const unsigned char *)in.data,
                            (int)in.len) &&
           EVP_CipherFinal_ex(cipher, (unsigned char *)out + len, &len);
}

const char *keyring_seal(const struct keyring *ring, struct arena *arena,
                         struct seal_binding binding, const char *plaintext)
{
    const struct key *key = &ring->keys[0];
    struct str message = str_of(plaintext);
    struct str salt = random_bytes(arena, SALT_BYTES);
    size_t box_len = SALT_BYTES + message.len + TAG_BYTES;
    char *box = ARENA_ARRAY(arena, char, box_len);
    EVP_CIPHER_CTX *cipher = cipher_start(ring, arena, key, binding, salt, 1);

    if (!box || !cipher || !cipher_run(cipher, message, box + SALT_BYTES) ||
        EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, box + box_len - TAG_BYTES) <=
            0) {
        arena_fail(arena);
        return "";
    }
    memcpy(box, salt.data, SALT_BYTES);
    return text_format(arena, "%s.%s", key->id,
                       base64url_encode(arena, (struct str){box, box_len}));
}

static const struct key *key_find(const struct keyring *ring, struct str id)
{
    for (size_t i = 0; i < ring->count; i++)
        if (str_is(id, ring->keys[i].id))
            return &ring->keys[i];
    return NULL;
}

const char *keyring_open(const struct keyring *ring, struct arena *arena,
                         struct seal_binding binding, const char *sealed)
{
    struct str rest = str_of(sealed);
    const struct key *key = key_find(ring, str_cut(&rest, '.'));
    struct str box;
    struct str ciphertext;
    EVP_CIPHER_CTX *cipher;
    char *plaintext;

    if (!key || !base64_decode(arena, rest, &box) || box.len < SALT_BYTES + TAG_BYTES)
        return NULL;
    ciphertext = (struct str){box.data + SALT_BYTES, box.len - SALT_BYTES - TAG_BYTES};
    plaintext = ARENA_ARRAY(arena, char, ciphertext.len + 1);
    cipher = cipher_start(ring, arena, key, binding, (struct str){box.data, SALT_BYTES}, 0);
    if (!plaintext || !cipher ||
        EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES,
                            (void *)(ciphertext.data + ciphertext.len)) <= 0 ||
        !cipher_run(cipher, ciphertext, plaintext))
        return NULL;
    return plaintext;
}

size_t keyring_count(const struct keyring *ring)
{
    return ring->count;
}

struct str keyring_derive(const struct keyring *ring, struct arena *arena, size_t index,
                          const char *purpose)
{
    char *bytes = ARENA_ARRAY(arena, char, KEY_BYTES);

    if (bytes &&
        derive(ring, ring->keys[index].bytes, str_of("tenantgate"), purpose, bytes, KEY_BYTES))
        return (struct str){bytes, KEY_BYTES};
    arena_fail(arena);
    return str_of("");
}

const char *keyring_current_id(const struct keyring *ring)
{
    return ring->keys[0].id;
}

const char *const *keyring_old_ids(const struct keyring *ring)
{
    return ring->ids + 1;
}

struct secret keyring_bearer(const struct keyring *ring)
{
    return ring->keys[0].text;
}

bool keyring_accepts_bearer(const struct keyring *ring, struct secret presented)
{
    for (size_t i = 0; i < ring->count; i++)
        if (secret_equal(ring->keys[i].text, presented))
            return true;
    return false;
}
