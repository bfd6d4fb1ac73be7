/* How this API replies. */
#pragma once

#include "common/http/request.h"

#define POLL_AFTER_SECONDS 2

extern const struct error error_conflict; /* 409 */

/* These return NULL, so that a handler can end with one. */
const struct error *reply_json(struct request *req, int status, const cJSON *body);
const struct error *reply_text(struct request *req, const char *media_type, const char *body);
const struct error *reply_done(struct request *req);

/* {"error": {"code", "message"}}, with this API's codes. A failure of ours says nothing more. */
void reply_error(struct request *req, const struct error *error);
