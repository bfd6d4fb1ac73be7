#include <stdio.h>

#include "cli/client/browser.h"
#include "cli/commands.h"
#include "cli/lock/report.h"
#include "cli/terminal.h"
#include "common/config/lock_signature.h"
#include "common/config/rules_lock.h"

/* A lock that has just been built, beside the file that it would replace. */
struct run {
    struct arena *arena;
    const struct options *options;
    const struct config *config;
    const struct ed25519_key *key; /* NULL without --sign */
    struct lock lock;
    struct lock_comparison comparison;
    const cJSON *final; /* what the file holds when the command ends; may be NULL */
};

static const struct error *read_key(struct run *r)
{
    const char *path = option(r->options, "--key");

    if (!option(r->options, "--sign"))
        return path ? error_say(r->arena, &error_usage, "--key goes with --sign") : NULL;
    if (option(r->options, "--check"))
        return error_say(r->arena, &error_usage, "--check writes nothing, so leave out --sign");
    return lock_signing_key(r->arena, path, r->config->lock_keys, &r->key);
}

static const struct error *build(struct run *r)
{
    struct lock_options how = {
        .is_offline = option(r->options, "--offline"),
        .repins_oauth = option(r->options, "--repin-oauth"),
        .visit = option(r->options, "--no-login") ? NULL : browser_visit,
    };
    const struct error *error = lock_build(r->config, how, &r->lock);

    if (!error)
        error = rules_check_lock(r->config, r->lock.root);
    /* A blocked tool may be why a rule or a pinned pattern selects nothing. */
    if (error)
        lock_report_print_blocked(r->arena, r->lock.findings);
    return error ? error : lock_compare(r->config, &r->lock, &r->comparison);
}

/* A lock that is up to date stays as it is, and so keeps its signature. */
static const struct error *save(struct run *r)
{
    const cJSON *old = r->comparison.old_root;
    bool is_current = r->comparison.state == LOCK_CURRENT;
    const cJSON *root = r->lock.root;

    r->final = old;
    if (option(r->options, "--check") || (is_current && !r->key))
        return NULL;
    if (r->key)
        TRY(lock_sign(r->arena, r->lock.root, r->key, &root));
    if (is_current && text_equal(json_print(r->arena, old), json_print(r->arena, root)))
        return NULL;
    r->final = root;
    return lock_write(r->config, &(struct lock){.text = json_print_pretty(r->arena, root)});
}

/* The report has only what differs from the old file, and anyone may have written that. */
static void warn_of_unsigned_past(const struct run *r)
{
    const cJSON *old = r->comparison.old_root;
    const struct error *fault =
        r->key && old ? lock_verify(r->arena, old, r->config->lock_keys) : NULL;

    if (fault)
        (void)fprintf(
            stderr,
            "warning: the old lock %s, so this also signs changes that are not shown here; "
            "read the file's diff before you deploy it\n",
            error_is(fault, &error_lock_unsigned) ? "was not signed" : "had a bad signature");
}

static const char *signature_state(const struct run *r, const struct error *fault)
{
    if (!list_length(r->config->lock_keys))
        return NULL;
    if (!fault)
        return "valid";
    return error_is(fault, &error_lock_unsigned) ? "missing" : "invalid";
}

static void print_outcome(const struct run *r, const cJSON *report)
{
    const char *path = terminal_text(r->arena, r->comparison.path);

    lock_report_print(r->arena, report, option(r->options, "--all"));
    if (r->final != r->comparison.old_root)
        printf("wrote %s%s\n", path, r->key ? ", signed" : "");
    else if (r->comparison.state == LOCK_CURRENT)
        printf("%s is up to date\n", path);
    (void)fflush(stdout);
}

static const struct error *judge(const struct run *r, const struct error *signature_fault)
{
    const struct lock_comparison *comparison = &r->comparison;
    const char *config_path = r->config->document.path;
    bool only_checks = option(r->options, "--check");
    const struct error *refusal;

    if (only_checks && comparison->state != LOCK_CURRENT)
        return error_say(
            r->arena, &error_setup, "%s is %s. Run: tenantgate lock --config %s", comparison->path,
            comparison->state == LOCK_MISSING ? "missing" : "out of date", config_path);
    if (!signature_fault)
        return error_if_arena_failed(r->arena);
    refusal = error_say(r->arena, &error_setup,
                        "the gateway will refuse %s: %s. Run: tenantgate lock --sign --config %s",
                        comparison->path, signature_fault->message, config_path);
    if (only_checks)
        return refusal;
    (void)fprintf(stderr, "WARNING: %s\n", terminal_text(r->arena, refusal->message));
    return NULL;
}

static const struct error *command_lock(struct arena *arena, const struct options *options)
{
    struct run r = {.arena = arena, .options = options};
    const struct error *signature_fault;
    cJSON *report;

    TRY(config_load(arena, option(options, "--config"), CONFIG_FOR_LOCK, &r.config));
    TRY(read_key(&r));
    TRY(build(&r));
    report = lock_report(r.config, &r.lock, &r.comparison);
    TRY(error_if_arena_failed(arena));
    TRY(save(&r));
    signature_fault = lock_verify(arena, r.final, r.config->lock_keys);
    json_add(arena, report, J_TEXT("signature", signature_state(&r, signature_fault)));
    if (option(options, "--json"))
        puts(terminal_json(arena, report));
    else
        print_outcome(&r, report);
    warn_of_unsigned_past(&r);
    return judge(&r, signature_fault);
}

const struct command lock_commands[] = {
    {"lock", command_lock,
     .flags = {{"--config", "FILE", .needs = "a file"},
               {.name = "--check"},
               {.name = "--offline"},
               {.name = "--sign"},
               {"--key", "FILE", .needs = "a file"},
               {.name = "--repin-oauth"},
               {.name = "--no-login"},
               {.name = "--all"},
               {.name = "--json"}},
     .summary = "compile and pin the backends' definitions in tenantgate.lock",
     .details =
         "Reads the config (by default TENANTGATE_CONFIG, or tenantgate.yaml) and its OpenAPI files,\n"
         "and lists its MCP servers, signing you in to those that use OAuth. Writes TENANTGATE_LOCK, or\n"
         "tenantgate.lock beside the config. Prints what changed, what would break callers, and about\n"
         "how many tokens each endpoint's tools take.\n\n"
         "  --check        write nothing, and fail unless the lock is up to date, and signed if it must be\n"
         "  --offline      ask no MCP server, and keep what the lock has of each\n"
         "  --sign         sign the lock with the private key in " LOCK_SIGNING_KEY_VARIABLE "\n"
         "  --key          or with the one in this file\n"
         "  --repin-oauth  let an MCP server name another provider, or more scopes, than the lock has\n"
         "  --no-login     fail instead of asking for a sign-in\n"
         "  --all          cut no list short\n"
         "  --json         print the whole report as one JSON object\n"},
    {0},
};
