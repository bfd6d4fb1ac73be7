/* The checks of the config and the lock. */
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "cli/lock.h"
#include "common/base/file.h"
#include "common/config/lock_signature.h"

#define CORRECT_IT "Correct that line. docs/configuration.md describes every key."

static const struct {
    const char *service;
    enum config_reader reader;
} readers[] = {
    {"gateway", CONFIG_FOR_GATEWAY},
    {"token-broker", CONFIG_FOR_BROKER},
    {"user-verifier", CONFIG_FOR_VERIFIER},
};

/* Reports once each name that a reference cannot follow, and collects the errors' messages. */
static void find_unset(struct doctor *d, const cJSON *container, cJSON *names, cJSON *messages)
{
    const cJSON *value;

    cJSON_ArrayForEach(value, container) {
        const char *name = json_get_text_or(value, "env", json_get_text(value, "file"));
        const struct error *error;
        const char *text;

        if (!name || json_count(value) != 1) {
            find_unset(d, value, names, messages);
            continue;
        }
        error = config_document_text(&d->config->document, value, &text);
        if (!error || (json_get(value, "env") && doctor_has_variable(d, name)))
            continue;
        json_add(d->arena, messages, J_TEXT(NULL, error->message));
        if (json_has_text(names, name))
            continue;
        json_add(d->arena, names, J_TEXT(NULL, name));
        report(d, VERDICT_UNCHECKED, name, error->message,
               "The service that reads it cannot start without it. Set it here too to check it.");
    }
}

void check_config(struct doctor *d)
{
    cJSON *unset = json_new_array(d->arena);

    if (!d->config) {
        report_error(d, d->config_path, d->config_error,
                     access(d->config_path, R_OK) == 0
                         ? CORRECT_IT
                         : "Name the config with --config, or make one with `tenantgate init`.");
        return;
    }
    report(d, VERDICT_OK, d->config_path, "it is valid", NULL);
    find_unset(d, d->config->document.root, json_new_array(d->arena), unset);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        const struct config *config;
        const struct error *error =
            config_load(d->arena, d->config_path, readers[i].reader, &config);

        if (!error)
            report(d, VERDICT_OK, readers[i].service, "all that it refers to is set", NULL);
        else if (!json_has_text(unset, error->message))
            report_error(d, readers[i].service, error, CORRECT_IT);
    }
    doctor_check_tenants(d);
}

/* What the gateway asks of the lock when it starts. */
static const struct error *lock_fits(const struct doctor *d, const char *path)
{
    struct arena *arena = d->arena;
    const cJSON *endpoints = json_get(d->lock, "endpoints");
    const cJSON *endpoint;
    const cJSON *unread;
    const char *hash;

    if (!d->lock)
        TRY(lock_read(arena, path, &unread));
    TRY(lock_verify(arena, d->lock, d->config->lock_keys));
    TRY(lock_config_hash(d->config, &hash));
    if (!text_equal(hash, json_get_text(d->lock, "config_hash")))
        return error_say(arena, &error_setup, "it was made for another config");
    cJSON_ArrayForEach(endpoint, endpoints) {
        for (const char *const *name = json_text_list(arena, json_get(endpoint, "tools"));
             name && *name; name++) {
            const cJSON *entry = lock_entry(d->arena, d->lock, *name);

            if (!text_equal(json_get_text(entry, "hash"), lock_tool_hash(arena, entry)))
                return error_say(arena, &error_setup, "its entry for %s was edited", *name);
        }
    }
    return NULL;
}

/* A deployment holds the lock, but seldom what it was made from. */
static const char *absent_description(const struct doctor *d)
{
    const cJSON *backends = json_get(d->config->document.root, "backends");
    const cJSON *backend;

    cJSON_ArrayForEach(backend, backends) {
        const char *source = json_get_text(backend, "openapi");

        if (json_get(backend, "mcp"))
            continue;
        if (!source)
            return text_format(d->arena, "the OpenAPI file of %s", backend->string);
        if (!text_matches(source, "http*://*") &&
            access(file_beside(d->arena, d->config_path, source), F_OK) != 0)
            return source;
    }
    return NULL;
}

static bool has_api(const struct config *config)
{
    for (const struct backend *backend = config->backends; backend->name; backend++)
        if (!backend->upstream)
            return true;
    return false;
}

static void check_lock_is_current(struct doctor *d, const char *relock)
{
    const char *subject = has_api(d->config) ? "OpenAPI files" : "MCP servers, not asked";
    const char *absent = absent_description(d);
    struct lock_comparison comparison;
    const struct error *error;
    struct lock lock;

    if (absent) {
        report(d, VERDICT_UNCHECKED, subject, text_format(d->arena, "%s is not here", absent),
               "Run `tenantgate lock --check` where it is.");
        return;
    }
    error = lock_build(d->config, (struct lock_options){.is_offline = true}, &lock);
    if (!error)
        error = lock_compare(d->config, &lock, &comparison);
    if (error)
        report_error(d, subject, error, "Correct that, and run `tenantgate lock`.");
    else if (comparison.state != LOCK_CURRENT)
        report(d, VERDICT_FAILED, subject, "the lock is not what they give now", relock);
    else
        report(d, VERDICT_OK, subject, "the lock is up to date", NULL);
}

void check_lock(struct doctor *d)
{
    const char *relock = text_format(
        d->arena, "Run `tenantgate lock %s--config %s`, read what changed, and deploy the lock.",
        list_length(d->config->lock_keys) ? "--sign " : "", d->config_path);
    const char *path = "the lock";
    const struct error *error = lock_path(d->config, &path);

    if (!error)
        error = lock_fits(d, path);
    if (error) {
        report_error(d, path, error, relock);
        return;
    }
    report(d, VERDICT_OK, path, "it fits the config", NULL);
    check_lock_is_current(d, relock);
}
