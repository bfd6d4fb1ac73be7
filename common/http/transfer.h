/* One request on a libcurl handle, whoever drives it. Internal to common/http. */
#pragma once

#include <curl/curl.h>

#include "common/base/buf.h"
#include "common/crypto/trust.h"
#include "common/http/client.h"

struct http_client {
    struct pool *handles; /* each keeps its connections open */
    struct pool *drivers; /* the same for streams */
    struct trust trust;
    bool guarded;
    bool https_only;
    struct networks also_allowed;
};

struct transfer {
    const struct http_client *client;
    const struct http_call *call;
    CURL *handle;
    struct curl_slist *headers;
    struct buf body;
    size_t received;
    const struct error *no_room;
    int sends;
    bool overflowed;
    bool vetoed;
};

/* The call must outlive the transfer. */
const struct error *transfer_init(const struct http_client *client, struct arena *arena,
                                  const struct http_call *call, struct transfer *out) MUST_CHECK;

/* Sets all but the limit on the whole time. The transfer has a slot of `pool`. */
bool transfer_prepare(struct transfer *transfer, CURL *handle, struct pool *pool) MUST_CHECK;

/* The header's lines, joined, or NULL. */
const char *transfer_header(const struct transfer *transfer, CURL *handle, const char *name);
void transfer_read_reply(const struct transfer *transfer, CURL *handle, struct http_reply *out);

/* NULL for CURLE_OK. */
const struct error *transfer_explain(const struct transfer *transfer, CURLcode code) MUST_CHECK;
