/* A report as one table, in RFC 4180's format, that a spreadsheet can open safely. */
#pragma once

#include "common/json/json.h"

/* `report` is the reply of the result route. */
const char *csv_of_report(struct arena *arena, const cJSON *report);
