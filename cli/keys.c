#include "cli/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/roles.h"
#include "cli/terminal.h"
#include "common/base/buf.h"
#include "common/base/env.h"
#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/config/lock_signature.h"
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

const struct error *command_keys(struct arena *arena, const struct options *options)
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

/* O_EXCL also refuses a symbolic link, and the file is private from its first moment. */
static const struct error *write_new_secret(struct arena *arena, const char *path,
                                            struct secret secret)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    const struct error *error;
    bool written;

    if (file < 0 && errno == EEXIST)
        return error_say(arena, &error_setup, "%s exists, and a key is never overwritten", path);
    written = file >= 0 && dprintf(file, "%s", secret.reveal) > 0 && fsync(file) == 0;
    if (file >= 0 && close(file) == 0 && written)
        return NULL;
    error = error_say(arena, &error_setup, "cannot write %s: %s", path, strerrordesc_np(errno));
    if (file >= 0)
        unlink(path);
    return error;
}

const struct error *command_lock_key(struct arena *arena, const struct options *options)
{
    const char *path = options->operands[0];
    struct secret private_key = ed25519_generate(arena);
    const struct ed25519_key *key = ed25519_read_private(arena, private_key);

    if (!key)
        return &error_no_memory;
    TRY(write_new_secret(arena, path, private_key));
    (void)printf("lock:\n  public_keys:\n    - %s\n", ed25519_public_text(key));
    (void)fprintf(stderr,
                  "The private key is in %s. Keep it out of the repository and off the gateway.\n"
                  "Put the public key in the config, set " LOCK_SIGNING_KEY_VARIABLE
                  "_FILE, and run: tenantgate lock --sign\n",
                  terminal_text(arena, path));
    return NULL;
}
