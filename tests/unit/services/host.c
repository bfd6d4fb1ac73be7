#include "services/gateway/tools/host.h"

#include "tests/unit/support/unit.h"

static const struct {
    const char *url, *value, *result;
} hosts[] = {
    {"https://{x}.api.example.com/v1", "eu", "https://eu.api.example.com/v1"},
    {"https://{x}.api.example.com:8443", "eu-2", "https://eu-2.api.example.com:8443"},
    {"https://{x}", "app.example.org", "https://app.example.org"},
    {"https://cell-{x}.example.net", "7", "https://cell-7.example.net"},
    {"https://{x}.example.net", "other", NULL},
    {"https://{x}.api.example.com", "a.b", NULL},
    {"https://{x}.api.example.com", "EU", NULL},
    {"https://{x}.api.example.com", "", NULL},
    {"https://{x}.api.example.com", ".", NULL},
    {"https://{x}.api.example.com", "evil.example/", NULL},
    {"https://{x}.api.example.com", "evil.example#", NULL},
    {"https://{x}.api.example.com", "user@eu", NULL},
    {"https://{x}.api.example.com", "eu%2e", NULL},
    {"https://{x}", "app.example.org.evil.example", NULL},
    {"https://{x}", "app.example.org.", NULL},
    {"https://{x}", "app.example.org:1", NULL},
    {"https://{x}", "api.example.com", NULL},
    {"https://{x}", NULL, NULL},
};

TEST_EACH(a_bound_host_stays_within_the_list, hosts)
{
    const struct backend backend = {
        .url = row->url,
        .hosts = LIST("*.api.example.com", "app.example.org", "cell-*.example.net"),
        .binds = (const struct bind[]){{"x", BIND_HOST, "tenant", NULL}, {0}},
    };

    ASSERT_TEXT(host_base_url(arena, &backend, JSON(arena, J_TEXT("tenant", row->value))),
                row->result);
}
