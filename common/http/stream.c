#include "common/http/stream.h"

#include "common/base/clock.h"
#include "common/base/pool.h"
#include "common/http/transfer.h"

struct http_stream {
    struct http_call call;
    struct transfer transfer;
    struct http_reply reply;
    struct pool *drivers; /* NULL once it is closed */
    CURLM *driver;        /* it keeps the connections */
    CURL *handle;
    bool has_head;
    bool has_ended;
    CURLcode outcome;
};

/* An empty line ends a head, but that of a 1xx is followed by another. */
static size_t on_header(char *bytes, size_t size, size_t count, void *data)
{
    struct http_stream *stream = data;
    long status = 0;

    curl_easy_getinfo(stream->handle, CURLINFO_RESPONSE_CODE, &status);
    if (status >= 200 && count && (*bytes == '\r' || *bytes == '\n'))
        stream->has_head = true;
    return size * count;
}

void http_stream_close(struct http_stream *stream)
{
    if (!stream || !stream->drivers)
        return;
    if (stream->driver && stream->handle)
        curl_multi_remove_handle(stream->driver, stream->handle);
    curl_easy_cleanup(stream->handle);
    pool_give(stream->drivers, stream->driver);
    stream->drivers = NULL;
}

static void release(void *stream)
{
    http_stream_close(stream);
}

static bool start(struct http_stream *stream)
{
    return stream->driver && stream->handle &&
           transfer_prepare(&stream->transfer, stream->handle, stream->drivers) &&
           curl_easy_setopt(stream->handle, CURLOPT_HEADERFUNCTION, on_header) == CURLE_OK &&
           curl_easy_setopt(stream->handle, CURLOPT_HEADERDATA, stream) == CURLE_OK &&
           curl_multi_add_handle(stream->driver, stream->handle) == CURLM_OK;
}

const struct error *http_stream_open(struct http_client *client, struct arena *arena,
                                     const struct http_call *call, struct http_stream **out)
{
    struct http_stream *stream = ARENA_NEW(arena, struct http_stream);
    void *idle;

    if (!stream)
        return &error_no_memory;
    *stream = (struct http_stream){.call = *call, .reply = {.body = str_of(""), .media_type = ""}};
    TRY(transfer_init(client, arena, &stream->call, &stream->transfer));
    if (!pool_take(client->drivers, 0, &idle))
        return &error_no_memory;
    stream->drivers = client->drivers;
    stream->driver = idle ? idle : curl_multi_init();
    stream->handle = curl_easy_init();
    if (!arena_own(arena, stream, release))
        return &error_no_memory;
    *out = stream;
    return start(stream) ? NULL : transfer_explain(&stream->transfer, CURLE_FAILED_INIT);
}

static void advance(struct http_stream *stream)
{
    int count;
    bool has_failed = curl_multi_perform(stream->driver, &count) != CURLM_OK;
    const CURLMsg *news = has_failed ? NULL : curl_multi_info_read(stream->driver, &count);

    if (has_failed || news) {
        stream->has_ended = true;
        stream->outcome = news ? news->data.result : CURLE_OUT_OF_MEMORY;
    }
    stream->reply.sent = stream->transfer.sends > 0;
}

const struct error *http_stream_read(struct http_stream *stream, int wait_ms,
                                     struct http_piece *out)
{
    struct buf *body = &stream->transfer.body;
    int64_t deadline_ms = clock_ms() + wait_ms;
    bool had_head = stream->has_head;

    buf_clear(body);
    while (!stream->has_ended) {
        int64_t left_ms;

        advance(stream);
        left_ms = deadline_ms - clock_ms();
        if (stream->has_ended || body->len || stream->has_head != had_head || left_ms <= 0)
            break;
        curl_multi_poll(stream->driver, NULL, 0, (int)left_ms, NULL);
    }
    if (stream->has_head != had_head) {
        transfer_read_reply(&stream->transfer, stream->handle, &stream->reply);
        stream->reply.body = str_of("");
    }
    /* What came before a failure is handed over first. */
    *out = (struct http_piece){buf_str(body), stream->has_ended && stream->outcome == CURLE_OK};
    return body->len ? NULL : transfer_explain(&stream->transfer, stream->outcome);
}

const struct http_reply *http_stream_reply(const struct http_stream *stream)
{
    return &stream->reply;
}

const char *http_stream_header(const struct http_stream *stream, const char *name)
{
    return stream->drivers ? transfer_header(&stream->transfer, stream->handle, name) : NULL;
}
