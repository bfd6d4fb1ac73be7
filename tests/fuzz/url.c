/* URLs, redirect URIs, cited domains and URI templates. The input is a URI, and on a second line
 * another one or a template. */
#include <string.h>

#include "common/base/utf8.h"
#include "common/http/url.h"
#include "common/mcp/uri_template.h"
#include "services/gateway/oauth/redirect_uri.h"
#include "services/report-api/data/domain.h"
#include "tests/fuzz/support/fuzz.h"

static void check_url(struct arena *arena, const char *text)
{
    struct url url;
    struct url again;

    if (!url_parse(arena, text, &url))
        return;
    HOLDS(text_is_printable(url.origin) && !strpbrk(url.host, "@/\\?# "));
    HOLDS(text_equal(url.origin, text_lower(arena, url.origin)));
    HOLDS(*url.path == '/' && !strpbrk(url.path, "?#"));
    /* What we check and what we later call must be the same place. */
    HOLDS(url_parse(arena, text_format(arena, "%s%s", url.origin, url.path), &again) &&
          text_equal(again.origin, url.origin) && text_equal(again.path, url.path));
    HOLDS(url_parse(arena, url_without_query(arena, text), &again) &&
          text_equal(again.origin, url.origin) && !again.query && !again.has_fragment);
}

static void check_redirect(struct arena *arena, const char *asked, const char *registered)
{
    const char *const *schemes = LIST("cursor", "com.example.app");
    struct url a;
    struct url b;

    if (redirect_uri_check(arena, registered, schemes))
        return;
    HOLDS(text_is_printable(registered) && !strpbrk(registered, "#\\ \"<>"));
    HOLDS(redirect_uri_is_among(arena, registered, LIST(registered)));
    if (text_equal(asked, registered) || !redirect_uri_is_among(arena, asked, LIST(registered)))
        return;
    HOLDS(!redirect_uri_check(arena, asked, schemes));
    HOLDS(url_parse(arena, asked, &a) && url_parse(arena, registered, &b) && url_is_loopback(&a) &&
          text_equal(a.host, b.host) && text_equal(a.path, b.path));
}

static void check_domain(struct arena *arena, const char *cited)
{
    const char *domain = utf8_is_text(str_of(cited)) ? domain_of(arena, cited) : NULL;

    if (domain)
        HOLDS(*domain && utf8_is_text(str_of(domain)) && !strpbrk(domain, "/:@?# "));
}

static void check_template(struct arena *arena, const char *uri, const char *template)
{
    bool is_plain = uri_is_plain(uri);
    const char *folded = uri_fold(arena, uri);

    if (is_plain)
        HOLDS(!strstr(text_format(arena, "/%s/", folded), "/../"));
    if (uri_template_is_valid(template) && !strchr(template, '{'))
        HOLDS(uri_template_matches(template, uri) == (is_plain && text_equal(template, uri)));
    if (!uri_template_matches(template, uri))
        return;
    HOLDS(is_plain && uri_template_is_valid(template));
    HOLDS(uri_template_literal_bytes(template) <= strlen(uri));
    HOLDS(!uri_template_has_variable(template, "id") || strstr(template, "id"));
}

void fuzz(struct arena *arena, struct str input)
{
    const char *first = fuzz_text_line(arena, &input);
    const char *second = fuzz_text_line(arena, &input);

    check_url(arena, first);
    check_redirect(arena, first, second);
    check_domain(arena, first);
    check_template(arena, first, second);
}
