/* Client ID metadata documents that describe us, as the client of an MCP server. */
#pragma once

#include "common/http/request.h"

const struct error *own_clients_show(struct request *req);
