#include "services/report-api/clerk/signature.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/env.h"
#include "common/crypto/base64.h"
#include "common/crypto/hmac.h"

#define SECRET_PREFIX "whsec_"
#define MAX_KEYS 4
#define MIN_KEY_BYTES 16
#define MAX_BODY_BYTES (256 * KIB)
#define TOLERANCE_SECONDS 300

struct clerk_keys {
    struct str keys[MAX_KEYS];
    size_t count;
};

const struct error *clerk_keys_from_env(struct arena *arena, const struct clerk_keys **out)
{
    struct clerk_keys *keys = ARENA_NEW(arena, struct clerk_keys);
    const char *secrets;

    if (!keys)
        return &error_no_memory;
    TRY(env_text(arena, CLERK_SECRET_VARIABLE, NULL, &secrets));
    for (struct str rest = str_of(secrets); rest.len; keys->count++) {
        const char *secret = str_copy(arena, str_trim(str_cut(&rest, ',')));

        if (keys->count == MAX_KEYS || !text_starts_with(secret, SECRET_PREFIX) ||
            !base64_decode(arena, str_of(secret + strlen(SECRET_PREFIX)),
                           &keys->keys[keys->count]) ||
            keys->keys[keys->count].len < MIN_KEY_BYTES)
            return error_say(
                arena, &error_setup,
                CLERK_SECRET_VARIABLE
                " must be the endpoint's signing secret, which starts with " SECRET_PREFIX
                ", or up to %d of them between commas",
                MAX_KEYS);
    }
    *out = keys->count ? keys : NULL;
    return NULL;
}

static const struct error *refuse(struct arena *arena, const char *why)
{
    return error_say(arena, &error_unauthorized, "The webhook's signature is not valid: %s.", why);
}

static bool is_among(struct arena *arena, struct str signatures, struct str mac)
{
    struct secret expected = {text_format(arena, "v1,%s", base64_encode(arena, mac))};

    while (signatures.len)
        if (secret_equal(expected, (struct secret){str_copy(arena, str_cut(&signatures, ' '))}))
            return true;
    return false;
}

const struct error *clerk_read_signed(struct request *req, const struct clerk_keys *keys,
                                      struct str *body)
{
    const char *id = request_header(req, "svix-id");
    const char *timestamp = request_header(req, "svix-timestamp");
    const char *signatures = request_header(req, "svix-signature");
    struct arena *arena = req->arena;
    struct str signed_content;
    int64_t sent_at;

    if (!id || !signatures || !str_to_int(str_of(timestamp), INT64_MAX / 2, &sent_at))
        return refuse(arena, "it needs svix-id, svix-timestamp and svix-signature");
    if (sent_at < clock_unix() - TOLERANCE_SECONDS || sent_at > clock_unix() + TOLERANCE_SECONDS)
        return refuse(arena, "its timestamp is more than five minutes from this server's clock");
    TRY(request_body(req, (struct body_limit){.bytes = MAX_BODY_BYTES}, body));
    signed_content = str_of(text_format(arena, "%s.%s.%s", id, timestamp, body->data));
    for (size_t i = 0; i < keys->count; i++)
        if (is_among(arena, str_of(signatures), hmac_sha256(arena, keys->keys[i], signed_content)))
            return error_if_arena_failed(arena);
    return refuse(arena, "it does not match " CLERK_SECRET_VARIABLE);
}
