/* Pages of events. Each function first stores what this replica has noted. */
#pragma once

#include "services/gateway/audit/filter.h"

struct audit_page {
    cJSON *events;
    const char *next_cursor;
};

/* The last page has no cursor. */
const struct error *audit_list(struct request *req, const struct audit_filter *filter,
                               bool oldest_first, const char *cursor,
                               struct audit_page *out) MUST_CHECK;

/* What was stored or completed since the page that gave `cursor`; without one, nothing. Every page
 * has a cursor. */
const struct error *audit_follow(struct request *req, const struct audit_filter *filter,
                                 const char *cursor, struct audit_page *out) MUST_CHECK;
