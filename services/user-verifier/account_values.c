#include "services/user-verifier/account_values.h"

#include "common/base/clock.h"
#include "common/base/moment.h"
#include "services/user-verifier/client_values.h"
#include "services/user-verifier/forms.h"
#include "services/user-verifier/legible.h"

/* The first that fits is used. */
static const struct {
    const char *action; /* a pattern */
    const char *if_done;
    const char *if_not;
} wordings[] = {
    {"tool.call", "Ran", "Tried to run"},
    {"user.sign_in", "Signed in", "Could not sign in"},
    {"consent.give", "Connected an assistant", "Could not connect an assistant"},
    {"consent.deny", "Declined an assistant", "Could not decline an assistant"},
    {"connection.suspend", "Suspended an assistant", "Could not suspend an assistant"},
    {"connection.end", "Disconnected an assistant", "Could not disconnect an assistant"},
    {"token.*", "Renewed an assistant’s access", "Turned an assistant away"},
    {"grant.collect", "Linked an account", "Did not link an account"},
    {"grant.revoke", "Disconnected an account", "Could not disconnect an account"},
    {"approval.request", "Asked for approval of", "Could not ask for approval of"},
    {"approval.approve", "Approved", "Could not approve a request"},
    {"approval.deny", "Denied", "Could not deny a request"},
    {"approval.view", "Opened a request", "Could not open a request"},
    {"admin.*.revoke", "Access was taken away", "Access was left as it was"},
    {"admin.*", "Access was changed", "Access was left as it was"},
};

static const char *span_in_words(struct arena *arena, int64_t seconds)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {{"day", 86400}, {"hour", 3600}, {"minute", 60}};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        int64_t count = seconds / units[i].seconds;

        if (count > 0)
            return text_format(arena, "%s %s%s", text_from_int(arena, count), units[i].name,
                               count > 1 ? "s" : "");
    }
    return NULL;
}

/* Told from now, since without a script a page does not know its reader's time zone. */
static const cJSON *time_values(struct arena *arena, int64_t at_ms, bool is_deadline)
{
    int64_t ago = clock_unix() - at_ms / 1000;
    const char *span = span_in_words(arena, is_deadline ? -ago : ago);
    const char *words = is_deadline ? text_format(arena, "in %s", span ? span : "under a minute")
                        : span      ? text_format(arena, "%s ago", span)
                                    : "just now";

    return at_ms ? JSON(arena, J_TEXT("exact", moment_print(arena, at_ms / 1000 * 1000000)),
                        J_TEXT("words", words))
                 : NULL;
}

static int64_t written_time_ms(const cJSON *item, const char *key)
{
    int64_t us;

    return moment_parse(json_get_text_or(item, key, ""), DATE_ORDER_UNKNOWN, &us) ? 0 : us / 1000;
}

/* For text that a stranger or a model chose, where nothing may hide or reorder what is around it.
 */
static const cJSON *form_values(struct request *req, const struct session *session,
                                const char *action, const cJSON *item)
{
    const char *id = json_get_text(item, "id");

    return JSON(req->arena, J_TEXT("action", action), J_TEXT("id", id),
                J_TEXT("source", session->source->name),
                J_TEXT("csrf", forms_token(req, session, action, id)));
}

static const char *provider_title(const struct request *req, const cJSON *item)
{
    const char *name = json_get_text(item, "provider");
    const struct provider *provider = config_provider(verifier_of(req)->config, name);

    return provider ? provider->title : name;
}

cJSON *account_agent_values(struct request *req, const struct session *session, const cJSON *item)
{
    const char *endpoint = json_get_text(item, "endpoint");
    struct arena *arena = req->arena;

    return JSON(
        arena, J_VALUE("client", client_values(arena, item)), legible_member(arena, item, "tenant"),
        J_TEXT("endpoint", text_equal(endpoint, DEFAULT_ENDPOINT) ? NULL : endpoint),
        J_VALUE("may_write", json_get(item, "may_write")),
        J_VALUE("is_suspended", json_get(item, "is_suspended")),
        J_VALUE("created", time_values(arena, json_get_int_or(item, "created_at_ms", 0), false)),
        J_VALUE("used", time_values(arena, json_get_int_or(item, "used_at_ms", 0), false)),
        J_VALUE("form", form_values(req, session, ACCOUNT_DISCONNECT_AGENT, item)));
}

cJSON *account_linked_values(struct request *req, const struct session *session, const cJSON *item)
{
    struct arena *arena = req->arena;

    return JSON(
        arena, J_TEXT("provider", provider_title(req, item)), legible_member(arena, item, "tenant"),
        J_TEXT("scopes", text_replace(arena, json_get_text_or(item, "scopes", ""), " ", ", ")),
        J_VALUE("created", time_values(arena, json_get_int_or(item, "created_at_ms", 0), false)),
        J_VALUE("form", form_values(req, session, ACCOUNT_DISCONNECT_LINKED, item)));
}

cJSON *account_approval_values(struct request *req, const struct session *session,
                               const cJSON *item)
{
    struct arena *arena = req->arena;

    return JSON(arena, J_VALUE("url", json_get(item, "url")),
                legible_member(arena, item, "client_name"), legible_member(arena, item, "tool"),
                legible_member(arena, item, "tenant"),
                J_VALUE("expires", time_values(arena, written_time_ms(item, "expires_at"), true)),
                J_VALUE("form", form_values(req, session, ACCOUNT_DENY_APPROVAL, item)));
}

static const char *in_plain_words(struct arena *arena, const char *code)
{
    return text_replace(arena, text_replace(arena, text_lower(arena, code), "_", " "), ".", " ");
}

static const char *words_for(struct arena *arena, const char *action, bool is_done)
{
    for (size_t i = 0; i < COUNT_OF(wordings); i++)
        if (text_matches(action, wordings[i].action))
            return is_done ? wordings[i].if_done : wordings[i].if_not;
    return in_plain_words(arena, action);
}

cJSON *account_event_values(struct request *req, const struct session *session, const cJSON *item)
{
    const char *outcome = json_get_text_or(item, "outcome", "");
    bool is_done = text_equal(outcome, "OK");
    struct arena *arena = req->arena;

    (void)session;
    return JSON(arena,
                J_TEXT("words", words_for(arena, json_get_text_or(item, "action", ""), is_done)),
                J_TEXT("problem", is_done ? NULL : in_plain_words(arena, outcome)),
                J_BOOL("by_admin", text_equal(json_get_text(item, "actor"), "admin")),
                J_TEXT("provider", provider_title(req, item)),
                legible_member(arena, item, "client_name"), legible_member(arena, item, "tenant"),
                legible_member(arena, item, "tool"), legible_member(arena, item, "arguments"),
                J_VALUE("when", time_values(arena, written_time_ms(item, "time"), false)));
}

/* A template chooses by which member is there, so each outcome becomes the name of one. */
const cJSON *account_result_values(struct request *req, const cJSON *result)
{
    const cJSON *linked = json_get(result, "linked");
    struct arena *arena = req->arena;
    cJSON *revocations = json_new_array(arena);
    const char *done = json_get_text_or(result, "done", "");
    const cJSON *one;

    cJSON_ArrayForEach(one, linked)
        json_add(
            arena, revocations,
            J_VALUE(NULL, JSON(arena, J_TEXT("provider", provider_title(req, one)),
                               J_BOOL(json_get_text_or(one, "at_provider", "pending"), true))));
    return JSON(arena, J_BOOL(text_format(arena, "did_%s", done), true),
                J_BOOL("left_linked", text_equal(done, "agent") && !linked),
                J_VALUE("revocations", revocations));
}
