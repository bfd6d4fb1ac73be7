#include "common/crypto/keyring.h"

#include <string.h>

#include <openssl/evp.h>

#include "common/crypto/base64.h"
#include "common/crypto/signing.h"
#include "tests/unit/support/unit.h"

#define OLD "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
#define NEW "________________________________________AAA"
#define ALICE BOUND_TO("grant", "alice")

static const struct keyring *ring_of(struct arena *arena, const char *keys)
{
    const struct keyring *ring;

    ASSERT_OK(keyring_parse(arena, "KEYS", (struct secret){keys}, &ring));
    return ring;
}

/* Made with Node's crypto module, from the description in keyring.h. Databases hold values like
 * these, so they must open for ever: never change them. */
static const struct {
    const char *secret, *sealed;
} stored[] = {
    {NULL, "630dcd29.ku-CJSPHGpVIaLlwuflRsIyzsujgy6UgKKXjkYqlaOKBgHl8fTyCAHHR_e3gtkZ9"},
    {"token", "630dcd29.yOmo0T2edG-f3a8subp_PtErCE3A50GhfTr5ej3fbuTRFq1Y7f7mQFqblLvtxFfg"},
};

TEST_EACH(the_stored_format_never_changes, stored)
{
    struct seal_binding binding = BOUND_WITH_SECRET((struct secret){row->secret}, "grant", "alice");

    ASSERT_TEXT(keyring_open(ring_of(arena, OLD), arena, binding, row->sealed), "réfresh");
}

static const size_t lengths[] = {0, 1, 16, 100000};

TEST_EACH(a_value_opens_and_never_seals_the_same_twice, lengths)
{
    const struct keyring *ring = ring_of(arena, OLD);
    const char *plaintext = repeated("x", *row);
    const char *sealed = keyring_seal(ring, arena, ALICE, plaintext);

    ASSERT_TEXT(keyring_open(ring, arena, ALICE, sealed), plaintext);
    ASSERT(!text_equal(sealed, keyring_seal(ring, arena, ALICE, plaintext)));
}

TEST(a_value_opens_only_under_its_own_binding)
{
    const struct keyring *ring = ring_of(arena, OLD);
    const struct secret token = {"token"};
    const struct seal_binding own = BOUND_WITH_SECRET(token, "grant", "alice");
    const struct seal_binding others[] = {
        BOUND_WITH_SECRET(token, "grant", "bob"),
        BOUND_WITH_SECRET(token, "granta", "lice"),
        BOUND_WITH_SECRET(token, "grant", "alice", ""),
        BOUND_WITH_SECRET(token, "grant"),
        BOUND_WITH_SECRET((struct secret){"other"}, "grant", "alice"),
        BOUND_TO("grant", "alice"),
    };
    const char *sealed = keyring_seal(ring, arena, own, "value");

    ASSERT_TEXT(keyring_open(ring, arena, own, sealed), "value");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ASSERT_TEXT(keyring_open(ring, arena, others[i], sealed), NULL);
}

TEST(a_missing_part_never_shortens_a_binding)
{
    const struct keyring *ring = ring_of(arena, OLD);
    const char *sealed = keyring_seal(ring, arena, BOUND_TO("grant"), "value");
    struct arena *other = arena_new(MIB);

    ASSERT_TEXT(keyring_open(ring, arena, BOUND_TO("grant"), sealed), "value");
    ASSERT_TEXT(keyring_open(ring, other, BOUND_TO("grant", NULL, "alice"), sealed), NULL);
    ASSERT(arena_failed(other));
    arena_free(other);
}

