/* An event in the form in which it is kept: bounded, and such that Postgres cannot refuse it. */
#pragma once

#include "common/crypto/hmac.h"
#include "services/gateway/audit/audit.h"

/* A call that was recorded as about to be sent, and whose outcome has not followed. */
#define AUDIT_UNKNOWN "unknown"

struct audit_stamp {
    char id[37];
    int64_t time_us;
};

struct audit_style {
    const char *arguments; /* the setting */
    struct hmac *digest_key;
};

struct audit_record {
    const char *row;  /* a JSON object of the table's columns */
    const char *line; /* for standard output, with its newline */
};

struct audit_stamp audit_stamp_new(struct arena *arena);

/* No event from that time on has a lower id. */
const char *audit_first_id_at(struct arena *arena, int64_t time_us);

/* The request and trace ids are this thread's. Check the arena afterwards. */
struct audit_record audit_record_of(struct arena *arena, struct audit_style style,
                                    const struct audit_stamp *stamp,
                                    const struct audit_event *event);

/* A name as events hold it, for filters. NULL if it is missing or empty. */
const char *audit_name(struct arena *arena, const char *text);
