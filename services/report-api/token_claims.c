#include "services/report-api/token_claims.h"

#include "common/base/env.h"

#define MARK_VARIABLE "REPORT_API_ACCESS_TOKEN_CLAIM"
#define MAX_SCOPE_BYTES 200

static const struct error *read_mark(struct arena *arena, const char *client_id,
                                     struct token_claims *out)
{
    const char *setting;
    struct str rest;

    TRY(env_text(arena, MARK_VARIABLE, NULL, &setting));
    if (!setting)
        return NULL;
    rest = str_of(setting);
    out->mark.name = str_copy(arena, str_cut(&rest, '='));
    out->mark.value = str_copy(arena, rest);
    if (!*out->mark.name || !*out->mark.value)
        return error_say(arena, &error_setup,
                         MARK_VARIABLE " must be NAME=VALUE, such as token_use=access");
    if (text_equal(out->mark.name, "iss") || text_equal(out->mark.value, client_id))
        return error_say(arena, &error_setup,
                         MARK_VARIABLE " must be something that ID tokens lack, and they name the "
                                       "issuer and the client too; give the API its own audience");
    return NULL;
}

const struct error *token_claims_from_env(struct arena *arena, const char *client_id,
                                          struct token_claims *out)
{
    *out = (struct token_claims){0};
    TRY(env_text(arena, "REPORT_API_SUBJECT_CLAIM", "sub", &out->subject));
    TRY(env_text(arena, "REPORT_API_CLIENT_CLAIM", NULL, &out->client));
    TRY(env_text(arena, "REPORT_API_SCOPE", "profile", &out->required_scope));
    /* It is quoted in a header. */
    if (!text_is_made_of(out->required_scope, STR_ALPHANUMERIC "-._:/", MAX_SCOPE_BYTES))
        return error_say(
            arena, &error_setup,
            "REPORT_API_SCOPE must be one scope, of up to %d letters, digits and -._:/",
            MAX_SCOPE_BYTES);
    return read_mark(arena, client_id, out);
}

/* Lists come as arrays, and as words in a string. */
static bool holds(const cJSON *claim, const char *value)
{
    return json_has_text(claim, value) || text_has_word(json_text(claim), value);
}

bool token_claims_mark_access(const struct token_claims *names, const cJSON *header,
                              const cJSON *claims)
{
    const char *type = json_get_text(header, "typ");

    if (names->mark.name)
        return holds(json_get(claims, names->mark.name), names->mark.value);
    return text_equal_nocase(type, "at+jwt") || text_equal_nocase(type, "application/at+jwt");
}

const char *token_claims_client(const struct token_claims *names, const cJSON *claims)
{
    if (names->client)
        return json_get_text(claims, names->client);
    return json_get_text_or(claims, "client_id", json_get_text(claims, "azp"));
}

bool token_claims_have_scope(const struct token_claims *names, const cJSON *claims)
{
    return holds(json_get(claims, json_get(claims, "scp") ? "scp" : "scope"),
                 names->required_scope);
}
