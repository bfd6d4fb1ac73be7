#include "services/report-api/data/load.h"

#include <inttypes.h>

#include "services/report-api/replies.h"

/* As many as job-worker can count. */
#define MAX_BRANDS 50
#define MAX_ENGINES 50
#define MAX_BRAND_ROWS 1000

#define OF_LOAD " WHERE workspace_id = $1 AND load_id = $2"
#define ANSWER_COLUMNS "answered_at, is_synthetic, cited_domains, body, prompt"
#define ENGINE_KEY "lower(normalize(engine))"

struct counts {
    int64_t given;
    int64_t added;
};

const struct error *load_stage(struct tenant_db *tenant, const char *load_id,
                               const struct batch *batch)
{
    static const char sql[] =
        "WITH brands AS ("
        " INSERT INTO reports.staged_brands (workspace_id, load_id, position, place, name, is_own, aliases)"
        " SELECT $1, $2, * FROM json_to_recordset($3)"
        "  AS given (position bigint, place text, name text, is_own boolean, aliases text[])"
        " ON CONFLICT DO NOTHING)"
        "INSERT INTO reports.staged_answers"
        " (workspace_id, load_id, position, engine, " ANSWER_COLUMNS
        ", cited_urls, words, fingerprint)"
        " SELECT $1, $2, position, engine, " ANSWER_COLUMNS ", coalesce(cited_urls, '{}'),"
        "  reports.words_of(prompt || ' ' || body), decode(fingerprint, 'hex')"
        " FROM json_to_recordset($4) AS given (position bigint, answered_at timestamptz,"
        "  is_synthetic boolean, engine text, cited_domains text, body text, prompt text,"
        "  cited_urls text[], fingerprint text)"
        " ON CONFLICT DO NOTHING";
    struct arena *arena = tenant->db.arena;

    return tenant_query(
        tenant, sql,
        SQL_ARGS(load_id, json_print(arena, batch->brands), json_print(arena, batch->answers)),
        NULL);
}

const struct error *load_lock(struct tenant_db *tenant)
{
    static const char sql[] =
        "SELECT pg_advisory_xact_lock(hashtext('reports data'), hashtext($1))";

    return tenant_query(tenant, sql, SQL_NO_ARGS, NULL);
}

const struct error *load_discard(struct tenant_db *tenant, const char *load_id)
{
    static const char sql[] = "WITH brands AS (DELETE FROM reports.staged_brands" OF_LOAD ")"
                              " DELETE FROM reports.staged_answers" OF_LOAD;

    return tenant_query(tenant, sql, SQL_ARGS(load_id), NULL);
}

const struct error *load_discard_all(struct tenant_db *tenant)
{
    static const char sql[] =
        "WITH brands AS (DELETE FROM reports.staged_brands WHERE workspace_id = $1)"
        " DELETE FROM reports.staged_answers WHERE workspace_id = $1";

    return tenant_query(tenant, sql, SQL_NO_ARGS, NULL);
}

static const struct error *make_own(struct tenant_db *tenant, const char *name)
{
    static const char sql[] = "UPDATE reports.brands SET is_own = false"
                              " WHERE workspace_id = $1 AND is_own AND key <> lower(normalize($2))";

    return tenant_query(tenant, sql, SQL_ARGS(name), NULL);
}

/* A field that was left out keeps its value. */
static const struct error *put_brand(struct tenant_db *tenant, const PGresult *staged, size_t row,
                                     struct counts *counts)
{
    /* Its subqueries see the table as it was before the statement. */
    static const char sql[] =
        "INSERT INTO reports.brands VALUES ($1, $2, coalesce($3, false), coalesce($4::text[], '{}'))"
        " ON CONFLICT (workspace_id, key) DO UPDATE"
        " SET name = $2, is_own = coalesce($3, brands.is_own), aliases = coalesce($4, brands.aliases)"
        " RETURNING (SELECT count(*) FROM reports.brands WHERE workspace_id = $1) AS earlier,"
        "  NOT EXISTS (SELECT FROM reports.brands other"
        "   WHERE other.workspace_id = $1 AND other.key = brands.key) AS is_new";
    const char *name = row_text(staged, row, "name");
    const PGresult *rows;

    if (row_bool(staged, row, "is_own"))
        TRY(make_own(tenant, name));
    TRY(tenant_query(
        tenant, sql,
        SQL_ARGS(name, row_text(staged, row, "is_own"), row_text(staged, row, "aliases")), &rows));
    if (row_bool(rows, 0, "is_new") && row_int(rows, 0, "earlier") >= MAX_BRANDS)
        return error_say(tenant->db.arena, &error_invalid,
                         "%s: a workspace may have at most %d brands.",
                         row_text(staged, row, "place"), MAX_BRANDS);
    counts->given++;
    counts->added += row_bool(rows, 0, "is_new") ? 1 : 0;
    return NULL;
}

