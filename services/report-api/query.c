#include "services/report-api/query.h"

#include <inttypes.h>

#include "common/base/percent.h"
#include "common/base/utf8.h"

#define MAX_PATH_PART_CHARS 255

const struct error *query_read(struct request *req, const char *const *names, struct form *out)
{
    TRY(request_query(req, out));
    for (size_t i = 0; i < out->count; i++)
        if (!list_contains(names, out->fields[i].name))
            return error_say(req->arena, &error_invalid, "The query may have only %s.",
                             list_join(req->arena, names, ", "));
    return form_check_single(req->arena, out, names);
}

const struct error *query_int(struct arena *arena, const struct form *query, const char *name,
                              int64_t min, int64_t max, int64_t *out)
{
    const char *text = form_get(query, name);

    if (text && (!str_to_int(str_of(text), max, out) || *out < min))
        return error_say(arena, &error_invalid,
                         "%s must be a whole number from %" PRId64 " to %" PRId64 ".", name, min,
                         max);
    return NULL;
}

const struct error *query_path_part(struct request *req, const char *name, const char **out)
{
    if (!percent_decode(req->arena, str_of(request_param(req, name)), out) ||
        utf8_length(str_of(*out)) > MAX_PATH_PART_CHARS || utf8_has_controls(str_of(*out)))
        return error_say(req->arena, &error_invalid,
                         "%s must be 1 to %d characters of text, percent-encoded.", name,
                         MAX_PATH_PART_CHARS);
    return NULL;
}
