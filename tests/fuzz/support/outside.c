#include "tests/fuzz/support/outside.h"

#include <errno.h>
#include <stdlib.h>

const struct error *outside_read(struct arena *arena, const char *path, size_t limit,
                                 struct str *out) IN_PLACE_OF(file_read);
const struct error *outside_value(struct arena *arena, const char *name, const char **out)
    IN_PLACE_OF(file_read_value);
const struct error *outside_required(struct arena *arena, const char *name, const char **out)
    IN_PLACE_OF(env_required);
const struct error *outside_optional(struct arena *arena, const char *name, const char *fallback,
                                     const char **out) IN_PLACE_OF(env_text);
const char *outside_getenv(const char *name) IN_PLACE_OF(getenv);
int outside_setenv(const char *name, const char *value, int replace) IN_PLACE_OF(setenv);
char *outside_realpath(const char *path, const char *resolved) IN_PLACE_OF(realpath);
int outside_stat(const char *path, void *status) IN_PLACE_OF(stat);
int real_stat(const char *path, void *status) ITSELF(stat);
void outside_client(void) IN_PLACE_OF(http_client_new);
void outside_socket(void) IN_PLACE_OF(socket);

static const struct outside_file *known;
static struct arena *environment_arena;
static cJSON *environment;

void outside_set_files(const struct outside_file *files)
{
    known = files;
}

void outside_set_variables(struct arena *arena, cJSON *variables)
{
    environment_arena = arena;
    environment = variables;
}

const char *outside_getenv(const char *name)
{
    return json_get_text(environment, name);
}

int outside_setenv(const char *name, const char *value, int replace)
{
    if (replace || !outside_getenv(name))
        json_set(environment_arena, environment, J_TEXT(name, value));
    return 0;
}

const struct error *outside_read(struct arena *arena, const char *path, size_t limit,
                                 struct str *out)
{
    for (const struct outside_file *file = known; file && file->path; file++) {
        if (text_equal(file->path, path) && file->text.len <= limit) {
            *out = (struct str){str_copy(arena, file->text), file->text.len};
            return error_if_arena_failed(arena);
        }
    }
    return error_say(arena, &error_setup, "cannot read %s", path);
}

const struct error *outside_value(struct arena *arena, const char *name, const char **out)
{
    return outside_required(arena, name, out);
}

const struct error *outside_required(struct arena *arena, const char *name, const char **out)
{
    if (!outside_getenv(name))
        return error_say(arena, &error_setup, "%s is not set", name);
    *out = outside_getenv(name);
    return NULL;
}

const struct error *outside_optional(struct arena *arena, const char *name, const char *fallback,
                                     const char **out)
{
    if (outside_required(arena, name, out))
        *out = fallback;
    return NULL;
}

char *outside_realpath(const char *path, const char *resolved)
{
    (void)path;
    (void)resolved;
    errno = ENOENT;
    return NULL;
}

/* libFuzzer's own calls come here too, between inputs. */
int outside_stat(const char *path, void *status)
{
    if (!known)
        return real_stat(path, status);
    errno = ENOENT;
    return -1;
}

/* To want either of these is a finding. */

void outside_client(void)
{
    abort();
}

void outside_socket(void)
{
    abort();
}
