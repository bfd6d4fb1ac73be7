#include "common/mcp/uri_template.h"

#include <string.h>

#include "common/base/buf.h"
#include "common/base/utf8.h"

#define NOT_IN_LITERALS " \"<>\\^`{|}"
#define MAX_PREFIX_LENGTH 9999

/* What an expression expands to (appendix A). Clients often leave a value unencoded, so it may hold
 * anything that would not change the URI's structure. */
static const struct style {
    char sign;
    char first;     /* what it starts with, if it has a value */
    char separator; /* between its values */
    bool is_named;
    const char *stops;
} styles[] = {
    {'+', 0, ',', false, ""},        {'#', '#', ',', false, ""},
    {'.', '.', '.', false, "/\\?#"}, {'/', '/', '/', false, "/\\?#"},
    {';', ';', ';', true, "/\\?#;"}, {'?', '?', '&', true, "#&"},
    {'&', '&', '&', true, "#&"},     {0, 0, ',', false, "/\\?#"},
};

/* A literal if it has no style. */
struct part {
    const struct style *style;
    struct str text; /* of an expression, its variables */
};

static struct str after(struct str text, size_t bytes)
{
    return (struct str){text.data + bytes, text.len - bytes};
}

/* The byte that a percent escape at `at` stands for, or -1. */
static int escaped_byte(struct str text, size_t at)
{
    int high = text.data[at] == '%' ? str_hex_digit(text, at + 1) : -1;
    int low = high < 0 ? -1 : str_hex_digit(text, at + 2);

    return low < 0 ? -1 : 16 * high + low;
}

/* False at the end, or at a brace that is never closed. */
static bool next_part(const char **rest, struct part *out)
{
    const char *start = *rest;
    const char *end;

    if (*start != '{') {
        *out = (struct part){.text = {start, strcspn(start, "{")}};
        *rest += out->text.len;
        return out->text.len > 0;
    }
    end = strchr(++start, '}');
    if (!end)
        return false;
    out->style = styles;
    while (out->style->sign && out->style->sign != *start)
        out->style++;
    start += out->style->sign != 0;
    out->text = (struct str){start, (size_t)(end - start)};
    *rest = end + 1;
    return true;
}

/* Takes the next of an expression's variables, and gives its name. */
static struct str next_variable(struct str *variables, struct str *modifier)
{
    struct str spec = str_cut(variables, ',');
    struct str name = {spec.data, 0};

    while (name.len < spec.len && !strchr(":*", spec.data[name.len]))
        name.len++;
    *modifier = after(spec, name.len);
    return name;
}

static bool is_valid_name(struct str name)
{
    for (size_t i = 0; i < name.len; i++) {
        bool is_inner_dot = name.data[i] == '.' && i && i + 1 < name.len && name.data[i - 1] != '.';

        if (!is_inner_dot && !strchr(STR_ALPHANUMERIC "_", name.data[i]) &&
            escaped_byte(name, i) < 0)
            return false;
    }
    return name.len > 0;
}

static bool is_valid_modifier(struct str modifier)
{
    int64_t length;

    if (!modifier.len || str_is(modifier, "*"))
        return true;
    return modifier.data[0] == ':' && str_to_int(after(modifier, 1), MAX_PREFIX_LENGTH, &length) &&
           modifier.data[1] != '0';
}

static bool is_valid_expression(struct str variables)
{
    if (!variables.len || variables.data[variables.len - 1] == ',')
        return false;
    while (variables.len) {
        struct str modifier;

        if (!is_valid_name(next_variable(&variables, &modifier)) || !is_valid_modifier(modifier))
            return false;
    }
    return true;
}

static bool is_valid_literal(struct str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (strchr(NOT_IN_LITERALS, text.data[i]) ||
            (text.data[i] == '%' && escaped_byte(text, i) < 0))
            return false;
    return true;
}

static bool is_within_limits(struct str text)
{
    return text.len && text.len <= URI_MAX_BYTES && utf8_is_text(text) && !utf8_has_controls(text);
}

bool uri_template_is_valid(const char *template)
{
    struct part part;

    if (!is_within_limits(str_of(template)))
        return false;
    while (next_part(&template, &part))
        if (!(part.style ? is_valid_expression : is_valid_literal)(part.text))
            return false;
    return !*template;
}

size_t uri_template_literal_bytes(const char *template)
{
    struct part part;
    size_t bytes = 0;

    while (next_part(&template, &part))
        bytes += part.style ? 0 : part.text.len;
    return bytes;
}

bool uri_template_has_variable(const char *template, const char *name)
{
    struct str modifier;
    struct part part;

    while (next_part(&template, &part))
        while (part.style && part.text.len)
            if (str_is(next_variable(&part.text, &modifier), name))
                return true;
    return false;
}

