/* How pages describe a client. Its name is only its own word. Where its access goes, and who
 * published it, are facts. */
#pragma once

#include "common/json/json.h"

/* From the gateway's {client_id, client_name, client_origin, redirect_uri}. */
const cJSON *client_values(struct arena *arena, const cJSON *details);
