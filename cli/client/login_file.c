#include "cli/client/login_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"

#define MAX_FILE_BYTES MIB
#define LOCK_PATIENCE_MS 30000
#define LOCK_POLL_MS 20

static const struct error *cannot(const struct login_file *file, const char *verb, const char *path)
{
    return error_say(file->arena, &error_setup, "cannot %s %s: %s", verb, path,
                     strerrordesc_np(errno));
}

const struct error *login_file_find(struct arena *arena, const char *url, const char *account,
                                    struct login_file *out)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");

    *out = (struct login_file){.arena = arena, .url = url};
    /* The XDG specification says to ignore a relative path. */
    if (text_starts_with(state, "/"))
        out->folder = text_format(arena, "%s/tenantgate", state);
    else if (text_starts_with(home, "/"))
        out->folder = text_format(arena, "%s/.local/state/tenantgate", home);
    else
        return error_say(arena, &error_setup, "set HOME or XDG_STATE_HOME, to keep sign-ins under");
    out->path = text_format(arena, "%s/%s.json", out->folder,
                            sha256_hex(arena, str_of(list_key(arena, LIST(url, account)))));
    return error_if_arena_failed(arena);
}

bool login_file_read(const struct login_file *file, struct login *out)
{
    const cJSON *saved;
    struct login login;
    struct str text;

    *out = (struct login){0};
    if (file_read(file->arena, file->path, MAX_FILE_BYTES, &text) ||
        json_parse_object(file->arena, text, &saved))
        return false;
    login = (struct login){
        .resource = json_get_text(saved, "resource"),
        .scope = json_get_text(saved, "scope"),
        .token_endpoint = json_get_text(saved, "token_endpoint"),
        .revocation_endpoint = json_get_text(saved, "revocation_endpoint"),
        .client_id = json_get_text(saved, "client_id"),
        .client_secret.reveal = json_get_text(saved, "client_secret"),
        .sends_secret_in_body = json_get_bool_or(saved, "sends_secret_in_body", false),
        .access_token.reveal = json_get_text(saved, "access_token"),
        .refresh_token.reveal = json_get_text(saved, "refresh_token"),
        .expires_at = json_get_int_or(saved, "expires_at", 0),
    };
    if (!text_equal(json_get_text(saved, "url"), file->url) || !login.token_endpoint ||
        !login.client_id || !text_is_printable(login.access_token.reveal))
        return false;
    *out = login;
    return true;
}

static const struct error *make_folder(const struct login_file *file)
{
    const char *end = file->folder;

    while (*end) {
        const char *path;

        end = strchrnul(end + 1, '/');
        path = str_copy(file->arena, (struct str){file->folder, (size_t)(end - file->folder)});
        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            return cannot(file, "create", path);
    }
    return NULL;
}

const struct error *login_file_write(const struct login_file *file, const struct login *login)
{
    struct arena *arena = file->arena;
    const cJSON *saved = JSON(
        arena, J_TEXT("url", file->url), J_TEXT("resource", login->resource),
        J_TEXT("scope", login->scope), J_TEXT("token_endpoint", login->token_endpoint),
        J_TEXT("revocation_endpoint", login->revocation_endpoint),
        J_TEXT("client_id", login->client_id), J_TEXT("client_secret", login->client_secret.reveal),
        J_BOOL("sends_secret_in_body", login->sends_secret_in_body),
        J_TEXT("access_token", login->access_token.reveal),
        J_TEXT("refresh_token", login->refresh_token.reveal),
        J_INT("expires_at", login->expires_at));
    const struct error *error;
    mode_t usual;

    TRY(make_folder(file));
    /* So that the draft too is private from its first byte. */
    usual = umask(S_IRWXG | S_IRWXO);
    error = file_replace(arena, file->path, str_of(json_print_pretty(arena, saved)));
    umask(usual);
    return error;
}

const struct error *login_file_remove(const struct login_file *file)
{
    return unlink(file->path) == 0 || errno == ENOENT ? NULL : cannot(file, "remove", file->path);
}

/* The lock is on the folder, since a write replaces the file. */
const struct error *login_file_lock(const struct login_file *file, int *fd)
{
    int64_t deadline_ms = clock_ms() + LOCK_PATIENCE_MS;

    TRY(make_folder(file));
    *fd = open(file->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd < 0)
        return cannot(file, "open", file->folder);
    /* On a file system without locks, go on without one. */
    while (flock(*fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (clock_ms() > deadline_ms) {
            close(*fd);
            return error_say(file->arena, &error_setup, "another tenantgate keeps %s locked",
                             file->folder);
        }
        clock_sleep_ms(LOCK_POLL_MS);
    }
    return NULL;
}
