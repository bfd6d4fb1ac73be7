/* What an endpoint says of its prompts and resources. It comes from the lock alone. */
#pragma once

#include "services/gateway/mcp/message.h"

/* Of the endpoint, whoever is asking. Without the capability, its methods are not found. */
bool mcp_has_prompts(const struct mcp_message *m);
bool mcp_has_resources(const struct mcp_message *m);
bool mcp_has_completions(const struct mcp_message *m);

void mcp_items_advertise(const struct mcp_message *m, cJSON *capabilities);

const struct error *mcp_list_prompts(struct mcp_message *m);
const struct error *mcp_list_resources(struct mcp_message *m);
const struct error *mcp_list_templates(struct mcp_message *m);
