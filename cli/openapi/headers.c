#include "cli/openapi/headers.h"

#include <string.h>

#define MAX_NAME_BYTES 64

/* OpenAPI says to ignore parameters of the first three names. */
static const char *const supplied[] = {
    "accept", "content-type", "authorization", "content-length", "x-request-id", "user-agent", NULL,
};

/* These frame the message, or the gateway may set them. */
static const char *const owned[] = {
    "host",       "cookie",  "connection", "content-*",  "transfer-encoding", "te",
    "trailer",    "upgrade", "expect",     "keep-alive", "accept-encoding",   "traceparent",
    "tracestate", NULL,
};

/* These speak for a proxy, or send the request elsewhere. */
static const char *const steering[] = {
    "forwarded",    "via",           "proxy-*",        "x-forwarded-*",     "x-real-ip",
    "x-original-*", "x-rewrite-url", "x-http-method*", "x-method-override", NULL,
};

/* Parts of a name, in snake case between underscores, that say who is calling. */
static const char *const identity_words[] = {
    "user",      "tenant",    "_org",      "account",    "customer",   "workspace",  "_team",
    "company",   "member",    "_group",    "_role",      "_scope",     "permission", "admin",
    "owner",     "_actor",    "principal", "subject",    "identity",   "email",      "login",
    "_uid_",     "client_id", "behalf",    "impersonat", "sudo",       "_as_",       "auth",
    "key_",      "token",     "secret",    "passw",      "credential", "sess",       "jwt",
    "signature", "assertion", "_cert",     "_sid_",      "csrf",       "xsrf",       NULL,
};

/* CGI and its heirs read an underscore as a hyphen. */
static const char *fold(struct arena *arena, const char *name)
{
    return text_replace(arena, text_lower(arena, name), "_", "-");
}

static bool is_among(struct arena *arena, const char *name, const char *const *patterns)
{
    const char *folded = fold(arena, name);

    for (; *patterns; patterns++)
        if (text_matches(folded, *patterns))
            return true;
    return false;
}

static bool names_identity(struct arena *arena, const char *name)
{
    const char *words = text_format(arena, "_%s_", openapi_snake_case(arena, name));

    for (size_t i = 0; identity_words[i]; i++)
        if (strstr(words, identity_words[i]))
            return true;
    return false;
}

bool header_is_supplied(const struct openapi *api, const char *name)
{
    return is_among(api->arena, name, supplied) ||
           (api->secret_header &&
            text_equal(fold(api->arena, name), fold(api->arena, api->secret_header)));
}

bool header_is_owned(const struct openapi *api, const char *name)
{
    return header_is_supplied(api, name) || is_among(api->arena, name, owned) ||
           !text_is_made_of(name, STR_ALPHANUMERIC "-_", MAX_NAME_BYTES);
}

const char *header_why_barred(const struct openapi *api, const char *name)
{
    if (is_among(api->arena, name, steering))
        return "a model may not set";
    if (!api->has_user_token && names_identity(api->arena, name))
        return "names an identity or a credential, and the backend's auth does not name the user";
    return NULL;
}

/* Even beside the user's token, since a server may prefer a session to it. */
const char *cookie_why_barred(const struct openapi *api, const char *name)
{
    return names_identity(api->arena, name) ? "names an identity or a credential" : NULL;
}
