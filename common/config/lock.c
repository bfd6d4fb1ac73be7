#include "common/config/lock.h"

#include <ctype.h>
#include <string.h>

#include "common/base/buf.h"
#include "common/base/env.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/config/lock_signature.h"
#include "common/http/url.h"

#define READING_MEMORY (8 * LOCK_MAX_BYTES)

const struct error *lock_path(const struct config *config, const char **out)
{
    struct arena *arena = config->document.arena;

    return env_text(arena, "TENANTGATE_LOCK",
                    file_beside(arena, config->document.path, "tenantgate.lock"), out);
}

/* The text, and what reading it leaves behind, would otherwise stay for as long as the tree. */
static const struct error *parse_file(struct arena *arena, const char *path, cJSON **out)
{
    struct arena *scratch = arena_new(READING_MEMORY);
    const struct error *error;
    struct str text;

    if (!scratch)
        return &error_no_memory;
    error = file_read(scratch, path, LOCK_MAX_BYTES, &text);
    if (!error)
        error = json_parse_within(arena, utf8_without_bom(text), LOCK_JSON_LIMITS, out);
    else if (error_is(error, &error_setup))
        error = error_say(arena, &error_setup, "%s", error->message);
    arena_free(scratch);
    return error;
}

const struct error *lock_read(struct arena *arena, const char *path, const cJSON **out)
{
    cJSON *lock;

    TRY(parse_file(arena, path, &lock));
    if (json_get_int_or(lock, "version", 0) != LOCK_VERSION)
        return error_say(arena, &error_setup, "this release reads only version %d", LOCK_VERSION);
    *out = lock;
    return NULL;
}

const struct error *lock_refuse(struct arena *arena, const struct config *config,
                                const struct error *fault)
{
    const char *path;

    TRY(lock_path(config, &path));
    return error_say(arena, &error_setup,
                     "The lock %s cannot be used: %s. Run: tenantgate lock %s--config %s", path,
                     error_describe(arena, fault), list_length(config->lock_keys) ? "--sign " : "",
                     config->document.path);
}

const struct error *lock_load(struct arena *arena, const struct config *config, const cJSON **out)
{
    const struct error *fault;
    const char *config_hash;
    const char *path;

    TRY(lock_path(config, &path));
    TRY(lock_config_hash(config, &config_hash));
    fault = lock_read(arena, path, out);
    if (!fault)
        fault = lock_verify(arena, *out, config->lock_keys);
    if (!fault && !text_equal(json_get_text(*out, "config_hash"), config_hash))
        fault = error_say(arena, &error_setup,
                          "the config's backends or endpoints have changed since it was made");
    return fault ? lock_refuse(arena, config, fault) : NULL;
}

const cJSON *lock_entry(struct arena *arena, const cJSON *lock, const char *qualified_name)
{
    struct str name = str_of(qualified_name);
    const char *backend = str_copy(arena, str_cut(&name, '/'));

    return json_get(json_get(json_get(json_get(lock, "backends"), backend), "tools"), name.data);
}

static const char *hash_of(struct arena *arena, const cJSON *value)
{
    return text_format(arena, "sha256:%s",
                       sha256_hex(arena, str_of(json_print_canonical(arena, value))));
}

const char *lock_tool_hash(struct arena *arena, const cJSON *tool)
{
    return hash_of(arena, JSON(arena, J_VALUE("definition", json_get(tool, "definition")),
                               J_VALUE("binding", json_get(tool, "binding")),
                               J_VALUE("risk", json_get(tool, "risk")),
                               J_VALUE("tags", json_get(tool, "tags")),
                               J_VALUE("job", json_get(tool, "job"))));
}

struct tool_traits lock_traits(const char *backend, const cJSON *entry)
{
    return (struct tool_traits){
        .backend = backend,
        .name = json_get_text(json_get(entry, "definition"), "name"),
        .method = json_get_text(json_get(entry, "binding"), "method"),
        .risk = json_get_text(entry, "risk"),
        .tags = json_get(entry, "tags"),
    };
}

bool lock_any_selects(const struct tool_selector *selectors, struct tool_traits tool)
{
    for (; selectors && selectors->backend; selectors++)
        if (lock_selects(selectors, tool))
            return true;
    return false;
}

