#include "cli/admin/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/admin/admin.h"
#include "cli/admin/lines.h"
#include "common/base/clock.h"
#include "common/http/form.h"

/* With one more line of any length, a batch is still within the server's limits. */
#define BATCH_LINES 1000
#define BATCH_BYTES MIB
#define BATCH_MEMORY (64 * MIB)
#define RETRIES 5
#define FIRST_PAUSE_MS 500
#define BUSY_PATIENCE_MS 1800000
#define BAR_WIDTH 30

struct load {
    struct arena *arena;
    struct admin admin;
    struct lines lines;
    const char *path; /* of this load, in the admin API */
    const char *date_order;
    int64_t rows;
    bool shows_progress;
};

static void show_progress(const struct load *load, const char *doing)
{
    static const char full[] = "##############################";
    int64_t size = load->lines.size;
    int percent = size > load->lines.bytes_read ? (int)(100 * load->lines.bytes_read / size) : 100;

    _Static_assert(sizeof(full) == BAR_WIDTH + 1, "the bar is as wide as its marks");
    if (!load->shows_progress)
        return;
    (void)fputs("\r\033[K", stderr);
    if (doing && size)
        (void)fprintf(stderr, "[%-*.*s] %3d%%  ", BAR_WIDTH, percent * BAR_WIDTH / 100, full,
                      percent);
    if (doing)
        (void)fprintf(stderr, "%s %" PRId64 " rows", doing, load->rows);
}

/* A 429 means that nothing was done, and lasts as long as other loads take to commit. After any
 * other fault, only a `repeatable` call goes again. */
static const struct error *send_patiently(const struct load *load, struct arena *arena,
                                          struct http_call call, const cJSON **reply)
{
    int64_t deadline_ms = clock_ms() + BUSY_PATIENCE_MS;

    for (int faults = 0;;) {
        const struct error *error = admin_send(&load->admin, arena, call, reply);

        if (error && error->status == 429 && clock_ms() < deadline_ms) {
            show_progress(load, "waiting for other loads, with");
            clock_sleep_ms(FIRST_PAUSE_MS);
        } else if (error && error->status >= 500 && call.repeatable && faults < RETRIES) {
            clock_sleep_ms(FIRST_PAUSE_MS << faults++);
        } else {
            return error;
        }
    }
}

static const struct error *send_batch(struct load *load, struct arena *arena)
{
    int64_t first_line = load->lines.number + 1;
    struct buf body = buf_new(arena);
    const cJSON *reply;
    struct http_call call = {
        .method = "POST",
        .url = text_format(arena, "%s/rows?%s", load->path,
                           FORM(arena, {"first_line", text_from_int(arena, first_line)},
                                {"date_order", load->date_order})),
        .media_type = "application/jsonl",
        /* Trouble at the very start is more likely a wrong address than a passing fault. */
        .repeatable = first_line > 1,
    };

    for (int i = 0; i < BATCH_LINES && body.len < BATCH_BYTES && !load->lines.has_ended; i++)
        TRY(lines_read(&load->lines, &body));
    if (first_line > 1 && !str_trim(buf_str(&body)).len)
        return NULL;
    call.body = buf_text(&body);
    TRY(send_patiently(load, arena, call, &reply));
    load->rows += json_get_int_or(reply, "rows", 0);
    return NULL;
}

/* Each batch has an arena of its own, so that memory stays flat. */
static const struct error *stage(struct load *load)
{
    const struct error *error = NULL;

    while (!error && !load->lines.has_ended) {
        struct arena *arena = arena_new(BATCH_MEMORY);

        show_progress(load, "checked");
        error = arena ? send_batch(load, arena) : &error_no_memory;
        if (error)
            error = error_say(load->arena, exit_kind_of(error), "%s", error->message);
        arena_free(arena);
    }
    if (!error && !load->rows)
        return error_say(load->arena, &error_setup, "It has no rows.");
    return error;
}

static const struct error *commit(const struct load *load, const cJSON **counts)
{
    struct arena *arena = load->arena;

    show_progress(load, "adding");
    return send_patiently(
        load, arena,
        (struct http_call){.method = "POST",
                           .url = text_format(arena, "%s/commit", load->path),
                           .body = json_print(arena, JSON(arena, J_INT("rows", load->rows)))},
        counts);
}

static const struct error *give_up(const struct load *load, const char *file,
                                   const struct error *why, bool may_be_loaded)
{
    const cJSON *reply;

    if (load->rows && !may_be_loaded &&
        admin_send(&load->admin, load->arena,
                   (struct http_call){.method = "DELETE", .url = load->path}, &reply)) {
        /* What was staged expires by itself. */
    }
    return error_say(
        load->arena, exit_kind_of(why), "%s: %s\n%s", file, why->message,
        may_be_loaded
            ? "Either all of it was loaded or none. Load it again: nothing is added twice."
            : "Nothing was loaded.");
}

static void print_counts(const cJSON *counts)
{
    for (const char *const *kind = LIST("brands", "answers"); *kind; kind++) {
        int64_t added = json_get_int_or(json_get(counts, *kind), "added", 0);
        int64_t existing = json_get_int_or(json_get(counts, *kind), "existing", 0);

        if (added || existing)
            printf("%s: %" PRId64 " added, %" PRId64 " there already\n", *kind, added, existing);
    }
}

const struct error *command_load(struct arena *arena, const struct options *options)
{
    const char *file = options->operands[1];
    struct load load = {
        .arena = arena,
        .path = text_format(arena, "/admin/workspaces/%s/loads/%s",
                            admin_path_segment(arena, options->operands[0]), random_id(arena)),
        .date_order = option(options, "--date-order"),
        .shows_progress = isatty(STDERR_FILENO),
    };
    const cJSON *counts = NULL;
    const struct error *error;
    bool is_staged;

    TRY(admin_open(arena, &report_admin_api, &load.admin));
    error = lines_open(arena, file, &load.lines);
    if (!error)
        error = stage(&load);
    is_staged = !error;
    if (is_staged)
        error = commit(&load, &counts);
    show_progress(&load, NULL);
    if (error)
        return give_up(&load, file, error, is_staged && error->status >= 500);
    print_counts(counts);
    return NULL;
}
