#include "services/report-api/data/handlers.h"

#include <string.h>

#include "services/report-api/bodies.h"
#include "services/report-api/data/load.h"
#include "services/report-api/data/places.h"
#include "services/report-api/query.h"
#include "services/report-api/replies.h"

#define BATCH_TIMEOUT_MS 30000
#define UUID_DIGITS 32

typedef const struct error *data_work(struct request *req, struct tenant_db *tenant);

static const struct error *in_a_place(struct request *req, int timeout_ms, data_work *work)
{
    struct tenant_db *tenant = req->principal;
    const struct error *error;

    tenant->db.timeout_ms = timeout_ms;
    TRY(place_take(tenant));
    error = work(req, tenant);
    place_give_back(tenant);
    return error;
}

static const struct error *stage_and_commit(struct tenant_db *tenant, const struct batch *batch,
                                            const cJSON **counts)
{
    const char *load_id = random_id(tenant->db.arena);

    TRY(load_stage(tenant, load_id, batch));
    return load_commit(tenant, load_id, batch->rows, counts);
}

static const struct error *load(struct request *req, struct tenant_db *tenant)
{
    const cJSON *counts = NULL;
    struct batch batch;

    TRY(batch_read(req, &batch));
    TRY(db_begin(&tenant->db));
    TRY(db_finish(&tenant->db, stage_and_commit(tenant, &batch, &counts)));
    return reply_json(req, 200, counts);
}

static const struct error *read_load_id(struct request *req, const char **out)
{
    *out = request_param(req, "load_id");
    if (!db_is_uuid(*out) &&
        !(text_is_made_of(*out, "0123456789abcdef", UUID_DIGITS) && strlen(*out) == UUID_DIGITS))
        return error_say(req->arena, &error_invalid,
                         "load_id must be a UUID, with or without dashes.");
    return NULL;
}

static const struct error *stage(struct request *req, struct tenant_db *tenant)
{
    const char *load_id;
    struct batch batch;

    TRY(read_load_id(req, &load_id));
    TRY(batch_read(req, &batch));
    TRY(load_stage(tenant, load_id, &batch));
    return reply_json(req, 200, JSON(req->arena, J_INT("rows", batch.rows)));
}

static const struct error *commit(struct request *req, struct tenant_db *tenant)
{
    const cJSON *counts = NULL;
    const char *load_id;
    const cJSON *body;

    TRY(read_load_id(req, &load_id));
    TRY(body_read(req, BODY_COMMIT, &body));
    TRY(db_begin(&tenant->db));
    TRY(db_finish(&tenant->db,
                  load_commit(tenant, load_id, json_get_int_or(body, "rows", 0), &counts)));
    return reply_json(req, 200, counts);
}

static const struct error *discard(struct request *req, struct tenant_db *tenant)
{
    const char *load_id;

    TRY(read_load_id(req, &load_id));
    TRY(load_discard(tenant, load_id));
    return reply_done(req);
}

static const struct error *delete_of_engine(struct tenant_db *tenant, const char *engine,
                                            const PGresult **rows)
{
    static const char sql[] =
        "WITH engines AS (DELETE FROM reports.engines"
        "  WHERE workspace_id = $1 AND key = lower(normalize($2)) RETURNING name),"
        " answers AS (DELETE FROM reports.answers"
        "  WHERE workspace_id = $1 AND engine = (SELECT name FROM engines) RETURNING 1)"
        " SELECT count(*) FROM answers";

    TRY(load_lock(tenant));
    return tenant_query(tenant, sql, SQL_ARGS(engine), rows);
}

static const struct error *delete_answers(struct request *req, struct tenant_db *tenant)
{
    const PGresult *rows = NULL;
    const char *engine;

    TRY(query_path_part(req, "engine", &engine));
    TRY(db_begin(&tenant->db));
    TRY(db_finish(&tenant->db, delete_of_engine(tenant, engine, &rows)));
    if (!row_int(rows, 0, "count"))
        return error_say(req->arena, &error_not_found,
                         "The workspace has no answers from this engine.");
    return reply_json(req, 200, JSON(req->arena, J_INT("deleted", row_int(rows, 0, "count"))));
}

const struct error *data_load(struct request *req)
{
    return in_a_place(req, BATCH_TIMEOUT_MS, load);
}

const struct error *data_stage(struct request *req)
{
    return in_a_place(req, BATCH_TIMEOUT_MS, stage);
}

const struct error *data_commit(struct request *req)
{
    return in_a_place(req, BULK_TIMEOUT_MS, commit);
}

const struct error *data_discard(struct request *req)
{
    return in_a_place(req, BULK_TIMEOUT_MS, discard);
}

const struct error *data_delete_answers(struct request *req)
{
    return in_a_place(req, BULK_TIMEOUT_MS, delete_answers);
}

const struct error *data_list_engines(struct request *req)
{
    static const char sql[] =
        "SELECT coalesce(json_agg(json_build_object('name', name) ORDER BY name), '[]') AS engines"
        " FROM reports.engines WHERE workspace_id = $1";
    const PGresult *rows;

    TRY(tenant_query(req->principal, sql, SQL_NO_ARGS, &rows));
    return reply_json(req, 200, JSON(req->arena, J_RAW("engines", row_text(rows, 0, "engines"))));
}

const struct error *data_list_brands(struct request *req)
{
    static const char sql[] =
        "SELECT coalesce(json_agg(brand ORDER BY is_own DESC, name), '[]') AS brands"
        " FROM (SELECT name, is_own, aliases FROM reports.brands WHERE workspace_id = $1) brand";
    const PGresult *rows;

    TRY(tenant_query(req->principal, sql, SQL_NO_ARGS, &rows));
    return reply_json(req, 200, JSON(req->arena, J_RAW("brands", row_text(rows, 0, "brands"))));
}

const struct error *data_delete_brand(struct request *req)
{
    static const char sql[] =
        "DELETE FROM reports.brands WHERE workspace_id = $1 AND key = lower(normalize($2))";
    const char *name;

    TRY(query_path_part(req, "name", &name));
    TRY(tenant_query_row(
        req->principal, sql, SQL_ARGS(name),
        error_say(req->arena, &error_not_found, "The workspace has no such brand."), NULL));
    return reply_done(req);
}
