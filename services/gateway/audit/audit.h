/* The audit log: rows in Postgres, and lines on standard output. See docs/audit.md. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

/* Any member but the first two may be missing. */
struct audit_event {
    const char *action;  /* tool.call, user.sign_in, consent.give, admin.user.erase, ... */
    const char *outcome; /* OK, or an error's code */
    const char *actor;   /* agent, user, admin or system */
    const char *user_id;
    const char *tenant;
    const char *client_id;
    const char *connection_id;
    const struct endpoint *endpoint; /* it also says whose tenant that is */
    const char *issuer;              /* these two say so where there is no endpoint */
    const char *tenant_kind;
    const char *backend;
    const char *tool;
    int64_t duration_us;
    const cJSON *arguments;
    const cJSON *detail; /* an object, without secrets */
};

const struct error *audit_start(struct service *service, struct arena *arena,
                                struct gateway *gateway);

/* With what the caller says filled in. */
struct audit_event audit_event_of(const struct caller *caller, const char *action,
                                  const char *outcome);

/* Stores it with the next batch. */
void audit_note(struct request *req, struct audit_event event);

/* The same for an event that can be caused at will. Only so many a minute are kept for one
 * `source`, such as an address or a connection, and only so many in all if it is a stranger's. */
void audit_note_limited(struct request *req, const char *source, struct audit_event event);

/* For a request that is about to send a browser to an error page, whose reference then finds this.
 */
void audit_note_error_page(struct request *req, const struct error *error);

/* Stores it now, in `db`'s transaction if it has one. */
const struct error *audit_write(struct request *req, struct db *db,
                                struct audit_event event) MUST_CHECK;

/* The same for a background task. */
const struct error *audit_write_for_task(const struct gateway *gateway, struct db *db,
                                         struct audit_event event) MUST_CHECK;

/* Records that a call is about to be sent. */
const struct error *audit_call_intent(struct call *call, struct db *db) MUST_CHECK;

/* After every call, whatever its outcome. */
void audit_call_end(struct call *call, const struct error *error, int64_t elapsed_us);

/* A user's newest writes, their own and admins' newest decisions, and the newest of the rest:
 * `limit` of each, so that no kind hides another. Each has time, action, outcome, actor, tenant,
 * connection_id, tool and detail, and as `arguments` the start of their text. */
const struct error *audit_recent(struct request *req, const char *user_id, int limit,
                                 const cJSON **out) MUST_CHECK;

/* Takes what identifies the user out of their events, in `db`'s transaction. */
const struct error *audit_erase_user(struct db *db, const char *user_id) MUST_CHECK;
