#include "cli/admin/audit_print.h"

#include "cli/terminal.h"
#include "common/base/csv.h"

#define MAX_WORD_BYTES 4096
#define SECONDS_CHARS 19 /* of an RFC 3339 time */

/* After `time`. */
static const char *const csv_columns[] = {
    "id",     "action",      "outcome",    "actor",     "user_id",          "tenant",
    "issuer", "tenant_kind", "endpoint",   "client_id", "connection_id",    "backend",
    "tool",   "duration_us", "request_id", "trace_id",  "arguments_digest", "arguments",
    "detail", NULL};

static const struct {
    const char *label;
    const char *member;
} plain_fields[] = {
    {"tool", "tool"},        {"user", "user_id"},         {"tenant", "tenant"},
    {"client", "client_id"}, {"reference", "request_id"}, {"arguments", "arguments"},
    {"detail", "detail"},
};

/* In quotes unless it is one simple word, so that no value can pose as another field. */
static const char *word_of(struct arena *arena, const cJSON *value)
{
    return text_is_made_of(json_text(value), STR_ALPHANUMERIC "-_.:/@", MAX_WORD_BYTES)
               ? json_text(value)
               : terminal_json(arena, value);
}

const char *audit_print_plain(struct arena *arena, const cJSON *event)
{
    struct buf out = buf_new(arena);

    buf_format(&out, "%.*sZ  %-16s %-10s", SECONDS_CHARS, word_of(arena, json_get(event, "time")),
               word_of(arena, json_get(event, "action")),
               word_of(arena, json_get(event, "outcome")));
    for (size_t i = 0; i < COUNT_OF(plain_fields); i++) {
        const cJSON *value = json_get(event, plain_fields[i].member);

        if (json_text(value) || json_count(value))
            buf_format(&out, " %s=%s", plain_fields[i].label, word_of(arena, value));
    }
    buf_add_char(&out, '\n');
    return buf_text(&out);
}

const char *audit_print_json(struct arena *arena, const cJSON *event)
{
    return text_format(arena, "%s\n", terminal_json(arena, event));
}

const char *audit_csv_heading(struct arena *arena)
{
    return text_format(arena, CSV_BYTE_ORDER_MARK "time,%s\r\n",
                       list_join(arena, csv_columns, ","));
}

const char *audit_print_csv(struct arena *arena, const cJSON *event)
{
    struct buf out = buf_new(arena);

    buf_add(&out, word_of(arena, json_get(event, "time")));
    for (const char *const *column = csv_columns; *column; column++) {
        const cJSON *value = json_get(event, *column);

        buf_add_char(&out, ',');
        if (json_number_text(value))
            buf_add(&out, json_number_text(value));
        else if (value)
            csv_add_text(&out, json_text(value) ? terminal_text(arena, json_text(value))
                                                : terminal_json(arena, value));
    }
    buf_add(&out, "\r\n");
    return buf_text(&out);
}
