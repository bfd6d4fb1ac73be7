/* floor PORT BACKEND_URL: relays each GET with civetweb and libcurl, and does nothing else. What it
 * costs is the least that a gateway on these two libraries can. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <civetweb.h>
#include <curl/curl.h>

struct body {
    char bytes[2048];
    size_t len;
};

static size_t on_body(char *bytes, size_t size, size_t count, void *data)
{
    struct body *body = data;
    size_t len = size * count;

    if (len > sizeof(body->bytes) - body->len)
        return 0;
    memcpy(body->bytes + body->len, bytes, len);
    body->len += len;
    return len;
}

static int on_request(struct mg_connection *civet)
{
    static _Thread_local CURL *handle;
    const char *backend = mg_get_user_data(mg_get_context(civet));
    struct body body = {.len = 0};
    char url[256];

    if (!handle)
        handle = curl_easy_init();
    (void)snprintf(url, sizeof(url), "%s%s", backend, mg_get_request_info(civet)->local_uri_raw);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &body);
    if (curl_easy_perform(handle) != CURLE_OK)
        body.len = 0;
    mg_printf(civet, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n%.*s", body.len, (int)body.len,
              body.bytes);
    return 1;
}

int main(int argc, char **argv)
{
    static const struct mg_callbacks callbacks = {.begin_request = on_request};
    char address[32];
    /* clang-format off */
    const char *options[] = {
        "listening_ports", address,
        "num_threads", "64",
        "tcp_nodelay", "1",
        "enable_keep_alive", "yes",
        "keep_alive_timeout_ms", "75000",
        NULL,
    };
    /* clang-format on */

    if (argc != 3 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return 1;
    (void)snprintf(address, sizeof(address), "127.0.0.1:%s", argv[1]);
    mg_init_library(0);
    return mg_start(&callbacks, argv[2], options) ? pause() : 1;
}
