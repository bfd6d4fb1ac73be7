/* A sign-in kept between runs: one file for each URL and account, which only its owner can read. */
#pragma once

#include "cli/client/login.h"

struct login_file {
    struct arena *arena;
    const char *url;
    const char *folder;
    const char *path;
};

/* `account` may be NULL. Nothing is created before the first write. */
const struct error *login_file_find(struct arena *arena, const char *url, const char *account,
                                    struct login_file *out) MUST_CHECK;

/* False, with *out empty, if the file is missing or is not a sign-in. */
bool login_file_read(const struct login_file *file, struct login *out);
const struct error *login_file_write(const struct login_file *file,
                                     const struct login *login) MUST_CHECK;
const struct error *login_file_remove(const struct login_file *file) MUST_CHECK;

/* Waits for other runs, and keeps them out until *fd is closed. */
const struct error *login_file_lock(const struct login_file *file, int *fd) MUST_CHECK;
