#include "services/gateway/tools/path_segment.h"

#include <string.h>

#include "common/base/utf8.h"

/* Escaping is not enough: proxies and frameworks decode %2F and %2E before they route, some twice.
 */
bool path_stays_one_segment(struct arena *arena, struct str value)
{
    const char *text = text_lower(arena, str_copy(arena, value));

    text = text_replace(arena, text, "%2e", ".");
    return utf8_is_text(value) && !strpbrk(text, "/\\") && !strstr(text, "%2f") &&
           !strstr(text, "%5c") && text[strspn(text, ". ")] != '\0' &&
           text[strspn(text, ". ")] != ';';
}
