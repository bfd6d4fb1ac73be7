/* What well-known identity providers need, and the mistakes that people make with each. A preset
 * holds only defaults for keys that any entry may set. Internal to common/config. */
#pragma once

#include "common/config/reader.h"

/* A user source or a provider, once it has been read. */
struct preset_use {
    struct reader *reader;
    const cJSON *entry;
    const struct oauth_client *client;
    const char *subject_claim;
    bool is_tied;
    bool serves_backend; /* its access tokens are sent to an API */
};

struct preset {
    const char *name;
    const char *subject_claim;
    const char *issuer_alias;
    const char *switch_prompt;
    enum oauth_client_auth client_auth;
    bool without_consent_prompt;
    /* How a provider gets a refresh token: by that scope, by these parameters, or unasked. */
    bool refuses_offline_access;
    struct {
        const char *name, *value;
    } provider_params[2];

    const char *issuers[6]; /* patterns for host and path, to guess by */
    void (*check)(const struct preset_use *use);
};

/* For an entry that names none, one without a name that changes nothing. */
const struct preset *preset_of(const cJSON *entry);

void preset_check(const struct preset *preset, const struct preset_use *use);
