/* One operation's parameters and body become one flat object of arguments. */
#include <string.h>

#include "cli/openapi.h"
#include "common/json/schema.h"

#define PATH_CHARACTERS STR_ALPHANUMERIC "-._~!$&'()*+,;=:@%/{}"
#define MAX_PATH_BYTES 2048
#define MAX_HEADER_NAME_BYTES 64
#define KEY_HEADER "Idempotency-Key"
#define KEY_ARGUMENT "idempotency_key"

struct builder {
    const struct openapi *api;
    struct arena *arena;
    cJSON *properties;
    cJSON *required;
    cJSON *defaults;
    cJSON *parameters;
    const cJSON *body;
    const char *unfilled_path;
    const cJSON *key_schema; /* if the gateway can supply an idempotency key */
    const cJSON *key;
    const char *warning;
};

/* Headers that carry identity or steer the request, which a model must never set. */
static const char *const guarded_headers[] = {
    "host",
    "cookie",
    "connection",
    "content-*",
    "transfer-encoding",
    "te",
    "trailer",
    "upgrade",
    "expect",
    "forwarded",
    "via",
    "proxy-*",
    "x-forwarded-*",
    "x-real-ip",
    "x-original-*",
    "x-rewrite-url",
    "x-http-method*",
    "x-method-override",
    "x-request-id",
    "traceparent",
    "tracestate",
    NULL,
};

/* Parts of a header's name, in snake case between underscores, that say who is calling. */
static const char *const identity_words[] = {
    "user",      "tenant",    "_org",      "account",    "customer",   "workspace",  "_team",
    "company",   "member",    "_group",    "_role",      "_scope",     "permission", "admin",
    "owner",     "_actor",    "principal", "subject",    "identity",   "email",      "login",
    "_uid_",     "client_id", "behalf",    "impersonat", "sudo",       "_as_",       "auth",
    "key_",      "token",     "secret",    "passw",      "credential", "session",    "jwt",
    "signature", "assertion", "_cert",     NULL,
};

static PRINTF_LIKE(2) const
    struct error *unsupported(const struct builder *b, const char *format, ...)
{
    const char *reason;
    va_list args;

    va_start(args, format);
    reason = text_vformat(b->arena, format, args);
    va_end(args);
    return error_say(b->arena, &error_unsupported, "%s", reason);
}

/* A required value that has a default is optional for the model, and the gateway fills it in. An
 * optional one is never filled in: in a PATCH, that would overwrite what is stored. */
static const struct error *add_argument(struct builder *b, const char *name, const cJSON *schema,
                                        bool required)
{
    const cJSON *fallback = json_get(schema, "default");

    if (json_get(b->properties, name))
        return unsupported(b, "two of its inputs are named \"%s\"", name);
    json_add(b->arena, b->properties, J_VALUE(name, schema));
    if (required && fallback)
        json_add(b->arena, b->defaults, J_VALUE(name, fallback));
    else if (required)
        json_add(b->arena, b->required, J_TEXT(NULL, name));
    return NULL;
}

static bool has_type(const cJSON *schema, const char *type)
{
    return text_equal(json_get_text(schema, "type"), type) ||
           json_has_text(json_get(schema, "type"), type);
}

static bool is_guarded_header(struct arena *arena, const char *name)
{
    /* CGI and its heirs read an underscore as a hyphen. */
    const char *lower = text_replace(arena, text_lower(arena, name), "_", "-");

    for (size_t i = 0; guarded_headers[i]; i++)
        if (text_matches(lower, guarded_headers[i]))
            return true;
    return !text_is_made_of(name, STR_ALPHANUMERIC "-_", MAX_HEADER_NAME_BYTES);
}

static bool names_identity(struct arena *arena, const char *header)
{
    const char *words = text_format(arena, "_%s_", openapi_snake_case(arena, header));

    for (size_t i = 0; identity_words[i]; i++)
        if (strstr(words, identity_words[i]))
            return true;
    return false;
}

/* Whether the schema, or any of its branches, describes an object or an array that is not allowed.
 */
static bool is_structured(const cJSON *schema, bool allows_list)
{
    static const char *const combiners[] = {"allOf", "anyOf", "oneOf"};
    const cJSON *items = json_get(schema, "items");

    if (has_type(schema, "object") || json_get(schema, "properties") ||
        (items && (!allows_list || is_structured(items, false))))
        return true;
    for (size_t i = 0; i < COUNT_OF(combiners); i++) {
        const cJSON *branches = json_get(schema, combiners[i]);
        const cJSON *branch;

        cJSON_ArrayForEach(branch, branches)
            if (is_structured(branch, allows_list))
                return true;
    }
    return false;
}

