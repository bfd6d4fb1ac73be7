#include "tests/fuzz/support/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/support/outside.h"

#define ARENA_BYTES (64 * MIB)
#define SECRET_VALUE "a-secret-of-no-less-than-32-characters"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct arena *current;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    current = arena_new(ARENA_BYTES);
    if (!current)
        abort();
    outside_set_files(&(struct outside_file){0});
    outside_set_variables(current, JSON(current, J_TEXT("SECRET", SECRET_VALUE)));
    fuzz(current, (struct str){(const char *)data, size});
    outside_set_files(NULL);
    outside_set_variables(NULL, NULL);
    arena_free(current);
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    if (arena_failed(current))
        return;
    (void)fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

struct arena *fuzz_lasting_arena(void)
{
    static struct arena *arena;

    if (!arena)
        arena = arena_new(ARENA_BYTES);
    if (!arena)
        abort();
    return arena;
}

void fuzz_set_up(const struct error *error)
{
    if (!error)
        return;
    (void)fprintf(stderr, "cannot set up: %s\n", error_describe(current, error));
    abort();
}

struct str fuzz_exact(struct arena *arena, struct str bytes)
{
    char *copy = ARENA_ARRAY(arena, char, bytes.len);

    return copy ? (struct str){memcpy(copy, bytes.data, bytes.len), bytes.len} : str_of("");
}

struct str fuzz_line(struct arena *arena, struct str *input)
{
    return fuzz_exact(arena, str_cut(input, '\n'));
}

const char *fuzz_text_line(struct arena *arena, struct str *input)
{
    struct str line = str_cut(input, '\n');

    return str_copy(arena, str_cut(&line, '\0'));
}

bool fuzz_same(struct str a, struct str b)
{
    return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

cJSON *fuzz_json(struct arena *arena, struct str text)
{
    cJSON *value;

    return json_parse_within(arena, text, JSON_DEFAULT_LIMITS, &value) ? NULL : value;
}
