/* Where a binding's path leads, as any server may read it. */
#include <string.h>

#include "common/base/buf.h"
#include "common/config/lock.h"
#include "common/http/url.h"

/* Like a lenient server, it leaves a bad escape as it is. The number of segments stays the same. */
static const char *decode_leniently(struct arena *arena, const char *path)
{
    struct str text = str_of(path);
    struct buf out = buf_new(arena);

    for (size_t i = 0; i < text.len; i++) {
        int high = path[i] == '%' ? str_hex_digit(text, i + 1) : -1;
        int low = high >= 0 ? str_hex_digit(text, i + 2) : -1;
        int byte = low >= 0 ? 16 * high + low : 0;

        if (byte && byte != '/') {
            buf_add_char(&out, (char)byte);
            i += 2;
        } else {
            buf_add_char(&out, path[i]);
        }
    }
    return buf_text(&out);
}

const char *lock_fold_path(struct arena *arena, const char *path)
{
    /* Twice, since a proxy and the server behind it may each decode. */
    const char *decoded = decode_leniently(arena, decode_leniently(arena, path));
    struct str rest = str_of(text_lower(arena, decoded));
    struct buf out = buf_new(arena);

    while (rest.len) {
        struct str segment = str_cut(&rest, '/');

        if (segment.len)
            buf_format(&out, "/%.*s", (int)segment.len, segment.data);
    }
    return buf_text(&out);
}

/* Java's servers route "/export;a=b" as "/export", and some trim each segment. */
static const char *with_bare_segments(struct arena *arena, const char *folded)
{
    struct str rest = str_of(folded + strspn(folded, "/"));
    struct buf out = buf_new(arena);

    while (rest.len) {
        struct str segment = str_cut(&rest, '/');

        buf_add_char(&out, '/');
        buf_add_str(&out, str_trim(str_cut(&segment, ';')));
    }
    return buf_text(&out);
}

/* Rails routes "/export.json", or any other format, as "/export". */
static const char *without_format(struct arena *arena, const char *folded)
{
    const char *dot = strrchr(folded, '.');

    return dot && !strchr(dot, '/') ? str_copy(arena, (struct str){folded, (size_t)(dot - folded)})
                                    : folded;
}

bool lock_path_reaches(struct arena *arena, const char *folded, const char *const *routes)
{
    const char *bare = with_bare_segments(arena, folded);
    const char *readings[] = {folded, bare, without_format(arena, folded),
                              without_format(arena, bare)};

    /* A route has as many segments as its tool's path, so no star can span a slash. */
    for (; routes && *routes; routes++)
        for (size_t i = 0; i < COUNT_OF(readings); i++)
            if (text_matches(readings[i], *routes))
                return true;
    return false;
}

const char *lock_base_url(struct arena *arena, const char *backend_url, const cJSON *binding)
{
    const char *base_path = json_get_text(binding, "base_path");
    struct url url;

    if (base_path && url_parse(arena, backend_url, &url) && text_equal(url.path, "/"))
        return text_format(arena, "%s%s", backend_url, base_path);
    return backend_url;
}
