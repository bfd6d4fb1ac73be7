/* /admin/plans */
#pragma once

#include "common/http/request.h"

const struct error *admin_list_plans(struct request *req);
const struct error *admin_put_plan(struct request *req);
const struct error *admin_delete_plan(struct request *req);
