import { readdirSync, readFileSync } from 'node:fs';
import { eventually } from './eventually.js';

const isStopped = (pid, thread) => /\) T /.test(readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8'));

/** SIGSTOP takes effect once one thread has handled it. Until then, the others carry on working. */
export async function freeze(pid) {
  process.kill(pid, 'SIGSTOP');
  await eventually(() => readdirSync(`/proc/${pid}/task`).every((thread) => isStopped(pid, thread)));
}

export const thaw = (pid) => process.kill(pid, 'SIGCONT');
