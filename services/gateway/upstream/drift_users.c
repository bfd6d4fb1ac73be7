#include "services/gateway/upstream/drift_users.h"

#include "common/base/pool.h"
#include "services/gateway/guard/recheck.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/upstream/link.h"

#define SMALL_CHECK_BYTES MIB /* which takes no more memory than a call's reply */
#define MAX_LARGE_AT_ONCE 2   /* of an upstream's other checks, since each may take CHECK_MEMORY */
#define FLIGHT_MEMORY MIB
#define KEY_MEMORY (64 * KIB)

/* A check under way. The last call to leave it frees its arena. */
struct flight {
    struct flight *next;
    struct arena *arena;
    const char *key;
    int calls;
    bool is_outdated; /* a notice has come since it began */
    bool has_ended;
    const char *result;          /* both are NULL if the failure was the leading call's own */
    const struct error *failure; /* in the arena */
};

struct user_checks {
    const struct checked *upstream;
    struct cache *results;
    struct pool *turns;
    pthread_mutex_t lock; /* for flights, and so that no result is stored after its notice */
    pthread_cond_t ended;
    struct flight *flights;
};

/* As text, its members are joined by spaces. */
struct result {
    int64_t checked_ms;
    int64_t releases;
    struct str connection_id;
    struct str listed; /* '1' or '0' for each pinned item */
};

struct user_checks *user_checks_new(struct arena *arena, const struct checked *upstream,
                                    struct cache *results)
{
    struct user_checks *checks = ARENA_NEW(arena, struct user_checks);

    if (checks)
        *checks = (struct user_checks){
            .upstream = upstream,
            .results = results,
            .turns = pool_new(arena, MAX_LARGE_AT_ONCE, 0, NULL),
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .ended = PTHREAD_COND_INITIALIZER,
        };
    return checks && checks->turns ? checks : NULL;
}

static const char *key_for(const struct user_checks *checks, struct arena *arena,
                           const struct caller *caller)
{
    return list_key(arena, LIST(checks->upstream->backend->name, caller->user_id,
                                caller->tenant_kind, caller->tenant));
}

static bool parse_result(const char *text, struct result *out)
{
    out->listed = str_of(text);
    if (!str_to_int(str_cut(&out->listed, ' '), INT64_MAX, &out->checked_ms) ||
        !str_to_int(str_cut(&out->listed, ' '), INT64_MAX, &out->releases))
        return false;
    out->connection_id = str_cut(&out->listed, ' ');
    return true;
}

static bool lists(const struct result *result, size_t index)
{
    return index < result->listed.len && result->listed.data[index] == '1';
}

/* A user who lacks something may be given it, or have it with another connection's scopes. */
static bool is_current(const struct user_checks *checks, const struct call *call,
                       const struct result *result, size_t index)
{
    if (!check_still_counts(checks->upstream, (uint64_t)result->releases))
        return false;
    return lists(result, index) || (str_is(result->connection_id, call->caller->connection_id) &&
                                    clock_ms() - result->checked_ms < CHECK_MISSING_MS);
}

/* An upstream that turns this user away is not failing, and trying again would not help. */
static const struct error *explain(const struct user_checks *checks, const struct link *link,
                                   const struct error *error, int status)
{
    struct arena *arena = link->call->arena;
    const struct error *failure = link_explain(link, error, status, false);

    link->call->reply.status = status;
    if (link->own_failure || status == 401 || status == 402 || status == 403)
        return failure;
    check_count(checks->upstream, false);
    return failure_is_retryable(failure) && !error_is(failure, &error_no_memory)
               ? failure
               : error_wrap(arena, &failure_backend_unavailable, error);
}

static const struct error *spell_result(const struct checked *upstream, const struct call *call,
                                        const struct check *check, const char **result)
{
    struct buf text = buf_new(call->arena);

    check_count(upstream, true);
    buf_format(&text, "%lld %llu %s ", (long long)clock_ms(), (unsigned long long)check->releases,
               call->caller->connection_id);
    for (size_t i = 0; i < upstream->pins.count; i++)
        buf_add_str(&text, str_of(check->comparison.found[i] ? "1" : "0"));
    *result = buf_text(&text);
    return error_if_arena_failed(call->arena);
}

/* Leaves *result NULL, with no error, if the lists take over `max_bytes` and may take more. */
static const struct error *survey_within(const struct user_checks *checks, struct link *link,
                                         size_t max_bytes, int64_t deadline_ms, const char **result)
{
    struct arena *scratch = arena_new(CHECK_MEMORY);
    const struct error *error;
    struct check check;

    *result = NULL;
    if (!scratch)
        return &error_no_memory;
    error = check_run(checks->upstream, link->server, scratch, max_bytes, deadline_ms, &check);
    if (!error)
        error = spell_result(checks->upstream, link->call, &check, result);
    else if (error_is(error, &error_http_too_large) && max_bytes < MCP_MAX_LIST_BYTES)
        error = NULL;
    else
        error = explain(checks, link, error, check.survey.last.status);
    arena_free(scratch);
    return error;
}

/* Only large lists take turns, so that users whose lists are slow keep nobody else waiting. */
static const struct error *survey(const struct user_checks *checks, struct link *link,
                                  int64_t deadline_ms, const char **result)
{
    const struct error *error = survey_within(checks, link, SMALL_CHECK_BYTES, deadline_ms, result);
    void *nothing;

    if (error || *result)
        return error;
    if (!pool_take(checks->turns, deadline_ms, &nothing))
        return error_because(link->call->arena, &failure_backend_timeout,
                             "other users' checks of the upstream took all the time");
    error = survey_within(checks, link, MCP_MAX_LIST_BYTES, deadline_ms, result);
    pool_give(checks->turns, NULL);
    return error;
}

