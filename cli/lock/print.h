/* Lines that quote a description or a server, which must not pose as the command's own words. */
#pragma once

#include <stdio.h>

#include "common/base/str.h"

/* Always one line, with whatever cannot be seen spelled out. */
void lock_say(struct arena *arena, FILE *to, const char *format, ...) PRINTF_LIKE(3);

/* The lines of each text, after - or +, but for those that both begin or end with. Either may be
 * NULL. */
void lock_print_texts(struct arena *arena, const char *old, const char *new);
