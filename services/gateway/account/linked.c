#include "services/gateway/account/linked.h"

const struct error *linked_revoke_all(struct request *req, const char *user_id)
{
    (void)req;
    (void)user_id;
    return NULL;
}
