/* JSON that others send, after a line whose first letter says how it is read:
 *
 *     fields PATH...   a backend's reply, narrowed to those paths
 *     size ROOM        a backend's reply, cut to that many characters
 *     hook             a hook's reply, at each of the three points
 *     client           a client's metadata, as a registration and as a document */
#include <string.h>

#include "common/base/utf8.h"
#include "common/json/scanner.h"
#include "services/gateway/guard/hooks_reply.h"
#include "services/gateway/oauth/client_metadata.h"
#include "services/gateway/oauth/redirect_uri.h"
#include "services/gateway/tools/trim.h"
#include "services/gateway/tools/trim_lists.h"
#include "tests/fuzz/support/fuzz.h"

#define MAX_PATHS 8
#define MIN_ROOM 40
#define MAX_ROOM 9999
#define ELLIPSIS "…"
#define OVERRIDE_DEPTH 3
#define MAX_MESSAGE_CHARS 500
#define MAX_NAME_CHARS 100
#define CLIENT_ID "https://app.example/client.json"

static bool is_json(struct arena *arena, const char *text, size_t depth)
{
    return !json_compact(arena, str_of(text), depth, &text);
}

/* NULL if it repeats a key, too. */
static const cJSON *tree_of(struct arena *arena, struct str text)
{
    cJSON *tree;

    return json_parse_within(arena, text, JSON_NO_LIMITS, &tree) ? NULL : tree;
}

static bool is_same_json(struct arena *arena, const cJSON *a, const cJSON *b)
{
    return a && b ? text_equal(json_print(arena, a), json_print(arena, b)) : a == b;
}

static bool is_label(const char *text, size_t max_chars)
{
    struct str bytes = str_of(text);

    return bytes.len && !utf8_has_controls(bytes) && utf8_length(bytes) <= max_chars;
}

/* Fields */

static const cJSON *narrowed(struct arena *arena, const cJSON *value, const char *const *paths);

static const cJSON *narrowed_member(struct arena *arena, const cJSON *member,
                                    const char *const *paths)
{
    const char *prefix = TEXT_JOIN(arena, member->string, ".");
    const char *below[MAX_PATHS + 1] = {0};
    size_t count = 0;

    if (list_contains(paths, member->string))
        return member;
    for (; *paths; paths++)
        if (text_starts_with(*paths, prefix))
            below[count++] = *paths + strlen(prefix);
    return count ? narrowed(arena, member, below) : NULL;
}

/* What trim_to_fields does to text, done to a tree. */
static const cJSON *narrowed(struct arena *arena, const cJSON *value, const char *const *paths)
{
    cJSON *kept = cJSON_IsArray(value) ? json_new_array(arena) : json_new_object(arena);
    const cJSON *part;

    if (json_kind(value) < JSON_ARRAY)
        return cJSON_IsNull(value) ? value : NULL;
    cJSON_ArrayForEach(part, value)
        json_add(arena, kept,
                 J_VALUE(part->string, part->string ? narrowed_member(arena, part, paths)
                                                    : narrowed(arena, part, paths)));
    return kept;
}

static void check_fields(struct arena *arena, struct str words, const char *json)
{
    const cJSON *whole = tree_of(arena, str_of(json));
    const char *paths[MAX_PATHS + 1] = {0};
    const char *kept;

    for (size_t i = 0; i < MAX_PATHS && words.len; i++)
        paths[i] = str_copy(arena, str_cut(&words, ' '));
    kept = trim_to_fields(arena, json, paths);
    if (!kept) {
        HOLDS(json_kind(whole) < JSON_ARRAY);
        return;
    }
    HOLDS(is_json(arena, json, JSON_DEPTH_CEILING) && is_json(arena, kept, JSON_DEPTH_CEILING));
    HOLDS(text_equal(trim_to_fields(arena, kept, paths), kept));
    if (whole)
        HOLDS(is_same_json(arena, tree_of(arena, str_of(kept)), narrowed(arena, whole, paths)));
}

/* Size */

/* Nothing is made up or moved: containers lose their last parts, and texts say that they are cut.
 */
