/* IP addresses and networks. IPv4 is held in its IPv6-mapped form, so both spellings of an address
 * get the same answer. */
#pragma once

#include <sys/socket.h>

#include "common/base/str.h"

struct address {
    unsigned char bytes[16];
};

struct network {
    struct address base;
    unsigned bits;
};

struct networks {
    const struct network *items;
    size_t count;
};

bool address_parse(struct str text, struct address *out) MUST_CHECK;
bool address_from_socket(const struct sockaddr *socket, struct address *out, int *port) MUST_CHECK;

/* "10.0.0.0/8", or a single address. */
bool network_parse(const char *text, struct network *out) MUST_CHECK;
bool networks_contain(struct networks networks, const struct address *address);

/* The address guard: true only for unicast addresses of the public internet. */
bool address_is_public(const struct address *address);

/* With an operator's exceptions. Without TLS, only a loopback address among them will do. */
bool address_is_allowed(const struct address *address, struct networks exceptions, bool has_tls);

/* What to count a client by: its IPv4 address, or its IPv6 /64, which one host can fill. */
const char *address_bucket(struct arena *arena, const struct address *address);

/* Who a request came from: the peer, or, while that is a trusted proxy, the address that it added
 * to the end of X-Forwarded-For. */
struct address address_behind_proxies(struct address peer, struct str forwarded_for,
                                      struct networks trusted);
