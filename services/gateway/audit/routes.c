#include "services/gateway/gateway.h"

const struct route audit_routes[] = {{0}};
