#include "common/base/buf.h"

#include <string.h>

#define FIRST_CAPACITY 128
#define MAX_SLACK KIB

struct buf buf_new(struct arena *arena)
{
    return (struct buf){.arena = arena};
}

char *buf_grow(struct buf *buf, size_t bytes)
{
    size_t capacity = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
    char *data;

    /* With some slack, or the bracket that follows a long text would double it. */
    if (bytes >= capacity - buf->len)
        capacity = bytes > SIZE_MAX / 2
                       ? SIZE_MAX
                       : buf->len + bytes + 1 + (bytes / 8 < MAX_SLACK ? bytes / 8 : MAX_SLACK);
    data = ARENA_ARRAY(buf->arena, char, capacity);
    if (!data)
        return NULL;
    if (buf->data)
        memcpy(data, buf->data, buf->len);
    buf->data = data;
    buf->capacity = capacity;
    return data + buf->len;
}

void buf_add_int(struct buf *buf, int64_t number)
{
    char room[INT_TEXT_BYTES];

    buf_add_str(buf, str_from_int(room, number));
}

void buf_format(struct buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    buf_add(buf, text_vformat(buf->arena, format, args));
    va_end(args);
}

struct str buf_str(const struct buf *buf)
{
    return buf->data && !arena_failed(buf->arena) ? (struct str){buf->data, buf->len} : str_of("");
}

void buf_clear(struct buf *buf)
{
    buf->len = 0;
    if (buf->data)
        buf->data[0] = '\0';
}

const char *buf_text(const struct buf *buf)
{
    return buf_str(buf).data;
}
