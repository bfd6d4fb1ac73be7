#include "cli/lock/uris.h"

#include <string.h>

#include "common/mcp/uri_template.h"

struct claim {
    enum mcp_kind kind;
    const struct candidate *item;
    const struct tool_selector *selector;
    const char *folded;
    const char *head; /* of that, up to a template's first expression */
};

static const struct tool_selector *selector_of(const struct endpoint *endpoint, enum mcp_kind kind,
                                               const struct candidate *item)
{
    for (const struct tool_selector *selector = endpoint->resources; selector->backend; selector++)
        if (lock_selects_item(selector, kind, item))
            return selector;
    return NULL;
}

static struct claim claim_of(struct arena *arena, enum mcp_kind kind, const struct candidate *item,
                             const struct tool_selector *selector)
{
    const char *folded = uri_fold(arena, item->traits.name);
    struct str head = {folded, strcspn(folded, kind == MCP_TEMPLATE ? "{" : "")};

    return (struct claim){kind, item, selector, folded, str_copy(arena, head)};
}

/* It ends with a NULL item, and is NULL if the arena has failed. */
static const struct claim *claims_of(const struct locker *l, const struct endpoint *endpoint,
                                     const struct locked_backend *backend)
{
    struct claim *claims = ARENA_ARRAY(l->arena, struct claim,
                                       json_count(json_get(backend->section, "resources")) +
                                           json_count(json_get(backend->section, "templates")) + 1);
    size_t count = 0;

    for (enum mcp_kind kind = MCP_RESOURCE; claims && kind <= MCP_TEMPLATE; kind++) {
        for (const struct candidate *item = backend->items[kind]; item->original_name; item++) {
            const struct tool_selector *selector = selector_of(endpoint, kind, item);

            if (item->entry && selector)
                claims[count++] = claim_of(l->arena, kind, item, selector);
        }
    }
    return claims;
}

/* Two templates can match one URI only if the head of one starts with that of the other. */
static bool falls_under(const struct claim *claim, const struct claim *other)
{
    if (other->kind == MCP_RESOURCE)
        return text_equal(claim->folded, other->folded);
    if (!text_starts_with(claim->head, other->head))
        return false;
    return claim->kind == MCP_TEMPLATE || uri_template_matches(other->folded, claim->folded) ||
           uri_template_matches(other->item->traits.name, claim->item->traits.name);
}

static const char *about(const struct locker *l, const struct claim *claim)
{
    return lock_about(l->arena, claim->kind, claim->item->traits.backend, claim->item->traits.name);
}

static const struct error *check_against(const struct locker *l, const struct claim *claims,
                                         const struct backend *other, const struct claim *others)
{
    const char *prefix = lock_uri_prefix(l->arena, other);

    for (const struct claim *claim = claims; claim->item; claim++) {
        if (*prefix && text_starts_with(claim->folded, prefix))
            return LOCK_FAIL(
                l, claim->selector->written,
                "the %s starts with %s, as the URIs of %s do; give each backend a prefix of its own",
                about(l, claim), prefix, other->name);
        for (const struct claim *rival = others; rival->item; rival++)
            if (falls_under(claim, rival))
                return LOCK_FAIL(l, claim->selector->written,
                                 "the %s falls under the %s; give one backend a prefix",
                                 about(l, claim), about(l, rival));
    }
    return NULL;
}

const struct error *lock_check_uris(const struct locker *l, const struct endpoint *endpoint)
{
    const struct backend *backends = l->config->backends;
    size_t count = json_count(json_get(l->config->document.root, "backends"));
    const struct claim **claims = ARENA_ARRAY(l->arena, const struct claim *, count);

    if (!claims)
        return &error_no_memory;
    for (size_t i = 0; endpoint->resources && i < count; i++)
        if (backends[i].upstream && endpoint_exposes(endpoint, &backends[i]))
            claims[i] = claims_of(l, endpoint, &l->backends[i]);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            if (i != j && claims[i] && claims[j])
                TRY(check_against(l, claims[i], &backends[j], claims[j]));
    return NULL;
}
