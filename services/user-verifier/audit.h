/* Our events, which enter the audit log at the gateway. A page never fails for want of that. */
#pragma once

#include "services/user-verifier/verifier.h"

/* Any member but the first may be missing. The user is that of the session that was read last. */
struct audit_attempt {
    const char *action;
    const struct endpoint *endpoint;
    const char *tenant; /* only once it is known to be this user's */
    const char *provider;
    const char *source;
    const char *reason; /* where an error's code says too little */
};

/* Says what the request is trying to do, for the next report. */
void audit_attempt(struct request *req, struct audit_attempt attempt);

/* `outcome` is OK or a code. */
void audit_report(struct request *req, const char *outcome);

/* For an error page, whose reference then finds it. With no attempt, it is a page.error. */
void audit_report_error(struct request *req, const struct error *error);

/* From the broker's account of a flow: {outcome, tenant, provider}. */
void audit_report_grant(struct request *req, const struct endpoint *endpoint, const cJSON *ended);
