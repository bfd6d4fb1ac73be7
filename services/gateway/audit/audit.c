#include "services/gateway/audit/audit.h"

const struct error *audit_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    (void)service;
    (void)arena;
    (void)gateway;
    return NULL;
}

struct audit_event audit_event_of(const struct caller *caller, const char *action,
                                  const char *outcome)
{
    (void)caller;
    (void)action;
    (void)outcome;
    return (struct audit_event){0};
}

void audit_note(struct request *req, struct audit_event event)
{
    (void)req;
    (void)event;
}

const struct error *audit_write(struct request *req, struct db *db, struct audit_event event)
{
    (void)req;
    (void)db;
    (void)event;
    return NULL;
}

const struct error *audit_call_intent(struct call *call, struct db *db)
{
    (void)call;
    (void)db;
    return NULL;
}

void audit_call_end(struct call *call, const struct error *error, int64_t elapsed_us)
{
    (void)call;
    (void)error;
    (void)elapsed_us;
}

const struct error *audit_recent(struct request *req, const char *user_id, int limit,
                                 const cJSON **out)
{
    (void)req;
    (void)user_id;
    (void)limit;
    (void)out;
    *out = json_new_array(req->arena);
    return NULL;
}

const struct error *audit_erase_user(struct request *req, struct db *db, const char *user_id)
{
    (void)req;
    (void)db;
    (void)user_id;
    return NULL;
}
