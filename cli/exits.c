#include "cli/exits.h"

#include <stdlib.h>

const struct error error_usage = ERROR_KIND(400, "usage", "wrong usage");
const struct error error_no_answer = ERROR_KIND(503, "no_answer", "no answer");
const struct error error_not_signed_in = ERROR_KIND(401, "not_signed_in", "not signed in");
const struct error error_tool_failed = ERROR_KIND(200, "tool_failed", "the tool reported an error");

static const struct outcome {
    const struct error *kind;
    int code;
} outcomes[] = {
    {&error_usage, EXIT_USAGE},
    {&error_no_answer, EXIT_NO_ANSWER},
    {&error_not_signed_in, EXIT_NOT_SIGNED_IN},
    {&error_tool_failed, EXIT_TOOL_FAILED},
    {&error_setup, EXIT_FAILURE},
};

static const struct outcome *outcome_of(const struct error *error)
{
    const struct outcome *outcome = outcomes;

    while (outcome->code != EXIT_FAILURE && !error_is(error, outcome->kind))
        outcome++;
    return outcome;
}

int exit_code_for(const struct error *error)
{
    return error ? outcome_of(error)->code : EXIT_SUCCESS;
}

const struct error *exit_kind_of(const struct error *error)
{
    return outcome_of(error)->kind;
}

bool status_means_no_answer(int status)
{
    return status == 502 || status == 503 || status == 504;
}
