#include "common/json/yaml.h"

#include <stdlib.h>
#include <string.h>

#include <yaml.h>

#include "common/base/utf8.h"
#include "common/json/flaws.h"
#include "common/json/scanner.h"
#include "common/json/yaml_text.h"

#define MAX_ANCHORS 10000
#define MAX_TEXT_MIB 64
#define MAX_LOOKUPS 100000000

struct anchor {
    struct anchor *next;
    const char *name;
    const cJSON *value;
    size_t values; /* how many it expands to */
    size_t text_bytes;
    size_t height;
};

struct reader {
    struct arena *arena;
    const char *name;
    struct str text;
    struct json_limits limits;
    bool *is_flawed; /* NULL if a flaw is an error */
    bool has_stand_ins;
    yaml_parser_t parser;
    yaml_event_t event;
    struct anchor *anchors;
    size_t anchor_count;
    size_t lookups;
    size_t values;
    size_t text_bytes;
    size_t depth;
    size_t deepest; /* within the value being read */
};

static const struct error *read_value(struct reader *r, cJSON **out);

int yaml_line(const cJSON *value)
{
    /* Numbers are kept as text, which leaves this field free. */
    return value ? value->valueint : 0;
}

static int event_line(const struct reader *r)
{
    return (int)r->event.start_mark.line + 1;
}

static const struct error *problem_at(const struct reader *r, int line, const char *problem)
{
    return error_say(r->arena, &error_setup, "%s:%d: %s", r->name, line, problem);
}

static const char *slip_in(const char *line)
{
    const char *start = line + strspn(line, " ");

    if (*start == '\t')
        return "is indented with a tab: use spaces";
    if (text_starts_with(start, "\u00A0") || strstr(start, ":\u00A0"))
        return "has a no-break space: type a plain one";
    return text_starts_with(line, "```") ? "is a Markdown fence: remove it" : NULL;
}

/* libyaml's words do not name what pasting leaves behind, most of which cannot be seen. */
static const char *nearest_slip(const struct reader *r, int problem_line)
{
    struct str rest = r->text;
    const char *found = NULL;
    int found_line = 0;

    for (int line = 1; line <= problem_line && rest.len; line++) {
        const char *slip = slip_in(str_copy(r->arena, str_cut(&rest, '\n')));

        found = slip ? slip : found;
        found_line = slip ? line : found_line;
    }
    return found ? text_format(r->arena, ". Line %d %s", found_line, found) : "";
}

static const struct error *unreadable(const struct reader *r)
{
    const yaml_parser_t *parser = &r->parser;
    int line = 1;

    /* A NUL is more likely UTF-16 without its mark. */
    if (!text_starts_with(parser->problem, "control characters") || !parser->problem_value)
        return error_say(r->arena, &error_setup, "%s: %s at byte %zu; save the file as UTF-8",
                         r->name, parser->problem, parser->problem_offset);
    for (size_t i = 0; i < parser->problem_offset && i < r->text.len; i++)
        line += r->text.data[i] == '\n';
    return problem_at(r, line,
                      text_format(r->arena, "YAML does not allow the character U+%04X; remove it",
                                  (unsigned)parser->problem_value));
}

static const struct error *next_event(struct reader *r)
{
    const yaml_parser_t *parser = &r->parser;
    int line;

    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event))
        return NULL;
    if (parser->error == YAML_READER_ERROR)
        return unreadable(r);
    if (!parser->problem)
        return &error_no_memory;
    line = (int)parser->problem_mark.line + 1;
    return problem_at(r, line,
                      text_format(r->arena, "this is not valid YAML: %s%s%s%s", parser->problem,
                                  parser->context ? " " : "", str_of(parser->context).data,
                                  nearest_slip(r, line)));
}

