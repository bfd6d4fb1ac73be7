#include "cli/admin.h"

const struct admin_api gateway_admin_api = {"TENANTGATE_GATEWAY_URL", "TENANTGATE_ADMIN_KEY"};

const struct command admin_commands[] = {{0}};
