#include "services/gateway/gateway.h"

const struct route approval_routes[] = {{0}};
