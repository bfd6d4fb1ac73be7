#pragma once

#include "common/http/request.h"

/* {issuer, subject_claim, subject, email?, name?} -> {user_id, signed_in_at_ms} */
const struct error *users_sign_in(struct request *req);

/* As peer_read, for a request about a user. `required` must name user_id. */
const struct error *users_read_request(struct request *req, const char *const *required,
                                       const cJSON **body, const char **user_id) MUST_CHECK;
