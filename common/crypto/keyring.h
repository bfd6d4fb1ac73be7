/* A list of 256-bit keys that can rotate: the first seals, and any of them opens.
 *
 * A sealed value is `<key id>.<base64url of salt, ciphertext and tag>`. HKDF-SHA256 turns the key
 * and a random 192-bit salt into an AES-256-GCM key and nonce for that one value, so there is no
 * limit to how many values a key may seal. */
#pragma once

#include "common/base/error.h"
#include "common/crypto/secret.h"

struct keyring;

/* What a sealed value is tied to. It opens only when given the same again. */
struct seal_binding {
    const char *const *context; /* its purpose and owner, such as LIST("grant", user, provider) */
    size_t parts;         /* so that a NULL among them is a failure, and not a shorter context */
    struct secret secret; /* optional: mixed into the key, so the keyring alone cannot open */
};

#define BOUND_WITH_SECRET(extra, ...) \
    ((struct seal_binding){LIST(__VA_ARGS__), COUNT_OF(LIST(__VA_ARGS__)) - 1, extra})
#define BOUND_TO(...) BOUND_WITH_SECRET((struct secret){NULL}, __VA_ARGS__)

/* `keys` is comma-separated base64. `name` says in errors where they came from. */
const struct error *keyring_parse(struct arena *arena, const char *name, struct secret keys,
                                  const struct keyring **out) MUST_CHECK;
const struct error *keyring_from_env(struct arena *arena, const char *name,
                                     const struct keyring **out) MUST_CHECK;

const char *keyring_seal(const struct keyring *ring, struct arena *arena,
                         struct seal_binding binding, const char *plaintext);

/* NULL if the value is missing, altered, bound to something else or under an unknown key. */
const char *keyring_open(const struct keyring *ring, struct arena *arena,
                         struct seal_binding binding, const char *sealed) MUST_CHECK;

size_t keyring_count(const struct keyring *ring);

/* 256 bits for another use, from one of the ring's keys. They reveal nothing of that key, or of
 * what it gives for another purpose. */
struct str keyring_derive(const struct keyring *ring, struct arena *arena, size_t index,
                          const char *purpose);

/* What values sealed under the first key start with. */
const char *keyring_current_id(const struct keyring *ring);

/* The ids of the other keys, as a list. */
const char *const *keyring_old_ids(const struct keyring *ring);

/* A ring may instead hold the bearer keys of one caller of an internal route. */
struct secret keyring_bearer(const struct keyring *ring);
bool keyring_accepts_bearer(const struct keyring *ring, struct secret presented);
