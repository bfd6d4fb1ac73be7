#include "services/gateway/tools/http_request_style.h"

#include <string.h>

#include "common/base/utf8.h"
#include "services/gateway/tools/path_segment.h"

#define MAX_DEEP_NAME_BYTES 256
#define UNRESERVED STR_ALPHANUMERIC "-._~"
/* What allowReserved lets through: not # [ ], which no query may hold, nor & = + ; which could
 * change what its parameters are. */
#define HARMLESS_RESERVED ":/?@!$'()*,"

#define RETURN_BROKEN(call)           \
    do {                              \
        const char *broken_ = (call); \
        if (broken_)                  \
            return broken_;           \
    } while (0)

static const struct style {
    const char *name;
    const char *mark; /* before each piece, in place of the usual separator; may be NULL */
    char delimiter;   /* between the items of a value that is not exploded */
} styles[] = {
    {"", NULL, ','},
    {"label", ".", ','},
    {"matrix", ";", ','},
    {"spaceDelimited", NULL, ' '},
    {"pipeDelimited", NULL, '|'},
    {"tabDelimited", NULL, '\t'},
    {"deepObject", NULL, ','},
};

static const struct {
    const char *separator;
    bool is_named;
    bool is_escaped;
} places[] = {
    [SPELL_PATH] = {",", false, true},    [SPELL_QUERY] = {"&", true, true},
    [SPELL_HEADER] = {",", false, false}, [SPELL_COOKIE] = {"; ", true, true},
    [SPELL_FORM] = {"&", true, true},     [SPELL_MULTIPART] = {"\r\n", true, false},
};

/* One value on its way out. */
struct speller {
    struct spelling *out;
    struct arena *arena;
    const struct style *style;
    bool allows_reserved;
    const char *media_type; /* of the next part; may be NULL */
};

static const struct style *style_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        if (text_equal(styles[i].name, name))
            return &styles[i];
    return &styles[0];
}

static bool is_container(const cJSON *value)
{
    return cJSON_IsArray(value) || cJSON_IsObject(value);
}

static void add_escaped(struct buf *out, struct str bytes, bool allows_reserved)
{
    static const char digits[] = "0123456789ABCDEF";
    const char *plain = allows_reserved ? UNRESERVED HARMLESS_RESERVED : UNRESERVED;

    for (size_t i = 0; i < bytes.len; i++) {
        unsigned char c = (unsigned char)bytes.data[i];
        bool starts_escape = allows_reserved && c == '%' && str_hex_digit(bytes, i + 1) >= 0 &&
                             str_hex_digit(bytes, i + 2) >= 0;

        if (starts_escape || (c && strchr(plain, c)))
            buf_add_char(out, (char)c);
        else
            buf_add(out, (const char[]){'%', digits[c >> 4], digits[c & 0xF], '\0'});
    }
}

static const char *add_bytes(const struct speller *s, struct str bytes, bool allows_reserved)
{
    struct spelling *out = s->out;

    if (out->text.len + bytes.len > out->max_bytes)
        return out->place <= SPELL_QUERY ? "is too long for a URL" : "is too long";
    if (out->place == SPELL_PATH && !path_stays_one_segment(s->arena, bytes))
        return "must not be empty or only dots, or hold a slash, a backslash or a NUL";
    if (places[out->place].is_escaped)
        add_escaped(&out->text, bytes, allows_reserved);
    else if (utf8_is_text(bytes))
        buf_add_str(&out->text, bytes);
    else
        return "must not hold a NUL";
    return NULL;
}

/* RFC 7578 section 4.2 */
static const char *start_part(const struct speller *s, const char *name)
{
    if (strpbrk(name, "\"\\") || utf8_has_controls(str_of(name)))
        return "must not have a quote, a backslash or a control character in a key";
    buf_format(&s->out->text, "--%s\r\nContent-Disposition: form-data; name=\"", s->out->boundary);
    RETURN_BROKEN(add_bytes(s, str_of(name), false));
    buf_add(&s->out->text, "\"\r\n");
    if (s->media_type)
        buf_format(&s->out->text, "Content-Type: %s\r\n", s->media_type);
    buf_add(&s->out->text, "\r\n");
    return NULL;
}

/* A NULL name starts a bare value. */
static const char *start_piece(const struct speller *s, const char *name)
{
    struct spelling *out = s->out;

    if (s->style->mark || out->count)
        buf_add(&out->text, s->style->mark ? s->style->mark : places[out->place].separator);
    out->count++;
    if (!name)
        return NULL;
    if (out->place == SPELL_MULTIPART)
        return start_part(s, name);
    if (out->place == SPELL_HEADER && strpbrk(name, ",="))
        return "must not have a comma or an equals sign in a key";
    RETURN_BROKEN(add_bytes(s, str_of(name), false));
    buf_add_char(&out->text, '=');
    return NULL;
}

/* Numbers go as they were written. */
static const char *plain_text(const struct speller *s, const cJSON *value, struct str *out)
{
    if (is_container(value))
        return "must be a string, a number or a boolean, or a list or an object of those";
    *out = json_kind(value) == JSON_STRING ? json_bytes(s->arena, value)
                                           : str_of(json_print(s->arena, value));
    return NULL;
}

