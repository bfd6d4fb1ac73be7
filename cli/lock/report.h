/* What `tenantgate lock` says, as data and as text. docs/lock.md describes both. */
#pragma once

#include "cli/lock.h"

cJSON *lock_report(const struct config *config, const struct lock *lock,
                   const struct lock_comparison *comparison);

/* Skips and warnings go to standard error. Unless `shows_all`, long lists are cut and say so. */
void lock_report_print(struct arena *arena, const cJSON *report, bool shows_all);

/* The part of that which says what the scan has blocked. `findings` may be NULL. */
void lock_report_print_blocked(struct arena *arena, const cJSON *findings);
