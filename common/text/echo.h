/* Finds a secret that we know in text that may repeat it: as it is, split by invisible characters,
 * percent-encoded, escaped as in JSON, or anywhere within base64 of either alphabet. */
#pragma once

#include "common/crypto/secret.h"
#include "common/text/cuts.h"

struct echo;

/* The secret may follow a scheme, as in "Bearer ...". NULL if the arena fails, or if the secret is
 * missing or so short that it would be found by chance. The secret must outlive the result. */
struct echo *echo_new(struct arena *arena, struct secret secret);

/* No shorter text holds the secret, in any form. Never 0. */
size_t echo_least_bytes(const struct echo *echo);

void echo_find(struct echo *echo, struct str text, struct cuts *cuts);
