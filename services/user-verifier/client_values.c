#include "services/user-verifier/client_values.h"

#include "common/http/url.h"

const cJSON *client_values(struct arena *arena, const cJSON *details)
{
    const char *origin = json_get_text(details, "client_origin");
    const char *redirect_uri = json_get_text_or(details, "redirect_uri", "");
    struct str rest = str_of(redirect_uri);
    struct url destination;
    struct url publisher;
    bool is_web = url_parse(arena, redirect_uri, &destination) && url_is_http(&destination);
    bool is_published = text_equal(origin, "documented") &&
                        url_parse(arena, json_get_text(details, "client_id"), &publisher);

    return JSON(arena, J_VALUE("name", json_get(details, "client_name")),
                J_TEXT("destination",
                       is_web ? destination.host
                              : text_format(arena, "%s://", str_copy(arena, str_cut(&rest, ':')))),
                J_BOOL("is_local", !is_web || url_is_loopback(&destination)),
                J_TEXT("publisher", is_published ? publisher.host : NULL),
                J_BOOL("is_unverified", text_equal(origin, "registered")));
}
