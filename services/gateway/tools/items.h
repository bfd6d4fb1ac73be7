/* Prompts and resources. In the catalog each is a read-only tool of another kind, named
 * prompt:<name> or resource:<name>, and a request for one passes the same pipeline. */
#pragma once

#include "services/gateway/tools/call.h"

struct found_resource {
    const struct tool *tool; /* NULL if there is none, or it is hidden from the caller */
    const char *own_uri;     /* as the upstream knows it */
};

/* What a client's URI stands for: a locked resource, a template that it matches, or the rest of a
 * backend whose every resource is exposed. Fails only as visibility_list() does. */
const struct error *items_find_resource(struct call *call, const char *uri,
                                        struct found_resource *out) MUST_CHECK;

/* Passes a subscription through every guard of a read, and audits it, but sends nothing. The call
 * is a fresh one from bare_call_for(). Afterwards it has its tool, item.own_uri, headers and
 * credential, and is ready for link_init(). An unknown URI gives mcp_unknown_resource; another
 * refusal is either returned or in call->failure, as with pipeline_run(). mcp/item_call.h words
 * both for the client. */
const struct error *items_admit_subscription(struct call *call, const char *uri) MUST_CHECK;

/* Makes the call one for the item that the client knows by `key`. */
void items_aim(struct call *call, enum call_purpose purpose, enum mcp_kind kind, const char *key);

/* Stages. */
const struct error *items_find(struct call *call);
/* Once a hook has replaced the arguments: a new URI must still belong to the same entry. */
const struct error *items_follow_arguments(struct call *call);
const struct error *items_check_completion(struct call *call);
/* Gives an empty list where the upstream has no completions, or may not be asked for them. */
const struct error *items_complete_alone(struct call *call);

/* The params of the request to the upstream, which for a tool are as for a prompt. */
cJSON *items_upstream_params(const struct call *call);
