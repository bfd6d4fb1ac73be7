/* What a connection keeps of its sign-in for the rules. It has to fit in the session's cookie.
 *
 *     a value                 the claim as it came
 *     null                    the sign-in had no such claim
 *     {"has": [], "lacks": []}  a list too long to keep, as answers to what the rules ask of it
 *     {}                      some other value that is too large
 *     no member               nothing is known: it was not verified, or the rule is newer
 *
 * So what was lost on the way is never taken for something that the user does not have. */
#pragma once

#include "common/config/rules.h"

/* Adds to `kept` the claims that rules name on the source's endpoints. */
void rules_keep_claims(struct arena *arena, const struct config *config,
                       const struct user_source *source, const cJSON *claims, cJSON *kept);
