/* Narrows JSON as it is read, since a tree of a reply is several times its size. */
#include "common/json/scanner.h"
#include "common/text/json_strings.h"
#include "services/gateway/tools/trim.h"

struct narrowing {
    const char *const *paths;
    struct json_scanner tokens;
    struct buf path; /* of the member at hand */
    struct buf scratch;
    struct buf out;
};

enum choice {
    NONE_OF_IT,
    SOME_OF_IT,
    ALL_OF_IT,
};

static enum json_token next_token(struct narrowing *n)
{
    enum json_token kind = json_scan(&n->tokens);

    return kind == JSON_TOKEN_PUNCTUATION ? json_scan(&n->tokens) : kind;
}

/* Of the value that the last token began. */
static struct str take_rest(struct narrowing *n, enum json_token kind)
{
    const char *start = n->tokens.token.data;
    size_t depth = n->tokens.depth - (kind == JSON_TOKEN_OPEN);

    while (n->tokens.depth > depth && json_scan(&n->tokens) > JSON_TOKEN_ERROR)
        continue;
    return (struct str){start, (size_t)(n->tokens.token.data + n->tokens.token.len - start)};
}

/* Adds the key to the path. */
static enum choice choose(struct narrowing *n, struct str key)
{
    enum choice choice = NONE_OF_IT;
    struct str path;

    buf_add_str(&n->path, json_strings_decode(key, &n->scratch));
    path = buf_str(&n->path);
    for (const char *const *wanted = n->paths; *wanted && choice != ALL_OF_IT; wanted++) {
        if (strlen(*wanted) < path.len || memcmp(*wanted, path.data, path.len) != 0)
            continue;
        if ((*wanted)[path.len] == '\0')
            choice = ALL_OF_IT;
        else if ((*wanted)[path.len] == '.')
            choice = SOME_OF_IT;
    }
    buf_add_char(&n->path, '.');
    return choice;
}

/* Begins a member, or an item if there is no key. */
static void add_lead(struct narrowing *n, size_t first_at, struct str key)
{
    if (n->out.len > first_at)
        buf_add_char(&n->out, ',');
    if (key.len) {
        buf_add_str(&n->out, key);
        buf_add_char(&n->out, ':');
    }
}

/* From its opening bracket, which was the last token. Of other values, only null has parts. */
static void narrow_container(struct narrowing *n)
{
    size_t path_len = n->path.len;
    enum json_token kind;
    size_t first_at;

    buf_add_str(&n->out, n->tokens.token);
    first_at = n->out.len;
    while ((kind = next_token(n)) > JSON_TOKEN_ERROR && kind != JSON_TOKEN_CLOSE) {
        struct str key = kind == JSON_TOKEN_KEY ? n->tokens.token : (struct str){"", 0};
        enum choice choice = key.len ? choose(n, key) : SOME_OF_IT;

        kind = key.len ? next_token(n) : kind;
        if (choice == SOME_OF_IT && kind == JSON_TOKEN_OPEN) {
            add_lead(n, first_at, key);
            narrow_container(n);
        } else if (choice == ALL_OF_IT ||
                   (choice == SOME_OF_IT && str_is(n->tokens.token, "null"))) {
            add_lead(n, first_at, key);
            buf_add_str(&n->out, take_rest(n, kind));
        } else {
            take_rest(n, kind);
        }
        n->path.len = path_len;
    }
    buf_add_str(&n->out, n->tokens.token);
}

const char *trim_to_fields(struct arena *arena, const char *json, const char *const *paths)
{
    struct narrowing n = {
        .paths = paths, .path = buf_new(arena), .scratch = buf_new(arena), .out = buf_new(arena)};

    json_scanner_init(&n.tokens, str_of(json), JSON_DEPTH_CEILING);
    if (!paths || json_scan(&n.tokens) != JSON_TOKEN_OPEN)
        return NULL;
    narrow_container(&n);
    return json_scan(&n.tokens) == JSON_TOKEN_END && !arena_failed(arena) ? buf_text(&n.out) : NULL;
}
