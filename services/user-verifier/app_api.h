/* What a user source's own verifier, the company's app, calls from its server. The shapes are those
 * of Arcade's auth API, but no reply holds a token. See docs/own-verifier.md. */
#pragma once

#include "services/user-verifier/verifier.h"

/* {flow_id, user_id} -> {auth_id, next_uri} */
const struct error *app_api_confirm_user(struct request *req);

/* ?id=&wait= -> {id, status, user_id, provider_id, scopes, failure?} */
const struct error *app_api_show_status(struct request *req);

/* {code, error, msg} */
void app_api_render_error(struct request *req, const struct error *error);

void app_api_declare_metrics(const struct user_source *source);
