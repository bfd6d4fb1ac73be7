/* Tasks on the wire, in both forms: that of 2025-11-25, and the extension to the modern revision.
 */
#pragma once

#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/call.h"

/* Adds tasks to the server's capabilities, if the endpoint and the revision have them. */
void mcp_tasks_advertise(const struct mcp_message *message, const char *revision,
                         cJSON *capabilities);

/* Refuses a modern client that has not declared the extension, if the endpoint has tasks. */
const struct error *mcp_tasks_require_capability(struct mcp_message *message) MUST_CHECK;

/* Whether a 2025-11-25 client asks for a task, and so will take only a task or an error. */
bool mcp_tasks_is_demanded(const struct mcp_message *message);
/* The error for a tool that starts no job. */
const struct error *mcp_tasks_refuse(const struct call *call) NEVER_NULL;

/* The halves of tools/call: whether it is to be answered with a task, and then that answer. */
const struct error *mcp_tasks_admit(struct mcp_message *message, struct call *call,
                                    bool *as_task) MUST_CHECK;
const struct error *mcp_tasks_create(struct mcp_message *message, struct call *call) MUST_CHECK;

const struct error *mcp_tasks_get(struct mcp_message *message);
const struct error *mcp_tasks_result(struct mcp_message *message);
const struct error *mcp_tasks_cancel(struct mcp_message *message);
const struct error *mcp_tasks_update(struct mcp_message *message);
const struct error *mcp_tasks_list(struct mcp_message *message);