static const struct error *count_values(struct reader *r, size_t values, size_t height)
{
    r->values += values;
    if (r->depth + height > r->deepest)
        r->deepest = r->depth + height;
    if (r->values > r->limits.values)
        return problem_at(
            r, event_line(r),
            text_format(r->arena, "the file has more than %zu values", r->limits.values));
    if (r->deepest > r->limits.depth)
        return problem_at(
            r, event_line(r),
            text_format(r->arena, "nesting is deeper than %zu levels", r->limits.depth));
    return NULL;
}

/* An alias shares its anchor's text, which costs nothing until the tree is printed. */
static const struct error *count_text(struct reader *r, size_t bytes)
{
    r->text_bytes += bytes;
    if (r->text_bytes > MAX_TEXT_MIB * MIB)
        return problem_at(
            r, event_line(r),
            text_format(r->arena, "the file has more than %d MiB of text", MAX_TEXT_MIB));
    return NULL;
}

/* An alias is compared with each anchor, and a merged key with each of its mapping's. */
static const struct error *count_lookups(struct reader *r, size_t comparisons)
{
    r->lookups += comparisons;
    if (r->lookups > MAX_LOOKUPS)
        return problem_at(r, event_line(r), "the file has too many aliases and merged keys");
    return NULL;
}

static const struct error *scalar_text(struct reader *r, const char **out, bool *is_doubtful)
{
    struct str bytes = {(const char *)r->event.data.scalar.value, r->event.data.scalar.length};

    *is_doubtful = !utf8_is_text(bytes);
    if (*is_doubtful && !r->is_flawed)
        return problem_at(r, event_line(r), "text may not hold a NUL character");
    *out = str_copy(r->arena, *is_doubtful ? yaml_text_mended(r->arena, bytes, true) : bytes);
    *is_doubtful = *is_doubtful || (r->has_stand_ins && strstr(*out, YAML_STAND_IN));
    return count_text(r, bytes.len);
}

static void doubt(const struct reader *r, cJSON *value)
{
    json_doubt(value);
    if (r->is_flawed)
        *r->is_flawed = true;
}

static cJSON *typed_scalar(struct arena *arena, const char *text, bool is_plain)
{
    if (is_plain && list_contains(LIST("", "~", "null", "Null", "NULL"), text))
        return json_new_null(arena);
    if (is_plain && list_contains(LIST("true", "True", "TRUE"), text))
        return json_new_node(arena, cJSON_True, 0);
    if (is_plain && list_contains(LIST("false", "False", "FALSE"), text))
        return json_new_node(arena, cJSON_False, 0);
    return json_new_leaf(arena,
                         is_plain && json_is_number_text(str_of(text)) ? cJSON_Raw : cJSON_String,
                         str_of(text));
}

static const struct error *read_scalar(struct reader *r, cJSON **out)
{
    bool is_plain = r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                    !text_equal((const char *)r->event.data.scalar.tag, YAML_STR_TAG);
    const char *text = "";
    bool is_doubtful = false;

    TRY(count_values(r, 1, 0));
    TRY(scalar_text(r, &text, &is_doubtful));
    *out = typed_scalar(r->arena, text, is_plain);
    if (is_doubtful)
        doubt(r, *out);
    return *out ? NULL : &error_no_memory;
}

static const struct error *read_alias(struct reader *r, cJSON **out)
{
    const char *name = (const char *)r->event.data.alias.anchor;
    const struct anchor *anchor = r->anchors;

    TRY(count_lookups(r, r->anchor_count));
    while (anchor && !text_equal(anchor->name, name))
        anchor = anchor->next;
    if (!anchor)
        return problem_at(r, event_line(r),
                          text_format(r->arena, "*%s has no finished anchor before it", name));
    TRY(count_values(r, anchor->values, anchor->height));
    TRY(count_text(r, anchor->text_bytes));
    *out = json_copy(r->arena, anchor->value);
    return *out ? NULL : &error_no_memory;
}

static const struct error *read_sequence(struct reader *r, cJSON *array)
{
    for (;;) {
        cJSON *item;

        TRY(next_event(r));
        if (r->event.type == YAML_SEQUENCE_END_EVENT)
            return NULL;
        TRY(read_value(r, &item));
        json_add(r->arena, array, J_VALUE(NULL, item));
    }
}