static void check_is_start(struct arena *arena, const cJSON *cut, const cJSON *whole)
{
    const char *text = json_text(cut);

    if (json_kind(whole) >= JSON_ARRAY) {
        HOLDS(json_kind(cut) == json_kind(whole) && json_count(cut) <= json_count(whole));
        for (const cJSON *a = cut->child, *b = whole->child; a && b; a = a->next, b = b->next) {
            HOLDS(fuzz_same(str_of(a->string), str_of(b->string)));
            check_is_start(arena, a, b);
        }
    } else if (!is_same_json(arena, cut, whole)) {
        struct str all =
            json_number_text(whole) ? str_of(json_number_text(whole)) : json_bytes(arena, whole);
        size_t len = str_of(text).len - strlen(ELLIPSIS);

        HOLDS(text_ends_with(text, ELLIPSIS) && len <= all.len && !memcmp(text, all.data, len));
    }
}

/* The counts in "the first 3 of 500 items" are true, though the rest were never parsed. */
static void check_counts(const cJSON *shortened, const cJSON *whole)
{
    HOLDS(json_kind(whole) < JSON_ARRAY || trim_lists_count(shortened) == json_count(whole));
    for (const cJSON *a = shortened->child, *b = whole->child; a && b; a = a->next, b = b->next)
        check_counts(a, b);
}

static void check_size(struct arena *arena, struct str digits, const char *json)
{
    const cJSON *whole = tree_of(arena, str_of(json));
    struct buf places = buf_new(arena);
    const cJSON *shortened;
    const cJSON *cut;
    const char *text;
    int64_t room;

    if (!str_to_int(digits, MAX_ROOM, &room))
        return;
    text = trim_to_size(arena, json, (size_t)room, &places);
    cut = tree_of(arena, str_of(text));
    HOLDS(cut && utf8_length(str_of(text)) <= (size_t)(room < MIN_ROOM ? MIN_ROOM : room));
    HOLDS(!utf8_has_controls(buf_str(&places)));
    if (!whole || !cut)
        return;
    check_is_start(arena, cut, whole);
    HOLDS(is_same_json(arena, cut, whole) == !places.len);
    HOLDS(!places.len || strlen(json_print(arena, whole)) > (size_t)room);
    shortened = trim_lists_parse(arena, json, (size_t)room);
    HOLDS(shortened);
    if (shortened)
        check_counts(shortened, whole);
}

/* Hooks */

static bool holds_only(const cJSON *object, const char *const *keys)
{
    const cJSON *member;

    cJSON_ArrayForEach(member, object)
        if (!cJSON_IsNull(member) && !list_contains(keys, member->string))
            return false;
    return true;
}

static void check_verdict(struct arena *arena, struct str body, enum hook_point point)
{
    const cJSON *reply = tree_of(arena, utf8_without_bom(body));
    const char *key = point == HOOK_PRE ? "inputs" : "output";
    const cJSON *given = json_get(json_get(reply, "override"), key);
    struct hook_answer answer;
    const struct error *error =
        hooks_reply_read_verdict(arena, body, point, OVERRIDE_DEPTH, &answer);

    if (error) {
        HOLDS(error_is(error, &hooks_invalid_reply) && !utf8_has_controls(str_of(error->cause)));
        return;
    }
    HOLDS(holds_only(reply, LIST("code", "error_message", "override")));
    HOLDS((answer.code == HOOK_OK) == text_equal(json_get_text(reply, "code"), "OK"));
    if (answer.code != HOOK_OK) {
        HOLDS(!answer.override && (!answer.message || is_label(answer.message, MAX_MESSAGE_CHARS)));
        return;
    }
    /* With a yes, no change that the hook asked for is passed over. */
    HOLDS(holds_only(json_get(reply, "override"), LIST(key)));
    HOLDS(is_same_json(arena, tree_of(arena, str_of(answer.override)),
                       point == HOOK_PRE && cJSON_IsNull(given) ? NULL : given));
    if (answer.override)
        HOLDS(is_json(arena, answer.override, OVERRIDE_DEPTH) &&
              (point == HOOK_POST || *answer.override == '{'));
}

static const cJSON *versions_of(const cJSON *toolkits, const struct tool *tool)
{
    return json_get(json_get(json_get(toolkits, tool->backend->name), "tools"), tool->name);
}

