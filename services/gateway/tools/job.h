/* How to follow the job that a tool starts, as the lock says, and how to read its replies. */
#pragma once

#include "common/json/json.h"

struct tool;

enum job_state {
    JOB_WORKING,
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_CANCELLED,
};

/* The tools that go with the starting one. */
enum job_role {
    JOB_STATUS,
    JOB_RESULT,
    JOB_CANCEL,
    JOB_ROLE_COUNT,
};

struct job_companion {
    const struct tool *tool; /* only JOB_CANCEL's may be NULL */
    const char *id_argument;
    const cJSON *carried; /* the names of the arguments that come from the starting call */
};

struct job {
    struct job_companion companions[JOB_ROLE_COUNT];
    const char *id_field; /* these are dotted paths, and the last two may be NULL */
    const char *state_field;
    const char *message_field;
    const char *progress_field;
    const cJSON *states;
    int64_t poll_seconds;
    int64_t keep_seconds;
};

/* As the lock, the database and MCP all spell them. Any other name is JOB_WORKING. */
const char *job_state_name(enum job_state state);
enum job_state job_state_named(const char *name);

/* From the starting tool's reply: a string or a number, or NULL if it has neither. */
const cJSON *job_read_id(const struct job *job, struct arena *arena, const cJSON *reply);

/* From the status tool's reply. The message is for people, and NULL if there is none. */
enum job_state job_read_state(const struct job *job, struct arena *arena, const cJSON *reply);
const char *job_read_message(const struct job *job, struct arena *arena, const cJSON *reply);

/* What the companions need of the starting call's arguments. */
const cJSON *job_carried_arguments(struct arena *arena, const struct tool *starter,
                                   const cJSON *arguments);

/* The arguments with which to call a companion. */
const cJSON *job_arguments(const struct job_companion *companion, struct arena *arena,
                           const cJSON *id, const cJSON *carried);
