/* A field names one fact about the verified caller:
 *
 *     subject            who they are at their user source
 *     idp                the issuer of that source
 *     tenant             the connection's tenant
 *     tenant.<path>      a member of the picked tenant's entry in the profile
 *     client             the MCP client's id
 *     claims.<name>      a claim of the sign-in; its name may hold dots
 *     profile.<path>     a member of the backend's profile of them
 *
 * Rules may also name facts about the call:
 *
 *     risk               the tool's: read, write or destructive
 *     arguments.<path>   an argument, or a part of one */
#pragma once

#include "common/json/json.h"

enum field_kind {
    FIELD_UNKNOWN,
    FIELD_SUBJECT,
    FIELD_IDP,
    FIELD_TENANT,
    FIELD_TENANT_DETAIL,
    FIELD_CLIENT,
    FIELD_CLAIM,
    FIELD_PROFILE,
    FIELD_RISK,
    FIELD_ARGUMENT,
};

struct field {
    enum field_kind kind;
    const char *name; /* what follows the first dot; else NULL */
};

struct field field_parse(const char *text);

/* Whether its value comes from a call to a backend. */
bool field_needs_profile(struct field field);

/* A number's digits, or text of 1 to 255 bytes. Else NULL. */
const char *field_identifier(const cJSON *value);
