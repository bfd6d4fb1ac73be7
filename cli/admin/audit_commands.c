#include <stdio.h>

#include "cli/admin/admin.h"
#include "cli/admin/audit_print.h"
#include "common/base/clock.h"
#include "common/base/moment.h"
#include "common/http/form.h"

#define LIST_PATH "/admin/audit"
#define FEED_PATH "/admin/audit/feed"
#define DEFAULT_LIMIT 50
#define MAX_LIMIT 10000
#define PAGE_LIMIT 500
#define PAGE_MEMORY (128 * MIB)
#define POLL_MS 500

static const struct error error_output = ERROR_KIND(500, "output", "cannot write the output");

struct reader {
    struct arena *arena;
    struct admin admin;
    const char *filters; /* a query */
    audit_printer *print;
    struct buf cursor;
    const cJSON *shown; /* before following began */
};

/* "15m", "2h" and "7d" are that long ago. */
static const char *time_meant(struct arena *arena, const char *text)
{
    static const struct {
        const char *unit;
        int64_t seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    int64_t now = clock_unix();
    int64_t count;

    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_ends_with(text, units[i].unit) &&
            str_to_int((struct str){text, str_of(text).len - 1}, now / units[i].seconds, &count))
            return moment_print(arena, (now - count * units[i].seconds) * 1000000);
    return text;
}

static const struct error *open_reader(struct arena *arena, const struct options *options,
                                       struct reader *out)
{
    const struct flag *flags = options->command->flags;
    struct buf filters = buf_new(arena);

    for (size_t i = 0; flags[i].name; i++)
        if (flags[i].field)
            form_add(&filters, flags[i].field,
                     text_equal(flags[i].value, "TIME") ? time_meant(arena, options->values[i])
                                                        : options->values[i]);
    *out = (struct reader){.arena = arena, .filters = buf_text(&filters), .cursor = buf_new(arena)};
    return admin_open(arena, &gateway_admin_api, &out->admin);
}

static const struct error *fetch(const struct reader *reader, struct arena *arena, const char *path,
                                 const char *query, const cJSON **page)
{
    const char *url = text_format(arena, "%s?%s&%s", path, query, reader->filters);

    return admin_send(&reader->admin, arena, (struct http_call){.method = "GET", .url = url}, page);
}

static const struct error *put(const struct arena *arena, const char *text)
{
    TRY(error_if_arena_failed(arena));
    return fputs(text, stdout) < 0 ? &error_output : NULL;
}

static bool was_shown(const struct reader *reader, const cJSON *event)
{
    const cJSON *shown;

    cJSON_ArrayForEach(shown, reader->shown)
        if (text_equal(json_get_text(shown, "id"), json_get_text(event, "id")))
            return text_equal(json_get_text(shown, "outcome"), json_get_text(event, "outcome"));
    return false;
}

static void move_cursor(struct reader *reader, const cJSON *page)
{
    reader->cursor.len = 0;
    buf_add(&reader->cursor, json_get_text_or(page, "next_cursor", ""));
}

static const struct error *print_page_in(struct reader *reader, struct arena *arena,
                                         const char *path, const char *order, size_t *count)
{
    const char *cursor = reader->cursor.len ? buf_text(&reader->cursor) : NULL;
    const cJSON *events;
    const cJSON *event;
    const cJSON *page;

    TRY(fetch(reader, arena, path,
              FORM(arena, {"limit", TEXT_OF(PAGE_LIMIT)}, {"order", order}, {"cursor", cursor}),
              &page));
    events = json_get(page, "events");
    cJSON_ArrayForEach(event, events)
        if (!was_shown(reader, event))
            TRY(put(arena, reader->print(arena, event)));
    *count = json_count(events);
    move_cursor(reader, page);
    return fflush(stdout) == 0 ? error_if_arena_failed(reader->arena) : &error_output;
}

/* Memory stays flat however many pages follow. */
static const struct error *print_page(struct reader *reader, const char *path, const char *order,
                                      size_t *count)
{
    struct arena *arena = arena_new(PAGE_MEMORY);
    const struct error *error =
        arena ? print_page_in(reader, arena, path, order, count) : &error_no_memory;

    if (error)
        error = error_say(reader->arena, exit_kind_of(error), "%s", error->message);
    arena_free(arena);
    return error;
}

static const struct error *command_export(struct arena *arena, const struct options *options)
{
    struct reader reader;
    size_t count;

    TRY(open_reader(arena, options, &reader));
    reader.print = option(options, "--csv") ? audit_print_csv : audit_print_json;
    if (option(options, "--csv"))
        TRY(put(arena, audit_csv_heading(arena)));
    do
        TRY(print_page(&reader, LIST_PATH, "oldest", &count));
    while (reader.cursor.len);
    return NULL;
}

