#include "common/base/log_output.h"

#include "common/base/log.h"
#include "tests/unit/support/unit.h"

#define BUSY_LINES ((size_t)LOG_OUTPUT_PACE_MS * LOG_OUTPUT_BUSY_LINES_PER_MS + 1)

/* The first pace of a program's life, with so many lines in it. */
static void begin_with(size_t lines)
{
    for (size_t i = 0; i < lines; i++)
        log_output(str_of("."), false);
    log_output_pace(LOG_OUTPUT_PACE_MS);
    ASSERT_TEXT(unit_log(), repeated(".", lines));
}

TEST(a_quiet_log_is_written_at_once)
{
    begin_with(BUSY_LINES - 1);
    log_output(str_of("a"), false);
    ASSERT(text_ends_with(unit_log(), ".a"));
}

TEST(a_busy_log_is_held_until_the_next_pace_and_then_no_longer)
{
    begin_with(BUSY_LINES);
    log_output(str_of("a"), false);
    log_output(str_of("b"), false);
    ASSERT(text_ends_with(unit_log(), "."));
    log_output_pace((int64_t)2 * LOG_OUTPUT_PACE_MS);
    ASSERT(text_ends_with(unit_log(), ".ab"));
    log_output(str_of("c"), false);
    ASSERT(text_ends_with(unit_log(), ".abc"));
}

TEST(a_warning_goes_at_once_after_what_was_held)
{
    begin_with(BUSY_LINES);
    LOG(LOG_INFO, "first");
    ASSERT(text_ends_with(unit_log(), "."));
    LOG(LOG_WARN, "second");
    ASSERT(text_matches(unit_log(), "*first*second*"));
}

TEST(lines_of_any_length_keep_their_order_until_the_end)
{
    struct buf expected = buf_new(arena);

    begin_with(BUSY_LINES);
    for (size_t i = 0; i < 26; i++) {
        const char *line = repeated(text_format(arena, "%c", (int)('a' + i)), i * i * 100 % 50000);

        log_output(str_of(line), false);
        buf_add(&expected, line);
    }
    log_output_settle();
    log_output(str_of("!"), false);
    ASSERT_TEXT(unit_log() + BUSY_LINES, TEXT_JOIN(arena, buf_text(&expected), "!"));
}

TEST(a_settled_log_holds_nothing_however_busy)
{
    log_output_settle();
    begin_with(BUSY_LINES);
    log_output(str_of("a"), false);
    ASSERT(text_ends_with(unit_log(), ".a"));
}
