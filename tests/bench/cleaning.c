/* Cleans each line of its input, which is JSON, as the gateway does. See cleaning.js. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/text/sanitize.h"

#define ARENA_BYTES (1024 * MIB)

static const struct sanitize_steps steps = {
    .hidden_text = true,
    .echoes_of = {"Zq3vN8xLr2Kd7TbW5yHc9JfA4sUe6PmG1oXi0RnVtEw"},
    .credentials = true,
    .injection = true,
    .images = true,
};

static const char *or_dash(const char *sign)
{
    return sign ? sign : "-";
}

/* Prints the microseconds of processor time, the two signs, and the cleaned JSON. */
static void clean(struct arena *arena, const char *json)
{
    clock_t started = clock();
    struct sanitized out = sanitize(arena, sanitize_echoes(arena, json, steps.echoes_of), &steps);

    printf("%ld\t%s\t%s\t%s\n", (long)(clock() - started), or_dash(out.injection),
           or_dash(out.image), out.json);
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t len;

    while ((len = getline(&line, &capacity, stdin)) > 0) {
        struct arena *arena = arena_new(ARENA_BYTES);

        if (!arena)
            break;
        clean(arena, str_copy(arena, str_trim((struct str){line, (size_t)len})));
        arena_free(arena);
    }
    free(line);
    return feof(stdin) ? EXIT_SUCCESS : EXIT_FAILURE;
}
