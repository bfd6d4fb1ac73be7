#include "services/gateway/gateway.h"

const struct route admin_routes[] = {{0}};

const struct error *admin_only(struct request *req)
{
    return gateway_of(req)->admin_key ? peer_guard(req, gateway_of(req)->admin_key)
                                      : &error_not_found;
}
