#include <unistd.h>

#include "cli/commands.h"
#include "cli/doctor/doctor.h"
#include "cli/doctor/env_file.h"
#include "common/base/clock.h"
#include "common/base/env.h"
#include "common/base/file.h"
#include "common/config/lock.h"

static const struct check {
    const char *name;
    void (*run)(struct doctor *d);
    bool needs_config;
} checks[] = {
    {"config", check_config, false},
    {"lock", check_lock, true},
    {"keys", check_keys, false},
    {"database", check_database, false},
    {"redis", check_redis, false},
    {"services", check_services, false},
    {"discovery", check_discovery, true},
    {"credentials", check_credentials, true},
    {"backends", check_backends, true},
    {"public", check_public, true},
    {"directories", check_directories, true},
};

static const struct error *choose(struct arena *arena, const char *only, bool *chosen)
{
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        chosen[i] = !only;
    for (struct str rest = str_of(only); rest.len;) {
        struct str name = str_trim(str_cut(&rest, ','));
        size_t i = 0;

        while (i < COUNT_OF(checks) && !str_is(name, checks[i].name))
            i++;
        if (i == COUNT_OF(checks))
            return error_say(arena, &error_usage, "there is no check \"%s\"; --help lists them",
                             str_copy(arena, name));
        chosen[i] = true;
    }
    return NULL;
}

static const struct error *find_config(struct doctor *d, const char *given)
{
    d->config_path = given;
    return given ? NULL
                 : env_text(d->arena, "TENANTGATE_CONFIG", "tenantgate.yaml", &d->config_path);
}

static void read_env_file(struct doctor *d, const char *given)
{
    const char *path = given ? given : file_beside(d->arena, d->config_path, ".env");
    const struct error *error;

    if (!given && access(path, F_OK) != 0)
        return;
    d->check = "config";
    error = env_file_load(d->arena, path);
    if (error)
        report_error(d, path, error, "Make it a file of lines like NAME='value'.");
    else
        report(d, VERDICT_OK, path, "its variables are used where the environment has none", NULL);
}

static const struct error *prepare(struct doctor *d, const struct options *options)
{
    struct http_client *http;
    const char *path;
    struct url via;

    if (d->via && (!url_parse(d->arena, d->via, &via) || !url_is_http(&via)))
        return error_say(d->arena, &error_usage, "write --via like http://localhost:8080");
    TRY(find_config(d, option(options, "--config")));
    read_env_file(d, option(options, "--env-file"));
    /* Again, since that file may set TENANTGATE_CONFIG. */
    TRY(find_config(d, option(options, "--config")));
    d->config_error = config_load(d->arena, d->config_path, CONFIG_FOR_LOCK, &d->config);
    if (d->config_error)
        d->config = NULL;
    if (!d->config || lock_path(d->config, &path) || lock_read(d->arena, path, &d->lock))
        d->lock = NULL; /* check_lock says why */
    TRY(http_client_new(d->arena, &http));
    return documents_init(d->arena, http, &d->documents);
}

static const struct error *command_doctor(struct arena *arena, const struct options *options)
{
    struct doctor d = {.arena = arena,
                       .via = option(options, "--via"),
                       .prints_json = option(options, "--json") != NULL,
                       .deadline_ms = clock_ms() + (int64_t)DOCTOR_SECONDS * 1000};
    bool chosen[COUNT_OF(checks)];

    TRY(choose(arena, option(options, "--only"), chosen));
    TRY(prepare(&d, options));
    /* A config that does not load is a failure, whichever check it was needed for. */
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        chosen[0] = chosen[0] || (chosen[i] && checks[i].needs_config && !d.config);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        d.check = checks[i].name;
        if (chosen[i] && checks[i].needs_config && !d.config)
            report(&d, VERDICT_UNCHECKED, "all", "the config did not load",
                   "Fix the config first.");
        else if (chosen[i])
            checks[i].run(&d);
    }
    report_totals(&d);
    if (d.counts[VERDICT_FAILED])
        return error_say(arena, &error_setup, "a check failed");
    if (option(options, "--strict") && (d.counts[VERDICT_WARNING] || d.counts[VERDICT_UNCHECKED]))
        return error_say(arena, &error_setup, "not every check passed");
    return error_if_arena_failed(arena);
}

/* clang-format off */
const struct command doctor_commands[] = {
    {"doctor", command_doctor, {0},
     {{"--config", "FILE", .needs = "a file"}, {"--env-file", "FILE", .needs = "a file"},
      {"--only", "CHECK,...", .needs = "a check"}, {"--via", "ORIGIN", .needs = "an origin"},
      {.name = "--strict"}, {.name = "--json"}},
     "check an installation, and say how to fix it",
     "The checks are config, lock, keys, database, redis, services, discovery, credentials,\n"
     "backends, public and directories. They change nothing, and print no secret. What cannot be\n"
     "judged from here is \"unchecked\". The exit code is 1 if a check failed.\n\n"
     "  --config    by default TENANTGATE_CONFIG, or tenantgate.yaml\n"
     "  --env-file  NAME=value lines for variables that are not set; by default .env beside the config\n"
     "  --only      runs just these checks\n"
     "  --via       reaches public_url at another origin, such as the ingress's own\n"
     "  --strict    also exits with 1 for a warning, or for anything unchecked\n"
     "  --json      prints each finding as JSON, one a line\n", NULL},
    {0},
};
/* clang-format on */
