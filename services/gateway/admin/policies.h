/* What each tenant lets agents do. */
#pragma once

#include "common/http/request.h"

const struct error *admin_list_policies(struct request *req);
const struct error *admin_show_policy(struct request *req);
const struct error *admin_change_policy(struct request *req);
const struct error *admin_reset_policy(struct request *req);
