#include "services/report-api/clerk/events.h"

#include <ctype.h>

#include "common/base/utf8.h"
#include "services/report-api/api.h"
#include "services/report-api/clerk/mirror.h"
#include "services/report-api/clerk/signature.h"
#include "services/report-api/replies.h"

#define MAX_ID_CHARS 64
#define MAX_NAME_CHARS 100
#define LAST_MS INT64_C(4102444800000)

struct event {
    struct arena *arena;
    struct directory_db directory;
    const char *type;
    const cJSON *data;
    int64_t sent_at;
};

static const struct error *lacks(const struct event *event, const char *field)
{
    return error_say(event->arena, &error_invalid, "The event has no usable %s.", field);
}

static const struct error *read_id(const struct event *event, const cJSON *object, const char *key,
                                   const char **out)
{
    *out = json_get_text(object, key);
    if (!text_is_made_of(*out, STR_ALPHANUMERIC "_-", MAX_ID_CHARS) ||
        !isalnum((unsigned char)**out))
        return lacks(event, key);
    return NULL;
}

/* An object with no time of its own has that of the event's data, or else of the event. */
static struct version version_of(const struct event *event, const cJSON *object)
{
    int64_t fallback = json_get_int_or(event->data, "updated_at", event->sent_at);

    return (struct version){.updated_at = json_get_int_or(object, "updated_at", fallback),
                            .sent_at = event->sent_at};
}

static const struct error *open_organization(struct event *event, const cJSON *organization,
                                             struct mirror *out)
{
    const char *name =
        utf8_label(event->arena, json_get_text(organization, "name"), MAX_NAME_CHARS);
    struct version version = version_of(event, organization);
    const char *id;

    /* A copy inside another object is no news for being sent again. With no time of its own, it is
     * older than any other word. */
    if (organization != event->data)
        version = (struct version){.updated_at = json_get_int_or(organization, "updated_at", 0)};
    TRY(read_id(event, organization, "id", &id));
    TRY(mirror_open(&event->directory, id, out));
    return *name ? mirror_name(out, version, name) : NULL;
}

static const struct error *on_organization(struct event *event)
{
    struct mirror mirror;

    return open_organization(event, event->data, &mirror);
}

static const struct error *on_organization_deleted(struct event *event)
{
    struct mirror mirror;

    TRY(open_organization(event, event->data, &mirror));
    return mirror_delete_organization(&mirror);
}

static const struct error *on_user_deleted(struct event *event)
{
    const char *id;

    TRY(read_id(event, event->data, "id", &id));
    return mirror_delete_user(&event->directory, id);
}

/* A custom role may be meant to allow less than a member's, so it gets the least. */
static const char *role_for(const char *clerk_role)
{
    if (list_contains(LIST("org:admin", "admin"), clerk_role))
        return "admin";
    return list_contains(LIST("org:member", "basic_member"), clerk_role) ? "member" : "viewer";
}

static const struct error *on_membership(struct event *event)
{
    struct version version = version_of(event, event->data);
    struct mirror mirror;
    const char *user_id;

    version.is_deletion = text_ends_with(event->type, ".deleted");
    TRY(read_id(event, json_get(event->data, "public_user_data"), "user_id", &user_id));
    TRY(open_organization(event, json_get(event->data, "organization"), &mirror));
    return mirror_member(&mirror, version, user_id, role_for(json_get_text(event->data, "role")));
}

static const struct error *add_item(const struct event *event, struct mirror *mirror,
                                    const cJSON *given)
{
    struct subscription_item item = {
        .plan = json_get_text(json_get(given, "plan"), "slug"),
        .status = json_get_text(given, "status"),
        .period_end = json_get_int_or(given, "period_end", 0),
        .listed_at = version_of(event, event->data).updated_at,
    };

    item.id = json_get_text_or(given, "id", item.plan);
    if (!item.id || !item.status || item.period_end > LAST_MS)
        return lacks(event, "subscription item");
    return mirror_item(mirror, version_of(event, given), &item);
}

static const struct error *on_billing(struct event *event)
{
    const cJSON *payer = json_get(event->data, "payer");
    const cJSON *items = json_get(event->data, "items");
    struct mirror mirror;
    const cJSON *item;
    const char *id;

    if (!*json_get_text_or(payer, "organization_id", ""))
        return NULL; /* a user's own subscription */
    TRY(read_id(event, payer, "organization_id", &id));
    TRY(mirror_open(&event->directory, id, &mirror));
    if (text_starts_with(event->type, "subscriptionItem.")) {
        TRY(add_item(event, &mirror, event->data));
    } else {
        if (json_kind(items) != JSON_ARRAY)
            return lacks(event, "items");
        cJSON_ArrayForEach(item, items)
            TRY(add_item(event, &mirror, item));
        TRY(mirror_subscription(&mirror, version_of(event, event->data)));
    }
    return mirror_choose_plan(&mirror);
}

static const struct {
    const char *pattern;
    const struct error *(*apply)(struct event *event);
} kinds[] = {
    {"organization.created", on_organization},
    {"organization.updated", on_organization},
    {"organization.deleted", on_organization_deleted},
    {"organizationMembership.*", on_membership},
    {"subscription.*", on_billing},
    {"subscriptionItem.*", on_billing},
    {"user.deleted", on_user_deleted},
};

const struct error *clerk_guard(struct request *req)
{
    const struct report_api *api = api_of(req);
    struct event *event = ARENA_NEW(req->arena, struct event);
    const cJSON *envelope;
    struct str body;

    if (!api->clerk_keys)
        return error_say(req->arena, &error_not_found,
                         "Webhooks are off: " CLERK_SECRET_VARIABLE " is not set.");
    if (!event)
        return &error_no_memory;
    TRY(clerk_read_signed(req, api->clerk_keys, &body));
    TRY(json_parse_object(req->arena, body, &envelope));
    *event = (struct event){
        .arena = req->arena,
        .directory = directory_db_for(api->pool, req->arena),
        .type = json_get_text(envelope, "type"),
        .data = json_get(envelope, "data"),
        .sent_at = json_get_int_or(envelope, "timestamp", 0),
    };
    req->principal = event;
    return event->type ? NULL : lacks(event, "type");
}

/* An event that does not concern us is accepted, since Clerk would send a refused one again. */
const struct error *clerk_receive(struct request *req)
{
    struct event *event = req->principal;

    request_note(req, LOG_TEXT("event", event->type));
    request_note(req, LOG_TEXT("event_id", request_header(req, "svix-id")));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct error *error;

        if (!text_matches(event->type, kinds[i].pattern))
            continue;
        TRY(db_begin(&event->directory.db));
        error = directory_lock(&event->directory);
        TRY(db_finish(&event->directory.db, error ? error : kinds[i].apply(event)));
    }
    return reply_json(req, 200, JSON(req->arena, J_BOOL("received", true)));
}
