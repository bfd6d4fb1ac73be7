#include "cli/roles.h"

#include <libpq-fe.h>

#include "common/base/env.h"
#include "common/store/db.h"

const struct role roles[] = {
    {"gateway", "TENANTGATE_GATEWAY_DATABASE_URL", "gateway", "gateway", "gateway"},
    {"token-broker", "TENANTGATE_BROKER_DATABASE_URL", "broker", "broker", "token-broker"},
    {"report-api", "REPORT_API_DATABASE_URL", "report_api", "reports", "report-api"},
    {"job-worker", "JOB_WORKER_DATABASE_URL", "job_worker", "reports", "report-api"},
    {0},
};

const struct error *database_url_read(struct arena *arena, const char *variable, const char **out)
{
    TRY(env_required(arena, variable, out));
    return db_check_url(arena, variable, *out);
}

const struct error *database_url_part(struct arena *arena, const char *variable,
                                      const char *keyword, const char **out)
{
    PQconninfoOption *settings;
    const char *url;

    TRY(database_url_read(arena, variable, &url));
    *out = NULL;
    settings = PQconninfoParse(url, NULL);
    for (const PQconninfoOption *setting = settings; setting && setting->keyword; setting++)
        if (text_equal(setting->keyword, keyword) && setting->val && *setting->val)
            *out = str_copy(arena, str_of(setting->val));
    PQconninfoFree(settings);
    if (!*out)
        return error_say(arena, &error_setup,
                         "%s has no %s; write it like postgres://user:password@host/dbname",
                         variable, keyword);
    return NULL;
}

bool database_answers(const char *url)
{
    return PQpingParams(LIST("dbname", "connect_timeout"), LIST(url, "5"), true) == PQPING_OK;
}
