#include "cli/admin/admin.h"

#include <stdio.h>

#include "cli/table.h"
#include "cli/terminal.h"
#include "common/base/env.h"
#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/crypto/keyring.h"
#include "common/http/form.h"
#include "common/http/url.h"

/* Deleting or committing millions of rows takes minutes. */
#define TIMEOUT_MS 1830000
#define CONNECT_TIMEOUT_MS 10000
#define MAX_REPLY_BYTES (16 * MIB)
#define MAX_MESSAGE_CHARS 1000
#define ACTOR_VARIABLE "TENANTGATE_ACTOR" /* who runs the command, for the audit log */

const struct error *admin_open(struct arena *arena, const struct admin_api *api, struct admin *out)
{
    const struct keyring *keys;
    struct url url;

    out->api = api;
    TRY(env_required(arena, api->url_variable, &out->url));
    if (!url_parse(arena, out->url, &url) || !url_is_http(&url) || url.query)
        return error_say(arena, &error_setup, "write %s like http://localhost:8081",
                         api->url_variable);
    out->url = url_without_trailing_slash(arena, out->url);
    TRY(keyring_from_env(arena, api->key_variable, &keys));
    out->key = keyring_bearer(keys);
    return http_client_new(arena, &out->http);
}

static const struct error *refusal(const struct admin *admin, struct arena *arena, int status,
                                   const cJSON *body)
{
    const char *message = json_get_text(json_get(body, "error"), "message");
    struct error *kind = ARENA_NEW(arena, struct error);

    if (!kind)
        return &error_no_memory;
    *kind = (struct error)ERROR_KIND(status, "refused", "");
    kind->kind = status_means_no_answer(status) ? &error_no_answer : NULL;
    if (status == 401)
        return error_say(arena, &error_not_signed_in, "%s is not the key that the service has",
                         admin->api->key_variable);
    if (!message || text_equal(message, error_not_found.message))
        return error_say(arena, kind, "%s answered %d; %s must be the service's internal listener",
                         admin->url, status, admin->api->url_variable);
    return error_say(arena, kind, "%s", utf8_label(arena, message, MAX_MESSAGE_CHARS));
}

const struct error *admin_send(const struct admin *admin, struct arena *arena,
                               struct http_call call, const cJSON **reply)
{
    struct http_reply answer;
    const struct error *error;
    bool is_json;

    call.url = text_format(arena, "%s%s", admin->url, call.url);
    call.authorization = http_bearer(arena, admin->key);
    call.timeout_ms = TIMEOUT_MS;
    call.connect_timeout_ms = CONNECT_TIMEOUT_MS;
    call.max_reply_bytes = MAX_REPLY_BYTES;
    if (call.body && !call.media_type)
        call.media_type = "application/json";
    error = http_send(admin->http, arena, &call, &answer);
    if (error)
        return error_say(arena, &error_no_answer, "no answer from %s", str_of(error->cause).data);
    is_json = !json_parse_object(arena, answer.body, reply);
    if (!is_json)
        *reply = NULL;
    return answer.status == 204 || (answer.status == 200 && is_json)
               ? NULL
               : refusal(admin, arena, answer.status, *reply);
}

const char *admin_path_segment(struct arena *arena, const char *operand)
{
    return text_replace(arena, percent_encode(arena, str_of(operand)), ".",
                        list_contains(LIST(".", ".."), operand) ? "%2E" : ".");
}