bool lock_lists(const struct endpoint *endpoint, struct tool_traits tool)
{
    return lock_any_selects(endpoint->tools, tool);
}

bool lock_selects(const struct tool_selector *selector, struct tool_traits tool)
{
    return text_equal(selector->backend->name, tool.backend) &&
           text_matches(tool.name, selector->name) &&
           (!selector->tag || json_has_text(tool.tags, selector->tag)) &&
           (!selector->method || text_equal_nocase(selector->method, tool.method)) &&
           (!selector->risk || text_equal(selector->risk, tool.risk));
}

/* A scheme may hold a plus or a hyphen, but no underscore. */
const char *lock_uri_prefix(struct arena *arena, const struct backend *backend)
{
    struct str stem = str_of(backend->prefix);

    while (stem.len && stem.data[stem.len - 1] == '_')
        stem.len--;
    return stem.len
               ? text_format(arena, "%s+", text_replace(arena, str_copy(arena, stem), "_", "-"))
               : "";
}

static int hex_value(char digit)
{
    return digit <= '9' ? digit - '0' : tolower(digit) - 'a' + 10;
}

/* Like a lenient server, it leaves a bad escape as it is. The number of segments stays the same. */
static const char *decode_leniently(struct arena *arena, const char *path)
{
    struct buf out = buf_new(arena);

    for (const char *c = path; *c; c++) {
        bool is_escape =
            c[0] == '%' && isxdigit((unsigned char)c[1]) && isxdigit((unsigned char)c[2]);
        int byte = is_escape ? 16 * hex_value(c[1]) + hex_value(c[2]) : 0;

        if (byte && byte != '/') {
            buf_add_char(&out, (char)byte);
            c += 2;
        } else {
            buf_add_char(&out, *c);
        }
    }
    return buf_text(&out);
}

const char *lock_fold_path(struct arena *arena, const char *path)
{
    /* Twice, since a proxy and the server behind it may each decode. */
    const char *decoded = decode_leniently(arena, decode_leniently(arena, path));
    struct str rest = str_of(text_lower(arena, decoded));
    struct buf out = buf_new(arena);

    while (rest.len) {
        struct str segment = str_cut(&rest, '/');

        if (segment.len)
            buf_format(&out, "/%.*s", (int)segment.len, segment.data);
    }
    return buf_text(&out);
}

/* Java's servers route "/export;a=b" as "/export", and some trim each segment. */
static const char *with_bare_segments(struct arena *arena, const char *folded)
{
    struct str rest = str_of(folded + strspn(folded, "/"));
    struct buf out = buf_new(arena);

    while (rest.len) {
        struct str segment = str_cut(&rest, '/');

        buf_add_char(&out, '/');
        buf_add_str(&out, str_trim(str_cut(&segment, ';')));
    }
    return buf_text(&out);
}

/* Rails routes "/export.json", or any other format, as "/export". */
static const char *without_format(struct arena *arena, const char *folded)
{
    const char *dot = strrchr(folded, '.');

    return dot && !strchr(dot, '/') ? str_copy(arena, (struct str){folded, (size_t)(dot - folded)})
                                    : folded;
}

bool lock_path_reaches(struct arena *arena, const char *folded, const char *const *routes)
{
    const char *bare = with_bare_segments(arena, folded);
    const char *readings[] = {folded, bare, without_format(arena, folded),
                              without_format(arena, bare)};

    /* A route has as many segments as its tool's path, so no star can span a slash. */
    for (; routes && *routes; routes++)
        for (size_t i = 0; i < COUNT_OF(readings); i++)
            if (text_matches(readings[i], *routes))
                return true;
    return false;
}

static const char *kind_of_auth(const cJSON *auth)
{
    for (const char *const *kind = LIST("provider", "secret", "assertion", "oauth"); *kind; kind++)
        if (json_get(auth, *kind))
            return *kind;
    return "none";
}

static const cJSON *upstream_inputs(struct arena *arena, const cJSON *backend)
{
    if (!json_get(backend, "mcp"))
        return NULL;
    return JSON(arena, J_BOOL("trust_hints", json_get_bool_or(backend, "trust_hints", false)),
                J_BOOL("sampling", json_get_bool_or(backend, "sampling", false)),
                J_BOOL("instructions", json_get_bool_or(backend, "instructions", true)),
                J_VALUE("accept", json_get(backend, "accept")),
                J_VALUE("scopes", json_at_path(arena, backend, "auth.oauth.scopes")));
}

