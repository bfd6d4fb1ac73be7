/* Forms, and the small encodings that fields come in: percent escapes, base64, UTF-8 and dates. */
#include <string.h>

#include <utf8proc.h>

#include "common/base/csv.h"
#include "common/base/moment.h"
#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/crypto/base64.h"
#include "common/http/form.h"
#include "tests/fuzz/support/fuzz.h"

#define LABEL_CHARS 20

static void check_form(struct arena *arena, struct str input)
{
    struct buf encoded = buf_new(arena);
    struct form form;
    struct form again;

    if (form_parse(arena, input, &form))
        return;
    for (size_t i = 0; i < form.count; i++) {
        struct form_field field = form.fields[i];
        bool is_single = !form_check_single(arena, &form, LIST(field.name));

        HOLDS(*field.value && utf8_is_text(str_of(field.value)));
        HOLDS(form_get(&form, field.name) == (is_single ? field.value : NULL));
        form_add(&encoded, field.name, field.value);
    }
    HOLDS(!form_parse(arena, buf_str(&encoded), &again) && again.count == form.count);
    for (size_t i = 0; i < form.count && !arena_failed(arena); i++)
        HOLDS(text_equal(again.fields[i].name, form.fields[i].name) &&
              text_equal(again.fields[i].value, form.fields[i].value));
}

static void check_percent(struct arena *arena, struct str input)
{
    const char *encoded = percent_encode(arena, input);
    const char *decoded;

    HOLDS(strspn(encoded, STR_ALPHANUMERIC "-._~%") == strlen(encoded));
    if (percent_decode(arena, str_of(encoded), &decoded))
        HOLDS(str_is(input, decoded));
    else
        HOLDS(!utf8_is_text(input));
}

static void check_base64(struct arena *arena, struct str input)
{
    struct str bytes;
    const char *given;

    HOLDS(base64_decode(arena, str_of(base64_encode(arena, input)), &bytes) &&
          fuzz_same(bytes, input));
    if (!base64_decode(arena, input, &bytes))
        return;
    /* Alphabet and padding aside, a value has one spelling. */
    given = str_copy(arena, str_cut(&input, '='));
    HOLDS(text_equal(text_replace(arena, text_replace(arena, given, "+", "-"), "/", "_"),
                     base64url_encode(arena, bytes)));
}

static void check_utf8(struct arena *arena, struct str input, const char *text)
{
    const char *label = utf8_label(arena, text, LABEL_CHARS);
    int32_t ignored;
    utf8proc_ssize_t bytes =
        utf8proc_iterate((const uint8_t *)input.data, (utf8proc_ssize_t)input.len, &ignored);

    HOLDS(utf8_char_bytes(input) == (bytes < 0 ? 0 : (size_t)bytes));
    HOLDS(utf8_is_text(str_of(utf8_repair(arena, text))));
    HOLDS(utf8_is_text(str_of(label)) && !utf8_has_controls(str_of(label)));
}

static void check_moment(struct arena *arena, const char *text)
{
    int64_t sure = -1;

    for (enum date_order order = DATE_ORDER_UNKNOWN; order <= DATE_ORDER_MONTH_FIRST; order++) {
        int64_t us;
        int64_t again;

        if (moment_parse(text, order, &us))
            continue;
        HOLDS(us >= 0 && !moment_parse(moment_print(arena, us), order, &again) && again == us);
        /* What needs no order to be read has the same reading under each. */
        sure = order == DATE_ORDER_UNKNOWN ? us : sure;
        HOLDS(sure < 0 || us == sure);
    }
}

static void check_cell(struct arena *arena, const char *text)
{
    struct buf cell = buf_new(arena);
    const char *written;

    csv_add_text(&cell, text);
    written = buf_text(&cell);
    HOLDS(*written == '"' && !strchr("=+-@", written[1]));
    HOLDS(!strstr(written, ";=") && !strstr(written, "\t=") && !strstr(written, "\n="));
}

void fuzz(struct arena *arena, struct str input)
{
    const char *text = str_copy(arena, input);

    check_form(arena, input);
    check_percent(arena, input);
    check_base64(arena, input);
    check_utf8(arena, input, text);
    check_moment(arena, text);
    if (utf8_is_text(input))
        check_cell(arena, text);
}
