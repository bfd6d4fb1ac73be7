/* What the fuzz targets share. Each file of tests/fuzz is one program, which defines `fuzz`.
 *
 * A target works on memory alone: it opens no socket, and no file or URL that its input names. */
#pragma once

#include "common/json/json.h"

/* Runs one input, in an arena of its own. The byte after the input is not there to be read. */
void fuzz(struct arena *arena, struct str input);

/* A property that must hold, unless the arena has failed and so given empty values. */
#define HOLDS(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
void fuzz_fail(const char *file, int line, const char *condition);

/* For what is set up once, and lasts as long as the process. */
struct arena *fuzz_lasting_arena(void);
#define SET_UP(call) fuzz_set_up(call)
void fuzz_set_up(const struct error *error);

/* Takes the next line off the input, as bytes with nothing after them, or as text up to any NUL. */
struct str fuzz_line(struct arena *arena, struct str *input);
const char *fuzz_text_line(struct arena *arena, struct str *input);

/* A copy that ends where its memory does, so that reading one byte further is seen. */
struct str fuzz_exact(struct arena *arena, struct str bytes);

bool fuzz_same(struct str a, struct str b);

/* NULL unless it is JSON within the default limits. */
cJSON *fuzz_json(struct arena *arena, struct str text);
