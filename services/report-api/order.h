/* A request for a report, checked at the edge. */
#pragma once

#include "common/http/request.h"

struct order {
    const char *workspace_id;
    const char *topic; /* trimmed */
    const char *report_type;
    const char *date_from; /* this and the next two may be NULL */
    const char *date_to;
    const char *idempotency_key;
    const char *request_id;
    const char *trace_id; /* may be NULL */
};

const struct error *order_read(struct request *req, struct order *out) MUST_CHECK;
