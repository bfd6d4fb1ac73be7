#include "common/base/log.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/support/unit.h"

/* Every line must be one JSON object. Returns them as an array. */
static const cJSON *logged_lines(struct arena *arena)
{
    cJSON *lines = json_new_array(arena);

    ASSERT(text_ends_with(unit_log(), "\n"));
    for (struct str rest = str_of(unit_log()); rest.len;) {
        struct str text = str_cut(&rest, '\n');
        const cJSON *line;

        ASSERT(text.len < PIPE_BUF);
        ASSERT_OK(json_parse_object(arena, text, &line));
        json_add(arena, lines, J_VALUE(NULL, line));
    }
    return lines;
}

TEST(a_line_holds_its_fields_unless_it_is_below_the_threshold)
{
    const cJSON *lines;

    log_init("svc", LOG_WARN);
    log_set_request_id("r1");
    LOG(LOG_INFO, "hidden");
    LOG(LOG_WARN, "shown", LOG_INT("n", INT64_MIN), LOG_TEXT("gone", NULL), LOG_TEXT("t", "é"));
    lines = logged_lines(arena);
    ASSERT_INT(json_count(lines), 1);
    ASSERT(text_matches(json_get_text(lines->child, "time"), "2*-*-*T*:*:*.*Z"));
    ASSERT_HAS(unit_log(), quoted("'level':'warn','service':'svc','request_id':'r1',"
                                  "'message':'shown','n':-9223372036854775808,'t':'é'}"));
}

TEST(any_byte_gives_valid_json)
{
    const cJSON *line;
    int byte = 0;

    for (int i = 1; i <= UCHAR_MAX; i++)
        LOG(LOG_INFO, text_format(arena, "%c", i));
    for (line = logged_lines(arena)->child; line; line = line->next) {
        const char ascii[] = {(char)++byte, '\0'};

        ASSERT_TEXT(json_get_text(line, "message"), byte < 0x80 ? ascii : "\uFFFD");
    }
    ASSERT_INT(byte, UCHAR_MAX);
}

static const char *const fillers[] = {"x", "\"", "\x01", "😀", "\xFF", "\x80"};

TEST_EACH(a_line_that_is_too_long_is_cut_and_stays_valid, fillers)
{
    const char *text = repeated(*row, 5000);

    /* Each shift moves the point at which the line is full. */
    for (size_t shift = 0; shift < 50; shift++)
        LOG(LOG_INFO, repeated("m", shift), LOG_TEXT("a", text), LOG_TEXT("b", text),
            LOG_TEXT("c", text), LOG_TEXT("d", text), LOG_TEXT("e", text), LOG_INT("f", INT64_MIN));
    ASSERT_INT(json_count(logged_lines(arena)), 50);
}

static void *log_under_own_id(void *id)
{
    log_set_request_id(id);
    for (int i = 0; i < 200; i++)
        LOG(LOG_INFO, id);
    return NULL;
}

TEST(threads_keep_their_lines_and_request_ids_apart)
{
    static char ids[][2] = {"a", "b", "c"};
    pthread_t threads[COUNT_OF(ids)];
    const cJSON *lines;
    const cJSON *line;

    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ASSERT(pthread_create(&threads[i], NULL, log_under_own_id, ids[i]) == 0);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        pthread_join(threads[i], NULL);
    lines = logged_lines(arena);
    ASSERT_INT(json_count(lines), 600);
    cJSON_ArrayForEach(line, lines)
        ASSERT_TEXT(json_get_text(line, "request_id"), json_get_text(line, "message"));
}

#define LONG_LINE_BYTES (64 * KIB)
#define WRITERS 4

static void *write_long_line(void *line)
{
    log_write_line(line);
    return NULL;
}

TEST(lines_longer_than_a_pipe_takes_at_once_come_out_whole)
{
    const size_t total = WRITERS * (LONG_LINE_BYTES + 1);
    struct buf got = buf_new(arena);
    int kept = dup(STDOUT_FILENO);
    pthread_t writers[WRITERS];
    int ends[2];

    ASSERT(kept >= 0 && pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0);
    ASSERT(fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK) == 0);
    for (int i = 0; i < WRITERS; i++) {
        const char *line = repeated(text_from_int(arena, i), LONG_LINE_BYTES);

        pthread_create(&writers[i], NULL, write_long_line,
                       (void *)text_format(arena, "%s\n", line));
    }
    while (got.len < total)
        buf_commit(&got, (size_t)read(ends[0], buf_reserve(&got, PIPE_BUF), PIPE_BUF));
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    ASSERT(dup2(kept, STDOUT_FILENO) >= 0);
    for (struct str rest = buf_str(&got); rest.len;) {
        struct str line = str_cut(&rest, '\n');

        ASSERT_INT(strspn(line.data, (const char[]){line.data[0], '\0'}), LONG_LINE_BYTES);
    }
}
