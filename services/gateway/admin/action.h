/* One request to the admin API, and what its routes have in common. */
#pragma once

#include "services/gateway/audit/audit.h"

#define ACTOR_HEADER "Tenantgate-Actor"

struct action {
    struct request *req;
    struct arena *arena;
    struct db db;
    struct form query;
    const cJSON *body;   /* of a PUT */
    const char *actor;   /* the person whom the caller says that it acts for; may be NULL */
    const char *user_id; /* for a route whose steps must all be about the same user */
};

typedef const struct error *action_step(struct action *action);

/* `query` and `body` list the names that each may have. */
const struct error *action_open(struct request *req, const char *const *query,
                                const char *const *body, struct action *out) MUST_CHECK;

/* Runs the step in one transaction. Once this returns, its change holds on this replica. */
const struct error *action_commit(struct action *action, action_step *step) MUST_CHECK;

/* Stores the event as an admin's success, with `detail` (which may be NULL) and the actor. */
const struct error *action_audit(struct action *action, struct audit_event event,
                                 cJSON *detail) MUST_CHECK;

/* The render_error of a route that changes something: it audits the refusal too. */
void action_refuse(struct request *req, const struct error *error);

/* A part of the path, decoded. */
const struct error *action_param(struct action *action, const char *name,
                                 const char **out) MUST_CHECK;

/* A 404 that, unlike the router's, says what is missing. */
const struct error *action_no_such(struct action *action, const char *what) NEVER_NULL;
