#include "common/http/transfer.h"

#include <string.h>
#include <strings.h>

#include "common/base/log.h"
#include "common/base/pool.h"
#include "common/http/budget.h"
#include "common/http/trace.h"
#include "common/http/url.h"

#define MAX_JOINED_LINES 32
#define CROWD 64 /* transfers under way */
#define CROWD_BUFFER_BYTES 2048L
#define MAX_METHOD_CHARS 16
#define MAX_IDLE_SECONDS 50L /* under the 60 s after which servers commonly hang up */

/* All that the reply is expected to have, if that is known and within the limit. */
static size_t expected_bytes(const struct transfer *transfer)
{
    curl_off_t announced = -1;

    curl_easy_getinfo(transfer->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
    return announced > 0 && (uint64_t)announced <= transfer->call->max_reply_bytes &&
                   (uint64_t)announced > transfer->received
               ? (size_t)announced
               : transfer->received;
}

/* CURLOPT_MAXFILESIZE would not cover chunked replies. */
static size_t on_body(char *bytes, size_t size, size_t count, void *data)
{
    struct transfer *transfer = data;
    size_t len = size * count;

    transfer->overflowed = len > transfer->call->max_reply_bytes - transfer->body.len;
    transfer->received += len;
    if (transfer->call->charge && !transfer->overflowed)
        transfer->no_room = charge_reply(transfer->call->charge, expected_bytes(transfer));
    if (transfer->overflowed || transfer->no_room)
        return 0;
    /* A buffer that doubles its way to a large body leaves as much again behind in the arena. */
    if (!transfer->body.data && !buf_reserve(&transfer->body, expected_bytes(transfer)))
        return 0;
    buf_add_str(&transfer->body, (struct str){bytes, len});
    return arena_failed(transfer->body.arena) ? 0 : len;
}

/* When a reused connection dies before the reply, curl silently sends again, POST or not. */
static int on_about_to_send(void *data, char *remote_ip, char *local_ip, int remote_port,
                            int local_port)
{
    struct transfer *transfer = data;

    (void)remote_ip, (void)local_ip, (void)remote_port, (void)local_port;
    return ++transfer->sends == 1 || transfer->call->repeatable ? CURL_PREREQFUNC_OK
                                                                : CURL_PREREQFUNC_ABORT;
}

/* Sees each address after DNS, so a name cannot resolve differently for the check and the use. */
static curl_socket_t on_open_socket(void *data, curlsocktype purpose, struct curl_sockaddr *target)
{
    struct transfer *transfer = data;
    const struct http_client *client = transfer->client;
    bool has_tls = strncasecmp(transfer->call->url, "https:", strlen("https:")) == 0;
    struct address address;
    int port;

    (void)purpose;
    if (!client->guarded || (address_from_socket(&target->addr, &address, &port) &&
                             address_is_allowed(&address, client->also_allowed, has_tls)))
        return socket(target->family, target->socktype | SOCK_CLOEXEC, target->protocol);
    transfer->vetoed = true;
    return CURL_SOCKET_BAD;
}

static bool add_header(struct transfer *transfer, const char *name, const char *value)
{
    struct arena *arena = transfer->body.arena;
    struct curl_slist *node = ARENA_NEW(arena, struct curl_slist);

    if (!node)
        return false;
    if (!value)
        return true;
    node->data = (char *)(name ? TEXT_JOIN(arena, name, ": ", value) : value);
    node->next = transfer->headers;
    transfer->headers = node;
    return text_is_printable(node->data);
}

static bool add_request_context(struct transfer *transfer)
{
    struct trace trace = trace_current();

    return add_header(transfer, "X-Request-Id", log_request_id()) &&
           add_header(transfer, "traceparent", trace.parent) &&
           add_header(transfer, "tracestate", trace.state);
}

static bool build_headers(struct transfer *transfer)
{
    const struct http_call *call = transfer->call;
    const char *accept = "application/json";

    for (size_t i = 0; call->headers && call->headers[i]; i++) {
        if (!add_header(transfer, NULL, call->headers[i]))
            return false;
        if (strncasecmp(call->headers[i], "Accept:", strlen("Accept:")) == 0)
            accept = NULL;
    }
    /* A name with no value stops curl from adding that header by itself. */
    return add_header(transfer, NULL, "Expect:") &&
           add_header(transfer, "Content-Type", call->media_type ? call->media_type : "") &&
           add_header(transfer, "Accept", accept) &&
           add_header(transfer, "Authorization", call->authorization.reveal) &&
           (!call->sends_request_id || add_request_context(transfer));
}

const struct error *transfer_init(const struct http_client *client, struct arena *arena,
                                  const struct http_call *call, struct transfer *out)
{
    bool headers_ok;

    *out = (struct transfer){.client = client, .call = call, .body = buf_new(arena)};
    headers_ok = build_headers(out);
    TRY(error_if_arena_failed(arena));
    return headers_ok ? NULL
                      : error_because(arena, &error_http_failed,
                                      "a request header is not printable ASCII");
}

#define SET(option, value) (curl_easy_setopt(handle, CURLOPT_##option, value) == CURLE_OK)

static bool set_policy(CURL *handle, struct transfer *transfer)
{
    const struct http_client *client = transfer->client;

    return SET(CAINFO, client->trust.file) && SET(CAPATH, client->trust.folder) &&
           SET(NOSIGNAL, 1L) && SET(PROXY, "") && SET(PATH_AS_IS, 1L) &&
           SET(PROTOCOLS_STR, client->https_only ? "https" : "http,https") &&
           SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(MAXAGE_CONN, MAX_IDLE_SECONDS) &&
           SET(USERAGENT, "tenantgate/" TENANTGATE_VERSION) &&
           SET(OPENSOCKETFUNCTION, on_open_socket) && SET(OPENSOCKETDATA, transfer) &&
           SET(PREREQFUNCTION, on_about_to_send) && SET(PREREQDATA, transfer) &&
           SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, transfer);
}

