import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { eventually } from './eventually.js';

/** A child of a frozen parent stays a zombie if it ends. */
const isStopped = (pid, thread) => /\) [TZ] /.test(readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8'));

/** SIGSTOP takes effect once one thread has handled it. Until then, the others carry on working. */
export async function freeze(pid) {
  assert.ok(pid > 0, 'there is no such process'); // 0 would mean our own group.
  process.kill(pid, 'SIGSTOP');
  await eventually(() => readdirSync(`/proc/${pid}/task`).every((thread) => isStopped(pid, thread)));
}

export const thaw = (pid) => process.kill(pid, 'SIGCONT');
