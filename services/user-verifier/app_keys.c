#include "services/user-verifier/app_keys.h"

#include <string.h>

#define MIN_KEY_CHARS 32
#define MAX_KEY_CHARS 256
#define MAX_KEYS_PER_SOURCE 4
#define KEY_ALPHABET STR_ALPHANUMERIC "-._~+/=" /* RFC 6750, section 2.1 */

/* Compares with every key, so that the time taken says nothing of which one matched. */
static const struct app_key *find(const struct app_key *keys, struct secret presented)
{
    const struct app_key *found = NULL;

    for (; keys->source; keys++)
        if (secret_equal(keys->secret, presented))
            found = keys;
    return found;
}

/* NULL if there is nothing wrong with adding `key` to `keys`. */
static const char *fault_in(struct arena *arena, const struct app_key *keys, struct app_key key)
{
    const struct app_key *twin = find(keys, key.secret);

    if (key.position > MAX_KEYS_PER_SOURCE)
        return "list at most " TEXT_OF(MAX_KEYS_PER_SOURCE) " keys";
    if (strlen(key.secret.reveal) < MIN_KEY_CHARS ||
        !text_is_made_of(key.secret.reveal, KEY_ALPHABET, MAX_KEY_CHARS))
        return text_format(arena,
                           "key %d must be %d to %d letters, digits or -._~+/=; make one with "
                           "`openssl rand -hex 32`",
                           key.position, MIN_KEY_CHARS, MAX_KEY_CHARS);
    if (twin)
        return text_format(arena, "key %d is also key %d of the user source %s; give each its own",
                           key.position, twin->position, twin->source->name);
    return NULL;
}

static const struct error *refuse(const struct config *config, const struct user_source *source,
                                  const char *member, const char *fault)
{
    const cJSON *entry = json_get(json_get(config->document.root, "user_sources"), source->name);

    return config_document_error(&config->document, json_get(json_get(entry, "verifier"), member),
                                 "%s", fault);
}

static const struct error *add_keys(struct arena *arena, const struct config *config,
                                    const struct user_source *source, struct app_key *keys,
                                    size_t *count)
{
    struct str rest = str_of(source->verifier.key.reveal);

    /* A flow id that followed a fragment would never reach the app's server. */
    if (strchr(source->verifier.url, '#'))
        return refuse(config, source, "url", "remove the fragment from this URL");
    for (int position = 1; position == 1 || rest.len; position++) {
        struct app_key key = {source, {str_copy(arena, str_trim(str_cut(&rest, ',')))}, position};
        const char *fault = fault_in(arena, keys, key);

        if (fault)
            return refuse(config, source, "key", fault);
        keys[(*count)++] = key;
    }
    return NULL;
}

const struct error *app_keys_read(struct arena *arena, const struct config *config,
                                  const struct app_key **out)
{
    size_t sources = json_count(json_get(config->document.root, "user_sources"));
    struct app_key *keys = ARENA_ARRAY(arena, struct app_key, sources * MAX_KEYS_PER_SOURCE + 1);
    size_t count = 0;

    if (!keys)
        return &error_no_memory;
    for (const struct user_source *source = config->sources; source->name; source++)
        if (source->verifier.url)
            TRY(add_keys(arena, config, source, keys, &count));
    *out = keys;
    return NULL;
}

/* Arcade's JavaScript SDK sends the key with no scheme. */
static struct secret presented_key(const struct request *req)
{
    struct secret bearer = request_credential(req, "Bearer");

    return bearer.reveal ? bearer : (struct secret){request_header(req, "Authorization")};
}

const struct error *app_keys_guard(struct request *req)
{
    const struct app_key *key = find(verifier_of(req)->app_keys, presented_key(req));

    if (!key) {
        reply_header(req, "WWW-Authenticate", "Bearer");
        return error_say(req->arena, &error_unauthorized,
                         "Send the key of a user source's verifier as a bearer token.");
    }
    req->principal = (void *)key->source;
    request_note(req, LOG_TEXT("source", key->source->name));
    request_note(req, LOG_INT("key_position", key->position));
    return NULL;
}

const struct user_source *app_keys_source(const struct request *req)
{
    return req->principal;
}
