/* Fills in the files of cli/templates.
 *
 * {{name}} is a member of `values`. A line that names a list is repeated for each item. Lines
 * between {{if name}}, {{else}} and {{end}}, each on a line of its own, depend on whether that
 * member is there and not false. */
#pragma once

#include "common/json/json.h"

/* Spells text so that the file's reader takes it for one value, and for nothing more. */
typedef const char *template_quote(struct arena *arena, const char *text);

template_quote template_for_yaml;
template_quote template_for_compose;
/* No spelling of a single quote suits both a shell and compose, so the text must have none. */
template_quote template_for_env;
template_quote template_for_terminal;

const char *template_fill(struct arena *arena, const char *file, template_quote *quote,
                          const cJSON *values);
