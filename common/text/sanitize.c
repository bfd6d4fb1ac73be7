#include "common/text/sanitize.h"

#include <string.h>

#include "common/text/credentials.h"
#include "common/text/echo.h"
#include "common/text/hidden.h"
#include "common/text/images.h"
#include "common/text/injection.h"
#include "common/text/json_strings.h"

struct finding {
    const char *sign;
    const char *const *trusted_hosts;
};

static void cut_hidden(void *context, struct json_string string, struct cuts *cuts)
{
    (void)context;
    hidden_find(string.text, cuts);
}

const char *sanitize_hidden_text(struct arena *arena, const char *json)
{
    return json_strings_edit(arena, json, cut_hidden, NULL, "");
}

static void cut_echoes(void *echo, struct json_string string, struct cuts *cuts)
{
    echo_find(echo, string.text, cuts);
}

/* No key or value reaches across a quote that has no backslash before it. So this takes long steps
 * through a reply whose strings are all shorter than the secret. */
static bool may_have_token_of(size_t bytes, struct str json)
{
    for (size_t at = 0; json.len - at >= bytes;) {
        const char *quote = memrchr(json.data + at, '"', bytes);

        if (!quote || (quote > json.data && quote[-1] == '\\'))
            return true;
        at = (size_t)(quote - json.data) + 1;
    }
    return false;
}

const char *sanitize_echoes(struct arena *arena, const char *json, struct secret secret)
{
    struct echo *echo = echo_new(arena, secret);

    if (!echo || !may_have_token_of(echo_least_bytes(echo), str_of(json)))
        return arena_failed(arena) ? "null" : json;
    return json_strings_edit(arena, json, cut_echoes, echo, SANITIZE_REDACTED);
}

static void cut_credentials(void *context, struct json_string string, struct cuts *cuts)
{
    (void)context;
    credentials_find(string.key, string.text, cuts);
}

const char *sanitize_credentials(struct arena *arena, const char *json)
{
    return json_strings_edit(arena, json, cut_credentials, NULL, SANITIZE_REDACTED);
}

static void note_injection(void *context, struct json_string string, struct cuts *cuts)
{
    struct finding *finding = context;

    (void)cuts;
    if (!finding->sign)
        finding->sign = injection_find(string.text);
}

const char *sanitize_find_injection(struct arena *arena, const char *json)
{
    struct finding finding = {0};

    json_strings_edit(arena, json, note_injection, &finding, "");
    return finding.sign;
}

static void note_image(void *context, struct json_string string, struct cuts *cuts)
{
    struct finding *finding = context;

    (void)cuts;
    if (!finding->sign)
        finding->sign = images_find(string.text, finding->trusted_hosts);
}

const char *sanitize_find_image(struct arena *arena, const char *json,
                                const char *const *trusted_hosts)
{
    struct finding finding = {.trusted_hosts = trusted_hosts};

    json_strings_edit(arena, json, note_image, &finding, "");
    return finding.sign;
}

enum step {
    STEP_HIDDEN_TEXT,
    STEP_ECHOES,
    STEP_CREDENTIALS,
    STEP_JUDGING,
};

/* Tries every step on the text as it came. That is what each would see, up to the first that cuts.
 */
struct survey {
    const struct sanitize_steps *steps;
    struct echo *echo;
    enum step first_to_cut; /* STEP_JUDGING if none does */
    struct finding injection;
    struct finding image;
};

static void try_step(struct survey *s, enum step step, struct json_string string, struct cuts *cuts)
{
    if (step == STEP_HIDDEN_TEXT && s->steps->hidden_text)
        hidden_find(string.text, cuts);
    else if (step == STEP_ECHOES && s->echo)
        echo_find(s->echo, string.text, cuts);
    else if (step == STEP_CREDENTIALS && s->steps->credentials)
        credentials_find(string.key, string.text, cuts);
    if (cuts_any(cuts))
        s->first_to_cut = step;
}

static void survey_string(void *context, struct json_string string, struct cuts *cuts)
{
    struct survey *s = context;

    for (enum step step = STEP_HIDDEN_TEXT; step < s->first_to_cut; step++)
        try_step(s, step, string, cuts);
    cuts_reset(cuts, 0);
    if (s->first_to_cut == STEP_JUDGING && s->steps->injection)
        note_injection(&s->injection, string, cuts);
    if (s->first_to_cut == STEP_JUDGING && s->steps->images)
        note_image(&s->image, string, cuts);
}

static struct survey survey(struct arena *arena, const char *json,
                            const struct sanitize_steps *steps)
{
    struct survey s = {.steps = steps,
                       .echo = echo_new(arena, steps->echoes_of),
                       .first_to_cut = STEP_JUDGING,
                       .image.trusted_hosts = steps->trusted_hosts};

    if (json_strings_edit(arena, json, survey_string, &s, "") != json)
        s.first_to_cut = STEP_HIDDEN_TEXT; /* it failed, and each step says so in its own way */
    return s;
}

static bool replace(const char **json, const char *edited)
{
    bool is_changed = edited != *json;

    *json = edited;
    return is_changed;
}

/* The known secret goes before the shapes, which might take only a part of it. */
static void cut_from(struct arena *arena, enum step first, const struct sanitize_steps *steps,
                     struct sanitized *out)
{
    if (first <= STEP_HIDDEN_TEXT && steps->hidden_text)
        out->had_hidden_text = replace(&out->json, sanitize_hidden_text(arena, out->json));
    if (first <= STEP_ECHOES)
        out->had_echoes = replace(&out->json, sanitize_echoes(arena, out->json, steps->echoes_of));
    if (steps->credentials)
        out->had_credentials = replace(&out->json, sanitize_credentials(arena, out->json));
}

struct sanitized sanitize(struct arena *arena, const char *json, const struct sanitize_steps *steps)
{
    struct sanitize_steps judging = {.injection = steps->injection,
                                     .images = steps->images,
                                     .trusted_hosts = steps->trusted_hosts};
    struct survey found = survey(arena, json, steps);
    struct sanitized out = {.json = json};

    if (found.first_to_cut != STEP_JUDGING) {
        cut_from(arena, found.first_to_cut, steps, &out);
        if (steps->injection || steps->images)
            found = survey(arena, out.json, &judging);
    }
    out.injection = found.injection.sign;
    out.image = found.image.sign;
    return out;
}