static bool set_request(CURL *handle, const struct transfer *transfer)
{
    const struct http_call *call = transfer->call;
    int connect_ms = call->connect_timeout_ms ? call->connect_timeout_ms : call->timeout_ms;
    /* Many servers refuse these without a Content-Length. */
    bool needs_body = list_contains(LIST("POST", "PUT", "PATCH"), call->method);
    const char *body = call->body || !needs_body ? call->body : "";

    if (call->method && !text_is_made_of(call->method, STR_ALPHANUMERIC, MAX_METHOD_CHARS))
        return false;
    return SET(CONNECTTIMEOUT_MS, (long)connect_ms) && SET(URL, call->url) &&
           SET(CUSTOMREQUEST, call->method) && SET(HTTPHEADER, transfer->headers) &&
           SET(NOBODY, (long)text_equal(call->method, "HEAD")) && (!body || SET(POSTFIELDS, body));
}

/* In a crowd most transfers only wait, and each would keep 16 KiB for reading. */
static bool set_buffer(CURL *handle, struct pool *pool)
{
    return pool_taken(pool) <= CROWD || SET(BUFFERSIZE, CROWD_BUFFER_BYTES);
}

bool transfer_prepare(struct transfer *transfer, CURL *handle, struct pool *pool)
{
    transfer->handle = handle;
    return set_policy(handle, transfer) && set_request(handle, transfer) &&
           set_buffer(handle, pool);
}

static const char *reply_header_of(struct arena *arena, CURL *handle, const char *name)
{
    struct curl_header *header;

    if (curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return NULL;
    return str_copy(arena, str_of(header->value));
}

const char *transfer_header(const struct transfer *transfer, CURL *handle, const char *name)
{
    struct buf joined = buf_new(transfer->body.arena);
    struct curl_header *header;

    for (size_t i = 0; i < MAX_JOINED_LINES &&
                       curl_easy_header(handle, name, i, CURLH_HEADER, -1, &header) == CURLHE_OK;
         i++)
        buf_format(&joined, "%s%s", i ? ", " : "", header->value);
    return joined.len ? buf_text(&joined) : NULL;
}

void transfer_read_reply(const struct transfer *transfer, CURL *handle, struct http_reply *out)
{
    struct arena *arena = transfer->body.arena;
    struct str content_type = str_of(reply_header_of(arena, handle, "Content-Type"));
    long status = 0;

    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    *out = (struct http_reply){
        .sent = transfer->sends > 0,
        .status = (int)status,
        .body = buf_str(&transfer->body),
        .media_type = str_copy(arena, str_trim(str_cut(&content_type, ';'))),
        .cache_control = reply_header_of(arena, handle, "Cache-Control"),
        .retry_after = reply_header_of(arena, handle, "Retry-After"),
        .links = transfer_header(transfer, handle, "Link"),
        .challenge = reply_header_of(arena, handle, "WWW-Authenticate"),
    };
}

const struct error *transfer_explain(const struct transfer *transfer, CURLcode code)
{
    struct arena *arena = transfer->body.arena;
    const struct error *kind = &error_http_failed;
    const char *what = curl_easy_strerror(code);
    struct url url;

    TRY(error_if_arena_failed(arena));
    if (code == CURLE_OK)
        return NULL;
    TRY(transfer->no_room);
    if (transfer->overflowed) {
        kind = &error_http_too_large;
        what = text_format(arena, "more than %zu bytes", transfer->call->max_reply_bytes);
    } else if (code == CURLE_OPERATION_TIMEDOUT) {
        kind = &error_http_timeout;
    } else if (code == CURLE_COULDNT_CONNECT && transfer->vetoed) {
        kind = &error_http_forbidden;
    } else if (code == CURLE_ABORTED_BY_CALLBACK) {
        what = "the connection closed before the reply";
    }
    return error_because(arena, kind, "%s: %s",
                         url_parse(arena, transfer->call->url, &url) ? url.origin : "a bad URL",
                         what);
}
