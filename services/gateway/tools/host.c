#include "services/gateway/tools/host.h"

#include "common/http/url.h"

#define MAX_HOST_CHARS 253

/* No capitals: DNS ignores case, so the tenants Acme and acme would share a host. */
#define HOST_ALPHABET "abcdefghijklmnopqrstuvwxyz0123456789-."

/* Label by label, so that a star cannot span a dot. */
static bool host_matches(struct arena *arena, const char *host, const char *pattern)
{
    struct str labels = str_of(host);
    struct str wanted = str_of(pattern);

    while (labels.len && wanted.len) {
        const char *label = str_copy(arena, str_cut(&labels, '.'));

        if (!*label || !text_matches(label, str_copy(arena, str_cut(&wanted, '.'))))
            return false;
    }
    return !labels.len && !wanted.len && !text_ends_with(host, ".");
}

const char *host_base_url(struct arena *arena, const struct backend *backend, const cJSON *values)
{
    const char *text = backend->url;
    struct url url;

    for (const struct bind *bind = backend->binds; bind->name; bind++) {
        const char *value = oauth_identifier_claim(values, bind->field);

        if (bind->place != BIND_HOST)
            continue;
        if (!text_is_made_of(value, HOST_ALPHABET, MAX_HOST_CHARS))
            return NULL;
        text = text_replace(arena, text, text_format(arena, "{%s}", bind->name), value);
    }
    if (text == backend->url)
        return text;
    if (!url_parse(arena, text, &url))
        return NULL;
    for (const char *const *pattern = backend->hosts; *pattern; pattern++)
        if (host_matches(arena, url.host, *pattern))
            return text;
    return NULL;
}
