#include "services/gateway/gateway.h"

const struct route explain_routes[] = {{0}};
