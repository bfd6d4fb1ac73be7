/* The verifier's side of an authorization. It knows who is at the browser and what they chose. */
#pragma once

#include "common/http/request.h"

/* {id} -> {endpoint, client_id, client_name, client_origin, redirect_uri, may_write} */
const struct error *consent_show(struct request *req);

/* These three take {id, user_id, claims, signed_in_at_ms}. */

/* -> {only_read}, or a refusal if this person may not connect this client. */
const struct error *consent_admit(struct request *req);
/* -> {tenants: [{id, label?, is_closed?, only_read?}]} */
const struct error *consent_list_tenants(struct request *req);
/* And {tenant?, read_only?} -> {} */
const struct error *consent_approve(struct request *req);

/* {id, user_id} -> {redirect_to}. Either can be done once, and ends the request. The code appears
 * nowhere but in the reply of consent_complete. */
const struct error *consent_deny(struct request *req);
const struct error *consent_complete(struct request *req);
