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

static bool says_the_same(struct arena *arena, const char *header_text, const cJSON *value)
{
    const char *text = mcp_decode_header(arena, header_text);
    cJSON *parsed;

    /* The second test is for bytes that decode to no text. */
    if (json_kind(value) == JSON_STRING)
        return text_equal(text, json_text(value)) ||
               text_equal(header_text, mirror_value(arena, json_bytes(arena, value)));
    /* By value, since 42.0 is 42. */
    return text && !json_parse_within(arena, str_of(text), JSON_DEFAULT_LIMITS, &parsed) &&
           text_equal(json_print_comparable(arena, parsed), json_print_comparable(arena, value));
}

/* An empty header reads as none. A list or an object is left for validation to refuse. */
static bool needs_header(const struct mcp_message *m, const cJSON *value)
{
    return json_kind(value) > JSON_NULL && json_kind(value) < JSON_ARRAY &&
           !text_equal(json_text(value), "") && !is_tolerated(m, header(m, VERSION_HEADER));
}

static const struct error *check_params(const struct mcp_message *m, const cJSON *schema,
                                        const cJSON *arguments)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *property;

    cJSON_ArrayForEach(property, properties) {
        const cJSON *value = json_get(arguments, str_of(property->string).data);
        const char *name = json_get_text(property, "x-mcp-header");
        const char *given;

        TRY(check_params(m, property, value));
        if (!name)
            continue;
        name = text_format(m->req->arena, "Mcp-Param-%s", name);
        given = header(m, name);
        if (given ? !says_the_same(m->req->arena, given, value) : needs_header(m, value))
            return mismatch(m, name);
    }
    return NULL;
}

const struct error *mcp_message_check_params(const struct mcp_message *m, const cJSON *schema)
{
    return m->is_modern ? check_params(m, schema, json_get(m->params, "arguments")) : NULL;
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

/* Private, since a shared cache may give a public result to other users. */
void mcp_allow_caching(struct mcp_message *m, int64_t ttl_ms)
{
    if (m->is_modern) {
        json_add(m->req->arena, m->result, J_INT("ttlMs", ttl_ms));
        json_add(m->req->arena, m->result, J_TEXT("cacheScope", "private"));
    }
}
