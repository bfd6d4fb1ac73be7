/* Whether a server might take a key for a bound name. `lock` and the gateway must agree on this:
 * the one fills each such key that is declared, and the other refuses the rest. */
#pragma once

enum name_match {
    NAME_DIFFERS,
    NAME_IS,      /* org_id, ORG_ID, orgId, org_id[], filter[org_id], filter.org_id */
    NAME_EXTENDS, /* org_id[ne], org_id.0 */
};

enum name_match bound_name_match(const char *key, const char *name);
