/* One JSON object per line on standard output. Callers choose the fields, and never pass a token,
 * code, cookie, query string or body. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

enum log_level {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARN,
    LOG_ERROR,
};

struct log_field {
    const char *key;
    const char *text; /* NULL leaves the field out; long text is cut */
    int64_t number;
    bool is_number;
};

#define LOG_TEXT(name, value) ((struct log_field){.key = (name), .text = (value)})
#define LOG_INT(name, value) \
    ((struct log_field){.key = (name), .number = (value), .is_number = true})

/* LOG(LOG_INFO, "grant stored", LOG_TEXT("provider", name)) */
#define LOG(level, ...) LOG_(level, __VA_ARGS__, {0})
#define LOG_(level, message, ...) log_write(level, message, (const struct log_field[]){__VA_ARGS__})

/* Call before any thread starts. */
void log_init(const char *service, enum log_level threshold);

/* `fields` ends with a NULL key. */
void log_write(enum log_level level, const char *message, const struct log_field *fields);
void log_failure(enum log_level level, const char *message, const struct error *error);

/* A line of any length that the caller has made, with its newline, whatever the threshold. */
void log_write_line(const char *line);

/* The id of the request that this thread is serving. It goes into every line, and into calls to
 * other services. NULL when there is none; the caller keeps the text alive until it sets another.
 */
void log_set_request_id(const char *id);
const char *log_request_id(void);

/* Likewise for the trace that this thread is working for. See common/http/trace.h. */
void log_set_trace_id(const char *id);
