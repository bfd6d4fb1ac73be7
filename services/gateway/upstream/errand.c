#include "services/gateway/upstream/errand.h"

#include <pthread.h>

#include "services/gateway/guard/controls.h"
#include "services/gateway/guard/hooks.h"
#include "services/gateway/guard/isolation.h"
#include "services/gateway/guard/visibility.h"
#include "services/gateway/mcp/bare_call.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/grants.h"
#include "services/gateway/tools/standing.h"
#include "services/gateway/tools/tenants.h"
#include "services/gateway/upstream/sessions.h"

/* It copies only what no thread changes while a request is served. */
struct errand *errand_new(const struct mcp_message *m)
{
    struct arena *arena = arena_new(gateway_of(m->req)->request_memory);
    struct errand *errand = arena ? ARENA_NEW(arena, struct errand) : NULL;

    if (!errand) {
        arena_free(arena);
        return NULL;
    }
    errand->req = (struct request){
        .arena = arena,
        .app = m->req->app,
        .id = m->req->id,
        .civet = m->req->civet,
        .connection = m->req->connection,
    };
    errand->message = (struct mcp_message){
        .req = &errand->req,
        .caller = m->caller,
        .params = m->params,
        .revision = m->revision,
        .is_modern = m->is_modern,
        .capabilities = m->capabilities,
        .session = m->session,
        .deadline_ms = call_deadline(&errand->req),
    };
    errand->call = bare_call_for(&errand->message);
    return errand;
}

struct errand *errand_fork(const struct errand *parent)
{
    struct errand *errand = errand_new(&parent->message);

    if (!errand)
        return NULL;
    errand->call.tool = parent->call.tool;
    errand->call.name = parent->call.name;
    errand->call.request = parent->call.request;
    errand->call.credential.token = parent->call.credential.token;
    errand->call.credential.grant_version = parent->call.credential.grant_version;
    link_init(&errand->call, &errand->link);
    errand->link.server.capabilities = parent->link.server.capabilities;
    errand->link.server.revision = parent->link.server.revision;
    errand->link.server.session = parent->link.server.session;
    errand->link.is_across_eras = parent->link.is_across_eras;
    return errand;
}

void errand_free(struct errand *errand)
{
    if (errand)
        arena_free(errand->req.arena);
}

/* One whose results a post hook judges comes first, since then no text may pass beside them. */
static const struct error *choose_tool(struct call *call, const struct backend *backend)
{
    size_t count;
    const struct tool *tools =
        catalog_entries(gateway_of(call->req)->catalog, call->caller->endpoint, &count);
    const struct tool *chosen = NULL;

    for (call->tool = tools; call->tool < tools + count; call->tool++) {
        bool is_visible;

        if (call->tool->backend != backend || controls_tool_is_off(call) ||
            (chosen && !hooks_judge_result(call)))
            continue;
        TRY(visibility_of(call, call->tool, &is_visible));
        if (is_visible && hooks_judge_result(call))
            return NULL;
        if (is_visible)
            chosen = call->tool;
    }
    call->tool = chosen;
    return chosen ? NULL
                  : error_because(call->arena, &failure_access_denied,
                                  "the caller may use nothing of the backend's");
}

const struct error *errand_check(struct call *call)
{
    const struct provider *provider = call->tool->backend->provider;
    struct grant grant;
    bool is_visible;

    TRY(caller_confirm(call->req, call->caller));
    TRY(controls_check_caller(call));
    TRY(controls_check_tool(call));
    TRY(visibility_of(call, call->tool, &is_visible));
    if (!is_visible)
        return &failure_access_denied;
    if (provider) {
        TRY(grants_get(call, provider, &grant));
        if (!grant.access_token.reveal)
            return &failure_authorization_required;
    }
    TRY(standing_check(call));
    return tenants_check_membership(call);
}

const struct error *errand_equip(struct errand *errand, const struct backend *backend)
{
    struct call *call = &errand->call;

    TRY(choose_tool(call, backend));
    call->name = call->tool->name;
    TRY(errand_check(call));
    TRY(link_prepare(call));
    link_init(call, &errand->link);
    return NULL;
}

