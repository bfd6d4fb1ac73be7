/* Turns the operations of an OpenAPI 3.0, 3.1 or Swagger 2.0 description into tools. */
#pragma once

#include "common/config/config.h"

struct openapi {
    struct arena *arena;
    const cJSON *root;
    const cJSON *paths; /* an object; may be NULL */
    bool is_swagger;
    struct bundle *bundle;     /* the root, and what its references have led to */
    const char *const *routes; /* every path, as openapi_route gives it */

    /* For the caller to set, after openapi_load. */
    const char *secret_header; /* the gateway sets it, so it is no argument; may be NULL */
    bool has_user_token;       /* or an assertion, to check a header that says who is calling */
    const struct bind *binds;  /* the backend's */
    size_t max_name_chars;     /* for the names of operations; 0 means OPENAPI_MAX_NAME_CHARS */
};

struct operation {
    struct operation *next;
    const char *name;      /* in snake case, unique, and within max_name_chars */
    const char *full_name; /* before it was made short and unique, so with all of its words */
    const char *method;    /* in upper case */
    const char *path;
    const cJSON *tags; /* an array of text; may be NULL */
    const cJSON *source;
    const cJSON *path_item;
    const struct error *problem;
};

struct compiled_operation {
    const char *title;
    const char *description;
    const cJSON *input_schema;
    const cJSON *binding; /* see services/gateway/tools/http_request.h */
    const char *const *warnings;
    const cJSON *arguments_set; /* the names under the settings' `arguments` that it has */
    size_t bytes;               /* about what its description and schema take as JSON */
};

/* This operation cannot be served faithfully. The message says why. */
extern const struct error error_unsupported;
#define UNSUPPORTED(arena, ...) error_say(arena, &error_unsupported, __VA_ARGS__)

#define OPENAPI_MAX_BYTES (32 * MIB)
/* Clients add a prefix of their own, and some models take only 64 characters in all. */
#define OPENAPI_MAX_NAME_CHARS 40

/* Whether openapi_load would fetch it, rather than read a file. */
bool openapi_is_url(const char *location);

/* `location` is a path or a URL. A server that does not answer is an error_no_answer. */
const struct error *openapi_load(struct arena *arena, const char *location,
                                 struct openapi *out) MUST_CHECK;

/* Of the files read so far: an array of sentences, each about a flaw that was read past. */
const cJSON *openapi_flaws(const struct openapi *api);

/* Why a file that a $ref led to could not be fetched, if its server did not answer. Else NULL. */
const struct error *openapi_outage(const struct openapi *api);

/* NULL if it has none. It is the file's own text, of any length. */
const char *openapi_title(const struct openapi *api);

/* The first server that has an http or https URL, given its variables' defaults and the URL that
 * the description came from. It includes any base path, and has no trailing slash. May be NULL. */
const char *openapi_server_url(const struct openapi *api);

/* In the order of the file. A path whose $ref cannot be followed comes as one nameless operation,
 * with a `problem`; a named one may have a problem too. */
const struct error *openapi_operations(const struct openapi *api,
                                       struct operation **out) MUST_CHECK;

/* False only if the schemas of its 2xx replies list their fields, and this dotted path is none. */
bool openapi_may_reply_with(const struct openapi *api, const struct operation *operation,
                            const char *field);

/* Whether any of the operations declares the name that this bind fills. */
bool openapi_uses_bind(const struct openapi *api, const struct operation *operations,
                       const struct bind *bind);

/* `settings` are the tool's in the config, and may be NULL. It reads `arguments`, `result_fields`
 * and `paging`; a mistake in them is an error_setup, whose message has no file or line. An
 * entry of `arguments` that the operation lacks is a mistake unless it has "optional": true. */
const struct error *openapi_compile(const struct openapi *api, const struct operation *operation,
                                    const cJSON *settings,
                                    struct compiled_operation *out) MUST_CHECK;

/* The path, folded as in common/config/lock.h, with a star for each parameter. */
const char *openapi_route(struct arena *arena, const char *path);

/* The file's other routes that the arguments of this path could spell, whatever their methods. */
const cJSON *openapi_other_routes(const struct openapi *api, const char *path);

const char *openapi_snake_case(struct arena *arena, const char *text);

/* The object itself, or what its $ref leads to. */
const struct error *openapi_follow(const struct openapi *api, const cJSON *object,
                                   const cJSON **out) MUST_CHECK;