static const struct error *check_parameter(const struct builder *b, const cJSON *parameter,
                                           const cJSON *schema)
{
    const char *name = json_get_text(parameter, "name");
    bool in_query = text_equal(json_get_text(parameter, "in"), "query");
    const char *usual_style = in_query ? "form" : "simple";

    if (!text_equal(json_get_text_or(parameter, "style", usual_style), usual_style))
        return unsupported(b, "the parameter %s has a style other than %s", name, usual_style);
    if (is_structured(schema, in_query))
        return unsupported(
            b, "the parameter %s is not a plain value, or a list of them in the query", name);
    return NULL;
}

/* YAML 1.2 reads `yes` as text, like "true" in quotes. Taking either for false would be silent. */
static const struct error *check_flag(const struct builder *b, const cJSON *object, const char *key)
{
    enum json_kind kind = json_kind(json_get(object, key));

    if (kind > JSON_NULL && kind != JSON_BOOLEAN)
        return unsupported(b, "write `%s` as true or false, without quotes", key);
    return NULL;
}

static const struct error *fill_path(struct builder *b, const char *name)
{
    const char *slot = text_format(b->arena, "{%s}", name);

    if (!strstr(b->unfilled_path, slot))
        return unsupported(b, "its path has no place for the parameter %s", name);
    b->unfilled_path = text_replace(b->arena, b->unfilled_path, slot, "x");
    return NULL;
}

/* OpenAPI says to ignore the first three. */
static bool is_set_by_gateway(const struct builder *b, const char *header)
{
    return list_contains(LIST("accept", "content-type", "authorization"),
                         text_lower(b->arena, header)) ||
           text_equal_nocase(header, b->api->secret_header);
}

/* NULL if the parameter may become an argument. */
static const char *why_barred(const struct builder *b, const char *place, const char *name)
{
    if (list_contains(LIST("path", "query"), place))
        return NULL;
    if (!text_equal(place, "header") || is_guarded_header(b->arena, name))
        return "a model may not set";
    if (!b->api->has_user_token && names_identity(b->arena, name))
        return "names an identity or a credential, and the backend's auth has no provider";
    return NULL;
}

static const struct error *read_key(struct builder *b, const cJSON *parameter)
{
    cJSON *declared;

    TRY(openapi_schema(b->api, json_get(parameter, "schema"), &declared));
    b->key_schema = openapi_key_schema(b->arena, declared);
    if (!b->key_schema)
        b->warning = "a UUID does not fit its " KEY_HEADER
                     ", so the gateway supplies no key and does not retry";
    return NULL;
}

/* Added last, so that it is the one to give way if the API has an input of the same name. */
static const struct error *add_key(struct builder *b)
{
    const char *argument =
        json_get(b->properties, KEY_ARGUMENT) ? KEY_ARGUMENT "_header" : KEY_ARGUMENT;

    if (!b->key_schema)
        return NULL;
    b->key = JSON(b->arena, J_TEXT("argument", argument), J_TEXT("name", KEY_HEADER));
    return add_argument(b, argument, b->key_schema, false);
}

static const struct error *add_parameter(struct builder *b, const cJSON *parameter)
{
    const char *name = json_get_text(parameter, "name");
    const char *place = json_get_text(parameter, "in");
    bool in_path = text_equal(place, "path");
    bool in_header = text_equal(place, "header");
    bool required = in_path || json_get_bool_or(parameter, "required", false);
    const char *barred;
    cJSON *schema;

    if (!name || !place)
        return unsupported(b, "a parameter has no name or no `in`");
    if (!list_contains(LIST("path", "query", "header", "cookie"), place))
        return unsupported(b, "the parameter %s is in \"%s\"; write path, query, header or cookie",
                           name, place);
    TRY(check_flag(b, parameter, "required"));
    TRY(check_flag(b, parameter, "explode"));
    if (in_header && is_set_by_gateway(b, name))
        return NULL;
    if (in_header && text_equal_nocase(name, KEY_HEADER)) {
        TRY(read_key(b, parameter));
        if (b->key_schema)
            return NULL;
    }
    barred = why_barred(b, place, name);
    if (barred)
        return required ? unsupported(b, "it needs the %s %s, which %s", place, name, barred)
                        : NULL;

    TRY(openapi_schema(b->api, json_get(parameter, "schema"), &schema));
    TRY(check_parameter(b, parameter, schema));
    if (json_get_text(parameter, "description"))
        json_set(b->arena, schema, J_TEXT("description", json_get_text(parameter, "description")));
    if (in_path)
        TRY(fill_path(b, name));
    json_add(b->arena, b->parameters,
             J_VALUE(NULL, JSON(b->arena, J_TEXT("argument", name), J_TEXT("name", name),
                                J_TEXT("in", place),
                                J_BOOL("explode", json_get_bool_or(parameter, "explode",
                                                                   !in_path && !in_header)))));
    return add_argument(b, name, schema, required);
}

