/* Random values, digests and secrets, on OpenSSL. If OpenSSL fails, the arena fails. */
#pragma once

#include "common/base/str.h"

/* A credential. The wrapper keeps it out of format strings and log fields by accident, and makes
 * each deliberate use easy to find. */
struct secret {
    const char *reveal;
};

#define SHA256_BYTES 32

/* In a time that does not depend on the contents. False if either is missing or empty. */
bool secret_equal(struct secret a, struct secret b);

/* `prefix`, then 256 random bits in base64url. */
struct secret secret_new(struct arena *arena, const char *prefix);

/* What is stored in place of a random secret, and PKCE's S256: SHA-256 in base64url. */
const char *secret_digest(struct arena *arena, struct secret secret);

struct str random_bytes(struct arena *arena, size_t count);
/* 128 random bits, as they are or in hex: unguessable, but not a credential or a key. */
struct str random_id_bytes(struct arena *arena);
const char *random_id(struct arena *arena);
/* Like random_id, but its first 48 bits are the millisecond, so that an index of these grows at one
 * end. It is unique, and no more than that. */
const char *ordered_id(struct arena *arena);

bool sha256(struct str bytes, unsigned char digest[SHA256_BYTES]) MUST_CHECK;
/* For the keys of a table in memory, whose places nobody may foresee. It is no MAC: a digest that
 * leaves the process needs hmac.h. */
bool sha256_salted(const unsigned char salt[SHA256_BYTES], struct str bytes,
                   unsigned char digest[SHA256_BYTES]) MUST_CHECK;
const char *sha256_hex(struct arena *arena, struct str bytes);
