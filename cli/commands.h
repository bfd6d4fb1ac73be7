/* A command is a row of a table, from which main.c gets its usage and checks its arguments. */
#pragma once

#include "cli/exits.h"

#define MAX_OPERANDS 3
#define MAX_FLAGS 16

/* What a flag's value becomes in a request to an admin API. */
enum flag_kind {
    FLAG_LOCAL, /* nothing: the command reads it */
    FLAG_TEXT,
    FLAG_TEXT_OR_NONE,
    FLAG_NUMBER, /* or none */
    FLAG_LIST,
    FLAG_TRUE,
    FLAG_NULL,
    FLAG_QUERY, /* text, in the query and not the body */
};

struct flag {
    const char *name;
    const char *value; /* for the usage line; NULL if it takes none */
    const char *needs; /* "a file" */
    enum flag_kind kind;
    const char *field;
};

struct options;

/* A table of these ends with {0}. */
struct command {
    const char *name; /* one word, or two */
    const struct error *(*run)(struct arena *arena, const struct options *options);
    const char *operands[MAX_OPERANDS + 1];
    struct flag flags[MAX_FLAGS + 1];
    const char *summary;
    const char *details;
    const struct admin_route *route; /* for admin_run */
};

struct options {
    const struct command *command;
    const char *operands[MAX_OPERANDS];
    const char *values[MAX_FLAGS];
};

/* The flag's value, "" if it takes none, or NULL if it was not given. */
const char *option(const struct options *options, const char *flag);

extern const struct command audit_commands[];
extern const struct command client_commands[];
extern const struct command doctor_commands[];
extern const struct command egress_commands[];
extern const struct command explain_commands[];
extern const struct command gateway_commands[];
extern const struct command init_commands[];
extern const struct command keys_commands[];
extern const struct command lock_commands[];
extern const struct command lock_key_commands[];
extern const struct command migrate_commands[];
extern const struct command probe_commands[];
extern const struct command report_commands[];
