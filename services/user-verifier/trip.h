/* What follows consent: collecting each missing grant of a tied provider, so that the first tool
 * call works, and then going back to the client. */
#pragma once

#include "services/user-verifier/session.h"

struct trip {
    const struct session *session;
    const struct endpoint *endpoint;
    const char *tenant;
    const char *authorization; /* the gateway's request; NULL when a link is being followed */
};

/* Marks a consent page's URL after a visit to the provider, so that a refusal starts no loop. */
#define TRIP_RETURNED "returned"

/* A picker's profile may need a grant, which must then be collected before consent. The client
 * gains nothing by it: only a connection can use a grant. */
const struct error *trip_prepare_picker(struct request *req, const struct trip *trip,
                                        bool *redirected) MUST_CHECK;

/* Goes on from the provider after `done`, or from the first if that is NULL. */
const struct error *trip_continue(struct request *req, const struct trip *trip, const char *done);

/* Sends the browser to one provider. */
const struct error *trip_visit_provider(struct request *req, const struct trip *trip,
                                        const struct provider *provider);

/* Ends the authorization, with a code or without, and sends the browser to the client. */
const struct error *trip_return_to_client(struct request *req, const struct trip *trip,
                                          bool allowed);

/* The endpoint that a reply from the gateway or the broker names. */
const struct error *trip_endpoint(struct request *req, const cJSON *reply,
                                  const struct endpoint **out) MUST_CHECK;

const char *trip_consent_path(struct request *req, const char *authorization);
