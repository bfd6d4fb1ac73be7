// The time to recovery. An operation or a job has trouble if it fails or takes over `rig.slowMs`.
import { eventually } from '../e2e/support/eventually.js';
import { PATIENCE_SECONDS } from './ledger.js';

/** The trouble is over once all that was begun in a stretch of this length went well. */
const CALM_MS = 2500;

/** Once there is calm: the moments at which the lanes that had trouble each worked again. */
function lanesRestored({ ledger, slowMs }, since) {
  const now = performance.now();
  const recent = ledger.operations.filter(({ ended = now }) => ended >= since);
  const troubled = recent.filter(({ began, ended = now, failure }) => failure || ended - began > slowMs);
  const next = (lane, after) => recent.find((one) => one.lane === lane && one.began > after);

  const calmFrom = Math.max(since, troubled.at(-1)?.began ?? since);
  const isUndecided = ({ began, ended }) => !ended && began > calmFrom && began < calmFrom + CALM_MS;
  if (now < calmFrom + CALM_MS || recent.some(isUndecided)) return undefined;
  if (![...ledger.lanes].every((lane) => next(lane, calmFrom)?.ended)) return undefined;

  const lastTrouble = new Map(troubled.map(({ lane, began }) => [lane, began]));
  const moments = [...lastTrouble].map(([lane, began]) => next(lane, began).ended);
  return moments.every(Boolean) && moments;
}

/** Once every job from before `calmAt` has ended: the moments at which the slow ones did. */
async function slowJobsEnded({ stack, slowMs }, calmAt) {
  const moment = (time) => `(extract(epoch FROM ${time}) * 1000)::float - $1`;
  const jobs = await stack.sql(
    `SELECT ${moment('max(at)')} AS last, count(*) > 1 AS has_ended FROM witness.jobs GROUP BY id
     HAVING ${moment('min(at)')} < $2 AND (count(*) = 1 OR max(at) - min(at) > $3)`,
    [Date.now() - performance.now(), calmAt, `${slowMs} ms`],
  );
  return jobs.every((job) => job.has_ended) && jobs.map(({ last }) => last);
}

/** Waits for recovery, and returns the seconds that it took from `since`. */
export async function recovery(rig, since) {
  const until = (what, condition) =>
    eventually(condition, { seconds: PATIENCE_SECONDS, what: `${what}, after "${rig.ledger.fault.name}"` });
  const lanes = await until('every kind of operation works', () => lanesRestored(rig, since));
  const calmAt = performance.now();
  const jobs = await until('every job has ended', () => slowJobsEnded(rig, calmAt));
  return (Math.max(since, ...lanes, ...jobs) - since) / 1000;
}
