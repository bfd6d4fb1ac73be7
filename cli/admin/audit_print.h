/* Audit events as lines. Much of an event is an agent's words, which stay text in each form. */
#pragma once

#include "common/json/json.h"

typedef const char *audit_printer(struct arena *arena, const cJSON *event);

/* Each ends with its line break. */
audit_printer audit_print_plain;
audit_printer audit_print_json;
audit_printer audit_print_csv;

const char *audit_csv_heading(struct arena *arena);
