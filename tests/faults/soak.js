// `make soak`: see docs/testing.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { printTable } from '../bench/support.js';
import { ageRows, leftovers, LIFETIMES, plantOverdueRow, shortenRetention, surveyTables } from './expiry.js';
import { fifths, growth, newSeries, plantLeaks, sample } from './growth.js';
import { checkInvariants } from './invariants.js';
import { Ledger } from './ledger.js';
import { MIX, startLoad } from './load.js';
import { seeded, startRig } from './rig.js';
import { finish } from './verdict.js';

const SAMPLE_MS = 2000;
const SAMPLES_PER_SURVEY = 7;
const SOAK_MIX = {
  ...MIX,
  readEntry: 24,
  readProfile: 12,
  write: 4,
  keyedWrite: 4,
  refresh: 6,
  wanderOff: 0.25,
};

const { values } = parseArgs({ options: { minutes: { type: 'string', default: '10' } } });
const minutes = Number(values.minutes);
if (!(minutes >= 2)) throw new Error('a soak takes 2 minutes or more');

async function watch(rig) {
  const [series, surveys] = [newSeries(), []];
  const endsAt = performance.now() + minutes * 60_000;
  for (let count = 1; performance.now() < endsAt; count++) {
    await sleep(SAMPLE_MS);
    sample(rig.stack, series);
    if (count % SAMPLES_PER_SURVEY > 0) continue;
    await ageRows(rig);
    surveys.push(await surveyTables(rig));
  }
  return { series, surveys };
}

function print({ series, surveys }) {
  printTable([
    ['Replica', 'Measure', 'Median of each fifth'],
    ...series.map((one) => [one.replica, one.measure, fifths(one).join(', ')]),
  ]);
  const most = (name) => Math.max(...surveys.flat().map((one) => (one.name === name ? one.rows : 0)));
  const used = surveys.at(-1).filter(({ name }) => most(name) > 0);
  printTable([
    ['Table', 'Most rows', 'Rows at the end', 'Deleted'],
    ...used.map(({ name, rows, deleted }) => [name, most(name), rows, deleted]),
  ]);
}

async function soak(rig, problems) {
  await shortenRetention(rig);
  const stopLoad = startLoad(rig, SOAK_MIX);
  const { series, surveys } = await watch(rig);
  await stopLoad();
  print({ series, surveys });

  const failed = rig.ledger.operations.filter(({ failure }) => failure);
  if (failed.length > 0) problems.push(`${failed.length} operations failed, with no fault injected`);
  problems.push(...growth(series), ...plantLeaks(series));
  problems.push(...leftovers(surveys), ...(await plantOverdueRow(rig)));
  problems.push(...(await checkInvariants(rig)));
}

console.log(`Soaking for ${minutes} minutes\n`);
await finish(await startRig({ ledger: new Ledger(), random: seeded(1), lifetimes: LIFETIMES }), soak);
