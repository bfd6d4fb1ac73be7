/* The folder that `tenantgate init` fills: with all of its files, or with none. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

struct folder {
    struct arena *arena;
    const char *path;
    int fd;
    bool is_new;
};

/* A table of these ends with {0}. */
struct folder_file {
    const char *name;
    const char *text;
    mode_t mode;
};

/* Makes it if its parent is there, and keeps any other init out until it is closed. */
const struct error *folder_open(struct arena *arena, const char *path,
                                struct folder *out) MUST_CHECK;
/* Removes a folder that was made for nothing. */
void folder_close(const struct folder *folder);

bool folder_has(const struct folder *folder, const char *name);
/* NULL if there is no such file. */
const struct error *folder_read(const struct folder *folder, const char *name,
                                const char **out) MUST_CHECK;

/* The way from the folder to a file that exists. */
const struct error *folder_path_to(const struct folder *folder, const char *file,
                                   const char **out) MUST_CHECK;

/* Replaces any files of the same names. */
const struct error *folder_write(const struct folder *folder,
                                 const struct folder_file *files) MUST_CHECK;
