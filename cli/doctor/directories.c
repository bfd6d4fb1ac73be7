/* What Claude's and ChatGPT's directories ask of a listing: see docs/clients.md. A gateway works
 * without any of it, so a lack is only a warning. */
#include "cli/doctor/doctor.h"
#include "common/base/buf.h"
#include "common/config/lock.h"

#define CHALLENGE "openai-apps-challenge"
#define MAX_NAMES_SHOWN 5

static void judge(struct doctor *d, bool is_met, const char *subject, const char *met,
                  const char *lack, const char *fix)
{
    report(d, is_met ? VERDICT_OK : VERDICT_WARNING, subject, is_met ? met : lack,
           is_met ? NULL : fix);
}

static bool has_words(const cJSON *object, const char *key)
{
    return str_trim(str_of(json_get_text(object, key))).len > 0;
}

static bool has_title(struct arena *arena, const cJSON *definition)
{
    (void)arena;
    return has_words(json_get(definition, "annotations"), "title");
}

static bool has_hints(struct arena *arena, const cJSON *definition)
{
    const cJSON *hints = json_get(definition, "annotations");

    (void)arena;
    return json_kind(json_get(hints, "readOnlyHint")) == JSON_BOOLEAN &&
           json_kind(json_get(hints, "destructiveHint")) == JSON_BOOLEAN &&
           json_kind(json_get(hints, "openWorldHint")) == JSON_BOOLEAN;
}

/* Where the OpenAPI file says nothing, the description only spells the name out. */
static bool has_description(struct arena *arena, const cJSON *definition)
{
    const char *text =
        text_replace(arena, json_get_text_or(definition, "description", ""), " ", "_");

    return has_words(definition, "description") &&
           !text_ends_with(json_get_text(definition, "name"), text_lower(arena, text));
}

static const struct rule {
    bool (*holds)(struct arena *arena, const cJSON *definition);
    const char *lack;
    const char *fix;
} rules[] = {
    {has_title, "no title", "Set title under the backend's tools, and lock again."},
    {has_hints, "a hint is missing", "Run `tenantgate lock`, which writes them all."},
    {has_description, "no description beyond the name",
     "Describe the operation in the OpenAPI file, or under the backend's tools, and lock again."},
};

static bool check_rule(struct doctor *d, const char *subject, const char *const *names,
                       const struct rule *rule)
{
    struct buf text = buf_new(d->arena);
    int count = 0;

    for (; names && *names; names++)
        if (!rule->holds(d->arena, json_get(lock_entry(d->arena, d->lock, *names), "definition")) &&
            ++count <= MAX_NAMES_SHOWN)
            buf_format(&text, "%s %s", count == 1 ? "" : ",", *names);
    if (count > MAX_NAMES_SHOWN)
        buf_format(&text, " and %d more", count - MAX_NAMES_SHOWN);
    if (count)
        report(d, VERDICT_WARNING, subject,
               text_format(d->arena, "%s:%s", rule->lack, buf_text(&text)), rule->fix);
    return !count;
}

static bool can_write(const struct doctor *d, const char *const *names)
{
    for (; names && *names; names++)
        if (!text_equal(json_get_text(lock_entry(d->arena, d->lock, *names), "risk"), "read"))
            return true;
    return false;
}

static void check_tools(struct doctor *d, const struct endpoint *endpoint)
{
    const char *subject = text_format(d->arena, "the tools of %s", endpoint->name);
    const cJSON *locked = json_get(json_get(d->lock, "endpoints"), endpoint->name);
    const char *const *names = json_text_list(d->arena, json_get(locked, "tools"));
    bool all_hold = true;

    if (!locked) {
        report(d, VERDICT_UNCHECKED, subject, "they are not in the lock", "Run `tenantgate lock`.");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        all_hold = check_rule(d, subject, names, &rules[i]) && all_hold;
    if (endpoint->search.is_on && can_write(d, names))
        report(d, VERDICT_WARNING, subject,
               "use_tool both reads and writes, and Claude's review wants those apart",
               "Submit an endpoint without search, or one that only reads.");
    else if (all_hold)
        report(d, VERDICT_OK, subject, "each has a title, a description and its hints", NULL);
}

static void check_link(struct doctor *d, const char *key, const char *url, const char *who_asks)
{
    const char *subject = text_format(d->arena, "branding.%s", key);
    struct http_call call = {.url = url,
                             .headers = LIST("Accept: */*"),
                             .timeout_ms = DOCTOR_CALL_MS,
                             .max_reply_bytes = KIB, /* only the status matters */
                             .repeatable = true};
    const struct error *error;
    struct http_reply reply;

    if (!url && json_at_path(d->arena, d->config->document.root, subject)) {
        report_unset(d, subject, "it");
    } else if (!url || text_starts_with(url, "mailto:")) {
        judge(d, url != NULL, subject, "it is an email address",
              text_format(d->arena, "there is none, and %s for it", who_asks),
              "Add it to the config before you submit a listing.");
    } else if (doctor_may_fetch(d, subject, url)) {
        error = http_send(d->documents.http, d->arena, &call, &reply);
        judge(d, reply.status >= 200 && reply.status < 400, subject, "it can be opened",
              error && !reply.status ? str_of(error->cause).data
                                     : text_format(d->arena, "%s answered %d", url, reply.status),
              "Make it a page that anyone can open.");
    }
}

static void check_address(struct doctor *d)
{
    struct url url;

    if (!url_parse(d->arena, d->config->public_url, &url))
        report_unset(d, "public_url", "it");
    else
        judge(d, !url_is_loopback(&url) && !host_looks_internal(url.host), "public_url",
              "it is https, and not local", "Claude and ChatGPT cannot reach this address",
              "Deploy under a public https name, or try it through a tunnel.");
}

void check_directories(struct doctor *d)
{
    const struct config *config = d->config;

    check_address(d);
    judge(d, config->oauth.dynamic_registration || config->oauth.metadata_documents, "oauth",
          "clients can introduce themselves", "only the clients in the config can connect",
          "Turn on oauth.metadata_documents or oauth.dynamic_registration.");
    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++)
        check_tools(d, endpoint);
    check_link(d, "privacy_url", config->branding.privacy_url, "both directories ask");
    check_link(d, "support_url", config->branding.support_url, "both directories ask");
    check_link(d, "terms_url", config->branding.terms_url, "ChatGPT's directory asks");
    check_link(d, "logo_url", config->branding.logo_url, "Claude's directory asks");
    judge(d, json_get(config->well_known, CHALLENGE) != NULL, "well_known." CHALLENGE,
          "it is in the config", "there is none, and ChatGPT's directory proves your domain by it",
          "When you submit, copy the token from OpenAI's portal to there.");
}
