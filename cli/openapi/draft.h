/* A tool in the making. compile.c passes it through the stages below, in their order. */
#pragma once

#include "cli/openapi/outline.h"
#include "cli/openapi/schema.h"

enum input_role {
    INPUT_ARGUMENT,
    INPUT_BOUND,
    INPUT_FIXED,
    INPUT_UNSENT,
};

/* A parameter, a member of the body, or the whole body. */
struct input {
    struct input *next;
    const char *name;  /* the API's; NULL for a whole body */
    const char *place; /* path, query, header, cookie or body */
    cJSON *schema;
    bool is_required;
    bool spreads;       /* the keys of its value become names in its place */
    const char *barred; /* why a model may not set it; else NULL */
    cJSON *binding;     /* what its entry in the binding needs, beyond its name and place */

    enum input_role role;
    const char *argument; /* NULL if it is bound */
};

/* An argument that the gateway reads itself. */
struct own_argument {
    const char *name;
    cJSON *schema; /* NULL if the tool does not have it */
};

struct draft {
    const struct openapi *api;
    struct arena *arena;
    const struct operation *operation;
    const char *path; /* without the #fragment by which files repeat a path */
    const cJSON *settings;
    struct converter *converter;
    struct outline outline;
    const cJSON *successes;
    cJSON *warnings;

    struct input *inputs;
    const cJSON *body; /* for the binding */
    const char *accept;
    cJSON *bound;         /* the fields that it needs */
    cJSON *arguments_set; /* the names in the settings that it has */
    cJSON *decided;       /* the names that they fix or hide, whether it has them or not */
    struct own_argument key;
    struct own_argument page_token;

    const cJSON *input_schema;
    cJSON *parameters;
    cJSON *defaults;
};

const struct error *draft_read_replies(struct draft *draft) MUST_CHECK;
const struct error *draft_read_parameters(struct draft *draft) MUST_CHECK;
const struct error *draft_read_body(struct draft *draft) MUST_CHECK;
const struct error *draft_check_flaws(struct draft *draft) MUST_CHECK;
const struct error *draft_apply_binds(struct draft *draft) MUST_CHECK;
const struct error *draft_offer_paging(struct draft *draft) MUST_CHECK;
const struct error *draft_name_arguments(struct draft *draft) MUST_CHECK;
const struct error *draft_apply_settings(struct draft *draft) MUST_CHECK;
const struct error *draft_list_arguments(struct draft *draft) MUST_CHECK;

/* For the stages. */

/* A path and a body have rules of their own, and an object that spreads never sends its name. */
static inline bool input_must_send(const struct input *input)
{
    return input->is_required && !input->spreads &&
           list_contains(LIST("query", "header", "cookie"), input->place);
}

/* Fixes or hides the members that a setting names, in an input whose keys spread. */
const struct error *draft_decide_members(struct draft *draft, struct input *input,
                                         const cJSON *setting) MUST_CHECK;

const struct error *draft_add_input(struct draft *draft, struct input input) MUST_CHECK;

/* Reads the style, explode and allowReserved of a parameter, or of a form field's encoding. */
const struct error *draft_read_style(struct draft *draft, const cJSON *source, struct input *input,
                                     cJSON *binding) MUST_CHECK;

/* *problem is NULL if the value fits the converted schema. */
const struct error *draft_check_value(struct draft *draft, const cJSON *schema, const cJSON *value,
                                      const char **problem) MUST_CHECK;

/* Whether any of the replies is a list. */
bool draft_replies_with_list(const struct draft *draft);
