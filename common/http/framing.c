#include "common/http/framing.h"

#include <string.h>

#include <civetweb.h>

#include "common/base/str.h"

static size_t count_headers(const struct mg_request_info *info, const char *name)
{
    size_t count = 0;

    for (int i = 0; i < info->num_headers; i++)
        count += text_equal_nocase(info->http_headers[i].name, name) ? 1 : 0;
    return count;
}

/* civetweb parses in place, and turns the CRLF CRLF that ends a head into NUL NUL CR NUL.
 *
 * A head that ends with LF LF is two bytes shorter, and white space before it can push it to the
 * end of a buffer whose place civetweb does not tell. It ends in NUL NUL too, as does the line
 * before a fold, so nothing short of reading on tells the three apart. The last two reads are then
 * past the buffer, but within its last aligned word, so they cannot fault. Either answer is safe
 * for such a head. */
__attribute__((no_sanitize_address)) static bool ends_head(const volatile char *end)
{
    return end[1] == '\0' && end[2] == '\r' && end[3] == '\0';
}

/* civetweb stops reading headers at a folded line or a lone CR, and says nothing. So the head must
 * end after the last value that it kept. */
static bool all_headers_were_read(const struct mg_request_info *info)
{
    const char *end;

    if (info->num_headers == 0)
        return text_equal(info->http_version, "1.0"); /* which is not kept alive */
    end = strchr(info->http_headers[info->num_headers - 1].value, '\0');
    return end + 4 - info->request_method <= FRAMING_MAX_HEAD_BYTES && ends_head(end);
}

/* civetweb turns any white space in or after the request line into NULs, line ends too, and so
 * could find a header where a proxy finds none. Only two spaces and a question mark belong in it.
 */
static bool has_padded_start(const struct mg_request_info *info)
{
    int gaps = 0;

    for (const char *at = info->request_method; at < info->http_version; at++)
        gaps += *at ? 0 : 1;
    return gaps > (info->query_string ? 3 : 2) ||
           (info->num_headers > 0 &&
            info->http_headers[0].name != strchr(info->http_version, '\0') + strlen("\r\n"));
}

/* RFC 9112 section 5.1 forbids a space before the colon. civetweb turns one into a second NUL. */
static bool has_padded_name(const struct mg_request_info *info)
{
    for (int i = 0; i < info->num_headers; i++) {
        const char *after = strchr(info->http_headers[i].name, '\0') + 1;

        if (after < info->http_headers[i].value && *after == '\0')
            return true;
    }
    return false;
}

const struct error *framing_check(struct arena *arena, const struct mg_connection *civet,
                                  bool *has_body)
{
    static const char *const single[] = {"Content-Length", "Transfer-Encoding", "Host",
                                         "Authorization",  "Content-Type",      "Origin"};
    const struct mg_request_info *info = mg_get_request_info(civet);
    const char *length = mg_get_header(civet, "Content-Length");
    const char *encoding = mg_get_header(civet, "Transfer-Encoding");
    int64_t bytes;

    *has_body = encoding || info->content_length > 0;
    if (info->num_headers >= MG_MAX_HEADERS)
        return error_say(arena, &error_invalid, "There are more than the limit of %d headers.",
                         MG_MAX_HEADERS - 1);
    if (!all_headers_were_read(info) || has_padded_start(info) || has_padded_name(info))
        return error_say(arena, &error_invalid, "A header line is missing, folded or malformed.");
    for (size_t i = 0; i < COUNT_OF(single); i++)
        if (count_headers(info, single[i]) > 1)
            return error_say(arena, &error_invalid, "The %s header is repeated.", single[i]);
    if (length && !str_to_int(str_trim(str_of(length)), INT64_MAX, &bytes))
        return error_say(arena, &error_invalid, "The Content-Length is not a number.");
    if (encoding && (length || !text_equal_nocase(encoding, "chunked")))
        return error_say(arena, &error_invalid,
                         "Send either a Content-Length or Transfer-Encoding: chunked.");
    return NULL;
}