static void check_access(struct arena *arena, struct str body)
{
    static const struct backend notes = {.name = "notes"};
    static const struct backend wiki = {.name = "wiki"};
    static const struct tool tools[] = {
        {.name = "a", .backend = &notes},
        {.name = "b", .backend = &wiki},
        {.name = "c", .backend = &notes},
    };
    const cJSON *reply = tree_of(arena, utf8_without_bom(body));
    const cJSON *only = json_get(reply, "only");
    struct hook_answer answer;

    if (hooks_reply_read_access(arena, body, tools, COUNT_OF(tools), &answer))
        return;
    HOLDS(cJSON_IsObject(reply) && holds_only(reply, LIST("only", "deny")));
    HOLDS(strlen(answer.visibility) == COUNT_OF(tools));
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        bool is_shown = json_kind(only) > JSON_NULL
                            ? json_count(versions_of(only, &tools[i])) > 0
                            : !versions_of(json_get(reply, "deny"), &tools[i]);

        HOLDS(answer.visibility[i] == (is_shown ? HOOK_SHOWN : HOOK_HIDDEN));
    }
}

/* Clients */

static const char *const app_schemes[] = {"cursor", NULL};
static const struct config config = {.oauth.redirect_schemes = app_schemes};

static void check_kept_metadata(struct arena *arena, const cJSON *asked, const cJSON *kept)
{
    const cJSON *uris = json_get(kept, "redirect_uris");
    const char *keys_url = json_get_text(kept, "jwks_uri");
    const cJSON *uri;

    HOLDS(holds_only(kept, LIST("client_name", "redirect_uris", "grant_types", "response_types",
                                "token_endpoint_auth_method", "jwks", "jwks_uri")));
    HOLDS(is_label(json_get_text(kept, "client_name"), MAX_NAME_CHARS));
    HOLDS(json_count(uris) && json_count(uris) <= MAX_REDIRECT_URIS);
    cJSON_ArrayForEach(uri, uris)
        HOLDS(json_has_text(json_get(asked, "redirect_uris"), json_text(uri)) &&
              !redirect_uri_check(arena, json_text(uri), app_schemes));
    HOLDS(!keys_url || text_starts_with(text_lower(arena, keys_url), "https://"));
    if (text_equal(json_get_text(kept, "token_endpoint_auth_method"), "private_key_jwt"))
        HOLDS(keys_url || json_get(kept, "jwks"));
}

static void check_registration(struct arena *arena, const cJSON *asked)
{
    cJSON *again;
    cJSON *kept;
    const struct error *error = client_metadata_from_registration(arena, &config, asked, &kept);

    if (error) {
        HOLDS(error->status == 400);
        return;
    }
    check_kept_metadata(arena, asked, kept);
    HOLDS(is_same_json(arena, json_get(kept, "redirect_uris"), json_get(asked, "redirect_uris")));
    /* A client may register with what it was given back. */
    HOLDS(!client_metadata_from_registration(arena, &config, kept, &again) &&
          is_same_json(arena, again, kept));
}

static void check_document(struct arena *arena, const cJSON *document)
{
    cJSON *kept;

    if (client_metadata_from_document(arena, &config, CLIENT_ID, document, &kept))
        return;
    check_kept_metadata(arena, document, kept);
    HOLDS(text_equal(json_get_text(document, "client_id"), CLIENT_ID));
    HOLDS(list_contains(LIST("none", "private_key_jwt"),
                        json_get_text(kept, "token_endpoint_auth_method")));
}

void fuzz(struct arena *arena, struct str input)
{
    struct str words = str_of(fuzz_text_line(arena, &input));
    const char *selector = str_cut(&words, ' ').data;
    const cJSON *asked;

    if (*selector == 'f') {
        check_fields(arena, words, str_copy(arena, input));
    } else if (*selector == 's') {
        check_size(arena, words, str_copy(arena, input));
    } else if (*selector == 'h') {
        check_verdict(arena, input, HOOK_PRE);
        check_verdict(arena, input, HOOK_POST);
        check_access(arena, input);
    } else if (*selector == 'c' && !json_parse_object(arena, input, &asked)) {
        check_registration(arena, asked);
        check_document(arena, asked);
    }
}
