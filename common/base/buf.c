#include "common/base/buf.h"

#include <string.h>

#define FIRST_CAPACITY 128

struct buf buf_new(struct arena *arena)
{
    return (struct buf){.arena = arena};
}

char *buf_reserve(struct buf *buf, size_t bytes)
{
    size_t capacity = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
    char *data;

    if (buf->data && bytes < buf->capacity - buf->len)
        return buf->data + buf->len;
    if (bytes >= capacity - buf->len)
        capacity = bytes > SIZE_MAX / 2 ? SIZE_MAX : buf->len + bytes + 1;
    data = ARENA_ARRAY(buf->arena, char, capacity);
    if (!data)
        return NULL;
    if (buf->data)
        memcpy(data, buf->data, buf->len);
    buf->data = data;
    buf->capacity = capacity;
    return data + buf->len;
}

void buf_commit(struct buf *buf, size_t bytes)
{
    buf->len += bytes;
    buf->data[buf->len] = '\0';
}

void buf_add_str(struct buf *buf, struct str bytes)
{
    char *room = bytes.len ? buf_reserve(buf, bytes.len) : NULL;

    if (room) {
        memcpy(room, bytes.data, bytes.len);
        buf_commit(buf, bytes.len);
    }
}

void buf_add(struct buf *buf, const char *text)
{
    buf_add_str(buf, str_of(text));
}

void buf_add_char(struct buf *buf, char c)
{
    buf_add_str(buf, (struct str){&c, 1});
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
