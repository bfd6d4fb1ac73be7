/* Which of an endpoint's tools and items a caller may know of. One is hidden if it writes and the
 * connection may only read, if a rule hides it, or if an access hook withholds it. */
#pragma once

#include "services/gateway/tools/call.h"

/* Whether the person or their tenant allows only reads. A token that merely lacks the scope is not
 * meant: its client can ask for more. */
bool visibility_only_reads(const struct call *call);

/* A flag for each of catalog_tools(). */
const struct error *visibility_list(struct call *call, bool **out) MUST_CHECK;

/* Those flags for a list or a search, which also leave out what drift_hides(). */
const struct error *visibility_list_offered(struct call *call, bool **out) MUST_CHECK;

struct item_sight {
    const struct tool *items; /* the endpoint's, of every kind */
    size_t count;
    bool *visible;
};

const struct error *visibility_list_items(struct call *call, struct item_sight *out) MUST_CHECK;

/* The tool of that name, or NULL if there is none or it is hidden. Nobody may tell which, so both
 * also fail in the same way during an outage. What hid a tool is marked on the call. */
const struct error *visibility_find(struct call *call, const char *name,
                                    const struct tool **out) MUST_CHECK;

/* The same for an item that has been looked up, and may be NULL. */
const struct error *visibility_confirm_item(struct call *call, const struct tool *item,
                                            const struct tool **out) MUST_CHECK;

/* For a tool that the caller did not name, such as a job's companion. NULL is never visible. */
const struct error *visibility_of(struct call *call, const struct tool *tool, bool *out) MUST_CHECK;

/* For how long a client may keep its list, at most `longest_ms`. */
int64_t visibility_lifetime_ms(const struct call *call, int64_t longest_ms);
