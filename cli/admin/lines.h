/* Reads a text file of any size a line at a time, as UTF-8. It takes UTF-16 with a byte order mark
 * too, which is what `>` writes in Windows PowerShell, and any of the three line endings. */
#pragma once

#include <stdio.h>

#include "common/base/buf.h"
#include "common/base/error.h"

#define LINE_MAX_BYTES (2 * MIB)

struct lines {
    FILE *file;
    int64_t size; /* 0 if it is not known, as for a pipe */
    int64_t bytes_read;
    int64_t number; /* of the last line */
    bool has_ended;

    int encoding;
    bool after_cr;
};

/* "-" is standard input. The arena closes the file. */
const struct error *lines_open(struct arena *arena, const char *path, struct lines *out) MUST_CHECK;

/* Adds the next line to `out`, ending in \n. */
const struct error *lines_read(struct lines *lines, struct buf *out) MUST_CHECK;
