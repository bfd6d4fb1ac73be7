#include "common/config/reader.h"

#include "common/http/url.h"

void reader_fail(struct reader *reader, const cJSON *at, const char *format, ...)
{
    va_list args;

    if (reader->error)
        return;
    va_start(args, format);
    reader->error = config_document_error(reader->document, at, "%s",
                                          text_vformat(reader->arena, format, args));
    va_end(args);
}

void reader_refuse_keys(struct reader *reader, const cJSON *object, const char *const *keys,
                        const char *why)
{
    for (; *keys; keys++)
        if (json_get(object, *keys))
            reader_fail(reader, json_get(object, *keys), "%s %s", *keys, why);
}

const char *read_text(struct reader *reader, const cJSON *value, const char *fallback)
{
    const char *text = fallback;
    const struct error *error = value ? config_document_text(reader->document, value, &text) : NULL;

    if (error && !reader->error && reader->role != CONFIG_FOR_LOCK)
        reader->error = error;
    return error ? NULL : text;
}

const char *reader_check_url(struct reader *reader, const cJSON *at, const char *text,
                             enum url_rule rule)
{
    struct url url;

    if (!text)
        return NULL;
    if (!url_parse(reader->arena, text, &url) || !url_is_http(&url))
        reader_fail(reader, at,
                    "write a whole URL, such as https://example.com, with no spaces or password");
    else if ((rule == URL_SECURE || rule == URL_LINK) && !url_is_secure(&url))
        reader_fail(reader, at, "use https; plain http is allowed only on localhost");
    else if (rule == URL_QUERY && url.has_fragment)
        reader_fail(reader, at, "remove the fragment from this URL");
    else if (rule != URL_LINK && rule != URL_QUERY && (url.query || url.has_fragment))
        reader_fail(reader, at, "remove the query or fragment from this URL");
    else if (rule == URL_ORIGIN && !text_equal(url.path, "/"))
        reader_fail(reader, at, "remove the path: write just %s", url.origin);
    else
        return rule == URL_ORIGIN ? url.origin : text;
    return NULL;
}

const char *read_url(struct reader *reader, const cJSON *value, enum url_rule rule)
{
    return reader_check_url(reader, value, read_text(reader, value, NULL), rule);
}

struct secret read_secret(struct reader *reader, const cJSON *value, enum config_reader owner)
{
    return (struct secret){reader->role == owner ? read_text(reader, value, NULL) : NULL};
}

struct secret read_header_secret(struct reader *reader, const cJSON *value)
{
    struct secret secret = read_secret(reader, value, CONFIG_FOR_GATEWAY);

    if (secret.reveal && !text_is_printable(secret.reveal))
        reader_fail(reader, value, "this secret goes in a header, so it must be one line of ASCII");
    return secret;
}

const char *const *read_list(struct reader *reader, const cJSON *array, const char *const *fallback)
{
    const cJSON *item;

    cJSON_ArrayForEach(item, array)
        read_text(reader, item, NULL); /* reports a reference that is left */
    return array ? json_text_list(reader->arena, array) : fallback;
}

const cJSON *read_map(struct reader *reader, const cJSON *object)
{
    const cJSON *member;

    cJSON_ArrayForEach(member, object)
        read_text(reader, member, NULL);
    return object;
}

struct networks read_networks(struct reader *reader, const cJSON *array)
{
    struct network *items = ARENA_ARRAY(reader->arena, struct network, json_count(array));
    const cJSON *item;
    size_t count = 0;

    cJSON_ArrayForEach(item, array) {
        const char *text = read_text(reader, item, NULL);

        if (items && text && !network_parse(text, &items[count++]))
            reader_fail(reader, item, "\"%s\" is not a network; write one like 10.0.0.0/8", text);
    }
    return (struct networks){items, count};
}

int read_setting(struct reader *reader, const char *section, const char *key)
{
    const struct config_document *document = reader->document;
    const char *reference =
        text_format(reader->arena, "#/properties/%s/properties/%s", section, key);
    int64_t fallback =
        json_get_int_or(json_pointer(reader->arena, document->schema, reference), "default", 0);

    return (int)json_get_int_or(json_get(document->root, section), key, fallback);
}

const char *read_public_link(struct reader *reader, const struct config *config, const char *path)
{
    return config->public_url ? text_format(reader->arena, "%s%s", config->public_url, path) : NULL;
}

static const void *require_found(struct reader *reader, const cJSON *at, const char *section,
                                 const char *name, const void *found)
{
    if (name && !found)
        reader_fail(reader, at, "there is no \"%s\" under %s; add it, or correct the name", name,
                    section);
    return found;
}

const struct user_source *read_source_name(struct reader *reader, const struct config *config,
                                           const cJSON *value)
{
    const char *name = read_text(reader, value, NULL);

    return require_found(reader, value, "user_sources", name, config_source(config, name));
}

const struct provider *read_provider_name(struct reader *reader, const struct config *config,
                                          const cJSON *value)
{
    const char *name = read_text(reader, value, NULL);

    return require_found(reader, value, "providers", name, config_provider(config, name));
}

const struct backend *read_backend_name(struct reader *reader, const struct config *config,
                                        const cJSON *at, const char *name)
{
    return require_found(reader, at, "backends", name, config_backend(config, name));
}

const char *const *read_endpoint_names(struct reader *reader, const struct config *config,
                                       const cJSON *array)
{
    const cJSON *item;

    cJSON_ArrayForEach(item, array)
        require_found(reader, item, "endpoints", json_text(item),
                      config_endpoint(config, json_text(item)));
    return read_list(reader, array, NULL);
}
