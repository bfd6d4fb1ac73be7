#include "cli/admin/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include <utf8proc.h>

#define BROKEN (-2)
#define HIGH_SURROGATE 0xD800
#define LOW_SURROGATE 0xDC00
#define SURROGATE_BITS 0x3FF

enum encoding {
    UTF8,
    UTF16_LITTLE,
    UTF16_BIG,
};

static void close_file(void *file)
{
    (void)fclose(file);
}

static int next_byte(struct lines *lines)
{
    int byte = getc_unlocked(lines->file);

    lines->bytes_read += byte == EOF ? 0 : 1;
    return byte;
}

/* No UTF-8 has the bytes FF and FE, so the first byte tells. */
static void detect_encoding(struct lines *lines)
{
    int first = getc(lines->file);

    if (first == 0xFF || first == 0xFE) {
        lines->encoding = first == 0xFF ? UTF16_LITTLE : UTF16_BIG;
        (void)next_byte(lines);
    } else {
        (void)ungetc(first, lines->file);
    }
}

static const struct error *cannot_read(struct arena *arena)
{
    char reason[128];

    return error_say(arena, &error_setup, "%s.", strerror_r(errno, reason, sizeof(reason)));
}

const struct error *lines_open(struct arena *arena, const char *path, struct lines *out)
{
    struct stat status;

    *out = (struct lines){.file = text_equal(path, "-") ? stdin : fopen(path, "rbe")};
    if (!out->file)
        return cannot_read(arena);
    if (out->file != stdin && !arena_own(arena, out->file, close_file))
        return &error_no_memory;
    if (fstat(fileno(out->file), &status) == 0 && S_ISREG(status.st_mode))
        out->size = status.st_size;
    detect_encoding(out);
    return ferror(out->file) ? cannot_read(arena) : NULL;
}

static int next_unit(struct lines *lines)
{
    int first = next_byte(lines);
    int second = first == EOF ? EOF : next_byte(lines);

    if (second == EOF)
        return first == EOF ? EOF : BROKEN;
    return lines->encoding == UTF16_BIG ? first << 8 | second : second << 8 | first;
}

/* A byte of UTF-8, or a code point of UTF-16. */
static int next_code(struct lines *lines)
{
    int high;
    int low;

    if (lines->encoding == UTF8)
        return next_byte(lines);
    high = next_unit(lines);
    if (high < HIGH_SURROGATE || high > (LOW_SURROGATE | SURROGATE_BITS))
        return high;
    low = next_unit(lines);
    if (high >= LOW_SURROGATE || low < LOW_SURROGATE || low > (LOW_SURROGATE | SURROGATE_BITS))
        return BROKEN;
    return 0x10000 + ((high & SURROGATE_BITS) << 10 | (low & SURROGATE_BITS));
}

static void add_code(const struct lines *lines, struct buf *out, int code)
{
    utf8proc_uint8_t bytes[4] = {(utf8proc_uint8_t)code};
    size_t len = lines->encoding == UTF8 ? 1 : (size_t)utf8proc_encode_char(code, bytes);

    buf_add_str(out, (struct str){(const char *)bytes, len});
}

const struct error *lines_read(struct lines *lines, struct buf *out)
{
    size_t start = out->len;
    int code = next_code(lines);

    lines->number++;
    if (code == '\n' && lines->after_cr)
        code = next_code(lines);
    for (; code != EOF && code != '\n' && code != '\r'; code = next_code(lines)) {
        if (code == BROKEN || code == 0)
            return error_say(out->arena, &error_setup,
                             "line %" PRId64 ": this is not text. Save the file as UTF-8.",
                             lines->number);
        if (out->len - start >= LINE_MAX_BYTES)
            return error_say(out->arena, &error_setup,
                             "line %" PRId64 ": a line may have at most %zu bytes.", lines->number,
                             LINE_MAX_BYTES);
        add_code(lines, out, code);
    }
    if (ferror(lines->file))
        return cannot_read(out->arena);
    lines->after_cr = code == '\r';
    lines->has_ended = code == EOF;
    buf_add_char(out, '\n');
    return error_if_arena_failed(out->arena);
}
