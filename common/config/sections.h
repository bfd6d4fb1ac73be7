/* The readers of the config's larger sections. Each fills one entry, and may look at the sections
 * before its own. Internal to common/config. */
#pragma once

#include "common/config/reader.h"

void read_source(struct reader *r, const struct config *config, const cJSON *entry, void *out);
void read_provider(struct reader *r, const struct config *config, const cJSON *entry, void *out);
void read_backend(struct reader *r, const struct config *config, const cJSON *entry, void *out);
void read_endpoint(struct reader *r, const struct config *config, const cJSON *entry, void *out);

/* The part of read_backend that depends on whether the entry names an MCP server. */
void read_upstream(struct reader *r, const cJSON *entry, struct backend *backend);

/* For a backend that uses_oauth. */
void read_upstream_provider(struct reader *r, const struct config *config, struct backend *backend,
                            struct provider *out);
/* Completes those from the lock, once the config is whole. They end the array of providers. */
const struct error *pin_upstream_providers(struct arena *arena, const struct config *config,
                                           struct provider *first) MUST_CHECK;

const struct rules *read_rules(struct reader *r, const struct config *config);
const struct hooks *read_hooks(struct reader *r, const struct config *config);

/* Once all of them are read. */
void check_shared_backend(struct reader *r, const struct config *config,
                          const struct backend *backend);
