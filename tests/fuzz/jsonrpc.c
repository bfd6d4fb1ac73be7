/* A client's JSON-RPC message with its MCP headers, and an upstream's content blocks. The input is
 * header lines, an empty line and the message. */
#include "common/base/utf8.h"
#include "common/http/trace.h"
#include "common/mcp/mirror.h"
#include "services/gateway/mcp/message.h"
#include "services/gateway/upstream/content_blocks.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/outside.h"
#include "tests/fuzz/support/wire.h"

#define SCHEMA                                                      \
    "{\"properties\": {\"region\": {\"x-mcp-header\": \"Region\"}," \
    "\"page\": {\"properties\": {\"size\": {\"x-mcp-header\": \"Size\"}}}}}"

static const struct config config;
static const struct endpoint endpoint = {.name = "default"};
static const struct caller caller = {.endpoint = &endpoint, .user_id = "user", .client_id = "app"};
static struct gateway gateway = {.config = &config};
static const cJSON *schema;

static void set_up(void)
{
    struct arena *arena = fuzz_lasting_arena();

    SET_UP(keyring_parse(arena, "keys", (struct secret){OUTSIDE_KEY}, &gateway.keys));
    SET_UP(json_parse_object(arena, str_of(SCHEMA), &schema));
}

static struct request *request_of(struct arena *arena, struct str headers)
{
    struct buf bytes = buf_new(arena);

    buf_add(&bytes, "POST /mcp HTTP/1.1\nHost: a\n");
    buf_add_str(&bytes, headers);
    return wire_request(arena, buf_str(&bytes), &gateway);
}

/* The headers that we would send for these arguments are headers that we accept. */
static void check_mirror(struct mcp_message m)
{
    struct arena *arena = m.req->arena;
    cJSON *headers = json_new_object(arena);
    struct buf lines = buf_new(arena);
    const cJSON *header;

    mirror_arguments(arena, schema, json_get(m.params, "arguments"), headers);
    cJSON_ArrayForEach(header, headers) {
        HOLDS(text_is_printable(json_text(header)));
        buf_format(&lines, "%s: %s\n", header->string, json_text(header));
    }
    buf_add_char(&lines, '\n');
    m.req = request_of(arena, buf_str(&lines));
    HOLDS(!m.req || !mcp_message_check_params(&m, schema));
}

/* Proxies route by the headers, so they say what the body says. */
static void check_modern(const struct mcp_message *m)
{
    const char *name = json_get_text(m->params, mcp_named_member(m->method));
    const char *region = json_text(json_at_path(m->req->arena, m->params, "arguments.region"));
    struct arena *arena = m->req->arena;

    HOLDS(json_kind(m->capabilities) == JSON_OBJECT);
    HOLDS(str_is(str_trim(str_of(request_header_lines(m->req, "Mcp-Method", ", "))), m->method));
    if (name)
        HOLDS(text_equal(mcp_decode_header(arena, request_header_lines(m->req, "Mcp-Name", ", ")),
                         name));
    if (!mcp_message_check_params(m, schema) && region && *region)
        HOLDS(text_equal(
            mcp_decode_header(arena, request_header_lines(m->req, "Mcp-Param-Region", ", ")),
            region));
    check_mirror(*m);
}

static void check_message(struct request *req, const cJSON *json)
{
    struct mcp_message m = {.req = req, .caller = &caller};
    const struct error *error = mcp_message_read(&m, json);

    trace_set((struct trace){0});
    HOLDS(!m.id || (mcp_is_id(m.id) && m.id == json_get(json, "id")));
    HOLDS(!*m.session);
    if (error) {
        HOLDS(error->status == 400 && utf8_is_text(str_of(error->message)));
        HOLDS(!m.error_data || fuzz_json(req->arena, str_of(json_print(req->arena, m.error_data))));
        return;
    }
    HOLDS(!m.method != !m.response);
    HOLDS(list_contains(mcp_revisions, m.revision) || text_equal(m.method, "initialize"));
    if (m.is_modern)
        check_modern(&m);
}

static void check_block(struct arena *arena, const cJSON *block)
{
    const cJSON *vetted = blocks_vet(arena, block);

    if (vetted)
        HOLDS(!json_get(vetted, "_meta") &&
              text_equal(json_print(arena, vetted), json_print(arena, blocks_vet(arena, vetted))));
}

void fuzz(struct arena *arena, struct str input)
{
    const cJSON *content;
    const cJSON *block;
    const cJSON *json;
    struct request *req;
    struct str body;

    if (!schema)
        set_up();
    req = request_of(arena, input);
    if (!req || request_body(req, (struct body_limit){.bytes = MIB}, &body))
        return;
    json = fuzz_json(arena, body);
    if (!json)
        return;
    check_message(req, json);
    content = json_at_path(arena, json, "result.content");
    cJSON_ArrayForEach(block, content)
        check_block(arena, block);
}
