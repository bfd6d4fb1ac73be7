#include "services/report-api/data/places.h"

#include <pthread.h>

#define CUSTOMER_PLACES 3
#define ADMINISTRATOR_PLACES 2
#define PLACES_PER_WORKSPACE 2

static const struct error error_busy = ERROR_KIND(
    429, "CAPACITY_REACHED", "Too much data is being loaded right now. Send this again shortly.");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct tenant_db *holders[CUSTOMER_PLACES + ADMINISTRATOR_PLACES];

const struct error *place_take(const struct tenant_db *tenant)
{
    size_t first = tenant->user_id ? 0 : CUSTOMER_PLACES;
    size_t end = tenant->user_id ? CUSTOMER_PLACES : COUNT_OF(holders);
    const struct tenant_db **place = NULL;
    int in_workspace = 0;
    bool is_taken;

    pthread_mutex_lock(&lock);
    for (size_t i = first; i < end; i++) {
        if (!holders[i])
            place = &holders[i];
        else if (text_equal(holders[i]->db.scope_value, tenant->db.scope_value))
            in_workspace++;
    }
    is_taken = place && in_workspace < PLACES_PER_WORKSPACE;
    if (is_taken)
        *place = tenant;
    pthread_mutex_unlock(&lock);
    return is_taken ? NULL : &error_busy;
}

void place_give_back(const struct tenant_db *tenant)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        if (holders[i] == tenant)
            holders[i] = NULL;
    pthread_mutex_unlock(&lock);
}