static const struct error *add_field(struct arena *arena, const struct flag *flag,
                                     const char *value, cJSON *body)
{
    cJSON *items = json_new_array(arena);
    int64_t number;

    if (!utf8_is_text(str_of(value)))
        return error_say(arena, &error_usage, "%s is not UTF-8", flag->name);
    if (json_get(body, flag->field))
        return error_say(arena, &error_usage, "%s contradicts another flag", flag->name);
    if (flag->kind == FLAG_NULL ||
        ((flag->kind == FLAG_NUMBER || flag->kind == FLAG_TEXT_OR_NONE) &&
         text_equal(value, "none"))) {
        json_add(arena, body, J_RAW(flag->field, "null"));
    } else if (flag->kind == FLAG_NUMBER) {
        if (!str_to_int(str_of(value), INT64_MAX, &number))
            return error_say(arena, &error_usage, "%s needs %s", flag->name, flag->needs);
        json_add(arena, body, J_INT(flag->field, number));
    } else if (flag->kind == FLAG_LIST) {
        for (struct str rest = str_of(value); rest.len;)
            json_add(arena, items, J_TEXT(NULL, str_copy(arena, str_trim(str_cut(&rest, ',')))));
        json_add(arena, body, J_VALUE(flag->field, items));
    } else {
        json_add(arena, body,
                 flag->kind == FLAG_TRUE ? J_BOOL(flag->field, true) : J_TEXT(flag->field, value));
    }
    return NULL;
}

/* NULL if the arena has failed. */
static const char *const *actor_header(struct arena *arena, const char *actor)
{
    const char **headers = ARENA_ARRAY(arena, const char *, 2);

    if (headers)
        headers[0] =
            text_format(arena, "Tenantgate-Actor: %s", percent_encode(arena, str_of(actor)));
    return headers;
}

static const struct error *build_call(struct arena *arena, const struct options *options,
                                      struct http_call *out)
{
    const struct command *command = options->command;
    cJSON *body = json_new_object(arena);
    const char *actor;

    *out = (struct http_call){.method = command->route->method, .url = command->route->path};
    for (size_t i = 0; command->operands[i]; i++)
        out->url = text_replace(arena, out->url, text_format(arena, "{%s}", command->operands[i]),
                                admin_path_segment(arena, options->operands[i]));
    for (size_t i = 0; command->flags[i].name; i++) {
        if (text_equal(command->flags[i].name, "--yes") && !options->values[i])
            return error_say(arena, &error_usage, "this cannot be undone; add --yes to go ahead");
        if (command->flags[i].kind == FLAG_QUERY && options->values[i])
            out->url = url_with_query(arena, out->url,
                                      FORM(arena, {command->flags[i].field, options->values[i]}));
        else if (command->flags[i].kind != FLAG_LOCAL && options->values[i])
            TRY(add_field(arena, &command->flags[i], options->values[i], body));
    }
    if (text_equal(out->method, "PUT"))
        out->body = json_print(arena, body);
    TRY(env_text(arena, ACTOR_VARIABLE, NULL, &actor));
    out->headers = actor ? actor_header(arena, actor) : NULL;
    return NULL;
}

static const struct error *fetch_pages(const struct admin *admin, struct arena *arena,
                                       struct http_call call, const char *list, cJSON *records)
{
    const char *path = call.url;
    const char *cursor;

    do {
        const cJSON *page;
        const cJSON *items;
        const cJSON *record;

        TRY(admin_send(admin, arena, call, &page));
        items = json_get(page, list);
        cJSON_ArrayForEach(record, items)
            json_add(arena, records, J_VALUE(NULL, record));
        cursor = json_get_text(page, "next_cursor");
        call.url = url_with_query(arena, path, FORM(arena, {"cursor", cursor}));
    } while (cursor);
    return NULL;
}

const struct error *admin_run(struct arena *arena, const struct options *options)
{
    const struct admin_route *route = options->command->route;
    cJSON *records = json_new_array(arena);
    const cJSON *record = NULL;
    struct http_call call;
    struct admin admin;

    TRY(build_call(arena, options, &call));
    TRY(admin_open(arena, route->api, &admin));
    TRY(route->list ? fetch_pages(&admin, arena, call, route->list, records)
                    : admin_send(&admin, arena, call, &record));
    json_add(arena, records, J_VALUE(NULL, record));
    if (option(options, "--json")) {
        cJSON_ArrayForEach(record, records)
            (void)puts(terminal_json(arena, record));
    } else if (json_count(records)) {
        (void)fputs(table_of(arena, records), stdout);
    } else if (route->list) {
        (void)fprintf(stderr, "no %s\n", route->list);
    }
    return error_if_arena_failed(arena);
}
