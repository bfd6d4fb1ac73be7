// The five services' memory once they are ready, before any request.
import { SERVICES } from '../../e2e/support/stack.js';
import { printTable } from '../support.js';
import { pssMB, sum } from './meter.js';

export function measure(rig) {
  const sizes = rig.pids(...SERVICES).map((pid) => pssMB(pid));
  printTable([['Idle', ...SERVICES], ['PSS, MB', ...sizes.map((size) => size.toFixed(1))]]);
  return [{ what: 'the five services, idle', unit: 'MB', value: sum(sizes), below: 60 }];
}
