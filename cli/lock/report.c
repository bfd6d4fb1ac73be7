#include "cli/lock/report.h"

#include <stdio.h>

#include "cli/lock/changes.h"
#include "cli/lock/print.h"
#include "cli/lock/tokens.h"

#define SHOWN_CHANGES 20
#define SHOWN_DETAILS 8
#define SHOWN_BESIDE_BREAKING 2
#define SHOWN_ALIKE 10
#define TOKENS_WORTH_TRIMMING 10000

struct printer {
    struct arena *arena;
    bool shows_all;
};

static size_t count_breaking(const cJSON *changes)
{
    const cJSON *change;
    size_t count = 0;

    cJSON_ArrayForEach(change, changes)
        count += json_get_bool_or(change, "breaking", false) ? 1 : 0;
    return count;
}

cJSON *lock_report(const struct config *config, const struct lock *lock,
                   const struct lock_comparison *comparison)
{
    static const char *const states[] = {
        [LOCK_CURRENT] = "current",
        [LOCK_STALE] = "stale",
        [LOCK_MISSING] = "missing",
        [LOCK_UNREADABLE] = "unreadable",
    };
    struct arena *arena = config->document.arena;
    const cJSON *changes = comparison->state == LOCK_CURRENT
                               ? json_new_array(arena)
                               : lock_changes(arena, comparison->old_root, lock->root);
    cJSON *endpoints = json_new_array(arena);

    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++)
        json_add(arena, endpoints, J_VALUE(NULL, lock_endpoint_cost(arena, lock->root, endpoint)));
    return JSON(arena, J_TEXT("path", comparison->path), J_TEXT("was", states[comparison->state]),
                J_TEXT("problem", comparison->problem),
                J_BOOL("breaking", count_breaking(changes) > 0), J_VALUE("changes", changes),
                J_VALUE("endpoints", endpoints), J_VALUE("skipped", lock->skipped),
                J_VALUE("findings", lock->findings), J_VALUE("warnings", lock->warnings));
}

