#include <string.h>

#include "common/config/sections.h"
#include "common/http/url.h"

#define BREAKER_FAILURES 10
#define BREAKER_SECONDS 5

static const char *const place_names[] = {
    [BIND_HOST] = "host",     [BIND_PATH] = "path", [BIND_QUERY] = "query",
    [BIND_HEADER] = "header", [BIND_BODY] = "body",
};

static const char *placeholder(struct reader *r, const struct bind *bind)
{
    return text_format(r->arena, "{%s}", bind->name);
}

static const struct bind *read_binds(struct reader *r, const cJSON *section)
{
    struct bind *binds;
    const cJSON *member;
    size_t count = 0;

    cJSON_ArrayForEach(member, section)
        count += json_count(member);
    binds = ARENA_ARRAY(r->arena, struct bind, count + 1);
    count = 0;
    for (size_t place = 0; binds && place < COUNT_OF(place_names); place++) {
        const cJSON *names = json_get(section, place_names[place]);

        cJSON_ArrayForEach(member, names)
            binds[count++] =
                (struct bind){member->string, (enum bind_place)place, json_text(member), member};
    }
    return binds;
}

/* With a stand-in for each bound name of that place, so that the rest can be checked. */
static const char *with_samples(struct reader *r, const struct backend *backend,
                                enum bind_place place, const char *text)
{
    for (const struct bind *bind = backend->binds; bind && bind->name; bind++)
        if (bind->place == place)
            text = text_replace(r->arena, text, placeholder(r, bind), "x");
    return text;
}

static void check_host_binds(struct reader *r, const struct backend *backend, const cJSON *at)
{
    const char *authority = url_after_scheme(backend->url);
    const char *path = authority + strcspn(authority, ":/");

    for (const struct bind *bind = backend->binds; bind && bind->name; bind++) {
        if (bind->place != BIND_HOST)
            continue;
        if (!backend->hosts)
            reader_fail(r, bind->written, "list the hosts that this may lead to, under hosts");
        if (strstr(path, placeholder(r, bind)))
            reader_fail(r, at, "{%s} may stand only in the host's name", bind->name);
        if (!strstr(authority, placeholder(r, bind)))
            reader_fail(r, at, "put {%s} in this URL's host, or remove its bind", bind->name);
    }
}

static void read_base_url(struct reader *r, const cJSON *value, struct backend *backend)
{
    const char *text = read_text(r, value, NULL);
    const char *sample = text ? with_samples(r, backend, BIND_HOST, text) : NULL;

    if (sample && strpbrk(sample, "{}"))
        reader_fail(r, value, "name what is in braces under bind.host; only the host can vary");
    if (!reader_check_url(r, value, sample, URL_HTTP))
        return;
    backend->url = url_without_trailing_slash(r->arena, text);
    check_host_binds(r, backend, value);
}

/* Under a shared credential, everyone would otherwise get the same profile, and its tenants. */
static bool profile_knows_who_asks(const struct backend *backend)
{
    for (const struct bind *bind = backend->binds; bind && bind->name; bind++) {
        bool is_in_path = bind->place == BIND_PATH && backend_profile_needs(backend, bind);

        if (list_contains(LIST("subject", "claims.sub", "claims.email"), bind->field) &&
            (is_in_path || bind->place == BIND_HEADER))
            return true;
    }
    return backend_knows_caller(backend);
}

static void check_profile(struct reader *r, const struct backend *backend, const cJSON *at)
{
    const char *path = backend->profile.path;

    for (const struct bind *bind = backend->binds; bind && bind->name; bind++) {
        struct field field = field_parse(bind->field);

        if (field.kind == FIELD_PROFILE && !at)
            reader_fail(r, bind->written,
                        "say where the profile is, with profile: {path: /api/me} or the like");
        if (path && field_needs_profile(field) && backend_profile_needs(backend, bind))
            reader_fail(r, bind->written,
                        "the profile's own address cannot come from a profile; give it a fixed %s",
                        bind->place == BIND_HOST ? "url" : "path");
    }
    if (path && strpbrk(with_samples(r, backend, BIND_PATH, path), "{}"))
        reader_fail(r, at, "name what is in braces under bind.path");
    if (path && !profile_knows_who_asks(backend))
        reader_fail(
            r, at,
            "nothing tells the backend whose profile is wanted; bind subject to a header, or to a part of this path");
}

static void read_auth(struct reader *r, const struct config *config, const cJSON *auth,
                      struct backend *backend)
{
    const cJSON *assertion = json_get(auth, "assertion");
    const cJSON *secret = json_get(auth, "secret");

