#include "cli/lock/print.h"

#include "cli/terminal.h"

struct lines {
    const char **at;
    size_t count;
};

void lock_say(struct arena *arena, FILE *to, const char *format, ...)
{
    const char *line;
    va_list args;

    va_start(args, format);
    line = text_vformat(arena, format, args);
    va_end(args);
    line = text_replace(arena, text_replace(arena, line, "\n", " "), "\t", " ");
    (void)fprintf(to, "%s\n", terminal_revealed(arena, line));
}

static struct lines lines_of(struct arena *arena, const char *text)
{
    struct str rest = str_of(text);
    size_t count = text ? 1 : 0;
    const char **at;

    for (size_t i = 0; i < rest.len; i++)
        count += rest.data[i] == '\n' ? 1 : 0;
    at = ARENA_ARRAY(arena, const char *, count + 1);
    for (size_t i = 0; at && i < count; i++)
        at[i] = str_copy(arena, str_cut(&rest, '\n'));
    return (struct lines){at, at ? count : 0};
}

static void print_lines(struct arena *arena, char mark, struct lines lines, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        lock_say(arena, stdout, "      %c %s", mark, text_replace(arena, lines.at[i], "\t", "\\t"));
}

void lock_print_texts(struct arena *arena, const char *old, const char *new)
{
    struct lines was = lines_of(arena, old);
    struct lines is = lines_of(arena, new);
    size_t fewer = was.count < is.count ? was.count : is.count;
    size_t head = 0;
    size_t tail = 0;

    while (head < fewer && text_equal(was.at[head], is.at[head]))
        head++;
    while (head + tail < fewer &&
           text_equal(was.at[was.count - 1 - tail], is.at[is.count - 1 - tail]))
        tail++;
    /* One line on each side shows where the change is. */
    print_lines(arena, '=', is, head ? head - 1 : 0, head);
    print_lines(arena, '-', was, head, was.count - tail);
    print_lines(arena, '+', is, head, is.count - tail);
    print_lines(arena, '=', is, is.count - tail, is.count - (tail ? tail - 1 : 0));
}
