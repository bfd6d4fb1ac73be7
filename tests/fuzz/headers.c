/* The values of headers: Link, WWW-Authenticate, traceparent with tracestate on a second line, and
 * X-Forwarded-For with a network on a second line. Addresses are only ever values here. */
#include <string.h>

#include "cli/client/challenge.h"
#include "common/base/buf.h"
#include "common/http/address.h"
#include "common/http/link.h"
#include "common/http/trace.h"
#include "tests/fuzz/support/fuzz.h"

#define TRACEPARENT_CHARS 55
#define MAX_TRACESTATE_CHARS 512

static const char *quoted(struct arena *arena, const char *text)
{
    return text_format(arena, "\"%s\"",
                       text_replace(arena, text_replace(arena, text, "\\", "\\\\"), "\"", "\\\""));
}

static void check_link(struct arena *arena, const char *header)
{
    const char *target = link_find(arena, header, "next");
    const char *decoy = text_format(arena, "</a>; title=%s, </b>; rel=next", quoted(arena, header));

    if (target)
        HOLDS(strstr(header, text_format(arena, "<%s>", target)));
    /* Nothing inside quotes counts. */
    HOLDS(text_equal(link_find(arena, decoy, "next"), "/b"));
}

static void check_challenge(struct arena *arena, const char *header)
{
    struct challenge found = challenge_parse(arena, header);

    if (found.resource_metadata || found.scope || found.error)
        HOLDS(strcasestr(header, "Bearer"));
    found = challenge_parse(arena, text_format(arena, "Basic realm=%s, Bearer scope=%s",
                                               quoted(arena, header), quoted(arena, header)));
    HOLDS(text_equal(found.scope, header) && !found.resource_metadata && !found.error);
}

static void check_trace(struct arena *arena, const char *parent, const char *state)
{
    struct trace trace = trace_parse(arena, parent, state);
    struct trace again = trace_parse(arena, trace.parent, trace.state);

    if (!trace.id)
        return;
    /* These go into headers and logs. */
    HOLDS(text_is_made_of(trace.parent, "0123456789abcdef-", TRACEPARENT_CHARS));
    HOLDS(!trace.state ||
          (text_is_printable(trace.state) && strlen(trace.state) <= MAX_TRACESTATE_CHARS));
    HOLDS(text_equal(again.id, trace.id) && text_equal(again.parent, trace.parent) &&
          fuzz_same(str_of(again.state), str_of(trace.state)));
}

static bool is_same_address(struct address a, struct address b)
{
    return memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}

/* One verdict for an IPv4 address, however it is wrapped in IPv6. */
static void check_address(struct arena *arena, const char *text)
{
    struct address address;
    struct address wrapped;

    if (!address_parse(str_of(text), &address))
        return;
    HOLDS(!address_is_allowed(&address, (struct networks){0}, false));
    HOLDS(address_parse(str_of(address_bucket(arena, &address)), &wrapped));
    if (strchr(text, ':'))
        return;
    HOLDS(address_parse(str_of(text_format(arena, "::ffff:%s", text)), &wrapped) &&
          is_same_address(address, wrapped));
    HOLDS(address_parse(str_of(text_format(arena, "64:ff9b::%s", text)), &wrapped) &&
          address_is_public(&wrapped) == address_is_public(&address));
}

static void check_forwarded(struct arena *arena, const char *header, const char *network_text)
{
    struct network network;
    struct networks trusted = {&network, 1};
    struct address client;
    struct address found;

    if (!network_parse(network_text, &network))
        return;
    HOLDS(network.bits <= 128 && networks_contain(trusted, &network.base));
    found = address_behind_proxies(network.base, fuzz_exact(arena, str_of(header)), trusted);
    HOLDS(*header || is_same_address(found, network.base));
    /* What a client claims counts for nothing, once a proxy has added where it came from. */
    if (!address_parse(str_of("203.0.113.9"), &client) || networks_contain(trusted, &client))
        return;
    found = address_behind_proxies(network.base,
                                   str_of(text_format(arena, "%s, 203.0.113.9", header)), trusted);
    HOLDS(is_same_address(found, client));
}

void fuzz(struct arena *arena, struct str input)
{
    const char *first = fuzz_text_line(arena, &input);
    const char *second = fuzz_text_line(arena, &input);

    check_link(arena, first);
    check_challenge(arena, first);
    check_trace(arena, first, second);
    check_address(arena, first);
    check_forwarded(arena, first, second);
}
