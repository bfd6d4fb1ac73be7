#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "common/config/lock_signature.h"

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

static const struct error *command_lock_key(struct arena *arena, const struct options *options)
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

const struct command lock_key_commands[] = {
    {"lock-key",
     command_lock_key,
     {"FILE"},
     .summary = "make a key pair for signing the lock",
     .details =
         "Writes an Ed25519 private key to FILE, which must be new and which only you can read. Prints\n"
         "the public key as lines for the config.\n"},
    {0},
};