/* Only an escaped comma can be told from the one between items. */
static const char *add_item(const struct speller *s, struct str text)
{
    char delimiter = s->style->delimiter;
    bool escapes_commas = places[s->out->place].is_escaped && !s->allows_reserved;

    if ((delimiter != ',' || !escapes_commas) && memchr(text.data, delimiter, text.len))
        return text_format(s->arena, "must not hold \"%c\" within an item", delimiter);
    return add_bytes(s, text, s->allows_reserved);
}

static const char *add_piece(const struct speller *s, const char *name, const cJSON *value,
                             bool is_item)
{
    struct str text;

    if (json_kind(value) <= JSON_NULL)
        return NULL;
    RETURN_BROKEN(plain_text(s, value, &text));
    RETURN_BROKEN(start_piece(s, name));
    return is_item && s->out->place == SPELL_HEADER ? add_item(s, text)
                                                    : add_bytes(s, text, s->allows_reserved);
}

static const char *add_json(const struct speller *s, const char *name, const cJSON *value)
{
    RETURN_BROKEN(start_piece(s, name));
    return add_bytes(s, str_of(json_print(s->arena, value)), false);
}

static void add_delimiter(const struct speller *s)
{
    const char *delimiter = &s->style->delimiter;

    if (*delimiter != ',' && places[s->out->place].is_escaped)
        add_escaped(&s->out->text, (struct str){delimiter, 1}, false);
    else
        buf_add_char(&s->out->text, *delimiter);
}

static const char *add_joined(const struct speller *s, const char *name, const cJSON *value)
{
    bool has_started = false;
    const cJSON *part;

    cJSON_ArrayForEach(part, value) {
        struct str text;

        if (json_kind(part) == JSON_NULL)
            continue;
        RETURN_BROKEN(plain_text(s, part, &text));
        if (has_started)
            add_delimiter(s);
        else
            RETURN_BROKEN(start_piece(s, name));
        has_started = true;
        if (cJSON_IsObject(value)) {
            RETURN_BROKEN(add_item(s, str_of(part->string)));
            add_delimiter(s);
        }
        RETURN_BROKEN(add_item(s, text));
    }
    return NULL;
}

static const char *add_exploded(const struct speller *s, const char *name, const cJSON *value)
{
    const cJSON *part;

    cJSON_ArrayForEach(part, value) {
        if (cJSON_IsObject(value) && cJSON_IsArray(part))
            RETURN_BROKEN(add_exploded(s, part->string, part));
        else
            RETURN_BROKEN(add_piece(s, cJSON_IsObject(value) ? part->string : name, part, true));
    }
    return NULL;
}

static const char *add_deep(const struct speller *s, const char *name, const cJSON *value)
{
    const cJSON *part;
    int64_t index = 0;

    if (!is_container(value))
        return add_piece(s, name, value, false);
    if (strlen(name) > MAX_DEEP_NAME_BYTES)
        return "has keys that are too long";
    cJSON_ArrayForEach(part, value) {
        const char *key = cJSON_IsArray(value) ? text_from_int(s->arena, index++) : part->string;

        if (!*key || strpbrk(key, "[]"))
            return "must not have a key that is empty or holds a square bracket";
        RETURN_BROKEN(add_deep(s, text_format(s->arena, "%s[%s]", name, key), part));
    }
    return NULL;
}

/* A field without a style: each item of a list is a piece, and an object is JSON. */
static const char *add_field(struct speller *s, const char *name, const cJSON *rules,
                             const cJSON *value)
{
    const cJSON *items = cJSON_IsArray(value) ? value : json_array_of(s->arena, value);
    const cJSON *item;

    cJSON_ArrayForEach(item, items) {
        bool is_json = is_container(item) || json_get(rules, "json");

        s->media_type = json_get_text_or(rules, "media_type", is_json ? "application/json" : NULL);
        RETURN_BROKEN(is_json ? add_json(s, name, item) : add_piece(s, name, item, false));
    }
    return NULL;
}

const char *spelling_add(struct spelling *spelling, const char *name, const cJSON *rules,
                         const cJSON *value)
{
    const char *style = json_get_text(rules, "style");
    struct speller s = {
        .out = spelling,
        .arena = spelling->text.arena,
        .style = style_named(style),
        .allows_reserved = json_get_bool_or(rules, "allow_reserved", false),
    };

    if (json_kind(value) <= JSON_NULL)
        return NULL;
    if (spelling->place >= SPELL_FORM && !json_get(rules, "explode"))
        return add_field(&s, name, rules, value);
    if (text_equal(style, "deepObject"))
        return add_deep(&s, name, value);
    if (!places[spelling->place].is_named && !text_equal(style, "matrix"))
        name = NULL;
    if (json_get(rules, "json"))
        return add_json(&s, name, value);
    if (!is_container(value))
        return add_piece(&s, name, value, false);
    return json_get_bool_or(rules, "explode", false) ? add_exploded(&s, name, value)
                                                     : add_joined(&s, name, value);
}

bool spelling_spreads(const cJSON *rules, const cJSON *value)
{
    return cJSON_IsObject(value) && json_get_bool_or(rules, "explode", false) &&
           !text_equal(json_get_text(rules, "style"), "deepObject");
}
