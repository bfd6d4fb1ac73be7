/* Calls of search_tools and use_tool. */
#pragma once

#include "services/gateway/tools/call.h"

/* Turns a call of use_tool into a call of the tool that it names, which nothing later can tell from
 * a direct one. If it is malformed, this sets the call's failure. Other calls stay as they are. */
void search_unwrap(struct call *call);

bool search_is_called(const struct call *call);

/* A stage. Sets the result of a call of search_tools. */
const struct error *search_run(struct call *call);
