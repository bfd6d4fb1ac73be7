#include "common/mcp/protocol.h"

#include "tests/unit/support/unit.h"

static const struct {
    const char *json;
    bool is_id;
} ids[] = {
    {"''", true},   {"'a\\u0000'", true}, {"18446744073709551617", true},
    {"1.5", false}, {"null", false},      {"[1]", false},
};

TEST_EACH(an_id_is_a_string_or_an_integer_of_any_size, ids)
{
    ASSERT_INT(mcp_is_id(json_from(row->json)), row->is_id);
}

static const struct {
    const char *sent, *meant;
} headers[] = {
    {" plain ", "plain"},         {"=?base64?w6k=?=", "é"},
    {"=?base64?=", "=?base64?="}, {"=?base64?!?=", NULL},
    {"=?base64?AA==?=", NULL},    {"é", NULL},
    {"=?base64?w6k?=", NULL},     {NULL, NULL},
};

TEST_EACH(a_header_is_plain_ascii_or_wrapped_text, headers)
{
    ASSERT_TEXT(mcp_decode_header(arena, row->sent), row->meant);
}

TEST(every_error_has_a_json_rpc_code)
{
    ASSERT_INT(mcp_error_code(error_say(arena, &mcp_invalid_params, "More.")), -32602);
    ASSERT_INT(mcp_error_code(&error_too_large), -32600);
    ASSERT_INT(mcp_error_code(&error_unavailable), -32603);
}
