/* Keeps workspaces, members and plans in step with what Clerk has said. The newest word on each
 * object is stored, deletions too, so any order and repetition of events ends in the same state.
 * Call these in a transaction that holds directory_lock. */
#pragma once

#include "services/report-api/scope.h"

/* Compared in this order. A deletion has the `updated_at` of the last change before it. */
struct version {
    int64_t updated_at;
    bool is_deletion;
    int64_t sent_at;
};

struct mirror {
    struct directory_db *directory;
    const char *organization_id;
    const char *workspace_id; /* NULL if none follows it: what is said is then only remembered */
    bool billing_changed;
};

struct subscription_item {
    const char *id;
    const char *plan;
    const char *status;
    int64_t period_end; /* these are in milliseconds, as Clerk's times are */
    int64_t listed_at;
};

/* The first event about an organization makes its workspace, whichever event that is. No later one
 * does, so a workspace that an administrator has deleted or detached stays so. */
const struct error *mirror_open(struct directory_db *directory, const char *organization_id,
                                struct mirror *out) MUST_CHECK;

const struct error *mirror_name(const struct mirror *mirror, struct version version,
                                const char *name) MUST_CHECK;
const struct error *mirror_member(const struct mirror *mirror, struct version version,
                                  const char *user_id, const char *role) MUST_CHECK;
const struct error *mirror_item(struct mirror *mirror, struct version version,
                                const struct subscription_item *item) MUST_CHECK;
/* Items that were last listed before this version of the subscription are gone. */
const struct error *mirror_subscription(struct mirror *mirror, struct version version) MUST_CHECK;
/* After the items of an event: chooses the workspace's plan, if the event told anything new. */
const struct error *mirror_choose_plan(const struct mirror *mirror) MUST_CHECK;

/* For a workspace that has just begun to follow an organization: applies what was said before. */
const struct error *mirror_catch_up(struct directory_db *directory,
                                    const char *organization_id) MUST_CHECK;

/* Clerk never uses an id again, so these are final. A workspace loses only its members. */
const struct error *mirror_delete_organization(const struct mirror *mirror) MUST_CHECK;
const struct error *mirror_delete_user(struct directory_db *directory, const char *id) MUST_CHECK;
