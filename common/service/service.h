/* The life of a service process: start-up, listeners, background threads, probes, and the drain
 * after SIGTERM. */
#pragma once

#include "common/http/server.h"
#include "common/store/db.h"

#define SERVICE_OPS_ADDRESS "0.0.0.0:9090"

struct service;

/* Builds the service's state in `arena`, which lasts until exit, and asks for listeners and
 * threads. They start once it has returned. It must not wait for another service or a store. */
typedef const struct error *service_setup(struct service *service, struct arena *arena);

/* Returns the exit status. */
int service_main(const char *name, service_setup *setup, int argc, char **argv);

/* Fills in the address, threads and timeouts from LISTEN_PUBLIC and THREADS_PUBLIC (or their
 * INTERNAL forms), and defaults for what `listener` leaves zero. */
const struct error *service_listen_public(struct service *service,
                                          struct listener listener) MUST_CHECK;
const struct error *service_listen_internal(struct service *service,
                                            struct listener listener) MUST_CHECK;

/* How many threads the public listener will have, once it has been asked for. */
int service_public_threads(const struct service *service);

/* A thread that calls `step` again and again, each time with a fresh arena. A failure is logged
 * once, and so is the recovery. */
struct task {
    const char *name;
    const struct error *(*step)(void *context, struct arena *arena);
    void *context;
    int interval_ms;    /* the pause between steps; a failed step is followed by one of its own */
    size_t memory;      /* the limit of each arena; 0 for the default */
    bool gates_ready;   /* the service is unready until a step succeeds */
    bool until_success; /* and then the task ends */
};

const struct error *service_run_task(struct service *service, struct task task) MUST_CHECK;

/* Keeps the service unready until its schema is there. Once ready it stays so: a database that
 * blinks must not take every replica out at once. */
const struct error *service_await_schema(struct service *service, struct db_pool *pool,
                                         const char *schema, int version) MUST_CHECK;

/* True from SIGTERM on. Anything that waits should then stop waiting. */
bool service_is_draining(void);
