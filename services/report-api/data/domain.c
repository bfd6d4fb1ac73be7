#include "services/report-api/data/domain.h"

#include <string.h>

#include "common/base/utf8.h"

#define MAX_DOMAIN_BYTES 253

static struct str without_prefix(struct str text, const char *prefix)
{
    size_t len = strlen(prefix);

    if (text.len < len || strncasecmp(text.data, prefix, len) != 0)
        return text;
    return (struct str){text.data + len, text.len - len};
}

static bool is_port(struct str text)
{
    int64_t port;

    return !text.len || str_to_int(text, UINT16_MAX, &port);
}

static bool is_host_name(struct str host)
{
    for (size_t i = 0; i < host.len; i++)
        if ((unsigned char)host.data[i] < 0x80 && !strchr(STR_ALPHANUMERIC "-_.", host.data[i]))
            return false;
    return host.len && host.len <= MAX_DOMAIN_BYTES && *host.data != '.' &&
           host.data[host.len - 1] != '.' && !memmem(host.data, host.len, "..", 2) &&
           !utf8_has_controls(host);
}

const char *domain_of(struct arena *arena, const char *url)
{
    struct str whole = utf8_trim(str_of(url));
    struct str rest = without_prefix(without_prefix(whole, "https://"), "http://");
    size_t authority_bytes = strcspn(rest.data, "/?#\\");
    bool has_scheme = rest.len < whole.len;
    struct str host;

    rest.len = authority_bytes < rest.len ? authority_bytes : rest.len;
    while (has_scheme && memchr(rest.data, '@', rest.len))
        (void)str_cut(&rest, '@');
    host = str_cut(&rest, ':');
    if (host.len && host.data[host.len - 1] == '.')
        host.len--;
    if (!is_port(rest) || !is_host_name(host) || (!has_scheme && !memchr(host.data, '.', host.len)))
        return NULL;
    return utf8_fold(arena, without_prefix(host, "www."));
}
