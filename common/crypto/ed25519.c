#include "common/crypto/ed25519.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <string.h>

#include "common/base/buf.h"
#include "common/crypto/base64.h"

#define KEY_BYTES 32
#define SIGNATURE_BYTES 64

struct ed25519_key {
    EVP_PKEY *pair;
    const char *public_text;
};

/* The DER of a key is a constant and then its 32 bytes, so no ASN.1 parser is needed. */
struct form {
    const char *begin;
    const char *end;
    struct str der_prefix;
    EVP_PKEY *(*from_bytes)(int type, ENGINE *engine, const unsigned char *bytes, size_t count);
};

static const struct form private_form = {
    "-----BEGIN PRIVATE KEY-----",
    "-----END PRIVATE KEY-----",
    {"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20", 16},
    EVP_PKEY_new_raw_private_key,
};
static const struct form public_form = {
    "-----BEGIN PUBLIC KEY-----",
    "-----END PUBLIC KEY-----",
    {"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00", 12},
    EVP_PKEY_new_raw_public_key,
};

static void release_pair(void *pair)
{
    EVP_PKEY_free(pair);
}

static const char *encode(struct arena *arena, const struct form *form, struct str bytes)
{
    struct buf der = buf_new(arena);

    buf_add_str(&der, form->der_prefix);
    buf_add_str(&der, bytes);
    return base64_encode(arena, buf_str(&der));
}

static struct str without_armor(struct arena *arena, const struct form *form, const char *text)
{
    const char *trimmed = str_copy(arena, str_trim(str_of(text)));
    size_t armor = strlen(form->begin) + strlen(form->end);

    if (strlen(trimmed) < armor || !text_starts_with(trimmed, form->begin) ||
        !text_ends_with(trimmed, form->end))
        return str_of(trimmed);
    return str_trim((struct str){trimmed + strlen(form->begin), strlen(trimmed) - armor});
}

static const struct ed25519_key *read_key(struct arena *arena, const struct form *form,
                                          const char *text)
{
    struct ed25519_key *key = ARENA_NEW(arena, struct ed25519_key);
    size_t prefix = form->der_prefix.len;
    unsigned char public_bytes[KEY_BYTES];
    size_t count = sizeof(public_bytes);
    struct str der;

    if (!key || !base64_decode(arena, without_armor(arena, form, text), &der) ||
        der.len != prefix + KEY_BYTES || memcmp(der.data, form->der_prefix.data, prefix) != 0)
        return NULL;
    key->pair = arena_own(arena,
                          form->from_bytes(EVP_PKEY_ED25519, NULL,
                                           (const unsigned char *)der.data + prefix, KEY_BYTES),
                          release_pair);
    if (!key->pair || EVP_PKEY_get_raw_public_key(key->pair, public_bytes, &count) != 1) {
        arena_fail(arena);
        return NULL;
    }
    key->public_text = encode(arena, &public_form, (struct str){(const char *)public_bytes, count});
    return arena_failed(arena) ? NULL : key;
}

const struct ed25519_key *ed25519_read_private(struct arena *arena, struct secret text)
{
    return read_key(arena, &private_form, text.reveal);
}

const struct ed25519_key *ed25519_read_public(struct arena *arena, const char *text)
{
    return read_key(arena, &public_form, text);
}

/* Any 32 random bytes are a private key (RFC 8032, section 5.1.5). */
struct secret ed25519_generate(struct arena *arena)
{
    const char *line = encode(arena, &private_form, random_bytes(arena, KEY_BYTES));

    return (struct secret){
        text_format(arena, "%s\n%s\n%s\n", private_form.begin, line, private_form.end)};
}

const char *ed25519_public_text(const struct ed25519_key *key)
{
    return key->public_text;
}

struct str ed25519_sign(struct arena *arena, const struct ed25519_key *key, struct str message)
{
    unsigned char *signature = arena_alloc(arena, SIGNATURE_BYTES, 1);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    size_t count = SIGNATURE_BYTES;
    bool is_made = signature && context &&
                   EVP_DigestSignInit(context, NULL, NULL, NULL, key->pair) == 1 &&
                   EVP_DigestSign(context, signature, &count, (const unsigned char *)message.data,
                                  message.len) == 1;

    EVP_MD_CTX_free(context);
    if (is_made)
        return (struct str){(const char *)signature, count};
    arena_fail(arena);
    return str_of(NULL);
}

bool ed25519_verify(const struct ed25519_key *key, struct str message, struct str signature)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool is_valid = context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key->pair) == 1 &&
                    EVP_DigestVerify(context, (const unsigned char *)signature.data, signature.len,
                                     (const unsigned char *)message.data, message.len) == 1;

    EVP_MD_CTX_free(context);
    ERR_clear_error();
    return is_valid;
}
