/* tenantgate.yaml as typed values. docs/configuration.md describes each key. */
#pragma once

#include "common/config/document.h"
#include "common/config/field.h"
#include "common/config/providers.h"

#define DEFAULT_ENDPOINT "default"

enum bind_place {
    BIND_HOST,
    BIND_PATH,
    BIND_QUERY,
    BIND_HEADER,
    BIND_BODY,
};

/* A part of a backend's requests that is filled from the caller's identity. */
struct bind {
    const char *name;
    enum bind_place place;
    const char *field;    /* see field.h */
    const cJSON *written; /* for errors */
};

enum suspicion {
    SUSPICION_OFF,
    SUSPICION_FLAG,
    SUSPICION_BLOCK,
};

/* What is done to a backend's replies before a model reads them. */
struct cleaning {
    bool hidden_text;
    bool credentials;
    enum suspicion injection;
    enum suspicion image_urls;
    const char *const *image_hosts; /* patterns for hosts whose images are never suspect */
};

/* The settings of a backend that is an MCP server. */
struct upstream {
    struct secret whole_url; /* with any query, which may hold a key. The backend's url has none */
    bool trusts_hints;
    bool allows_sampling;
    bool shares_instructions;
    bool uses_oauth; /* so the backend's provider is its own, and the lock says where that is */
    int recheck_seconds;
    const char *const *accepted;      /* the pins of definitions that pass despite the scan */
    struct networks private_networks; /* where the URLs that it supplies may lead, too */
};

struct backend {
    const char *name;
    const char *title;               /* what people are told that it is called */
    const char *prefix;              /* of its names; "" for none */
    const struct upstream *upstream; /* NULL for an API */
    /* An API's has no trailing slash, and may hold a {name} of a host bind. */
    const char *url;
    const char *const *hosts; /* patterns for the hosts that binds may make; else NULL */
    const struct bind *binds; /* ends with a NULL name */
    struct {
        const char *path; /* NULL if the backend has no profile */
        const char *url;  /* the base for that path, if has_own_url */
        bool has_own_url;
        int cache_seconds;
    } profile;

    /* At most one of these three. */
    const struct provider *provider;
    struct secret secret;
    struct {
        const char *audience;
        int seconds; /* 0 if it takes no assertions */
    } assertion;
    const char *credential_header; /* for a secret or an assertion; else NULL */

    const char *const *error_fields;
    bool is_untrusted;
    struct cleaning cleaning;
    struct {
        int seconds;
        int concurrent_calls; /* 0 leaves it to the gateway */
        int breaker_failures; /* 0 for no breaker */
        int breaker_seconds;
    } limits;
};

/* A tool is selected if it fits every member that is not NULL. */
struct tool_selector {
    const struct backend *backend;
    const char *name; /* a pattern */
    const char *tag;
    const char *method;
    const char *risk;
    const cJSON *written; /* for errors */
};

/* Where a profile lists the tenants that a user may choose from. All but the first are paths. */
struct tenant_picker {
    const struct backend *backend; /* NULL if the endpoint has no picker */
    const char *list;              /* NULL if the profile itself is the list */
    const char *id;
    const char *name;
};

struct endpoint {
    const char *name;
    const char *url;
    const struct user_source *source;
    const char *tenant_claim; /* may be NULL */
    struct tenant_picker picker;
    /* What names its tenants, since org_id 7 is not team_id 7; "" if it has none. */
    const char *tenant_kind;
    const char *instructions;          /* may be NULL */
    const struct tool_selector *tools; /* ends with a NULL backend */
    /* Likewise, or NULL. Each has only a backend and a name, which for a resource is its URI. */
    const struct tool_selector *prompts, *resources;
    struct {
        bool is_on;
        const char *const *pinned; /* patterns for the names of tools that stay listed */
    } search;
    const struct provider *tie;        /* its tied_provider; may be NULL */
    const struct provider **providers; /* that, and those of its backends; ends with NULL */
    const cJSON *written;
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
    const char *public_url;  /* an origin, without a trailing slash */
    const cJSON *well_known; /* the text to serve under each name; may be NULL */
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
    const struct rules *rules;    /* see rules.h */
    const struct hooks *hooks;    /* see hooks.h */
    const char *const *lock_keys; /* public keys, one of which must have signed it; may be NULL */

    /* Each list of selectors may be NULL. */
    struct {
        const struct tool_selector *required, *waived;
        int seconds, after_untrusted_seconds, pending_per_connection;
    } approvals;
    struct {
        int concurrent_calls;
        int loop_calls, loop_seconds;
        const struct tool_selector *polling;
        int suspend_violations, suspend_seconds;
    } watching;
    struct {
        const char *arguments; /* digest, redacted or full */
        int retention_days, buffer_bytes;
        bool log;
    } audit;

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
        int result_characters, call_seconds;
        int backend_reply_bytes, backend_seconds, backend_connect_seconds, link_wait_seconds;
        int input_seconds, stream_seconds, streams_per_user;
        int connections_per_user, tasks_per_connection;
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

/* A NULL path means the one in TENANTGATE_CONFIG. For a service, if a backend has auth.oauth, this
 * reads the lock too. */
const struct error *config_load(struct arena *arena, const char *path, enum config_reader reader,
                                const struct config **out) MUST_CHECK;

/* NULL if there is none of that name. */
const struct user_source *config_source(const struct config *config, const char *name);
const struct provider *config_provider(const struct config *config, const char *name);
const struct backend *config_backend(const struct config *config, const char *name);
const struct endpoint *config_endpoint(const struct config *config, const char *name);
const struct listed_client *config_client(const struct config *config, const char *id);

/* How a backend's own provider describes its client to the server (RFC 7591, section 2). */
cJSON *provider_client_metadata(struct arena *arena, const struct config *config,
                                const struct provider *provider);

/* Whether a token for the resource (RFC 8707) may go to the URL, which must be it or under it. */
bool resource_covers(struct arena *arena, const char *resource, const char *url);

/* Whether it lists any tool, prompt or resource of the backend. */
bool endpoint_exposes(const struct endpoint *endpoint, const struct backend *backend);
/* Whether it does that, or has its tenants picked from the backend's profile. */
bool endpoint_uses(const struct endpoint *endpoint, const struct backend *backend);
/* Whether a tenant's id means the same tenant on both. */
bool endpoints_share_tenants(const struct endpoint *a, const struct endpoint *b);

/* Whether its credential says who is calling. */
bool backend_knows_caller(const struct backend *backend);
/* Whether its requests differ by who is calling, through its credential or through binds. */
bool backend_is_per_user(const struct backend *backend);
bool backend_binds(const struct backend *backend, enum field_kind kind);

/* Whether the address of the backend's profile is made with this bind. */
bool backend_profile_needs(const struct backend *backend, const struct bind *bind);
