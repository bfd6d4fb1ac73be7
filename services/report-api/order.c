#include "services/report-api/order.h"

#include <string.h>

#include "common/base/moment.h"
#include "common/base/utf8.h"
#include "common/http/trace.h"

#define MAX_BODY_BYTES (16 * KIB)
#define MAX_TOPIC_CHARS 2000
#define MAX_KEY_BYTES 255

static const struct error *read_text(struct arena *arena, const cJSON *body, const char *name,
                                     const char **out)
{
    *out = json_get_text(body, name);
    if (*out)
        return NULL;
    if (json_kind(json_get(body, name)) == JSON_STRING)
        return error_say(arena, &error_invalid, "%s must not contain U+0000.", name);
    return error_say(arena, &error_invalid, "%s is required, and must be a string.", name);
}

static const struct error *check_names(struct arena *arena, const cJSON *body)
{
    const char *const *names = LIST("workspace_id", "topic", "report_type", "date_from", "date_to");
    const cJSON *field;

    cJSON_ArrayForEach(field, body)
        if (!list_contains(names, field->string))
            return error_say(arena, &error_invalid, "The only fields are %s.",
                             list_join(arena, names, ", "));
    return NULL;
}

static const struct error *read_date(struct arena *arena, const cJSON *body, const char *name,
                                     const char **out)
{
    *out = json_get_text(body, name);
    if (json_kind(json_get(body, name)) > JSON_NULL && (!*out || !moment_is_plain_date(*out)))
        return error_say(arena, &error_invalid,
                         "%s must be a date from 1970 to 2099, written like 2026-03-05.", name);
    return NULL;
}

static const struct error *read_dates(struct arena *arena, const cJSON *body, struct order *out)
{
    TRY(read_date(arena, body, "date_from", &out->date_from));
    TRY(read_date(arena, body, "date_to", &out->date_to));
    if (out->date_from && out->date_to && strcmp(out->date_from, out->date_to) > 0)
        return error_say(arena, &error_invalid, "date_from must not be after date_to.");
    return NULL;
}

static const struct error *read_fields(struct arena *arena, const cJSON *body, struct order *out)
{
    struct str topic;

    TRY(read_text(arena, body, "workspace_id", &out->workspace_id));
    TRY(read_text(arena, body, "topic", &out->topic));
    TRY(read_text(arena, body, "report_type", &out->report_type));
    topic = utf8_trim(str_of(out->topic));
    if (!topic.len || utf8_length(topic) > MAX_TOPIC_CHARS)
        return error_say(arena, &error_invalid,
                         "topic must have 1 to %d characters, not counting spaces around it.",
                         MAX_TOPIC_CHARS);
    out->topic = str_copy(arena, topic);
    if (!list_contains(LIST("basic", "advanced"), out->report_type))
        return error_say(arena, &error_invalid, "report_type must be basic or advanced.");
    return NULL;
}

static const struct error *check_key(struct arena *arena, const char *key)
{
    if (key && (!*key || !text_is_printable(key) || strlen(key) > MAX_KEY_BYTES))
        return error_say(arena, &error_invalid,
                         "Idempotency-Key must be 1 to %d printable ASCII characters.",
                         MAX_KEY_BYTES);
    return NULL;
}

const struct error *order_read(struct request *req, struct order *out)
{
    const cJSON *body;

    *out = (struct order){
        .idempotency_key = request_header(req, "Idempotency-Key"),
        .request_id = req->id,
        .trace_id = trace_current().id,
    };
    TRY(request_json_object(req, (struct body_limit){.bytes = MAX_BODY_BYTES}, &body));
    TRY(check_names(req->arena, body));
    TRY(read_fields(req->arena, body, out));
    TRY(read_dates(req->arena, body, out));
    return check_key(req->arena, out->idempotency_key);
}
