#include "cli/client/challenge.h"
#include "cli/doctor/doctor.h"
#include "tests/unit/support/unit.h"

static const struct {
    const char *header;
    const char *scope;
} challenges[] = {
    {"Bearer scope=\"a b\"", "a b"},
    {"bearer realm=x,SCOPE = a", "a"},
    {"Basic scope=\"no\", Bearer scope=\"a\", DPoP scope=\"no\"", "a"},
    {"Negotiate YWJj==, Bearer scope=\"a\"", "a"},
    {"Bearer error_description=\"\\\", scope=\\\"no\", scope=\"a\\\\\"", "a\\"},
    {"Bearer scope=\"a\\", "a\\"},
    {"Bearer xscope=\"no\" = ,=", "none"},
    {NULL, "none"},
};

TEST_EACH(only_the_bearer_challenge_is_read, challenges)
{
    const char *scope = challenge_parse(arena, row->header).scope;

    ASSERT_TEXT(scope ? scope : "none", row->scope);
}

static const struct {
    const char *host;
    bool is_internal;
} hosts[] = {
    {"postgres", true},
    {"api.shop.svc", true},
    {"api.shop.svc.cluster.local", true},
    {"api.example.com", false},
    {"host.docker.internal", true},
    {"localhost", false},
    {"192.0.2.1", false},
    {"/run/postgresql", false},
    {"[::1]", false},
};

TEST_EACH(a_cluster_s_names_are_told_from_others, hosts)
{
    ck_assert(host_looks_internal(row->host) == row->is_internal);
}
