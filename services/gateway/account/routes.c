#include "services/gateway/gateway.h"
#include "services/gateway/oauth/consent.h"

const struct route account_routes[] = {
    {"POST", "/internal/authorizations/admit", verifier_only, consent_admit, NULL},
    {0},
};
