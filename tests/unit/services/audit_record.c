#include <string.h>

#include "services/gateway/audit/arguments.h"
#include "services/gateway/audit/record.h"
#include "tests/unit/support/unit.h"

#define ARGUMENTS "{'to':'ann','n':4242,'urgent':true,'cc':[null,'bo',{'x':1.5}]}"

static const struct {
    const char *setting, *kept;
} settings[] = {
    {"digest", NULL},
    {"redacted",
     "{'to':'[text]','n':'[number]','urgent':true,'cc':[null,'[text]',{'x':'[number]'}]}"},
    {"full", ARGUMENTS},
};

static struct audit_record record_of(struct arena *arena, const char *setting, const char *key,
                                     struct audit_event event)
{
    struct audit_stamp stamp = audit_stamp_new(arena);

    return audit_record_of(arena, (struct audit_style){setting, hmac_new(arena, str_of(key))},
                           &stamp, &event);
}

static const cJSON *parsed(struct arena *arena, const char *text)
{
    const cJSON *object;

    ASSERT_OK(json_parse_object(arena, str_of(text), &object));
    return object;
}

TEST_EACH(the_setting_decides_what_is_kept_of_arguments, settings)
{
    struct audit_event event = {.action = "tool.call", .arguments = json_from(ARGUMENTS)};
    struct audit_record record = record_of(arena, row->setting, "key", event);

    ASSERT_TEXT(json_get_text(parsed(arena, record.row), "arguments"),
                row->kept ? quoted(row->kept) : NULL);
    ASSERT_INT(strstr(record.line, "\"ann\"") != NULL, text_equal(row->setting, "full"));
    ASSERT(json_get_text(parsed(arena, record.line), "arguments_digest"));
}

static const char *digest_under(struct arena *arena, const char *key)
{
    struct audit_event event = {.action = "tool.call", .arguments = json_from("{'pin':1234}")};

    return json_get_text(parsed(arena, record_of(arena, "digest", key, event).row),
                         "arguments_digest");
}

TEST(a_digest_depends_on_the_key)
{
    ASSERT_TEXT(digest_under(arena, "one"), digest_under(arena, "one"));
    ASSERT(!text_equal(digest_under(arena, "one"), digest_under(arena, "two")));
}

static const char *const fillers[] = {"x", "\"", "\n", "😀", "\xFF"};

TEST_EACH(large_or_broken_text_gives_one_bounded_line, fillers)
{
    const char *text = repeated(*row, 50000);
    const cJSON *value = JSON(arena, J_TEXT("text", text));
    struct audit_event event = {
        .action = "tool.call", .user_id = text, .tool = text, .arguments = value, .detail = value};
    struct audit_record record = record_of(arena, "full", "key", event);
    const cJSON *line = parsed(arena, record.line);

    ASSERT(strlen(record.line) < 16 * KIB);
    ASSERT(strchr(record.line, '\n')[1] == '\0');
    ASSERT(json_get_int_or(json_get(line, "arguments"), "bytes", 0) > 50000);
    ASSERT(strlen(json_get_text(parsed(arena, record.row), "arguments")) <=
           AUDIT_MAX_ARGUMENT_BYTES);
    ASSERT(!json_get(line, "user_id"));
}

TEST(long_names_that_start_alike_stay_apart)
{
    ASSERT(!text_equal(audit_name(arena, repeated("x", 2000)),
                       audit_name(arena, repeated("x", 2001))));
}

TEST(ids_are_in_the_order_of_time)
{
    struct audit_stamp stamp = audit_stamp_new(arena);

    /* RFC 9562, appendix A.6. */
    ASSERT(text_starts_with(audit_first_id_at(arena, 1645557742000000), "017f22e2-79b0-7"));
    ASSERT(strcmp(audit_first_id_at(arena, stamp.time_us), stamp.id) <= 0);
    for (int64_t us = 0; us < 2000; us++)
        ASSERT(strcmp(audit_first_id_at(arena, us), audit_first_id_at(arena, us + 1)) < 0);
}
