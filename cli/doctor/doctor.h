/* `tenantgate doctor`. Each check reports its findings and returns, so none can stop another. */
#pragma once

#include "cli/probe.h"
#include "common/config/config.h"

#define DOCTOR_SECONDS 120
#define DOCTOR_CALL_MS 5000

enum verdict {
    VERDICT_OK,
    VERDICT_WARNING,
    VERDICT_FAILED,
    VERDICT_UNCHECKED, /* it cannot be judged from here */
    VERDICT_UNUSED,    /* an optional part that is not set up */
    VERDICT_COUNT,
};

struct doctor {
    struct arena *arena;
    const char *config_path;
    const char *via; /* see probe_open */
    bool prints_json;
    int64_t deadline_ms;
    struct documents documents;

    /* Read as for the lock, so it has no secrets, and any value that is unset here is NULL. */
    const struct config *config;      /* NULL after an error */
    const struct error *config_error; /* that error */
    const cJSON *lock;                /* NULL if it cannot be read */

    const char *check;
    int counts[VERDICT_COUNT];
};

void check_config(struct doctor *d);
void check_lock(struct doctor *d);
void check_keys(struct doctor *d);
void check_database(struct doctor *d);
void check_redis(struct doctor *d);
void check_services(struct doctor *d);
void check_discovery(struct doctor *d);
void check_credentials(struct doctor *d);
void check_backends(struct doctor *d);
void check_public(struct doctor *d);
void check_directories(struct doctor *d);

/* For check_config. */
void doctor_check_tenants(struct doctor *d);
/* For check_backends. */
void doctor_greet_upstream(struct doctor *d, const struct backend *backend);

/* Prints a finding. `fix` is NULL only if there is nothing to do. */
void report(struct doctor *d, enum verdict verdict, const char *subject, const char *detail,
            const char *fix);
void report_error(struct doctor *d, const char *subject, const struct error *error,
                  const char *fix);
void report_unset(struct doctor *d, const char *subject, const char *what);
void report_totals(const struct doctor *d);

/* Each of these returns false or NULL only after it has reported why. */

const char *doctor_variable(struct doctor *d, const char *subject, const char *name);
bool doctor_may_reach(struct doctor *d, const char *subject, const char *host);
bool doctor_may_fetch(struct doctor *d, const char *subject, const char *url);
/* Any status is an answer. `fix` is for when there is none. */
bool doctor_send(struct doctor *d, const char *subject, struct http_call call, const char *fix,
                 struct http_reply *out);

/* Whether the variable, or its _FILE form, is set. */
bool doctor_has_variable(const struct doctor *d, const char *name);

/* A secret of the config, by its path there. Missing if its reference leads nowhere. */
struct secret doctor_secret(const struct doctor *d, const char *const *path);

/* Whether a name is of the sort that only a cluster or a Compose network resolves. */
bool host_looks_internal(const char *host);
