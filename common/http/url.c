#include "common/http/url.h"

#include <ctype.h>
#include <string.h>

#include <curl/curl.h>

#define MAX_URL_BYTES 8192
#define URL_CHARACTERS STR_ALPHANUMERIC "-._~:/?#[]@!$&'()*+,;=%"

static void handle_release(void *handle)
{
    curl_url_cleanup(handle);
}

/* Running out of memory must not pass for a bad URL, or for one without a port or a query. */
static bool succeeded(struct arena *arena, CURLUcode code)
{
    if (code == CURLUE_OUT_OF_MEMORY)
        arena_fail(arena);
    return code == CURLUE_OK;
}

static char *part(struct arena *arena, CURLU *handle, CURLUPart which, unsigned flags)
{
    char *text = NULL;

    if (!succeeded(arena, curl_url_get(handle, which, &text, flags)))
        return NULL;
    return arena_own(arena, text, curl_free);
}

static bool has_plain_authority(const char *text)
{
    const char *authority = text + strcspn(text, ":/?#");
    size_t len;

    if (!text_starts_with(authority, "://"))
        return false;
    authority += strlen("://");
    len = strcspn(authority, "/?#");
    return len > 0 && strcspn(authority, "@%") >= len;
}

bool url_parse(struct arena *arena, const char *text, struct url *out)
{
    CURLU *handle = arena_own(arena, curl_url(), handle_release);
    const char *port;
    char *host;

    if (!handle || !text_is_made_of(text, URL_CHARACTERS, MAX_URL_BYTES) ||
        !has_plain_authority(text) ||
        !succeeded(arena, curl_url_set(handle, CURLUPART_URL, text,
                                       CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS)))
        return false;
    host = part(arena, handle, CURLUPART_HOST, 0);
    port = part(arena, handle, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    *out = (struct url){
        .scheme = part(arena, handle, CURLUPART_SCHEME, 0),
        .host = host,
        .path = part(arena, handle, CURLUPART_PATH, 0),
        .query = part(arena, handle, CURLUPART_QUERY, 0),
        .has_fragment = strchr(text, '#') != NULL,
    };
    if (!out->scheme || !host || !out->path)
        return false;
    for (char *c = host; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    out->origin =
        text_format(arena, "%s://%s%s%s", out->scheme, host, port ? ":" : "", port ? port : "");
    return !arena_failed(arena);
}

bool url_is_loopback(const struct url *url)
{
    return list_contains(LIST("localhost", "127.0.0.1", "[::1]"), url->host);
}

bool url_is_http(const struct url *url)
{
    return text_equal(url->scheme, "https") || text_equal(url->scheme, "http");
}

bool url_is_secure(const struct url *url)
{
    return text_equal(url->scheme, "https") || (url_is_http(url) && url_is_loopback(url));
}

int url_port(const struct url *url)
{
    const char *colon = strrchr(url->origin, ':');
    int64_t port;

    if (colon && str_to_int(str_of(colon + 1), UINT16_MAX, &port))
        return (int)port;
    return text_equal(url->scheme, "https") ? 443 : 80;
}

const char *url_with_query(struct arena *arena, const char *base, const char *query)
{
    if (!*query)
        return base;
    return text_format(arena, "%s%c%s", base, strchr(base, '?') ? '&' : '?', query);
}

const char *url_without_query(struct arena *arena, const char *text)
{
    return text ? str_copy(arena, (struct str){text, strcspn(text, "?#")}) : NULL;
}

const char *url_after_scheme(const char *text)
{
    const char *mark = strstr(text, "://");

    return mark ? mark + strlen("://") : "";
}

const char *url_without_trailing_slash(struct arena *arena, const char *text)
{
    return text_ends_with(text, "/") ? str_copy(arena, (struct str){text, strlen(text) - 1}) : text;
}
