#include <stdio.h>
#include <string.h>

#include "cli/init/files.h"
#include "cli/init/template.h"
#include "cli/init/tools.h"
#include "cli/openapi.h"
#include "cli/terminal.h"

/* What the chart lets into a ConfigMap, which holds 1 MiB. */
#define MAX_CONFIG_MAP_BYTES 1000000

struct outcome {
    const char *folder;
    struct plan plan;
    cJSON *values;
    struct chosen_tools tools;
    struct written_files files;
};

static void add_lock_warnings(const struct outcome *o)
{
    const struct lock *lock = &o->tools.lock;
    const cJSON *warning;

    if (json_count(lock->skipped))
        plan_warn(&o->plan, "operations that cannot be served: %zu. `tenantgate lock` says why",
                  json_count(lock->skipped));
    cJSON_ArrayForEach(warning, lock->warnings)
        plan_warn(&o->plan, "%s: %s", json_get_text(warning, "about"),
                  json_get_text(warning, "message"));
    if (strlen(lock->text) <= MAX_CONFIG_MAP_BYTES)
        return;
    json_add(o->plan.arena, o->values, J_BOOL("big_lock", true));
    plan_warn(&o->plan,
              "the lock is too big for a ConfigMap, so values.yaml names a volume for it");
}

static const struct error *fill_folder(const struct folder *folder, const struct options *options,
                                       struct outcome *o)
{
    const char *openapi = o->plan.openapi;

    TRY(files_check(folder, option(options, "--force") != NULL));
    if (!openapi_is_url(openapi))
        TRY(folder_path_to(folder, openapi, &openapi));
    json_set(folder->arena, o->values, J_TEXT("openapi", openapi));
    return files_write(folder, o->values, o->tools.lock.text, &o->files);
}

static const char *link_to(const struct plan *plan, const char *path)
{
    return text_format(plan->arena, "%s%s", plan->site.text, path);
}

static const cJSON *redirect_uris(const struct plan *plan)
{
    cJSON *uris = json_new_array(plan->arena);

    json_add(plan->arena, uris, J_TEXT(NULL, link_to(plan, "/auth/signin/main/callback")));
    if (text_equal(plan->auth, "token"))
        json_add(plan->arena, uris, J_TEXT(NULL, link_to(plan, "/auth/callback/api")));
    return uris;
}

static void print_json(struct arena *arena, const struct outcome *o)
{
    const struct plan *plan = &o->plan;

    puts(terminal_json(
        arena,
        JSON(arena, J_TEXT("folder", o->folder), J_VALUE("files", o->files.names),
             J_BOOL("kept_keys", o->files.kept_keys), J_TEXT("mcp_url", link_to(plan, "/mcp")),
             J_VALUE("redirect_uris", redirect_uris(plan)), J_TEXT("api_url", plan->api.text),
             J_TEXT("preset", plan->preset), J_TEXT("bound_parameter", plan->bound_parameter),
             J_TEXT("unbound_parameter", plan->unbound_parameter), J_LIST("tools", o->tools.names),
             J_VALUE("skipped", o->tools.lock.skipped), J_VALUE("warnings", plan->warnings))));
}

static void print_next_steps(struct arena *arena, const struct outcome *o)
{
    const struct json_member more[] = {
        J_TEXT("folder", text_equal(o->folder, ".") ? "this folder" : o->folder),
        J_TEXT("files", name_a_few(arena, json_text_list(arena, o->files.names))),
        J_BOOL("kept_keys", o->files.kept_keys),
        J_TEXT("tools", name_a_few(arena, o->tools.names)),
        J_TEXT("withheld", o->tools.withheld ? text_format(arena, "%zu", o->tools.withheld) : NULL),
        J_VALUE("redirect_uris", redirect_uris(&o->plan)),
        J_TEXT("mcp_url", link_to(&o->plan, "/mcp")),
    };
    const cJSON *warning;

    for (size_t i = 0; i < COUNT_OF(more); i++)
        json_add(arena, o->values, more[i]);
    (void)fputs(template_fill(arena, "next-steps.txt", template_for_terminal, o->values), stdout);
    /* Last, where they are seen. */
    (void)fflush(stdout);
    cJSON_ArrayForEach(warning, o->plan.warnings)
        (void)fprintf(stderr, "%swarning: %s\n", warning == o->plan.warnings->child ? "\n" : "",
                      template_for_terminal(arena, json_text(warning)));
}

static const struct error *command_init(struct arena *arena, const struct options *options)
{
    struct outcome o = {.folder = option(options, "--dir") ? option(options, "--dir") : "."};
    const struct error *error;
    struct folder folder;

    TRY(plan_make(arena, options, &o.plan));
    o.values = plan_values(&o.plan);
    TRY(choose_tools(&o.plan, o.values, &o.tools));
    add_lock_warnings(&o);

    TRY(folder_open(arena, o.folder, &folder));
    error = fill_folder(&folder, options, &o);
    folder_close(&folder);
    if (error)
        return error;
    if (option(options, "--json"))
        print_json(arena, &o);
    else
        print_next_steps(arena, &o);
    return NULL;
}

const struct command init_commands[] = {
    {"init", command_init,
     .flags =
         {
             {"--openapi", "FILE", .needs = "a file or URL"},
             {"--issuer", "URL", .needs = "a URL"},
             {"--dir", "FOLDER", .needs = "a folder"},
             {"--public-url", "URL", .needs = "a URL"},
             {"--api-url", "URL", .needs = "a URL"},
             {"--preset", "NAME", .needs = "a name"},
             {"--auth", "KIND", .needs = "token, assertion, secret or none"},
             {"--tenant-claim", "CLAIM", .needs = "a claim's name"},
             {"--tenant-param", "NAME", .needs = "a parameter's name"},
             {.name = "--writes"},
             {.name = "--force"},
             {.name = "--json"},
         },
     .summary = "write all that it takes to serve your API",
     .details =
         "Writes tenantgate.yaml, its lock, keys in .env, compose.yaml and Helm's values.yaml, and\n"
         "prints the redirect URIs to register. Only the first two flags are required.\n"
         "\n"
         "  --openapi       your API's OpenAPI or Swagger file, or its URL\n"
         "  --issuer        your identity provider's issuer\n"
         "  --dir           where to write; by default, here\n"
         "  --public-url    where users will reach it; by default, http://localhost:8080\n"
         "  --api-url       by default, the file's first server\n"
         "  --preset        auth0, clerk, cognito, entra, google, keycloak, okta or none; by default,\n"
         "                  guessed from the issuer\n"
         "  --auth          what your API gets: each user's own access `token` (the default), an\n"
         "                  `assertion` that the gateway signs, one `secret` for all, or `none`\n"
         "  --tenant-claim  the ID token's claim that names the customer\n"
         "  --tenant-param  the path parameter to fill from that claim, or none; by default, guessed\n"
         "  --writes        expose tools that write too; destructive ones still wait for the config\n"
         "  --force         replace an earlier run's files; keys and secrets in .env are kept\n"},
    {0},
};
