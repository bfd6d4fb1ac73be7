#include "cli/client/transport.h"

#include <curl/curl.h>

#include "cli/exits.h"
#include "common/crypto/trust.h"
#include "common/mcp/sse.h"

#define CONNECT_SECONDS 10L

struct transfer {
    struct arena *arena;
    CURL *handle;
    const cJSON *id;
    struct curl_slist *headers;
    struct buf body;
    struct sse events;
    size_t received;
    const cJSON *response;
};

/* Its lines, joined, or NULL. */
static const char *header_of(const struct transfer *t, const char *name)
{
    struct buf joined = buf_new(t->arena);
    struct curl_header *header;

    for (size_t i = 0; curl_easy_header(t->handle, name, i, CURLH_HEADER, -1, &header) == CURLHE_OK;
         i++)
        buf_format(&joined, "%s%s", i ? ", " : "", header->value);
    return joined.len ? buf_text(&joined) : NULL;
}

static void take_message(struct transfer *t, struct str text)
{
    const cJSON *id;
    cJSON *message;

    if (json_parse_within(t->arena, text, MCP_JSON_LIMITS, &message) || json_get(message, "method"))
        return;
    id = json_get(message, "id");
    /* A server that could not read the request answers without an id. */
    if (json_kind(id) > JSON_NULL ? text_equal(json_number_text(id), json_number_text(t->id))
                                  : json_kind(json_get(message, "error")) == JSON_OBJECT)
        t->response = message;
}

/* Taking less than all ends the transfer. */
static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *t = context;
    struct str rest = {bytes, size * count};
    struct str data;

    t->received += rest.len;
    if (t->received > MCP_MAX_REPLY_BYTES)
        return 0;
    if (!text_starts_with(text_lower(t->arena, header_of(t, "Content-Type")), "text/event-stream"))
        buf_add_str(&t->body, rest);
    else
        while (!t->response && sse_next(&t->events, &rest, &data))
            take_message(t, data);
    return t->response || arena_failed(t->arena) ? 0 : size * count;
}

static bool add_header(struct transfer *t, const char *name, const char *value)
{
    struct curl_slist *node = ARENA_NEW(t->arena, struct curl_slist);

    if (!node || !value)
        return node != NULL;
    /* curl's way to write an empty header is "Name;". */
    node->data = (char *)text_format(t->arena, "%s%s%s", name, *value ? ": " : ";", value);
    node->next = t->headers;
    t->headers = node;
    return text_is_printable(node->data);
}

static bool add_headers(struct transfer *t, const struct mcp_request *request)
{
    const cJSON *header;

    cJSON_ArrayForEach(header, request->headers)
        if (!add_header(t, header->string, json_text(header)))
            return false;
    return add_header(t, "Accept", "application/json, text/event-stream") &&
           add_header(t, "Content-Type", request->message ? "application/json" : NULL) &&
           add_header(t, "Authorization", request->authorization.reveal);
}

#define SET(option, value) (curl_easy_setopt(t->handle, CURLOPT_##option, value) == CURLE_OK)

static bool set_up(struct transfer *t, const struct mcp_request *request, struct trust trust)
{
    return t->handle && add_headers(t, request) && SET(URL, request->url) &&
           SET(PROTOCOLS_STR, "http,https") && SET(PROXY, "") && SET(NOSIGNAL, 1L) &&
           SET(CAINFO, trust.file) && SET(CAPATH, trust.folder) &&
           SET(USERAGENT, "tenantgate/" TENANTGATE_VERSION) && SET(HTTPHEADER, t->headers) &&
           SET(CONNECTTIMEOUT, CONNECT_SECONDS) && SET(TIMEOUT, (long)request->timeout_seconds) &&
           SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, t) &&
           (request->message ? SET(POSTFIELDS, json_print(t->arena, request->message))
                             : SET(CUSTOMREQUEST, "DELETE"));
}

static const struct error *perform(struct transfer *t, const char *url, struct mcp_reply *out)
{
    CURLcode code = curl_easy_perform(t->handle);
    long status = 0;

    if (t->received > MCP_MAX_REPLY_BYTES)
        return error_say(t->arena, &error_setup, "the reply is larger than the limit of %zu MiB",
                         MCP_MAX_REPLY_BYTES / MIB);
    if (code != CURLE_OK && !t->response)
        return error_say(t->arena, &error_no_answer, "%s: %s", url, curl_easy_strerror(code));
    if (!t->response)
        take_message(t, buf_str(&t->body));
    curl_easy_getinfo(t->handle, CURLINFO_RESPONSE_CODE, &status);
    *out = (struct mcp_reply){.status = (int)status,
                              .challenge = header_of(t, "WWW-Authenticate"),
                              .session = header_of(t, "Mcp-Session-Id"),
                              .response = t->response};
    return error_if_arena_failed(t->arena);
}

const struct error *transport_send(struct arena *arena, const struct mcp_request *request,
                                   struct mcp_reply *out)
{
    struct transfer t = {.arena = arena,
                         .id = json_get(request->message, "id"),
                         .body = buf_new(arena),
                         .events = sse_new(arena)};
    const struct error *error;
    struct trust trust;

    *out = (struct mcp_reply){0};
    TRY(trust_from_env(arena, &trust));
    /* A new handle has no old connection, on which curl would send a request again. */
    t.handle = curl_easy_init();
    if (set_up(&t, request, trust) && !arena_failed(arena))
        error = perform(&t, request->url, out);
    else
        error = error_say(arena, &error_setup, "a request header is not printable ASCII");
    curl_easy_cleanup(t.handle);
    return error;
}
