#include "common/config/sections.h"

static void add_provider(struct reader *r, struct endpoint *endpoint,
                         const struct provider *provider, const cJSON *at)
{
    size_t slot = 0;

    while (endpoint->providers[slot] && endpoint->providers[slot] != provider)
        slot++;
    endpoint->providers[slot] = provider;
    if (provider && provider->tied_to && endpoint->source && provider->tied_to != endpoint->source)
        reader_fail(r, at,
                    "the provider \"%s\" is tied to another user source; give this endpoint \"%s\"",
                    provider->name, provider->tied_to->name);
}

/* A call would otherwise fail each time, for want of a value that this endpoint never has. */
static void check_binds(struct reader *r, const struct endpoint *endpoint,
                        const struct backend *backend, const cJSON *at)
{
    for (const struct bind *bind = backend->binds; bind && bind->name; bind++) {
        enum field_kind kind = field_parse(bind->field).kind;

        if (kind == FIELD_TENANT && !json_get(endpoint->written, "tenant"))
            reader_fail(r, at, "the backend %s binds the tenant, so give this endpoint a tenant",
                        backend->name);
        if (kind == FIELD_TENANT_DETAIL && !endpoint->picker.backend)
            reader_fail(r, at, "the backend %s binds %s, so give this endpoint a tenant.pick",
                        backend->name, bind->field);
    }
}

static const struct tool_selector *read_exposed(struct reader *r, const struct config *config,
                                                const char *key, struct endpoint *endpoint)
{
    const struct tool_selector *selectors =
        read_selectors(r, config, json_get(endpoint->written, key));

    for (const struct tool_selector *one = selectors; one && one->backend; one++) {
        add_provider(r, endpoint, one->backend->provider, one->written);
        check_binds(r, endpoint, one->backend, one->written);
        if (!one->backend->upstream && !text_equal(key, "tools"))
            reader_fail(r, one->written, "only a backend with mcp has %s", key);
    }
    return selectors;
}

static void check_picker(struct reader *r, const struct backend *backend, const cJSON *at)
{
    if (!backend->profile.path)
        reader_fail(r, at, "give the backend %s a profile that lists the user's tenants",
                    backend->name);
    if (backend->provider && !backend->provider->tied_to)
        reader_fail(
            r, at,
            "the profile is read while connecting, so tie the provider %s to the user source",
            backend->provider->name);
    for (const struct bind *bind = backend->binds; bind && bind->name; bind++)
        if (field_parse(bind->field).kind == FIELD_TENANT && backend_profile_needs(backend, bind))
            reader_fail(r, at,
                        "the profile is read before a tenant is picked, so its address cannot hold "
                        "{%s}; give it a fixed %s",
                        bind->name, bind->place == BIND_HOST ? "url" : "path");
}

static void read_tenant(struct reader *r, const struct config *config, const cJSON *tenant,
                        struct endpoint *endpoint)
{
    const cJSON *pick = json_get(tenant, "pick");
    struct tenant_picker *picker = &endpoint->picker;

    endpoint->tenant_claim = read_text(r, json_get(tenant, "claim"), NULL);
    endpoint->tenant_kind = str_of(endpoint->tenant_claim).data;
    *picker = (struct tenant_picker){
        .backend = read_backend_name(r, config, pick, json_get_text(pick, "backend")),
        .list = json_get_text(pick, "list"),
        .id = json_get_text_or(pick, "id", "id"),
        .name = json_get_text_or(pick, "name", "name"),
    };
    if (!picker->backend)
        return;
    endpoint->tenant_kind = list_key(
        r->arena, LIST("pick", picker->backend->name, str_of(picker->list).data, picker->id));
    check_picker(r, picker->backend, pick);
    add_provider(r, endpoint, picker->backend->provider, pick);
}

static void read_tie(struct reader *r, const struct config *config, const cJSON *value,
                     struct endpoint *endpoint)
{
    const struct provider *provider = read_provider_name(r, config, value);

    if (provider && !provider->tied_to)
        reader_fail(r, value, "the provider \"%s\" is not tied; give it a user_source",
                    provider->name);
    endpoint->tie = provider;
    add_provider(r, endpoint, provider, value);
}

void read_endpoint(struct reader *r, const struct config *config, const cJSON *entry, void *out)
{
    const cJSON *search = json_get(entry, "search");
    size_t backends = json_count(json_get(r->document->root, "backends"));
    bool is_default = text_equal(entry->string, DEFAULT_ENDPOINT);
    struct endpoint *endpoint = out;

    *endpoint = (struct endpoint){
        .name = entry->string,
        .url = read_public_link(
            r, config, is_default ? "/mcp" : text_format(r->arena, "/mcp/%s", entry->string)),
        .source = read_source_name(r, config, json_get(entry, "user_source")),
        .instructions = read_text(r, json_get(entry, "instructions"), NULL),
        .search.is_on = cJSON_IsTrue(search) || cJSON_IsObject(search),
        .search.pinned = json_text_list(r->arena, json_get(search, "pinned")),
        /* One for each backend, and the tie. */
        .providers = ARENA_ARRAY(r->arena, const struct provider *, backends + 2),
        .written = entry,
    };
    if (!endpoint->providers)
        return;
    read_tenant(r, config, json_get(entry, "tenant"), endpoint);
    endpoint->tools = read_exposed(r, config, "tools", endpoint);
    endpoint->prompts = read_exposed(r, config, "prompts", endpoint);
    endpoint->resources = read_exposed(r, config, "resources", endpoint);
    read_tie(r, config, json_get(entry, "tied_provider"), endpoint);
}

static bool names_backend(const struct tool_selector *selectors, const struct backend *backend)
{
    for (; selectors && selectors->backend; selectors++)
        if (selectors->backend == backend)
            return true;
    return false;
}

bool endpoint_exposes(const struct endpoint *endpoint, const struct backend *backend)
{
    return names_backend(endpoint->tools, backend) || names_backend(endpoint->prompts, backend) ||
           names_backend(endpoint->resources, backend);
}

bool endpoint_uses(const struct endpoint *endpoint, const struct backend *backend)
{
    return endpoint_exposes(endpoint, backend) || endpoint->picker.backend == backend;
}

bool endpoints_share_tenants(const struct endpoint *a, const struct endpoint *b)
{
    return text_equal(a->source->client.issuer.url, b->source->client.issuer.url) &&
           text_equal(a->tenant_kind, b->tenant_kind);
}

static bool cannot_tell_sources_apart(const struct backend *backend)
{
    return !backend_knows_caller(backend) && !backend_binds(backend, FIELD_IDP) &&
           (backend_binds(backend, FIELD_SUBJECT) || backend_binds(backend, FIELD_TENANT) ||
            backend_binds(backend, FIELD_CLAIM));
}

/* One issuer could otherwise name another's user or tenant, and the backend would believe it. */
void check_shared_backend(struct reader *r, const struct config *config,
                          const struct backend *backend)
{
    const struct user_source *first = NULL;

    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++) {
        if (!endpoint->source || !endpoint_uses(endpoint, backend) ||
            !cannot_tell_sources_apart(backend))
            continue;
        first = first ? first : endpoint->source;
        if (first->client.issuer.url && endpoint->source->client.issuer.url &&
            !text_equal(first->client.issuer.url, endpoint->source->client.issuer.url))
            reader_fail(
                r, endpoint->written,
                "the backend %s cannot tell the users of %s from those of %s; bind idp to a "
                "header that it checks, or give it an assertion",
                backend->name, first->name, endpoint->source->name);
    }
}
