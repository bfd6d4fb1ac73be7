#include "cli/client/account.h"

#include <unistd.h>

#include "common/base/buf.h"
#include "common/base/clock.h"

#define EARLY_SECONDS 10

const struct error *account_open(const struct remote *remote, const char *name,
                                 struct login_settings settings, struct account *out)
{
    *out = (struct account){.remote = remote, .settings = settings};
    if (!url_is_secure(&remote->parts))
        return error_say(remote->arena, &error_usage,
                         "use https; tokens go over plain http only to localhost");
    TRY(login_file_find(remote->arena, remote->url, name, &out->file));
    if (login_file_read(&out->file, &out->login) && settings.client_id &&
        !text_equal(settings.client_id, out->login.client_id))
        out->login = (struct login){0};
    return NULL;
}

/* A refresh token may work only once, and another run may have just spent this one. */
static const struct error *refresh_locked(struct account *account)
{
    struct secret stale = account->login.access_token;
    const struct error *error;

    if (!login_file_read(&account->file, &account->login) ||
        !secret_equal(stale, account->login.access_token))
        return NULL;
    error = login_refresh(account->remote, &account->login);
    if (!error_is(error, &error_not_signed_in))
        return error ? error : login_file_write(&account->file, &account->login);
    account->login = (struct login){0};
    return login_file_remove(&account->file);
}

/* Only a refusal ends the sign-in. An outage is an error, and leaves it for the next run. */
static const struct error *refresh(struct account *account)
{
    const struct error *error;
    int lock;

    account->has_refreshed = true;
    TRY(login_file_lock(&account->file, &lock));
    error = refresh_locked(account);
    close(lock);
    return error;
}

const struct error *account_authorization(struct account *account, struct secret *out)
{
    const struct login *login = &account->login;

    if (login->expires_at && login->expires_at < clock_unix() + EARLY_SECONDS &&
        login->refresh_token.reveal && !account->has_refreshed && !account->has_asked)
        TRY(refresh(account));
    *out = login->access_token.reveal ? http_bearer(account->remote->arena, login->access_token)
                                      : login->access_token;
    return NULL;
}

static const char *scope_union(struct arena *arena, const char *held, const char *wanted)
{
    struct buf all = buf_new(arena);

    buf_add_str(&all, str_of(wanted));
    for (struct str rest = str_of(held); rest.len;) {
        const char *scope = str_copy(arena, str_cut(&rest, ' '));

        if (!text_has_word(wanted, scope))
            buf_format(&all, "%s%s", all.len ? " " : "", scope);
    }
    return buf_text(&all);
}

static const struct error *replace_saved(const struct account *account)
{
    struct login old;
    bool had_one = login_file_read(&account->file, &old);

    TRY(login_file_write(&account->file, &account->login));
    if (had_one && login_revoke(account->remote, &old)) {
        /* Nobody holds those tokens any more, and they expire by themselves. */
    }
    return NULL;
}

static const struct error *ask_person(struct account *account, struct challenge challenge)
{
    const struct remote *remote = account->remote;
    struct discovery server;

    if (account->has_asked)
        return error_say(remote->arena, &error_not_signed_in, "%s refuses the new token: %s",
                         remote->url, challenge.error ? challenge.error : "no reason given");
    if (!account->settings.visit)
        return error_say(remote->arena, &error_not_signed_in,
                         "this needs a sign-in; run `tenantgate login %s`", remote->url);
    account->has_asked = true;
    if (account->server) {
        server = *account->server;
    } else {
        TRY(discover_resource(remote, challenge, &server));
        TRY(discover_server(remote, &server));
        server.scope = scope_union(remote->arena, account->login.scope, server.scope);
    }
    TRY(login_in_browser(remote, &server, &account->settings, &account->login));
    return replace_saved(account);
}

const struct error *account_answer(struct account *account, struct challenge challenge)
{
    if (account->login.access_token.reveal && !account->has_refreshed &&
        !text_equal(challenge.error, "insufficient_scope")) {
        TRY(refresh(account));
        if (account->login.access_token.reveal)
            return NULL;
    }
    return ask_person(account, challenge);
}

const struct error *account_sign_out(struct account *account)
{
    struct arena *arena = account->remote->arena;
    const struct error *error = login_revoke(account->remote, &account->login);

    if (error_is(error, &error_no_answer))
        return error_say(arena, error, "%s; still signed in, so try again, or delete %s",
                         error->message, account->file.path);
    account->login = (struct login){0};
    TRY(login_file_remove(&account->file));
    return error ? error_say(arena, &error_setup,
                             "the tokens are deleted here, but not revoked: %s", error->message)
                 : NULL;
}
