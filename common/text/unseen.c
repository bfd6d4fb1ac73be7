#include "common/text/unseen.h"

#include <utf8proc.h>

bool unseen_includes(int32_t code)
{
    const utf8proc_property_t *property = utf8proc_get_property(code);

    switch (property->category) {
    case UTF8PROC_CATEGORY_CC:
        return code != '\n';
    case UTF8PROC_CATEGORY_ZS:
        return code != ' ';
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CN:
    case UTF8PROC_CATEGORY_CO:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
        return true;
    default:
        /* Symbols that are blank: in braille, for an object, and in music. */
        return property->ignorable || code == 0x2800 || code == 0xFFFC || code == 0x1D159;
    }
}

void unseen_add_escape(struct buf *out, unsigned code)
{
    if (code <= 0xFFFF)
        buf_format(out, "\\u%04x", code);
    else
        buf_format(out, "\\u%04x\\u%04x", 0xD800 + ((code - 0x10000) >> 10),
                   0xDC00 + (code & 0x3FF));
}