    backend->provider = read_provider_name(r, config, json_get(auth, "provider"));
    backend->secret = read_header_secret(r, secret);
    backend->assertion.audience = read_text(r, json_get(assertion, "audience"), NULL);
    backend->assertion.seconds = (int)json_get_int_or(assertion, "seconds", assertion ? 60 : 0);
    if (secret || assertion)
        backend->credential_header = read_text(r, json_get(auth, "header"), "Authorization");
    if (json_count(auth) - (json_get(auth, "header") ? 1 : 0) > 1)
        reader_fail(r, auth, "keep just one of provider, secret, assertion and oauth");
    if (json_get(auth, "header") && !secret && !assertion)
        reader_fail(r, auth, "header goes with a secret or an assertion");
}

bool backend_knows_caller(const struct backend *backend)
{
    return backend->provider || backend->assertion.seconds;
}

bool backend_is_per_user(const struct backend *backend)
{
    return backend_knows_caller(backend) || (backend->binds && backend->binds->name);
}

bool backend_binds(const struct backend *backend, enum field_kind kind)
{
    for (const struct bind *bind = backend->binds; bind && bind->name; bind++)
        if (field_parse(bind->field).kind == kind)
            return true;
    return false;
}

bool backend_profile_needs(const struct backend *backend, const struct bind *bind)
{
    size_t length = strlen(bind->name);

    if (bind->place == BIND_HOST)
        return !backend->profile.has_own_url;
    for (const char *brace = str_of(backend->profile.path).data;
         bind->place == BIND_PATH && (brace = strchr(brace, '{')); brace++)
        if (text_starts_with(brace + 1, bind->name) && brace[1 + length] == '}')
            return true;
    return false;
}

static enum suspicion read_suspicion(const cJSON *cleaning, const char *key)
{
    const char *mode = json_get_text(cleaning, key);

    if (text_equal(mode, "off"))
        return SUSPICION_OFF;
    return text_equal(mode, "block") ? SUSPICION_BLOCK : SUSPICION_FLAG;
}

static struct cleaning read_cleaning(struct reader *r, const cJSON *cleaning)
{
    return (struct cleaning){
        .hidden_text = json_get_bool_or(cleaning, "hidden_text", true),
        .credentials = json_get_bool_or(cleaning, "credentials", true),
        .injection = read_suspicion(cleaning, "injection"),
        .image_urls = read_suspicion(cleaning, "image_urls"),
        .image_hosts = json_text_list(r->arena, json_get(cleaning, "image_hosts")),
    };
}

static void read_limits(struct reader *r, const struct config *config, const cJSON *limits,
                        struct backend *backend)
{
    if (json_get_int_or(limits, "seconds", 0) > config->limits.call_seconds)
        reader_fail(
            r, json_get(limits, "seconds"),
            "every call ends at limits.call_seconds, which is %d; raise that, or lower this",
            config->limits.call_seconds);
    backend->limits.seconds =
        (int)json_get_int_or(limits, "seconds", config->limits.backend_seconds);
    backend->limits.concurrent_calls = (int)json_get_int_or(limits, "concurrent_calls", 0);
    backend->limits.breaker_failures =
        (int)json_get_int_or(limits, "breaker_failures", BREAKER_FAILURES);
    backend->limits.breaker_seconds =
        (int)json_get_int_or(limits, "breaker_seconds", BREAKER_SECONDS);
}

void read_backend(struct reader *r, const struct config *config, const cJSON *entry, void *out)
{
    const cJSON *profile = json_get(entry, "profile");
    struct backend *backend = out;
    const char *url;

    *backend = (struct backend){
        .name = entry->string,
        .title = json_get_text_or(entry, "title", entry->string),
        .prefix = read_text(r, json_get(entry, "prefix"), ""),
        .hosts = read_list(r, json_get(entry, "hosts"), NULL),
        .binds = read_binds(r, json_get(entry, "bind")),
        .profile.path = read_text(r, json_get(profile, "path"), NULL),
        .profile.has_own_url = json_get(profile, "url") != NULL,
        .profile.cache_seconds = (int)json_get_int_or(profile, "cache_seconds", 60),
        .error_fields = read_list(r, json_get(entry, "error_fields"), NULL),
        .is_untrusted = json_get_bool_or(entry, "untrusted", false),
        .cleaning = read_cleaning(r, json_get(entry, "cleaning")),
    };
    read_upstream(r, entry, backend);
    read_limits(r, config, json_get(entry, "limits"), backend);
    read_auth(r, config, json_get(entry, "auth"), backend);
    check_profile(r, backend, profile);
    if (backend->upstream || !reader_locates_backends(r))
        return;
    read_base_url(r, json_get(entry, "url"), backend);
    url = read_url(r, json_get(profile, "url"), URL_HTTP);
    backend->profile.url = url ? url_without_trailing_slash(r->arena, url) : NULL;
}
