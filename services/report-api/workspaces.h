/* Who may use which workspace, in which role, and what its plan allows. Nothing here is cached, so
 * a removal or a downgrade holds from the next call. */
#pragma once

#include "common/json/json.h"
#include "services/report-api/scope.h"

extern const struct error error_workspace_denied;
/* For an administrator, from whom nothing is hidden. */
extern const struct error error_no_workspace;

/* Each may do all that the ones before it may. */
enum role {
    ROLE_VIEWER,
    ROLE_MEMBER,
    ROLE_ADMIN,
};

struct workspace {
    struct tenant_db tenant;
    enum role role;
    const char *plan;
    const char *report_types; /* separated by spaces */
    int64_t max_active_jobs;
    int64_t monthly_quota; /* INT64_MAX for none */
};

const struct error *user_check_enrolled(struct user_db *user) MUST_CHECK;

/* [{workspace_id, name, tier, role}] */
const struct error *workspaces_list(struct user_db *user, const cJSON **out) MUST_CHECK;

/* Someone else's workspace looks exactly like one that does not exist. */
const struct error *workspace_enter(struct user_db *user, const char *id,
                                    struct workspace *out) MUST_CHECK;
const struct error *workspace_enter_as_administrator(struct directory_db *directory, const char *id,
                                                     struct tenant_db *out) MUST_CHECK;

/* `action` completes "cannot ...". */
const struct error *workspace_check_role(const struct workspace *workspace, enum role needed,
                                         const char *action) MUST_CHECK;

/* Whether its plan includes this type of report, and the error for one that does not. */
bool workspace_has_type(const struct workspace *workspace, const char *report_type);
const struct error *workspace_refuse_plan(const struct workspace *workspace,
                                          const char *report_type) NEVER_NULL;
