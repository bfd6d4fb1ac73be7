#include "common/crypto/hmac.h"

#include <openssl/evp.h>

#include "common/crypto/base64.h"
#include "tests/unit/support/unit.h"

/* RFC 4231, test case 2. */
#define KEY "Jefe"
#define MESSAGE "what do ya want for nothing?"
#define MAC "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM="

TEST(a_key_that_is_used_again_gives_what_a_new_one_does)
{
    struct hmac *hmac = hmac_new(arena, str_of(KEY));

    ASSERT_TEXT(base64_encode(arena, hmac_sha256(arena, str_of(KEY), str_of(MESSAGE))), MAC);
    for (int i = 0; i < 3; i++) {
        ASSERT_TEXT(base64_encode(arena, hmac_of(hmac, arena, str_of(MESSAGE))), MAC);
        ASSERT_TEXT(base64_encode(arena, hmac_of(hmac, arena, str_of(""))),
                    base64_encode(arena, hmac_sha256(arena, str_of(KEY), str_of(""))));
    }
}

TEST(a_failure_in_openssl_fails_the_arena)
{
    struct arena *scratch = arena_new(MIB);

    ASSERT_INT(hmac_sha256(scratch, str_of(KEY), str_of(MESSAGE)).len, 32);
    ASSERT(!arena_failed(scratch));
    ASSERT(EVP_set_default_properties(NULL, "provider=absent"));
    ASSERT_INT(hmac_sha256(scratch, str_of(KEY), str_of(MESSAGE)).len, 0);
    ASSERT(arena_failed(scratch));
    arena_free(scratch);
}
