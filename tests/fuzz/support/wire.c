#include "tests/fuzz/support/wire.h"

#include <ctype.h>
#include <string.h>

#include <civetweb.h>

#include "common/http/framing.h"
#include "tests/fuzz/support/outside.h"

struct mg_connection {
    struct mg_request_info info;
    struct str body;
};

void wire_no_limit(void) IN_PLACE_OF(connection_limit_reading);
void wire_no_lift(void) IN_PLACE_OF(connection_lift_limit);

void wire_no_limit(void)
{
}

void wire_no_lift(void)
{
}

const struct mg_request_info *mg_get_request_info(const struct mg_connection *civet)
{
    return &civet->info;
}

const char *mg_get_header(const struct mg_connection *civet, const char *name)
{
    for (int i = 0; i < civet->info.num_headers; i++)
        if (text_equal_nocase(civet->info.http_headers[i].name, name))
            return civet->info.http_headers[i].value;
    return NULL;
}

int mg_read(struct mg_connection *civet, void *buf, size_t len)
{
    size_t taken = len < civet->body.len ? len : civet->body.len;

    memcpy(buf, civet->body.data, taken);
    civet->body = (struct str){civet->body.data + taken, civet->body.len - taken};
    return (int)taken;
}

int mg_write(struct mg_connection *civet, const void *buf, size_t len)
{
    (void)civet;
    (void)buf;
    return (int)len;
}

/* Up to an empty line. 0 if there is none, or a control character comes first. */
static size_t head_bytes(struct str bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        const char *at = bytes.data + i;

        if (iscntrl((unsigned char)*at) && *at != '\r' && *at != '\n')
            return 0;
        if (*at == '\n' && i + 1 < bytes.len && at[1] == '\n')
            return i + 2;
        if (*at == '\n' && i + 2 < bytes.len && at[1] == '\r' && at[2] == '\n')
            return i + 3;
    }
    return 0;
}

/* A word of the request line. NULL unless one of `ends` follows it. */
static char *take_word(char **at, const char *ends)
{
    char *word = *at;

    *at += strcspn(word, " \r\n");
    if (*at == word || !**at || !strchr(ends, **at))
        return NULL;
    while (isspace((unsigned char)**at))
        *(*at)++ = '\0';
    return word;
}

static bool split_headers(char *at, struct mg_request_info *info)
{
    while (info->num_headers < MG_MAX_HEADERS && *at != ':' && isgraph((unsigned char)*at)) {
        struct mg_header *header = &info->http_headers[info->num_headers++];

        for (header->name = at; *at != ':' && isgraph((unsigned char)*at);)
            at++;
        while (*at == ' ')
            *at++ = '\0';
        if (*at != ':')
            return false;
        *at++ = '\0';
        header->value = at += strspn(at, " ");
        at += strcspn(at, "\r\n");
        if (*at == '\r') {
            *at++ = '\0';
            if (*at != '\n')
                return false;
        }
        if (*at)
            *at++ = '\0';
    }
    return true;
}

static bool split_head(char *at, struct mg_request_info *info)
{
    const char *method = take_word(&at, " ");
    char *uri = method ? take_word(&at, " ") : NULL;
    const char *version = uri ? take_word(&at, "\r\n") : NULL;

    if (!version || !text_starts_with(version, "HTTP/"))
        return false;
    info->request_method = method;
    info->http_version = version + strlen("HTTP/");
    info->local_uri = strsep(&uri, "?");
    info->query_string = uri;
    return split_headers(at, info);
}

struct request *wire_request(struct arena *arena, struct str bytes, void *app)
{
    struct mg_connection *civet = ARENA_NEW(arena, struct mg_connection);
    struct request *req = ARENA_NEW(arena, struct request);
    char *buffer = ARENA_ARRAY(arena, char, FRAMING_MAX_HEAD_BYTES);
    size_t len = head_bytes(bytes);

    if (!civet || !req || !buffer || !len || len > FRAMING_MAX_HEAD_BYTES)
        return NULL;
    memcpy(buffer, bytes.data, bytes.len < FRAMING_MAX_HEAD_BYTES ? bytes.len : len);
    buffer[len - 1] = '\0';
    if (!split_head(buffer + strspn(buffer, " \r\n"), &civet->info))
        return NULL;
    civet->body = (struct str){bytes.data + len, bytes.len - len};
    civet->info.content_length = (long long)civet->body.len;
    *req = (struct request){
        .arena = arena,
        .app = app,
        .method = civet->info.request_method,
        .path = civet->info.local_uri,
        .reply.headers = buf_new(arena),
        .civet = civet,
        .has_unread_body = civet->body.len > 0,
    };
    return req;
}
