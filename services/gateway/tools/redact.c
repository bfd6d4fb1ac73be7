#include "services/gateway/tools/redact.h"

#include "common/text/sanitize.h"
#include "services/gateway/guard/marks.h"

const char *redact_credential(struct call *call, const char *json)
{
    const char *redacted = sanitize_echoes(call->arena, json, call->credential.token);

    if (redacted != json)
        mark(call, "cleaning", "token_redacted", NULL);
    return redacted;
}
