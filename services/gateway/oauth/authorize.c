#include "services/gateway/oauth/authorize.h"

#include <string.h>

#include "common/crypto/base64.h"
#include "common/http/url.h"
#include "services/gateway/audit/audit.h"
#include "services/gateway/identity/scopes.h"
#include "services/gateway/oauth/admission.h"
#include "services/gateway/oauth/clients.h"
#include "services/gateway/oauth/errors.h"
#include "services/gateway/oauth/redirect_uri.h"
#include "services/gateway/oauth/resource.h"

#define MAX_STATE_BYTES 2048
#define CHALLENGE_CHARS 43

static const struct error error_response_type =
    ERROR_KIND(400, "unsupported_response_type", "The response_type must be code.");
static const struct error error_consent_required = ERROR_KIND(
    400, "consent_required", "Every authorization asks the user, so prompt=none cannot work.");

/* A verified place to which errors may be sent. It is the request's principal from then on. */
struct return_address {
    struct client client;
    const char *redirect_uri;
    const char *state;
};

const char *authorize_reply_url(const struct request *req, const char *redirect_uri,
                                const char *state, const char *query)
{
    const char *common = FORM(req->arena, {"state", state}, {"iss", config_of(req)->public_url});

    return url_with_query(req->arena, redirect_uri,
                          text_format(req->arena, "%s&%s", query, common));
}

static const struct error *find_return_address(struct request *req, const struct form *query,
                                               struct return_address *out)
{
    TRY(form_check_single(req->arena, query, LIST("client_id", "redirect_uri", "state")));
    out->state = form_get(query, "state");
    if (str_of(out->state).len > MAX_STATE_BYTES)
        return error_say(req->arena, &error_invalid,
                         "The state is longer than the limit of %d bytes.", MAX_STATE_BYTES);
    TRY(clients_find(req, form_get(query, "client_id"), CLIENT_TO_CONNECT, &out->client));

    out->redirect_uri = form_get(query, "redirect_uri");
    if (!out->redirect_uri && list_length(out->client.redirect_uris) == 1)
        out->redirect_uri = out->client.redirect_uris[0];
    if (!out->redirect_uri ||
        !redirect_uri_is_among(req->arena, out->redirect_uri, out->client.redirect_uris))
        return &oauth_invalid_redirect_uri;
    /* Again, since the operator may have withdrawn a scheme after the client registered. */
    return redirect_uri_check(req->arena, out->redirect_uri,
                              config_of(req)->oauth.redirect_schemes);
}

/* Parameters that we do not know are ignored, as RFC 6749 asks; clients send many. */
static const struct error *check_parameters(struct request *req, const struct form *query,
                                            const struct endpoint **endpoint)
{
    const char *challenge = form_get(query, "code_challenge");

    TRY(form_check_single(
        req->arena, query,
        LIST("response_type", "code_challenge", "code_challenge_method", "scope", "prompt")));
    if (!form_get(query, "response_type"))
        return error_say(req->arena, &error_invalid, "A response_type is needed.");
    if (!text_equal(form_get(query, "response_type"), "code"))
        return &error_response_type;
    if (!text_equal(form_get(query, "code_challenge_method"), "S256") ||
        !text_is_made_of(challenge, BASE64URL_ALPHABET, CHALLENGE_CHARS) ||
        strlen(challenge) != CHALLENGE_CHARS)
        return error_say(req->arena, &error_invalid,
                         "PKCE is required: send a code_challenge, with the method S256.");
    if (text_has_word(form_get(query, "prompt"), "none"))
        return &error_consent_required;
    TRY(resource_in_form(req, query, endpoint));
    if (!*endpoint)
        *endpoint = resource_implied(config_of(req));
    return *endpoint ? NULL : &oauth_invalid_target;
}

const struct error *authorize_begin(struct request *req)
{
    static const char sql[] =
        "INSERT INTO gateway.authorizations (id, client_id, client_name, redirect_uri, state, code_challenge,"
        " endpoint, scopes, address, expires_at)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, now() + $10 * interval '1 second')";
    const struct config *config = config_of(req);
    struct return_address *back = ARENA_NEW(req->arena, struct return_address);
    const char *id = random_id(req->arena);
    const struct endpoint *endpoint;
    struct db db = database_for(req);
    const char *address;
    struct form query;

    if (!back)
        return &error_no_memory;
    TRY(request_query(req, &query));
    TRY(find_return_address(req, &query, back));
    req->principal = back;
    TRY(check_parameters(req, &query, &endpoint));
    req->principal = NULL; /* what fails from here on is ours to explain, not the client's */

    TRY(admission_request(req, ANONYMOUS_AUTHORIZATIONS, back->client.name, &address));
    TRY(db_query(&db, sql,
                 SQL_ARGS(id, back->client.id, back->client.name, back->redirect_uri, back->state,
                          form_get(&query, "code_challenge"), endpoint->name,
                          scopes_grant(form_get(&query, "scope"), SCOPES_ALL), address,
                          text_from_int(req->arena, config->seconds.flow)),
                 NULL));
    return respond_redirect(
        req, text_format(req->arena, "%s/auth/consent?request=%s", config->public_url, id));
}

/* Anyone can register a website as a redirect URI. Sending people there unasked would make us an
 * open redirector for phishing (RFC 9700, section 4.11.2), so they get our error page instead. */
static bool would_send_person_to_stranger(struct request *req, const struct return_address *back)
{
    return text_starts_with(text_lower(req->arena, back->redirect_uri), "https:") &&
           client_origin(config_of(req), back->client.id) != CLIENT_LISTED;
}

/* Older browsers send no Sec-Fetch-Mode. */
static bool is_navigation(const struct request *req)
{
    return text_equal(request_header(req, "Sec-Fetch-Mode"), "navigate") ||
           strstr(request_header_lines(req, "Accept", ","), "text/html");
}

void authorize_render_error(struct request *req, const struct error *error)
{
    const struct return_address *back = req->principal;
    bool is_browser = is_navigation(req);
    struct arena *arena = req->arena;

    if (back && !(is_browser && would_send_person_to_stranger(req, back))) {
        const char *query = FORM(arena, {"error", error->code},
                                 {"error_description", oauth_describe(arena, error)});

        respond_redirect(req, authorize_reply_url(req, back->redirect_uri, back->state, query));
    } else if (is_browser) {
        audit_note_error_page(req, error);
        respond_redirect(req,
                         text_format(arena, "%s/auth/error?%s", config_of(req)->public_url,
                                     FORM(arena, {"code", error->code}, {"reference", req->id})));
    } else {
        oauth_render_error(req, error);
        /* A 401 is for the token endpoint: here there is nothing to authenticate with. */
        req->reply.status = error_is(error, &oauth_invalid_client) ? 400 : req->reply.status;
    }
}
