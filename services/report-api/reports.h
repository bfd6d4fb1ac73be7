/* The routes for one report. Their principal is a user_db. */
#pragma once

#include "common/http/request.h"

const struct error *reports_start(struct request *req);
const struct error *reports_show_status(struct request *req);
const struct error *reports_show_result(struct request *req);
const struct error *reports_show_csv(struct request *req);
const struct error *reports_cancel(struct request *req);
