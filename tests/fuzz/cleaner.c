/* Cleaning, and the scan of definitions. The input is JSON, or else the text of one string. */
#include <string.h>

#include "common/base/utf8.h"
#include "common/text/definitions.h"
#include "common/text/hidden.h"
#include "common/text/sanitize.h"
#include "tests/fuzz/support/fuzz.h"

#define SECRET "s3cr3t/T0ken+value"
/* A selector or a flag's tags, and then the two that spelling may take. */
#define MAX_INVISIBLE_RUN 8

static bool is_always_hidden(int32_t code)
{
    return (code < ' ' && code != '\t' && code != '\r' && code != '\n') ||
           (code >= 0x7F && code < 0xA0) || (code >= 0x202A && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xFEFF;
}

static void check_text(struct str text)
{
    size_t run = 0;

    HOLDS(!memmem(text.data, text.len, SECRET, strlen(SECRET)));
    for (size_t at = 0; at < text.len;) {
        int32_t code = utf8_next(text, &at);

        run = hidden_is_invisible(code) ? run + 1 : 0;
        HOLDS(!is_always_hidden(code) && run <= MAX_INVISIBLE_RUN);
    }
}

/* Only text changes: no member or item is lost, and none is added. */
static void check_tree(struct arena *arena, const cJSON *before, const cJSON *after)
{
    const cJSON *other = after->child;

    HOLDS(json_kind(before) == json_kind(after) ||
          (json_kind(before) == JSON_NUMBER && json_kind(after) == JSON_STRING));
    HOLDS(json_count(before) == json_count(after));
    check_text(str_of(after->string));
    if (json_kind(after) == JSON_STRING)
        check_text(json_bytes(arena, after));
    for (const cJSON *one = before->child; one && other; one = one->next, other = other->next)
        check_tree(arena, one, other);
}

/* In the gateway's order. */
static void check_cleaning(struct arena *arena, const char *json, const cJSON *value)
{
    const char *visible = sanitize_hidden_text(arena, json);
    const char *quiet = sanitize_echoes(arena, visible, (struct secret){"Bearer " SECRET});
    const char *cleaned = sanitize_credentials(arena, quiet);
    const cJSON *after = fuzz_json(arena, str_of(cleaned));

    HOLDS(after);
    if (after)
        check_tree(arena, value, after);
    HOLDS(text_equal(sanitize_hidden_text(arena, visible), visible));
    HOLDS(text_equal(sanitize_echoes(arena, quiet, (struct secret){SECRET}), quiet));
    /* How a string is escaped makes no difference. */
    HOLDS(!sanitize_find_injection(arena, cleaned) ==
          !sanitize_find_injection(arena, json_print(arena, after)));
    HOLDS(!sanitize_find_image(arena, cleaned, LIST("*.trusted.example")) ||
          sanitize_find_image(arena, json_print(arena, after), NULL));
}

static void check_scan(struct arena *arena, const cJSON *definition)
{
    struct tool_name subject = {"docs", "docs_search", "search"};
    struct tool_names *names = tool_names_new(arena);
    size_t count = 0;

    tool_names_add(names, subject);
    tool_names_add(names, (struct tool_name){"mail", "mail_send_email", "send_email"});
    /* Findings go to a terminal. */
    for (const struct definition_finding *f = definitions_scan(arena, names, subject, definition);
         f->kind; f++, count++)
        HOLDS(text_is_printable(f->path) && text_is_printable(f->reason) &&
              text_is_printable(f->excerpt));
    HOLDS(count <= DEFINITION_MAX_FINDINGS);
}

void fuzz(struct arena *arena, struct str input)
{
    const cJSON *value = fuzz_json(arena, input);
    const char *json = str_copy(arena, input);

    if (!value) {
        value = JSON(arena, J_TEXT("description", utf8_repair(arena, json)));
        json = json_print(arena, value);
    }
    check_cleaning(arena, json, value);
    check_scan(arena, value);
}
