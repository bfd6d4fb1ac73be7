#include "services/gateway/admin/names.h"

#include <string.h>

#include "common/base/utf8.h"
#include "services/gateway/oauth/clients.h"

#define MAX_QUOTED_CHARS 80

static const struct error error_ambiguous_user =
    ERROR_KIND(409, "ambiguous", "Several users fit that. List them, and use the id of one.");

static const struct error *only_kind_of_tenant(struct action *action, const struct endpoint **out)
{
    *out = NULL;
    for (const struct endpoint *other = config_of(action->req)->endpoints; other->name; other++) {
        if (!*other->tenant_kind)
            continue;
        if (!*out)
            *out = other;
        if (!endpoints_share_tenants(*out, other))
            return error_say(action->arena, &error_invalid,
                             "The endpoints %s and %s have different tenants. Say which endpoint's "
                             "tenant this is.",
                             (*out)->name, other->name);
    }
    return *out ? NULL : error_say(action->arena, &error_invalid, "No endpoint has tenants.");
}

const struct error *names_tenant(struct action *action, const char *param, struct named_tenant *out)
{
    const char *endpoint = form_get(&action->query, "endpoint");

    TRY(action_param(action, param, &out->id));
    if (!endpoint)
        return only_kind_of_tenant(action, &out->endpoint);
    out->endpoint = config_endpoint(config_of(action->req), endpoint);
    if (!out->endpoint)
        return action_no_such(action, "endpoint");
    if (!*out->endpoint->tenant_kind)
        return error_say(action->arena, &error_invalid, "The endpoint %s has no tenants.",
                         endpoint);
    return NULL;
}

static const char *after(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* The prefixes keep one user's email from being taken for another's subject. */
const struct error *names_user(struct action *action, const char *param, const char **id)
{
    static const char sql[] = "SELECT id FROM gateway.users"
                              " WHERE id = $1 OR subject = $2 OR lower(email) = lower($3) LIMIT 2";
    const PGresult *rows;
    const char *subject;
    const char *email;
    const char *name;

    TRY(action_param(action, param, &name));
    subject = after(name, "subject:");
    email = after(name, "email:");
    if (!subject && !email && !db_is_uuid(name))
        return error_say(action->arena, &error_invalid,
                         "Name a user by their id, or as subject:SUBJECT or email:ADDRESS.");
    TRY(db_query(&action->db, sql, SQL_ARGS(subject || email ? NULL : name, subject, email),
                 &rows));
    if (rows_count(rows) != 1)
        return rows_count(rows) ? &error_ambiguous_user : action_no_such(action, "user");
    *id = row_text(rows, 0, "id");
    return NULL;
}

const struct error *names_check_client(struct action *action, const char *id)
{
    if (client_origin(config_of(action->req), id) != CLIENT_REGISTERED ||
        text_starts_with(id, REGISTERED_CLIENT_PREFIX))
        return NULL;
    return error_say(action->arena, &error_invalid,
                     "\"%s\" is not a client's id. Use one from the config, the https URL of a "
                     "metadata document, or a registered " REGISTERED_CLIENT_PREFIX
                     " id. A name will not do, since any client can take it.",
                     utf8_label(action->arena, id, MAX_QUOTED_CHARS));
}