static const char *counted(const struct printer *p, size_t count, const char *noun)
{
    return text_format(p->arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static bool is_shown(const struct printer *p, size_t position, size_t limit)
{
    return p->shows_all || position <= limit;
}

/* Notes are alike if they have the same text under `key`. */
static void print_notes(const struct printer *p, const cJSON *notes, const char *key,
                        const char *(*heading_of)(struct arena *, const cJSON *))
{
    cJSON *counts = json_new_object(p->arena);
    const cJSON *note;

    cJSON_ArrayForEach(note, notes) {
        const char *text = json_get_text(note, key);
        int64_t count = json_get_int_or(counts, text, 0) + 1;

        json_set(p->arena, counts, J_INT(text, count));
        if (is_shown(p, (size_t)count, SHOWN_ALIKE))
            lock_say(p->arena, stderr, "%s: %s", heading_of(p->arena, note), text);
    }
    cJSON_ArrayForEach(note, counts) {
        size_t count = (size_t)json_get_int_or(counts, note->string, 0);

        if (!is_shown(p, count, SHOWN_ALIKE))
            lock_say(p->arena, stderr, "and %zu more (see --all): %s", count - SHOWN_ALIKE,
                     note->string);
    }
}

static const char *skip_heading(struct arena *arena, const cJSON *skip)
{
    if (json_get(skip, "kind"))
        return text_format(arena, "skipped %s", json_get_text(skip, "about"));
    return text_format(arena, "skipped %s/%s (%s %s)", json_get_text(skip, "backend"),
                       json_get_text(skip, "tool"), json_get_text(skip, "method"),
                       json_get_text(skip, "path"));
}

static const char *warning_heading(struct arena *arena, const cJSON *warning)
{
    return text_format(arena, "warning: %s", json_get_text(warning, "about"));
}

static bool is_of_sign_in(const cJSON *change)
{
    return text_equal(json_get_text(change, "kind"), "oauth");
}

/* Those that are, or are not, breaking; and if `change` is given, of that kind. */
static const cJSON *those(struct arena *arena, const cJSON *items, bool breaking,
                          const char *change)
{
    cJSON *chosen = json_new_array(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, items)
        if (json_get_bool_or(item, "breaking", false) == breaking && !is_of_sign_in(item) &&
            (!change || text_equal(json_get_text(item, "change"), change)))
            json_add(arena, chosen, J_VALUE(NULL, item));
    return chosen;
}

static void print_details(const struct printer *p, const cJSON *details, const char *mark)
{
    const cJSON *detail;
    size_t count = 0;

    cJSON_ArrayForEach(detail, details)
        if (is_shown(p, ++count, SHOWN_DETAILS))
            lock_say(p->arena, stdout, "    %s%s", mark, json_get_text(detail, "text"));
    if (!is_shown(p, count, SHOWN_DETAILS))
        lock_say(p->arena, stdout, "    %sand %zu more (see --all)", mark, count - SHOWN_DETAILS);
}

static void print_change(const struct printer *p, const cJSON *change)
{
    const cJSON *details = json_get(change, "details");
    const cJSON *breaking = those(p->arena, details, true, NULL);
    const cJSON *harmless = those(p->arena, details, false, NULL);
    const char *about = json_get_text(change, "about");

    if (json_count(details) == 1) {
        lock_say(p->arena, stdout, "  %s: %s", about, json_get_text(details->child, "text"));
        return;
    }
    lock_say(p->arena, stdout, "  %s", about);
    print_details(p, breaking, "");
    if (json_count(breaking) && !is_shown(p, json_count(harmless), SHOWN_BESIDE_BREAKING))
        lock_say(p->arena, stdout, "    also: %zu changes that break nothing (see --all)",
                 json_count(harmless));
    else
        print_details(p, harmless, json_count(breaking) ? "also: " : "");
}

static void print_in_full(struct arena *arena, const cJSON *change)
{
    const cJSON *details = json_get(change, "details");
    const cJSON *detail;

    lock_say(arena, stdout, "  %s", json_get_text(change, "about"));
    cJSON_ArrayForEach(detail, details) {
        lock_say(arena, stdout, "    %s", json_get_text(detail, "text"));
        lock_print_texts(arena, json_get_text(detail, "old"), json_get_text(detail, "new"));
    }
}

/* An MCP server's are never cut, or it could hide one change behind many. */
static void print_changes(const struct printer *p, const char *heading, const cJSON *changes)
{
    const cJSON *change;
    size_t count = 0;

    if (json_count(changes))
        lock_say(p->arena, stdout, "%s (%zu):", heading, json_count(changes));
    cJSON_ArrayForEach(change, changes) {
        if (json_get(change, "kind"))
            print_in_full(p->arena, change);
        else if (is_shown(p, ++count, SHOWN_CHANGES))
            print_change(p, change);
    }
    if (!is_shown(p, count, SHOWN_CHANGES))
        lock_say(p->arena, stdout, "  and %zu more (see --all)", count - SHOWN_CHANGES);
}

static void print_sign_ins(const struct printer *p, const cJSON *changes)
{
    cJSON *chosen = json_new_array(p->arena);
    const cJSON *change;

    cJSON_ArrayForEach(change, changes)
        if (is_of_sign_in(change))
            json_add(p->arena, chosen, J_VALUE(NULL, change));
    print_changes(p, "WHERE USERS SIGN IN, AND WHAT THEY GRANT", chosen);
}

void lock_report_print_blocked(struct arena *arena, const cJSON *findings)
{
    const cJSON *finding;

    cJSON_ArrayForEach(finding, findings) {
        const cJSON *signs = json_get(finding, "signs");
        const cJSON *sign;

        if (!text_equal(json_get_text(finding, "verdict"), "blocked"))
            continue;
        lock_say(arena, stderr, "BLOCKED %s", json_get_text(finding, "about"));
        cJSON_ArrayForEach(sign, signs)
            lock_say(arena, stderr, "  %s %s: %s", json_get_text(sign, "path"),
                     json_get_text(sign, "reason"), json_get_text(sign, "excerpt"));
        lock_say(arena, stderr, "  if it is harmless, add to backends.%s.accept: %s",
                 json_get_text(finding, "backend"), json_get_text(finding, "pin"));
    }
}

/* To two digits, since more would claim too much. */
static long long rounded(int64_t tokens)
{
    int64_t unit = 1;

    while (tokens / unit >= 100)
        unit *= 10;
    return (tokens + unit / 2) / unit * unit;
}

static void print_endpoint(const struct printer *p, const cJSON *endpoint)
{
    const cJSON *largest = json_get(endpoint, "largest");
    int64_t tokens = json_get_int_or(endpoint, "tokens", 0);
    const char *mode = "";
    const cJSON *cost;

    if (json_get_bool_or(endpoint, "search", false))
        mode = text_format(p->arena, " in search mode, which lists %lld",
                           (long long)json_get_int_or(endpoint, "listed", 0));
    lock_say(p->arena, stdout, "endpoint %s: %s%s, about %lld tokens",
             json_get_text(endpoint, "name"),
             counted(p, json_count(json_get(endpoint, "tools")), "tool"), mode, rounded(tokens));
    cJSON_ArrayForEach(cost, largest)
        if (p->shows_all || tokens >= TOKENS_WORTH_TRIMMING)
            lock_say(p->arena, stdout, "  %s takes about %lld", json_get_text(cost, "tool"),
                     rounded(json_get_int_or(cost, "tokens", 0)));
}

void lock_report_print(struct arena *arena, const cJSON *report, bool shows_all)
{
    const struct printer p = {arena, shows_all};
    const cJSON *changes = json_get(report, "changes");
    const cJSON *endpoints = json_get(report, "endpoints");
    const cJSON *endpoint;

    print_notes(&p, json_get(report, "skipped"), "reason", skip_heading);
    print_notes(&p, json_get(report, "warnings"), "message", warning_heading);
    if (json_get(report, "problem"))
        lock_say(arena, stderr, "warning: the old lock cannot be compared with: %s",
                 json_get_text(report, "problem"));
    print_changes(&p, "added", those(arena, changes, false, "added"));
    print_changes(&p, "changed", those(arena, changes, false, "changed"));
    print_changes(&p, "changed, which would break callers", those(arena, changes, true, "changed"));
    print_changes(&p, "removed, which would break callers", those(arena, changes, true, "removed"));
    print_changes(&p, "removed", those(arena, changes, false, "removed"));
    print_sign_ins(&p, changes); /* last, so that a long list does not scroll it away */
    if (!json_count(changes) && text_equal(json_get_text(report, "was"), "stale"))
        lock_say(arena, stdout, "no tool has changed, but their order or the config has");
    cJSON_ArrayForEach(endpoint, endpoints)
        print_endpoint(&p, endpoint);
    (void)fflush(stdout); /* before any error, where both go to one log */
    lock_report_print_blocked(arena, json_get(report, "findings"));
}
