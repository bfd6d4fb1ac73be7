#include <stdio.h>

#include "cli/admin/admin.h"
#include "cli/explain/explain.h"
#include "cli/terminal.h"

static const struct error *ask_gateway(struct arena *arena, const struct options *options,
                                       const cJSON **out)
{
    const char *id = option(options, "--connection");
    const char *const *allowed = LIST("--connection", "--tool", "--arguments", "--json");
    struct http_call call = {.method = "POST"};
    const cJSON *arguments;
    struct admin admin;

    for (const struct flag *flag = options->command->flags; flag->name; flag++)
        if (option(options, flag->name) && !list_contains(allowed, flag->name))
            return error_say(arena, &error_usage, "a connection has its own facts; leave out %s",
                             flag->name);
    TRY(explain_read_object(arena, options, "--arguments", &arguments));
    TRY(admin_open(arena, &gateway_admin_api, &admin));
    call.url = text_format(arena, "/admin/connections/%s/explain", admin_path_segment(arena, id));
    call.body = json_print(arena, JSON(arena, J_TEXT("tool", option(options, "--tool")),
                                       J_VALUE("arguments", arguments)));
    return admin_send(&admin, arena, call, out);
}

static const struct error *command_explain(struct arena *arena, const struct options *options)
{
    const cJSON *answer;
    const cJSON *tools;

    if (option(options, "--arguments") && !option(options, "--tool"))
        return error_say(arena, &error_usage, "--arguments needs --tool");
    TRY(option(options, "--connection") ? ask_gateway(arena, options, &answer)
                                        : explain_offline(arena, options, &answer));
    tools = json_get(answer, "tools");
    if (option(options, "--json"))
        (void)puts(terminal_json(arena, answer));
    else if (option(options, "--tool"))
        (void)fputs(explain_print_tool(arena, json_item(tools, 0)), stdout);
    else
        (void)fputs(explain_print_list(arena, tools), stdout);
    return error_if_arena_failed(arena);
}

const struct command explain_commands[] = {
    {"explain", command_explain,
     .flags = {{"--tool", "NAME", .needs = "a tool's name"},
               {"--arguments", "JSON", .needs = "JSON, or @FILE"},
               {"--connection", "ID", .needs = "a connection's id"},
               {"--config", "FILE", .needs = "a file"},
               {"--endpoint", "NAME", .needs = "an endpoint's name"},
               {"--subject", "ID", .needs = "a subject"},
               {"--tenant", "ID", .needs = "a tenant's id"},
               {"--client", "ID", .needs = "a client's id"},
               {"--claims", "JSON", .needs = "JSON, or @FILE"},
               {"--profile", "JSON", .needs = "JSON, or @FILE"},
               {.name = "--read-only"},
               {.name = "--json"}},
     .summary = "say which rule shows, hides, allows or denies a tool",
     .details =
         "Prints the rule that decides for each of an endpoint's tools. With --tool, it also says why\n"
         "each earlier rule did not. It reads the config and the lock, and takes the facts from flags:\n\n"
         "  --claims     the ID token's claims, which also give the subject and a tenant claim\n"
         "  --profile    what a backend's profile would answer\n"
         "  --arguments  the call's arguments\n"
         "  --read-only  the person or the tenant allows only reads\n\n"
         "JSON is written in place, or as @FILE. With --connection, it asks the gateway about a live\n"
         "connection instead, at TENANTGATE_GATEWAY_URL with TENANTGATE_ADMIN_KEY. No tool is called.\n"},
    {0},
};
