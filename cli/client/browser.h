#pragma once

#include "common/base/str.h"

/* Asks the person to sign in at the URL, on standard error, and tries to open it for them. */
void browser_visit(struct arena *arena, const char *url);
