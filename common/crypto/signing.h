/* Signs JWTs with ES256. There is one key pair for each key of a keyring, derived from it, so every
 * replica has the same pairs, and they rotate with the ring: the first signs, and all are
 * published. */
#pragma once

#include "common/crypto/keyring.h"
#include "common/json/json.h"

struct signing_keys;

const struct error *signing_keys_new(struct arena *arena, const struct keyring *ring,
                                     const struct signing_keys **out) MUST_CHECK;

/* A JWK set of the public keys. */
const cJSON *signing_keys_public(const struct signing_keys *keys);

/* For any thread. If OpenSSL fails, the arena fails. */
struct secret signing_make_jwt(const struct signing_keys *keys, struct arena *arena,
                               const char *type, const cJSON *claims);
