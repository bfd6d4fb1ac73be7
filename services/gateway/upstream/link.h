/* A call's way to its upstream: with the caller's credential, in an era that the upstream speaks,
 * and if that is the legacy one, in the caller's own session. */
#pragma once

#include "common/mcp/client.h"
#include "common/service/service.h"
#include "services/gateway/tools/call.h"

/* It must stay where it is, since the server points back to it. */
struct link {
    struct mcp_server server;
    struct call *call;
    bool is_across_eras; /* so the upstream is told that the client can answer nothing */
    bool is_remembered;  /* the era or the session is from before this call, and may be over */
    bool has_last_credential;
    const struct error *own_failure; /* of the credential or the database, and not the upstream's */
};

const struct error *links_start(struct service *service, struct arena *arena,
                                struct gateway *gateway);

/* Without a credential, and with no era yet. */
struct mcp_server link_server(const struct gateway *gateway, const struct backend *backend);

/* Gives a call that nothing has prepared what a link needs: its bound headers and its credential.
 * call->tool may be anything of the backend's. */
const struct error *link_prepare(struct call *call) MUST_CHECK;

/* Adds the call's credential and headers. */
void link_init(struct call *call, struct link *out);

/* Settles the era, which is the client's own if the upstream speaks that, and any session. */
const struct error *link_connect(struct link *link, int64_t deadline_ms) MUST_CHECK;

/* Whether the upstream turned a request away, unread, because what was remembered is over. It may
 * ask the upstream. */
bool link_is_stale(const struct link *link, int status, const cJSON *rpc_error,
                   int64_t deadline_ms);
/* Forgets that, and connects anew. */
const struct error *link_reconnect(struct link *link, int64_t deadline_ms) MUST_CHECK;

/* What the model is told of any error from here or from common/mcp. `status` is the HTTP status,
 * and `may_have_acted` whether a write may have reached the upstream. */
const struct error *link_explain(const struct link *link, const struct error *error, int status,
                                 bool may_have_acted) NEVER_NULL;
