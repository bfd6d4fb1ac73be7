/* These only classify addresses. Nothing here opens a connection. */
#include "common/http/address.h"

#include "tests/unit/support/unit.h"

static struct address address_of(const char *text)
{
    struct address address;

    ASSERT(address_parse(str_of(text), &address));
    return address;
}

static const char *const public_addresses[] = {
    "1.0.0.0",         "9.255.255.255",  "11.0.0.0",        "100.63.255.255",
    "100.128.0.0",     "128.0.0.0",      "169.253.255.255", "172.15.255.255",
    "172.32.0.0",      "192.169.0.0",    "198.20.0.0",      "223.255.255.255",
    "::ffff:11.0.0.0", "64:ff9b::b00:0", "2001:200::",      "2600::1",
};

TEST_EACH(the_guard_passes_public_addresses, public_addresses)
{
    struct address address = address_of(*row);

    ASSERT(address_is_public(&address));
}

static const char *const special_addresses[] = {
    "0.0.0.0",
    "10.0.0.0",
    "10.255.255.255",
    "100.64.0.0",
    "100.127.255.255",
    "127.0.0.1",
    "127.255.255.255",
    "168.63.129.16",
    "169.254.169.254",
    "172.16.0.0",
    "172.31.255.255",
    "192.0.0.192",
    "192.0.2.1",
    "192.88.99.1",
    "192.168.255.255",
    "198.19.255.255",
    "198.51.100.1",
    "203.0.113.1",
    "224.0.0.1",
    "255.255.255.255",
    "::",
    "::1",
    "::ffff:127.0.0.1",
    "::ffff:a9fe:a9fe",
    "::10.0.0.1",
    "64:ff9b::10.0.0.1",
    "64:ff9b:1::1",
    "2001::1",
    "2001:db8::1",
    "2002:a00:1::",
    "3fff::1",
    "fd00:ec2::254",
    "fe80::1",
    "fec0::1",
    "ff02::1",
};

TEST_EACH(the_guard_refuses_all_others, special_addresses)
{
    struct address address = address_of(*row);

    ASSERT(!address_is_public(&address));
}

static const struct {
    const char *network, *inside, *outside;
} networks[] = {
    {"10.0.0.0/8", "::ffff:10.255.0.1", "11.0.0.0"},
    {"192.0.2.128/25", "192.0.2.255", "192.0.2.127"},
    {"192.0.2.1", "192.0.2.1", "192.0.2.0"},
    {"0.0.0.0/0", "192.0.2.1", "::1"},
    {"fc00::/7", "fd00::1", "fe00::"},
    {"::1/128", "::1", "::"},
};

TEST_EACH(a_network_holds_what_its_prefix_says, networks)
{
    struct address inside = address_of(row->inside);
    struct address outside = address_of(row->outside);
    struct network network;

    ASSERT(network_parse(row->network, &network));
    ASSERT(networks_contain((struct networks){&network, 1}, &inside));
    ASSERT(!networks_contain((struct networks){&network, 1}, &outside));
}

static const char *const not_networks[] = {
    "",
    "10.0.0.0/",
    "10.0.0.0/33",
    "::/129",
    "10.0.0.0/-1",
    "10/8",
    "010.0.0.1",
    "localhost",
    "10.0.0.0/8/8",
    "1111:2222:3333:4444:5555:6666:7777:8888:9999:aaaa",
};

TEST_EACH(a_malformed_network_is_refused, not_networks)
{
    struct network network;

    ASSERT(!network_parse(*row, &network));
}

static const struct {
    const char *peer, *forwarded_for, *client;
} hops[] = {
    {"192.0.2.1", "192.0.2.9", "192.0.2.1"},
    {"10.0.0.1", "", "10.0.0.1"},
    {"10.0.0.1", "192.0.2.9", "192.0.2.9"},
    {"10.0.0.1", "192.0.2.8, 192.0.2.9 ,10.0.0.2", "192.0.2.9"},
    {"10.0.0.1", "192.0.2.8, unknown", "10.0.0.1"},
    {"10.0.0.1", "::ffff:192.0.2.9", "192.0.2.9"},
    {"10.0.0.1", "2001:db8:1:2:3:4:5:6", "2001:db8:1:2::"},
};

TEST_EACH(a_client_is_the_last_hop_that_is_not_a_trusted_proxy, hops)
{
    struct network proxies;
    struct address client;

    ASSERT(network_parse("10.0.0.0/8", &proxies));
    client = address_behind_proxies(address_of(row->peer), str_of(row->forwarded_for),
                                    (struct networks){&proxies, 1});
    ASSERT_TEXT(address_bucket(arena, &client), row->client);
}

static const struct {
    const char *address, *exception;
    bool with_tls, without;
} exceptions[] = {
    {"11.0.0.1", "10.0.0.0/8", true, false},  {"11.0.0.1", "11.0.0.0/8", true, false},
    {"10.0.0.1", "10.0.0.0/8", true, false},  {"127.0.0.1", "10.0.0.0/8", false, false},
    {"127.0.0.1", "127.0.0.0/8", true, true}, {"::1", "127.0.0.0/8", false, false},
    {"::1", "::1/128", true, true},
};

TEST_EACH(plain_http_is_allowed_only_to_a_listed_loopback_address, exceptions)
{
    struct address address = address_of(row->address);
    struct network network;

    ASSERT(network_parse(row->exception, &network));
    ASSERT_INT(address_is_allowed(&address, (struct networks){&network, 1}, true), row->with_tls);
    ASSERT_INT(address_is_allowed(&address, (struct networks){&network, 1}, false), row->without);
}
