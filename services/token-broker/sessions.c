#include "services/token-broker/sessions.h"

const struct error *sessions_init(struct arena *arena, struct broker *broker)
{
    const struct config *config = broker->config;
    struct http_client *http;
    size_t count = 0;

    TRY(http_client_new(arena, &http));
    TRY(documents_init(arena, http, &broker->documents));
    while (config->providers[count].name)
        count++;
    broker->guarded_http = ARENA_ARRAY(arena, struct http_client *, count + 1);
    if (!broker->guarded_http)
        return &error_no_memory;
    for (size_t i = 0; i < count; i++) {
        const struct backend *backend = config->providers[i].backend;

        if (backend)
            TRY(http_client_new_for_upstream(arena, backend->upstream->private_networks,
                                             &broker->guarded_http[i]));
    }
    return NULL;
}

const struct error *sessions_begin(const struct broker *broker, struct arena *arena,
                                   const struct provider *provider, struct oauth_session *out)
{
    /* An MCP server's provider has its endpoints pinned, so this fetches nothing for it. */
    TRY(oauth_begin(&broker->documents, arena, &provider->client, out));
    if (provider->backend)
        out->http = broker->guarded_http[broker_index_of(broker, provider)];
    return NULL;
}