TEST(any_change_or_cut_is_noticed)
{
    const struct keyring *ring = ring_of(arena, OLD);
    const char *sealed = keyring_seal(ring, arena, ALICE, "value");

    ASSERT_TEXT(keyring_open(ring, arena, ALICE, sealed), "value");
    for (int at = 0; sealed[at]; at++) {
        const char *changed = text_format(arena, "%.*s%c%s", at, sealed,
                                          sealed[at] == 'A' ? 'B' : 'A', sealed + at + 1);

        ASSERT_TEXT(keyring_open(ring, arena, ALICE, changed), NULL);
        ASSERT_TEXT(keyring_open(ring, arena, ALICE, text_format(arena, "%.*s", at, sealed)), NULL);
    }
    ASSERT_TEXT(keyring_open(ring, arena, ALICE, NULL), NULL);
}

TEST(each_step_of_a_rotation_understands_the_next)
{
    const struct keyring *steps[] = {ring_of(arena, OLD), ring_of(arena, OLD "," NEW),
                                     ring_of(arena, NEW ", " OLD), ring_of(arena, NEW)};
    const bool understands[4][4] = {{1, 1, 0, 0}, {1, 1, 1, 1}, {1, 1, 1, 1}, {0, 0, 1, 1}};

    for (size_t writer = 0; writer < COUNT_OF(steps); writer++) {
        const char *sealed = keyring_seal(steps[writer], arena, ALICE, "value");

        ASSERT(text_starts_with(sealed, keyring_current_id(steps[writer])));
        for (size_t reader = 0; reader < COUNT_OF(steps); reader++) {
            ASSERT_TEXT(keyring_open(steps[reader], arena, ALICE, sealed),
                        understands[reader][writer] ? "value" : NULL);
            ASSERT_INT(keyring_accepts_bearer(steps[reader], keyring_bearer(steps[writer])),
                       understands[reader][writer]);
        }
    }
    ASSERT_TEXT(list_join(arena, keyring_old_ids(steps[2]), ","), keyring_current_id(steps[0]));
    ASSERT(!keyring_accepts_bearer(steps[0], (struct secret){NULL}));
}

static const struct {
    const char *keys, *error;
} bad_rings[] = {
    {"", "key 1 of KEYS is not 32 bytes"},
    {"AAECAwQF", "key 1 of KEYS is not 32 bytes"},
    {OLD ",," NEW, "key 2 of KEYS"},
    {OLD " " NEW, "`tenantgate keys` makes keys"},
    {OLD "," OLD "," OLD "," OLD "," OLD "," OLD "," OLD "," OLD "," OLD, "more than 8 keys"},
};

TEST_EACH(a_bad_key_is_named_but_not_shown, bad_rings)
{
    const struct keyring *ring;
    const struct error *error = keyring_parse(arena, "KEYS", (struct secret){row->keys}, &ring);

    ASSERT_ERROR(error, error_setup, row->error);
    ASSERT_LACKS(unit_said(error), "AAEC");
}

TEST(a_value_is_sealed_whole_or_not_at_all_wherever_memory_runs_out)
{
    const struct keyring *ring = ring_of(arena, OLD);
    bool finished = false;

    for (size_t limit = 0; !finished; limit++) {
        struct arena *small = arena_new(limit);
        const char *sealed = keyring_seal(ring, small, ALICE, "value");

        finished = !arena_failed(small);
        ASSERT_TEXT(finished ? keyring_open(ring, arena, ALICE, sealed) : sealed,
                    finished ? "value" : "");
        arena_free(small);
    }
}

TEST(an_openssl_without_the_algorithms_gives_no_keys)
{
    const struct keyring *ring = ring_of(arena, OLD);
    const struct signing_keys *keys;
    const struct keyring *another;

    ASSERT_OK(signing_keys_new(arena, ring, &keys));
    ASSERT(EVP_set_default_properties(NULL, "provider=absent"));
    ASSERT_ERROR(keyring_parse(arena, "KEYS", (struct secret){OLD}, &another), error_setup,
                 "does not offer");
    keys = NULL;
    ASSERT(signing_keys_new(unit_arena(MIB), ring, &keys));
    ASSERT(!keys);
}
