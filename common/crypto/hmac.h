/* HMAC-SHA256, on OpenSSL. If OpenSSL fails, the arena fails and the result is empty. */
#pragma once

#include "common/base/str.h"

struct str hmac_sha256(struct arena *arena, struct str key, struct str message);

/* A key that is used often, from any thread. Setting one up costs several times its use. */
struct hmac;

/* The key must last as long as the arena. NULL if that has failed. */
struct hmac *hmac_new(struct arena *arena, struct str key);
struct str hmac_of(struct hmac *hmac, struct arena *arena, struct str message);
