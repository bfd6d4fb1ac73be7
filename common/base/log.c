#include "common/base/log.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/base/ascii.h"
#include "common/base/clock.h"
#include "common/base/log_output.h"
#include "common/base/moment.h"
#include "common/base/utf8.h"

#define MAX_FIELD_BYTES 1000
#define CLOSING_BYTES 3 /* a quote, a brace and a newline */

/* No allocation, so that running out of memory can be logged. */
struct line {
    char bytes[PIPE_BUF];
    size_t len;
};

static const char *service_name = "tenantgate";
static enum log_level log_threshold = LOG_INFO;
static _Thread_local const char *request_id;
static _Thread_local const char *trace_id;

void log_init(const char *service, enum log_level threshold)
{
    service_name = service;
    log_threshold = threshold;
}

void log_set_request_id(const char *id)
{
    request_id = id;
}

const char *log_request_id(void)
{
    return request_id;
}

void log_set_trace_id(const char *id)
{
    trace_id = id;
}

static bool has_room(const struct line *line, size_t bytes)
{
    return line->len + bytes + CLOSING_BYTES <= sizeof(line->bytes);
}

static void put(struct line *line, struct str bytes)
{
    memcpy(line->bytes + line->len, bytes.data, bytes.len);
    line->len += bytes.len;
}

static void put_escaped(struct line *line, struct str text)
{
    char escape[8];

    if (has_room(line, text.len) && ascii_unescaped_span(text, 0) == text.len &&
        !memchr(text.data, 0x7F, text.len)) {
        put(line, text);
        return;
    }
    for (size_t at = 0, len; at < text.len && has_room(line, sizeof(escape)); at += len ? len : 1) {
        unsigned char c = (unsigned char)text.data[at];

        len = utf8_char_bytes((struct str){text.data + at, text.len - at});
        if (!len || c < ' ' || c == 0x7F) {
            (void)snprintf(escape, sizeof(escape), "\\u%04x", len ? c : 0xFFFDU);
            put(line, str_of(escape));
            continue;
        }
        if (c == '"' || c == '\\')
            put(line, str_of("\\"));
        put(line, (struct str){text.data + at, len});
    }
}

static void put_field(struct line *line, struct log_field field)
{
    char number[INT_TEXT_BYTES];

    if ((!field.text && !field.is_number) || !has_room(line, strlen(field.key) + 32))
        return;
    put(line, str_of(",\""));
    put(line, str_of(field.key));
    put(line, str_of("\":"));
    if (field.is_number) {
        put(line, str_from_int(number, field.number));
        return;
    }
    put(line, str_of("\""));
    put_escaped(line, utf8_prefix(str_of(field.text), MAX_FIELD_BYTES));
    put(line, str_of("\""));
}

static void put_time(struct line *line)
{
    char room[INT_TEXT_BYTES];
    int64_t ms = clock_unix_us() / 1000;

    put(line, str_of("{\"time\":\""));
    put(line, moment_print_second(ms / 1000));
    put(line, str_of("."));
    /* The leading 1 keeps the zeros. */
    put(line, str_of(str_from_int(room, 1000 + ms % 1000).data + 1));
    put(line, str_of("Z\""));
}

void log_write_line(const char *line)
{
    log_output(str_of(line), false);
}

void log_write(enum log_level level, const char *message, const struct log_field *fields)
{
    static const char *const level_names[] = {"debug", "info", "warn", "error"};
    struct line line;

    if (level < log_threshold)
        return;
    line.len = 0;
    put_time(&line);
    put_field(&line, LOG_TEXT("level", level_names[level]));
    put_field(&line, LOG_TEXT("service", service_name));
    put_field(&line, LOG_TEXT("request_id", request_id));
    put_field(&line, LOG_TEXT("trace_id", trace_id));
    put_field(&line, LOG_TEXT("message", message));
    for (; fields->key; fields++)
        put_field(&line, *fields);
    put(&line, str_of("}\n"));
    log_output((struct str){line.bytes, line.len}, level >= LOG_WARN);
}

void log_failure(enum log_level level, const char *message, const struct error *error)
{
    LOG(level, message, LOG_TEXT("error", error->code), LOG_TEXT("reason", error->message),
        LOG_TEXT("cause", error->cause));
}
