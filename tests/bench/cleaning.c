/* Cleans each line of its input, which is JSON, as the gateway does. See cleaning.js. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/text/sanitize.h"

#define ARENA_BYTES (1024 * MIB)

static const struct secret carried = {"Zq3vN8xLr2Kd7TbW5yHc9JfA4sUe6PmG1oXi0RnVtEw"};

static const char *or_dash(const char *sign)
{
    return sign ? sign : "-";
}

/* Prints the microseconds of processor time, the two signs, and the cleaned JSON. */
static void clean(struct arena *arena, const char *json)
{
    clock_t started = clock();
    const char *injection;
    const char *image;

    json = sanitize_echoes(arena, json, carried);
    json = sanitize_hidden_text(arena, json);
    json = sanitize_echoes(arena, json, carried);
    json = sanitize_credentials(arena, json);
    injection = sanitize_find_injection(arena, json);
    image = sanitize_find_image(arena, json, NULL);
    printf("%ld\t%s\t%s\t%s\n", (long)(clock() - started), or_dash(injection), or_dash(image),
           json);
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
