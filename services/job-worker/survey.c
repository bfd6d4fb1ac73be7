#include "services/job-worker/survey.h"

/* Answers are read a stretch at a time, since one long statement would keep Postgres from cleaning
 * up the queue, and so slow every other job. */
#define STRETCH 20000
#define FEW_ANSWERS 100 /* so few take one statement, and cannot cite too many domains */
#define RANKING_TIMEOUT_MS 600000

/* The subquery has the topic parsed once, not for each row. */
#define ANSWERS_ON_TOPIC                                                       \
    " WHERE workspace_id = $1 AND position BETWEEN $2 AND $3"                  \
    " AND answered_at >= (SELECT $4::date::timestamp AT TIME ZONE 'UTC')"      \
    " AND answered_at < (SELECT ($5::date + 1)::timestamp AT TIME ZONE 'UTC')" \
    " AND words @@ (SELECT reports.topic_query($6))"

const struct error error_tier_denied =
    ERROR_KIND(403, "TIER_DENIED", "The workspace's plan does not include this type of report.");

struct survey {
    struct claim *claim;
    struct lease *lease;
    struct tally *tally;
    const char *topic;
    const char *date_from;
    const char *date_to;
    int64_t first; /* the positions of the workspace's answers; 0 if it has none */
    int64_t last;
};

static const struct error *add_brands(struct survey *s, const PGresult *rows)
{
    if (!row_bool(rows, OWN_BRAND, "is_own"))
        return error_say(s->tally->arena, &error_cannot_report,
                         "The workspace has no brand of its own to look for. Add one first.");
    for (size_t i = 0; i < rows_count(rows); i++)
        TRY(tally_add_brand(s->tally, row_text(rows, i, "name"), row_text(rows, i, "aliases")));
    return NULL;
}

/* Brands and positions come from one statement, since one load can bring both. It gives a row for
 * each brand, and one too many, so that the tally refuses instead of leaving competitors out. */
static const struct error *read_job(struct survey *s)
{
    static const char sql[] =
        "SELECT topic, report_type, plan, report_type = ANY (report_types) AS is_in_plan,"
        " coalesce(date_from, '-infinity') AS date_from, coalesce(date_to, 'infinity') AS date_to,"
        " (SELECT min(position) FROM reports.answers WHERE workspace_id = $1) AS first,"
        " (SELECT max(position) FROM reports.answers WHERE workspace_id = $1) AS last,"
        " brand.name, is_own, array_to_string(aliases, E'\\n') AS aliases"
        " FROM reports.jobs CROSS JOIN reports.scoped_plan"
        " LEFT JOIN reports.brands brand"
        "  ON brand.workspace_id = $1 AND (is_own OR report_type = 'advanced')"
        " WHERE jobs.workspace_id = $1 AND jobs.id = $2"
        " ORDER BY is_own DESC, brand.name COLLATE \"C\" LIMIT 1 + " TEXT_OF(TALLY_MAX_BRANDS);
    struct claim *claim = s->claim;
    const PGresult *rows;

    TRY(db_query_row(&claim->db, sql, SQL_ARGS(claim->workspace_id, claim->job_id),
                     &error_claim_lost, &rows));
    if (!row_bool(rows, 0, "is_in_plan"))
        return error_say(claim->db.arena, &error_tier_denied,
                         "The workspace moved to the %s plan, which does not include %s reports.",
                         row_text(rows, 0, "plan"), row_text(rows, 0, "report_type"));
    s->topic = row_text(rows, 0, "topic");
    s->date_from = row_text(rows, 0, "date_from");
    s->date_to = row_text(rows, 0, "date_to");
    s->first = row_int(rows, 0, "first");
    s->last = row_int(rows, 0, "last");
    TRY(tally_init(s->tally, claim->db.arena,
                   text_equal(row_text(rows, 0, "report_type"), "advanced")));
    return add_brands(s, rows);
}

static const struct error *count_answer(void *context, const PGresult *row)
{
    struct survey *s = context;

    return tally_add_answer(s->tally, &(struct answer){
                                          .engine = row_text(row, 0, "engine"),
                                          .text = str_of(row_text(row, 0, "body")),
                                          .is_synthetic = row_bool(row, 0, "is_synthetic"),
                                          .week = row_text(row, 0, "week"),
                                          .domains = row_text(row, 0, "cited_domains"),
                                      });
}

