// Whether memory and descriptors stay flat, from samples of each replica.
import { SERVICES } from '../e2e/support/stack.js';
import { anonymousKiB, descriptorsOf, replicasOf } from './processes.js';

const REPLICAS = SERVICES.flatMap(replicasOf);

/** `slack` is how much it may grow from each fifth of the soak to the next. */
const MEASURES = {
  'memory, KiB': { read: anonymousKiB, slack: 128 },
  descriptors: { read: (pid) => descriptorsOf(pid).length, slack: 1 },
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

/** A leak goes on growing. A burst leaves one step, as pools and stacks reach a new high. */
export function growth(series) {
  return series.flatMap((one) => {
    const [third, fourth, last] = fifths(one).slice(2);
    const isGrowing = Math.min(fourth - third, last - fourth) > MEASURES[one.measure].slack;
    return isGrowing ? [`${one.replica}: ${one.measure} grew from ${third} to ${last}`] : [];
  });
}

/** The same samples with a steady leak added must all fail. */
export function plantLeaks(series) {
  const leaking = series.map(({ values, ...one }) => {
    const leaked = (index) => (40 * MEASURES[one.measure].slack * index) / values.length;
    return { ...one, values: values.map((value, index) => value + leaked(index)) };
  });
  return growth(leaking).length === series.length ? [] : ['a planted leak was missed'];
}
