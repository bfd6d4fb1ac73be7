#pragma once

#include "common/http/request.h"

/* A table of these ends with {0}. GET also answers HEAD. */
struct route {
    const char *method;
    const char *path; /* "/api/reports/{id}": a name in braces matches one segment */
    /* Decides who may call, before any body is read. A route without one stops start-up, so none
     * is public by omission. */
    const struct error *(*guard)(struct request *req);
    const struct error *(*handler)(struct request *req);
    /* Sets the reply for an error from either; NULL means the listener's. */
    void (*render_error)(struct request *req, const struct error *error);
};

const struct error *guard_anyone(struct request *req);

const struct error *router_check(struct arena *arena, const struct route *routes) MUST_CHECK;

/* Sets req->route, and runs its guard and handler, unless there is a refusal for it to word. */
const struct error *router_dispatch(const struct route *routes, struct request *req,
                                    const struct error *refusal) MUST_CHECK;

/* One table from several. `tables` ends with NULL. NULL if the arena has failed. */
const struct route *router_join(struct arena *arena, const struct route *const *tables);
#define ROUTES(...) ((const struct route *const[]){__VA_ARGS__, NULL})
