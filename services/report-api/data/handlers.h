/* The routes for a workspace's brands and answers. Their principal is its tenant_db. */
#pragma once

#include "common/http/request.h"

const struct error *data_load(struct request *req);
const struct error *data_list_engines(struct request *req);
const struct error *data_list_brands(struct request *req);
const struct error *data_delete_brand(struct request *req);

/* These can take minutes, so they are for administrators alone. */
const struct error *data_stage(struct request *req);
const struct error *data_commit(struct request *req);
const struct error *data_discard(struct request *req);
const struct error *data_delete_answers(struct request *req);
