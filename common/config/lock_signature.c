#include "common/config/lock_signature.h"

#include "common/base/env.h"
#include "common/base/file.h"
#include "common/config/lock.h"
#include "common/crypto/base64.h"

#define CONTEXT "tenantgate lock signature 1\n"
#define MEMBER "signature"

const struct error error_lock_unsigned =
    ERROR_KIND(500, "lock_unsigned", "it is not signed, and the config has lock.public_keys");
const struct error error_lock_altered =
    ERROR_KIND(500, "lock_altered", "it was altered after it was signed");
const struct error error_lock_unknown_key =
    ERROR_KIND(500, "lock_unknown_key", "it is signed by a key that is not in lock.public_keys");
const struct error error_lock_malformed_key =
    ERROR_KIND(500, "lock_malformed_key", "a key is not an Ed25519 key");

static cJSON *without_signature(struct arena *arena, const cJSON *lock)
{
    cJSON *rest = json_new_object(arena);
    const cJSON *member;

    cJSON_ArrayForEach(member, lock)
        if (!text_equal(member->string, MEMBER))
            json_add(arena, rest, J_VALUE(member->string, member));
    return rest;
}

static struct str signed_bytes(struct arena *arena, const cJSON *lock)
{
    return str_of(
        text_format(arena, CONTEXT "%s", json_print(arena, without_signature(arena, lock))));
}

/* *out is NULL if none is the wanted one. All are read, so that a mistyped key is found before the
 * day of its rotation. A bad one is not quoted, since it may be a private key pasted by mistake. */
static const struct error *find_key(struct arena *arena, const char *const *public_keys,
                                    const char *wanted, const struct ed25519_key **out)
{
    *out = NULL;
    for (size_t i = 0; public_keys && public_keys[i]; i++) {
        const struct ed25519_key *key = ed25519_read_public(arena, public_keys[i]);

        TRY(error_if_arena_failed(arena));
        if (!key)
            return error_say(arena, &error_lock_malformed_key,
                             "key %zu of the config's lock.public_keys is not an Ed25519 public "
                             "key, which starts with MCowBQYDK2VwAyEA",
                             i + 1);
        if (text_equal(ed25519_public_text(key), wanted))
            *out = key;
    }
    return NULL;
}

static const struct error *read_private_text(struct arena *arena, const char *path,
                                             struct secret *out)
{
    /* A failure to open it would print the name. */
    if (path && ed25519_read_private(arena, (struct secret){path}))
        return error_say(arena, &error_setup, "give the name of the key's file, not the key");
    if (path)
        return file_read_value(arena, path, &out->reveal);
    TRY(env_text(arena, LOCK_SIGNING_KEY_VARIABLE, NULL, &out->reveal));
    if (!out->reveal)
        return error_say(arena, &error_setup,
                         "signing needs a private key in " LOCK_SIGNING_KEY_VARIABLE
                         ", or its file's name in " LOCK_SIGNING_KEY_VARIABLE
                         "_FILE. `tenantgate lock-key FILE` makes one");
    return NULL;
}

const struct error *lock_signing_key(struct arena *arena, const char *path,
                                     const char *const *public_keys, const struct ed25519_key **out)
{
    const struct ed25519_key *listed;
    struct secret text;

    TRY(read_private_text(arena, path, &text));
    *out = ed25519_read_private(arena, text);
    TRY(error_if_arena_failed(arena));
    if (!*out)
        return error_say(arena, &error_lock_malformed_key,
                         "%s does not hold an unencrypted Ed25519 private key in PEM",
                         path ? path : LOCK_SIGNING_KEY_VARIABLE);
    TRY(find_key(arena, public_keys, ed25519_public_text(*out), &listed));
    if (list_length(public_keys) && !listed)
        return error_say(arena, &error_lock_unknown_key,
                         "the gateway would refuse this signature: the config's lock.public_keys "
                         "does not have the signing key's public half, %s",
                         ed25519_public_text(*out));
    return NULL;
}

const struct error *lock_sign(struct arena *arena, const cJSON *lock, const struct ed25519_key *key,
                              const cJSON **out)
{
    cJSON *result = without_signature(arena, lock);
    struct str signature;
    cJSON *as_read;

    /* A built tree may hold spliced text, so sign what a reader will make of it. */
    TRY(json_parse_within(arena, str_of(json_print(arena, result)), LOCK_JSON_LIMITS, &as_read));
    signature = ed25519_sign(arena, key, signed_bytes(arena, as_read));
    json_add(arena, result,
             J_VALUE(MEMBER, JSON(arena, J_TEXT("key", ed25519_public_text(key)),
                                  J_TEXT("value", base64_encode(arena, signature)))));
    *out = result;
    return error_if_arena_failed(arena);
}

const struct error *lock_verify(struct arena *arena, const cJSON *lock,
                                const char *const *public_keys)
{
    const cJSON *member = json_get(lock, MEMBER);
    const char *signer = json_get_text(member, "key");
    const char *value = json_get_text(member, "value");
    const struct ed25519_key *key;
    struct str signature;
    bool is_valid;

    if (!list_length(public_keys))
        return NULL;
    TRY(find_key(arena, public_keys, signer, &key));
    if (!member)
        return &error_lock_unsigned;
    /* Nothing signs this member, so it has no room for anything else. */
    if (!signer || !value || json_count(member) != 2)
        return &error_lock_altered;
    if (!key)
        return &error_lock_unknown_key;
    is_valid = base64_decode(arena, str_of(value), &signature) &&
               ed25519_verify(key, signed_bytes(arena, lock), signature);
    TRY(error_if_arena_failed(arena));
    return is_valid ? NULL : &error_lock_altered;
}
