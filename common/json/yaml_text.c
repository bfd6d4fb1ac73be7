#include "common/json/yaml_text.h"

#include <string.h>

#include "common/base/buf.h"

/* The bytes of the forbidden character that starts here, or 0. */
static size_t forbidden_at(const unsigned char *c, size_t left, bool with_nul)
{
    if (c[0] < ' ' || c[0] == 0x7F)
        return c[0] ? !strchr("\t\n\r", c[0]) : with_nul;
    if (c[0] == 0xC2 && left >= 2 && c[1] >= 0x80 && c[1] <= 0x9F && c[1] != 0x85)
        return 2; /* the C1 controls */
    if (c[0] == 0xEF && left >= 3 && c[1] == 0xBF && (c[2] == 0xBE || c[2] == 0xBF))
        return 3; /* U+FFFE and U+FFFF */
    return 0;
}

struct str yaml_text_mended(struct arena *arena, struct str text, bool with_nul)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    struct buf out = buf_new(arena);
    size_t copied = 0;

    if (text.len && bytes[0] >= 0xFE)
        return text;
    for (size_t i = 0; i < text.len; i++) {
        size_t length = forbidden_at(bytes + i, text.len - i, with_nul);

        if (!length)
            continue;
        buf_add_str(&out, (struct str){text.data + copied, i - copied});
        buf_add(&out, YAML_STAND_IN);
        copied = i + length;
    }
    if (!copied)
        return text;
    buf_add_str(&out, (struct str){text.data + copied, text.len - copied});
    return buf_str(&out);
}
