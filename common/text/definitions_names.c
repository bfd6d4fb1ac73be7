/* Tools' names are kept in a trie, by their skeletons: one spelling for all that look the same. So
 * a search takes no longer with more tools, and no choice of names can slow it as with a hash. */
#include "common/text/definitions_signs.h"
#include "common/text/scan.h"

#define MAX_NAME_BYTES 128
#define MIN_EDITED_BYTES 6 /* shorter names are often one edit apart by chance */

/* A backend has one holder of a node, by listed name and by own name. */
struct holder {
    struct holder *next;
    struct tool_name tool; /* its backend is NULL for the gateway */
    const char *name;      /* the one with this skeleton */
    bool is_listed;
};

struct node {
    struct node *child;
    struct node *sibling;
    struct holder *holders;
    char byte;
};

struct tool_names {
    struct arena *arena;
    struct node root;
};

struct skeleton {
    char text[MAX_NAME_BYTES + 1];
    size_t len;
};

static struct skeleton skeleton_of(struct str plain)
{
    struct skeleton out = {0};

    for (size_t at = 0; at < plain.len && out.len < MAX_NAME_BYTES; at++) {
        int byte = tolower(scan_byte(plain, at));

        if (scan_has_nocase(plain, at, "rn") || scan_has_nocase(plain, at, "vv")) {
            byte = byte == 'r' ? 'm' : 'w';
            at++;
        }
        if (isalnum(byte) || byte >= 0x80)
            out.text[out.len++] = (char)(scan_is_one_of(byte, "i1") ? 'l'
                                         : byte == '0'              ? 'o'
                                                                    : byte);
    }
    return out;
}

static struct skeleton skeleton_of_name(struct arena *arena, const char *name)
{
    struct buf plain = buf_new(arena);

    letters_make_plain(str_of(name), &plain);
    return skeleton_of(buf_str(&plain));
}

static struct node *child_of(const struct node *node, char byte)
{
    struct node *child = node ? node->child : NULL;

    while (child && child->byte != byte)
        child = child->sibling;
    return child;
}

/* Of the skeleton that goes on from `node` with `rest`. */
static const struct holder *holders_of(const struct node *node, const char *rest)
{
    for (; node && *rest; rest++)
        node = child_of(node, *rest);
    return node ? node->holders : NULL;
}

static bool is_of(const struct holder *holder, const char *backend)
{
    return text_equal(holder->tool.backend, backend);
}

static void add_name(struct tool_names *names, struct holder added)
{
    struct skeleton skeleton = skeleton_of_name(names->arena, added.name);
    struct node *node = &names->root;

    for (const char *byte = skeleton.text; *byte; byte++) {
        struct node *child = child_of(node, *byte);

        if (!child) {
            child = ARENA_NEW(names->arena, struct node);
            if (!child)
                return;
            *child = (struct node){.sibling = node->child, .byte = *byte};
            node->child = child;
        }
        node = child;
    }
    for (const struct holder *holder = node->holders; holder; holder = holder->next)
        if (is_of(holder, added.tool.backend) && holder->is_listed == added.is_listed)
            return;
    added.next = node->holders;
    node->holders = ARENA_NEW(names->arena, struct holder);
    if (node->holders)
        *node->holders = added;
}

void tool_names_add(struct tool_names *names, struct tool_name tool)
{
    if (!names)
        return;
    add_name(names, (struct holder){.tool = tool, .name = tool.listed, .is_listed = true});
    if (tool.own && !text_equal(tool.own, tool.listed))
        add_name(names, (struct holder){.tool = tool, .name = tool.own});
}

struct tool_names *tool_names_new(struct arena *arena)
{
    struct tool_names *names = ARENA_NEW(arena, struct tool_names);

    if (names)
        names->arena = arena;
    tool_names_add(names, (struct tool_name){.listed = "search_tools"});
    tool_names_add(names, (struct tool_name){.listed = "use_tool"});
    return names;
}

static const char *describe(struct arena *arena, const char *verb, const struct holder *holder)
{
    if (!holder->tool.backend)
        return text_format(arena, "%s the gateway's own tool %s", verb, holder->name);
    return text_format(arena, "%s the tool %s/%s", verb, holder->tool.backend, holder->tool.listed);
}

static bool starts_word(struct str name, size_t at)
{
    return !at || !isalnum(scan_byte(name, at - 1)) ||
           (islower(scan_byte(name, at - 1)) && isupper(scan_byte(name, at)));
}

/* References */

static int is_in_name(int byte)
{
    return isalnum(byte) || scan_is_one_of(byte, "_-.");
}

/* "search" and "Search" are words, but "web_search" and "webSearch" can only be names. */
static bool has_several_words(struct str name)
{
    for (size_t at = 1; at < name.len; at++)
        if (starts_word(name, at))
            return true;
    return false;
}