static const struct error *move_brands(struct tenant_db *tenant, const char *load_id,
                                       struct counts *counts)
{
    static const char sql[] = "SELECT place, name, lower(normalize(name)) AS key, is_own, aliases"
                              " FROM reports.staged_brands" OF_LOAD
                              " ORDER BY position LIMIT " TEXT_OF(MAX_BRAND_ROWS) " + 1";
    const char *own = NULL;
    const PGresult *staged;

    TRY(tenant_query(tenant, sql, SQL_ARGS(load_id), &staged));
    for (size_t row = 0; row < rows_count(staged); row++) {
        const char *place = row_text(staged, row, "place");

        if (row == MAX_BRAND_ROWS)
            return error_say(tenant->db.arena, &error_invalid,
                             "%s: a load may have at most %d rows of brands.", place,
                             MAX_BRAND_ROWS);
        if (row_bool(staged, row, "is_own") && own &&
            !text_equal(own, row_text(staged, row, "key")))
            return error_say(tenant->db.arena, &error_invalid,
                             "%s: only one brand can have is_own. Make this an alias of the other.",
                             place);
        own = row_bool(staged, row, "is_own") ? row_text(staged, row, "key") : own;
        TRY(put_brand(tenant, staged, row, counts));
    }
    return NULL;
}

static const struct error *add_engines(struct tenant_db *tenant, const char *load_id)
{
    static const char sql[] =
        "WITH spellings AS ("
        "  SELECT engine, min(position) AS line FROM reports.staged_answers" OF_LOAD " GROUP BY 1),"
        " firsts AS (SELECT DISTINCT ON (" ENGINE_KEY ") * FROM spellings ORDER BY " ENGINE_KEY
        ", line),"
        " added AS ("
        "  INSERT INTO reports.engines SELECT $1, engine FROM firsts ORDER BY line LIMIT $3::integer + 1"
        "  ON CONFLICT DO NOTHING RETURNING name)"
        "SELECT name, line, (SELECT count(*) FROM reports.engines WHERE workspace_id = $1) AS earlier"
        " FROM added JOIN firsts ON engine = name ORDER BY line";
    const PGresult *added;

    TRY(tenant_query(tenant, sql, SQL_ARGS(load_id, TEXT_OF(MAX_ENGINES)), &added));
    for (size_t row = 0; row < rows_count(added); row++)
        if (row_int(added, row, "earlier") + (int64_t)row >= MAX_ENGINES)
            return error_say(
                tenant->db.arena, &error_invalid,
                "line %s: a workspace may have at most %d engines, and \"%s\" is one more.",
                row_text(added, row, "line"), MAX_ENGINES, row_text(added, row, "name"));
    return NULL;
}

static const struct error *move_answers(struct tenant_db *tenant, const char *load_id,
                                        struct counts *counts)
{
    static const char sql[] =
        "WITH staged AS (DELETE FROM reports.staged_answers" OF_LOAD " RETURNING *),"
        " added AS ("
        "  INSERT INTO reports.answers"
        "   (workspace_id, position, engine, " ANSWER_COLUMNS ", cited_urls, words, fingerprint)"
        "  SELECT $1,"
        "   position + (SELECT coalesce(max(position), 0) FROM reports.answers WHERE workspace_id = $1),"
        "   (SELECT jsonb_object_agg(key, name) FROM reports.engines WHERE workspace_id = $1)"
        "    ->> " ENGINE_KEY ","
        "   " ANSWER_COLUMNS ", cited_urls, words, fingerprint"
        "  FROM staged ON CONFLICT (fingerprint, workspace_id) DO NOTHING RETURNING 1)"
        "SELECT (SELECT count(*) FROM added) AS added, (SELECT count(*) FROM staged) AS given";
    const PGresult *rows;

    TRY(tenant_query(tenant, sql, SQL_ARGS(load_id), &rows));
    *counts = (struct counts){row_int(rows, 0, "given"), row_int(rows, 0, "added")};
    return NULL;
}

static const cJSON *counts_to_json(struct arena *arena, struct counts counts)
{
    return JSON(arena, J_INT("added", counts.added),
                J_INT("existing", counts.given - counts.added));
}

const struct error *load_commit(struct tenant_db *tenant, const char *load_id, int64_t rows,
                                const cJSON **counts)
{
    struct arena *arena = tenant->db.arena;
    struct counts brands = {0};
    struct counts answers;

    TRY(load_lock(tenant));
    TRY(move_brands(tenant, load_id, &brands));
    TRY(add_engines(tenant, load_id));
    TRY(move_answers(tenant, load_id, &answers));
    if (brands.given + answers.given != rows)
        return error_say(arena, &error_conflict,
                         "The load has %" PRId64 " rows, not %" PRId64
                         ". It was committed already, or has "
                         "expired or been lost. Load it again: nothing is added twice.",
                         brands.given + answers.given, rows);
    *counts = JSON(arena, J_VALUE("brands", counts_to_json(arena, brands)),
                   J_VALUE("answers", counts_to_json(arena, answers)));
    return load_discard(tenant, load_id);
}
