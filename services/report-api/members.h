/* Changes to who belongs where, for the admin API and for webhooks. */
#pragma once

#include "services/report-api/scope.h"

const struct error *members_enroll(struct directory_db *directory, const char *user_id) MUST_CHECK;

/* Enrolls the user if need be. A NULL role keeps theirs, or is "member". `role_now` may be NULL. */
const struct error *members_put(struct directory_db *directory, const char *workspace_id,
                                const char *user_id, const char *role,
                                const char **role_now) MUST_CHECK;

/* Both give `if_none`, which may be NULL, when there was nothing to remove. */
const struct error *members_remove(struct directory_db *directory, const char *workspace_id,
                                   const char *user_id, const struct error *if_none) MUST_CHECK;
const struct error *members_remove_user(struct directory_db *directory, const char *user_id,
                                        const struct error *if_none) MUST_CHECK;
