#include <stdio.h>

#include "cli/commands.h"
#include "cli/lock.h"

static void print_summary(const char *path, const struct lock *lock)
{
    const cJSON *endpoints = json_get(lock->root, "endpoints");
    const cJSON *item;

    cJSON_ArrayForEach(item, lock->skipped)
        (void)fprintf(stderr, "skipped %s/%s (%s %s): %s\n", json_get_text(item, "backend"),
                      json_get_text(item, "tool"), json_get_text(item, "method"),
                      json_get_text(item, "path"), json_get_text(item, "reason"));
    cJSON_ArrayForEach(item, lock->warnings)
        (void)fprintf(stderr, "warning: %s: %s\n", json_get_text(item, "about"),
                      json_get_text(item, "message"));
    printf("wrote %s\n", path);
    cJSON_ArrayForEach(item, endpoints) {
        const cJSON *tools = json_get(item, "tools");
        const cJSON *tool;

        printf("endpoint %s:\n", item->string);
        cJSON_ArrayForEach(tool, tools)
            printf("  %s\n", json_text(tool));
    }
}

static const struct error *command_lock(struct arena *arena, const struct options *options)
{
    const struct config *config;
    struct lock lock;
    const char *path;

    TRY(config_load(arena, option(options, "--config"), CONFIG_FOR_LOCK, &config));
    TRY(lock_build(config, &lock));
    TRY(lock_write(config, &lock));
    TRY(lock_path(config, &path));
    print_summary(path, &lock);
    return NULL;
}

const struct command lock_commands[] = {
    {"lock", command_lock, .flags = {{"--config", "FILE", .needs = "a file"}},
     .summary = "compile the backends' tools into tenantgate.lock",
     .details =
         "Reads the config (by default TENANTGATE_CONFIG, or tenantgate.yaml) and its OpenAPI files.\n"
         "Writes TENANTGATE_LOCK, or tenantgate.lock beside the config.\n"},
    {0},
};
