/* The keys here are made up, and are written in pieces so that secret scanners pass over them. */
#include "common/base/percent.h"
#include "common/crypto/base64.h"
#include "common/text/sanitize.h"
#include "tests/unit/support/unit.h"

#define RANDOM "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8s9T0u1V"
#define JWT                \
    "eyJhbGciOiJIUzI1NiJ9" \
    ".eyJzdWIiOiIxIn0." RANDOM
#define AWS_ID \
    "AKIA"     \
    "ABCDEFGH23456722"
#define PEM(word)               \
    "-----" word " RSA PRIVATE" \
    " KEY-----"
#define TOKEN "s3cr/et+To~ken>>??_9="

static const struct {
    const char *given;
    const char *wanted;
} leaks[] = {
    {"'use tg_at_" RANDOM ".'", "'use [redacted].'"},
    {"'tg_rt_" RANDOM "." RANDOM "'", "'[redacted]'"},
    {"{'ghp_" RANDOM "':1,'gho_" RANDOM "':2}", "{'[redacted]':1,'[redacted] (2)':2}"},
    {"'https://a.example/?q=k%3Dsk_live_" RANDOM "&b'", "'https://a.example/?q=k%3D[redacted]&b'"},
    {"'https://hooks.slack.com/"
     "services/T01/B02/" RANDOM "'",
     "'https://[redacted]'"},
    {"'id " AWS_ID ", ok'", "'id [redacted], ok'"},
    {"{'t':'" JWT "'}", "{'t':'[redacted]'}"},
    {"'https://a.example/#id_token=" JWT "&b'", "'https://a.example/#id_token=[redacted]&b'"},
    {"'a\\n" PEM("BEGIN") "\\n" RANDOM "\\n" PEM("END") "\\nb'", "'a\\n[redacted]\\nb'"},
    {"'" PEM("BEGIN") "\\n" RANDOM "...'", "'[redacted]...'"},
    {"'Authorization: Basic dXNlcjpwYXNzMQ==\\r\\n'", "'Authorization: Basic [redacted]\\r\\n'"},
    {"{'authorization':'token " RANDOM "'}", "{'authorization':'token [redacted]'}"},
    {"'sent Bearer " RANDOM "'", "'sent Bearer [redacted]'"},
    {"'postgres:\\/\\/app:p@ss@db\\/x'", "'postgres:\\/\\/app:[redacted]@db\\/x'"},
    {"{'clientSecret':'" RANDOM "'}", "{'clientSecret':'[redacted]'}"},
    {"{'password':'p&ss(w0rd)'}", "{'password':'[redacted]'}"},
    {"'https://a.example/?api_key=" RANDOM "&b'", "'https://a.example/?api_key=[redacted]&b'"},
    {"'https://x/cb?access_token=OPAQUE&page=2'", "'https://x/cb?access_token=[redacted]&page=2'"},
    {"'(cb?api_key=abc)'", "'(cb?api_key=[redacted])'"},
    {"'https://x/?to=%2F%3Fapi_key%3Dabc%26b'", "'https://x/?to=%2F%3Fapi_key%3D[redacted]%26b'"},
    {"{'password':'Tr0ub&dor3','Secret':'a: b c'}",
     "{'password':'[redacted]','Secret':'[redacted]'}"},
    {"{'passwd':1234,'api-key':'$ecret'}", "{'passwd':'[redacted]','api-key':'[redacted]'}"},
    {"{'db_password':'correcthorse'}", "{'db_password':'[redacted]'}"},
    {"'{\\'password\\':\\'Tr0ub&dor3 x\\'}'", "'{\\'password\\':\\'[redacted]\\'}'"},
    {"'DB_PASSWORD=correcthorse ./run'", "'DB_PASSWORD=[redacted] ./run'"},
    {"'password: Tr0ub&dor3\\nuser: a'", "'password: [redacted]\\nuser: a'"},
    {"'log\\\\nghp_" RANDOM "'", "'log\\\\n[redacted]'"},
    {"'DB_PASSWORD=hunter2!x\\nA=1'", "'DB_PASSWORD=[redacted]\\nA=1'"},
    {"'{\\'api_key\\': \\'" RANDOM "\\'}'", "'{\\'api_key\\': \\'[redacted]\\'}'"},
};

TEST_EACH(credentials_are_redacted, leaks)
{
    ASSERT_TEXT(sanitize_credentials(arena, quoted(row->given)), quoted(row->wanted));
}

