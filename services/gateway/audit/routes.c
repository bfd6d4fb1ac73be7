#include "services/gateway/audit/audit.h"
#include "services/gateway/audit/reading.h"

static const struct error *respond_page(struct request *req, struct audit_page page)
{
    return respond_json(
        req, 200,
        JSON(req->arena, J_VALUE("events", page.events), J_TEXT("next_cursor", page.next_cursor)));
}

static const struct error *list_events(struct request *req)
{
    struct audit_filter filter;
    struct audit_page page;
    struct form query;
    const char *order;

    TRY(request_query(req, &query));
    TRY(audit_filter_read(req, &query, LIST("order", "cursor"), &filter));
    order = form_get(&query, "order");
    if (order && !list_contains(LIST("newest", "oldest"), order))
        return error_say(req->arena, &error_invalid, "order must be newest or oldest.");
    TRY(audit_list(req, &filter, text_equal(order, "oldest"), form_get(&query, "cursor"), &page));
    return respond_page(req, page);
}

static const struct error *follow_events(struct request *req)
{
    struct audit_filter filter;
    struct audit_page page;
    struct form query;

    TRY(request_query(req, &query));
    TRY(audit_filter_read(req, &query, LIST("cursor"), &filter));
    TRY(audit_follow(req, &filter, form_get(&query, "cursor"), &page));
    return respond_page(req, page);
}

/* From the verifier. A `source` marks an event that can be caused at will. */
static const struct error *take_event(struct request *req)
{
    struct audit_event event;
    const cJSON *body;

    TRY(peer_read(req, LIST("action", "outcome"), &body));
    event = (struct audit_event){
        .action = json_get_text(body, "action"),
        .outcome = json_get_text(body, "outcome"),
        .actor = "user",
        .user_id = json_get_text(body, "user_id"),
        .tenant = json_get_text(body, "tenant"),
        .endpoint = config_endpoint(config_of(req), json_get_text(body, "endpoint")),
        .detail = json_get(body, "detail"),
    };
    if (json_get_text(body, "source"))
        audit_note_limited(req, json_get_text(body, "source"), event);
    else
        audit_note(req, event);
    return respond_json(req, 200, json_new_object(req->arena));
}

const struct route audit_routes[] = {
    {"GET", "/admin/audit", admin_only, list_events, NULL},
    {"GET", "/admin/audit/feed", admin_only, follow_events, NULL},
    {"POST", "/internal/audit", verifier_only, take_event, NULL},
    {0},
};
