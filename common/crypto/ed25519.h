/* Ed25519 (RFC 8032), with keys in the forms that `openssl genpkey` and `openssl pkey -pubout`
 * write (RFC 8410). A key is read from PEM, or from the one line of base64 inside it. */
#pragma once

#include "common/crypto/secret.h"

struct ed25519_key;

/* A key belongs to the arena. These are NULL if the text is no unencrypted key of that kind. */
const struct ed25519_key *ed25519_read_private(struct arena *arena, struct secret text);
const struct ed25519_key *ed25519_read_public(struct arena *arena, const char *text);

/* A new private key, as PEM. */
struct secret ed25519_generate(struct arena *arena);

/* One line, and the same for both halves of a pair. */
const char *ed25519_public_text(const struct ed25519_key *key);

/* If OpenSSL fails, the arena fails. */
struct str ed25519_sign(struct arena *arena, const struct ed25519_key *key, struct str message);
bool ed25519_verify(const struct ed25519_key *key, struct str message,
                    struct str signature) MUST_CHECK;
