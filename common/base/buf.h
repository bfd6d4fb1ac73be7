/* A growing string in an arena. It is always NUL-terminated, and empty if the arena has failed. */
#pragma once

#include "common/base/str.h"

struct buf {
    struct arena *arena;
    char *data;
    size_t len;
    size_t capacity;
};

struct buf buf_new(struct arena *arena);

/* Only for buf_reserve. */
char *buf_grow(struct buf *buf, size_t bytes) MUST_CHECK;

/* For reading straight into the buffer: room for `bytes` more (or NULL), then how many came. */
MUST_CHECK static inline char *buf_reserve(struct buf *buf, size_t bytes)
{
    return buf->data && bytes < buf->capacity - buf->len ? buf->data + buf->len
                                                         : buf_grow(buf, bytes);
}

static inline void buf_commit(struct buf *buf, size_t bytes)
{
    buf->len += bytes;
    buf->data[buf->len] = '\0';
}

static inline void buf_add_str(struct buf *buf, struct str bytes)
{
    char *room = bytes.len ? buf_reserve(buf, bytes.len) : NULL;

    if (room) {
        memcpy(room, bytes.data, bytes.len);
        buf_commit(buf, bytes.len);
    }
}

static inline void buf_add(struct buf *buf, const char *text)
{
    buf_add_str(buf, str_of(text));
}

static inline void buf_add_char(struct buf *buf, char c)
{
    buf_add_str(buf, (struct str){&c, 1});
}

void buf_add_int(struct buf *buf, int64_t number);
void buf_format(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
/* Empties it, and keeps its memory for what is added next. */
void buf_clear(struct buf *buf);

const char *buf_text(const struct buf *buf);
struct str buf_str(const struct buf *buf);
