/* JSON passes through unchanged: a property, over random values from fixed seeds. */
#include <utf8proc.h>

#include "tests/unit/support/unit.h"

#define VALUES_PER_SEED 300
#define MAX_DEPTH 5

/* One value, written twice: as we print it, and as someone else might. */
struct writer {
    uint64_t state;
    struct buf plain;
    struct buf loose;
};

/* Knuth's linear congruential generator. */
static size_t below(struct writer *w, size_t limit)
{
    w->state = w->state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(w->state >> 33) % limit;
}

static void add(struct writer *w, const char *text)
{
    buf_add(&w->plain, text);
    buf_add(&w->loose, text);
}

static void add_one_of(struct writer *w, const char *const *texts)
{
    add(w, texts[below(w, list_length(texts))]);
}

static void add_space(struct writer *w)
{
    while (below(w, 4) == 0)
        buf_add_char(&w->loose, " \t\r\n"[below(w, 4)]);
}

static void add_digits(struct writer *w, size_t most)
{
    for (size_t count = 1 + below(w, most); count; count--)
        add(w, (const char[]){(char)('0' + below(w, 10)), '\0'});
}

static void add_number(struct writer *w)
{
    add_one_of(w, LIST("", "-"));
    if (below(w, 4)) {
        add_one_of(w, LIST("1", "9"));
        add_digits(w, 40);
    } else {
        add(w, "0");
    }
    if (below(w, 2)) {
        add(w, ".");
        add_digits(w, 40);
    }
    if (below(w, 2)) {
        add_one_of(w, LIST("e", "E", "e+", "E-"));
        add_digits(w, 4);
    }
}

static int32_t some_character(struct writer *w)
{
    static const size_t ends[] = {0x80, 0x80, 0x80, 0x800, 0x10000, 0x110000};
    int32_t code = (int32_t)below(w, ends[below(w, COUNT_OF(ends))]);

    return code && utf8proc_codepoint_valid(code) ? code : '"';
}

static void write_plainly(struct buf *out, int32_t code)
{
    static const char letters[0x80] = {['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
                                       ['\t'] = 't', ['"'] = '"',  ['\\'] = '\\'};
    utf8proc_uint8_t bytes[4];

    if (code < 0x80 && letters[code])
        buf_format(out, "\\%c", letters[code]);
    else if (code < ' ')
        buf_format(out, "\\u%04x", (unsigned)code);
    else
        buf_add_str(out, (struct str){(char *)bytes, (size_t)utf8proc_encode_char(code, bytes)});
}

static void write_escaped(struct buf *out, unsigned code)
{
    if (code < 0x10000)
        buf_format(out, "\\u%04X", code);
    else
        buf_format(out, "\\u%04x\\u%04X", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
}

/* A string that holds U+0000 keeps its very escapes, so it is written alike both times. */
static void add_characters(struct writer *w, bool has_nul)
{
    for (size_t count = below(w, 40); count; count--) {
        int32_t code = some_character(w);
        bool is_escaped = below(w, 4) == 0;

        if (is_escaped)
            write_escaped(&w->loose, (unsigned)code);
        else
            write_plainly(&w->loose, code);
        if (is_escaped && has_nul)
            write_escaped(&w->plain, (unsigned)code);
        else
            write_plainly(&w->plain, code);
    }
}

static void add_string(struct writer *w)
{
    bool has_nul = below(w, 8) == 0;

    add(w, "\"");
    add_characters(w, has_nul);
    add(w, has_nul ? "\\u0000" : "");
    add_characters(w, has_nul);
    add(w, "\"");
}

/* Its last letter sets it apart from the object's other keys. */
static void add_key(struct writer *w, size_t index)
{
    add_space(w);
    add(w, "\"");
    add_characters(w, false);
    add(w, (const char[]){(char)('a' + index), '"', '\0'});
    add_space(w);
    add(w, ":");
}

static void add_value(struct writer *w, int depth);

static void add_container(struct writer *w, int depth, bool is_object)
{
    add(w, is_object ? "{" : "[");
    for (size_t i = 0, count = below(w, 6); i < count; i++) {
        add(w, i ? "," : "");
        if (is_object)
            add_key(w, i);
        add_value(w, depth + 1);
    }
    add_space(w);
    add(w, is_object ? "}" : "]");
}

static void add_value(struct writer *w, int depth)
{
    size_t kind = below(w, depth < MAX_DEPTH ? 5 : 3);

    add_space(w);
    if (kind == 0)
        add_one_of(w, LIST("null", "true", "false"));
    else if (kind == 1)
        add_number(w);
    else if (kind == 2)
        add_string(w);
    else
        add_container(w, depth, kind == 3);
    add_space(w);
}

static const char *reprinted(struct arena *arena, const char *text)
{
    cJSON *value;

    ASSERT_OK(json_parse_within(arena, str_of(text), JSON_DEFAULT_LIMITS, &value));
    return json_print(arena, value);
}

static void check_one_value(struct arena *arena, struct writer *w)
{
    const char *compact;

    w->plain = buf_new(arena);
    w->loose = buf_new(arena);
    add_value(w, 0);
    ASSERT_TEXT(reprinted(arena, buf_text(&w->plain)), buf_text(&w->plain));
    ASSERT_TEXT(reprinted(arena, buf_text(&w->loose)), buf_text(&w->plain));
    ASSERT_OK(json_compact(arena, buf_str(&w->loose), MAX_DEPTH, &compact));
    ASSERT_TEXT(reprinted(arena, compact), buf_text(&w->plain));
}

static const uint64_t seeds[] = {1, 2, 3};

TEST_EACH(only_white_space_and_the_choice_of_escapes_may_change, seeds)
{
    struct writer w = {.state = *row};

    for (int i = 0; i < VALUES_PER_SEED; i++)
        check_one_value(arena, &w);
}
