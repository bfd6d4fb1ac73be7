/* One check of an upstream against the lock, with whoever's credential. */
#pragma once

#include "services/gateway/upstream/quarantine.h"

/* The limit of a check's arena: the lists may be 16 MiB, and buffers grow by doubling. */
#define CHECK_MEMORY (384 * MIB)
/* How long it is believed that something is missing. */
#define CHECK_MISSING_MS 30000

struct checked {
    const struct gateway *gateway;
    const struct backend *backend;
    struct pins pins;
    struct quarantine *quarantine;
};

struct check {
    uint64_t releases; /* when it began */
    struct mcp_survey survey;
    struct comparison comparison;
};

const struct error *check_init(struct quarantines *quarantines, struct arena *arena,
                               const struct gateway *gateway, const struct backend *backend,
                               struct checked *out) MUST_CHECK;

/* Quarantines what has changed, even if the survey then fails. After a failure only `releases` and
 * the survey's status hold. It is error_http_too_large if the lists take over `max_bytes`. */
const struct error *check_run(const struct checked *upstream, struct mcp_server server,
                              struct arena *arena, size_t max_bytes, int64_t deadline_ms,
                              struct check *out) MUST_CHECK;

/* Whether nothing has been released since a check began. If something has, another check is due. */
bool check_still_counts(const struct checked *upstream, uint64_t releases);

void check_count(const struct checked *upstream, bool is_ok);
