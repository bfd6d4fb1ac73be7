/* /admin/workspaces */
#pragma once

#include "common/http/request.h"

const struct error *admin_list_workspaces(struct request *req);
const struct error *admin_show_workspace(struct request *req);
const struct error *admin_put_workspace(struct request *req);
const struct error *admin_delete_workspace(struct request *req);
