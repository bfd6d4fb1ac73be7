#include "common/http/request.h"

#include <string.h>
#include <strings.h>

#include <civetweb.h>

#include "common/http/connections.h"
#include "common/http/router.h"

#define CHUNKED_READ_BYTES (16 * KIB)

const struct error error_media_type =
    ERROR_KIND(415, "invalid_request", "The Content-Type is not supported.");
const struct error error_method =
    ERROR_KIND(405, "method_not_allowed", "This method is not allowed here.");
static const struct error error_body_cut = ERROR_KIND(
    400, "invalid_request", "The body ended early, came too slowly or has malformed chunks.");

const char *request_header(const struct request *req, const char *name)
{
    return mg_get_header(req->civet, name);
}

const char *request_header_lines(const struct request *req, const char *name, const char *separator)
{
    const struct mg_request_info *info = mg_get_request_info(req->civet);
    struct buf lines = buf_new(req->arena);

    for (int i = 0; i < info->num_headers; i++)
        if (text_equal_nocase(info->http_headers[i].name, name)) {
            buf_add(&lines, lines.len ? separator : "");
            buf_add(&lines, info->http_headers[i].value);
        }
    return buf_text(&lines);
}

const char *request_param(const struct request *req, const char *name)
{
    const char *placeholder = text_format(req->arena, "{%s}", name);
    struct str pattern = str_of(req->route ? req->route->path : NULL);
    struct str path = str_of(req->path);

    while (pattern.len) {
        struct str segment = str_cut(&path, '/');

        if (str_is(str_cut(&pattern, '/'), placeholder))
            return str_copy(req->arena, segment);
    }
    return NULL;
}

struct secret request_credential(const struct request *req, const char *scheme)
{
    struct str rest = str_of(request_header(req, "Authorization"));
    struct str given = str_cut(&rest, ' ');

    if (given.len != strlen(scheme) || strncasecmp(given.data, scheme, given.len) != 0)
        return (struct secret){NULL};
    return (struct secret){str_copy(req->arena, str_trim(rest))};
}

bool request_has_media_type(const struct request *req, const char *media_type)
{
    struct str rest = str_of(request_header(req, "Content-Type"));

    return text_equal_nocase(str_copy(req->arena, str_trim(str_cut(&rest, ';'))), media_type);
}

struct address request_address(const struct request *req, struct networks trusted_proxies)
{
    return address_behind_proxies(connection_peer(req->connection),
                                  str_of(request_header_lines(req, "X-Forwarded-For", ",")),
                                  trusted_proxies);
}

struct str request_query_bytes(const struct request *req)
{
    return str_of(mg_get_request_info(req->civet)->query_string);
}

const struct error *request_query(struct request *req, struct form *out)
{
    return form_parse(req->arena, request_query_bytes(req), out);
}

static const struct error *too_large(struct request *req, struct body_limit limit)
{
    return error_say(req->arena, &error_too_large,
                     "The body is larger than the %s%slimit of %zu bytes.",
                     limit.setting ? limit.setting : "", limit.setting ? " " : "", limit.bytes);
}

/* `declared` is negative for a chunked body. civetweb reports a cut one as a short read. */
static const struct error *read_body(struct request *req, long long declared,
                                     struct body_limit limit, struct buf *body)
{
    size_t charged = 0; /* a chunked body has room for twice this */

    while (declared < 0 || body->len < (size_t)declared) {
        size_t wanted = declared < 0 ? CHUNKED_READ_BYTES : (size_t)declared - body->len;
        char *room = buf_reserve(body, wanted);
        int got;

        if (!room)
            return &error_no_memory;
        got = mg_read(req->civet, room, wanted);
        if (got <= 0)
            return got == 0 && declared < 0 ? NULL : &error_body_cut;
        buf_commit(body, (size_t)got);
        if (declared < 0 && body->len > 2 * charged) {
            TRY(charge_add(&req->charge, 2 * (body->len - charged)));
            charged = body->len;
        }
        if (body->len > limit.bytes)
            return too_large(req, limit);
    }
    return NULL;
}

const struct error *request_body(struct request *req, struct body_limit limit, struct str *out)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    long long declared = mg_get_request_info(req->civet)->content_length;
    struct buf body = buf_new(req->arena);
    const struct error *error;

    *out = str_of("");
    if (!req->has_unread_body)
        return NULL;
    if (declared > (long long)limit.bytes)
        return too_large(req, limit);
    TRY(charge_add(&req->charge, declared < 0 ? 0 : (size_t)declared));
    connection_limit_reading(req->connection);
    if (text_equal_nocase(request_header(req, "Expect"), "100-continue"))
        mg_write(req->civet, go_on, strlen(go_on));
    error = read_body(req, declared, limit, &body);
    connection_lift_limit(req->connection);
    /* After blank lines before a request, civetweb gives its own NUL-split head as the body. */
    if (!error && memchr(buf_text(&body), '\0', buf_str(&body).len))
        error = error_say(req->arena, &error_invalid, "The body holds a NUL byte.");
    req->has_unread_body = error != NULL;
    *out = buf_str(&body);
    return error;
}

static const struct error *typed_body(struct request *req, const char *media_type,
                                      struct body_limit limit, struct str *out)
{
    if (!request_has_media_type(req, media_type))
        return error_say(req->arena, &error_media_type, "The Content-Type must be %s.", media_type);
    return request_body(req, limit, out);
}

const struct error *request_form(struct request *req, struct body_limit limit, struct form *out)
{
    struct str body;

    TRY(typed_body(req, FORM_MEDIA_TYPE, limit, &body));
    return form_parse(req->arena, body, out);
}

const struct error *request_json_object(struct request *req, struct body_limit limit,
                                        const cJSON **out)
{
    struct str body;

    TRY(typed_body(req, "application/json", limit, &body));
    return json_parse_object(req->arena, body, out);
}

void request_note(struct request *req, struct log_field field)
{
    size_t at = 0;

    while (at < req->note_count && !text_equal(req->notes[at].key, field.key))
        at++;
    if (at == REQUEST_MAX_NOTES)
        return;
    req->notes[at] = field;
    req->note_count += at == req->note_count ? 1 : 0;
}
