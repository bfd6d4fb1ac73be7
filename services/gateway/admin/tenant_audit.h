#pragma once

#include "common/http/request.h"

/* One tenant's events, cut down to what the company may show to that tenant. */
const struct error *admin_list_tenant_events(struct request *req);
