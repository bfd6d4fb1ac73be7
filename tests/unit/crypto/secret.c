#include "common/crypto/secret.h"
#include "common/crypto/hmac.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/crypto/base64.h"
#include "tests/unit/support/unit.h"

static const struct {
    struct str bytes;
    const char *padded, *url_safe;
} encodings[] = {
    {{BYTES_("")}, "", ""},
    {{BYTES_("f")}, "Zg==", "Zg"},
    {{BYTES_("fo")}, "Zm8=", "Zm8"},
    {{BYTES_("foo")}, "Zm9v", "Zm9v"},
    {{BYTES_("\xFB\xFF\xBF\0")}, "+/+/AA==", "-_-_AA"},
};

static void assert_decodes(struct arena *arena, const char *text, struct str wanted)
{
    struct str bytes;

    ASSERT(base64_decode(arena, str_of(text), &bytes));
    ASSERT(bytes.len == wanted.len && memcmp(bytes.data, wanted.data, wanted.len + 1) == 0);
}

TEST_EACH(base64_goes_both_ways_in_both_alphabets, encodings)
{
    ASSERT_TEXT(base64_encode(arena, row->bytes), row->padded);
    ASSERT_TEXT(base64url_encode(arena, row->bytes), row->url_safe);
    assert_decodes(arena, row->padded, row->bytes);
    assert_decodes(arena, row->url_safe, row->bytes);
}

static const char *const not_base64[] = {
    "A", "Zh", "Zm9", "Zg=", "A===", "====", "Zm 9v", "Zm9v\n", "Zg==Zg=="};

TEST_EACH(base64_refuses_anything_else, not_base64)
{
    struct str bytes;

    ASSERT(!base64_decode(arena, str_of(*row), &bytes));
}

/* The values of FIPS 180-4's first example, and of RFC 7636 appendix B. */
TEST(digests_match_the_standards)
{
    ASSERT_TEXT(sha256_hex(arena, BYTES("abc")),
                "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    ASSERT_TEXT(
        secret_digest(arena, (struct secret){"dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"}),
        "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
}

static const char *hex_of(struct arena *arena, struct str bytes)
{
    struct buf hex = buf_new(arena);

    for (size_t i = 0; i < bytes.len; i++)
        buf_format(&hex, "%02x", (unsigned char)bytes.data[i]);
    return buf_text(&hex);
}

/* Cases 2 and 6 of RFC 4231. The second key is longer than a block. */
TEST(hmac_matches_the_standard)
{
    struct str short_key = hmac_sha256(arena, BYTES("Jefe"), BYTES("what do ya want for nothing?"));
    struct str long_key =
        hmac_sha256(arena, str_of(repeated("\xAA", 131)),
                    BYTES("Test Using Larger Than Block-Size Key - Hash Key First"));

    ASSERT_TEXT(hex_of(arena, short_key),
                "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    ASSERT_TEXT(hex_of(arena, long_key),
                "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
}

TEST(new_secrets_and_ids_are_long_and_differ)
{
    struct secret secret = secret_new(arena, "tg_");

    ASSERT(text_starts_with(secret.reveal, "tg_"));
    ASSERT_INT(strlen(secret.reveal), 3 + 43);
    ASSERT(!secret_equal(secret, secret_new(arena, "tg_")));
    ASSERT_INT(strlen(random_id(arena)), 32);
    ASSERT(!text_equal(random_id(arena), random_id(arena)));
}

TEST(an_ordered_id_starts_with_its_millisecond)
{
    const char *earliest = text_format(arena, "%012" PRIx64, clock_unix_us() / 1000);
    const char *id = ordered_id(arena);
    const char *too_late = text_format(arena, "%012" PRIx64, clock_unix_us() / 1000 + 1);

    ASSERT_INT(strlen(id), 32);
    ASSERT(strcmp(earliest, id) < 0 && strcmp(id, too_late) < 0);
    ASSERT(!text_equal(id + 12, ordered_id(arena) + 12));
}

TEST(a_salted_digest_is_that_of_the_salt_and_then_the_bytes)
{
    const char *salt = repeated("s", SHA256_BYTES);
    unsigned char salted[SHA256_BYTES];
    unsigned char joined[SHA256_BYTES];

    ASSERT(sha256_salted((const unsigned char *)salt, str_of("key"), salted));
    ASSERT(sha256(str_of(TEXT_JOIN(arena, salt, "key")), joined));
    ASSERT(memcmp(salted, joined, SHA256_BYTES) == 0);
}

static const struct {
    struct secret a, b;
    bool equal;
} pairs[] = {
    {{"abc"}, {"abc"}, true}, {{"abc"}, {"abd"}, false}, {{"abc"}, {"ab"}, false},
    {{""}, {""}, false},      {{NULL}, {NULL}, false},   {{"a"}, {NULL}, false},
};

TEST_EACH(a_missing_secret_equals_nothing, pairs)
{
    ASSERT_INT(secret_equal(row->a, row->b), row->equal);
    ASSERT_INT(secret_equal(row->b, row->a), row->equal);
}

TEST(ids_differ_across_batches_and_from_those_of_a_forked_child)
{
    const char *ids[202] = {0};
    char childs[33] = "";
    int ends[2];

    for (size_t i = 0; i < 200; i++) {
        const char *id = random_id(arena);

        ASSERT_INT(list_contains(ids, id), false);
        ids[i] = id;
    }
    ASSERT_INT(pipe(ends), 0);
    if (!fork())
        _exit(write(ends[1], random_id(arena), 32) != 32);
    ids[200] = random_id(arena);
    ASSERT_INT(read(ends[0], childs, 32), 32);
    ASSERT_INT(list_contains(ids, childs), false);
}