/* A mapping's own keys win over merged ones, and earlier merges over later. */
static const struct error *merge(struct reader *r, const cJSON *own, const cJSON *from, cJSON *into)
{
    const cJSON *item;

    if (!cJSON_IsObject(from) && !cJSON_IsArray(from))
        return problem_at(r, yaml_line(from), "<< takes a mapping or a list of mappings");
    if (json_is_doubtful(from))
        json_doubt(into);
    cJSON_ArrayForEach(item, from) {
        TRY(count_lookups(r, json_count(own) + json_count(into)));
        if (cJSON_IsArray(from))
            TRY(merge(r, own, item, into));
        else if (!json_get(own, item->string) && !json_get(into, item->string))
            json_add(r->arena, into, J_VALUE(item->string, item));
    }
    return NULL;
}

/* Merged keys stand where their << does, as if written out, since order can matter. */
static const struct error *apply_merges(struct reader *r, const cJSON *merges, size_t position,
                                        cJSON **object)
{
    const cJSON *own = *object;
    const cJSON *item = own->child;

    *object = json_new_object(r->arena);
    if (json_is_doubtful(own))
        json_doubt(*object);
    for (; item && position; item = item->next, position--)
        json_add(r->arena, *object, J_VALUE(item->string, item));
    TRY(merge(r, own, merges, *object));
    for (; item; item = item->next)
        json_add(r->arena, *object, J_VALUE(item->string, item));
    return *object ? NULL : &error_no_memory;
}

static const struct error *check_keys_differ(struct reader *r, const cJSON *object)
{
    const cJSON **members = json_sorted_members(r->arena, object);

    if (!members)
        return &error_no_memory;
    for (; members[0] && members[1]; members++) {
        int first = yaml_line(members[0]);
        int second = yaml_line(members[1]);

        if (!text_equal(members[0]->string, members[1]->string))
            continue;
        if (!r->is_flawed)
            return problem_at(
                r, first > second ? first : second,
                text_format(r->arena, "the key \"%s\" is repeated; keep one", members[0]->string));
        *r->is_flawed = true;
    }
    return NULL;
}

/* JSON has no place for a member whose key is a list or a mapping. */
static const struct error *drop_member(struct reader *r, cJSON *object)
{
    cJSON *dropped;

    if (!r->is_flawed)
        return problem_at(r, event_line(r), "a key must be plain text");
    doubt(r, object);
    TRY(read_value(r, &dropped));
    TRY(next_event(r));
    return read_value(r, &dropped);
}

static const struct error *read_mapping(struct reader *r, cJSON **object)
{
    cJSON *merges = NULL;
    size_t merge_position = 0;

    for (;;) {
        const char *key;
        bool is_doubtful;
        bool is_plain;
        bool is_merge;
        cJSON *value;
        int line;

        TRY(next_event(r));
        if (r->event.type == YAML_MAPPING_END_EVENT)
            break;
        line = event_line(r);
        if (r->event.type != YAML_SCALAR_EVENT) {
            TRY(drop_member(r, *object));
            continue;
        }
        TRY(scalar_text(r, &key, &is_doubtful));
        is_plain = r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        is_merge = is_plain && text_equal(key, "<<");
        /* Such indentation is valid YAML, and silently moves the key to another mapping. */
        if (is_plain && text_starts_with(key, "\u00A0"))
            return problem_at(r, line,
                              "this line is indented with a no-break space: use plain ones");
        TRY(next_event(r));
        TRY(read_value(r, &value));
        value->valueint = line;
        if (is_doubtful)
            doubt(r, value);
        if (is_merge && !merges) {
            merges = json_new_array(r->arena);
            merge_position = json_count(*object);
        }
        json_add(r->arena, is_merge ? merges : *object, J_VALUE(is_merge ? NULL : key, value));
    }
    TRY(check_keys_differ(r, *object));
    return merges ? apply_merges(r, merges, merge_position, object) : NULL;
}

