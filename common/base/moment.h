/* Points in time, as people and their programs write them:
 *
 *     2026-03-05T14:30:00.250+01:00   2026-03-05 14:30   2026/03/05   20260305T143000Z
 *     5 Mar 2026, 2:30 PM             Thu, 05 Mar 2026 14:30:00 GMT   March 5th, 2026
 *     05.03.2026   25/03/2026         Thu Mar  5 14:30:00 UTC 2026    1772721000   1772721000250
 *
 * A time with no zone is in UTC. Nothing is guessed: what has two readings is refused. */
#pragma once

#include "common/base/error.h"
#include "common/base/str.h"

/* How to read 03/05/2026, and any date with a two-digit year. */
enum date_order {
    DATE_ORDER_UNKNOWN,
    DATE_ORDER_DAY_FIRST,
    DATE_ORDER_MONTH_FIRST,
};

/* Each message follows the text that was refused. */
extern const struct error error_bad_moment;
extern const struct error error_ambiguous_date;

/* Gives microseconds since 1970, for the years from then to 2099. */
const struct error *moment_parse(const char *text, enum date_order order, int64_t *us) MUST_CHECK;

/* RFC 3339 in UTC, with a fraction only if there is one. */
const char *moment_print(struct arena *arena, int64_t us);
/* Without a fraction or a zone, and good until this thread prints another. */
struct str moment_print_second(int64_t seconds);

/* Exactly YYYY-MM-DD, and a day that exists. */
bool moment_is_plain_date(const char *text);