/* Overrides become a list, since their order matters and a canonical object has none. A host bind
 * is part of the backend's URL, which may differ between environments. */
static const struct error *backend_inputs(const struct config_document *document,
                                          const cJSON *backend, cJSON *inputs)
{
    struct arena *arena = document->arena;
    const cJSON *overrides = json_get(backend, "tools");
    const cJSON *auth = json_get(backend, "auth");
    const cJSON *places = json_get(backend, "bind");
    cJSON *ordered = json_new_array(arena);
    cJSON *binds = json_new_object(arena);
    const cJSON *item;
    const char *header;
    const char *text;

    cJSON_ArrayForEach(item, overrides) {
        TRY(config_document_text(document, json_get(item, "risk"), &text));
        json_add(arena, ordered, J_VALUE(NULL, JSON(arena, J_VALUE(item->string, item))));
    }
    cJSON_ArrayForEach(item, places)
        if (!text_equal(item->string, "host") && json_count(item))
            json_add(arena, binds, J_VALUE(item->string, item));
    TRY(config_document_text(document, json_get(backend, "prefix"), &text));
    TRY(config_document_text(document, json_get(auth, "header"), &header));
    json_add(arena, inputs,
             J_VALUE(backend->string,
                     JSON(arena, J_TEXT("prefix", text), J_VALUE("tools", ordered),
                          J_VALUE("bind", binds), J_TEXT("auth", kind_of_auth(auth)),
                          J_TEXT("header", text_lower(arena, header ? header : "authorization")),
                          J_VALUE("mcp", upstream_inputs(arena, backend)))));
    return NULL;
}

const struct error *lock_config_hash(const struct config *config, const char **out)
{
    struct arena *arena = config->document.arena;
    const cJSON *written = json_get(config->document.root, "backends");
    cJSON *backends = json_new_object(arena);
    cJSON *endpoints = json_new_object(arena);
    const cJSON *backend;

    cJSON_ArrayForEach(backend, written)
        TRY(backend_inputs(&config->document, backend, backends));
    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++)
        json_add(arena, endpoints,
                 J_VALUE(endpoint->name,
                         JSON(arena, J_VALUE("tools", json_get(endpoint->written, "tools")),
                              J_VALUE("prompts", json_get(endpoint->written, "prompts")),
                              J_VALUE("resources", json_get(endpoint->written, "resources")),
                              J_BOOL("search", endpoint->search.is_on),
                              J_LIST("pinned", endpoint->search.pinned))));
    *out =
        hash_of(arena, JSON(arena, J_VALUE("backends", backends), J_VALUE("endpoints", endpoints)));
    return error_if_arena_failed(arena);
}

static void add_selectors(struct arena *arena, cJSON *set, const char *kind,
                          const struct tool_selector *selectors, const struct backend *backend)
{
    for (; selectors && selectors->backend; selectors++)
        if (selectors->backend == backend)
            json_set(
                arena, set,
                J_BOOL(list_key(arena, LIST(kind, json_print_canonical(arena, selectors->written))),
                       true));
}

const struct error *lock_backend_hash(const struct config *config, const struct backend *backend,
                                      const char **out)
{
    struct arena *arena = config->document.arena;
    const cJSON *written = json_get(json_get(config->document.root, "backends"), backend->name);
    cJSON *inputs = json_new_object(arena);
    cJSON *selectors = json_new_object(arena);

    TRY(backend_inputs(&config->document, written, inputs));
    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++) {
        add_selectors(arena, selectors, "tools", endpoint->tools, backend);
        add_selectors(arena, selectors, "prompts", endpoint->prompts, backend);
        add_selectors(arena, selectors, "resources", endpoint->resources, backend);
    }
    *out = hash_of(arena, JSON(arena, J_VALUE("backend", inputs), J_VALUE("selectors", selectors)));
    return error_if_arena_failed(arena);
}

const char *lock_base_url(struct arena *arena, const char *backend_url, const cJSON *binding)
{
    const char *base_path = json_get_text(binding, "base_path");
    struct url url;

    if (base_path && url_parse(arena, backend_url, &url) && text_equal(url.path, "/"))
        return text_format(arena, "%s%s", backend_url, base_path);
    return backend_url;
}
