#include "cli/openapi/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli/openapi/reading.h"
#include "common/base/buf.h"

#define ARGUMENT_CHARACTERS STR_ALPHANUMERIC "_.-"
#define MAX_ARGUMENT_CHARS 64
#define SHORTENED_DIGITS 4
#define CLASH_DIGITS 6

static bool starts_word(const unsigned char *c, bool is_first)
{
    /* The R of getReport, and of HTTPRequest. */
    return is_first || !isalnum(c[-1]) || (isupper(c[0]) && (!isupper(c[-1]) || islower(c[1])));
}

const char *openapi_snake_case(struct arena *arena, const char *text)
{
    struct buf out = buf_new(arena);

    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (!isalnum(*c))
            continue;
        if (starts_word(c, (const char *)c == text) && out.len)
            buf_add_char(&out, '_');
        buf_add_char(&out, (char)tolower(*c));
    }
    return buf_text(&out);
}

/* As many whole words of the name as leave room for some digits of a hash of `identity`. */
static const char *with_digest(struct arena *arena, const char *name, size_t max_chars,
                               const char *identity, size_t digits)
{
    const char *digest = sha256_hex(arena, str_of(identity));
    size_t kept = strlen(name);

    if (max_chars <= digits + 1)
        return text_format(arena, "%.*s", (int)max_chars, digest);
    if (kept > max_chars - digits - 1) {
        const char *gap = memrchr(name, '_', max_chars - digits);

        kept = gap ? (size_t)(gap - name) : max_chars - digits - 1;
    }
    return text_format(arena, "%.*s_%.*s", (int)kept, name, (int)digits, digest);
}

static const char *route_of(struct arena *arena, const struct operation *operation)
{
    return text_format(arena, "%s %s", operation->method, operation->path);
}

static const char *own_name(struct arena *arena, const struct operation *operation)
{
    const char *id = scalar_text(json_get(operation->source, "operationId"));

    return openapi_snake_case(arena, id ? id : "");
}

/* Who keeps a name that several want. Frameworks give a GET's id to its HEAD as well. */
static int claim_of(struct arena *arena, const struct operation *operation)
{
    if (list_contains(LIST("HEAD", "OPTIONS", "TRACE"), operation->method))
        return 0;
    return *own_name(arena, operation) ? 2 : 1;
}

struct candidate {
    struct operation *operation;
    const char *wanted;
    int claim;
};

static int by_name_then_claim(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;
    int order = strcmp(a->wanted, b->wanted);

    return order ? order : b->claim - a->claim;
}

/* Between equals nobody keeps it. If the first did, then adding an operation above it would
 * silently turn a tool that callers know into another. */
static bool keeps_name(const struct candidate *sorted, size_t count, size_t i)
{
    if (i > 0 && text_equal(sorted[i - 1].wanted, sorted[i].wanted))
        return false;
    return i + 1 == count || by_name_then_claim(&sorted[i], &sorted[i + 1]) != 0;
}

static struct candidate nominate(struct arena *arena, struct operation *operation, size_t max_chars)
{
    const char *name = own_name(arena, operation);

    if (!*name)
        name = openapi_snake_case(arena, route_of(arena, operation));
    operation->full_name = name;
    if (strlen(name) > max_chars)
        name = with_digest(arena, name, max_chars, name, SHORTENED_DIGITS);
    return (struct candidate){operation, name, claim_of(arena, operation)};
}

const struct error *name_operations(const struct openapi *api, struct operation *operations)
{
    size_t max_chars = api->max_name_chars ? api->max_name_chars : OPENAPI_MAX_NAME_CHARS;
    struct arena *arena = api->arena;
    struct candidate *candidates;
    size_t count = 0;

    for (const struct operation *operation = operations; operation; operation = operation->next)
        count++;
    candidates = ARENA_ARRAY(arena, struct candidate, count + 1);
    if (!candidates)
        return &error_no_memory;
    count = 0;
    for (struct operation *operation = operations; operation; operation = operation->next)
        if (operation->source)
            candidates[count++] = nominate(arena, operation, max_chars);
    qsort(candidates, count, sizeof(*candidates), by_name_then_claim);
    for (size_t i = 0; i < count; i++) {
        struct operation *operation = candidates[i].operation;

        operation->name = keeps_name(candidates, count, i)
                              ? candidates[i].wanted
                              : with_digest(arena, operation->full_name, max_chars,
                                            route_of(arena, operation), CLASH_DIGITS);
    }
    return error_if_arena_failed(arena);
}

const char *name_for_argument(struct arena *arena, const char *name)
{
    struct buf out = buf_new(arena);

    for (const char *rest = name + strcspn(name, ARGUMENT_CHARACTERS); *rest;
         rest += strcspn(rest, ARGUMENT_CHARACTERS)) {
        size_t run = strspn(rest, ARGUMENT_CHARACTERS);

        buf_format(&out, "%s%.*s", out.len ? "_" : "", (int)run, rest);
        rest += run;
    }
    if (out.len && out.len <= MAX_ARGUMENT_CHARS)
        return buf_text(&out);
    return with_digest(arena, out.len ? buf_text(&out) : "argument", MAX_ARGUMENT_CHARS, name,
                       SHORTENED_DIGITS);
}
