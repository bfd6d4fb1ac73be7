#include "cli/init/files.h"

#include <string.h>

#include "cli/init/template.h"
#include "cli/keys.h"
#include "common/base/buf.h"
#include "common/base/utf8.h"
#include "common/crypto/secret.h"

#define PUBLIC_MODE 0644
#define SECRET_MODE 0600

static const char *const replaceable[] = {"tenantgate.yaml", "tenantgate.lock", "compose.yaml",
                                          "values.yaml", NULL};
/* The lines of .env that follow from flags: see templates/settings.env. */
static const char *const settings[] = {"TENANTGATE_PUBLIC_URL", "STACK_PORT", "TENANTGATE_API_URL",
                                       "OIDC_INTERNAL_URL", NULL};
static const char *const ignored[] = {".env", ".stack/", NULL};

const struct error *files_check(const struct folder *folder, bool replaces)
{
    struct arena *arena = folder->arena;
    cJSON *found = json_new_array(arena);
    const char *env;

    TRY(folder_read(folder, ".env", &env));
    if (env && !strstr(env, "TENANTGATE_BROKER_DATABASE_PASSWORD="))
        return error_say(arena, &error_setup,
                         "%s has a .env that init did not write; choose another folder with --dir",
                         folder->path);
    for (const char *const *name = replaceable; *name; name++)
        if (folder_has(folder, *name))
            json_add(arena, found, J_TEXT(NULL, *name));
    if (json_count(found) && !replaces)
        return error_say(arena, &error_setup,
                         "%s already has %s. Choose another folder with --dir, or add --force to "
                         "replace what is there, but for the keys",
                         folder->path, list_join(arena, json_text_list(arena, found), ", "));
    return NULL;
}

static const char *new_secrets(struct arena *arena, const cJSON *values)
{
    cJSON *keys = json_new_array(arena);

    for (const char *const *name = key_variables; *name; name++)
        json_add(arena, keys,
                 J_TEXT(NULL, text_format(arena, "%s=%s", *name, secret_new(arena, "").reveal)));
    json_add(
        arena, keys,
        J_TEXT(NULL, text_format(arena, ADMIN_KEY_VARIABLE "=%s", secret_new(arena, "").reveal)));
    /* Compose would name the database's volume after the folder, and two may be called the same. */
    return template_fill(
        arena, "secrets.env", template_for_env,
        JSON(arena, J_VALUE("keys", keys), J_VALUE("auth_secret", json_get(values, "auth_secret")),
             J_TEXT("compose_project", text_format(arena, "tenantgate-%.8s", random_id(arena))),
             J_TEXT("owner_password", random_id(arena)),
             J_TEXT("gateway_password", random_id(arena)),
             J_TEXT("broker_password", random_id(arena))));
}

static const char *without_settings(struct arena *arena, const char *env)
{
    struct str rest = utf8_without_bom(str_of(env));
    struct buf out = buf_new(arena);

    while (rest.len) {
        struct str line = str_cut(&rest, '\n');
        struct str value = line;

        if (!list_contains(settings, str_copy(arena, str_cut(&value, '='))))
            buf_format(&out, "%s\n", str_copy(arena, line));
    }
    return buf_text(&out);
}

static bool has_line(const char *text, const char *wanted)
{
    for (struct str rest = str_of(text); rest.len;)
        if (str_is(str_trim(str_cut(&rest, '\n')), wanted))
            return true;
    return false;
}

/* `old` may be NULL. */
static const char *ignoring_secrets(struct arena *arena, const char *old)
{
    struct buf out = buf_new(arena);

    buf_add_str(&out, str_of(old));
    for (const char *const *line = ignored; *line; line++)
        if (!has_line(old, *line))
            buf_format(&out, "%s%s\n", out.len && !text_ends_with(out.data, "\n") ? "\n" : "",
                       *line);
    return buf_text(&out);
}

static struct folder_file from_template(struct arena *arena, const char *name,
                                        template_quote *quote, const cJSON *values)
{
    return (struct folder_file){name, template_fill(arena, name, quote, values), PUBLIC_MODE};
}

static const struct error *write_table(const struct folder *folder, const struct folder_file *files,
                                       cJSON *names)
{
    for (const struct folder_file *file = files; file->name; file++)
        json_add(folder->arena, names, J_TEXT(NULL, file->name));
    return folder_write(folder, files);
}

const struct error *files_write(const struct folder *folder, const cJSON *values, const char *lock,
                                struct written_files *out)
{
    struct arena *arena = folder->arena;
    const char *gitignore;
    const char *env;

    TRY(folder_read(folder, ".gitignore", &gitignore));
    TRY(folder_read(folder, ".env", &env));
    *out = (struct written_files){.names = json_new_array(arena), .kept_keys = env != NULL};
    env = text_format(arena, "%s%s", template_fill(arena, "settings.env", template_for_env, values),
                      env ? without_settings(arena, env) : new_secrets(arena, values));
    return write_table(folder,
                       (const struct folder_file[]){
                           from_template(arena, "tenantgate.yaml", template_for_yaml, values),
                           {"tenantgate.lock", lock, PUBLIC_MODE},
                           from_template(arena, "compose.yaml", template_for_compose, values),
                           from_template(arena, "values.yaml", template_for_yaml, values),
                           {".gitignore", ignoring_secrets(arena, gitignore), PUBLIC_MODE},
                           {".env", env, SECRET_MODE},
                           {0},
                       },
                       out->names);
}
