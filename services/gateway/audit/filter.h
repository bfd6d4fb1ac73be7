/* Which events a reader asks for. */
#pragma once

#include "services/gateway/gateway.h"

/* Any member but the limit may be missing. */
struct audit_filter {
    const char *user_ids; /* an array, as Postgres writes one */
    const char *tenant;
    const struct endpoint *tenant_owner; /* one of the endpoints that have that tenant */
    const char *endpoint;
    const char *client_id;
    const char *connection_id;
    const char *tool;
    const char *action; /* or what precedes one of its dots */
    const char *outcome;
    const char *request_id;
    const char *first_id;
    const char *end_id; /* the first that is left out */
    int64_t limit;
};

/* Also accepts the parameters in `others`, and refuses any more, so that no typo widens a view. */
const struct error *audit_filter_read(struct request *req, const struct form *query,
                                      const char *const *others,
                                      struct audit_filter *out) MUST_CHECK;

/* Which index serves depends on which filters are given, so each query is planned afresh. */
static inline struct db audit_reading_database(const struct request *req)
{
    struct db db = database_for(req);

    db.scope_name = "plan_cache_mode";
    db.scope_value = "force_custom_plan";
    return db;
}
