#include "services/report-api/clerk/mirror.h"

#include <inttypes.h>

#include "services/report-api/members.h"
#include "services/report-api/replies.h"

#define NOW_MS SQL_MS("now()")
#define FINAL_DELETION ((struct version){.updated_at = INT64_MAX, .is_deletion = true})

struct object {
    const char *organization_id;
    const char *kind;
    const char *id;
};

/* *is_news is false for a repeat, and for an event that a later one has overtaken. Between equal
 * versions the state decides, so that their order of arrival does not. */
static const struct error *remember(struct db *db, struct object object, struct version version,
                                    const cJSON *state, bool *is_news)
{
    static const char sql[] =
        "INSERT INTO reports.clerk_objects VALUES ($1, $2, $3, $4, $5)"
        " ON CONFLICT (organization_id, kind, id) DO UPDATE SET version = $4, state = $5"
        " WHERE (clerk_objects.version, clerk_objects.state) < ($4, $5) RETURNING 1";
    const char *order = text_format(db->arena, "{%" PRId64 ",%d,%" PRId64 "}", version.updated_at,
                                    version.is_deletion, version.sent_at);
    const PGresult *rows;

    TRY(db_query(db, sql,
                 SQL_ARGS(object.organization_id, object.kind, object.id, order,
                          version.is_deletion ? NULL : json_print(db->arena, state)),
                 &rows));
    *is_news = rows_count(rows) > 0;
    return NULL;
}

static const struct error *is_deleted(struct db *db, struct object object, bool *out)
{
    static const char sql[] =
        "SELECT FROM reports.clerk_objects"
        " WHERE organization_id = $1 AND kind = $2 AND id = $3 AND state IS NULL";
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_ARGS(object.organization_id, object.kind, object.id), &rows));
    *out = rows_count(rows) > 0;
    return NULL;
}

/* The workspace's id comes from the organization's, and never from its slug, which customers
 * choose. One that is already there under that id is adopted. */
const struct error *mirror_open(struct directory_db *directory, const char *organization_id,
                                struct mirror *out)
{
    static const char find[] =
        "SELECT (SELECT id FROM reports.workspaces WHERE clerk_organization_id = $1) AS id,"
        " EXISTS (SELECT FROM reports.clerk_objects WHERE organization_id = $1) AS is_known";
    static const char create[] =
        "INSERT INTO reports.workspaces (id, name, plan, clerk_organization_id)"
        " SELECT lower($1 COLLATE \"C\"), $1, id, $1 FROM reports.plans WHERE is_default"
        " ON CONFLICT (id) DO UPDATE SET clerk_organization_id = $1"
        " WHERE workspaces.clerk_organization_id IS NULL RETURNING id";
    struct db *db = &directory->db;
    const PGresult *rows;

    *out = (struct mirror){.directory = directory, .organization_id = organization_id};
    TRY(db_query(db, find, SQL_ARGS(organization_id), &rows));
    if (!row_text(rows, 0, "id") && !row_bool(rows, 0, "is_known"))
        TRY(db_query_row(
            db, create, SQL_ARGS(organization_id),
            error_say(db->arena, &error_conflict,
                      "The workspace with this organization's id follows another organization."),
            &rows));
    out->workspace_id = row_text(rows, 0, "id");
    return NULL;
}

const struct error *mirror_name(const struct mirror *mirror, struct version version,
                                const char *name)
{
    static const char sql[] = "UPDATE reports.workspaces SET name = $2 WHERE id = $1";
    struct db *db = &mirror->directory->db;
    bool is_news;

    TRY(remember(db, (struct object){mirror->organization_id, "name", ""}, version,
                 JSON(db->arena, J_TEXT("name", name)), &is_news));
    return is_news ? db_query(db, sql, SQL_ARGS(mirror->workspace_id, name), NULL) : NULL;
}

const struct error *mirror_member(const struct mirror *mirror, struct version version,
                                  const char *user_id, const char *role)
{
    struct db *db = &mirror->directory->db;
    bool organization_is_gone;
    bool user_is_gone;
    bool is_news;

    TRY(remember(db, (struct object){mirror->organization_id, "membership", user_id}, version,
                 JSON(db->arena, J_TEXT("role", role)), &is_news));
    TRY(is_deleted(db, (struct object){"", "user", user_id}, &user_is_gone));
    if (!is_news || user_is_gone)
        return NULL;
    /* Even for a deletion, which may have overtaken the event that would have enrolled them. */
    TRY(members_enroll(mirror->directory, user_id));
    TRY(is_deleted(db, (struct object){mirror->organization_id, "organization", ""},
                   &organization_is_gone));
    if (organization_is_gone || !mirror->workspace_id)
        return NULL;
    if (version.is_deletion)
        return members_remove(mirror->directory, mirror->workspace_id, user_id, NULL);
    return members_put(mirror->directory, mirror->workspace_id, user_id, role, NULL);
}

