#include "common/http/address.h"

#include <arpa/inet.h>
#include <string.h>

#define IPV4_AT 12
/* clang-format off */
#define IPV4(a, b, c, d, bits) {{{[10] = 0xFF, 0xFF, a, b, c, d}}, 96 + (bits)}
/* clang-format on */

static const struct network all_ipv4 = IPV4(0, 0, 0, 0, 0);
static const struct network global_ipv6 = {{{0x20}}, 3};
static const struct network loopback[] = {IPV4(127, 0, 0, 0, 8), {{{[15] = 1}}, 128}};
static const struct network nat64 = {{{0x00, 0x64, 0xFF, 0x9B}}, 96};

/* From IANA's special-purpose registries. IPv6 outside 2000::/3 needs no entry. */
static const struct network special[] = {
    IPV4(0, 0, 0, 0, 8),              /* this network */
    IPV4(10, 0, 0, 0, 8),             /* private */
    IPV4(100, 64, 0, 0, 10),          /* carrier NAT */
    IPV4(127, 0, 0, 0, 8),            /* loopback */
    IPV4(168, 63, 129, 16, 32),       /* Azure's host agent, which only looks public */
    IPV4(169, 254, 0, 0, 16),         /* link-local, with the clouds' metadata services */
    IPV4(172, 16, 0, 0, 12),          /* private */
    IPV4(192, 0, 0, 0, 24),           /* protocol assignments */
    IPV4(192, 0, 2, 0, 24),           /* documentation */
    IPV4(192, 88, 99, 0, 24),         /* 6to4 relays */
    IPV4(192, 168, 0, 0, 16),         /* private */
    IPV4(198, 18, 0, 0, 15),          /* benchmarking */
    IPV4(198, 51, 100, 0, 24),        /* documentation */
    IPV4(203, 0, 113, 0, 24),         /* documentation */
    IPV4(224, 0, 0, 0, 3),            /* multicast, reserved and broadcast */
    {{{0x20, 0x01}}, 23},             /* protocol assignments, with Teredo */
    {{{0x20, 0x01, 0x0D, 0xB8}}, 32}, /* documentation */
    {{{0x20, 0x02}}, 16},             /* 6to4, which embeds any IPv4 address */
    {{{0x3F, 0xFF}}, 20},             /* documentation */
};

static struct address from_ipv4(const void *four_bytes)
{
    struct address address = all_ipv4.base;

    memcpy(address.bytes + IPV4_AT, four_bytes, 4);
    return address;
}

bool address_parse(struct str text, struct address *out)
{
    char copy[INET6_ADDRSTRLEN] = "";

    if (text.len >= sizeof(copy))
        return false;
    memcpy(copy, text.data, text.len);
    *out = all_ipv4.base;
    return inet_pton(AF_INET, copy, out->bytes + IPV4_AT) == 1 ||
           inet_pton(AF_INET6, copy, out->bytes) == 1;
}

bool address_from_socket(const struct sockaddr *socket, struct address *out, int *port)
{
    struct sockaddr_in6 v6;
    struct sockaddr_in v4;

    if (socket->sa_family == AF_INET) {
        memcpy(&v4, socket, sizeof(v4));
        *out = from_ipv4(&v4.sin_addr);
        *port = ntohs(v4.sin_port);
        return true;
    }
    if (socket->sa_family != AF_INET6)
        return false;
    memcpy(&v6, socket, sizeof(v6));
    memcpy(out->bytes, &v6.sin6_addr, sizeof(out->bytes));
    *port = ntohs(v6.sin6_port);
    return true;
}

bool network_parse(const char *text, struct network *out)
{
    struct str prefix = str_of(text);
    struct str base = str_cut(&prefix, '/');
    int64_t width = memchr(base.data, ':', base.len) ? 128 : 32;
    int64_t bits = width;

    if (!address_parse(base, &out->base) ||
        (strchr(text, '/') && !str_to_int(prefix, width, &bits)))
        return false;
    out->bits = (unsigned)(128 - width + bits);
    return true;
}

static bool network_contains(const struct network *network, const struct address *address)
{
    unsigned whole = network->bits / 8;
    unsigned rest = network->bits % 8;

    return memcmp(network->base.bytes, address->bytes, whole) == 0 &&
           (!rest || (network->base.bytes[whole] ^ address->bytes[whole]) >> (8 - rest) == 0);
}

bool networks_contain(struct networks networks, const struct address *address)
{
    for (size_t i = 0; i < networks.count; i++)
        if (network_contains(&networks.items[i], address))
            return true;
    return false;
}

bool address_is_public(const struct address *address)
{
    struct address real =
        network_contains(&nat64, address) ? from_ipv4(address->bytes + IPV4_AT) : *address;

    return (network_contains(&all_ipv4, &real) || network_contains(&global_ipv6, &real)) &&
           !networks_contain((struct networks){special, COUNT_OF(special)}, &real);
}

bool address_is_allowed(const struct address *address, struct networks exceptions, bool has_tls)
{
    if (has_tls)
        return address_is_public(address) || networks_contain(exceptions, address);
    return networks_contain((struct networks){loopback, COUNT_OF(loopback)}, address) &&
           networks_contain(exceptions, address);
}

const char *address_bucket(struct arena *arena, const struct address *address)
{
    char text[INET6_ADDRSTRLEN] = "";
    struct address prefix = {0};

    memcpy(prefix.bytes, address->bytes, 8);
    if (network_contains(&all_ipv4, address))
        inet_ntop(AF_INET, address->bytes + IPV4_AT, text, sizeof(text));
    else
        inet_ntop(AF_INET6, prefix.bytes, text, sizeof(text));
    return str_copy(arena, str_of(text));
}

struct address address_behind_proxies(struct address peer, struct str forwarded_for,
                                      struct networks trusted)
{
    while (forwarded_for.len && networks_contain(trusted, &peer)) {
        const char *comma = memrchr(forwarded_for.data, ',', forwarded_for.len);
        size_t start = comma ? (size_t)(comma - forwarded_for.data) + 1 : 0;
        struct str last = {forwarded_for.data + start, forwarded_for.len - start};
        struct address claimed;

        if (!address_parse(str_trim(last), &claimed))
            break;
        peer = claimed;
        forwarded_for.len = start ? start - 1 : 0;
    }
    return peer;
}
