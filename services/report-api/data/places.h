/* Work on a workspace's data holds a database connection for long, and reports need the rest. So
 * only a little runs at once. Customers and administrators have places of their own, and no
 * workspace can take all of the customers'. */
#pragma once

#include "services/report-api/scope.h"

/* Refuses with a 429 if there is none. Otherwise place_give_back must follow. */
const struct error *place_take(const struct tenant_db *tenant) MUST_CHECK;
void place_give_back(const struct tenant_db *tenant);
