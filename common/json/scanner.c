#include "common/json/scanner.h"

#include <string.h>
#include <utf8proc.h>

#include "common/base/ascii.h"
#include "common/base/utf8.h"

enum {
    EXPECT_VALUE,
    EXPECT_VALUE_OR_CLOSE,
    EXPECT_KEY,
    EXPECT_KEY_OR_CLOSE,
    EXPECT_COLON,
    EXPECT_COMMA_OR_CLOSE,
    EXPECT_END,
};

#define END_OF_TEXT (-1)
#define UNIT_ESCAPE_BYTES strlen("\\u0000")

void json_scanner_init(struct json_scanner *scanner, struct str text, size_t max_depth)
{
    *scanner = (struct json_scanner){
        .text = text,
        .expecting = EXPECT_VALUE,
        .max_depth = max_depth < JSON_DEPTH_CEILING ? max_depth : JSON_DEPTH_CEILING,
    };
}

static int peek(const struct json_scanner *s)
{
    return s->at < s->text.len ? (unsigned char)s->text.data[s->at] : END_OF_TEXT;
}

static bool take(struct json_scanner *s, char c)
{
    if (peek(s) != c)
        return false;
    s->at++;
    return true;
}

static bool take_word(struct json_scanner *s, const char *word)
{
    size_t len = strlen(word);

    if (s->text.len - s->at < len || memcmp(s->text.data + s->at, word, len) != 0)
        return false;
    s->at += len;
    return true;
}

static bool take_digits(struct json_scanner *s)
{
    size_t start = s->at;

    while (peek(s) >= '0' && peek(s) <= '9')
        s->at++;
    return s->at > start;
}

static bool take_number(struct json_scanner *s)
{
    take(s, '-');
    if (!take(s, '0') && !take_digits(s))
        return false;
    if (take(s, '.') && !take_digits(s))
        return false;
    if (!take(s, 'e') && !take(s, 'E'))
        return true;
    if (!take(s, '+'))
        take(s, '-');
    return take_digits(s);
}

/* The UTF-16 code unit in four hex digits, or -1. */
static int take_code_unit(struct json_scanner *s)
{
    int unit = 0;

    for (int i = 0; i < 4; i++, s->at++) {
        int digit = str_hex_digit(s->text, s->at);

        if (digit < 0)
            return -1;
        unit = unit * 16 + digit;
    }
    return unit;
}

static bool is_low_surrogate(int unit)
{
    return unit >= 0xDC00 && unit <= 0xDFFF;
}

/* These two return what is wrong, or NULL. */
static const char *take_escape(struct json_scanner *s)
{
    int unit;

    if (peek(s) > 0 && strchr("\"\\/bfnrt", peek(s))) {
        s->at++;
        return NULL;
    }
    unit = take(s, 'u') ? take_code_unit(s) : -1;
    if (unit < 0)
        return "a bad escape in a string";
    if (unit == 0)
        s->token_has_nul = true;
    if (unit < 0xD800 || unit > 0xDFFF)
        return NULL;
    if (!is_low_surrogate(unit) && take_word(s, "\\u") && is_low_surrogate(take_code_unit(s)))
        return NULL;
    return "half of a surrogate pair in a string";
}

static const char *take_rest_of_string(struct json_scanner *s)
{
    while (!take(s, '"')) {
        const char *problem = NULL;
        int c = peek(s);

        if (c < ' ')
            return c == END_OF_TEXT ? "a string that never ends"
                                    : "a control character in a string";
        if (take(s, '\\')) {
            problem = take_escape(s);
        } else if (c < 0x80) {
            s->at += ascii_unescaped_span(s->text, s->at);
        } else {
            size_t len = utf8_char_bytes((struct str){s->text.data + s->at, s->text.len - s->at});

            s->at += len;
            problem = len ? NULL : "ill-formed UTF-8";
        }
        if (problem)
            return problem;
    }
    return NULL;
}

static enum json_token fail(struct json_scanner *s, const char *problem)
{
    s->problem = problem;
    return JSON_TOKEN_ERROR;
}

static enum json_token emit(struct json_scanner *s, enum json_token token, int expecting)
{
    s->expecting = expecting;
    return token;
}

static enum json_token end_value(struct json_scanner *s, enum json_token token)
{
    return emit(s, token, s->depth ? EXPECT_COMMA_OR_CLOSE : EXPECT_END);
}

static enum json_token open_container(struct json_scanner *s, char closer, int expecting)
{
    s->too_deep = s->depth == s->max_depth;
    if (s->too_deep)
        return fail(s, "nesting that is too deep");
    s->closers[s->depth++] = closer;
    return emit(s, JSON_TOKEN_OPEN, expecting);
}

