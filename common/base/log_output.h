/* Standard output, for the log. A line is written at once, unless lines come so fast that a write
 * for each would be much of a service's work. Then they are held, and written together. */
#pragma once

#include "common/base/str.h"

#define LOG_OUTPUT_PACE_MS 100
#define LOG_OUTPUT_BUSY_LINES_PER_MS 4

/* An urgent line is never held. Lines keep their order. */
void log_output(struct str line, bool is_urgent);

/* Writes what is held, and decides by the rate since the last call whether to hold any more. Call
 * it every LOG_OUTPUT_PACE_MS: a program that never does holds nothing. */
void log_output_pace(int64_t now_ms);

/* Writes what is held, and never holds again. Call it before log_output_pace stops coming. */
void log_output_settle(void);