/* An operation's parameter replaces its path's parameter of the same name and place. */
static const struct error *gather_parameters(struct builder *b, const cJSON *list, cJSON *by_key)
{
    const cJSON *entry;

    cJSON_ArrayForEach(entry, list) {
        const cJSON *parameter;
        const char *place;
        const char *name;

        TRY(openapi_follow(b->api, entry, &parameter));
        place = json_get_text_or(parameter, "in", "");
        name = json_get_text_or(parameter, "name", "");
        if (text_equal(place, "header"))
            name = text_lower(b->arena, name);
        json_set(b->arena, by_key, J_VALUE(list_key(b->arena, LIST(place, name)), parameter));
    }
    return NULL;
}

static const struct error *add_parameters(struct builder *b, const struct operation *operation)
{
    cJSON *by_key = json_new_object(b->arena);
    const cJSON *parameter;

    TRY(gather_parameters(b, json_get(operation->path_item, "parameters"), by_key));
    TRY(gather_parameters(b, json_get(operation->source, "parameters"), by_key));
    cJSON_ArrayForEach(parameter, by_key)
        TRY(add_parameter(b, parameter));
    if (b->unfilled_path[0] != '/')
        return unsupported(b, "its path does not start with a slash");
    if (strpbrk(b->unfilled_path, "{}") ||
        !text_is_made_of(b->unfilled_path, PATH_CHARACTERS, MAX_PATH_BYTES))
        return unsupported(
            b, "its path has an undeclared parameter, or a character that paths may not have");
    return NULL;
}

static const struct error *check_body_is_flat(const struct builder *b, const cJSON *schema)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *others = json_get(schema, "additionalProperties");
    const cJSON *required = json_get(schema, "required");
    const cJSON *keyword;
    const cJSON *name;

    cJSON_ArrayForEach(keyword, schema)
        if (schema_keyword_shape(keyword->string) != SHAPE_ANYTHING &&
            !list_contains(LIST("type", "properties", "required", "additionalProperties"),
                           keyword->string))
            return unsupported(b, "its body's schema has %s at the top", keyword->string);
    if (json_kind(properties) != JSON_OBJECT)
        return unsupported(b, "its body is not an object with named properties");
    if (json_count(others) || (others && !cJSON_IsFalse(others) && !json_count(properties)))
        return unsupported(b, "its body takes properties of any name");
    cJSON_ArrayForEach(name, required)
        if (!json_text(name) || !json_get(properties, json_text(name)))
            return unsupported(b, "its body requires %s, which is not among its properties",
                               json_print(b->arena, name));
    return NULL;
}

static const struct error *add_body(struct builder *b, const struct operation *operation)
{
    cJSON *arguments = json_new_array(b->arena);
    const cJSON *properties;
    const cJSON *property;
    const cJSON *content;
    const cJSON *body;
    bool required;
    cJSON *schema;

    TRY(openapi_follow(b->api, json_get(operation->source, "requestBody"), &body));
    if (!body)
        return NULL;
    TRY(check_flag(b, body, "required"));
    content = json_get(json_get(body, "content"), "application/json");
    if (!content || text_equal(operation->method, "GET"))
        return unsupported(b, "its body is not application/json, or belongs to a GET");
    TRY(openapi_schema(b->api, json_get(content, "schema"), &schema));
    TRY(check_body_is_flat(b, schema));

    required =
        json_get_bool_or(body, "required", false) || json_count(json_get(schema, "required"));
    properties = json_get(schema, "properties");
    cJSON_ArrayForEach(property, properties) {
        if (json_get_bool_or(property, "readOnly", false))
            continue;
        TRY(add_argument(b, property->string, property,
                         json_has_text(json_get(schema, "required"), property->string)));
        json_add(b->arena, arguments, J_TEXT(NULL, property->string));
    }
    b->body = JSON(b->arena, J_VALUE("arguments", arguments), J_BOOL("required", required));
    return NULL;
}

