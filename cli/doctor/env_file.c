#include "cli/doctor/env_file.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/utf8.h"

#define MAX_NAME_BYTES 200
#define FILE_SUFFIX "_FILE"

/* NULL for a value that readers could take in different ways. */
static const char *read_value(struct arena *arena, const char *text)
{
    char quote = text[0];
    const char *rest;
    struct str value;

    if (quote == '\'' || quote == '"') {
        rest = strchr(text + 1, quote);
        if (!rest)
            return NULL;
        value = (struct str){text + 1, (size_t)(rest++ - text - 1)};
    } else {
        rest = strstr(text, " #") ? strstr(text, " #") : text + strlen(text);
        value = str_trim((struct str){text, (size_t)(rest - text)});
    }
    rest += strspn(rest, " \t");
    text = str_copy(arena, value);
    return (*rest && *rest != '#') || (quote != '\'' && strpbrk(text, "$\\")) ? NULL : text;
}

static bool is_inherited(const char *name, const char *const *from_file)
{
    return str_of(getenv(name)).len && !list_contains(from_file, name);
}

/* NAME and NAME_FILE are one setting, so either in the environment wins over both in the file. */
static bool is_overridden(struct arena *arena, const char *name, const char *const *from_file)
{
    struct str stem = str_of(name);

    if (text_ends_with(name, FILE_SUFFIX))
        stem.len -= strlen(FILE_SUFFIX);
    return is_inherited(name, from_file) || is_inherited(str_copy(arena, stem), from_file) ||
           is_inherited(TEXT_JOIN(arena, name, FILE_SUFFIX), from_file);
}

/* Returns what is wrong with the line, if anything. */
static const char *read_line(struct arena *arena, struct str line, const char **name,
                             const char **value)
{
    bool has_equals = memchr(line.data, '=', line.len) != NULL;

    *name = str_copy(arena, str_trim(str_cut(&line, '=')));
    if (text_starts_with(*name, "export "))
        *name = str_trim(str_of(*name + strlen("export "))).data;
    if (!has_equals || !text_is_made_of(*name, STR_ALPHANUMERIC "_", MAX_NAME_BYTES))
        return "this is not NAME=value";
    *value = read_value(arena, str_copy(arena, str_trim(line)));
    return *value ? NULL : "put this value on one line, in single quotes";
}

const struct error *env_file_load(struct arena *arena, const char *path)
{
    const struct error *first = NULL;
    const char **names;
    struct str rest;
    size_t count = 0;

    TRY(file_read(arena, path, MIB, &rest));
    rest = utf8_without_bom(rest);
    if (!utf8_is_text(rest))
        return error_say(arena, &error_setup, "%s is not UTF-8 text", path);
    rest = str_of(text_replace(arena, text_replace(arena, rest.data, "\r\n", "\n"), "\r", "\n"));
    names = ARENA_ARRAY(arena, const char *, rest.len + 1);
    for (int number = 1; names && rest.len; number++) {
        struct str line = str_trim(str_cut(&rest, '\n'));
        const char *fault;
        const char *value;
        const char *name;

        if (!line.len || line.data[0] == '#')
            continue;
        fault = read_line(arena, line, &name, &value);
        if (fault && !first)
            first = error_say(arena, &error_setup, "%s:%d: %s", path, number, fault);
        /* Within the file, the last line for a name counts. */
        if (fault || is_overridden(arena, name, names))
            continue;
        names[count++] = name;
        if (setenv(name, value, 1) != 0)
            return &error_no_memory;
    }
    return first ? first : error_if_arena_failed(arena);
}
