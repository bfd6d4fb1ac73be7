#include "cli/lock/survey.h"

#include <string.h>

#include "cli/client/contact.h"
#include "cli/lock/oauth.h"
#include "common/base/clock.h"

#define SURVEY_SECONDS 120

struct surveyor {
    const struct locker *locker;
    struct locked_backend *backend;
    struct remote remote;
    struct contact contact;
    struct account account;
    struct discovery provider;
};

/* It keeps the exit code, which tells a server that is down from one that is wrong. A server may
 * repeat its URL's query in the addresses that it names. */
static const struct error *blame(const struct surveyor *s, const struct error *error)
{
    const struct locker *l = s->locker;
    const char *query = strchr(s->contact.server.base.url, '?');
    const char *message =
        query ? text_replace(l->arena, error->message, query, "") : error->message;
    const struct error *placed = LOCK_FAIL(l, json_get(s->backend->written, "mcp"), "%s: %s",
                                           s->backend->config->name, message);

    return error_say(l->arena, exit_kind_of(error), "%s", placed->message);
}

/* `auth` is the backend's auth or lock_auth. */
static const struct error *use_secret(struct surveyor *s, const cJSON *auth)
{
    const struct locker *l = s->locker;
    const cJSON *reference = json_get(auth, "secret");
    const char **headers = ARENA_ARRAY(l->arena, const char *, 2);
    const struct error *error;
    const char *header;
    const char *secret;

    if (!headers)
        return &error_no_memory;
    TRY(config_document_text(&l->config->document, json_get(auth, "header"), &header));
    error = config_document_text(&l->config->document, reference, &secret);
    if (error)
        return error_say(l->arena, &error_not_signed_in,
                         "%s. Listing %s needs this secret; --offline does not", error->message,
                         s->backend->config->name);
    if (!text_is_printable(secret))
        return LOCK_FAIL(l, reference,
                         "this secret goes in a header, so it must be one line of ASCII");
    headers[0] = text_format(l->arena, "%s: %s", header ? header : "Authorization", secret);
    s->contact.server.base.headers = headers;
    return NULL;
}

static const struct error *pin_provider(struct surveyor *s)
{
    const struct locker *l = s->locker;
    struct challenge challenge;

    /* Or a merge conflict in the lock would let the server name any provider. */
    if (l->old_problem && !l->options.repins_oauth)
        return error_say(
            l->arena, &error_setup,
            "its sign-in cannot be compared with the one that is pinned. Restore the lock, or run again with --repin-oauth. The lock cannot be read: %s",
            l->old_problem);
    TRY(contact_challenge(&s->contact, SURVEY_SECONDS, &challenge));
    return lock_oauth(l, s->backend, &s->remote, challenge, &s->provider);
}

/* A saved sign-in with fewer scopes than users will have may be offered fewer tools. */
static bool serves(const struct surveyor *s, const struct login *login)
{
    const cJSON *scopes = json_get(s->backend->oauth, "scopes");
    const cJSON *scope;

    cJSON_ArrayForEach(scope, scopes)
        if (s->provider.registration_endpoint && !text_has_word(login->scope, json_text(scope)))
            return false;
    return text_equal(login->token_endpoint, s->provider.token_endpoint);
}

static const struct error *use_account(struct surveyor *s)
{
    struct login_settings settings = {.visit = s->locker->options.visit};

    TRY(account_open(&s->remote, NULL, settings, &s->account));
    s->account.server = &s->provider;
    s->contact.account = &s->account;
    if (serves(s, &s->account.login))
        return NULL;
    s->account.login = (struct login){0};
    /* Even if anyone may list the server, since it may offer more to those who have signed in. */
    if (!s->provider.registration_endpoint)
        return error_say(
            s->locker->arena, &error_not_signed_in,
            "%s does not register clients; add lock_auth, or first run: tenantgate login %s --client-id ID",
            s->provider.issuer, s->remote.url);
    return account_answer(&s->account, (struct challenge){0});
}

static const struct error *explain_refusal(const struct surveyor *s, const cJSON *auth)
{
    const char *advice =
        "add `lock_auth: {secret: {env: NAME}}`, with a credential that may list it";

    if (json_get(auth, "secret"))
        advice = "check the secret, which is the header's whole value, such as \"Bearer ...\"";
    else if (json_text(auth))
        advice = "set its auth to {oauth: {}} or {secret: {env: NAME}}";
    return error_say(s->locker->arena, &error_not_signed_in, "%s answered %d; %s", s->remote.url,
                     s->contact.refused_with, advice);
}

/* A list that no endpoint wants may be huge, or closed to this credential. */
static unsigned wanted_kinds(const struct config *config, const struct backend *backend)
{
    unsigned kinds = MCP_KIND_BIT(MCP_TOOL); /* which its settings are checked against */

    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++)
        for (enum mcp_kind kind = MCP_PROMPT; kind < MCP_KIND_COUNT; kind++)
            for (const struct tool_selector *selector = lock_selectors_of(endpoint, kind);
                 selector && selector->backend; selector++)
                kinds |= selector->backend == backend ? MCP_KIND_BIT(kind) : 0;
    return kinds;
}

static const struct error *ask(struct surveyor *s, const cJSON *auth)
{
    struct arena *arena = s->locker->arena;
    struct mcp_server server =
        mcp_for_survey(s->contact.server, arena, s->backend->config->upstream->allows_sampling);
    unsigned kinds = wanted_kinds(s->locker->config, s->backend->config);
    const struct error *error;

    do
        error = mcp_survey(server, arena, kinds, clock_ms() + (int64_t)SURVEY_SECONDS * 1000,
                           &s->backend->survey);
    while (contact_recovers(&s->contact, &error));
    if (error && s->contact.refused_with && !s->contact.account)
        return explain_refusal(s, auth);
    return error ? contact_explain(&s->contact, error, &s->backend->survey.last) : NULL;
}

const struct error *lock_survey(const struct locker *l, struct locked_backend *backend)
{
    const struct upstream *upstream = backend->config->upstream;
    const cJSON *lock_auth = json_get(backend->written, "lock_auth");
    const cJSON *auth = lock_auth ? lock_auth : json_get(backend->written, "auth");
    struct surveyor s = {.locker = l, .backend = backend};
    const struct error *error;
    const char *url;

    TRY(config_document_text(&l->config->document, json_get(backend->written, "mcp"), &url));
    TRY(remote_open(l->arena, url_without_query(l->arena, url), upstream->private_networks,
                    &s.remote));
    s.remote.is_upstream = true;
    contact_init(&s.remote, NULL, &s.contact);
    s.contact.server.base.url = url;
    error = upstream->uses_oauth ? pin_provider(&s) : NULL;
    if (!error && json_get(auth, "secret"))
        TRY(use_secret(&s, auth));
    if (!error && json_get(auth, "oauth"))
        error = use_account(&s);
    if (!error)
        error = ask(&s, auth);
    return error ? blame(&s, error) : NULL;
}