static bool may_be_json(struct arena *arena, const cJSON *content)
{
    const cJSON *media;

    cJSON_ArrayForEach(media, content) {
        const char *type = text_lower(arena, str_of(media->string).data);

        if (strstr(type, "/json") || strstr(type, "+json") || strstr(type, "/*"))
            return true;
    }
    return false;
}

/* The gateway passes on only JSON, so any other tool would fail after doing its work. */
static const struct error *check_replies(const struct builder *b, const cJSON *responses)
{
    const cJSON *other = NULL;
    const cJSON *entry;

    cJSON_ArrayForEach(entry, responses) {
        const cJSON *response;
        const cJSON *content;

        if (!text_starts_with(entry->string, "2") || openapi_follow(b->api, entry, &response))
            continue;
        content = json_get(response, "content");
        if (may_be_json(b->arena, content))
            return NULL;
        if (json_kind(content) == JSON_OBJECT && content->child)
            other = content->child;
    }
    return other ? unsupported(b, "it replies with %s, not JSON", other->string) : NULL;
}

static const struct error *check_operation(const struct builder *b,
                                           const struct operation *operation)
{
    if (list_contains(LIST("HEAD", "OPTIONS", "TRACE"), operation->method))
        return unsupported(b, "only GET, POST, PUT, PATCH and DELETE become tools");
    if (json_count(json_get(operation->source, "servers")) ||
        json_count(json_get(operation->path_item, "servers")))
        return unsupported(b, "it has servers of its own, and a backend has one url");
    return check_replies(b, json_get(operation->source, "responses"));
}

static const cJSON *unless_empty(const cJSON *container)
{
    return json_count(container) ? container : NULL;
}

static const char *words(struct arena *arena, const cJSON *source, const char *key,
                         const char *fallback)
{
    struct str text = str_trim(str_of(json_get_text(source, key)));

    return text.len ? str_copy(arena, text) : fallback;
}

const struct error *openapi_compile(const struct openapi *api, const struct operation *operation,
                                    const cJSON *settings, struct compiled_operation *out)
{
    struct arena *arena = api->arena;
    struct builder b = {
        .api = api,
        .arena = arena,
        .properties = json_new_object(arena),
        .required = json_new_array(arena),
        .defaults = json_new_object(arena),
        .parameters = json_new_array(arena),
        .unfilled_path = operation->path,
    };
    const struct schema *checked;
    const struct error *error;

    TRY(check_operation(&b, operation));
    TRY(add_parameters(&b, operation));
    TRY(add_body(&b, operation));
    TRY(add_key(&b));
    (void)settings;
    out->warnings = json_text_list(arena, JSON(arena, J_TEXT("warning", b.warning)));
    out->title =
        words(arena, operation->source, "summary", text_replace(arena, operation->name, "_", " "));
    out->description = words(arena, operation->source, "description", out->title);
    out->input_schema =
        JSON(arena, J_TEXT("type", "object"), J_VALUE("properties", b.properties),
             J_VALUE("required", unless_empty(b.required)), J_BOOL("additionalProperties", false));
    out->binding =
        JSON(arena, J_TEXT("method", operation->method), J_TEXT("path", operation->path),
             J_VALUE("parameters", unless_empty(b.parameters)), J_VALUE("body", b.body),
             J_VALUE("defaults", unless_empty(b.defaults)), J_VALUE("idempotency_key", b.key),
             J_VALUE("other_routes", unless_empty(openapi_other_routes(api, operation->path))));
    error = schema_compile(arena, out->input_schema, &checked);
    return error ? unsupported(&b, "%s", error->message) : NULL;
}

bool openapi_uses_bind(const struct openapi *api, const struct operation *operations,
                       const struct bind *bind)
{
    struct compiled_operation compiled;

    for (; operations; operations = operations->next)
        if (!operations->problem && !openapi_compile(api, operations, NULL, &compiled) &&
            json_get(json_get(compiled.input_schema, "properties"), bind->name))
            return true;
    return false;
}