static const struct error *visit_on_topic(struct survey *s, struct db db, const char *sql,
                                          int64_t first, int64_t last, db_visitor *visit)
{
    return db_each_row(&db, sql,
                       SQL_ARGS(s->claim->workspace_id, text_from_int(db.arena, first),
                                text_from_int(db.arena, last), s->date_from, s->date_to, s->topic),
                       visit, s);
}

/* Answers that were loaded twice, or deleted, leave gaps. Gives 0 if there is no later answer. */
static const struct error *position_after(struct survey *s, int64_t position, int64_t *out)
{
    static const char sql[] = "SELECT min(position) AS next FROM reports.answers"
                              " WHERE workspace_id = $1 AND position > $2";
    struct db *db = &s->claim->db;
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_ARGS(s->claim->workspace_id, text_from_int(db->arena, position)),
                 &rows));
    *out = row_int(rows, 0, "next");
    return NULL;
}

static const struct error *read_answers(struct survey *s)
{
    static const char sql[] = "SELECT engine, body, is_synthetic, cited_domains,"
                              " date_trunc('week', answered_at AT TIME ZONE 'UTC')::date AS week"
                              " FROM reports.answers" ANSWERS_ON_TOPIC;

    for (int64_t from = s->first; from && from <= s->last;) {
        int64_t to = from + STRETCH <= s->last ? from + STRETCH - 1 : s->last;

        if (s->lease->lost)
            return &error_claim_lost;
        s->lease->progress = (int)(100 * (from - s->first) / (s->last - s->first + 1));
        TRY(visit_on_topic(s, s->claim->db, sql, from, to, count_answer));
        if (to == s->last)
            break;
        TRY(position_after(s, to, &from));
    }
    return NULL;
}

static const struct error *set_domain(void *context, const PGresult *row)
{
    struct survey *s = context;

    return tally_set_domain(s->tally, row_text(row, 0, "domain"), row_int(row, 0, "answers"));
}

/* For more domains than the tally can hold. Postgres reads the answers again, and can use its disk.
 */
static const struct error *rank_domains(struct survey *s)
{
    static const char sql[] =
        "SELECT domain, count(*) AS answers FROM ("
        " SELECT unnest(string_to_array(cited_domains, ' ')) COLLATE \"C\" AS domain"
        " FROM reports.answers" ANSWERS_ON_TOPIC ") cited"
        " GROUP BY domain ORDER BY answers DESC, domain LIMIT " TEXT_OF(TALLY_TOP_DOMAINS);
    struct db db = s->claim->db;

    db.timeout_ms = RANKING_TIMEOUT_MS;
    tally_clear_domains(s->tally);
    return visit_on_topic(s, db, sql, s->first, s->last, set_domain);
}

/* Loads only add, after the last position. But a deletion between two statements would leave the
 * report with some of an engine's answers, so it starts again. */
static const struct error *read_in_many_statements(struct survey *s)
{
    static const char list[] =
        "SELECT ARRAY(SELECT id FROM reports.engines WHERE workspace_id = $1) AS ids";
    static const char check[] =
        "SELECT WHERE $2 <@ ARRAY(SELECT id FROM reports.engines WHERE workspace_id = $1)";
    struct db *db = &s->claim->db;
    const PGresult *engines;

    TRY(db_query(db, list, SQL_ARGS(s->claim->workspace_id), &engines));
    TRY(read_answers(s));
    if (s->tally->domains_overflowed)
        TRY(s->lease->lost ? &error_claim_lost : rank_domains(s));
    return db_query_row(
        db, check, SQL_ARGS(s->claim->workspace_id, row_text(engines, 0, "ids")),
        error_because(db->arena, &error_unavailable, "answers were deleted meanwhile"), NULL);
}

static const struct error *check_topic(struct survey *s)
{
    static const char sql[] = "SELECT numnode(reports.topic_query($1)) = 0 AS is_empty";
    const PGresult *rows;

    TRY(db_query(&s->claim->db, sql, SQL_ARGS(s->topic), &rows));
    s->tally->topic_is_empty = row_bool(rows, 0, "is_empty");
    return NULL;
}

const struct error *survey_run(struct claim *claim, struct lease *lease, struct tally *out)
{
    struct survey s = {.claim = claim, .lease = lease, .tally = out};

    TRY(read_job(&s));
    TRY(s.last - s.first < FEW_ANSWERS ? read_answers(&s) : read_in_many_statements(&s));
    return out->samples ? NULL : check_topic(&s);
}
