/* A lock may have one more member: "signature": {"key": "<public key>", "value": "<base64>"}.
 *
 * The value is an Ed25519 signature of "tenantgate lock signature 1\n" and then all the lock's
 * other members, known or not, as compact JSON. Members keep their order and numbers their
 * spelling, since a model sees both. Only white space and the choice of escapes are free. */
#pragma once

#include "common/crypto/ed25519.h"
#include "common/json/json.h"

#define LOCK_SIGNING_KEY_VARIABLE "TENANTGATE_LOCK_SIGNING_KEY"

/* In each function, `public_keys` is the config's `lock_keys`. */

/* The private key in the file at `path`, or with a NULL path in the variable. If there are public
 * keys, it must belong to one of them. No error quotes it. */
const struct error *lock_signing_key(struct arena *arena, const char *path,
                                     const char *const *public_keys,
                                     const struct ed25519_key **out) MUST_CHECK;

/* The finished lock with a signature in place of any that it had. The same lock and key always give
 * the same bytes. */
const struct error *lock_sign(struct arena *arena, const cJSON *lock, const struct ed25519_key *key,
                              const cJSON **out) MUST_CHECK;

/* With no public keys, any lock passes. The message is a clause for lock_refuse(). */
const struct error *lock_verify(struct arena *arena, const cJSON *lock,
                                const char *const *public_keys) MUST_CHECK;

extern const struct error error_lock_unsigned;
extern const struct error error_lock_altered;
extern const struct error error_lock_unknown_key;
extern const struct error error_lock_malformed_key;
