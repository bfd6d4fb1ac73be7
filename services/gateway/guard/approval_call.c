#include "services/gateway/guard/approval_call.h"

#include <string.h>

#include "common/base/buf.h"
#include "common/crypto/hmac.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/idempotency.h"

static const struct error failure_too_large_to_approve = ERROR_KIND(
    413, "TOO_LARGE_TO_APPROVE",
    "This call needs the user's approval, but its arguments pass the 64 KiB that they can be "
    "shown" FAILURE_NOTHING_DONE ". Split it into smaller calls.");

/* Keyed, since a plain digest of short arguments would give them away to whoever reads the table.
 * Bound values count because those from a profile can change while the user decides. */
const char *approval_fingerprint(const struct call *call)
{
    struct arena *arena = call->arena;
    struct str key = keyring_derive(gateway_of(call->req)->keys, arena, 0, "approval fingerprint");
    const cJSON *terms =
        JSON(arena, J_TEXT("connection", call->caller->connection_id),
             J_TEXT("backend", call->tool->backend->name),
             J_VALUE("tool", json_get(call->tool->entry, "hash")),
             J_VALUE("arguments", idempotency_as_sent(call)), J_VALUE("bound", call->bound.values));

    return sha256_hex(arena, hmac_sha256(arena, key, str_of(json_print_canonical(arena, terms))));
}

static const cJSON *with_defaults(const struct call *call, cJSON *defaulted)
{
    const cJSON *given = idempotency_arguments(call);
    const cJSON *defaults = json_get(call->tool->binding, "defaults");
    cJSON *all = json_with_members_of(call->arena, given);
    const cJSON *argument;

    cJSON_ArrayForEach(argument, defaults) {
        if (json_get(given, argument->string))
            continue;
        json_add(call->arena, all, J_VALUE(argument->string, argument));
        json_add(call->arena, defaulted, J_TEXT(NULL, argument->string));
    }
    return all;
}

/* `entry` is a parameter or one of its fills: see tools/http_request.h. */
static void add_if_fixed(const struct call *call, cJSON *fixed, const char *name,
                         const cJSON *entry)
{
    const char *field = json_get_text(entry, "bound");

    json_add(call->arena, fixed,
             J_VALUE(name, field ? json_get(call->bound.values, field) : json_get(entry, "value")));
}

static const char *name_of_fill(struct arena *arena, const char *parameter, const cJSON *fill)
{
    const cJSON *steps = json_get(fill, "at");
    struct buf name = buf_new(arena);
    const cJSON *step;

    buf_add(&name, parameter);
    cJSON_ArrayForEach(step, steps)
        buf_add(&name, json_text(step) ? text_format(arena, ".%s", json_text(step)) : "[]");
    return buf_text(&name);
}

/* What the config or the user's identity puts in the request, whatever the arguments are. */
static const cJSON *fixed_values(const struct call *call)
{
    const cJSON *parameters = json_get(call->tool->binding, "parameters");
    cJSON *fixed = json_new_object(call->arena);
    const cJSON *parameter;

    for (const struct bind *bind = call->tool->backend->binds; bind->name; bind++)
        if (bind->place == BIND_HOST)
            json_add(call->arena, fixed,
                     J_VALUE(bind->name, json_get(call->bound.values, bind->field)));
    cJSON_ArrayForEach(parameter, parameters) {
        const char *name =
            json_get_text_or(parameter, "argument", json_get_text_or(parameter, "name", "body"));
        const cJSON *fills = json_get(parameter, "fills");
        const cJSON *fill;

        add_if_fixed(call, fixed, name, parameter);
        cJSON_ArrayForEach(fill, fills)
            add_if_fixed(call, fixed, name_of_fill(call->arena, name, fill), fill);
    }
    return fixed;
}

const struct error *approval_describe(const struct call *call, const char *untrusted_backend,
                                      const cJSON **out)
{
    const struct tool *tool = call->tool;
    struct arena *arena = call->arena;
    cJSON *defaulted = json_new_array(arena);
    const char *arguments = json_print_pretty(arena, with_defaults(call, defaulted));
    const cJSON *fixed = fixed_values(call);
    const cJSON *tenant_name =
        json_at_path(arena, call->tenant_entry, call->caller->endpoint->picker.name);

    if (strlen(arguments) > APPROVAL_MAX_SHOWN_BYTES)
        return &failure_too_large_to_approve;
    *out = JSON(arena, J_TEXT("title", json_get_text_or(tool->definition, "title", tool->name)),
                J_TEXT("description", json_get_text(tool->definition, "description")),
                J_TEXT("tenant_name", json_text(tenant_name)),
                J_BOOL("is_destructive", text_equal(tool->traits.risk, "destructive")),
                J_TEXT("untrusted_backend", untrusted_backend), J_TEXT("arguments", arguments),
                J_VALUE("defaulted", defaulted),
                J_TEXT("fixed", json_count(fixed) ? json_print_pretty(arena, fixed) : NULL));
    return NULL;
}
