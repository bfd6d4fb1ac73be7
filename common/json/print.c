/* cJSON's printers cannot sort keys, and leave unwiped copies of tokens on the heap. */
#include "common/base/ascii.h"
#include "common/base/buf.h"
#include "common/json/json.h"
#include "common/json/number.h"

#define INDENT 2

struct printer {
    struct buf out;
    bool pretty;
    bool canonical;
    bool normal_numbers;
    int depth;
};

static void print_value(struct printer *printer, const cJSON *value);

static void print_escape(struct buf *out, char c)
{
    static const char letters[] = {
        ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n',  ['\r'] = 'r',
        ['\t'] = 't', ['"'] = '"',  ['\\'] = '\\',
    };
    char letter = letters[(unsigned char)c];

    if (letter)
        buf_add_str(out, (struct str){(const char[]){'\\', letter}, 2});
    else
        buf_format(out, "\\u%04x", (unsigned)c);
}

void json_print_string(struct buf *out, struct str bytes)
{
    size_t plain_from = 0;

    /* A long string is then copied once, and the short things that follow it fit too. */
    if (!buf_reserve(out, bytes.len + bytes.len / 4 + 2))
        return;
    buf_add_char(out, '"');
    for (size_t at = 0; (at += ascii_unescaped_span(bytes, at)) < bytes.len; at++) {
        if ((unsigned char)bytes.data[at] >= 0x80)
            continue;
        buf_add_str(out, (struct str){bytes.data + plain_from, at - plain_from});
        print_escape(out, bytes.data[at]);
        plain_from = at + 1;
    }
    buf_add_str(out, (struct str){bytes.data + plain_from, bytes.len - plain_from});
    buf_add_char(out, '"');
}

static void print_line_break(struct printer *printer)
{
    if (printer->pretty)
        buf_format(&printer->out, "\n%*s", printer->depth * INDENT, "");
}

static void print_item(struct printer *printer, const cJSON *container, const cJSON *item,
                       bool first)
{
    if (!first)
        buf_add_char(&printer->out, ',');
    print_line_break(printer);
    if (cJSON_IsObject(container)) {
        json_print_string(&printer->out, str_of(item->string));
        buf_add(&printer->out, printer->pretty ? ": " : ":");
    }
    print_value(printer, item);
}

static void print_container(struct printer *printer, const cJSON *container)
{
    bool is_object = cJSON_IsObject(container);

    buf_add_char(&printer->out, is_object ? '{' : '[');
    printer->depth++;
    if (is_object && printer->canonical) {
        const cJSON **members = json_sorted_members(printer->out.arena, container);

        for (size_t i = 0; members && members[i]; i++)
            print_item(printer, container, members[i], i == 0);
    } else {
        for (const cJSON *item = container->child; item; item = item->next)
            print_item(printer, container, item, item == container->child);
    }
    printer->depth--;
    if (container->child)
        print_line_break(printer);
    buf_add_char(&printer->out, is_object ? '}' : ']');
}

static void print_value(struct printer *printer, const cJSON *value)
{
    enum json_kind kind = json_kind(value);
    struct buf *out = &printer->out;

    if (kind == JSON_OBJECT || kind == JSON_ARRAY)
        print_container(printer, value);
    else if (kind == JSON_STRING && (printer->canonical || cJSON_IsString(value)))
        json_print_string(out, json_bytes(out->arena, value));
    else if (kind == JSON_NUMBER && printer->normal_numbers)
        buf_add(out, number_normalize(out->arena, value->valuestring));
    else if (kind == JSON_STRING || kind == JSON_NUMBER)
        buf_add(out, value->valuestring);
    else if (kind == JSON_BOOLEAN)
        buf_add(out, cJSON_IsTrue(value) ? "true" : "false");
    else
        buf_add(out, "null");
}

static const char *print(struct printer printer, const cJSON *value)
{
    print_value(&printer, value);
    print_line_break(&printer);
    return buf_text(&printer.out);
}

const char *json_print(struct arena *arena, const cJSON *value)
{
    return print((struct printer){.out = buf_new(arena)}, value);
}

const char *json_print_bare(struct arena *arena, const cJSON *value)
{
    return json_text(value) ? json_text(value) : json_print(arena, value);
}

const char *json_print_pretty(struct arena *arena, const cJSON *value)
{
    return print((struct printer){.out = buf_new(arena), .pretty = true}, value);
}

const char *json_print_canonical(struct arena *arena, const cJSON *value)
{
    return print((struct printer){.out = buf_new(arena), .canonical = true}, value);
}

const char *json_print_comparable(struct arena *arena, const cJSON *value)
{
    struct printer printer = {.out = buf_new(arena), .canonical = true, .normal_numbers = true};

    return print(printer, value);
}
