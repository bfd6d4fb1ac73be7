#include "common/http/client.h"

#include "common/base/pool.h"
#include "common/http/transfer.h"

#define MAX_IDLE_HANDLES 32
#define MAX_GUARDED_CALLS 32

#define HTTP_ERROR(message) ERROR_KIND(503, "temporarily_unavailable", message)
const struct error error_http_failed =
    HTTP_ERROR("A server that we depend on could not be reached.");
const struct error error_http_timeout =
    HTTP_ERROR("A server that we depend on did not answer in time.");
const struct error error_http_too_large = HTTP_ERROR("A server's reply was too large.");
const struct error error_http_forbidden = HTTP_ERROR("The address is not on the public internet.");

static void handle_destroy(void *handle)
{
    curl_easy_cleanup(handle);
}

static void driver_destroy(void *driver)
{
    curl_multi_cleanup(driver);
}

static const struct error *client_new(struct arena *arena, struct http_client settings,
                                      struct http_client **out)
{
    struct http_client *client = ARENA_NEW(arena, struct http_client);

    TRY(trust_from_env(arena, &settings.trust));
    settings.handles = pool_new(arena, settings.guarded ? MAX_GUARDED_CALLS : SIZE_MAX,
                                MAX_IDLE_HANDLES, handle_destroy);
    settings.drivers = pool_new(arena, SIZE_MAX, MAX_IDLE_HANDLES, driver_destroy);
    if (!client || !settings.handles || !settings.drivers ||
        curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return &error_no_memory;
    *client = settings;
    *out = client;
    return NULL;
}

const struct error *http_client_new(struct arena *arena, struct http_client **out)
{
    return client_new(arena, (struct http_client){0}, out);
}

const struct error *http_client_new_guarded(struct arena *arena, struct networks also_allowed,
                                            struct http_client **out)
{
    struct http_client settings = {
        .guarded = true, .https_only = true, .also_allowed = also_allowed};

    return client_new(arena, settings, out);
}

const struct error *http_client_new_for_upstream(struct arena *arena, struct networks also_allowed,
                                                 struct http_client **out)
{
    return client_new(arena, (struct http_client){.guarded = true, .also_allowed = also_allowed},
                      out);
}

struct secret http_bearer(struct arena *arena, struct secret token)
{
    return (struct secret){TEXT_JOIN(arena, "Bearer ", str_of(token.reveal).data)};
}

const struct error *http_send(struct http_client *client, struct arena *arena,
                              const struct http_call *call, struct http_reply *out)
{
    CURLcode code = CURLE_FAILED_INIT;
    struct transfer transfer;
    void *handle;

    *out = (struct http_reply){.body = str_of(""), .media_type = ""};
    TRY(transfer_init(client, arena, call, &transfer));
    if (!pool_take(client->handles, 0, &handle))
        return error_because(arena, &error_http_failed, "%d calls are under way",
                             MAX_GUARDED_CALLS);
    if (!handle)
        handle = curl_easy_init();
    if (handle && call->timeout_ms > 0 && transfer_prepare(&transfer, handle, client->handles) &&
        curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)call->timeout_ms) == CURLE_OK) {
        code = curl_easy_perform(handle);
        transfer_read_reply(&transfer, handle, out);
    }
    if (handle)
        curl_easy_reset(handle);
    pool_give(client->handles, handle);
    return transfer_explain(&transfer, code);
}