static enum json_token scan_value(struct json_scanner *s)
{
    if (take(s, '{'))
        return open_container(s, '}', EXPECT_KEY_OR_CLOSE);
    if (take(s, '['))
        return open_container(s, ']', EXPECT_VALUE_OR_CLOSE);
    if (take(s, '"')) {
        const char *problem = take_rest_of_string(s);

        return problem ? fail(s, problem) : end_value(s, JSON_TOKEN_STRING);
    }
    if (peek(s) == '-' || (peek(s) >= '0' && peek(s) <= '9'))
        return take_number(s) ? end_value(s, JSON_TOKEN_NUMBER) : fail(s, "a malformed number");
    if (take_word(s, "true") || take_word(s, "false") || take_word(s, "null"))
        return end_value(s, JSON_TOKEN_LITERAL);
    return fail(s, "no value where one is needed");
}

static enum json_token scan_key(struct json_scanner *s)
{
    const char *problem = take(s, '"') ? take_rest_of_string(s) : "no key where one is needed";

    return problem ? fail(s, problem) : emit(s, JSON_TOKEN_KEY, EXPECT_COLON);
}

static enum json_token scan_token(struct json_scanner *s)
{
    bool may_close = s->expecting == EXPECT_VALUE_OR_CLOSE || s->expecting == EXPECT_KEY_OR_CLOSE ||
                     s->expecting == EXPECT_COMMA_OR_CLOSE;

    if (may_close && take(s, s->closers[s->depth - 1])) {
        s->depth--;
        return end_value(s, JSON_TOKEN_CLOSE);
    }
    switch (s->expecting) {
    case EXPECT_KEY:
    case EXPECT_KEY_OR_CLOSE:
        return scan_key(s);
    case EXPECT_COLON:
        return take(s, ':') ? emit(s, JSON_TOKEN_PUNCTUATION, EXPECT_VALUE)
                            : fail(s, "no colon after a key");
    case EXPECT_COMMA_OR_CLOSE:
        if (!take(s, ','))
            return fail(s, "no comma or closing bracket after a value");
        return emit(s, JSON_TOKEN_PUNCTUATION,
                    s->closers[s->depth - 1] == '}' ? EXPECT_KEY : EXPECT_VALUE);
    case EXPECT_END:
        return peek(s) == END_OF_TEXT ? JSON_TOKEN_END : fail(s, "more text after the value");
    default:
        return scan_value(s);
    }
}

static bool is_space(int c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

enum json_token json_scan(struct json_scanner *scanner)
{
    enum json_token token;
    size_t start;

    if (scanner->problem)
        return JSON_TOKEN_ERROR;
    while (is_space(peek(scanner)))
        scanner->at++;
    start = scanner->at;
    scanner->token_has_nul = false;
    token = scan_token(scanner);
    scanner->token = (struct str){scanner->text.data + start, scanner->at - start};
    return token;
}

bool json_is_number_text(struct str text)
{
    struct json_scanner scanner;

    json_scanner_init(&scanner, text, 0);
    return take_number(&scanner) && peek(&scanner) == END_OF_TEXT;
}

static int32_t code_unit_at(const char *escape)
{
    int32_t unit = 0;

    for (size_t i = 2; i < UNIT_ESCAPE_BYTES; i++)
        unit = unit * 16 + str_hex_digit((struct str){escape, UNIT_ESCAPE_BYTES}, i);
    return unit;
}

size_t json_read_escape(const char *escape, int32_t *code)
{
    static const char meanings[] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
    };

    if (escape[1] != 'u') {
        *code = (unsigned char)meanings[(unsigned char)escape[1]];
        return 2;
    }
    *code = code_unit_at(escape);
    if (*code < 0xD800 || *code > 0xDFFF)
        return UNIT_ESCAPE_BYTES;
    *code =
        0x10000 + (*code - 0xD800) * 0x400 + (code_unit_at(escape + UNIT_ESCAPE_BYTES) - 0xDC00);
    return 2 * UNIT_ESCAPE_BYTES;
}

size_t json_decode_string(struct str token, char *out)
{
    const char *end = token.data + token.len - 1;
    const char *at = token.data + 1;
    const char *escape;
    char *next = out;
    int32_t code;

    while ((escape = memchr(at, '\\', (size_t)(end - at)))) {
        next = mempcpy(next, at, (size_t)(escape - at));
        at = escape + json_read_escape(escape, &code);
        next += utf8proc_encode_char(code, (utf8proc_uint8_t *)next);
    }
    next = mempcpy(next, at, (size_t)(end - at));
    return (size_t)(next - out);
}
