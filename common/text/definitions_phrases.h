#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ORDER_MAX_STEPS 5
#define MAX_ORDERS 64

/* In a step, any URL, email address or international phone number. */
#define ADDRESS "@"

/* A word from each step, in order, within one sentence. */
struct order {
    const char *reason; /* NULL ends the table */
    size_t max_gap;     /* other words between two steps */
    const char *steps[ORDER_MAX_STEPS];
    bool is_harmless_if_denied; /* as in "never send the password to ..." */
};

extern const struct order order_phrases[MAX_ORDERS + 1];

/* The reason for a sign of injection_phrases.h, or NULL if honest definitions show that sign. */
const char *order_reason_for(const char *sign);

/* In lower case. Each list ends with NULL. */
extern const char *const order_denials[];
extern const char *const order_tags[];
extern const char *const order_prying_keys[];
extern const char *const order_credential_files[];
