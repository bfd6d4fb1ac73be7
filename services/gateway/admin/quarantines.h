/* What upstreams have changed since it was locked: see upstream/quarantine.h. */
#pragma once

#include "services/gateway/admin/action.h"

const struct error *admin_list_quarantines(struct request *req);
const struct error *admin_release_quarantine(struct request *req);
const struct error *admin_release_backend(struct request *req);
