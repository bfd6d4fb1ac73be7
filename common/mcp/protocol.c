#include "common/mcp/protocol.h"

#include <string.h>

#include "common/base/utf8.h"
#include "common/crypto/base64.h"
#include "common/json/number.h"

#define INVALID_REQUEST (-32600)
#define INTERNAL_ERROR (-32603)

const char *const mcp_revisions[] = {MCP_MODERN, MCP_NEWEST_LEGACY, "2025-06-18", MCP_OLDEST, NULL};

const struct error mcp_parse_error = ERROR_KIND(400, "parse_error", "The body is not JSON.");
const struct error mcp_invalid_request =
    ERROR_KIND(400, "invalid_request", "This is not a JSON-RPC 2.0 message.");
const struct error mcp_method_not_found =
    ERROR_KIND(404, "method_not_found", "This method is not supported.");
const struct error mcp_invalid_params =
    ERROR_KIND(200, "invalid_params", "The params are not valid.");
const struct error mcp_unknown_resource =
    ERROR_KIND(200, "unknown_resource", "Resource not found.");
const struct error mcp_invalid_meta = ERROR_KIND(
    400, "invalid_meta",
    "params._meta needs " MCP_META("protocolVersion") " and " MCP_META("clientCapabilities") ".");
const struct error mcp_header_mismatch =
    ERROR_KIND(400, "header_mismatch", "A header does not match the body.");
const struct error mcp_unsupported_version =
    ERROR_KIND(400, "unsupported_version", "This protocol version is not supported.");
const struct error mcp_missing_capability =
    ERROR_KIND(400, "missing_capability", "The client lacks a capability that this needs.");
const struct error mcp_call_failed = ERROR_KIND(200, "call_failed", "The tool call failed.");

static const struct {
    const struct error *kind;
    int code;
} error_codes[] = {
    {&mcp_parse_error, -32700},         {&mcp_invalid_request, INVALID_REQUEST},
    {&mcp_method_not_found, -32601},    {&mcp_invalid_params, -32602},
    {&mcp_invalid_meta, -32602},        {&mcp_header_mismatch, -32020},
    {&mcp_unsupported_version, -32022}, {&mcp_missing_capability, -32021},
    {&mcp_call_failed, INTERNAL_ERROR}, {&mcp_unknown_resource, -32002},
};

bool mcp_is_legacy(const char *revision)
{
    return list_contains(mcp_revisions + 1, revision);
}

int mcp_error_code(const struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(error_codes); i++)
        if (error_is(error, error_codes[i].kind))
            return error_codes[i].code;
    return error->status < 500 ? INVALID_REQUEST : INTERNAL_ERROR;
}

bool mcp_is_id(const cJSON *id)
{
    return json_kind(id) == JSON_STRING ||
           (json_number_text(id) && number_is_whole(json_number_text(id)));
}

cJSON *mcp_notification(struct arena *arena, const char *method, const cJSON *params)
{
    return JSON(arena, J_TEXT("jsonrpc", "2.0"), J_TEXT("method", method),
                J_VALUE("params", params));
}

const char *mcp_named_member(const char *method)
{
    static const struct {
        const char *method;
        const char *member;
    } named[] = {
        {"tools/call", "name"},  {"prompts/get", "name"},    {"resources/read", "uri"},
        {"tasks/get", "taskId"}, {"tasks/update", "taskId"}, {"tasks/cancel", "taskId"},
    };

    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (text_equal(method, named[i].method))
            return named[i].member;
    return NULL;
}

const char *mcp_decode_header(struct arena *arena, const char *value)
{
    static const char opening[] = "=?base64?";
    static const char closing[] = "?=";
    struct str decoded;

    if (!value)
        return NULL;
    value = str_copy(arena, str_trim(str_of(value)));
    if (!text_starts_with(value, opening) || !text_ends_with(value + strlen(opening), closing))
        return text_is_printable(value) ? value : NULL;
    value += strlen(opening);
    value = str_copy(arena, (struct str){value, strlen(value) - strlen(closing)});
    /* Only the padded, standard spelling: a proxy might read another differently. */
    if (!base64_decode(arena, str_of(value), &decoded) ||
        !text_equal(base64_encode(arena, decoded), value))
        return NULL;
    return utf8_is_text(decoded) ? decoded.data : NULL;
}
