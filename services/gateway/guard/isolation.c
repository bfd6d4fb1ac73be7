#include "services/gateway/guard/isolation.h"

#include <stdio.h>

#include "common/base/log.h"
#include "common/crypto/secret.h"
#include "common/metrics/metrics.h"
#include "services/gateway/guard/isolation_breaker.h"
#include "services/gateway/guard/isolation_places.h"
#include "services/gateway/guard/isolation_verdict.h"
#include "services/gateway/tools/failures.h"

#define MAX_FAILING_HOSTS 256 /* of a backend with host binds */
#define FIXED_HOSTS 2         /* of any other: its own, and its profile's */

static const struct error failure_full =
    ERROR_KIND(503, "BACKEND_BUSY",
               "The service has as many calls under way as it may" FAILURE_NOTHING_DONE
               ". Try again shortly.");
static const struct error failure_over_share = ERROR_KIND(
    429, "BACKEND_BUSY",
    "The service is busy, and this user or organization has its share of the calls under "
    "way" FAILURE_NOTHING_DONE ". Call again when one of them has ended.");

static struct metric calls_gauge =
    METRIC_GAUGE("tenantgate_backend_calls", "Calls under way at a backend.", "backend");
static struct metric cap_gauge = METRIC_GAUGE(
    "tenantgate_backend_calls_max", "Calls that a backend may now have under way.", "backend");
static struct metric open_gauge =
    METRIC_GAUGE("tenantgate_backend_circuits_open", "Hosts of a backend whose circuit is open.",
                 "backend", "scope");
static struct metric refusals =
    METRIC_COUNTER("tenantgate_backend_calls_refused_total", "Calls that were kept from a backend.",
                   "backend", "reason");

/* A host has one only from a fault until its next answer, so a healthy backend has none. */
struct circuit {
    char key[65]; /* the digest of its base URL */
    struct breaker breaker;
};

struct compartment {
    const struct backend *backend;
    struct places places;
    struct breaker_limits limits;
    struct circuit *circuits;
    size_t circuit_count, max_circuits;
};

struct isolation {
    pthread_mutex_t lock;
    struct place_pool pool;
    struct compartment *compartments; /* in the order of the config's backends */
    size_t count;
};

struct isolation_slip {
    struct compartment *compartment;
    struct place place;
    const char *circuit_key;
    bool was_rushed;
};

static void collect(void *context)
{
    struct isolation *isolation = context;
    int64_t now_ms = clock_ms();

    pthread_mutex_lock(&isolation->lock);
    for (size_t i = 0; i < isolation->count; i++) {
        const struct compartment *own = &isolation->compartments[i];
        const char *name = own->backend->name;
        int hosts[BREAKER_OPEN + 1] = {0};

        for (size_t j = 0; j < own->circuit_count; j++)
            hosts[breaker_state(&own->circuits[j].breaker, own->limits, now_ms)]++;
        metric_set(&calls_gauge, LIST(name), own->places.held);
        metric_set(&cap_gauge, LIST(name), places_cap(&own->places));
        metric_set(&open_gauge, LIST(name, "everyone"), hosts[BREAKER_OPEN]);
        metric_set(&open_gauge, LIST(name, "one_user"), hosts[BREAKER_OPEN_FOR_ONE]);
    }
    pthread_mutex_unlock(&isolation->lock);
}

static struct compartment compartment_for(struct arena *arena, const struct backend *backend,
                                          struct place_pool *pool)
{
    size_t max_circuits = backend->hosts ? MAX_FAILING_HOSTS : FIXED_HOSTS;

