#pragma once

#include "common/base/str.h"

/* Starts the first program that exists among those in $BROWSER, or else xdg-open, and does not
 * wait for it. Colons separate the programs, and spaces their arguments. The URL replaces an
 * argument %s, or comes last. No shell is involved. */
bool browser_open(struct arena *arena, const char *url);

/* Asks the person to sign in at the URL, on standard error, and tries to open it for them. */
void browser_visit(struct arena *arena, const char *url);