/* From here on, each function expects the lock, and those that wait let go of it meanwhile. */

static struct flight **find_flight(struct user_checks *checks, const char *key)
{
    struct flight **place = &checks->flights;

    while (*place && !text_equal((*place)->key, key))
        place = &(*place)->next;
    return place;
}

static struct flight *flight_new(const char *key)
{
    struct arena *arena = arena_new(FLIGHT_MEMORY);
    struct flight *flight = arena ? ARENA_NEW(arena, struct flight) : NULL;

    if (flight)
        *flight = (struct flight){.arena = arena, .key = str_copy(arena, str_of(key)), .calls = 1};
    if (flight && !arena_failed(arena))
        return flight;
    arena_free(arena);
    return NULL;
}

static void leave(struct flight *flight)
{
    if (!--flight->calls)
        arena_free(flight->arena);
}

static const struct error *copy_failure(struct arena *arena, const struct error *failure)
{
    return error_because(arena, failure->kind ? failure->kind : failure, "%s",
                         str_of(failure->cause).data);
}

static const struct error *lead(struct user_checks *checks, struct call *call, const char *key,
                                int64_t deadline_ms, const char **result)
{
    int64_t ttl_ms = (int64_t)checks->upstream->backend->upstream->recheck_seconds * 1000;
    struct flight *flight = flight_new(key);
    const struct error *error;
    struct link link;

    if (!flight)
        return &error_no_memory;
    *find_flight(checks, key) = flight;
    pthread_mutex_unlock(&checks->lock);
    link_init(call, &link);
    error = survey(checks, &link, deadline_ms, result);
    pthread_mutex_lock(&checks->lock);

    if (!error)
        flight->result = str_copy(flight->arena, str_of(*result));
    else if (!link.own_failure && !error_is(error, &error_no_memory))
        flight->failure = copy_failure(flight->arena, error);
    if (!error && !flight->is_outdated)
        cache_put(checks->results, call->arena, cache_ticket(checks->results),
                  (struct cache_entry){.key = key, .value = *result, .ttl_ms = ttl_ms});
    flight->has_ended = true;
    *find_flight(checks, key) = flight->next;
    pthread_cond_broadcast(&checks->ended);
    leave(flight);
    return error;
}

/* Leaves *result NULL if the flight says nothing for this call, which came after a notice. */
static const struct error *join(struct user_checks *checks, struct call *call,
                                struct flight *flight, int64_t deadline_ms, const char **result)
{
    bool is_of_use = !flight->is_outdated;
    const struct error *error = NULL;

    flight->calls++;
    while (!flight->has_ended && clock_wait_until(&checks->ended, &checks->lock, deadline_ms))
        continue;
    if (!flight->has_ended)
        error = error_because(call->arena, &failure_backend_timeout, "a check did not end in time");
    else if (flight->failure)
        error = copy_failure(call->arena, flight->failure);
    *result = is_of_use && flight->result ? str_copy(call->arena, str_of(flight->result)) : NULL;
    leave(flight);
    return error;
}

static const struct error *obtain(struct user_checks *checks, struct call *call, size_t index,
                                  struct result *out, bool *has_waited)
{
    int64_t deadline_ms =
        clock_ms() + call_time_for(call, checks->upstream->backend->limits.seconds * 1000);
    const char *key = key_for(checks, call->arena, call->caller);
    const char *text = cache_get(checks->results, call->arena, key);

    while (!parse_result(text, out) || !is_current(checks, call, out, index)) {
        struct flight *flight = *find_flight(checks, key);

        TRY(error_if_arena_failed(call->arena));
        *has_waited = true;
        TRY(flight ? join(checks, call, flight, deadline_ms, &text)
                   : lead(checks, call, key, deadline_ms, &text));
        if (!text)
            text = cache_get(checks->results, call->arena, key);
    }
    return NULL;
}

const struct error *user_checks_admit(struct user_checks *checks, struct call *call,
                                      const struct pinned *item)
{
    size_t index = (size_t)(item - checks->upstream->pins.items);
    bool has_waited = false;
    const struct error *error;
    struct result result;

    pthread_mutex_lock(&checks->lock);
    error = obtain(checks, call, index, &result, &has_waited);
    pthread_mutex_unlock(&checks->lock);
    TRY(error);
    if (!lists(&result, index))
        return error_say(call->arena, &failure_not_offered,
                         "The service does not offer this to the user" FAILURE_NOTHING_DONE
                         ". Their account there may lack the permission.");
    /* A switch may have been set in that time. */
    return has_waited ? recheck_before_sending(call) : NULL;
}

void user_checks_notice(struct user_checks *checks, const struct caller *caller)
{
    struct arena *arena = arena_new(KEY_MEMORY);
    const char *key = arena ? key_for(checks, arena, caller) : "";
    struct flight *flight;

    pthread_mutex_lock(&checks->lock);
    flight = *find_flight(checks, key);
    if (flight)
        flight->is_outdated = true;
    cache_remove(checks->results, key);
    pthread_mutex_unlock(&checks->lock);
    arena_free(arena);
}