static const char *const needed[] = {
    "{'id':'550e8400-e29b-41d4-a716-446655440000','sha':'" RANDOM "','token':'" RANDOM "'}",
    "{'next_cursor':'" JWT "','page':'eyJpZCI6MTIzNDU2Nzg5MH0'}",
    "'https://b.example/f?X-Amz-Credential=" AWS_ID "%2F2026&X-Amz-Signature=" RANDOM "'",
    "'https://files.example/f.png?jwt=" JWT "'",
    "{'job_id':'" JWT "','reset_password':'https://a.example/v2?secret=" RANDOM "'}",
    "'/object/sign/f.png?token=" JWT "'",
    "'https://a.example:8443/@me?to=a:b@c.example ssh://git@a.example:22/x'",
    "'tg_ci_0123456789abcdef0123456789abcdef pk_live_" RANDOM "'",
    "'sk-2024-plans-for-opening-an-office-in-bratislava task-" RANDOM "'",
    "'Authorization: Bearer <YOUR-TOKEN> or Bearer YOUR_ACCESS_TOKEN_HERE, the bearer instruments'",
    "{'password':'required','secret':'********','api_key':'$API_KEY_2','a':{'secret':[12345678]}}",
    "'https://a.example/?api_key={key}&access_token=YOUR_TOKEN&password=&page_token=abc&sig=abc'",
    "{'secret':1,'password':'','api_key':'<your key>','password_hint':'the usual one'}",
    "'Password: whatever you chose. connect(password=self.password)'",
    "'ask(\\'Password: \\') + say(\\'x\\') {\\'password\\':\\'\\',\\'user\\':\\'alice\\'}'",
    "'password = read_password2(prompt) ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx'",
    "'" PEM("BEGIN") "\\n...\\n" PEM("END") " -----BEGIN PUBLIC KEY-----\\n" RANDOM "'",
};

TEST_EACH(what_an_agent_needs_survives, needed)
{
    const char *json = quoted(*row);

    ASSERT_TEXT(sanitize_credentials(arena, json), json);
    ASSERT(sanitize_credentials(arena, json) == json);
}

static const char *without(struct arena *arena, const char *secret, const char *text)
{
    return sanitize_echoes(arena, text_format(arena, "\"%s\"", text), (struct secret){secret});
}

static const char *const echoes[] = {
    TOKEN,
    "s3cr\\/et\\u002bTo~ken>>??_9=",
    "s3\u200Bcr/et\\udb40\\udc68+To\u00AD~ken>>??_9=",
    "s3cr%2Fet%2bTo~ken%3E%3E%3F%3F_9%3D",
    "s3cr%252Fet%252BTo~ken%253E%253E%253F%253F_9%253D",
    "s3cr\\\\/et\\\\u002BTo~ken>>??_9=",
    "s3cr/et To~ken>>??_9=",
};

TEST_EACH(an_echo_is_found_however_it_is_written, echoes)
{
    ASSERT_TEXT(without(arena, "Bearer " TOKEN, text_format(arena, "(%s)(%s)", *row, *row)),
                "\"([redacted])([redacted])\"");
}

static const struct {
    const char *plain;
    const char *wanted;
} encoded[] = {
    {"abc" TOKEN "def", "\"YWJj[redacted]ZGVm\""},
    {"abcd" TOKEN "ef", "\"YWJjZ[redacted]Vm\""},
    {"abcde" TOKEN "f", "\"YWJjZG[redacted]m\""},
};

TEST_EACH(an_echo_is_found_at_any_offset_in_base64, encoded)
{
    const char *standard = base64_encode(arena, str_of(row->plain));

    ASSERT_TEXT(without(arena, TOKEN, standard), row->wanted);
    ASSERT_TEXT(without(arena, TOKEN, base64url_encode(arena, str_of(row->plain))), row->wanted);
    ASSERT_TEXT(without(arena, TOKEN, percent_encode(arena, str_of(standard))), row->wanted);
    ASSERT_TEXT(without(arena, TOKEN, text_format(arena, "%.20s\\r\\n%s", standard, standard + 20)),
                row->wanted);
}

TEST(echoes_at_the_edges)
{
    ASSERT_TEXT(without(arena, "abcdef123", "100%abcdef123"), "\"100%[redacted]\"");
    ASSERT_TEXT(without(arena, "Basic dTpsb25nLXBhc3N3b3Jk", "long-password"), "\"[redacted]\"");
    ASSERT_TEXT(without(arena, "abcdef123", "ééY2RlZjEyéé"), "\"éé[redacted]éé\"");
    ASSERT_TEXT(without(arena, "short", "short"), "\"short\"");
    ASSERT_TEXT(without(arena, NULL, "anything at all"), "\"anything at all\"");
    ASSERT_TEXT(sanitize_echoes(arena, "[1234567890,1]", (struct secret){"1234567890"}),
                "[\"[redacted]\",1]");
}

/* The forms are made only for a text that could hold one, and the view goes block by block. */
TEST(an_echo_is_found_in_the_shortest_text_and_across_blocks)
{
    ASSERT_TEXT(without(arena, "abcdef123", "Y2RlZjEy"), "\"[redacted]\"");
    ASSERT_TEXT(without(arena, "abcd%2Fefgh%2F%2F", "abcd/efgh//"), "\"[redacted]\"");
    ASSERT_TEXT(without(arena, "abcd\u200B\u200Befgh", "abcdefgh"), "\"[redacted]\"");
    for (size_t lead = 0; lead < 40; lead++)
        for (size_t i = 0; i < COUNT_OF(echoes); i++)
            ASSERT_TEXT(without(arena, TOKEN,
                                text_format(arena, "%*s%s%40s", (int)lead, "", echoes[i], "")),
                        text_format(arena, "\"%*s[redacted]%40s\"", (int)lead, "", ""));
}
