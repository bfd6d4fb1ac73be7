#include "cli/init/template.h"

#include <ctype.h>
#include <string.h>

#include "common/base/asset.h"
#include "common/base/buf.h"
#include "common/base/utf8.h"

#define NAME_CHARACTERS STR_ALPHANUMERIC "_"

struct filling {
    struct buf out;
    template_quote *quote;
    const cJSON *values;
};

/* Helm and compose read YAML 1.1, which has more words for true and false than 1.2. */
static bool is_plain_yaml(struct arena *arena, const char *text)
{
    return (isalpha((unsigned char)*text) || text_starts_with(text, "../")) &&
           text_is_made_of(text, STR_ALPHANUMERIC " ._/:-", SIZE_MAX) && !strstr(text, ": ") &&
           !strchr(" :", text[strlen(text) - 1]) &&
           !list_contains(LIST("y", "n", "yes", "no", "on", "off", "true", "false", "null"),
                          text_lower(arena, text));
}

const char *template_for_yaml(struct arena *arena, const char *text)
{
    const cJSON *holder = JSON(arena, J_TEXT("text", text));
    const char *quoted = json_print(arena, json_get(holder, "text"));

    if (is_plain_yaml(arena, text))
        return text;
    /* JSON may hold these two as they are, and YAML may not. */
    return text_replace(arena, text_replace(arena, quoted, "\uFFFE", "\\uFFFE"), "\uFFFF",
                        "\\uFFFF");
}

const char *template_for_compose(struct arena *arena, const char *text)
{
    return template_for_yaml(arena, text_replace(arena, text, "$", "$$"));
}

const char *template_for_env(struct arena *arena, const char *text)
{
    return text_is_made_of(text, STR_ALPHANUMERIC "._/:=-", SIZE_MAX)
               ? text
               : text_format(arena, "'%s'", text);
}

const char *template_for_terminal(struct arena *arena, const char *text)
{
    return utf8_label(arena, text, SIZE_MAX);
}

/* The next {{name}} in the line, or NULL. */
static const char *find_placeholder(const char *line, struct str *name)
{
    for (const char *at = line; (at = strstr(at, "{{")); at++) {
        *name = (struct str){at + 2, strspn(at + 2, NAME_CHARACTERS)};
        if (name->len && text_starts_with(name->data + name->len, "}}"))
            return at;
    }
    return NULL;
}

static const cJSON *value_of(const struct filling *f, struct str name)
{
    return json_get(f->values, str_copy(f->out.arena, name));
}

/* `item` stands for the list that the line names, if it names one. */
static void add_line(struct filling *f, const char *line, const cJSON *item)
{
    struct arena *arena = f->out.arena;
    struct str name;

    for (const char *at; (at = find_placeholder(line, &name)); line = name.data + name.len + 2) {
        const cJSON *value = item ? item : value_of(f, name);

        buf_add_str(&f->out, (struct str){line, (size_t)(at - line)});
        buf_add(&f->out,
                json_text(value) ? f->quote(arena, json_text(value)) : json_print(arena, value));
    }
    buf_format(&f->out, "%s\n", line);
}

static void add_lines(struct filling *f, const char *line)
{
    struct str name;
    const cJSON *first = find_placeholder(line, &name) ? value_of(f, name) : NULL;
    const cJSON *item;

    if (!cJSON_IsArray(first)) {
        add_line(f, line, NULL);
        return;
    }
    cJSON_ArrayForEach(item, first)
        add_line(f, line, item);
}

static bool holds(const struct filling *f, const char *name)
{
    const cJSON *value = value_of(f, (struct str){name, strspn(name, NAME_CHARACTERS)});

    return value && !cJSON_IsFalse(value);
}

const char *template_fill(struct arena *arena, const char *file, template_quote *quote,
                          const cJSON *values)
{
    struct str rest = str_of(asset_text(text_format(arena, "cli/templates/%s", file)));
    struct filling f = {buf_new(arena), quote, values};
    unsigned failed = 0; /* a bit for each open condition, the innermost lowest */

    while (rest.len) {
        const char *line = str_copy(arena, str_cut(&rest, '\n'));

        if (text_starts_with(line, "{{if "))
            failed = failed << 1 | (holds(&f, line + strlen("{{if ")) ? 0 : 1);
        else if (text_equal(line, "{{else}}"))
            failed ^= 1;
        else if (text_equal(line, "{{end}}"))
            failed >>= 1;
        else if (!failed)
            add_lines(&f, line);
    }
    return buf_text(&f.out);
}
