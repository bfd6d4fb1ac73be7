#include "services/gateway/audit/filter.h"

#include "common/base/moment.h"
#include "services/gateway/audit/record.h"

#define DEFAULT_LIMIT 100
#define MAX_LIMIT 500

static const char *const parameters[] = {
    "user", "user_id", "email",   "subject",   "tenant", "endpoint", "client_id", "connection_id",
    "tool", "action",  "outcome", "reference", "since",  "until",    "limit",     NULL};

/* A form leaves these out, so `tenant=` from a caller's unset variable would show every tenant. */
static const struct error *check_none_empty(const struct request *req)
{
    for (struct str rest = request_query_bytes(req); rest.len;) {
        struct str value = str_cut(&rest, '&');
        struct str name = str_cut(&value, '=');

        if (name.len && !value.len && !str_is(name, "cursor"))
            return error_say(req->arena, &error_invalid,
                             "A parameter has no value. Leave it out if it is not to filter.");
    }
    return NULL;
}

static const struct error *check_names(struct arena *arena, const struct form *query,
                                       const char *const *others)
{
    for (size_t i = 0; i < query->count; i++)
        if (!list_contains(parameters, query->fields[i].name) &&
            !list_contains(others, query->fields[i].name))
            return error_say(arena, &error_invalid, "The query may have only %s, %s.",
                             list_join(arena, parameters, ", "), list_join(arena, others, ", "));
    TRY(form_check_single(arena, query, parameters));
    return form_check_single(arena, query, others);
}

static const struct error *read_id(struct arena *arena, const struct form *query, const char *name,
                                   const char **out)
{
    *out = form_get(query, name);
    return !*out || db_is_uuid(*out) ? NULL
                                     : error_say(arena, &error_invalid, "%s must be a UUID.", name);
}

static const struct error *read_time(struct arena *arena, const struct form *query,
                                     const char *name, const char **id)
{
    const char *text = form_get(query, name);
    int64_t us;

    if (!text)
        return NULL;
    if (moment_parse(text, DATE_ORDER_UNKNOWN, &us))
        return error_say(arena, &error_invalid, "%s must be a time such as 2026-03-05T14:30:00Z.",
                         name);
    *id = audit_first_id_at(arena, us);
    return NULL;
}

/* An address or a subject can be several users', at different issuers. */
static const struct error *read_users(struct request *req, const struct form *query,
                                      const char **out)
{
    static const char sql[] =
        "SELECT ARRAY(SELECT id FROM gateway.users WHERE ($1::uuid IS NULL OR id = $1)"
        " AND ($2::text IS NULL OR lower(email) = lower($2))"
        " AND ($3::text IS NULL OR subject = $3)"
        " AND ($4::text IS NULL OR subject = $4 OR id = $5::uuid)) AS ids";
    const char *user = form_get(query, "user");
    const char *subject = form_get(query, "subject");
    const char *email = form_get(query, "email");
    struct db db = audit_reading_database(req);
    const PGresult *rows;
    const char *id;

    TRY(read_id(req->arena, query, "user_id", &id));
    if (!email && !subject && !user) {
        *out = id ? text_format(req->arena, "{%s}", id) : NULL;
        return NULL;
    }
    TRY(db_query(&db, sql,
                 SQL_ARGS(id, email, subject, user, user && db_is_uuid(user) ? user : NULL),
                 &rows));
    *out = row_text(rows, 0, "ids");
    return NULL;
}

static const struct error *find_tenant_owner(struct request *req, const char *name,
                                             const struct endpoint **out)
{
    for (const struct endpoint *endpoint = config_of(req)->endpoints; endpoint->name; endpoint++) {
        if (!*endpoint->tenant_kind || (name && !text_equal(name, endpoint->name)))
            continue;
        if (*out && !endpoints_share_tenants(*out, endpoint))
            return error_say(req->arena, &error_invalid,
                             "The endpoints %s and %s have different tenants, so name an endpoint.",
                             (*out)->name, endpoint->name);
        *out = endpoint;
    }
    return *out ? NULL
                : error_say(req->arena, &error_invalid, "No endpoint %shas tenants.",
                            name ? "of that name " : "");
}

const struct error *audit_filter_read(struct request *req, const struct form *query,
                                      const char *const *others, struct audit_filter *out)
{
    const char *limit = form_get(query, "limit");
    struct arena *arena = req->arena;

    TRY(check_none_empty(req));
    TRY(check_names(arena, query, others));
    *out = (struct audit_filter){
        .tenant = audit_name(arena, form_get(query, "tenant")),
        .client_id = audit_name(arena, form_get(query, "client_id")),
        .tool = form_get(query, "tool"),
        .action = form_get(query, "action"),
        .outcome = form_get(query, "outcome"),
        .request_id = form_get(query, "reference"),
        .limit = DEFAULT_LIMIT,
    };
    if (limit && (!str_to_int(str_of(limit), MAX_LIMIT, &out->limit) || !out->limit))
        return error_say(arena, &error_invalid, "limit must be a whole number from 1 to %d.",
                         MAX_LIMIT);
    if (out->tenant)
        TRY(find_tenant_owner(req, form_get(query, "endpoint"), &out->tenant_owner));
    else
        out->endpoint = form_get(query, "endpoint");
    TRY(read_id(arena, query, "connection_id", &out->connection_id));
    TRY(read_time(arena, query, "since", &out->first_id));
    TRY(read_time(arena, query, "until", &out->end_id));
    return read_users(req, query, &out->user_ids);
}
