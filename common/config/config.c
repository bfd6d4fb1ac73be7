#include "common/config/config.h"

#include "common/base/env.h"
#include "common/config/sections.h"

static const char *const default_schemes[] = {"cursor", "vscode", "vscode-insiders", NULL};
static const char *const default_origins[] = {"https://claude.ai", "https://claude.com",
                                              "https://chatgpt.com", NULL};
static const char *const default_tolerated[] = {"https://claude.ai/oauth/mcp-oauth-client-metadata",
                                                NULL};

/* For arrays of structs whose first member is their name. */
static const void *find_named(const void *array, size_t size, const char *name)
{
    for (const char *item = array; item && *(const char *const *)item; item += size)
        if (text_equal(*(const char *const *)item, name))
            return item;
    return NULL;
}

const struct user_source *config_source(const struct config *config, const char *name)
{
    return find_named(config->sources, sizeof(struct user_source), name);
}

const struct provider *config_provider(const struct config *config, const char *name)
{
    return find_named(config->providers, sizeof(struct provider), name);
}

const struct backend *config_backend(const struct config *config, const char *name)
{
    return find_named(config->backends, sizeof(struct backend), name);
}

const struct endpoint *config_endpoint(const struct config *config, const char *name)
{
    return find_named(config->endpoints, sizeof(struct endpoint), name);
}

const struct listed_client *config_client(const struct config *config, const char *id)
{
    return find_named(config->clients, sizeof(struct listed_client), id);
}

static void read_client(struct reader *r, const struct config *config, const cJSON *entry,
                        void *out)
{
    (void)config;
    *(struct listed_client *)out = (struct listed_client){
        .id = entry->string,
        .name = read_text(r, json_get(entry, "name"), NULL),
        .redirect_uris = read_list(r, json_get(entry, "redirect_uris"), NULL),
        .secret = read_secret(r, json_get(entry, "client_secret"), CONFIG_FOR_GATEWAY),
        .jwks_uri = read_url(r, json_get(entry, "jwks_uri"), URL_LINK),
        .written = entry,
    };
}

static void read_rate_limit(struct reader *r, const struct config *config, const cJSON *entry,
                            void *out)
{
    (void)config;
    *(struct rate_limit *)out = (struct rate_limit){
        .per = read_text(r, json_get(entry, "per"), NULL),
        .calls = (int)json_get_int_or(entry, "calls", 0),
        .seconds = (int)json_get_int_or(entry, "seconds", 0),
    };
}

static void *
read_section(struct reader *r, const struct config *config, const char *name, size_t size,
             void (*read_entry)(struct reader *, const struct config *, const cJSON *, void *))
{
    const cJSON *section = json_get(r->document->root, name);
    char *array = arena_alloc(r->arena, json_count(section) + 1, size);
    const cJSON *entry;
    size_t count = 0;

    cJSON_ArrayForEach(entry, section)
        if (array)
            read_entry(r, config, entry, array + size * count++);
    return array;
}

/* The providers that backends have to themselves are added last, so that no other backend can name
 * one. Returns where they begin. */
static struct provider *read_providers_and_backends(struct reader *r, struct config *config)
{
    const cJSON *section = json_get(r->document->root, "providers");
    size_t most = json_count(section) + json_count(json_get(r->document->root, "backends"));
    struct provider *next = ARENA_ARRAY(r->arena, struct provider, most + 1);
    struct provider *first_own;
    struct backend *backend;
    const cJSON *entry;

    if (!next)
        return NULL;
    config->providers = next;
    cJSON_ArrayForEach(entry, section)
        read_provider(r, config, entry, next++);
    first_own = next;
    config->backends = backend =
        read_section(r, config, "backends", sizeof(*backend), read_backend);
    for (; backend && backend->name; backend++)
        if (backend->upstream && backend->upstream->uses_oauth)
            read_upstream_provider(r, config, backend, next++);
    return first_own;
}

