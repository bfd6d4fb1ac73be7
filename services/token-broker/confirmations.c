#include "services/token-broker/confirmations.h"

#include "common/http/peer.h"
#include "services/token-broker/flows.h"
#include "services/token-broker/redemption.h"
#include "services/token-broker/terms.h"

/* Longer than all the calls to a provider that one code needs. With no outcome by then, the replica
 * that held the code has died. */
#define REDEEM_SECONDS "45"

/* clang-format off */
#define SELECT_BY(column)                                                                       \
    "SELECT id, user_id, subject, tenant, provider, endpoint, terms,"                           \
    " authorization_id AS authorization, coalesce(outcome, CASE"                                \
    "  WHEN created_at > now() - interval '" REDEEM_SECONDS " seconds' THEN 'pending'"          \
    "  ELSE 'failed' END) AS outcome"                                                           \
    " FROM broker.confirmations WHERE " column " = $1 AND expires_at > now()"
/* clang-format on */

static const struct error *require_source(struct request *req, const cJSON *body,
                                          const struct user_source *source)
{
    const char *asking = json_get_text(body, "source");

    if (asking && !text_equal(asking, source->name))
        return error_because(req->arena, &error_flow_expired,
                             "the verifier of %s asked about a flow of %s", asking, source->name);
    return NULL;
}

static const struct error *find(struct request *req, const cJSON *body, const char *sql,
                                const char *key, const cJSON **out)
{
    struct db db = database_for(req);
    const struct user_source *source;
    const PGresult *rows;

    TRY(db_query_row(&db, sql, SQL_ARGS(key), &error_flow_expired, &rows));
    *out = row_as_json(req->arena, rows, 0);
    TRY(terms_check(req, *out, &error_flow_expired, &source));
    return require_source(req, body, source);
}

static bool has_same_subject(const cJSON *row, const cJSON *body)
{
    return text_equal(json_get_text(row, "subject"), json_get_text(body, "subject"));
}

static const struct error *respond_with_id(struct request *req, const cJSON *row)
{
    return respond_json(req, 200, JSON(req->arena, J_TEXT("id", json_get_text(row, "id"))));
}

/* In one statement, so that a repeat finds the flow or its confirmation, and never neither. Only a
 * user's newest confirmations are kept, which bounds the table. */
static const struct error *replace_flow(struct flow *flow)
{
    static const char sql[] =
        "WITH taken AS (" FLOWS_SPEND " RETURNING *),"
        " oldest AS (DELETE FROM broker.confirmations WHERE id IN"
        "  (SELECT id FROM broker.confirmations WHERE user_id = (SELECT user_id FROM taken)"
        "   ORDER BY expires_at DESC OFFSET 20 FOR UPDATE SKIP LOCKED))"
        " INSERT INTO broker.confirmations (id, flow_id_digest, user_id, subject, tenant, provider,"
        " endpoint, terms, authorization_id, expires_at)"
        " SELECT id, $3, user_id, subject, tenant, provider,"
        " endpoint, terms, authorization_id, now() + $2 * interval '1 second' FROM taken";
    struct db *db = &flow->vault.db;
    const char *seconds = text_from_int(db->arena, flow->vault.broker->config->seconds.flow);

    return db_query_row(db, sql,
                        SQL_ARGS(json_get_text(flow->row, "id"), seconds,
                                 json_get_text(flow->row, "flow_id_digest")),
                        &error_flow_expired, NULL);
}

static const struct error *redeem(struct request *req, struct flow *flow)
{
    static const char sql[] = "UPDATE broker.confirmations SET outcome = $2 WHERE id = $1";
    const char *outcome;
    const struct error *mismatch = redemption_run(&flow->vault, flow->row, &outcome);

    if (mismatch)
        outcome = mismatch->code;
    request_note(req, LOG_TEXT("outcome", outcome));
    TRY(db_query(&flow->vault.db, sql, SQL_ARGS(json_get_text(flow->row, "id"), outcome), NULL));
    return mismatch;
}

static const struct error *confirm(struct request *req, const cJSON *body)
{
    struct flow flow;

    TRY(flows_find(req, body, &flow));
    TRY(require_source(req, body, flow.source));
    if (!has_same_subject(flow.row, body)) {
        TRY(flows_destroy(&flow));
        return redemption_count(flow.vault.provider, &error_user_mismatch);
    }
    TRY(replace_flow(&flow));
    TRY(redeem(req, &flow));
    return respond_with_id(req, flow.row);
}

static const struct error *answer_again(struct request *req, const cJSON *body)
{
    static const char sql[] = SELECT_BY("flow_id_digest");
    const char *outcome;
    const cJSON *row;

    TRY(find(req, body, sql, flows_id_digest(req, body), &row));
    outcome = json_get_text(row, "outcome");
    if (!has_same_subject(row, body) || text_equal(outcome, error_user_mismatch.code))
        return &error_user_mismatch;
    if (text_equal(outcome, error_tenant_mismatch.code))
        return &error_tenant_mismatch;
    return respond_with_id(req, row);
}

const struct error *confirmations_create(struct request *req)
{
    const struct error *error;
    const cJSON *body;

    TRY(peer_read(req, LIST("flow_id", "source", "subject"), &body));
    error = confirm(req, body);
    /* The bare constant means that no flow is there, so this may be a repeat. */
    return error == &error_flow_expired ? answer_again(req, body) : error;
}

const struct error *confirmations_show(struct request *req)
{
    static const char sql[] = SELECT_BY("id");
    const cJSON *body;
    const cJSON *row;

    TRY(peer_read(req, LIST("id"), &body));
    TRY(find(req, body, sql, json_get_text(body, "id"), &row));
    return respond_json(req, 200, row);
}