/* Its cursor holds across an outage, so it waits for the gateway and misses nothing. */
static const struct error *follow(struct reader *reader)
{
    bool is_waiting = false;

    for (;;) {
        size_t count = 0;
        const struct error *error = print_page(reader, FEED_PATH, NULL, &count);

        if (error && !error_is(error, &error_no_answer))
            return error;
        if (error && !is_waiting)
            (void)fputs("the gateway is not answering; still trying\n", stderr);
        is_waiting = error != NULL;
        if (!count)
            clock_sleep_ms(POLL_MS);
    }
}

/* Newest first. Sets *cursor if there are more. */
static const struct error *fetch_newest(const struct reader *reader, int64_t limit, cJSON *out,
                                        const char **cursor)
{
    struct arena *arena = reader->arena;

    do {
        const char *size = text_from_int(arena, limit < PAGE_LIMIT ? limit : PAGE_LIMIT);
        const cJSON *events;
        const cJSON *event;
        const cJSON *page;

        TRY(fetch(reader, arena, LIST_PATH, FORM(arena, {"limit", size}, {"cursor", *cursor}),
                  &page));
        events = json_get(page, "events");
        cJSON_ArrayForEach(event, events)
            json_add(arena, out, J_VALUE(NULL, event));
        limit -= (int64_t)json_count(events);
        *cursor = json_get_text(page, "next_cursor");
    } while (*cursor && limit > 0);
    return error_if_arena_failed(arena);
}

static const struct error *print_newest(struct reader *reader, int64_t limit, bool follows)
{
    cJSON *events = json_new_array(reader->arena);
    const char *cursor = NULL;
    const cJSON *event;

    TRY(fetch_newest(reader, limit, events, &cursor));
    if (!follows && cursor)
        (void)fputs("there are older events: see --limit, or audit export\n", stderr);
    if (!follows && !json_count(events))
        (void)fputs("no events\n", stderr);
    /* cJSON links the first item back to the last. */
    event = events->child;
    for (size_t left = json_count(events); left; left--) {
        event = event->prev;
        TRY(put(reader->arena, reader->print(reader->arena, event)));
    }
    reader->shown = events;
    return NULL;
}

static const struct error *command_audit(struct arena *arena, const struct options *options)
{
    bool follows = option(options, "--follow") != NULL;
    const char *given = option(options, "--limit");
    int64_t limit = DEFAULT_LIMIT;
    struct reader reader;
    size_t count;

    if (given && (!str_to_int(str_of(given), MAX_LIMIT, &limit) || !limit))
        return error_say(arena, &error_usage,
                         "--limit needs a number from 1 to %d; audit export has no limit",
                         MAX_LIMIT);
    TRY(open_reader(arena, options, &reader));
    reader.print = option(options, "--json") ? audit_print_json : audit_print_plain;
    /* The feed's starting point comes first, so that nothing falls between it and the list. */
    if (follows)
        TRY(print_page(&reader, FEED_PATH, NULL, &count));
    TRY(print_newest(&reader, limit, follows));
    return follows ? follow(&reader) : NULL;
}

/* clang-format off */
#define FILTER_FLAGS                                                             \
    {"--user", "USER", "a subject or a user's id", .field = "user"},             \
    {"--email", "ADDRESS", "an address", .field = "email"},                      \
    {"--tenant", "TENANT", "a tenant", .field = "tenant"},                       \
    {"--endpoint", "NAME", "an endpoint", .field = "endpoint"},                  \
    {"--client", "ID", "a client id", .field = "client_id"},                     \
    {"--connection", "ID", "a connection's id", .field = "connection_id"},       \
    {"--tool", "NAME", "a tool", .field = "tool"},                               \
    {"--action", "NAME", "an action", .field = "action"},                        \
    {"--outcome", "CODE", "OK or an error's code", .field = "outcome"},          \
    {"--reference", "ID", "an error page's reference", .field = "reference"},    \
    {"--since", "TIME", "a time", .field = "since"},                             \
    {"--until", "TIME", "a time", .field = "until"}
/* clang-format on */

#define FILTER_HELP                                                                                  \
    "An event must fit every filter. --user takes a subject or a user's id. --endpoint says whose\n" \
    "tenant is meant, where endpoints differ in that. --action takes a name such as tool.call, or\n" \
    "its start, such as admin. A TIME is like 2026-03-05T14:30:00Z, or 15m, 2h or 7d ago.\n"

const struct command audit_commands[] = {
    {"audit export", command_export, .flags = {FILTER_FLAGS, {.name = "--csv"}},
     .summary = "write audit events as JSON Lines or CSV",
     .details = "Writes every event that fits, oldest first, as JSON Lines or with --csv for a "
                "spreadsheet.\n" FILTER_HELP},
    {"audit", command_audit,
     .flags = {FILTER_FLAGS,
               {"--limit", "N", .needs = "a number"},
               {.name = "--follow"},
               {.name = "--json"}},
     .summary = "show or follow the audit log",
     .details = "Shows the last " TEXT_OF(
         DEFAULT_LIMIT) " events, oldest first, and with --follow each new one.\n" FILTER_HELP},
    {0},
};
