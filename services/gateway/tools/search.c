#include "services/gateway/tools/search.h"

#include "common/base/utf8.h"
#include "common/metrics/metrics.h"
#include "services/gateway/guard/visibility.h"
#include "services/gateway/identity/scopes.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/search_mode.h"
#include "services/gateway/tools/search_rank.h"

#define NOTHING_MATCHES "No tool matches. Search again with other words, or more general ones."
#define LEFT_OUT                                                                                  \
    "The tools in left_out also match, but their definitions did not fit. Search for one by its " \
    "exact name, or call it: " USE_TOOL " says what is wrong with its arguments."
#define READ_ONLY "This connection may only read, so only tools that read were searched."

static struct metric searches = METRIC_COUNTER("tenantgate_tool_searches_total",
                                               "Calls of search_tools.", "endpoint", "outcome");

/* NULL unless the caller's endpoint is in search mode. */
static const struct search_mode *mode_of(const struct call *call)
{
    return catalog_search_mode(gateway_of(call->req)->catalog, call->caller->endpoint);
}

static bool may_write(const struct call *call)
{
    return scopes_allow_writing(call->caller->scopes) && !visibility_only_reads(call);
}

static const struct error *validate(const struct call *call, const struct tool *own)
{
    struct schema_report report;
    const struct schema_problem *first = report.problems;

    if (schema_check(own->input_schema, call->arena, call->arguments, &report))
        return NULL;
    return error_say(call->arena, &failure_invalid_argument,
                     "%s %s; correct this and call %s again.",
                     *first->path ? first->path : "the arguments", first->message, own->name);
}

/* A query is an argument like any other, so it is never logged. */
static void note_outcome(const struct call *call, const char *outcome)
{
    request_note(call->req, LOG_TEXT("tool", call->name));
    request_note(call->req, LOG_TEXT("outcome", outcome));
}

static const struct error *unwrap(struct call *call, const struct search_mode *mode)
{
    const char *name = json_get_text_or(call->arguments, "name", "");
    const cJSON *arguments = json_get(call->arguments, "arguments");

    TRY(validate(call, &mode->use_tool));
    if (list_contains(LIST(SEARCH_TOOL, USE_TOOL), name))
        return error_say(call->arena, &failure_invalid_argument,
                         USE_TOOL " cannot run %s. Call that directly.", name);
    call->name = name;
    call->is_wrapped = true;
    call->arguments = arguments ? arguments : json_new_object(call->arena);
    return NULL;
}

void search_unwrap(struct call *call)
{
    if (!text_equal(call->name, USE_TOOL) || !mode_of(call))
        return;
    call->failure = unwrap(call, mode_of(call));
    if (call->failure)
        note_outcome(call, call->failure->code);
}

bool search_is_called(const struct call *call)
{
    return text_equal(call->name, SEARCH_TOOL) && mode_of(call);
}

static const char *print_result(const struct call *call, const cJSON *tools, const cJSON *left_out)
{
    struct arena *arena = call->arena;
    cJSON *notes = json_new_array(arena);

    if (json_count(left_out))
        json_add(arena, notes, J_TEXT(NULL, LEFT_OUT));
    else if (!json_count(tools))
        json_add(arena, notes, J_TEXT(NULL, NOTHING_MATCHES));
    if (!may_write(call))
        json_add(arena, notes, J_TEXT(NULL, READ_ONLY));
    return json_print(arena, JSON(arena, J_VALUE("notes", json_count(notes) ? notes : NULL),
                                  J_VALUE("tools", tools),
                                  J_VALUE("left_out", json_count(left_out) ? left_out : NULL)));
}

/* The first `whole` hits with their definitions, and the rest by name. */
static const char *print_hits(const struct call *call, struct search_hits found, size_t whole)
{
    cJSON *tools = json_new_array(call->arena);
    cJSON *left_out = json_new_array(call->arena);

    for (size_t i = 0; i < found.count; i++) {
        const struct tool *tool = found.hits[i].tool;

        if (i < whole)
            json_add(call->arena, tools, J_VALUE(NULL, tool->definition));
        else
            json_add(call->arena, left_out, J_TEXT(NULL, tool->name));
    }
    return print_result(call, tools, left_out);
}

/* A schema that was cut would mislead, so definitions are left out whole, the worst match first. */
static const char *print_within_limit(const struct call *call, struct search_hits found)
{
    size_t limit = (size_t)config_of(call->req)->limits.result_characters;
    size_t whole = 0;
    const char *result;

    for (size_t used = 0; whole < found.count && used <= limit; whole++)
        used += utf8_length(str_of(json_print(call->arena, found.hits[whole].tool->definition)));
    while (utf8_length(str_of(result = print_hits(call, found, whole))) > limit && found.count) {
        if (whole)
            whole--;
        else
            found.count--;
    }
    return result;
}

static const struct error *search(struct call *call, struct search_hits *out)
{
    const struct search_mode *mode = mode_of(call);
    const struct search_index *index = mode->index;
    size_t limit = (size_t)json_get_int_or(call->arguments, "limit", SEARCH_DEFAULT_LIMIT);
    bool finds_writes = may_write(call);
    bool *visible;

    TRY(validate(call, &mode->search_tool));
    TRY(visibility_list_offered(call, &visible)); /* the index has the catalog's order */
    for (size_t i = 0; i < index->entry_count; i++)
        visible[i] = visible[i] && (finds_writes || !index->entries[i].tool->writes);
    TRY(search_rank(call->arena, index, visible, json_get_text_or(call->arguments, "query", ""),
                    out));
    out->count = out->count < limit ? out->count : limit;
    return NULL;
}

const struct error *search_run(struct call *call)
{
    struct search_hits found = {0};
    const char *outcome;

    call->failure = search(call, &found);
    if (call->failure) {
        outcome = call->failure->code;
    } else {
        outcome = found.count ? "OK" : "NO_MATCH";
        call->result = print_within_limit(call, found);
    }
    note_outcome(call, outcome);
    metric_add(&searches, LIST(call->caller->endpoint->name, text_lower(call->arena, outcome)), 1);
    return call->failure;
}
