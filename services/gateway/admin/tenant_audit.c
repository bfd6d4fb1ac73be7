#include "services/gateway/admin/tenant_audit.h"

#include "services/gateway/admin/names.h"
#include "services/gateway/admin/records.h"
#include "services/gateway/audit/reading.h"
#include "services/gateway/audit/record.h"

/* The rest is the company's own (rules' names, its staff and their reasons, its backends and
 * traces), or one member's (arguments). A member that events gain later stays out until listed. */
static const char *const shown[] = {"id",    "time",        "action",     "outcome",
                                    "actor", "user_id",     "client_id",  "connection_id",
                                    "tool",  "duration_us", "request_id", NULL};

static const cJSON *cut_down(struct arena *arena, const cJSON *events)
{
    cJSON *all = json_new_array(arena);
    const cJSON *event;

    cJSON_ArrayForEach(event, events)
        json_add(arena, all, J_VALUE(NULL, json_pick(arena, event, shown)));
    return all;
}

const struct error *admin_list_tenant_events(struct request *req)
{
    struct named_tenant tenant;
    struct audit_filter filter;
    struct audit_page page;
    struct action action;

    TRY(action_open(req,
                    LIST("endpoint", "user_id", "subject", "email", "client_id", "connection_id",
                         "tool", "action", "outcome", "since", "until", PAGE_FIELDS),
                    NULL, &action));
    TRY(names_tenant(&action, "tenant", &tenant));
    TRY(audit_filter_read(req, &action.query, LIST("cursor"), &filter));
    filter.tenant = audit_name(req->arena, tenant.id);
    filter.tenant_owner = tenant.endpoint;
    filter.endpoint = NULL; /* it says whose tenant this is, and narrows nothing */
    TRY(audit_list(req, &filter, false, form_get(&action.query, "cursor"), &page));
    return respond_json(req, 200,
                        JSON(req->arena, J_VALUE("events", cut_down(req->arena, page.events)),
                             J_TEXT("next_cursor", page.next_cursor)));
}
