/* The checks of user sources and providers. */
#include "cli/doctor/doctor.h"

#define CHECK_ISSUER                                                                              \
    "Write the issuer exactly as its discovery document does, with any path and final slash. If " \
    "the services reach it at another address, set internal_url."

struct entry {
    const char *section;
    const char *name;
    const char *subject;
    const struct oauth_client *client;
};

static void visit_entries(struct doctor *d, void (*check)(struct doctor *, const struct entry *))
{
    for (const struct user_source *s = d->config->sources; s->name; s++)
        check(d, &(struct entry){"user_sources", s->name,
                                 text_format(d->arena, "user source %s", s->name), &s->client});
    for (const struct provider *p = d->config->providers; p->name && !p->backend; p++)
        if (!p->backend) /* whose server the lock pins, and has no keys or ID tokens to check */
            check(d, &(struct entry){"providers", p->name,
                                     text_format(d->arena, "provider %s", p->name), &p->client});
}

/* An internal_url that is unknown here is reported, and the public address stands in for it. */
static bool choose_address(struct doctor *d, const struct entry *entry, struct issuer *out)
{
    const cJSON *written =
        json_get(json_get(d->config->document.root, entry->section), entry->name);

    *out = entry->client->issuer;
    if (!out->url || (json_get(written, "token_url") && !(out->token_url && out->authorize_url))) {
        report_unset(d, entry->subject, "its address");
        return false;
    }
    if (out->internal_url &&
        doctor_may_fetch(d, text_format(d->arena, "%s, at its internal_url", entry->subject),
                         out->internal_url))
        return true;
    out->internal_url = NULL;
    return doctor_may_fetch(d, entry->subject, out->token_url ? out->token_url : out->url);
}

static void discover(struct doctor *d, const struct entry *entry)
{
    struct issuer_metadata metadata;
    const struct error *error;
    struct issuer issuer;
    const cJSON *keys;

    if (!choose_address(d, entry, &issuer))
        return;
    if (issuer_is_plain(&issuer)) {
        report(d, VERDICT_UNUSED, entry->subject, "it is plain OAuth 2, without discovery", NULL);
        return;
    }
    error = issuer_discover(&d->documents, d->arena, &issuer, &metadata);
    if (error) {
        report_error(d, entry->subject, error, CHECK_ISSUER);
        return;
    }
    error = documents_get(&d->documents, d->arena, metadata.jwks_uri, "keys", &keys);
    if (!error && !json_count(json_get(keys, "keys")))
        error = error_say(d->arena, &error_setup, "%s lists no keys", metadata.jwks_uri);
    if (error)
        report_error(d, entry->subject, error,
                     "Have the provider sign ID tokens with RSA or ECDSA, and publish its keys.");
    else
        report(d, VERDICT_OK, entry->subject,
               text_format(d->arena, "%s publishes its endpoints and keys", issuer.url), NULL);
}

void check_discovery(struct doctor *d)
{
    visit_entries(d, discover);
}

static void try_client(struct doctor *d, const char *subject, const struct oauth_session *session)
{
    bool is_proven;
    const struct error *error = oauth_check_client(session, &is_proven);

    if (error)
        report_error(d, subject, error,
                     error_is(error, &error_client_refused)
                         ? "Copy client_id and client_secret from the provider again. If they are "
                           "right, try client_auth: body, or basic."
                         : "See that the token endpoint can be reached, and is up.");
    else if (is_proven)
        report(d, VERDICT_OK, subject,
               text_format(d->arena, "its id and secret are accepted. Its redirect URI must be %s",
                           session->client->redirect_uri),
               NULL);
    else
        report(d, VERDICT_UNCHECKED, subject,
               "this server answers a right secret and a wrong one alike",
               "Sign in once, with `tenantgate login`.");
}

static void check_client(struct doctor *d, const struct entry *entry)
{
    struct oauth_client client = *entry->client;
    struct oauth_session session;

    client.secret = doctor_secret(d, LIST(entry->section, entry->name, "client_secret"));
    if (!client.id || !client.secret.reveal)
        report_unset(d, entry->subject, client.id ? "its client_secret" : "its client_id");
    else if (!client.redirect_uri)
        report_unset(d, entry->subject, "public_url");
    else if (!choose_address(d, entry, &client.issuer))
        return;
    else if (oauth_begin(&d->documents, d->arena, &client, &session))
        report(d, VERDICT_UNCHECKED, entry->subject, "its discovery failed",
               "Fix discovery first.");
    else
        try_client(d, entry->subject, &session);
}

void check_credentials(struct doctor *d)
{
    visit_entries(d, check_client);
}
