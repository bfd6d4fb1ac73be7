/* Makes one call of a running service fail. Only the programs of `make test-torture` hold this:
 * the linker sends each call of X to __wrap_X, if there is one. control.js is the other side. */
#pragma once

#include <stdbool.h>

/* Each kind is counted alone, so that a reconnection does not shift the numbers of the others. */
enum kind {
    KIND_SETUP, /* needed only on a new connection */
    KIND_CALL,
    KIND_ALLOCATION,
};

/* Counts a call, and says whether it is the one to fail. */
bool must_fail(enum kind kind, const char *name);

#define WRAP(type, name, parameters) \
    type __real_##name parameters;   \
    type __wrap_##name parameters;   \
    type __wrap_##name parameters

/* For a function that fails by doing nothing and returning `failure`. */
#define FAILS_WITH(failure, kind, type, name, parameters, arguments)         \
    WRAP(type, name, parameters)                                             \
    {                                                                        \
        return must_fail(kind, #name) ? (failure) : __real_##name arguments; \
    }
