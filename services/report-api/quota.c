#include "services/report-api/quota.h"

#include <inttypes.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/moment.h"

const struct error error_quota_exceeded =
    ERROR_KIND(429, "QUOTA_EXCEEDED", "The workspace has used its monthly quota of reports.");

static int64_t start_of_next_month(void)
{
    time_t now = (time_t)clock_unix();
    struct tm today = {0};

    (void)gmtime_r(&now, &today);
    return timegm(&(struct tm){.tm_year = today.tm_year, .tm_mon = today.tm_mon + 1, .tm_mday = 1});
}

const struct error *quota_refusal(const struct workspace *workspace)
{
    struct arena *arena = workspace->tenant.db.arena;

    return error_say(arena, &error_quota_exceeded,
                     "The workspace has used this month's quota of %" PRId64 " on its %s plan. "
                     "No report can start until %s, unless the plan is changed.",
                     workspace->monthly_quota, workspace->plan,
                     moment_print(arena, start_of_next_month() * 1000000));
}

int64_t quota_seconds_to_reset(void)
{
    return start_of_next_month() - clock_unix();
}
