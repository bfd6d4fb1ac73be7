#pragma once

/* The variables that hold the keys of gateway, token-broker and user-verifier. A list. */
extern const char *const key_variables[];

/* The gateway serves its admin API only if it has this one too. */
#define ADMIN_KEY_VARIABLE "TENANTGATE_ADMIN_KEY"
