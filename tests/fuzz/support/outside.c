#include "tests/fuzz/support/outside.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/error.h"

/* The one variable that is set. */
#define OUTSIDE_VARIABLE "SECRET"
#define OUTSIDE_VALUE "a-secret-of-no-less-than-32-characters"

const struct error *outside_read(struct arena *arena, const char *path, size_t limit,
                                 struct str *out) IN_PLACE_OF(file_read);
const struct error *outside_value(struct arena *arena, const char *name, const char **out)
    IN_PLACE_OF(file_read_value);
const struct error *outside_required(struct arena *arena, const char *name, const char **out)
    IN_PLACE_OF(env_required);
const struct error *outside_optional(struct arena *arena, const char *name, const char *fallback,
                                     const char **out) IN_PLACE_OF(env_text);
char *outside_realpath(const char *path, const char *resolved) IN_PLACE_OF(realpath);
int outside_stat(const char *path, void *status) IN_PLACE_OF(stat);
int real_stat(const char *path, void *status) ITSELF(stat);
void outside_client(void) IN_PLACE_OF(http_client_new);
void outside_socket(void) IN_PLACE_OF(socket);

static const struct outside_file *known;

void outside_set_files(const struct outside_file *files)
{
    known = files;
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
    if (!text_equal(name, OUTSIDE_VARIABLE))
        return error_say(arena, &error_setup, "%s is not set", name);
    *out = OUTSIDE_VALUE;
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
