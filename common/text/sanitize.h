/* This folder's scanners, applied to all keys and values of valid JSON text. Those that return JSON
 * do so as json_strings_edit does: `json` itself if they found nothing. */
#pragma once

#include "common/crypto/secret.h"

#define SANITIZE_REDACTED "[redacted]"

/* What sanitize() is to do, in this order. */
struct sanitize_steps {
    bool hidden_text;
    struct secret echoes_of; /* may be missing */
    bool credentials;
    bool injection;
    bool images;
    const char *const *trusted_hosts;
};

struct sanitized {
    const char *json;
    bool had_hidden_text;
    bool had_echoes;
    bool had_credentials;
    const char *injection; /* these two are signs, or NULL */
    const char *image;
};

/* What the functions below give, one after the other. It reads the text only once unless there is
 * something to cut. */
struct sanitized sanitize(struct arena *arena, const char *json,
                          const struct sanitize_steps *steps);

const char *sanitize_hidden_text(struct arena *arena, const char *json);
const char *sanitize_echoes(struct arena *arena, const char *json, struct secret secret);
/* After sanitize_hidden_text, which joins what invisible characters have split. */
const char *sanitize_credentials(struct arena *arena, const char *json);

/* The sign that injection_find or images_find gives for the first suspect string, or NULL. */
const char *sanitize_find_injection(struct arena *arena, const char *json);
const char *sanitize_find_image(struct arena *arena, const char *json,
                                const char *const *trusted_hosts);
