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

static int is_scheme_byte(int byte)
{
    return is_host_byte(byte) || byte == '+';
}

static int is_space_or_control(int byte)
{
    return byte <= ' ';
}

static bool is_reference_at(struct str url, size_t at)
{
    if (scan_byte(url, at) != '&' || scan_has(url, at, "&amp;"))
        return false;
    return scan_byte(url, at + 1) == '#' || scan_byte(url, scan_while(url, at + 1, isalnum)) == ';';
}

bool image_url_has_reference(struct str url)
{
    for (size_t at = 0; (at = scan_find(url, at, "&")) < url.len; at++)
        if (is_reference_at(url, at))
            return true;
    return false;
}

static size_t scheme_length(struct str url)
{
    return isalpha(scan_byte(url, 0)) ? scan_while(url, 0, is_scheme_byte) : 0;
}

/* Where the host begins, or 0 if the URL is not seen to name one. */
static size_t skip_scheme(struct str url)
{
    size_t colon = scheme_length(url);
    size_t start = scan_byte(url, colon) == ':' ? colon + 1 : 0;
    size_t host = scan_while(url, start, is_slash);
    bool is_web = start && scan_is_listed(scan_part(url, 0, colon), LIST("http", "https"));

    return is_web || host - start >= 2 ? host : 0;
}

/* Whether what reads as a relative URL may have a host once a renderer has resolved its escapes,
 * and a browser has dropped its tabs and line breaks. */
static bool may_hide_host(struct str url)
{
    size_t at = is_slash(scan_byte(url, 0)) ? 1 : scheme_length(url);

    return is_reference_at(url, at) || scan_is_one_of(scan_byte(url, at), "\t\r\n") ||
           (scan_byte(url, at) == '\\' && scan_is_one_of(scan_byte(url, at + 1), ":+-."));
}

static const char *lower_case(struct str text, char out[static MAX_HOST_BYTES + 1])
{
    size_t len = text.len <= MAX_HOST_BYTES ? text.len : 0;

    for (size_t i = 0; i < len; i++)
        out[i] = (char)tolower(scan_byte(text, i));
    out[len] = '\0';
    return out;
}

static bool is_trusted(struct str host, const char *const *patterns)
{
    char name[MAX_HOST_BYTES + 1];
    char pattern[MAX_HOST_BYTES + 1];

    lower_case(host, name);
    for (; patterns && *patterns; patterns++)
        if (text_matches(name, lower_case(str_of(*patterns), pattern)))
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

static bool rest_carries_data(struct str rest)
{
    struct str path;

    for (size_t at = 0; at < rest.len; at++)
        if (is_blank_at(rest, at) || is_reference_at(rest, at))
            return true;
    rest = str_cut(&rest, '#');
    path = str_cut(&rest, '?');
    return longest_run(path, isalnum) > MAX_NAME_RUN || query_carries_data(rest);
}

bool image_url_carries_data(struct str url, const char *const *trusted_hosts)
{
    struct str host;
    size_t start;
    size_t end;

    url = scan_part(url, scan_while(url, 0, is_space_or_control), url.len);
    while (url.len && is_space_or_control(scan_byte(url, url.len - 1)))
        url.len--;
    start = skip_scheme(url);
    if (!start)
        return may_hide_host(url);
    host = scan_part(url, start, start + MAX_HOST_BYTES);
    host.len = scan_while(host, 0, is_host_byte);
    end = start + host.len;
    if (scan_byte(url, end) == ':')
        end = scan_while(url, end + 1, isdigit);
    /* What looked like the host may be a user name before the real one. */
    if (end < url.len && !scan_is_one_of(scan_byte(url, end), "/?#"))
        return true;
    if (is_trusted(host, trusted_hosts))
        return false;
    return longest_run(host, isalnum) > MAX_LABEL_BYTES ||
           rest_carries_data(scan_part(url, end, url.len));
}
