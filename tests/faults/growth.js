// Whether memory and descriptors stay flat, from samples of each replica.
import { SERVICES } from '../e2e/support/stack.js';
import { anonymousKiB, descriptorsOf, replicasOf } from './processes.js';

const REPLICAS = SERVICES.flatMap(replicasOf);

/** `slack` is what a burst may leave behind: a few more pooled connections, and touched stacks. */
const MEASURES = {
  'memory, KiB': { read: anonymousKiB, slack: 512 },
  descriptors: { read: (pid) => descriptorsOf(pid).length, slack: 8 },
};

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Returns a series for each replica and measure, to which `sample` adds. */
export const newSeries = () =>
  REPLICAS.flatMap((replica) => Object.keys(MEASURES).map((measure) => ({ replica, measure, values: [] })));

export function sample(stack, series) {
  for (const { replica, measure, values } of series) {
    values.push(MEASURES[measure].read(stack.pid(replica)));
  }
}

/** The median of each fifth of a series. The first two are for warming up. */
export const fifths = ({ values }) =>
  [0, 1, 2, 3, 4].map((n) => median(values.slice((n * values.length) / 5, ((n + 1) * values.length) / 5)));

export function growth(series) {
  return series.flatMap((one) => {
    const [, , before, , after] = fifths(one);
    const hasGrown = after - before > MEASURES[one.measure].slack;
    return hasGrown ? [`${one.replica}: ${one.measure} grew from ${before} to ${after}`] : [];
  });
}

/** The same samples with a steady leak added must all fail. */
export function plantLeaks(series) {
  const leaking = series.map(({ values, ...one }) => {
    const leaked = (index) => (10 * MEASURES[one.measure].slack * index) / values.length;
    return { ...one, values: values.map((value, index) => value + leaked(index)) };
  });
  return growth(leaking).length === series.length ? [] : ['a planted leak was missed'];
}
