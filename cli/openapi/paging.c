/* Which tools get an argument for the next page. Few descriptions declare their Link header, so any
 * sign of paging will do. */
#include "cli/openapi/draft.h"
#include "cli/openapi/reading.h"

/* Patterns for the names of query parameters, in snake case. */
static const char *const paging_names[] = {
    "page*", "*_page",      "*_page_*",   "*cursor",       "offset",  "limit",       "skip",
    "top",   "after",       "before",     "marker",        "*_after", "max_results", "max_id",
    "start", "start_index", "next_token", "continuation*", NULL,
};

static bool has_paging_parameter(const struct draft *draft)
{
    for (const struct input *input = draft->inputs; input; input = input->next) {
        const char *name =
            text_equal(input->place, "query") ? openapi_snake_case(draft->arena, input->name) : "";

        for (size_t i = 0; paging_names[i]; i++)
            if (text_matches(name, paging_names[i]))
                return true;
    }
    return false;
}

static bool declares_link(const struct draft *draft)
{
    const cJSON *response;

    cJSON_ArrayForEach(response, draft->successes) {
        const cJSON *headers = object_at(response, "headers");
        const cJSON *header;

        cJSON_ArrayForEach(header, headers)
            if (text_equal_nocase(header->string, "link"))
                return true;
    }
    return false;
}

static bool seems_paged(const struct draft *draft)
{
    return text_equal(draft->operation->method, "GET") &&
           (declares_link(draft) || has_paging_parameter(draft) || draft_replies_with_list(draft));
}

const struct error *draft_offer_paging(struct draft *draft)
{
    if (json_get_bool_or(draft->settings, "paging", seems_paged(draft)))
        draft->page_token.schema = JSON(draft->arena, J_TEXT("type", "string"),
                                        J_TEXT("description", "From a result's _next_page."));
    return NULL;
}