    if (backend->limits.concurrent_calls > pool->size)
        LOG(LOG_WARN, "concurrent_calls lets one backend starve the rest; raise THREADS_PUBLIC",
            LOG_TEXT("backend", backend->name), LOG_INT("threads_for_backends", pool->size));
    metric_declare_each(&refusals, backend->name,
                        LIST("overload", "full", "share", "circuit_open"));
    return (struct compartment){
        .backend = backend,
        .places = {.pool = pool, .fixed_cap = backend->limits.concurrent_calls},
        .limits = {backend->limits.breaker_failures,
                   (int64_t)backend->limits.breaker_seconds * 1000},
        .circuits = ARENA_ARRAY(arena, struct circuit, max_circuits),
        .max_circuits = max_circuits,
    };
}

const struct error *isolation_start(struct service *service, struct arena *arena,
                                    struct gateway *gateway)
{
    const struct backend *backends = gateway->config->backends;
    struct isolation *isolation = ARENA_NEW(arena, struct isolation);
    size_t count = 0;

    while (backends[count].name)
        count++;
    if (!isolation)
        return &error_no_memory;
    *isolation = (struct isolation){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .pool = place_pool_for(service_public_threads(service), count == 1),
        .compartments = ARENA_ARRAY(arena, struct compartment, count),
        .count = count,
    };
    for (size_t i = 0; isolation->compartments && i < count; i++)
        isolation->compartments[i] = compartment_for(arena, &backends[i], &isolation->pool);
    TRY(error_if_arena_failed(arena));
    gateway->isolation = isolation;
    return metrics_add_collector(arena, collect, isolation);
}

/* Only a backend with host binds pays for a digest. */
static const char *circuit_key(const struct call *call)
{
    const struct backend *backend = call->tool->backend;

    if (backend->hosts)
        return sha256_hex(call->arena, str_of(call->bound.base_url));
    return text_equal(call->bound.base_url, backend->url) ? "own" : "profile";
}

/* Its index, or circuit_count if the host has none. */
static size_t find_circuit(const struct compartment *own, const char *key)
{
    size_t i = 0;

    while (i < own->circuit_count && !text_equal(own->circuits[i].key, key))
        i++;
    return i;
}

/* If there is no room, the host that has gone longest without a fault starts afresh. */
static size_t add_circuit(struct compartment *own, const char *key)
{
    struct circuit *circuits = own->circuits;
    size_t at = 0;

    if (own->circuit_count < own->max_circuits)
        at = own->circuit_count++;
    else
        for (size_t i = 1; i < own->circuit_count; i++)
            if (circuits[i].breaker.last_fault_ms < circuits[at].breaker.last_fault_ms)
                at = i;
    circuits[at].breaker = (struct breaker){0};
    (void)snprintf(circuits[at].key, sizeof(circuits[at].key), "%s", key);
    return at;
}

/* The breaker is asked last, so that a call without a place uses up no probe. */
static enum place_answer enter(struct isolation_slip *slip, int64_t *wait_ms)
{
    struct compartment *own = slip->compartment;
    enum place_answer answer = places_ask(&own->places, &slip->place);
    size_t at = find_circuit(own, slip->circuit_key);

    *wait_ms = 0;
    if (answer != PLACE_FREE)
        return answer;
    if (at < own->circuit_count)
        *wait_ms = breaker_admit(&own->circuits[at].breaker, own->limits, slip->place.user.key,
                                 clock_ms());
    if (!*wait_ms)
        places_take(&own->places, &slip->place);
    return answer;
}

static const struct error *refuse(struct call *call, const char *reason, int64_t wait_ms,
                                  const struct error *failure)
{
    metric_add(&refusals, LIST(call->tool->backend->name, reason), 1);
    call->retry_after_seconds = wait_ms ? (wait_ms + 999) / 1000 : 1;
    return error_because(call->arena, failure, "isolation: %s", reason);
}

