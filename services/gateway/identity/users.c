#include "services/gateway/identity/users.h"

#include "services/gateway/audit/audit.h"

const struct error *users_sign_in(struct request *req)
{
    static const char sql[] =
        "INSERT INTO gateway.users (issuer, subject_claim, subject, email, name) VALUES ($1, $2, $3, $4, $5)"
        " ON CONFLICT (issuer, subject_claim, subject) DO UPDATE SET email = $4, name = $5, signed_in_at = now()"
        " RETURNING id, " SQL_MS("signed_in_at") " AS signed_in_at";
    struct db db = database_for(req);
    const PGresult *rows;
    const cJSON *body;

    TRY(peer_read(req, LIST("issuer", "subject_claim", "subject"), &body));
    TRY(db_query(&db, sql,
                 SQL_ARGS(json_get_text(body, "issuer"), json_get_text(body, "subject_claim"),
                          json_get_text(body, "subject"), json_get_text(body, "email"),
                          json_get_text(body, "name")),
                 &rows));
    request_note(req, LOG_TEXT("user", row_text(rows, 0, "id")));
    audit_note(req, (struct audit_event){
                        .action = "user.sign_in",
                        .outcome = "OK",
                        .actor = "user",
                        .user_id = row_text(rows, 0, "id"),
                        .issuer = json_get_text(body, "issuer"),
                    });
    return respond_json(req, 200,
                        JSON(req->arena, J_TEXT("user_id", row_text(rows, 0, "id")),
                             J_INT("signed_in_at_ms", row_int(rows, 0, "signed_in_at"))));
}

const struct error *users_read_request(struct request *req, const char *const *required,
                                       const cJSON **body, const char **user_id)
{
    TRY(peer_read(req, required, body));
    *user_id = json_get_text(*body, "user_id");
    if (!db_is_uuid(*user_id))
        return error_say(req->arena, &error_invalid, "The user_id is not a UUID.");
    request_note(req, LOG_TEXT("user", *user_id));
    return NULL;
}
