#include "common/mcp/sse.h"

#include "common/base/utf8.h"

#define MAX_RETRY_MS 3600000

struct sse sse_new(struct arena *arena)
{
    struct buf empty = buf_new(arena);

    return (struct sse){.last_id = empty, .line = empty, .data = empty, .id = empty};
}

static void replace(struct buf *buf, struct str bytes)
{
    buf_clear(buf);
    buf_add_str(buf, bytes);
}

static void take_field(struct sse *sse, struct str value)
{
    struct str field = str_cut(&value, ':');
    int64_t retry_ms;

    if (str_is(field, "data")) {
        buf_add_str(&sse->data, value);
        buf_add_char(&sse->data, '\n');
    } else if (str_is(field, "event")) {
        sse->is_other_type = str_trim(value).len && !str_is(str_trim(value), "message");
    } else if (str_is(field, "id")) {
        replace(&sse->id, str_trim(value));
    } else if (str_is(field, "retry") && str_to_int(str_trim(value), MAX_RETRY_MS, &retry_ms)) {
        sse->retry_ms = retry_ms;
    }
}

static bool end_line(struct sse *sse, struct str *data)
{
    struct str line = utf8_without_bom(buf_str(&sse->line));

    if (line.len) {
        take_field(sse, line);
        buf_clear(&sse->line);
        return false;
    }
    if (sse->id.len)
        replace(&sse->last_id, buf_str(&sse->id));
    *data = sse->is_other_type ? str_of("") : str_trim(buf_str(&sse->data));
    sse->follows_event = true;
    return data->len > 0;
}

void sse_restart(struct sse *sse)
{
    buf_clear(&sse->line);
    buf_clear(&sse->data);
    buf_clear(&sse->id);
    sse->is_other_type = false;
    sse->follows_event = false;
}

/* A line ends with CR LF, LF or CR. */
bool sse_next(struct sse *sse, struct str *bytes, struct str *data)
{
    while (bytes->len) {
        size_t run = 0;
        bool completes_crlf = *bytes->data == '\n' && sse->follows_cr;
        bool ends_line;

        if (sse->follows_event)
            sse_restart(sse);
        while (run < bytes->len && bytes->data[run] != '\r' && bytes->data[run] != '\n')
            run++;
        buf_add_str(&sse->line, (struct str){bytes->data, run});
        ends_line = run < bytes->len;
        sse->follows_cr = ends_line && bytes->data[run] == '\r';
        *bytes = (struct str){bytes->data + run + ends_line, bytes->len - run - ends_line};
        if (ends_line && !completes_crlf && end_line(sse, data))
            return true;
    }
    return false;
}

size_t sse_held(const struct sse *sse)
{
    return sse->line.len + sse->data.len;
}