const struct error *isolation_admit(struct call *call)
{
    struct isolation *isolation = gateway_of(call->req)->isolation;
    const struct backend *backend = call->tool->backend;
    struct isolation_slip *slip = ARENA_NEW(call->arena, struct isolation_slip);
    enum place_answer answer;
    int64_t wait_ms;

    if (!slip)
        return &error_no_memory;
    *slip = (struct isolation_slip){
        .compartment = &isolation->compartments[backend - config_of(call->req)->backends],
        .place.user.key = call->caller->user_id,
        .place.host.key = backend->hosts ? call->bound.base_url : NULL,
        .circuit_key = circuit_key(call),
        .was_rushed = verdict_is_rushed(call),
    };
    pthread_mutex_lock(&isolation->lock);
    answer = enter(slip, &wait_ms);
    pthread_mutex_unlock(&isolation->lock);
    /* Without a cap of its own, the backend has met the replica's, and another may have room. */
    if (answer == PLACE_NONE_LEFT && !backend->limits.concurrent_calls)
        return refuse(call, "overload", 0, &failure_overloaded);
    if (answer == PLACE_NONE_LEFT)
        return refuse(call, "full", 0, &failure_full);
    if (answer == PLACE_OVER_SHARE)
        return refuse(call, "share", 0, &failure_over_share);
    if (wait_ms)
        return refuse(call, "circuit_open", wait_ms,
                      error_say(call->arena, &failure_backend_unavailable,
                                "The service keeps failing, so the call was not "
                                "sent" FAILURE_NOTHING_DONE ". Try again shortly."));
    call->isolation = slip;
    return NULL;
}

bool isolation_take_thread(struct isolation *isolation)
{
    bool has_room;

    pthread_mutex_lock(&isolation->lock);
    has_room = isolation->pool.held < isolation->pool.size;
    isolation->pool.held += has_room;
    pthread_mutex_unlock(&isolation->lock);
    return has_room;
}

void isolation_give_thread(struct isolation *isolation)
{
    pthread_mutex_lock(&isolation->lock);
    isolation->pool.held--;
    pthread_mutex_unlock(&isolation->lock);
}

/* Returns what there is to log, if anything. */
static const char *tell_breaker(const struct isolation_slip *slip, enum verdict verdict)
{
    static const char *const news[] = {
        [BREAKER_CLOSED] = "circuit closed",
        [BREAKER_OPEN_FOR_ONE] = "circuit opened for one user",
        [BREAKER_OPEN] = "circuit opened",
    };
    struct compartment *own = slip->compartment;
    size_t at = find_circuit(own, slip->circuit_key);
    bool is_healthy = at == own->circuit_count;
    enum breaker_state before;
    enum breaker_state after = BREAKER_CLOSED;
    int64_t now_ms;

    if (verdict == VERDICT_NONE || !own->limits.faults || (is_healthy && verdict != VERDICT_FAULT))
        return NULL;
    if (is_healthy)
        at = add_circuit(own, slip->circuit_key);
    now_ms = clock_ms();
    before = breaker_state(&own->circuits[at].breaker, own->limits, now_ms);
    if (verdict == VERDICT_FAULT) {
        breaker_note_fault(&own->circuits[at].breaker, own->limits, slip->place.user.key, now_ms);
        after = breaker_state(&own->circuits[at].breaker, own->limits, now_ms);
    } else {
        own->circuits[at] = own->circuits[--own->circuit_count];
    }
    return after == before ? NULL : news[after];
}

void isolation_leave(struct call *call, const struct error *error)
{
    struct isolation *isolation = gateway_of(call->req)->isolation;
    struct isolation_slip *slip = call->isolation;
    enum verdict verdict;
    const char *news;

    if (!slip)
        return;
    call->isolation = NULL;
    verdict = verdict_on(call, error, slip->was_rushed);
    pthread_mutex_lock(&isolation->lock);
    places_give_back(&slip->compartment->places, &slip->place);
    news = tell_breaker(slip, verdict);
    pthread_mutex_unlock(&isolation->lock);
    if (news)
        LOG(verdict == VERDICT_FAULT ? LOG_WARN : LOG_INFO, news,
            LOG_TEXT("backend", call->tool->backend->name), LOG_TEXT("url", slip->place.host.key));
}
