#include <stdio.h>

#include "cli/doctor/doctor.h"
#include "cli/terminal.h"

#define INDENT "           "

static const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_OK] = "ok",         [VERDICT_WARNING] = "warning",
    [VERDICT_FAILED] = "failed", [VERDICT_UNCHECKED] = "unchecked",
    [VERDICT_UNUSED] = "unused",
};

/* Later lines are indented, so that a server's words cannot pass for a finding. */
static void print_line(struct arena *arena, const char *label, const char *text)
{
    printf("%-*s%s\n", (int)sizeof(INDENT) - 1, label,
           text_replace(arena, terminal_text(arena, text), "\n", "\n" INDENT));
}

void report(struct doctor *d, enum verdict verdict, const char *subject, const char *detail,
            const char *fix)
{
    struct arena *arena = d->arena;

    d->counts[verdict]++;
    if (d->prints_json) {
        (void)puts(terminal_json(
            arena, JSON(arena, J_TEXT("check", d->check), J_TEXT("status", verdict_names[verdict]),
                        J_TEXT("subject", subject), J_TEXT("detail", detail), J_TEXT("fix", fix))));
    } else {
        print_line(arena, verdict == VERDICT_FAILED ? "FAILED" : verdict_names[verdict],
                   text_format(arena, "[%s] %s: %s", d->check, subject, detail));
        if (fix)
            print_line(arena, "", text_format(arena, "-> %s", fix));
    }
    (void)fflush(stdout);
}

void report_error(struct doctor *d, const char *subject, const struct error *error, const char *fix)
{
    /* The message of a 503 is written for end users, and its cause for operators. */
    report(d, VERDICT_FAILED, subject,
           error->status == 503 && error->cause ? error->cause : error_describe(d->arena, error),
           fix);
}

void report_unset(struct doctor *d, const char *subject, const char *what)
{
    report(d, VERDICT_UNCHECKED, subject, text_format(d->arena, "%s is not set here", what),
           "Set it, name its file with --env-file, or run doctor where the service runs.");
}

void report_totals(const struct doctor *d)
{
    if (!d->prints_json)
        printf("\n%d ok, %d failed, %d unchecked, %d warning%s\n", d->counts[VERDICT_OK],
               d->counts[VERDICT_FAILED], d->counts[VERDICT_UNCHECKED], d->counts[VERDICT_WARNING],
               d->counts[VERDICT_WARNING] == 1 ? "" : "s");
}
