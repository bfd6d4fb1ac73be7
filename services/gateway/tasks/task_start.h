/* The steps before and after a call whose job is to be served as a task. */
#pragma once

#include "services/gateway/tasks/task_store.h"
#include "services/gateway/tools/call.h"

/* Before anything is sent. The error is a failure for the model. */
const struct error *task_start_admit(const struct call *call) MUST_CHECK;

/* After the call has succeeded. False if there can be no task, although the job has started. */
bool task_start(const struct call *call, struct task_row *out) MUST_CHECK;
