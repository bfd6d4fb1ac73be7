/* The kinds of error that have an exit code of their own. Any other exits with 1. */
#pragma once

#include "common/base/error.h"

enum {
    EXIT_USAGE = 2,
    EXIT_NO_ANSWER = 3,
    EXIT_NOT_SIGNED_IN = 4,
    EXIT_TOOL_FAILED = 5,
};

#define EXIT_CODES_HELP                                                               \
    "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 a server could not be reached,\n" \
    "4 a sign-in or key is missing or was refused, 5 the tool reported an error.\n"

extern const struct error error_usage;
extern const struct error error_no_answer;
extern const struct error error_not_signed_in;
extern const struct error error_tool_failed;

/* 0 for NULL. */
int exit_code_for(const struct error *error);

/* A constant with the same exit code, for saying an error again in another arena. */
const struct error *exit_kind_of(const struct error *error) NEVER_NULL;

/* Whether an HTTP status is how a proxy, or a service that is not ready, says so. */
bool status_means_no_answer(int status);
