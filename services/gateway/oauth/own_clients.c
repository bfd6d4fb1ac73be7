#include "services/gateway/oauth/own_clients.h"

#include "services/gateway/gateway.h"

const struct error *own_clients_show(struct request *req)
{
    const struct config *config = config_of(req);
    const struct provider *provider = config_provider(config, request_param(req, "provider"));

    if (!provider || !provider->has_client_document)
        return &error_not_found;
    return respond_json(req, 200, provider_client_metadata(req->arena, config, provider));
}
