/* The files that `tenantgate init` writes, and what becomes of those that are there already. */
#pragma once

#include "cli/init/folder.h"
#include "common/json/json.h"

struct written_files {
    cJSON *names;
    bool kept_keys;
};

/* Refuses a folder in which something would be lost. `replaces` gives up all but the secrets. */
const struct error *files_check(const struct folder *folder, bool replaces) MUST_CHECK;

const struct error *files_write(const struct folder *folder, const cJSON *values, const char *lock,
                                struct written_files *out) MUST_CHECK;
