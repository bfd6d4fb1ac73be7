#include "common/config/lock_signature.h"

#include <stdlib.h>
#include <string.h>

#include "common/crypto/base64.h"
#include "tests/unit/support/unit.h"

#define LOCK "{'version':1,'a':{'x':1.0,'y':'b\\u0000c','signature':1},'z':[]}"

static const struct ed25519_key *new_key(struct arena *arena)
{
    return ed25519_read_private(arena, ed25519_generate(arena));
}

static const char *signed_text(struct arena *arena, const cJSON *lock,
                               const struct ed25519_key *key)
{
    const cJSON *result;

    ASSERT_OK(lock_sign(arena, lock, key, &result));
    return json_print(arena, result);
}

static const struct error *verify(struct arena *arena, const char *text, const char *const *keys)
{
    const cJSON *lock;

    ASSERT_OK(json_parse_object(arena, str_of(text), &lock));
    return lock_verify(arena, lock, keys);
}

TEST(any_listed_key_may_sign_and_no_other)
{
    const struct ed25519_key *key = new_key(arena);
    const char *other = ed25519_public_text(new_key(arena));
    const char *text = signed_text(arena, json_from(LOCK), key);

    ASSERT_OK(verify(arena, text, LIST(ed25519_public_text(key), other)));
    ASSERT_OK(verify(arena, text, LIST(other, ed25519_public_text(key))));
    ASSERT_ERROR(verify(arena, text, LIST(other)), error_lock_unknown_key, "lock.public_keys");
    text = text_replace(arena, text, ed25519_public_text(key), other);
    ASSERT_ERROR(verify(arena, text, LIST(other)), error_lock_altered, "altered");
}

TEST(a_signature_is_needed_only_with_public_keys)
{
    ASSERT_OK(lock_verify(arena, json_from(LOCK), NULL));
    ASSERT_ERROR(lock_verify(arena, json_from(LOCK), LIST(ed25519_public_text(new_key(arena)))),
                 error_lock_unsigned, "not signed");
}

TEST(signing_again_gives_the_same_bytes)
{
    const struct ed25519_key *key = new_key(arena);
    const char *text = signed_text(arena, json_from(LOCK), key);
    const char *by_other = signed_text(arena, json_from(LOCK), new_key(arena));

    ASSERT_TEXT(signed_text(arena, json_from(by_other), key), text);
}

TEST(white_space_and_escapes_are_free)
{
    const struct ed25519_key *key = new_key(arena);
    const char *text = signed_text(arena, JSON(arena, J_RAW("a", "[ \"\\u0062\" ]")), key);
    const char *const *keys = LIST(ed25519_public_text(key));

    ASSERT_OK(verify(arena, text, keys));
    ASSERT_OK(verify(arena, json_print_pretty(arena, json_from(text)), keys));
}

static const char *const alterations[][2] = {
    {"1.0", "1"},
    {"1.0", "'1.0'"},
    {"\\u0000c", "\\u0000d"},
    {"'x':1.0,'y':'b\\u0000c'", "'y':'b\\u0000c','x':1.0"},
    {"'signature':1", "'signature':2"},
    {"'z':[]", "'z':{}"},
    {",'z':[]", ""},
    {"'z':[]", "'z':[],'new':null"},
    {"'z':[]", "'z':[],'Signature':{}"},
    {"'key':", "'note':'','key':"},
    {"'key':", "'Key':"},
    {"'value':'", "'value':'AAAA"},
    {"=='}", "==\\u0000'}"},
};

TEST_EACH(any_other_change_is_refused, alterations)
{
    const struct ed25519_key *key = new_key(arena);
    const char *text = signed_text(arena, json_from(LOCK), key);
    const char *const *keys = LIST(ed25519_public_text(key));

    ASSERT_OK(verify(arena, text, keys));
    text = text_replace(arena, text, quoted((*row)[0]), quoted((*row)[1]));
    ASSERT_ERROR(verify(arena, text, keys), error_lock_altered, "altered");
}

TEST(a_signature_made_for_another_purpose_is_refused)
{
    const struct ed25519_key *key = new_key(arena);
    const char *const *keys = LIST(ed25519_public_text(key));
    const char *messages[] = {"tenantgate lock signature 1\n{}", "{}"};

    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        const char *value = base64_encode(arena, ed25519_sign(arena, key, str_of(messages[i])));
        const cJSON *signature = JSON(arena, J_TEXT("key", keys[0]), J_TEXT("value", value));

        ASSERT(lock_verify(arena, JSON(arena, J_VALUE("signature", signature)), keys) ==
               (i ? &error_lock_altered : NULL));
    }
}

TEST(a_malformed_public_key_is_refused_even_if_unused_and_is_not_quoted)
{
    const struct ed25519_key *key = new_key(arena);
    const char *good = ed25519_public_text(key);
    const char *text = signed_text(arena, json_from(LOCK), key);
    const char *pem = text_format(
        arena, "-----BEGIN PUBLIC KEY-----\r\n%s\r\n-----END PUBLIC KEY-----\r\n", good);
    const char *x25519 = text_replace(arena, good, "K2Vw", "K2Vu");

    ASSERT_OK(verify(arena, text, LIST(pem)));
    for (const char *const *bad = LIST("hunter2", x25519, good + 4, ed25519_generate(arena).reveal,
                                       "-----BEGIN PUBLIC KEY-----END PUBLIC KEY-----");
         *bad; bad++) {
        const struct error *error = verify(arena, text, LIST(good, *bad));

        ASSERT_ERROR(error, error_lock_malformed_key, "key 2 of");
        ASSERT_LACKS(unit_said(error), *bad);
    }
}

TEST(the_signing_key_comes_from_a_file_or_the_environment)
{
    struct secret pem = ed25519_generate(arena);
    const char *public_key = ed25519_public_text(ed25519_read_private(arena, pem));
    const struct ed25519_key *key;

    ASSERT_OK(lock_signing_key(arena, unit_file("key.pem", pem.reveal), NULL, &key));
    ASSERT_TEXT(ed25519_public_text(key), public_key);
    ASSERT_ERROR(lock_signing_key(arena, NULL, NULL, &key), error_setup, LOCK_SIGNING_KEY_VARIABLE);
    setenv(LOCK_SIGNING_KEY_VARIABLE, pem.reveal, 1);
    ASSERT_OK(lock_signing_key(arena, NULL, LIST(public_key), &key));
    ASSERT_ERROR(lock_signing_key(arena, NULL, LIST(ed25519_public_text(new_key(arena))), &key),
                 error_lock_unknown_key, public_key);
}

TEST(no_error_quotes_a_private_key)
{
    const char *line = strstr(ed25519_generate(arena).reveal, "MC4C");
    const struct ed25519_key *key;
    const struct error *error;

    setenv(LOCK_SIGNING_KEY_VARIABLE, line, 1);
    error = lock_signing_key(arena, NULL, NULL, &key);
    ASSERT_ERROR(error, error_lock_malformed_key, "unencrypted Ed25519 private key");
    ASSERT_LACKS(unit_said(error), "MC4C");
    error = lock_signing_key(arena, ed25519_generate(arena).reveal, NULL, &key);
    ASSERT_ERROR(error, error_setup, "not the key");
    ASSERT_LACKS(unit_said(error), "MC4C");
}
