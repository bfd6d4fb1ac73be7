#include "cli/client/loopback.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/http/server.h"

/* Browsers open spare connections, and each holds a thread. */
#define THREADS 8
#define TRANSFER_MS 2000

struct loopback {
    struct arena *arena; /* for the opening thread only */
    struct server *server;
    struct secret state;
    pthread_mutex_t lock;
    pthread_cond_t answered;
    char *answer; /* a query, on the heap */
};

static const struct error error_stray =
    ERROR_KIND(400, "invalid_state", "This is not the answer that tenantgate is waiting for.");

static void render_error(struct request *req, const struct error *error)
{
    respond(req, error->status, "text/plain; charset=utf-8", error->message);
}

static const struct error *take_answer(struct request *req)
{
    struct loopback *loopback = req->app;
    struct buf query = buf_new(req->arena);
    struct form form;

    TRY(request_query(req, &form));
    TRY(form_check_single(req->arena, &form, LIST("code", "iss", "error")));
    if (!secret_equal((struct secret){form_get(&form, "state")}, loopback->state))
        return &error_stray;
    for (size_t i = 0; i < form.count; i++)
        form_add(&query, form.fields[i].name, form.fields[i].value);
    TRY(error_if_arena_failed(req->arena));

    pthread_mutex_lock(&loopback->lock);
    if (!loopback->answer)
        loopback->answer = strdup(buf_text(&query));
    pthread_cond_signal(&loopback->answered);
    pthread_mutex_unlock(&loopback->lock);
    return respond(req, 200, "text/plain; charset=utf-8",
                   "You can close this tab and go back to the terminal.\n");
}

static const struct route routes[] = {
    {"GET", "/callback", guard_anyone, take_answer, NULL},
    {0},
};

void loopback_close(struct loopback *loopback)
{
    if (loopback->server)
        server_stop(loopback->server, clock_ms() + TRANSFER_MS);
    loopback->server = NULL;
    if (loopback->answer)
        explicit_bzero(loopback->answer, strlen(loopback->answer));
    free(loopback->answer);
    loopback->answer = NULL;
}

static void release(void *loopback)
{
    loopback_close(loopback);
}

const struct error *loopback_open(struct arena *arena, int port, struct secret state,
                                  struct loopback **out)
{
    struct loopback *loopback = ARENA_NEW(arena, struct loopback);
    struct listener listener = {
        .name = "sign-in",
        .address = text_format(arena, "127.0.0.1:%d", port),
        .threads = THREADS,
        .transfer_ms = TRANSFER_MS,
        .request_memory = MIB,
        .routes = routes,
        .app = loopback,
        .render_error = render_error,
        .quiet = true,
    };

    if (!loopback)
        return &error_no_memory;
    *loopback = (struct loopback){.arena = arena,
                                  .state = state,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .answered = PTHREAD_COND_INITIALIZER};
    TRY(server_start(arena, &listener, &loopback->server));
    *out = arena_own(arena, loopback, release);
    return *out ? NULL : &error_no_memory;
}

const char *loopback_redirect_uri(const struct loopback *loopback)
{
    return text_format(loopback->arena, "http://127.0.0.1:%d/callback",
                       server_port(loopback->server));
}

bool loopback_wait(struct loopback *loopback, int64_t deadline_ms, struct form *answer)
{
    bool is_answered;

    pthread_mutex_lock(&loopback->lock);
    while (!loopback->answer && clock_wait_until(&loopback->answered, &loopback->lock, deadline_ms))
        continue;
    is_answered =
        loopback->answer && !form_parse(loopback->arena, str_of(loopback->answer), answer);
    pthread_mutex_unlock(&loopback->lock);
    return is_answered;
}