const struct error *mirror_item(struct mirror *mirror, struct version version,
                                const struct subscription_item *item)
{
    static const char sql[] =
        "UPDATE reports.clerk_objects SET listed_at = $3"
        " WHERE organization_id = $1 AND kind = 'item' AND id = $2 AND listed_at < $3"
        " RETURNING 1";
    struct db *db = &mirror->directory->db;
    const cJSON *state = JSON(db->arena, J_TEXT("plan", item->plan), J_TEXT("status", item->status),
                              J_INT("period_end", item->period_end));
    const PGresult *relisted;
    bool is_news;

    TRY(remember(db, (struct object){mirror->organization_id, "item", item->id}, version, state,
                 &is_news));
    TRY(db_query(
        db, sql,
        SQL_ARGS(mirror->organization_id, item->id, text_from_int(db->arena, item->listed_at)),
        &relisted));
    mirror->billing_changed = mirror->billing_changed || is_news || rows_count(relisted);
    return NULL;
}

const struct error *mirror_subscription(struct mirror *mirror, struct version version)
{
    struct db *db = &mirror->directory->db;
    bool is_news;

    TRY(remember(db, (struct object){mirror->organization_id, "subscription", ""}, version,
                 json_new_object(db->arena), &is_news));
    mirror->billing_changed = mirror->billing_changed || is_news;
    return NULL;
}

/* An item that is past due holds until Clerk ends it, and a canceled one until its period ends.
 * The default plan ranks last: Clerk may activate it while a canceled one is still running. */
const struct error *mirror_choose_plan(const struct mirror *mirror)
{
    static const char sql[] =
        "UPDATE reports.workspaces SET (plan, plan_ends_at) = ("
        " SELECT plans.id, CASE WHEN status = 'canceled' THEN to_timestamp(period_end / 1000) END"
        " FROM reports.plans LEFT JOIN ("
        "  SELECT id, version, item.* FROM reports.clerk_objects,"
        "   jsonb_to_record(state) AS item (plan text, status text, period_end bigint)"
        "  WHERE organization_id = $2 AND kind = 'item'"
        "   AND listed_at >= ALL (SELECT version[1] FROM reports.clerk_objects"
        "    WHERE organization_id = $2 AND kind = 'subscription')"
        "   AND (status IN ('active', 'past_due')"
        "    OR status = 'canceled' AND period_end > " NOW_MS ")"
        " ) held ON held.plan = plans.id"
        " WHERE held.id IS NOT NULL OR is_default"
        " ORDER BY is_default, status = 'canceled', version DESC, held.id LIMIT 1)"
        " WHERE id = $1";

    if (!mirror->billing_changed)
        return NULL;
    return db_query(&mirror->directory->db, sql,
                    SQL_ARGS(mirror->workspace_id, mirror->organization_id), NULL);
}

const struct error *mirror_catch_up(struct directory_db *directory, const char *organization_id)
{
    /* A user who has been deleted is no longer enrolled. */
    static const char sql[] =
        "WITH said AS (SELECT * FROM reports.clerk_objects WHERE organization_id = $2),"
        " named AS (UPDATE reports.workspaces SET name = state->>'name' FROM said"
        "  WHERE workspaces.id = $1 AND kind = 'name'),"
        " removed AS (DELETE FROM reports.members USING said"
        "  WHERE workspace_id = $1 AND kind = 'membership' AND user_id = said.id AND state IS NULL),"
        " added AS (INSERT INTO reports.members"
        "  SELECT id, $1, state->>'role' FROM said JOIN reports.users USING (id)"
        "  WHERE kind = 'membership' AND state IS NOT NULL"
        "   AND NOT EXISTS (SELECT FROM said WHERE kind = 'organization')"
        "  ON CONFLICT (user_id, workspace_id) DO UPDATE SET role = excluded.role)"
        "SELECT FROM said WHERE kind IN ('item', 'subscription')";
    const PGresult *billing;
    struct mirror mirror;

    TRY(mirror_open(directory, organization_id, &mirror));
    TRY(db_query(&directory->db, sql, SQL_ARGS(mirror.workspace_id, organization_id), &billing));
    mirror.billing_changed = rows_count(billing) > 0;
    return mirror_choose_plan(&mirror);
}

const struct error *mirror_delete_organization(const struct mirror *mirror)
{
    static const char sql[] = "DELETE FROM reports.members WHERE workspace_id = $1";
    struct db *db = &mirror->directory->db;
    bool is_news;

    TRY(remember(db, (struct object){mirror->organization_id, "organization", ""}, FINAL_DELETION,
                 NULL, &is_news));
    return is_news ? db_query(db, sql, SQL_ARGS(mirror->workspace_id), NULL) : NULL;
}

const struct error *mirror_delete_user(struct directory_db *directory, const char *id)
{
    bool is_news;

    TRY(remember(&directory->db, (struct object){"", "user", id}, FINAL_DELETION, NULL, &is_news));
    return is_news ? members_remove_user(directory, id, NULL) : NULL;
}
