#include "cli/init/tools.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/init/template.h"
#include "cli/init/tenant.h"
#include "common/base/buf.h"

#define A_FEW 8
#define DRAFT_NAME "tenantgate.yaml"

const char *name_a_few(struct arena *arena, const char *const *names)
{
    struct buf out = buf_new(arena);
    size_t count = list_length(names);

    for (size_t i = 0; i < count && i < A_FEW; i++)
        buf_format(&out, "%s%s", i == 0 ? "" : i + 1 == count ? " and " : ", ", names[i]);
    if (count > A_FEW)
        buf_format(&out, " and %zu more", count - A_FEW);
    return buf_text(&out);
}

/* The config is not on disk yet, so an error shows the line itself in place of its number. */
static const struct error *quoting_line(struct arena *arena, const struct error *error,
                                        const char *path, const char *config)
{
    struct str message = str_of(error->message);
    struct str rest = str_of(config);
    struct str line = {0};
    int64_t number;

    if (!str_is(str_cut(&message, ':'), path) ||
        !str_to_int(str_cut(&message, ':'), INT32_MAX, &number))
        return error;
    while (number--)
        line = str_cut(&rest, '\n');
    return error_say(arena, error, "at \"%s\" in the new config:%s",
                     str_copy(arena, str_trim(line)), message.data);
}

static const struct error *load_draft(struct arena *arena, const char *text, struct config *out)
{
    int fd = memfd_create(DRAFT_NAME, MFD_CLOEXEC);
    const char *path = text_format(arena, "/proc/self/fd/%d", fd);
    const struct config *config = NULL;
    const struct error *error;

    if (fd < 0 || write(fd, text, strlen(text)) != (ssize_t)strlen(text))
        error =
            error_say(arena, &error_setup, "cannot draft the config: %s", strerrordesc_np(errno));
    else
        error = config_load(arena, path, CONFIG_FOR_LOCK, &config);
    if (fd >= 0)
        close(fd);
    if (error)
        return quoting_line(arena, error, path, text);
    *out = *config;
    out->document.path = DRAFT_NAME; /* so that a relative path starts at the current folder */
    return NULL;
}

static const struct error *lock_draft(struct arena *arena, const cJSON *values, struct lock *out)
{
    const char *text = template_fill(arena, DRAFT_NAME, template_for_yaml, values);
    const struct error *error;
    struct config config;

    TRY(load_draft(arena, text, &config));
    error = lock_build(&config, (struct lock_options){0}, out);
    return error ? quoting_line(arena, error, DRAFT_NAME, text) : NULL;
}

static const cJSON *tools_in(const struct lock *lock)
{
    return json_get(json_get(json_get(lock->root, "backends"), "api"), "tools");
}

/* The tools of the wanted risks, by whether the tenant is bound in them. */
struct sorting {
    cJSON *bound;
    cJSON *unbound;
};

static struct sorting sort_tools(const struct plan *plan, const struct lock *everything,
                                 cJSON *values)
{
    struct arena *arena = plan->arena;
    struct sorting sorted = {json_new_array(arena), json_new_array(arena)};
    const cJSON *tools = tools_in(everything);
    const cJSON *tool;

    cJSON_ArrayForEach(tool, tools) {
        const char *risk = json_get_text(tool, "risk");
        bool is_wanted = text_equal(risk, "read") || (plan->writes && text_equal(risk, "write"));
        bool is_bound = json_has_text(json_get(json_get(tool, "binding"), "bound"), "tenant");

        /* A selector that matches nothing is an error, so the config names only risks that occur.
         */
        json_set(
            arena, values,
            J_BOOL(text_format(arena, "%s_%s", is_wanted ? "exposes" : "withholds", risk), true));
        if (is_wanted)
            json_add(arena, is_bound ? sorted.bound : sorted.unbound, J_TEXT(NULL, tool->string));
    }
    return sorted;
}

/* A bind does nothing for a tool whose path lacks its parameter. */
static const struct error *mind_unbound(const struct plan *plan, struct sorting sorted,
                                        cJSON *values)
{
    struct arena *arena = plan->arena;
    const char *names = name_a_few(arena, json_text_list(arena, sorted.unbound));
    cJSON *listed = json_new_array(arena);
    const cJSON *name;

    if (!plan_hides_user(plan)) {
        plan_warn(plan, "only your API keeps tenants apart where a path has no {%s}: %s",
                  plan->bound_parameter, names);
        return NULL;
    }
    if (!json_count(sorted.bound))
        return error_say(arena, &error_setup, "none of the tools to expose has {%s} in its path",
                         plan->bound_parameter);
    plan_warn(plan, "left out, since nothing would keep tenants apart where a path has no {%s}: %s",
              plan->bound_parameter, names);
    cJSON_ArrayForEach(name, sorted.bound)
        json_add(arena, listed, J_TEXT(NULL, text_format(arena, "api/%s", json_text(name))));
    json_add(arena, values, J_VALUE("listed_tools", listed));
    return NULL;
}

static const char *const *names_in(struct arena *arena, const struct lock *lock)
{
    const cJSON *tools = tools_in(lock);
    cJSON *names = json_new_array(arena);
    const cJSON *tool;

    cJSON_ArrayForEach(tool, tools)
        json_add(arena, names, J_TEXT(NULL, tool->string));
    return json_text_list(arena, names);
}

const struct error *choose_tools(const struct plan *plan, cJSON *values, struct chosen_tools *out)
{
    struct arena *arena = plan->arena;
    cJSON *for_everything = plan_values(plan);
    struct lock everything;
    struct sorting sorted;

    json_add(arena, for_everything, J_BOOL("exposes_all", true));
    TRY(lock_draft(arena, for_everything, &everything));
    sorted = sort_tools(plan, &everything, values);
    if (!json_count(sorted.bound) && !json_count(sorted.unbound))
        return error_say(arena, &error_setup, "%s",
                         plan->writes ? "every operation that can be served is destructive"
                                      : "no operation that can be served only reads. Add --writes, "
                                        "then correct each tool's risk as in docs/lock.md");
    if (plan->bound_parameter && json_count(sorted.unbound))
        TRY(mind_unbound(plan, sorted, values));
    TRY(lock_draft(arena, values, &out->lock));
    out->names = names_in(arena, &out->lock);
    out->withheld = json_count(tools_in(&everything)) - list_length(out->names);
    return NULL;
}
