/* CSV for spreadsheets. */
#pragma once

#include "common/base/buf.h"

/* Excel reads a file as UTF-8 only if it starts with this. */
#define CSV_BYTE_ORDER_MARK "\uFEFF"

/* Adds a quoted cell that a spreadsheet takes as text, and never as a formula, number or date. */
void csv_add_text(struct buf *out, const char *text);
