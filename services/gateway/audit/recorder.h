/* The two ways into the log, for the files of this folder. A NULL stamp means a new one. */
#pragma once

#include "services/gateway/audit/record.h"

const struct error *recorder_start(struct service *service, struct arena *arena,
                                   struct gateway *gateway) MUST_CHECK;

void recorder_note(struct audit *audit, const struct audit_stamp *stamp,
                   const struct audit_event *event);
const struct error *recorder_write(struct audit *audit, struct db *db,
                                   const struct audit_stamp *stamp,
                                   const struct audit_event *event) MUST_CHECK;

/* Counts an event under `key`. False, and counted as dropped, once there were too many. */
bool recorder_has_quota(struct audit *audit, const char *key, int64_t per_minute);

/* For a reader: stores what this replica has noted, unless storing is failing at present. Not for a
 * thread that is in a transaction. */
void recorder_catch_up(struct audit *audit, struct arena *arena);