static void read_site(struct reader *r, struct config *config)
{
    const cJSON *root = r->document->root;
    const cJSON *branding = json_get(root, "branding");
    const cJSON *support = json_get(branding, "support_url");

    config->name = read_text(r, json_get(root, "name"), NULL);
    if (read_url(r, json_get(root, "public_url"), URL_SECURE))
        config->public_url = read_url(r, json_get(root, "public_url"), URL_ORIGIN);
    config->well_known = read_map(r, json_get(root, "well_known"));
    config->trusted_proxies = read_networks(r, json_get(root, "trusted_proxies"));
    config->lock_keys = read_list(r, json_get(json_get(root, "lock"), "public_keys"), NULL);
    config->branding.logo_url = read_url(r, json_get(branding, "logo_url"), URL_LINK);
    config->branding.privacy_url = read_url(r, json_get(branding, "privacy_url"), URL_LINK);
    config->branding.terms_url = read_url(r, json_get(branding, "terms_url"), URL_LINK);
    config->branding.support_url = text_starts_with(json_text(support), "mailto:")
                                       ? json_text(support)
                                       : read_url(r, support, URL_LINK);
}

static const char *const *read_origins(struct reader *r, const cJSON *array)
{
    const char **origins = ARENA_ARRAY(r->arena, const char *, json_count(array) + 1);
    const cJSON *item;
    size_t count = 0;

    cJSON_ArrayForEach(item, array)
        if (origins)
            origins[count++] = read_url(r, item, URL_ORIGIN);
    return array ? origins : default_origins;
}

static void read_protocols(struct reader *r, struct config *config)
{
    const cJSON *oauth = json_get(r->document->root, "oauth");
    const cJSON *mcp = json_get(r->document->root, "mcp");

    config->oauth.dynamic_registration = json_get_bool_or(oauth, "dynamic_registration", true);
    config->oauth.metadata_documents = json_get_bool_or(oauth, "metadata_documents", true);
    config->oauth.redirect_schemes =
        read_list(r, json_get(oauth, "redirect_schemes"), default_schemes);
    config->oauth.private_networks = read_networks(r, json_get(oauth, "private_networks"));
    config->mcp.allowed_origins = read_origins(r, json_get(mcp, "allowed_origins"));
    config->mcp.tolerate_version_mismatch =
        read_list(r, json_get(mcp, "tolerate_version_mismatch"), default_tolerated);
}

static void read_numbers(struct reader *r, struct config *config)
{
    config->seconds.access_token = read_setting(r, "lifetimes", "access_token_seconds");
    config->seconds.refresh_grace = read_setting(r, "lifetimes", "refresh_grace_seconds");
    config->seconds.connection_idle = read_setting(r, "lifetimes", "connection_idle_seconds");
    config->seconds.connection_max = read_setting(r, "lifetimes", "connection_max_seconds");
    config->seconds.code = read_setting(r, "lifetimes", "code_seconds");
    config->seconds.flow = read_setting(r, "lifetimes", "flow_seconds");
    config->seconds.session = read_setting(r, "lifetimes", "session_seconds");
    config->seconds.registration = read_setting(r, "lifetimes", "registration_seconds");

    config->limits.request_bytes = read_setting(r, "limits", "request_bytes");
    config->limits.form_bytes = read_setting(r, "limits", "form_bytes");
    config->limits.json_depth = read_setting(r, "limits", "json_depth");
    config->limits.backend_reply_bytes = read_setting(r, "limits", "backend_reply_bytes");
    config->limits.result_characters = read_setting(r, "limits", "result_characters");
    config->limits.call_seconds = read_setting(r, "limits", "call_seconds");
    config->limits.backend_seconds = read_setting(r, "limits", "backend_seconds");
    config->limits.backend_connect_seconds = read_setting(r, "limits", "backend_connect_seconds");
    config->limits.link_wait_seconds = read_setting(r, "limits", "link_wait_seconds");
    config->limits.input_seconds = read_setting(r, "limits", "input_seconds");
    config->limits.stream_seconds = read_setting(r, "limits", "stream_seconds");
    config->limits.streams_per_user = read_setting(r, "limits", "streams_per_user");
    config->limits.connections_per_user = read_setting(r, "limits", "connections_per_user");
    config->limits.tasks_per_connection = read_setting(r, "limits", "tasks_per_connection");
    config->limits.anonymous_per_address = read_setting(r, "limits", "anonymous_per_address");
    config->limits.anonymous_total = read_setting(r, "limits", "anonymous_total");
}

