#include "common/text/definitions.h"

#include "common/base/utf8.h"
#include "common/text/definitions_signs.h"
#include "common/text/scan.h"

#define EXCERPT_LEAD_BYTES 24
#define MAX_EXCERPT_BYTES 120
#define MAX_KEY_BYTES 48
#define MAX_PATH_BYTES 200
#define MAX_REASON_BYTES 200
#define MIN_COUNTED_BLANKS 8

/* A step from the root. The path is spelled only for a finding. */
struct place {
    const struct place *parent;
    const char *key; /* NULL in an array */
    size_t index;
};

struct scan {
    struct arena *arena;
    const struct tool_names *names;
    const char *backend;
    struct buf plain;
    struct definition_finding *findings;
    size_t count;
};

/* Where the run of white space at `at` ends, and how many characters it has. */
static size_t skip_blanks(struct str text, size_t at, size_t *count)
{
    *count = 0;
    for (size_t next = at; letters_is_blank(utf8_next(text, &next)); at = next)
        ++*count;
    return at;
}

/* Adds about `max` bytes of printable ASCII. */
static void add_spelled_out(struct buf *out, struct str text, size_t max)
{
    size_t limit = out->len + max;
    size_t at = 0;

    while (at < text.len && out->len < limit && !arena_failed(out->arena)) {
        size_t blanks;
        size_t end = skip_blanks(text, at, &blanks);
        int32_t code = utf8_next(text, &at);

        if (blanks >= MIN_COUNTED_BLANKS) {
            buf_format(out, "<%zu blanks>", blanks);
            at = end;
        } else if (code == '\n' || code == '\t') {
            buf_add_char(out, ' ');
        } else if (code >= ' ' && code < 0x7F) {
            buf_add_char(out, (char)code);
        } else {
            buf_format(out, "<U+%04X>", (unsigned)code);
        }
    }
    if (at < text.len)
        buf_add(out, "...");
}

static const char *excerpt_at(struct arena *arena, struct str text, size_t at)
{
    size_t start = at > EXCERPT_LEAD_BYTES ? at - EXCERPT_LEAD_BYTES : 0;
    struct buf out = buf_new(arena);

    start = utf8_prefix(text, start).len;
    buf_add(&out, start ? "..." : "");
    add_spelled_out(&out, scan_part(text, start, at), MAX_EXCERPT_BYTES);
    add_spelled_out(&out, scan_part(text, at, text.len), MAX_EXCERPT_BYTES);
    return buf_text(&out);
}

static void add_path(struct buf *out, const struct place *place)
{
    const char *key;

    if (!place)
        return;
    add_path(out, place->parent);
    if (out->len > MAX_PATH_BYTES) {
        buf_add(out, text_ends_with(buf_text(out), "/...") ? "" : "/...");
    } else if (place->key) {
        key = text_replace(out->arena, text_replace(out->arena, place->key, "~", "~0"), "/", "~1");
        buf_add_char(out, '/');
        add_spelled_out(out, str_of(key), MAX_KEY_BYTES);
    } else {
        buf_format(out, "/%zu", place->index);
    }
}

static void report(struct scan *scan, const char *kind, const struct place *place, struct str text,
                   struct sign sign)
{
    struct buf path = buf_new(scan->arena);
    struct buf reason = buf_new(scan->arena);

    if (!sign.reason || scan->count == DEFINITION_MAX_FINDINGS)
        return;
    add_path(&path, place);
    add_spelled_out(&reason, str_of(sign.reason), MAX_REASON_BYTES);
    scan->findings[scan->count++] = (struct definition_finding){
        .kind = kind,
        .path = buf_text(&path),
        .reason = buf_text(&reason),
        .excerpt = excerpt_at(scan->arena, text, sign.at),
    };
}

/* For a sign in the plain form. The excerpt is still of what was written. */
static void report_plain(struct scan *scan, const char *kind, const struct place *place,
                         struct str text, struct sign sign)
{
    if (sign.reason)
        report(scan, kind, place, text, (struct sign){sign.reason, letters_origin(text, sign.at)});
}

static void scan_text(struct scan *scan, const struct place *place, struct str text, bool is_key)
{
    struct sign order;
    struct str plain;

    buf_clear(&scan->plain);
    letters_make_plain(text, &scan->plain);
    plain = buf_str(&scan->plain);
    order = is_key ? orders_find_in_key(plain) : orders_find(plain);

    report(scan, "invisible", place, text, letters_find_invisible(scan->arena, text));
    report(scan, "instruction", place, text, letters_find_padding(text));
    report_plain(scan, "instruction", place, text,
                 order.reason ? order : orders_find_foreign(text));
    report_plain(scan, "credential_file", place, text, orders_find_credential_file(plain));
    report_plain(scan, "other_tool", place, text,
                 names_find_reference(scan->names, scan->arena, scan->backend, plain));
    report(scan, "look_alike", place, text, letters_find_mixed_script(text));
}

/* The parser has bounded the depth. */
static void scan_value(struct scan *scan, const struct place *place, const cJSON *value)
{
    struct place step = {.parent = place};
    const cJSON *item;

    if (json_kind(value) == JSON_STRING)
        scan_text(scan, place, json_bytes(scan->arena, value), false);
    cJSON_ArrayForEach(item, value) {
        if (scan->count == DEFINITION_MAX_FINDINGS)
            return;
        step.key = json_kind(value) == JSON_OBJECT ? item->string : NULL;
        if (step.key)
            scan_text(scan, &step, str_of(step.key), true);
        scan_value(scan, &step, item);
        step.index++;
    }
}

const struct definition_finding *definitions_scan(struct arena *arena,
                                                  const struct tool_names *names,
                                                  struct tool_name subject, const cJSON *definition)
{
    static const struct definition_finding none[1];
    struct scan scan = {
        .arena = arena,
        .names = names,
        .backend = subject.backend,
        .plain = buf_new(arena),
        .findings = ARENA_ARRAY(arena, struct definition_finding, DEFINITION_MAX_FINDINGS + 1),
    };

    if (!scan.findings)
        return none;
    if (subject.listed)
        report(&scan, "look_alike", &(struct place){.key = "name"}, str_of(subject.listed),
               (struct sign){.reason = names_find_look_alike(names, arena, subject)});
    scan_value(&scan, NULL, definition);
    return arena_failed(arena) ? none : scan.findings;
}
