// What processes have used, from /proc. A process counts with all that descend from it.
import { readdirSync, readFileSync } from 'node:fs';

const US_PER_TICK = 10000;

/** A process may end while it is being read. */
function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** The fields of `stat` from the third on. The second, a name, may hold spaces. */
const statOf = (pid) => read(pid, 'stat').replace(/^.*\) /s, '').split(' ').map(Number);

function family(roots) {
  const all = readdirSync('/proc').map(Number).filter(Boolean);
  const parents = new Map(all.map((pid) => [pid, statOf(pid)[1]]));
  const descends = (pid) => roots.includes(pid) || (parents.has(pid) && descends(parents.get(pid)));
  return all.filter(descends);
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** User and system time, with that of children which have ended. */
export const cpuUs = (...roots) =>
  sum(family(roots).flatMap((pid) => statOf(pid).slice(11, 15))) * US_PER_TICK;

/** Proportional set size, in units of 10^6 bytes. */
export const pssMB = (...roots) =>
  sum(family(roots).map((pid) => Number(/^Pss:\s+(\d+)/m.exec(read(pid, 'smaps_rollup'))?.[1] ?? 0))) *
  0.001024;
