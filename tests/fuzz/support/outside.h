/* The world outside the process, as the targets see it. The linker sends the product's calls here
 * (FUZZ_WRAPPED in the Makefile), so that no input can reach a real file, variable or server. */
#pragma once

#include "common/json/json.h"

/* All the files that there are, for this input. The list ends with a NULL path. */
struct outside_file {
    const char *path;
    struct str text;
};

void outside_set_files(const struct outside_file *files);

/* All the variables that there are, as the members of an object. `setenv` changes it. */
void outside_set_variables(struct arena *arena, cJSON *variables);

#define IN_PLACE_OF(name) __asm__("__wrap_" #name)
#define ITSELF(name) __asm__("__real_" #name)

#define OUTSIDE_UNIX_TIME 2000000000

/* 256 bits in base64, for a keyring. */
#define OUTSIDE_KEY "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
