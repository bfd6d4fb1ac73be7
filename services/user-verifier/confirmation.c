#include "services/user-verifier/confirmation.h"

#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/metrics/metrics.h"
#include "common/service/service.h"

#define POLL_MS 250
#define HOLD_BACK_MS 1000

static struct metric waits =
    METRIC_GAUGE("tenantgate_confirmation_waits",
                 "Requests that are waiting for a confirmed flow to end.", NULL);
static struct metric refused_waits =
    METRIC_COUNTER("tenantgate_confirmation_waits_refused_total",
                   "Requests answered at once, since too many were waiting.", NULL);

static atomic_int places_taken;

void confirmation_declare_metrics(void)
{
    metric_declare(&waits, NULL);
    metric_declare(&refused_waits, NULL);
}

const struct error *confirmation_find(struct request *req, const char *id,
                                      const struct user_source *source, const cJSON **out)
{
    return peer_ask(
        &verifier_of(req)->broker, req->arena, "/internal/confirmations/show",
        JSON(req->arena, J_TEXT("id", id), J_TEXT("source", source ? source->name : NULL)), out);
}

bool confirmation_is_pending(const cJSON *confirmation)
{
    return text_equal(json_get_text(confirmation, "outcome"), "pending");
}

static bool take_place(const struct request *req)
{
    if (++places_taken > verifier_of(req)->wait_places) {
        places_taken--;
        metric_add(&refused_waits, NULL, 1);
        return false;
    }
    metric_add(&waits, NULL, 1);
    return true;
}

static void leave_place(void)
{
    places_taken--;
    metric_add(&waits, NULL, -1);
}

const struct error *confirmation_await(struct request *req, int64_t seconds,
                                       const cJSON **confirmation)
{
    int64_t deadline_ms = clock_ms() + seconds * 1000;
    const char *id = json_get_text(*confirmation, "id");
    const struct error *error = NULL;

    if (!seconds || !confirmation_is_pending(*confirmation) || !take_place(req))
        return NULL;
    while (!error && confirmation_is_pending(*confirmation) && clock_ms() < deadline_ms &&
           !service_is_draining()) {
        clock_sleep_ms(POLL_MS);
        error = confirmation_find(req, id, NULL, confirmation);
    }
    leave_place();
    return error;
}

void confirmation_hold_back(struct request *req)
{
    if (service_is_draining() || !take_place(req))
        return;
    clock_sleep_ms(HOLD_BACK_MS);
    leave_place();
}

const char *confirmation_path(struct request *req, const char *id)
{
    return text_format(req->arena, "/auth/continue?id=%s", id);
}
