#include "common/service/service.h"
#include "services/user-verifier/app_api.h"
#include "services/user-verifier/app_keys.h"
#include "services/user-verifier/confirmation.h"
#include "services/user-verifier/signin.h"
#include "services/user-verifier/verifier.h"

#define THREADS_PER_WAIT 4

static const struct error *setup(struct service *service, struct arena *arena)
{
    static struct verifier verifier;
    struct http_client *http;

    TRY(config_load(arena, NULL, CONFIG_FOR_VERIFIER, &verifier.config));
    TRY(keyring_from_env(arena, "TENANTGATE_COOKIE_KEYS", &verifier.cookie_keys));
    TRY(app_keys_read(arena, verifier.config, &verifier.app_keys));
    TRY(http_client_new(arena, &http));
    TRY(documents_init(arena, http, &verifier.documents));
    TRY(peer_from_env(arena, http, "TENANTGATE_GATEWAY_URL", "TENANTGATE_VERIFIER_TO_GATEWAY_KEY",
                      &verifier.gateway));
    TRY(peer_from_env(arena, http, "TENANTGATE_BROKER_URL", "TENANTGATE_VERIFIER_TO_BROKER_KEY",
                      &verifier.broker));
    for (const struct user_source *source = verifier.config->sources; source->name; source++) {
        signin_declare_metrics(source);
        app_api_declare_metrics(source);
    }
    confirmation_declare_metrics();
    TRY(service_listen_public(
        service, (struct listener){
                     .routes = router_join(
                         arena, ROUTES(verifier_routes, approval_page_routes, account_page_routes)),
                     .app = &verifier,
                     .render_error = verifier_render_error,
                 }));
    verifier.wait_places = service_public_threads(service) / THREADS_PER_WAIT;
    return NULL;
}

int main(int argc, char **argv)
{
    return service_main("user-verifier", setup, argc, argv);
}
