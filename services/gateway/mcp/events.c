#include "services/gateway/mcp/events.h"

#include <string.h>

bool events_are_welcome(const struct mcp_message *m)
{
    return m && !m->is_batched &&
           strcasestr(request_header_lines(m->req, "Accept", ","), "text/event-stream");
}

static bool send_bytes(struct request *req, const char *bytes)
{
    if (!req->reply.is_stream) {
        reply_header(req, "X-Accel-Buffering", "no");
        reply_begin_stream(req, "text/event-stream");
    }
    return reply_stream(req, str_of(bytes));
}

bool events_send_text(struct request *req, struct arena *scratch, const char *json)
{
    const char *event = text_format(scratch, EVENT_FORMAT, json);

    return !arena_failed(scratch) && send_bytes(req, event);
}

bool events_send(struct request *req, struct arena *scratch, const cJSON *message)
{
    return events_send_text(req, scratch, json_print(scratch, message));
}

bool events_keep_alive(struct request *req)
{
    return send_bytes(req, ":\n\n");
}
