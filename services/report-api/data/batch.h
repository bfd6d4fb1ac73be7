/* A request's brands and answers, checked and put in the form in which they are stored. */
#pragma once

#include "common/http/request.h"

#define BATCH_MAX_BYTES (4 * MIB)

/* Each row has a `position`: its line, or its number in the batch. */
struct batch {
    cJSON *brands;
    cJSON *answers;
    int64_t rows;
};

/* Takes {"brands": [...], "answers": [...]}, or JSON Lines that are numbered from the query's
 * `first_line`. The first bad row is refused by its place. */
const struct error *batch_read(struct request *req, struct batch *out) MUST_CHECK;