static const struct error *read_container(struct reader *r, cJSON **out)
{
    bool is_mapping = r->event.type == YAML_MAPPING_START_EVENT;

    TRY(count_values(r, 1, 1));
    *out = is_mapping ? json_new_object(r->arena) : json_new_array(r->arena);
    if (!*out)
        return &error_no_memory;
    r->depth++;
    TRY(is_mapping ? read_mapping(r, out) : read_sequence(r, *out));
    r->depth--;
    return NULL;
}

static const char *event_anchor(const struct reader *r)
{
    const yaml_event_t *event = &r->event;
    const yaml_char_t *name =
        event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
        : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
        : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.anchor
                                                   : NULL;

    return name ? str_copy(r->arena, str_of((const char *)name)) : NULL;
}

static const struct error *remember_anchor(struct reader *r, struct anchor found)
{
    struct anchor *anchor = ARENA_NEW(r->arena, struct anchor);

    if (!anchor)
        return &error_no_memory;
    if (++r->anchor_count > MAX_ANCHORS)
        return problem_at(r, yaml_line(found.value),
                          text_format(r->arena, "the file has more than %d anchors", MAX_ANCHORS));
    *anchor = found;
    anchor->next = r->anchors;
    r->anchors = anchor;
    return NULL;
}

/* Reads the value that starts at the current event. */
static const struct error *read_value(struct reader *r, cJSON **out)
{
    const char *anchor = event_anchor(r);
    int line = event_line(r);
    size_t values_before = r->values;
    size_t text_before = r->text_bytes;
    size_t deepest_before = r->deepest;

    r->deepest = r->depth;
    if (r->event.type == YAML_SCALAR_EVENT)
        TRY(read_scalar(r, out));
    else if (r->event.type == YAML_ALIAS_EVENT)
        TRY(read_alias(r, out));
    else
        TRY(read_container(r, out));
    (*out)->valueint = line;
    if (anchor)
        TRY(remember_anchor(r, (struct anchor){.name = anchor,
                                               .value = *out,
                                               .values = r->values - values_before,
                                               .text_bytes = r->text_bytes - text_before,
                                               .height = r->deepest - r->depth}));
    if (deepest_before > r->deepest)
        r->deepest = deepest_before;
    return NULL;
}

static const struct error *read_stream(struct reader *r, cJSON **out)
{
    TRY(next_event(r)); /* the stream starts */
    TRY(next_event(r));
    if (r->event.type != YAML_DOCUMENT_START_EVENT)
        return problem_at(r, 1, "the file is empty");
    TRY(next_event(r));
    TRY(read_value(r, out));
    TRY(next_event(r)); /* the document ends */
    TRY(next_event(r));
    if (r->event.type != YAML_STREAM_END_EVENT)
        return problem_at(r, event_line(r), "a second document starts here; keep one");
    return error_if_arena_failed(r->arena);
}

const struct error *yaml_parse_flawed(struct arena *arena, const char *name, struct str text,
                                      struct json_limits limits, bool *is_flawed, cJSON **out)
{
    struct str input = is_flawed ? yaml_text_mended(arena, text, false) : text;
    struct reader reader = {
        .arena = arena,
        .name = name,
        .text = input,
        .limits = limits,
        .is_flawed = is_flawed,
        .has_stand_ins = input.data != text.data,
    };
    const struct error *error;

    if (!yaml_parser_initialize(&reader.parser))
        return &error_no_memory;
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)input.data, input.len);
    error = read_stream(&reader, out);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    /* libyaml refuses some JSON, such as an emoji that is escaped as a surrogate pair. */
    return error && json_parse_flawed(arena, text, limits, is_flawed, out) ? error : NULL;
}

const struct error *yaml_parse(struct arena *arena, const char *name, struct str text,
                               struct json_limits limits, cJSON **out)
{
    return yaml_parse_flawed(arena, name, text, limits, NULL, out);
}
