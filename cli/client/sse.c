#include "cli/client/sse.h"

#include "common/base/utf8.h"

struct sse sse_new(struct arena *arena)
{
    return (struct sse){.line = buf_new(arena), .data = buf_new(arena)};
}

static bool end_line(struct sse *sse, struct str *data)
{
    struct str value = utf8_without_bom(buf_str(&sse->line));
    bool ends_event = !value.len;
    struct str field = str_cut(&value, ':');

    if (str_is(field, "data")) {
        buf_add_str(&sse->data, value);
        buf_add_char(&sse->data, '\n');
    } else if (str_is(field, "event")) {
        sse->is_other_type = str_trim(value).len && !str_is(str_trim(value), "message");
    }
    sse->line = buf_new(sse->line.arena);
    if (!ends_event)
        return false;
    *data = sse->is_other_type ? str_of("") : str_trim(buf_str(&sse->data));
    sse->data = buf_new(sse->data.arena);
    sse->is_other_type = false;
    return data->len > 0;
}

/* A line ends with CR LF, LF or CR. */
bool sse_next(struct sse *sse, struct str *bytes, struct str *data)
{
    while (bytes->len) {
        char c = *bytes->data++;
        bool completes_crlf = c == '\n' && sse->follows_cr;

        bytes->len--;
        sse->follows_cr = c == '\r';
        if (c != '\r' && c != '\n')
            buf_add_char(&sse->line, c);
        else if (!completes_crlf && end_line(sse, data))
            return true;
    }
    return false;
}
