/* One brand or answer, from what a user wrote to the columns that are stored. */
#pragma once

#include "common/base/moment.h"
#include "services/report-api/bodies.h"

struct row_rules {
    const struct bodies *bodies;
    enum date_order date_order;
};

/* An error's message is a phrase that names the field. */
const struct error *row_read_brand(const struct row_rules *rules, struct arena *arena,
                                   const cJSON *given, cJSON **out) MUST_CHECK;
const struct error *row_read_answer(const struct row_rules *rules, struct arena *arena,
                                    const cJSON *given, cJSON **out) MUST_CHECK;
