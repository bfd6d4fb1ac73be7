#include "cli/egress/hosts.h"

#include <arpa/inet.h>
#include <string.h>

#include "cli/terminal.h"

#define NAME_ALPHABET "abcdefghijklmnopqrstuvwxyz0123456789-._"
#define MAX_NAME_CHARS 253
#define IPV4_MAPPED_BITS 96

const char *egress_cidr(struct arena *arena, struct network network)
{
    static const unsigned char mapped[IPV4_MAPPED_BITS / 8] = {[10] = 0xff, [11] = 0xff};
    unsigned char *bytes = network.base.bytes;
    char text[INET6_ADDRSTRLEN] = "";
    bool is_ipv4;

    /* Kubernetes refuses bits beyond the prefix. */
    for (unsigned bit = network.bits; bit < 8 * sizeof(network.base.bytes); bit++)
        bytes[bit / 8] &= (unsigned char)~(0x80U >> bit % 8);
    is_ipv4 = memcmp(bytes, mapped, sizeof(mapped)) == 0;
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, bytes + (is_ipv4 ? sizeof(mapped) : 0), text,
              sizeof(text));
    return text_format(arena, "%s/%u", text, network.bits - (is_ipv4 ? IPV4_MAPPED_BITS : 0));
}

static struct str without_suffix(struct str name, const char *suffix)
{
    size_t len = strlen(suffix);

    if (name.len > len && memcmp(name.data + name.len - len, suffix, len) == 0)
        name.len -= len;
    return name;
}

/* NULL for a name outside the cluster. SERVICE.NAMESPACE looks like any other domain. */
static const char *namespace_of(struct arena *arena, const char *host)
{
    struct str name = without_suffix(str_of(host), ".cluster.local");
    struct str labels = without_suffix(name, ".svc");
    const char *last = NULL;

    if (!strchr(host, '.'))
        return "";
    if (labels.len == name.len)
        return NULL;
    while (labels.len)
        last = str_copy(arena, str_cut(&labels, '.'));
    return last && strchr(last, '*') ? "*" : last;
}

bool egress_locate(struct arena *arena, const struct url *url, const char *pattern,
                   struct destination *out)
{
    const char *host = str_copy(arena, without_suffix(str_of(pattern ? pattern : url->host), "."));
    struct network network;

    *out = (struct destination){.port = url_port(url)};
    if (network_parse(text_replace(arena, text_replace(arena, host, "[", ""), "]", ""), &network)) {
        out->cidr = egress_cidr(arena, network);
        return true;
    }
    /* To Cilium, two stars would span labels. */
    while (strstr(host, "**"))
        host = text_replace(arena, host, "**", "*");
    out->host = host;
    out->namespace = namespace_of(arena, host);
    return text_is_made_of(host, pattern ? NAME_ALPHABET "*" : NAME_ALPHABET, MAX_NAME_CHARS);
}

static const char *describe(struct arena *arena, struct destination to)
{
    if (to.cidr)
        return text_format(arena, "cidr: \"%s\", port: %d", to.cidr, to.port);
    if (to.namespace)
        return text_format(arena, "host: \"%s\", namespace: \"%s\", port: %d", to.host,
                           to.namespace, to.port);
    if (to.host)
        return text_format(arena, "host: \"%s\", port: %d", to.host, to.port);
    return text_format(arena, "internet: true, port: %d", to.port);
}

void egress_add(struct egress *egress, struct destination destination, const char *setting)
{
    struct arena *arena = egress->arena;
    const char *key = describe(arena, destination);
    cJSON *settings = json_with_members_of(arena, json_get(egress->entries, key));

    json_set(arena, settings, J_BOOL(setting, true));
    json_set(arena, egress->entries, J_VALUE(key, settings));
}

static void print_entry(struct arena *arena, const cJSON *entry, struct buf *out)
{
    const cJSON **settings = json_sorted_members(arena, entry);
    cJSON *names = json_new_array(arena);

    for (size_t i = 0; settings && i < json_count(entry); i++)
        json_add(arena, names, J_TEXT(NULL, settings[i]->string));
    buf_format(out, "      - {%s, for: %s}\n", entry->string, terminal_json(arena, names));
}

void egress_print(const struct egress *egress, const char *key, struct buf *out)
{
    const cJSON **entries = json_sorted_members(egress->arena, egress->entries);
    size_t count = json_count(egress->entries);

    buf_format(out, "    %s:%s\n", key, count ? "" : " []");
    for (size_t i = 0; entries && i < count; i++)
        print_entry(egress->arena, entries[i], out);
}
