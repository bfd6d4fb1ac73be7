#include "services/gateway/tools/paging.h"

#include <string.h>

#include "common/base/percent.h"
#include "common/config/bound_name.h"
#include "common/http/link.h"
#include "common/http/url.h"
#include "services/gateway/tools/failures.h"

#define MAX_QUERY_BYTES 4000

#define TOKEN_BINDING(call)                                             \
    BOUND_TO("page", (call)->caller->connection_id, (call)->tool->name, \
             (call)->request.first_page_url)

static const char *argument_name(const struct call *call)
{
    return json_get_text(json_get(call->tool->binding, "paging"), "argument");
}

static const char *without_query(const struct call *call)
{
    struct str rest = str_of(call->request.url);

    return str_copy(call->arena, str_cut(&rest, '?'));
}

static struct str query_of(const char *url)
{
    struct str rest = str_of(url);

    rest = str_cut(&rest, '#');
    str_cut(&rest, '?');
    return rest;
}

/* Whether the pair holds anything that is bound or fixed. */
static bool is_the_gateways(const struct call *call, struct str pair)
{
    const cJSON *parameters = json_get(call->tool->binding, "parameters");
    const cJSON *parameter;
    const char *name;

    if (!percent_decode_form(call->arena, str_cut(&pair, '='), &name))
        return true;
    for (const struct bind *bind = call->tool->backend->binds; bind->name; bind++)
        if (bind->place != BIND_HOST && bound_name_match(name, bind->name) != NAME_DIFFERS)
            return true;
    cJSON_ArrayForEach(parameter, parameters)
        if (text_equal(json_get_text(parameter, "in"), "query") &&
            (!json_get(parameter, "argument") || json_get(parameter, "fills")) &&
            bound_name_match(name, json_get_text_or(parameter, "name", "")) != NAME_DIFFERS)
            return true;
    return false;
}

static void add_pairs(const struct call *call, struct buf *out, struct str query, bool the_gateways)
{
    while (query.len) {
        struct str pair = str_cut(&query, '&');

        if (pair.len && is_the_gateways(call, pair) == the_gateways)
            buf_format(out, "%s%.*s", out->len ? "&" : "", (int)pair.len, pair.data);
    }
}

/* A link may leave out a bound parameter, or spell it in its own way. */
static const char *url_for(const struct call *call, struct str linked_query)
{
    struct buf query = buf_new(call->arena);

    add_pairs(call, &query, linked_query, false);
    add_pairs(call, &query, query_of(call->request.url), true);
    return url_with_query(call->arena, without_query(call), buf_text(&query));
}

const struct error *paging_follow(struct call *call)
{
    const char *name = argument_name(call);
    const char *token = name ? json_get_text_or(call->arguments, name, "") : "";
    const char *query;

    call->request.first_page_url = call->request.url;
    if (!*token)
        return NULL;
    query = keyring_open(gateway_of(call->req)->keys, call->arena, TOKEN_BINDING(call), token);
    if (!query)
        return error_say(
            call->arena, &failure_invalid_argument,
            "%s is not one that this tool gave for these arguments. Copy it exactly and "
            "repeat the other arguments, or leave it out to start at the first page.",
            name);
    call->request.url = url_for(call, str_of(query));
    return NULL;
}

/* Some servers leave spaces or other scripts in their links. */
static const char *escape_strays(struct arena *arena, struct str query)
{
    struct buf out = buf_new(arena);

    for (const char *c = query.data; c < query.data + query.len; c++)
        if (*c > ' ' && *c <= '~')
            buf_add_char(&out, *c);
        else
            buf_add(&out, percent_encode(arena, (struct str){c, 1}));
    return buf_text(&out);
}

const cJSON *paging_describe_next(const struct call *call)
{
    struct arena *arena = call->arena;
    const char *link = link_find(arena, call->reply.links, "next");
    const char *name = argument_name(call);
    const char *query;

    if (!link)
        return NULL;
    query = escape_strays(arena, query_of(link));
    if (!name || !*query || strlen(query) > MAX_QUERY_BYTES ||
        text_equal(url_for(call, str_of(query)), url_for(call, query_of(call->request.url))))
        return JSON(arena, J_TEXT("note", "There are more results than these."));
    return JSON(
        arena,
        J_TEXT("note",
               text_format(arena, "There is more. Call again with the same arguments and this %s.",
                           name)),
        J_TEXT(name, keyring_seal(gateway_of(call->req)->keys, arena, TOKEN_BINDING(call), query)));
}
