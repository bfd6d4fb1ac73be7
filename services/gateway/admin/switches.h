/* Kill switches, which are also how a user or a connection is suspended. */
#pragma once

#include "services/gateway/admin/action.h"

const struct error *admin_list_switches(struct request *req);
const struct error *admin_set_switch(struct request *req);
const struct error *admin_lift_switch(struct request *req);

/* Within the action's transaction, and audited there. */
const struct error *switches_suspend_user(struct action *action, const char *user_id,
                                          const char *reason) MUST_CHECK;
