/* Finding, revoking and erasing users. A switch suspends one. */
#pragma once

#include "common/http/request.h"

const struct error *admin_list_users(struct request *req);
const struct error *admin_show_user(struct request *req);
const struct error *admin_revoke_user(struct request *req);
const struct error *admin_erase_user(struct request *req);
