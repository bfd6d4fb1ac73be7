#include <stdio.h>

#include "cli/client/browser.h"
#include "cli/commands.h"
#include "cli/lock/report.h"
#include "cli/terminal.h"
#include "common/config/rules_lock.h"

static const struct error *check_verdict(const struct config *config,
                                         const struct lock_comparison *comparison)
{
    if (comparison->state == LOCK_CURRENT)
        return NULL;
    return error_say(config->document.arena, &error_setup,
                     "%s is %s. Run: tenantgate lock --config %s", comparison->path,
                     comparison->state == LOCK_MISSING ? "missing" : "out of date",
                     config->document.path);
}

static const struct error *command_lock(struct arena *arena, const struct options *options)
{
    bool only_checks = option(options, "--check");
    struct lock_options how = {
        .is_offline = option(options, "--offline"),
        .repins_oauth = option(options, "--repin-oauth"),
        .visit = option(options, "--no-login") ? NULL : browser_visit,
    };
    struct lock_comparison comparison;
    const struct config *config;
    const cJSON *report;
    struct lock lock;

    TRY(config_load(arena, option(options, "--config"), CONFIG_FOR_LOCK, &config));
    TRY(lock_build(config, how, &lock));
    TRY(rules_check_lock(config, lock.root));
    TRY(lock_compare(config, &lock, &comparison));
    report = lock_report(config, &lock, &comparison);
    TRY(error_if_arena_failed(arena));
    if (!only_checks && comparison.state != LOCK_CURRENT)
        TRY(lock_write(config, &lock));

    if (option(options, "--json")) {
        puts(terminal_json(arena, report));
    } else {
        lock_report_print(arena, report, option(options, "--all"));
        if (comparison.state == LOCK_CURRENT)
            printf("%s is up to date\n", terminal_text(arena, comparison.path));
        else if (!only_checks)
            printf("wrote %s\n", terminal_text(arena, comparison.path));
    }
    return only_checks ? check_verdict(config, &comparison) : error_if_arena_failed(arena);
}

const struct command lock_commands[] = {
    {"lock", command_lock,
     .flags = {{"--config", "FILE", .needs = "a file"},
               {.name = "--check"},
               {.name = "--offline"},
               {.name = "--repin-oauth"},
               {.name = "--no-login"},
               {.name = "--all"},
               {.name = "--json"}},
     .summary = "compile the backends' tools into tenantgate.lock",
     .details =
         "Reads the config (by default TENANTGATE_CONFIG, or tenantgate.yaml) and its OpenAPI files.\n"
         "Writes TENANTGATE_LOCK, or tenantgate.lock beside the config. Prints what changed, what would\n"
         "break callers, and about how many tokens each endpoint's tools take.\n\n"
         "  --check  write nothing, and fail unless the lock is up to date\n"
         "  --all    cut no list short\n"
         "  --json   print the whole report as one JSON object\n"},
    {0},
};
