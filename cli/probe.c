/* Takes the first steps of an MCP client that has no token: the 401, then both discovery documents.
 */
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "common/http/client.h"
#include "common/http/url.h"
#include "common/json/json.h"

#define TIMEOUT_MS 10000
#define MAX_REPLY_BYTES (256 * KIB)

struct probe {
    struct arena *arena;
    struct http_client *http;
    const char *origin;
    const char *via; /* where requests for that origin are sent */
};

static const struct error *fetch(const struct probe *p, struct http_call call, int status,
                                 struct http_reply *reply)
{
    const char *url = call.url;
    const struct error *error;

    if (!text_starts_with(url, text_format(p->arena, "%s/", p->origin)))
        return error_say(p->arena, &error_setup,
                         "the server points to %s, not to %s; check its public_url",
                         text_is_printable(url) ? url : "something unreadable", p->origin);
    call.url = text_format(p->arena, "%s%s", p->via, url + strlen(p->origin));
    call.timeout_ms = TIMEOUT_MS;
    call.max_reply_bytes = MAX_REPLY_BYTES;
    error = http_send(p->http, p->arena, &call, reply);
    if (error)
        return error_say(p->arena, &error_setup, "%s", str_of(error->cause).data);
    if (reply->status != status)
        return error_say(p->arena, &error_setup, "%s answered %d, not %d", url, reply->status,
                         status);
    return NULL;
}

static const struct error *fetch_document(const struct probe *p, const char *url, const cJSON **out)
{
    struct http_reply reply;

    TRY(fetch(p, (struct http_call){.url = url}, 200, &reply));
    if (json_parse_object(p->arena, reply.body, out))
        return error_say(p->arena, &error_setup, "%s is not a JSON object", url);
    return NULL;
}

static const struct error *check_challenge(const struct probe *p, const char *url,
                                           const char **metadata_url)
{
    static const char parameter[] = "resource_metadata=\"";
    struct http_call call = {.method = "POST",
                             .url = url,
                             .media_type = "application/json",
                             .body = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}"};
    struct http_reply reply;
    struct str rest;

    TRY(fetch(p, call, 401, &reply));
    rest = str_of(strstr(str_of(reply.challenge).data, parameter));
    if (!rest.len)
        return error_say(p->arena, &error_setup,
                         "the 401 has no WWW-Authenticate with resource_metadata; a proxy may have "
                         "dropped or renamed that header");
    str_cut(&rest, '"');
    *metadata_url = str_copy(p->arena, str_cut(&rest, '"'));
    printf("ok  %s answers 401 without a token\n", url);
    return NULL;
}

static const struct error *check_resource(const struct probe *p, const char *url,
                                          const char *metadata_url)
{
    const cJSON *metadata;

    TRY(fetch_document(p, metadata_url, &metadata));
    if (!text_equal(json_get_text(metadata, "resource"), url) ||
        !json_has_text(json_get(metadata, "authorization_servers"), p->origin))
        return error_say(p->arena, &error_setup, "%s describes another resource or issuer",
                         metadata_url);
    printf("ok  %s\n", metadata_url);
    return NULL;
}

static const struct error *check_server(const struct probe *p)
{
    const char *url = text_format(p->arena, "%s/.well-known/oauth-authorization-server", p->origin);
    const cJSON *metadata;

    TRY(fetch_document(p, url, &metadata));
    if (!text_equal(json_get_text(metadata, "issuer"), p->origin) ||
        !json_has_text(json_get(metadata, "code_challenge_methods_supported"), "S256"))
        return error_say(p->arena, &error_setup, "%s names another issuer, or lacks PKCE", url);
    printf("ok  %s\n", url);
    return NULL;
}

static const struct error *read_url(struct arena *arena, const char *text, struct url *out)
{
    if (!url_parse(arena, text, out) || !url_is_http(out))
        return error_say(arena, &error_setup,
                         "write a whole URL, like https://mcp.example.com/mcp");
    return NULL;
}

const struct error *command_probe(struct arena *arena, const struct options *options)
{
    const char *given_via = option(options, "--via");
    struct probe p = {.arena = arena};
    const char *metadata_url;
    const char *mcp_url;
    struct url url;
    struct url via;

    TRY(read_url(arena, options->operands[0], &url));
    TRY(read_url(arena, given_via ? given_via : options->operands[0], &via));
    TRY(http_client_new(arena, &p.http));
    p.origin = url.origin;
    p.via = via.origin;
    mcp_url = text_format(arena, "%s%s", url.origin, url.path);
    TRY(check_challenge(&p, mcp_url, &metadata_url));
    TRY(check_resource(&p, mcp_url, metadata_url));
    return check_server(&p);
}