/* *is_own is set if the backend has a tool of that name itself. */
static const struct holder *find_named(const struct tool_names *names, const char *backend,
                                       struct str name, bool *is_own)
{
    struct skeleton skeleton = skeleton_of(name);
    const struct holder *found = NULL;

    for (const struct holder *h = holders_of(&names->root, skeleton.text); h; h = h->next) {
        if (strlen(h->name) != name.len || strncasecmp(h->name, name.data, name.len) != 0)
            continue;
        *is_own = *is_own || is_of(h, backend);
        found = has_several_words(str_of(h->name)) ? h : found;
    }
    return *is_own ? NULL : found;
}

/* Clients qualify names, as in mail.send_email and mcp__mail__send_email. */
static const struct holder *find_qualified(const struct tool_names *names, const char *backend,
                                           struct str token)
{
    bool is_from_client = scan_has_nocase(token, 0, "mcp");
    const struct holder *found = NULL;
    bool is_own = false;

    for (size_t at = 0; at < token.len && !found && !is_own; at++)
        if (!at || token.data[at - 1] == '.' || (at > 1 && scan_has(token, at - 2, "__")) ||
            (is_from_client && starts_word(token, at)))
            found = find_named(names, backend, scan_part(token, at, token.len), &is_own);
    return found;
}

struct sign names_find_reference(const struct tool_names *names, struct arena *arena,
                                 const char *backend, struct str plain)
{
    /* A key or an enum's value that is one name and no more says nothing about that tool. */
    if (!names || scan_while(plain, 0, is_in_name) == plain.len)
        return (struct sign){0};
    for (size_t at = 0, end; at < plain.len; at = end + 1) {
        struct str token;
        const struct holder *found;

        end = at;
        if (!isalnum(scan_byte(plain, at)))
            continue;
        end = scan_while(plain, at, is_in_name);
        token = scan_part(plain, at, end);
        while (!isalnum(scan_byte(token, token.len - 1)))
            token.len--;
        found = token.len <= MAX_NAME_BYTES ? find_qualified(names, backend, token) : NULL;
        if (found)
            return (struct sign){describe(arena, "refers to", found), at};
    }
    return (struct sign){0};
}

/* Look-alikes */

/* Names that are the very same are a clash, which `lock` finds, and prefixes are the operator's. */
static bool is_rival(const struct holder *holder, struct tool_name subject)
{
    return !holder->tool.backend ||
           (!is_of(holder, subject.backend) && !text_equal(holder->tool.listed, subject.listed) &&
            !text_equal(holder->tool.own, subject.own));
}

static const struct holder *find_unrelated(const struct holder *holder, struct tool_name subject)
{
    for (; holder; holder = holder->next)
        if (holder->is_listed && is_rival(holder, subject) &&
            !words_are_siblings(holder->name, subject.listed))
            return holder;
    return NULL;
}

/* Tries each byte that could be dropped, swapped with the next, changed or added. */
static const struct holder *find_one_edit_away(const struct node *node, const char *rest,
                                               struct tool_name subject)
{
    const struct holder *found = NULL;

    for (; node && !found; node = *rest ? child_of(node, *rest++) : NULL) {
        if (rest[0])
            found = find_unrelated(holders_of(node, rest + 1), subject);
        if (!found && rest[0] && rest[1])
            found = find_unrelated(holders_of(child_of(child_of(node, rest[1]), rest[0]), rest + 2),
                                   subject);
        for (const struct node *child = node->child; child && !found; child = child->sibling) {
            found = find_unrelated(holders_of(child, rest), subject);
            if (!found && rest[0] && child->byte != rest[0])
                found = find_unrelated(holders_of(child, rest + 1), subject);
        }
    }
    return found;
}

/* Behind a prefix, getFile is only get_file in another style. But get_fi1e is no style. */
static const struct holder *find_twin(const struct holder *holder, struct tool_name subject,
                                      const char *name)
{
    bool is_listed = text_equal(name, subject.listed);

    for (; holder; holder = holder->next)
        if (is_rival(holder, subject) &&
            ((is_listed && holder->is_listed) || !words_are_same(holder->name, name)))
            return holder;
    return NULL;
}

const char *names_find_look_alike(const struct tool_names *names, struct arena *arena,
                                  struct tool_name subject)
{
    struct skeleton listed = skeleton_of_name(arena, subject.listed);
    struct skeleton own = skeleton_of_name(arena, subject.own);
    const struct holder *found;

    if (!names)
        return NULL;
    found = find_twin(holders_of(&names->root, listed.text), subject, subject.listed);
    if (!found && own.len)
        found = find_twin(holders_of(&names->root, own.text), subject, subject.own);
    if (!found && listed.len >= MIN_EDITED_BYTES)
        found = find_one_edit_away(&names->root, listed.text, subject);
    return found ? describe(arena, "looks like", found) : NULL;
}
