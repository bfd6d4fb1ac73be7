#include "services/gateway/mcp/logging.h"

static const char *const levels[] = {"debug",    "info",  "notice",    "warning", "error",
                                     "critical", "alert", "emergency", NULL};

const struct error *mcp_set_log_level(struct mcp_message *m)
{
    (void)m;
    return &mcp_method_not_found;
}

const char *logging_level(const struct mcp_message *m)
{
    const char *asked = json_get_text(json_get(m->params, "_meta"), MCP_META("logLevel"));

    if (m->is_modern)
        return list_contains(levels, asked) ? asked : NULL;
    return levels[0];
}

bool logging_admits(const char *lowest, const char *level)
{
    for (const char *const *from = levels; *from; from++)
        if (text_equal(*from, lowest))
            return list_contains(from, level);
    return false;
}
