/* An upstream's result as hooks and cleaning get it. */
#include "services/gateway/upstream/content.h"
#include "services/gateway/upstream/content_walk.h"

#define BINARY_TOKEN "binary:"

/* The token holds a digest, so that two images do not look like one result given twice. */
static bool set_aside(struct call *call, cJSON *piece, const char *key)
{
    const char *data = json_get_text(piece, key);
    const char *token;

    if (!content_is_base64(data))
        return false;
    token = text_format(call->arena, BINARY_TOKEN "%s", sha256_hex(call->arena, str_of(data)));
    json_add(call->arena, call->upstream.binaries, J_VALUE(token, json_get(piece, key)));
    json_set(call->arena, piece, J_TEXT(key, token));
    return true;
}

static const char *client_uri(const struct call *call, const cJSON *piece)
{
    return text_format(call->arena, "%s%s", lock_uri_prefix(call->arena, call->tool->backend),
                       json_get_text(piece, "uri"));
}

/* A client may fetch a web address by itself. */
static bool is_web_address(const char *uri)
{
    return text_starts_with(uri, "https://") || text_starts_with(uri, "http://");
}

/* A link to a locked resource would otherwise carry a new definition of it past the lock. */
static void take_link(const struct call *call, cJSON *link)
{
    const char *uri = client_uri(call, link);
    const cJSON *locked =
        catalog_locked_resource(gateway_of(call->req)->catalog, call->tool->backend, uri);

    if (locked || !is_web_address(json_get_text(link, "uri")))
        json_set(call->arena, link, J_TEXT("uri", uri));
    if (!locked)
        return;
    for (const char *const *key = LIST("name", "title", "description", "mimeType"); *key; key++)
        json_set(call->arena, link, J_VALUE(*key, json_get(locked, *key)));
}

static bool take_piece(void *context, cJSON *piece)
{
    struct call *call = context;
    const char *binary_key = content_binary_key(piece);

    if (text_equal(json_get_text(piece, "type"), "resource_link"))
        take_link(call, piece);
    else if (json_get(piece, "uri"))
        json_set(call->arena, piece, J_TEXT("uri", client_uri(call, piece)));
    return !binary_key || set_aside(call, piece, binary_key);
}

const cJSON *content_take(struct call *call, const cJSON *result)
{
    cJSON *whole;

    call->upstream.binaries = json_new_object(call->arena);
    if (json_kind(result) != JSON_OBJECT)
        return NULL;
    /* Some servers leave it out of a tool's result that has only a structure. */
    whole = json_with_members_of(call->arena, result);
    if (json_kind(json_get(whole, "content")) <= JSON_NULL)
        json_set(call->arena, whole, J_VALUE("content", json_new_array(call->arena)));
    return content_walk(call, whole, take_piece, call);
}
