/* The two ways into the log, for the files of this folder. A NULL stamp means a new one. */
#pragma once

#include "services/gateway/audit/record.h"

void recorder_note(struct audit *audit, const struct audit_stamp *stamp,
                   const struct audit_event *event);
const struct error *recorder_write(struct audit *audit, struct db *db,
                                   const struct audit_stamp *stamp,
                                   const struct audit_event *event) MUST_CHECK;

/* For a reader: stores what this replica has noted, unless storing is failing at present. Not for a
 * thread that is in a transaction. */
void recorder_catch_up(struct audit *audit, struct arena *arena);
