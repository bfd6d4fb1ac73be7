// run.js [PART...]: the gateway's benchmark. docs/performance.md has the method.
//
// A part exports measure(rig), which prints its figures and returns its targets, each as
// {what, unit, value, below}. It may export prepare(rig), which returns what it needs in the rig:
// {backends, endpoints, locations}.
import { printTable } from '../support.js';
import * as cold from './cold.js';
import * as crowd from './crowd.js';
import * as idle from './idle.js';
import { onRig } from './rig.js';
import * as sizes from './sizes.js';
import * as warm from './warm.js';

/** In the order in which they run. */
const PARTS = {
  idle,
  warm,
  sizes,
  cold,
  crowd,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`${unknown} is none of: ${Object.keys(PARTS).join(', ')}`);

const targets = [];
await onRig(Object.values(PARTS), async (rig) => {
  for (const name of names) targets.push(...(await PARTS[name].measure(rig)));
});
printTable([
  ['Target', 'Under', 'Measured', 'Met'],
  ...targets.map(({ what, unit, value, below }) => [
    ...[what, `${below} ${unit}`, Number(value.toPrecision(3))],
    value < below ? 'yes' : '**no**',
  ]),
]);