const struct error *errand_ask_legacy(struct link *link, const char *method, const cJSON *params,
                                      struct mcp_answer *out)
{
    struct mcp_request request = {method, params, .is_repeatable = true};
    int64_t deadline_ms = clock_ms() + ERRAND_STEP_MS;
    struct arena *arena = link->call->arena;
    const struct error *error;

    *out = (struct mcp_answer){0};
    TRY(link_connect(link, deadline_ms));
    if (mcp_is_modern(&link->server))
        return NULL;
    error = mcp_ask(&link->server, arena, request, deadline_ms, out);
    if (!link_is_stale(link, out->status, out->error, deadline_ms))
        return error;
    *out = (struct mcp_answer){0};
    TRY(link_reconnect(link, deadline_ms));
    return mcp_is_modern(&link->server) ? NULL
                                        : mcp_ask(&link->server, arena, request, deadline_ms, out);
}

static const struct error *tell(struct call *call, const char *method, const cJSON *params)
{
    struct mcp_answer answer;
    const struct error *error;
    struct link link;

    call->was_sent = true;
    link_init(call, &link);
    error = errand_ask_legacy(&link, method, params, &answer);
    if (answer.status)
        call->reply.status = answer.status;
    if (error_is(error, &error_mcp_refused) && answer.status == 200)
        return error_say(call->arena, error_wrap(call->arena, &failure_upstream_error, error),
                         "The service refused %s.", method);
    return error ? link_explain(&link, error, call->reply.status, false) : NULL;
}

const struct error *errand_tell_legacy(struct call *call, const char *method, const cJSON *params)
{
    const struct error *error = isolation_admit(call);

    if (!error)
        error = tell(call, method, params);
    isolation_leave(call, error);
    return error;
}

const struct error *errand_end_session(struct link *link)
{
    const struct error *error;

    if (!link->server.revision || mcp_is_modern(&link->server))
        return NULL;
    error = sessions_forget(link->call, &link->server);
    mcp_part(&link->server, link->call->arena);
    return error;
}

void errand_log(const struct errand *errand, const struct backend *backend, const char *what,
                const struct error *error)
{
    LOG(error->status >= 500 ? LOG_WARN : LOG_DEBUG, what, LOG_TEXT("backend", backend->name),
        LOG_TEXT("error", error->code), LOG_TEXT("cause", error->cause),
        LOG_TEXT("connection", errand->call.caller->connection_id));
}

struct runner {
    const struct mcp_message *m;
    const struct backend *backend;
    const struct error *(*run)(struct errand *errand);
    pthread_t thread;
    bool has_started;
};

static void *run_one(void *argument)
{
    const struct runner *runner = argument;
    struct errand *errand = errand_new(runner->m);
    const struct error *error;

    if (!errand)
        return NULL;
    log_set_request_id(errand->req.id);
    error = errand_equip(errand, runner->backend);
    if (!error)
        error = runner->run(errand);
    if (error)
        errand_log(errand, runner->backend, "an upstream was not told", error);
    errand_free(errand);
    return NULL;
}

void errands_run(const struct mcp_message *m,
                 bool (*wanted)(const struct gateway *gateway, const struct backend *backend),
                 const struct error *(*run)(struct errand *errand))
{
    const struct backend *backends = config_of(m->req)->backends;
    struct runner *runners;
    size_t count = 0;

    while (backends[count].name)
        count++;
    runners = ARENA_ARRAY(m->req->arena, struct runner, count);
    for (size_t i = 0; runners && i < count; i++) {
        runners[i] = (struct runner){.m = m, .backend = &backends[i], .run = run};
        if (backends[i].upstream && endpoint_exposes(m->caller->endpoint, &backends[i]) &&
            (!wanted || wanted(gateway_of(m->req), &backends[i])))
            runners[i].has_started =
                !pthread_create(&runners[i].thread, NULL, run_one, &runners[i]);
    }
    for (size_t i = 0; runners && i < count; i++)
        if (runners[i].has_started)
            pthread_join(runners[i].thread, NULL);
}
