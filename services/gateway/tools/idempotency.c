#include "services/gateway/tools/idempotency.h"

#include <string.h>

#include "services/gateway/guard/approvals.h"
#include "services/gateway/tools/failures.h"

/* The halves of a version 4 UUID. */
#define HEAD_SHAPE "xxxxxxxx-xxxx-4xxx"
#define TAIL_SHAPE "-8xxx-xxxxxxxxxxxx"

static const char *key_argument(const struct call *call)
{
    return json_get_text(json_get(call->tool->binding, "idempotency_key"), "argument");
}

/* NULL if the model gave none. */
static const char *given_key(const struct call *call)
{
    const cJSON *value = json_get(call->arguments, key_argument(call));

    if (json_kind(value) <= JSON_NULL || text_equal(json_text(value), ""))
        return NULL;
    return json_print_bare(call->arena, value);
}

static const char *fill_shape(struct arena *arena, const char *shape, const char *digits)
{
    struct buf out = buf_new(arena);

    for (; *shape && *digits; shape++)
        buf_add_char(&out, *(*shape == 'x' ? digits++ : shape));
    return buf_text(&out);
}

/* Whether the backend knows who is calling, and so can keep one user's keys from another's. */
static bool backend_scopes_keys(const struct backend *backend)
{
    return backend->provider != NULL;
}

static const char *digest_for_caller(const struct call *call, const char *shape, const char *text)
{
    const struct caller *caller = call->caller;
    const char *input = list_key(
        call->arena, LIST(shape, caller->user_id, caller->tenant_kind, caller->tenant, text));

    return fill_shape(call->arena, shape, sha256_hex(call->arena, str_of(input)));
}

static const char *with_tail(const struct call *call, const char *head)
{
    return text_format(call->arena, "%s%s", head, digest_for_caller(call, TAIL_SHAPE, head));
}

/* Every key that is sent ends in a digest of its caller and its own head, so nobody can send
 * another's. One that ends so already was handed back to this caller, and stays as it is. */
static const char *scoped_to_caller(const struct call *call, const char *key)
{
    const char *head = str_copy(call->arena, (struct str){key, strnlen(key, strlen(HEAD_SHAPE))});

    if (db_is_uuid(key) && text_equal(key, with_tail(call, head)))
        return key;
    return with_tail(call, digest_for_caller(call, HEAD_SHAPE, key));
}

static const char *for_backend(const struct call *call, const char *key)
{
    return backend_scopes_keys(call->tool->backend) ? key : scoped_to_caller(call, key);
}

const struct error *idempotency_choose_key(struct call *call)
{
    const char *key;

    if (!key_argument(call))
        return NULL;
    key = given_key(call);
    if (!key)
        key = fill_shape(call->arena, HEAD_SHAPE TAIL_SHAPE, random_id(call->arena));
    call->idempotency_key = for_backend(call, key);
    return NULL;
}

cJSON *idempotency_without_key(const struct call *call, const cJSON *arguments)
{
    cJSON *others = json_new_object(call->arena);
    const cJSON *argument;

    cJSON_ArrayForEach(argument, arguments)
        if (!text_equal(argument->string, key_argument(call)))
            json_add(call->arena, others, J_VALUE(argument->string, argument));
    return others;
}

const cJSON *idempotency_arguments(const struct call *call)
{
    return !key_argument(call) || given_key(call) ? call->arguments
                                                  : idempotency_without_key(call, call->arguments);
}

const cJSON *idempotency_as_sent(const struct call *call)
{
    cJSON *arguments;

    if (!key_argument(call) || !given_key(call))
        return idempotency_arguments(call);
    arguments = idempotency_without_key(call, call->arguments);
    json_add(call->arena, arguments,
             J_TEXT(key_argument(call), for_backend(call, given_key(call))));
    return arguments;
}

static const struct error *hand_back(struct call *call, const struct error *failure,
                                     const char *lead)
{
    call->hands_back_key = true;
    return error_say(call->arena, failure,
                     "%s repeat the call with the same arguments and %s set to \"%s\": with that "
                     "key it takes effect at most once.",
                     lead, key_argument(call), call->idempotency_key);
}

const struct error *idempotency_explain(struct call *call, const struct error *failure)
{
    struct arena *arena = call->arena;

    if (!call->idempotency_key || !call->tool->writes ||
        error_is(failure, &failure_approval_denied))
        return failure;
    if (error_is(failure, &failure_outcome_unknown))
        return hand_back(call, failure, FAILURE_UNCONFIRMED " To find out,");
    /* Corrected arguments make another call, which must not have this key. */
    if (!given_key(call) || error_is(failure, &failure_invalid_argument) ||
        failure_follows_success(failure))
        return failure;
    /* A key from the model may be that of a call whose outcome is still unknown. */
    return hand_back(call, failure,
                     text_format(arena,
                                 "%s An earlier call with this key may still have taken effect. "
                                 "If you try again,",
                                 failure_reason(arena, failure)));
}
