/* The browser's part in collecting a grant: the link from a tool call, the provider's callback, and
 * the check that the person who came back is the one whose grant it is. */
#pragma once

#include "services/user-verifier/verifier.h"

const struct error *grants_show_link(struct request *req);
const struct error *grants_decide_link(struct request *req);
const struct error *grants_take_callback(struct request *req);
const struct error *grants_verify(struct request *req);

/* Where a user source's own verifier sends the browser once it has confirmed the flow. */
const struct error *grants_continue(struct request *req);

/* {title, scopes}, for a page. */
const cJSON *grants_provider_values(struct arena *arena, const struct provider *provider);
