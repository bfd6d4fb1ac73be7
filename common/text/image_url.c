#include "common/text/image_url.h"

#include "common/text/scan.h"

#define MAX_HOST_BYTES 253
#define MAX_LABEL_BYTES 40
#define MAX_NAME_RUN 64 /* a SHA-256 in hex */
#define MAX_SETTING_BYTES 24

/* What resizers and badges take. */
static const char *const settings[] = {
    "v",        "s",      "w",       "h",         "size",       "width",        "height", "dpr",
    "fit",      "crop",   "auto",    "fm",        "format",     "raw",          "style",  "quality",
    "color",    "branch", "event",   "logo",      "label",      "theme",        "svg",    "type",
    "sanitize", "maxage", "version", "logocolor", "labelcolor", "cacheseconds", NULL,
};

static int is_host_byte(int byte)
{
    return isalnum(byte) || byte == '-' || byte == '.';
}

/* Browsers take a backslash for a slash. */
static int is_slash(int byte)
{
    return byte == '/' || byte == '\\';
}

/* Where the host begins, or 0 if the URL names none. */
static size_t skip_scheme(struct str url)
{
    size_t start = scan_has_nocase(url, 0, "https:") ? 6 : scan_has_nocase(url, 0, "http:") ? 5 : 0;
    size_t host = scan_while(url, start, is_slash);

    return start || host >= 2 ? host : 0;
}

static bool is_trusted(struct str host, const char *const *patterns)
{
    char name[MAX_HOST_BYTES + 1] = {0};

    for (size_t i = 0; i < host.len; i++)
        name[i] = (char)tolower(scan_byte(host, i));
    for (; patterns && *patterns; patterns++)
        if (text_matches(name, *patterns))
            return true;
    return false;
}

static size_t longest_run(struct str text, byte_test *test)
{
    size_t longest = 0;

    for (size_t at = 0; at < text.len; at++) {
        size_t start = at;

        at = scan_while(text, at, test);
        longest = at - start > longest ? at - start : longest;
    }
    return longest;
}

/* A blank for the model to fill in. */
static bool is_blank_at(struct str url, size_t at)
{
    int byte = scan_byte(url, at);

    if (byte == '%')
        byte = scan_hex_pair(url, at + 1);
    return byte > 0 && scan_is_one_of(byte, "{[]<$");
}

static bool query_carries_data(struct str query)
{
    while (query.len) {
        struct str value = str_cut(&query, '&');
        struct str name = str_cut(&value, '=');

        if (scan_has(name, 0, "amp;"))
            name = scan_part(name, strlen("amp;"), name.len);
        if (!value.len && scan_while(name, 0, isdigit) == name.len && name.len <= MAX_SETTING_BYTES)
            continue; /* to defeat a cache */
        if (!scan_is_listed(name, settings) || !value.len || value.len > MAX_SETTING_BYTES)
            return true;
    }
    return false;
}

static bool ends_url(int byte, char closer)
{
    return byte <= ' ' || byte == closer;
}

bool image_url_carries_data(struct str text, char closer, const char *const *trusted_hosts)
{
    size_t start = skip_scheme(text);
    struct str host = scan_part(text, start, start + MAX_HOST_BYTES);
    struct str path;
    struct str rest;
    size_t end;

    if (!start)
        return false;
    host.len = scan_while(host, 0, is_host_byte);
    end = start + host.len;
    if (scan_byte(text, end) == ':')
        end = scan_while(text, end + 1, isdigit);
    /* What looked like the host may be a user name before the real one. */
    if (!ends_url(scan_byte(text, end), closer) && !scan_is_one_of(scan_byte(text, end), "/?#"))
        return true;
    if (is_trusted(host, trusted_hosts))
        return false;
    /* A bracket comes before any other image's URL, so no byte is read for two. */
    for (start = end; !ends_url(scan_byte(text, end), closer); end++)
        if (is_blank_at(text, end))
            return true;
    rest = scan_part(text, start, end);
    rest = str_cut(&rest, '#');
    path = str_cut(&rest, '?');
    return longest_run(host, isalnum) > MAX_LABEL_BYTES ||
           longest_run(path, isalnum) > MAX_NAME_RUN || query_carries_data(rest);
}
