// `make test-faults`: see docs/testing.md.
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { eventually } from '../e2e/support/eventually.js';
import { FAULTS } from './faults.js';
import { checkInvariants } from './invariants.js';
import { Ledger } from './ledger.js';
import { startLoad } from './load.js';
import { plantSlowRecovery, plantViolations } from './plants.js';
import { recovery } from './recovery.js';
import { seeded, startRig } from './rig.js';
import { finish } from './verdict.js';

const FULL = {
  // Longer than the 10 s for which a gateway serves without the database.
  outageMs: 12_000,
  slowMs: 2000,
  recoverySeconds: 10,
  choose: (faults) => faults,
};

const SHORT = {
  outageMs: 2000,
  slowMs: 5000,
  recoverySeconds: Infinity,
  choose: (faults) => faults.filter((one) => one === faults.find(({ group }) => group === one.group)),
};

const { values: options } = parseArgs({
  options: {
    short: { type: 'boolean' },
    seed: { type: 'string', default: String(randomInt(1_000_000)) },
    only: { type: 'string', default: '' },
  },
});
const form = options.short ? SHORT : FULL;
const matching = FAULTS.filter(({ name }) => new RegExp(options.only).test(name));
const faults = form.choose(seeded(options.seed).shuffled(matching));
if (faults.length === 0) throw new Error(`no fault's name matches ${options.only}`);

const ledger = new Ledger();
const seconds = (value) => (value === undefined ? '' : `${value.toFixed(1)} s`);

/** Prints the fault's row, and returns its problems. */
async function suffer(rig, fault) {
  const count = (list, fits = () => true) =>
    ledger[list].filter((one) => one.fault === fault && fits(one)).length;
  ledger.fault = fault;
  const { without, after } = await fault.run(rig);
  await ledger.drain();

  const failed = `${count('operations', ({ failure }) => failure)} of ${count('operations')}`;
  const cells = [fault.name, seconds(without), seconds(after), failed, count('reconnects')];
  console.log(`| ${cells.join(' | ')} |`);
  const longest = Math.max(without ?? 0, after);
  return longest > form.recoverySeconds ? [`${fault.name}: recovery took ${seconds(longest)}`] : [];
}

async function sufferAll(rig, problems) {
  const stopLoad = startLoad(rig);
  await recovery(rig, performance.now());
  problems.push(...(await plantSlowRecovery(rig)));

  console.log('| Fault | Recovery without it | After its end | Failed | Reconnections |');
  console.log('|---|---|---|---|---|');
  for (const fault of faults) problems.push(...(await suffer(rig, fault)));
  console.log();

  ledger.fault = { name: 'no fault' };
  await eventually(() => ledger.trespasses.some(({ why }) => why === 'an expired token'));
  await stopLoad();
  problems.push(...(await checkInvariants(rig)));
  problems.push(...(await plantViolations(rig)));
}

console.log(`${faults.length} of ${FAULTS.length} faults, SEED=${options.seed}\n`);
const rig = await startRig({ ledger, random: seeded(options.seed), withRelays: true });
Object.assign(rig, { outageMs: form.outageMs, slowMs: form.slowMs });
await finish(rig, sufferAll);
