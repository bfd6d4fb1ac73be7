/* GET /api/reports: the user's reports, newest first, a page at a time. */
#pragma once

#include "common/http/request.h"

const struct error *listing_show(struct request *req);
