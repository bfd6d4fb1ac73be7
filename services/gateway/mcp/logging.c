#include "services/gateway/mcp/logging.h"

#include "services/gateway/mcp/signals.h"
#include "services/gateway/mcp/wishes.h"
#include "services/gateway/streams/offers.h"
#include "services/gateway/upstream/errand.h"

static const char *const levels[] = {"debug",    "info",  "notice",    "warning", "error",
                                     "critical", "alert", "emergency", NULL};

static const struct error *tell_level(struct errand *errand)
{
    return errand_tell_legacy(&errand->call, "logging/setLevel",
                              json_pick(errand->req.arena, errand->message.params, LIST("level")));
}

/* Messages are filtered here in any case, but an upstream may send fewer until it is told. */
const struct error *mcp_set_log_level(struct mcp_message *m)
{
    const char *level = json_get_text(m->params, "level");
    struct arena *arena = m->req->arena;

    if (!offers_of(gateway_of(m->req), m->caller->endpoint).logging)
        return &mcp_method_not_found;
    if (!list_contains(levels, level))
        return error_say(arena, &mcp_invalid_params, "The level must be one of: %s.",
                         list_join(arena, levels, ", "));
    TRY(signals_admit(m));
    TRY(wishes_set_level(m, level));
    errands_run(m, offers_logging, tell_level);
    m->result = json_new_object(arena);
    return NULL;
}

const char *logging_legacy_level(const char *chosen)
{
    return chosen ? chosen : levels[0];
}

const char *logging_level(const struct mcp_message *m)
{
    const char *asked = json_get_text(json_get(m->params, "_meta"), MCP_META("logLevel"));
    struct wishes wishes;

    if (m->is_modern)
        return list_contains(levels, asked) ? asked : NULL;
    return wishes_read(m, &wishes) ? NULL : logging_legacy_level(wishes.log_level);
}

bool logging_admits(const char *lowest, const char *level)
{
    for (const char *const *from = levels; *from; from++)
        if (text_equal(*from, lowest))
            return list_contains(from, level);
    return false;
}
