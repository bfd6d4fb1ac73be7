#include "services/gateway/mcp/message.h"

#include "common/http/trace.h"
#include "common/mcp/mirror.h"
#include "services/gateway/mcp/session.h"

#define VERSION_HEADER "MCP-Protocol-Version"

static const struct error *read_envelope(struct mcp_message *m, const cJSON *json)
{
    const cJSON *id = json_get(json, "id");
    struct arena *arena = m->req->arena;

    m->id = mcp_is_id(id) ? id : NULL;
    m->method = json_get_text(json, "method");
    m->params = json_get(json, "params");
    if (!text_equal(json_get_text(json, "jsonrpc"), "2.0"))
        return &mcp_invalid_request;
    if (!json_get(json, "method") && (json_get(json, "result") || json_get(json, "error"))) {
        m->id = NULL;
        m->response = json;
        return NULL;
    }
    if (!m->method)
        return error_say(arena, &mcp_invalid_request, "The method must be a string.");
    if (id && !m->id)
        return error_say(arena, &mcp_invalid_request, "The id must be a string or an integer.");
    if (json_kind(m->params) > JSON_NULL && json_kind(m->params) != JSON_OBJECT)
        return error_say(arena, &mcp_invalid_request, "The params must be an object.");
    return NULL;
}

/* A repeated header is joined, and so matches nothing. */
static const char *header(const struct mcp_message *m, const char *name)
{
    const char *value = request_header_lines(m->req, name, ", ");

    return *value ? str_copy(m->req->arena, str_trim(str_of(value))) : NULL;
}

static const struct error *mismatch(const struct mcp_message *m, const char *name)
{
    return error_say(m->req->arena, &mcp_header_mismatch,
                     "The %s header is missing, or does not match the body.", name);
}

static const struct error *unsupported(struct mcp_message *m, const char *version)
{
    m->error_data =
        JSON(m->req->arena, J_LIST("supported", mcp_revisions), J_TEXT("requested", version));
    return &mcp_unsupported_version;
}

/* Hosted Claude has been seen to send a modern body under a legacy header. */
static bool is_tolerated(const struct mcp_message *m, const char *version_header)
{
    const char *const *clients = config_of(m->req)->mcp.tolerate_version_mismatch;

    return (!version_header || mcp_is_legacy(version_header)) &&
           (list_contains(clients, m->caller->client_id) || list_contains(clients, "*"));
}

/* Proxies route by these headers, so they must say what the body says. */
static const struct error *check_headers(const struct mcp_message *m, const char *version)
{
    const char *version_header = header(m, VERSION_HEADER);
    bool may_omit = is_tolerated(m, version_header);
    const char *method = header(m, "Mcp-Method");
    const char *name = header(m, "Mcp-Name");
    const char *member = mcp_named_member(m->method);
    const char *in_body = json_get_text(m->params, member);

    if (!may_omit && !text_equal(version_header, version))
        return mismatch(m, VERSION_HEADER);
    if ((method || !may_omit) && !text_equal(method, m->method))
        return mismatch(m, "Mcp-Method");
    if (member && (name || (in_body && !may_omit)) &&
        !text_equal(mcp_decode_header(m->req->arena, name), in_body))
        return mismatch(m, "Mcp-Name");
    return NULL;
}

static bool header_says(const struct mcp_message *m, const char *name, const char *expected)
{
    struct arena *arena = m->req->arena;
    const char *given = str_of(header(m, name)).data;

    if (!*given && is_tolerated(m, header(m, VERSION_HEADER)))
        return true;
    /* The first test is for bytes that decode to no text. */
    return text_equal(given, expected) ||
           text_equal(mcp_decode_header(arena, given), mcp_decode_header(arena, expected));
}

const struct error *mcp_message_check_mirror(const struct mcp_message *m, const cJSON *definition)
{
    cJSON *headers;
    const cJSON *expected;

    if (!m || !m->is_modern ||
        !text_equal(json_get_text(m->params, "name"), json_get_text(definition, "name")))
        return NULL;
    headers = json_new_object(m->req->arena);
    mirror_arguments(m->req->arena, json_get(definition, "inputSchema"),
                     json_get(m->params, "arguments"), headers);
    cJSON_ArrayForEach(expected, headers)
        if (!header_says(m, expected->string, json_text(expected)))
            return mismatch(m, expected->string);
    return NULL;
}

static const struct error *read_modern(struct mcp_message *m, const cJSON *meta)
{
    const char *version = json_get_text(meta, MCP_META("protocolVersion"));

    m->revision = MCP_MODERN;
    m->is_modern = true;
    m->session = "";
    m->capabilities = json_get(meta, MCP_META("clientCapabilities"));
    if (!version || json_kind(m->capabilities) != JSON_OBJECT)
        return &mcp_invalid_meta;
    TRY(check_headers(m, version));
    return text_equal(version, MCP_MODERN) ? NULL : unsupported(m, version);
}

/* The message's own context wins over the headers', which may only be those of a proxy's span. */
static void continue_trace(struct arena *arena, const cJSON *meta)
{
    struct trace trace =
        trace_parse(arena, json_get_text(meta, "traceparent"), json_get_text(meta, "tracestate"));

    if (trace.id)
        trace_set(trace);
}

const struct error *mcp_message_read(struct mcp_message *m, const cJSON *json)
{
    const char *version = header(m, VERSION_HEADER);
    const cJSON *meta;
    bool initializes;

    m->revision = version ? version : MCP_OLDEST;
    session_read(m);
    TRY(read_envelope(m, json));
    if (!m->id)
        return !version || list_contains(mcp_revisions, version) ? NULL : unsupported(m, version);
    meta = json_get(m->params, "_meta");
    continue_trace(m->req->arena, meta);
    initializes = text_equal(m->method, "initialize");
    if (json_get(meta, MCP_META("protocolVersion")))
        return read_modern(m, meta);
    if (text_equal(version, MCP_MODERN))
        return initializes ? mismatch(m, VERSION_HEADER) : &mcp_invalid_meta;
    /* `initialize` negotiates in its body, whatever its header says. */
    return !version || initializes || mcp_is_legacy(version) ? NULL : unsupported(m, version);
}
