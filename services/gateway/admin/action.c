#include "services/gateway/admin/action.h"

#include <string.h>

#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "services/gateway/identity/revocations.h"

#define MAX_BODY_BYTES (64 * KIB)
#define MAX_ACTOR_CHARS 200
#define MAX_PARAM_BYTES 512

static const struct error *refuse_stray(struct action *action, const char *where,
                                        const char *const *names)
{
    if (!names)
        return error_say(action->arena, &error_invalid, "This takes no %s.", where);
    return error_say(action->arena, &error_invalid, "The %s may have only %s.", where,
                     list_join(action->arena, names, ", "));
}

/* A filter that was misspelled or left empty must not widen a list. */
static const struct error *read_query(struct action *action, const char *const *names)
{
    struct form *query = &action->query;

    TRY(request_query(action->req, query));
    for (size_t i = 0; i < query->count; i++)
        if (!list_contains(names, query->fields[i].name))
            return refuse_stray(action, "query", names);
    if (query->has_empty_field)
        return error_say(action->arena, &error_invalid, "A field of the query has no value.");
    return names ? form_check_single(action->arena, query, names) : NULL;
}

static const struct error *read_body(struct action *action, const char *const *names)
{
    const cJSON *member;

    TRY(request_json_object(action->req, (struct body_limit){.bytes = MAX_BODY_BYTES},
                            &action->body));
    cJSON_ArrayForEach(member, action->body)
        if (!list_contains(names, member->string))
            return refuse_stray(action, "body", names);
    return NULL;
}

static const struct error *read_actor(struct action *action)
{
    const char *encoded = request_header(action->req, ACTOR_HEADER);

    if (!encoded || !*encoded)
        return NULL;
    if (!percent_decode(action->arena, str_of(encoded), &action->actor) ||
        utf8_length(str_of(action->actor)) > MAX_ACTOR_CHARS ||
        utf8_has_controls(str_of(action->actor)))
        return error_say(action->arena, &error_invalid,
                         ACTOR_HEADER " must be a line of at most %d characters, percent-encoded.",
                         MAX_ACTOR_CHARS);
    return NULL;
}

const struct error *action_open(struct request *req, const char *const *query,
                                const char *const *body, struct action *out)
{
    *out = (struct action){.req = req, .arena = req->arena, .db = database_for(req)};
    TRY(read_actor(out));
    TRY(read_query(out, query));
    return body ? read_body(out, body) : NULL;
}

const struct error *action_commit(struct action *action, action_step *step)
{
    TRY(db_begin(&action->db));
    TRY(db_finish(&action->db, step(action)));
    revocations_catch_up(gateway_of(action->req)->revocations, action->arena);
    return NULL;
}

const struct error *action_audit(struct action *action, struct audit_event event, cJSON *detail)
{
    if (!detail)
        detail = json_new_object(action->arena);
    json_add(action->arena, detail, J_TEXT("by", action->actor));
    event.actor = "admin";
    event.outcome = "OK";
    event.detail = detail;
    return audit_write(action->req, &action->db, event);
}

/* Of the path it keeps only these two: a user may be named by an address, which erasure would miss.
 */
static cJSON *refusal_detail(struct request *req, bool has_key)
{
    cJSON *detail =
        JSON(req->arena, J_TEXT("method", req->route->method), J_TEXT("route", req->route->path));
    struct action action = {.req = req, .arena = req->arena};
    const char *value;

    if (!has_key)
        return detail;
    if (!read_actor(&action))
        json_add(req->arena, detail, J_TEXT("by", action.actor));
    for (const char *const *name = LIST("tenant", "connection"); *name; name++)
        if (request_param(req, *name) && !action_param(&action, *name, &value))
            json_add(req->arena, detail, J_TEXT(*name, value));
    return detail;
}

void action_refuse(struct request *req, const struct error *error)
{
    bool has_key = !error_is(error, &error_unauthorized);

    if (gateway_of(req)->admin_key)
        audit_note_limited(req, has_key ? "admin" : "admin without the key",
                           (struct audit_event){
                               .action = "admin.refused",
                               .outcome = error->code,
                               .actor = has_key ? "admin" : NULL,
                               .detail = refusal_detail(req, has_key),
                           });
    render_error_json(req, error);
}

const struct error *action_param(struct action *action, const char *name, const char **out)
{
    if (!percent_decode(action->arena, str_of(request_param(action->req, name)), out) ||
        strlen(*out) > MAX_PARAM_BYTES)
        return error_say(action->arena, &error_invalid,
                         "The %s must be at most %d bytes of UTF-8, percent-encoded.", name,
                         MAX_PARAM_BYTES);
    return NULL;
}

const struct error *action_no_such(struct action *action, const char *what)
{
    return error_say(action->arena, &error_not_found, "There is no such %s.", what);
}