/* The next byte as the most lenient server reads it, behind any number of proxies that decode. */
static char next_decoded(struct str text, size_t *at)
{
    int byte = (unsigned char)text.data[(*at)++];

    while (byte == '%' && str_hex_digit(text, *at) >= 0 && str_hex_digit(text, *at + 1) >= 0) {
        byte = 16 * str_hex_digit(text, *at) + str_hex_digit(text, *at + 1);
        *at += 2;
    }
    return (char)(byte == '\\' ? '/' : byte);
}

bool uri_is_plain(const char *uri)
{
    struct str text = str_of(uri);
    size_t dots = 0;
    bool has_more = false; /* the segment, than dots and spaces */

    if (!is_within_limits(text))
        return false;
    for (size_t at = 0; at < text.len;) {
        char c = next_decoded(text, &at);
        bool ends_segment = strchr("/?#;:=", c) != NULL;

        if (!c || (ends_segment && !has_more && (dots == 1 || dots == 2)))
            return false;
        dots = ends_segment ? 0 : dots + (c == '.');
        has_more = !ends_segment && (has_more || (c != '.' && (unsigned char)c > ' '));
    }
    return has_more || (dots != 1 && dots != 2);
}

const char *uri_fold(struct arena *arena, const char *uri)
{
    struct str text = str_of(uri);
    struct buf decoded = buf_new(arena);
    struct buf folded = buf_new(arena);
    struct str rest;

    for (size_t at = 0; at < text.len;)
        buf_add_char(&decoded, next_decoded(text, &at));
    for (rest = buf_str(&decoded); rest.len;) {
        struct str segment = str_trim(str_cut(&rest, '/'));

        if (segment.len && folded.len)
            buf_add_char(&folded, '/');
        buf_add_str(&folded, segment);
    }
    return text_lower(arena, buf_text(&folded));
}

/* In what follows, ends[i] says that the parts so far can make the URI's first i bytes. */

static void pass_literal(struct str literal, struct str uri, bool *ends)
{
    for (size_t i = uri.len + 1; i-- > 0;)
        ends[i] = i >= literal.len && ends[i - literal.len] &&
                  !memcmp(uri.data + i - literal.len, literal.data, literal.len);
}

static bool is_exploded(struct part part)
{
    return memchr(part.text.data, '*', part.text.len) != NULL;
}

/* A server may take a value by itself for a path, so "log-{x}" climbs with "log-.." too. */
static bool starts_climbing(struct str text)
{
    size_t at = 0;

    for (int dots = 0; dots < 2; dots++)
        if (at == text.len || next_decoded(text, &at) != '.')
            return false;
    return true;
}

/* A named value must have one of the expression's names. */
static bool may_start_value(struct part part, struct str rest)
{
    struct str modifier;

    if (!part.style->is_named || is_exploded(part))
        return !starts_climbing(rest);
    while (part.text.len) {
        struct str name = next_variable(&part.text, &modifier);

        if (!strncmp(rest.data, name.data, name.len) && strchr("=&;/?#", rest.data[name.len]))
            return true;
    }
    return false;
}

static size_t most_values(struct part part)
{
    size_t count = 1;

    for (size_t i = 0; i < part.text.len; i++)
        count += part.text.data[i] == ',';
    return is_exploded(part) ? URI_MAX_BYTES : count;
}

static void pass_expression(struct part part, struct str uri, bool *ends)
{
    const struct style *style = part.style;
    size_t most = most_values(part);
    size_t room = 0; /* for values, this one too, in the expansion that has most; 0 outside one */

    for (size_t i = 0; i <= uri.len; i++) {
        bool may_begin = ends[i];
        char c = uri.data[i];

        ends[i] = room > 0 || (may_begin && style->first);
        if (!c)
            break;
        if (may_begin && (style->first ? c == style->first : !strchr(style->stops, c)) &&
            may_start_value(part, after(uri, style->first ? i + 1 : i)))
            room = most;
        else if (room && strchr(style->stops, c))
            room = c == style->separator && may_start_value(part, after(uri, i + 1)) ? room - 1 : 0;
    }
}

bool uri_template_matches(const char *template, const char *uri)
{
    bool ends[URI_MAX_BYTES + 1] = {true};
    struct str text = str_of(uri);
    struct part part;

    /* Most templates that are tried differ at once. */
    if (!template || !uri || strncmp(template, uri, strcspn(template, "{")) != 0 ||
        !uri_template_is_valid(template) || !uri_is_plain(uri))
        return false;
    while (next_part(&template, &part)) {
        if (part.style)
            pass_expression(part, text, ends);
        else
            pass_literal(part.text, text, ends);
    }
    return ends[text.len];
}
