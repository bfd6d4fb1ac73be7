#include "cli/keys.h"

#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/roles.h"
#include "common/base/buf.h"
#include "common/base/env.h"
#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/crypto/secret.h"

/* Postgres cuts a role's name at 63 bytes. */
#define MAX_ROLE_PREFIX_BYTES 48

const char *const key_variables[] = {
    "TENANTGATE_GATEWAY_KEYS",
    "TENANTGATE_VAULT_KEYS",
    "TENANTGATE_COOKIE_KEYS",
    "TENANTGATE_GATEWAY_TO_BROKER_KEY",
    "TENANTGATE_VERIFIER_TO_BROKER_KEY",
    "TENANTGATE_VERIFIER_TO_GATEWAY_KEY",
    NULL,
};

/* What follows the owner's name and password in their URL. */
static const struct error *server_and_database(struct arena *arena, const char *url,
                                               const char **out)
{
    const char *rest = strstr(url, "://");
    const char *query = strchr(url, '?');

    if (rest)
        rest += strlen("://") + strcspn(rest + strlen("://"), "@/");
    if (!rest || *rest != '@' || (query && (strstr(query, "user=") || strstr(query, "password="))))
        return error_say(arena, &error_setup, "write %s like postgres://owner:password@host/dbname",
                         OWNER_URL_VARIABLE);
    *out = rest + 1;
    return NULL;
}

static const struct error *add_database_urls(struct buf *out, const char *owner_url)
{
    struct arena *arena = out->arena;
    const char *database;
    const char *prefix;
    const char *rest;

    TRY(server_and_database(arena, owner_url, &rest));
    TRY(database_url_part(arena, OWNER_URL_VARIABLE, "dbname", &database));
    /* Roles are shared by a whole server, so the database's name keeps installations apart. */
    prefix = percent_encode(arena, utf8_prefix(str_of(database), MAX_ROLE_PREFIX_BYTES));
    for (const struct role *role = roles; role->service; role++)
        buf_format(out, "%s=postgres://%s_%s:%s@%s\n", role->url_variable, prefix, role->suffix,
                   secret_new(arena, "").reveal, rest);
    return NULL;
}

static const struct error *command_keys(struct arena *arena, const struct options *options)
{
    struct buf out = buf_new(arena);
    const char *owner_url;

    (void)options;
    for (size_t i = 0; key_variables[i]; i++)
        buf_format(&out, "%s=%s\n", key_variables[i], secret_new(arena, "").reveal);
    buf_format(&out, ADMIN_KEY_VARIABLE "=%s\n", secret_new(arena, "").reveal);
    buf_format(&out, "REPORT_API_ADMIN_KEY=%s\n", secret_new(arena, "").reveal);
    TRY(env_text(arena, OWNER_URL_VARIABLE, NULL, &owner_url));
    if (owner_url)
        TRY(add_database_urls(&out, owner_url));
    else
        (void)fputs("Set " OWNER_URL_VARIABLE " to get each service's database URL too.\n", stderr);
    TRY(error_if_arena_failed(arena));
    (void)fputs(buf_text(&out), stdout);
    return NULL;
}

const struct command keys_commands[] = {
    {"keys", command_keys, .summary = "print new keys and database URLs for the services",
     .details =
         "Prints NAME=value lines. With TENANTGATE_DATABASE_URL set to the database owner's URL, they\n"
         "include a URL with a new role and password for each service. Keep the output secret.\n"},
    {0},
};
