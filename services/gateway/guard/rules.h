/* The config's rules, put to a verified caller. */
#pragma once

#include "common/config/rules_decide.h"
#include "common/service/service.h"
#include "services/gateway/tools/call.h"

const struct error *rules_start(struct service *service, struct arena *arena,
                                struct gateway *gateway);

/* For as long as these facts last, each profile is asked for once. For RULES_SHOW_OR_HIDE, one that
 * is refused for good is missing, and only an outage fails: a list has no way to show a link. */
const struct error *rules_facts_of(struct call *call, enum rule_question question,
                                   struct rule_facts *out) MUST_CHECK;

static inline struct ruled_tool rules_view_of(const struct tool *tool)
{
    return (struct ruled_tool){tool->backend, tool->traits, tool->entry};
}

/* A stage. */
const struct error *rules_check_call(struct call *call);
