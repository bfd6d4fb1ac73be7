/* A heuristic for text that gives orders to a model. It knows stock phrases, mostly English, and so
 * misses a polite request and flags an article that quotes an attack. */
#pragma once

#include "common/base/str.h"

/* The name of the first sign that the text shows, or NULL. */
const char *injection_find(struct str text);
