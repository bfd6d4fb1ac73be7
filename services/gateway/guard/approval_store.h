/* Approvals in Postgres. One that has expired, or whose connection has ended, is as good as gone.
 */
#pragma once

#include "services/gateway/tools/call.h"

enum approval_state {
    APPROVAL_NONE,
    APPROVAL_PENDING,
    APPROVAL_APPROVED,
    APPROVAL_DENIED,
};

struct approval {
    const char *id;
    enum approval_state state;
};

/* An approval with what its page and its audit events need. */
struct approval_record {
    struct approval approval;
    struct caller caller; /* the endpoint, the connection, and its user, tenant and client */
    const char *client_name;
    const char *backend;
    const char *tool;
    const cJSON *call; /* see approval_describe; NULL once it is decided */
};

extern const struct error error_approval_expired;

const char *approval_state_name(enum approval_state state);
const char *approval_url(struct arena *arena, const struct config *config, const char *id);

const struct error *approval_store_find(struct db *db, const struct call *call,
                                        const char *fingerprint, struct approval *out) MUST_CHECK;

/* These three go in one transaction. The first makes a connection's requests take turns, and fails
 * with error_invalid_token if it has ended. */
const struct error *approval_store_lock(struct db *db, const struct call *call) MUST_CHECK;
const struct error *approval_store_count_pending(struct db *db, const struct call *call,
                                                 int64_t *out) MUST_CHECK;
const struct error *approval_store_add(struct db *db, const struct call *call,
                                       const char *fingerprint, const cJSON *description,
                                       struct approval *out) MUST_CHECK;

/* Notes that the agent is being told of a denial, and says whether it had been before. */
const struct error *approval_store_tell(struct db *db, const char *id, bool *knew) MUST_CHECK;

/* Of any number of calls that try, all but one get `if_gone`. */
const struct error *approval_store_spend(struct db *db, const struct call *call,
                                         const struct error *if_gone) MUST_CHECK;
/* Undoes that, for as long as the person has to answer an upstream. */
const struct error *approval_store_restore(struct db *db, const struct call *call,
                                           const char *fingerprint) MUST_CHECK;

/* Both fail with error_approval_expired: the second also if it would change nothing. A denial can
 * take back an approval that is not spent yet, but is itself final. */
const struct error *approval_store_read(struct request *req, const char *id,
                                        struct approval_record *out) MUST_CHECK;
const struct error *approval_store_decide(struct request *req, struct db *db, const char *id,
                                          enum approval_state state) MUST_CHECK;
