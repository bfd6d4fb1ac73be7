#include "services/gateway/gateway.h"

const struct route account_routes[] = {{0}};
