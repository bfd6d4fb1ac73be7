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

void buf_add(struct buf *buf, const char *text);
void buf_add_str(struct buf *buf, struct str bytes);
void buf_add_char(struct buf *buf, char c);
void buf_format(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
/* Empties it, and keeps its memory for what is added next. */
void buf_clear(struct buf *buf);

/* For reading straight into the buffer: room for `bytes` more (or NULL), then how many came. */
char *buf_reserve(struct buf *buf, size_t bytes) MUST_CHECK;
void buf_commit(struct buf *buf, size_t bytes);

const char *buf_text(const struct buf *buf);
struct str buf_str(const struct buf *buf);
