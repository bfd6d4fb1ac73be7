#include "cli/lock.h"

#include <errno.h>
#include <unistd.h>

#include "cli/lock/api.h"
#include "cli/lock/endpoint.h"
#include "cli/lock/findings.h"
#include "cli/lock/upstream.h"
#include "common/base/file.h"

/* The scan compares names across backends, so all are listed before any is finished. */
static const struct error *add_backends(struct locker *l, cJSON *sections)
{
    const struct backend *configs = l->config->backends;

    for (size_t i = 0; configs[i].name; i++) {
        l->backends[i] = (struct locked_backend){
            .config = &configs[i],
            .written = json_get(json_get(l->config->document.root, "backends"), configs[i].name),
            .entries = json_new_object(l->arena),
        };
        TRY((configs[i].upstream ? lock_upstream_list : lock_api_list)(l, &l->backends[i]));
    }
    l->names = lock_tool_names(l);
    for (size_t i = 0; configs[i].name; i++) {
        TRY((configs[i].upstream ? lock_upstream_finish : lock_api_finish)(l, &l->backends[i]));
        json_add(l->arena, sections, J_VALUE(configs[i].name, l->backends[i].section));
    }
    return NULL;
}

static const struct error *add_endpoints(const struct locker *l, cJSON *endpoints)
{
    for (const struct endpoint *endpoint = l->config->endpoints; endpoint->name; endpoint++) {
        cJSON *section = json_new_object(l->arena);
        const cJSON *tools;

        TRY(lock_endpoint(l, endpoint, &tools));
        json_add(l->arena, section, J_VALUE("tools", tools));
        TRY(lock_endpoint_items(l, endpoint, section));
        json_add(l->arena, endpoints, J_VALUE(endpoint->name, section));
    }
    return NULL;
}

/* Leaves the state LOCK_STALE if there is a lock that can be read. */
static const struct error *read_old(const struct config *config, struct lock_comparison *out)
{
    const struct error *error;

    *out = (struct lock_comparison){.state = LOCK_MISSING};
    TRY(lock_path(config, &out->path));
    if (access(out->path, F_OK) != 0 && errno == ENOENT)
        return NULL;
    error = lock_read(config->document.arena, out->path, &out->old_root);
    out->state = error ? LOCK_UNREADABLE : LOCK_STALE;
    out->problem = error ? error->message : NULL;
    return NULL;
}

/* Better said here than by a gateway that will not start. */
static const struct error *check_readable(struct arena *arena, struct str text)
{
    const struct error *error;
    cJSON *parsed;

    if (text.len > LOCK_MAX_BYTES)
        return error_say(arena, &error_setup, "the lock would be over %zu MiB; expose fewer tools",
                         (size_t)(LOCK_MAX_BYTES / MIB));
    error = json_parse_within(arena, text, LOCK_JSON_LIMITS, &parsed);
    return error ? error_say(arena, &error_setup, "the gateway could not read this lock. %s",
                             error->message)
                 : NULL;
}

const struct error *lock_build(const struct config *config, struct lock_options options,
                               struct lock *out)
{
    struct arena *arena = config->document.arena;
    struct locker l = {
        .arena = arena,
        .config = config,
        .options = options,
        .backends = ARENA_ARRAY(arena, struct locked_backend,
                                json_count(json_get(config->document.root, "backends"))),
        .skipped = json_new_array(arena),
        .findings = json_new_array(arena),
        .warnings = json_new_array(arena),
    };
    cJSON *backends = json_new_object(arena);
    cJSON *endpoints = json_new_object(arena);
    struct lock_comparison old;
    const char *config_hash;

    *out = (struct lock){.findings = l.findings};
    if (!l.backends)
        return &error_no_memory;
    TRY(read_old(config, &old));
    l.old = old.old_root;
    l.old_problem = old.problem;
    TRY(lock_config_hash(config, &config_hash));
    TRY(add_backends(&l, backends));
    TRY(add_endpoints(&l, endpoints));
    *out = (struct lock){
        .root = JSON(arena, J_INT("version", LOCK_VERSION), J_TEXT("config_hash", config_hash),
                     J_VALUE("backends", backends), J_VALUE("endpoints", endpoints)),
        .skipped = l.skipped,
        .findings = l.findings,
        .warnings = l.warnings,
    };
    out->text = json_print_pretty(arena, out->root);
    TRY(error_if_arena_failed(arena));
    return check_readable(arena, str_of(out->text));
}

const struct error *lock_write(const struct config *config, const struct lock *lock)
{
    const char *path;

    TRY(lock_path(config, &path));
    return file_replace(config->document.arena, path, str_of(lock->text));
}

const struct error *lock_compare(const struct config *config, const struct lock *lock,
                                 struct lock_comparison *out)
{
    struct arena *arena = config->document.arena;
    cJSON *content;

    TRY(read_old(config, out));
    content = json_with_members_of(arena, out->old_root);
    json_set(arena, content, J_VALUE("signature", NULL));
    if (out->old_root && text_equal(json_print_pretty(arena, content), lock->text))
        out->state = LOCK_CURRENT;
    return error_if_arena_failed(arena);
}
