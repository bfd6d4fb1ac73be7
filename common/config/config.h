/* tenantgate.yaml as typed values. docs/configuration.md describes each key. */
#pragma once

#include "common/config/document.h"
#include "common/oidc/client.h"

#define DEFAULT_ENDPOINT "default"

struct user_source {
    const char *name;
    struct oauth_client client;
    const char *subject_claim;
};

struct provider {
    const char *name;
    const char *title;
    struct oauth_client client;
    const struct user_source *tied_to; /* may be NULL */
    const char *subject_claim;
    int recheck_seconds;
};

struct backend {
    const char *name;
    const char *url;                 /* without a trailing slash */
    const struct provider *provider; /* either this, */
    const char *secret_header;       /* or these two, or neither */
    struct secret secret;
    const char *const *error_fields;
};

struct endpoint {
    const char *name;
    const char *url;
    const struct user_source *source;
    const char *tenant_claim;          /* may be NULL */
    const char *instructions;          /* may be NULL */
    const char *const *tools;          /* "backend/pattern" */
    const struct provider **providers; /* of its backends; ends with NULL */
};

struct listed_client {
    const char *id;
    const char *name;
    const char *const *redirect_uris;
    struct secret secret; /* this and the next may be missing */
    const char *jwks_uri;
    const cJSON *written; /* for errors */
};

struct rate_limit {
    const char *per;
    int calls;
    int seconds;
};

/* Each array ends with an entry whose first member is NULL. */
struct config {
    struct config_document document;
    const char *name;
    const char *public_url; /* an origin, without a trailing slash */
    struct networks trusted_proxies;
    struct {
        const char *logo_url, *privacy_url, *terms_url, *support_url;
    } branding;

    const struct user_source *sources;
    const struct provider *providers;
    const struct backend *backends;
    const struct endpoint *endpoints;
    const struct listed_client *clients;
    const struct rate_limit *rate_limits;

    struct {
        bool dynamic_registration;
        bool metadata_documents;
        const char *const *redirect_schemes;
        struct networks private_networks;
    } oauth;
    struct {
        const char *const *allowed_origins;
        const char *const *tolerate_version_mismatch;
    } mcp;
    struct {
        int access_token, refresh_grace, connection_idle, connection_max;
        int code, flow, session, registration;
    } seconds;
    struct {
        int request_bytes, form_bytes, json_depth;
        int call_seconds;
        int backend_reply_bytes, backend_seconds, backend_connect_seconds, link_wait_seconds;
        int tasks_per_connection;
        int anonymous_per_address, anonymous_total;
    } limits;
};

/* Each service gets only its own secrets. For the lock, whatever differs between environments may
 * be unset, and is then NULL. */
enum config_reader {
    CONFIG_FOR_GATEWAY,
    CONFIG_FOR_BROKER,
    CONFIG_FOR_VERIFIER,
    CONFIG_FOR_LOCK,
};

/* A NULL path means the one in TENANTGATE_CONFIG. */
const struct error *config_load(struct arena *arena, const char *path, enum config_reader reader,
                                const struct config **out) MUST_CHECK;

/* NULL if there is none of that name. */
const struct user_source *config_source(const struct config *config, const char *name);
const struct provider *config_provider(const struct config *config, const char *name);
const struct backend *config_backend(const struct config *config, const char *name);
const struct endpoint *config_endpoint(const struct config *config, const char *name);
const struct listed_client *config_client(const struct config *config, const char *id);
