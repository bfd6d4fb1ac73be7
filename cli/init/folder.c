#include "cli/init/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/buf.h"
#include "common/base/file.h"
#include "common/base/utf8.h"

#define MAX_KEPT_FILE_BYTES MIB

static const struct error *system_error(struct arena *arena, const char *verb, const char *path)
{
    return error_say(arena, &error_setup, "cannot %s %s: %s", verb, path, strerrordesc_np(errno));
}

static const char *path_of(const struct folder *folder, const char *name)
{
    return text_format(folder->arena, "%s/%s", folder->path, name);
}

const struct error *folder_open(struct arena *arena, const char *path, struct folder *out)
{
    *out = (struct folder){.arena = arena, .path = path, .is_new = mkdir(path, 0777) == 0};
    if (!out->is_new && errno != EEXIST)
        return system_error(arena, "make", path);
    out->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (out->fd < 0)
        return system_error(arena, "open the folder", path);
    /* Any other failure is a file system without locks. */
    if (flock(out->fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return NULL;
    close(out->fd);
    return error_say(arena, &error_setup, "another init is writing in %s", path);
}

void folder_close(const struct folder *folder)
{
    if (folder->is_new)
        rmdir(folder->path); /* fails unless it is empty */
    close(folder->fd);
}

bool folder_has(const struct folder *folder, const char *name)
{
    struct stat status;

    return fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

const struct error *folder_read(const struct folder *folder, const char *name, const char **out)
{
    struct str bytes;

    *out = NULL;
    if (!folder_has(folder, name))
        return NULL;
    TRY(file_read(folder->arena, path_of(folder, name), MAX_KEPT_FILE_BYTES, &bytes));
    if (!utf8_is_text(bytes))
        return error_say(folder->arena, &error_setup, "%s is not UTF-8 text",
                         path_of(folder, name));
    *out = bytes.data;
    return NULL;
}

/* With a slash at each end. */
static const struct error *resolve_folder(struct arena *arena, const char *path, const char **out)
{
    char *resolved = realpath(path, NULL);

    if (!resolved)
        return system_error(arena, "find", path);
    *out = text_format(arena, "%s%s", resolved, text_equal(resolved, "/") ? "" : "/");
    free(resolved);
    return NULL;
}

const struct error *folder_path_to(const struct folder *folder, const char *file, const char **out)
{
    struct arena *arena = folder->arena;
    struct buf way = buf_new(arena);
    const char *name = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
    const char *from;
    const char *to;
    size_t shared = 0;

    TRY(resolve_folder(arena, folder->path, &from));
    TRY(resolve_folder(arena, file_beside(arena, file, "."), &to));
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        if (from[i] == '/')
            shared = i + 1;
    for (const char *slash = from + shared; (slash = strchr(slash, '/')); slash++)
        buf_add(&way, "../");
    *out = text_format(arena, "%s%s%s", buf_text(&way), to + shared, name);
    return NULL;
}

static const char *draft_of(const struct folder *folder, const struct folder_file *file)
{
    return text_format(folder->arena, "%s.%d.tmp", file->name, (int)getpid());
}

/* The mode is set whatever the umask, since containers read the config as another user. */
static const struct error *write_draft(const struct folder *folder, const struct folder_file *file)
{
    const char *path = path_of(folder, file->name);
    const struct error *error = NULL;
    struct str rest = str_of(file->text);
    struct stat status;
    int fd;

    if (fstatat(folder->fd, file->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !S_ISREG(status.st_mode))
        return error_say(folder->arena, &error_setup, "%s is not a plain file; move it away", path);
    fd = openat(folder->fd, draft_of(folder, file), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return system_error(folder->arena, "write", path);
    for (ssize_t written; rest.len && (written = write(fd, rest.data, rest.len)) > 0;)
        rest = (struct str){rest.data + written, rest.len - (size_t)written};
    if (rest.len || fchmod(fd, file->mode) != 0 || fsync(fd) != 0)
        error = system_error(folder->arena, "write", path);
    close(fd);
    return error;
}

static const struct error *write_and_rename(const struct folder *folder,
                                            const struct folder_file *files)
{
    for (const struct folder_file *file = files; file->name; file++)
        TRY(write_draft(folder, file));
    TRY(error_if_arena_failed(folder->arena));
    for (const struct folder_file *file = files; file->name; file++)
        if (renameat(folder->fd, draft_of(folder, file), folder->fd, file->name) != 0)
            return system_error(folder->arena, "write", path_of(folder, file->name));
    return NULL;
}

const struct error *folder_write(const struct folder *folder, const struct folder_file *files)
{
    const struct error *error;
    sigset_t all;
    sigset_t before;

    TRY(error_if_arena_failed(folder->arena));
    /* Ctrl-C waits, or it could leave a draft of the keys behind. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    error = write_and_rename(folder, files);
    for (const struct folder_file *file = files; error && file->name; file++)
        unlinkat(folder->fd, draft_of(folder, file), 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}
