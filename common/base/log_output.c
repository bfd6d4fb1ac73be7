#include "common/base/log_output.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* A pipe takes a long line in pieces, between which no other thread may write. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool is_busy;
    bool is_settled;
    int64_t paced_ms;
    int64_t lines; /* since then */
    size_t len;
    char bytes[32 * KIB];
} held;

static void write_whole(struct str bytes)
{
    while (bytes.len) {
        ssize_t written = write(STDOUT_FILENO, bytes.data, bytes.len);

        if (written > 0)
            bytes = (struct str){bytes.data + written, bytes.len - (size_t)written};
        else if (written < 0 && errno == EAGAIN)
            (void)poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        else if (!written || errno != EINTR)
            break;
    }
}

static void write_held(void)
{
    write_whole((struct str){held.bytes, held.len});
    held.len = 0;
}

void log_output(struct str line, bool is_urgent)
{
    pthread_mutex_lock(&lock);
    held.lines++;
    if (held.is_busy && !is_urgent && line.len <= sizeof(held.bytes) - held.len) {
        memcpy(held.bytes + held.len, line.data, line.len);
        held.len += line.len;
    } else {
        write_held();
        write_whole(line);
    }
    pthread_mutex_unlock(&lock);
}

void log_output_pace(int64_t now_ms)
{
    pthread_mutex_lock(&lock);
    write_held();
    held.is_busy =
        !held.is_settled && held.lines > (now_ms - held.paced_ms) * LOG_OUTPUT_BUSY_LINES_PER_MS;
    held.paced_ms = now_ms;
    held.lines = 0;
    pthread_mutex_unlock(&lock);
}

void log_output_settle(void)
{
    pthread_mutex_lock(&lock);
    write_held();
    held.is_busy = false;
    held.is_settled = true;
    pthread_mutex_unlock(&lock);
}
