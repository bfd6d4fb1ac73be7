#include "common/text/sanitize.h"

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

const char *sanitize_echoes(struct arena *arena, const char *json, struct secret secret)
{
    struct echo *echo = echo_new(arena, secret);

    if (!echo)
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
