/* Reads typed values out of the config's tree. The first error is kept and reading goes on, so
 * callers check once, at the end. A missing value is NULL. Internal to common/config. */
#pragma once

#include "common/config/config.h"

struct reader {
    struct arena *arena;
    const struct config_document *document;
    enum config_reader role;
    const struct error *error;
};

enum url_rule {
    URL_SECURE, /* https, or http on loopback; no query */
    URL_HTTP,   /* for the inside of a cluster; no query */
    URL_QUERY,  /* the same, with any query */
    URL_ORIGIN, /* http or https, with no path; the result is normalized */
    URL_LINK,   /* for a page: secure, with anything after the host */
};

/* The other services need not be told where the backends and the hooks are. */
static inline bool reader_locates_backends(const struct reader *reader)
{
    return reader->role == CONFIG_FOR_GATEWAY || reader->role == CONFIG_FOR_LOCK;
}

void reader_fail(struct reader *reader, const cJSON *at, const char *format, ...) PRINTF_LIKE(3);
/* Fails at the first of those keys that the object has, with "<key> <why>". */
void reader_refuse_keys(struct reader *reader, const cJSON *object, const char *const *keys,
                        const char *why);

const char *read_text(struct reader *reader, const cJSON *value, const char *fallback);
const char *read_url(struct reader *reader, const cJSON *value, enum url_rule rule);
/* The same checks for `text`, which was made from the value `at`. */
const char *reader_check_url(struct reader *reader, const cJSON *at, const char *text,
                             enum url_rule rule);
/* Resolves it only for its owner. */
struct secret read_secret(struct reader *reader, const cJSON *value, enum config_reader owner);
/* One of the gateway's, which it sends as a header's value. */
struct secret read_header_secret(struct reader *reader, const cJSON *value);
const char *const *read_list(struct reader *reader, const cJSON *array,
                             const char *const *fallback);
/* An object whose members are all text. */
const cJSON *read_map(struct reader *reader, const cJSON *object);
struct networks read_networks(struct reader *reader, const cJSON *array);
/* A number in a top-level section, or the default that the schema publishes for it. */
int read_setting(struct reader *reader, const char *section, const char *key);

const char *read_public_link(struct reader *reader, const struct config *config, const char *path);

/* These follow a name to an entry of an earlier section. */
const struct user_source *read_source_name(struct reader *reader, const struct config *config,
                                           const cJSON *value);
const struct provider *read_provider_name(struct reader *reader, const struct config *config,
                                          const cJSON *value);
const struct backend *read_backend_name(struct reader *reader, const struct config *config,
                                        const cJSON *at, const char *name);
/* NULL if there is no array. */
const char *const *read_endpoint_names(struct reader *reader, const struct config *config,
                                       const cJSON *array);

/* Ends with a NULL backend. NULL if there is no array. */
const struct tool_selector *read_selectors(struct reader *r, const struct config *config,
                                           const cJSON *array);
