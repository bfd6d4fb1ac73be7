/* A workspace's members, /admin/staff and /admin/users. */
#pragma once

#include "common/http/request.h"

const struct error *admin_list_members(struct request *req);
const struct error *admin_put_member(struct request *req);
const struct error *admin_delete_member(struct request *req);

const struct error *admin_list_staff(struct request *req);
const struct error *admin_put_staff(struct request *req);
const struct error *admin_delete_staff(struct request *req);

const struct error *admin_delete_user(struct request *req);
