#include "services/user-verifier/session.h"

#include "common/base/utf8.h"
#include "common/config/rules_claims.h"
#include "services/user-verifier/cookies.h"

#define MAX_NAME_CHARS 100
#define MAX_EMAIL_CHARS 254
#define REMEMBER_SIGN_OUT_SECONDS (30 * 86400)

static struct cookie session_cookie(struct request *req, const struct user_source *source)
{
    return (struct cookie){text_format(req->arena, "tg_session_%s", source->name), source};
}

bool session_read(struct request *req, const struct user_source *source, struct session *out)
{
    const cJSON *value = cookie_get(req, session_cookie(req, source));

    *out = (struct session){
        .source = source,
        .id = json_get_text(value, "id"),
        .user_id = json_get_text(value, "user_id"),
        .subject = json_get_text(value, "subject"),
        .claims = json_get(value, "claims"),
        .exact_claims = json_get(value, "exact_claims"),
        .signed_in_at_ms = json_get_int_or(value, "signed_in_at_ms", 0),
    };
    request_note(req, LOG_TEXT("user", out->user_id));
    return out->id && out->user_id && out->subject;
}

static const char *label(struct arena *arena, const cJSON *claims, const char *name,
                         size_t max_chars)
{
    const char *text = utf8_label(arena, json_get_text(claims, name), max_chars);

    return *text ? text : NULL;
}

static const cJSON *labels_of(struct arena *arena, const cJSON *claims)
{
    const char *name = label(arena, claims, "name", MAX_NAME_CHARS);

    return JSON(
        arena,
        J_TEXT("name", name ? name : label(arena, claims, "preferred_username", MAX_NAME_CHARS)),
        J_TEXT("email", label(arena, claims, "email", MAX_EMAIL_CHARS)));
}

/* Admins find users by it, so it is not one that is unverified, or that a label had to alter. */
static const char *email_to_store(const cJSON *claims, const cJSON *labels)
{
    const char *email = oauth_identifier_claim(claims, "email");

    return text_equal(email, json_get_text(labels, "email")) ? email : NULL;
}

static void keep_claim(struct arena *arena, const cJSON *claims, const char *name, cJSON *kept)
{
    if (name && (cJSON_IsBool(json_get(claims, name)) || oauth_identifier_claim(claims, name)))
        json_set(arena, kept, J_VALUE(name, json_get(claims, name)));
}

static void keep_bound_claims(struct arena *arena, const cJSON *claims,
                              const struct backend *backend, cJSON *kept)
{
    for (const struct bind *bind = backend->binds; bind->name; bind++)
        if (field_parse(bind->field).kind == FIELD_CLAIM)
            keep_claim(arena, claims, field_parse(bind->field).name, kept);
}

/* A cookie is small, so it gets only those that the source's endpoints use. */
static const cJSON *claims_to_keep(struct request *req, const struct user_source *source,
                                   const cJSON *claims)
{
    cJSON *kept = json_new_object(req->arena);

    for (const struct endpoint *endpoint = verifier_of(req)->config->endpoints; endpoint->name;
         endpoint++) {
        if (endpoint->source != source)
            continue;
        keep_claim(req->arena, claims, endpoint->tenant_claim, kept);
        if (endpoint->picker.backend)
            keep_bound_claims(req->arena, claims, endpoint->picker.backend, kept);
        for (const struct tool_selector *tools = endpoint->tools; tools->backend; tools++)
            keep_bound_claims(req->arena, claims, tools->backend, kept);
    }
    rules_keep_claims(req->arena, verifier_of(req)->config, source, claims, kept);
    return kept;
}

const struct error *session_begin(struct request *req, const struct user_source *source,
                                  const cJSON *claims)
{
    const char *subject = oauth_identifier_claim(claims, source->subject_claim);
    const cJSON *labels = labels_of(req->arena, claims);
    struct arena *arena = req->arena;
    const cJSON *user;

    if (!subject)
        return error_because(
            arena, &error_setup,
            "the ID token has no claim \"%s\" of 1 to 255 bytes, or it is not verified",
            source->subject_claim);
    TRY(peer_ask(&verifier_of(req)->gateway, arena, "/internal/sign-ins",
                 JSON(arena, J_TEXT("issuer", source->client.issuer.url),
                      J_TEXT("subject_claim", source->subject_claim), J_TEXT("subject", subject),
                      J_TEXT("email", email_to_store(claims, labels)),
                      J_VALUE("name", json_get(labels, "name"))),
                 &user));
    request_note(req, LOG_TEXT("user", json_get_text(user, "user_id")));
    return cookie_set(req, session_cookie(req, source),
                      JSON(arena, J_TEXT("id", random_id(arena)),
                           J_VALUE("user_id", json_get(user, "user_id")),
                           J_TEXT("subject", subject), J_VALUE("claims", labels),
                           J_VALUE("exact_claims", claims_to_keep(req, source, claims)),
                           J_VALUE("signed_in_at_ms", json_get(user, "signed_in_at_ms"))),
                      verifier_of(req)->config->seconds.session);
}

const struct error *session_end(struct request *req, const struct user_source *source)
{
    return cookie_set(req, session_cookie(req, source), JSON(req->arena, J_BOOL("ended", true)),
                      REMEMBER_SIGN_OUT_SECONDS);
}

bool session_was_ended(struct request *req, const struct user_source *source)
{
    return json_get_bool_or(cookie_get(req, session_cookie(req, source)), "ended", false);
}

const char *session_tenant(const struct session *session, const struct endpoint *endpoint)
{
    return endpoint->tenant_claim
               ? oauth_identifier_claim(session->exact_claims, endpoint->tenant_claim)
               : "";
}