static void read_guardrails(struct reader *r, struct config *config)
{
    const cJSON *approvals = json_get(r->document->root, "approvals");
    const cJSON *watching = json_get(r->document->root, "watching");
    const cJSON *audit = json_get(r->document->root, "audit");

    config->rules = read_rules(r, config);
    config->hooks = read_hooks(r, config);

    config->approvals.required = read_selectors(r, config, json_get(approvals, "required"));
    config->approvals.waived = read_selectors(r, config, json_get(approvals, "waived"));
    config->approvals.seconds = read_setting(r, "approvals", "seconds");
    config->approvals.after_untrusted_seconds =
        read_setting(r, "approvals", "after_untrusted_seconds");
    config->approvals.pending_per_connection =
        read_setting(r, "approvals", "pending_per_connection");

    config->watching.polling = read_selectors(r, config, json_get(watching, "polling"));
    config->watching.concurrent_calls = read_setting(r, "watching", "concurrent_calls");
    config->watching.loop_calls = read_setting(r, "watching", "loop_calls");
    config->watching.loop_seconds = read_setting(r, "watching", "loop_seconds");
    config->watching.suspend_violations = read_setting(r, "watching", "suspend_violations");
    config->watching.suspend_seconds = read_setting(r, "watching", "suspend_seconds");

    config->audit.arguments = json_get_text_or(audit, "arguments", "digest");
    config->audit.retention_days = read_setting(r, "audit", "retention_days");
    config->audit.buffer_bytes = read_setting(r, "audit", "buffer_bytes");
    config->audit.log = json_get_bool_or(audit, "log", true);
}

const struct error *config_load(struct arena *arena, const char *path, enum config_reader reader,
                                const struct config **out)
{
    struct config *config = ARENA_NEW(arena, struct config);
    struct reader r = {.arena = arena, .role = reader};
    struct provider *unpinned;

    if (!config)
        return &error_no_memory;
    if (!path)
        TRY(env_text(arena, "TENANTGATE_CONFIG", "tenantgate.yaml", &path));
    TRY(config_document_load(arena, path, &config->document));
    r.document = &config->document;

    read_site(&r, config);
    read_protocols(&r, config);
    read_numbers(&r, config);
    /* Each section may name those above it. */
    config->sources =
        read_section(&r, config, "user_sources", sizeof(struct user_source), read_source);
    unpinned = read_providers_and_backends(&r, config);
    if (!unpinned)
        return &error_no_memory;
    config->endpoints =
        read_section(&r, config, "endpoints", sizeof(struct endpoint), read_endpoint);
    config->clients =
        read_section(&r, config, "clients", sizeof(struct listed_client), read_client);
    config->rate_limits =
        read_section(&r, config, "rate_limits", sizeof(struct rate_limit), read_rate_limit);
    *out = config;
    TRY(r.error ? r.error : error_if_arena_failed(arena));
    for (const struct backend *backend = config->backends; backend->name; backend++)
        check_shared_backend(&r, config, backend);
    read_guardrails(&r, config);
    TRY(r.error ? r.error : error_if_arena_failed(arena));
    return reader == CONFIG_FOR_LOCK ? NULL : pin_upstream_providers(arena, config, unpinned);
}
