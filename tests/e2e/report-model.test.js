// Random sequences of steps, on which the services must agree with a model of docs/reports.md.
// MODEL_SEEDS (a list, between commas) and MODEL_STEPS (for each seed) choose others.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startStack } from './support/index.js';
import { ReportDriver } from './support/report-driver.js';
import { ReportModel } from './support/report-model.js';
import { outcome, randomSteps, USERS } from './support/report-steps.js';

const { MODEL_SEEDS = '1,4', MODEL_STEPS = '250' } = process.env;
assert.match(MODEL_SEEDS, /^[1-9]\d{0,8}(,[1-9]\d{0,8})*$/, 'MODEL_SEEDS must be like 7 or 7,8');
assert.match(MODEL_STEPS, /^[1-9]\d{0,6}$/, 'MODEL_STEPS must be from 1 to 9999999');
const seeds = MODEL_SEEDS.split(',').map(Number);
const ENOUGH_STEPS = 500;

const HIDDEN = ['unknown', 'foreign', 'after leaving', 'deleted', 'expired'].map(
  (why) => `REPORT_NOT_FOUND (${why})`,
);
const DENIED = ['WORKSPACE_DENIED (unknown)', 'WORKSPACE_DENIED (foreign)'];
const STATES = ['queued', 'completed', 'cancelled', 'failed (REPORT_FAILED)', 'failed (TIER_DENIED)'];
const LIMITED = ['TIER_DENIED', 'QUOTA_EXCEEDED', 'CAPACITY_REACHED', 'IDEMPOTENCY_KEY_REUSED'];

/** What must have come about, both directly and through the gateway. */
const ON_BOTH_ROUTES = {
  me: ['USER_NOT_ENROLLED', 'member', 'staff', 'of no workspace'],
  start: ['USER_NOT_ENROLLED', ...DENIED, 'ROLE_DENIED', ...LIMITED, 'accepted', 'repeated'],
  list: ['USER_NOT_ENROLLED', 'WORKSPACE_DENIED (foreign)', 'none', 'some', 'some withheld'],
  read: ['USER_NOT_ENROLLED', ...HIDDEN, 'TIER_DENIED', ...STATES],
  cancel: ['REPORT_NOT_FOUND (foreign)', 'ROLE_DENIED', 'cancelled', 'had ended'],
};
const DIRECTLY = {
  csv: ['TIER_DENIED', 'REPORT_NOT_COMPLETED', 'done'],
  brands: ['shown'],
  loadBrand: ['WORKSPACE_DENIED (foreign)', 'ROLE_DENIED', 'done'],
  deleteBrand: ['ROLE_DENIED', 'done'],
  setPlan: ['made', 'changed'],
  deletePlan: ['CONFLICT', 'done'],
  setWorkspace: ['INVALID_INPUT', 'made', 'changed'],
  deleteWorkspace: ['done'],
  setMember: ['NOT_FOUND', 'added', 'changed'],
  removeMember: ['NOT_FOUND', 'done'],
  addStaff: ['done'],
  removeStaff: ['NOT_FOUND', 'done'],
  removeUser: ['NOT_FOUND', 'done'],
};

const outcomes = (table, via) =>
  Object.entries(table).flatMap(([action, kinds]) => kinds.map((kind) => outcome({ action, via }, kind)));

const stack = await startStack({ overlay: { rate_limits: null } });
const driver = await ReportDriver.of(stack, USERS);
const met = new Set();

async function agree(seed, t) {
  const model = new ReportModel();
  const taken = [];
  await driver.reset(t);
  try {
    for (const step of randomSteps(model, seed, Number(MODEL_STEPS))) {
      const { kind, answer } = model.apply(step);
      taken.push(`${JSON.stringify(step)} -> ${kind}`);
      assert.deepEqual(await driver.apply(step), answer);
      met.add(outcome(step, kind));
    }
  } catch (error) {
    const replay = `MODEL_SEEDS=${seed} MODEL_STEPS=${MODEL_STEPS}`;
    assert.fail(`${taken.join('\n')}\nWith ${replay}, the last of these steps went wrong:\n${error.stack}`);
  }
}

for (const seed of seeds) {
  test(`the services agree with the model, with seed ${seed}`, async (t) => {
    const month = new Date().getUTCMonth();
    await agree(seed, t).catch((error) => {
      if (new Date().getUTCMonth() === month) throw error;
      return agree(seed, t); // A new month has renewed the quotas.
    });
  });
}

const skip = seeds.length * MODEL_STEPS < ENOUGH_STEPS && 'the run is too short';
test('every kind of outcome was met', { skip }, (t) => {
  const wanted = [...outcomes({ ...ON_BOTH_ROUTES, ...DIRECTLY }, 'api'), ...outcomes(ON_BOTH_ROUTES, 'gateway')];
  t.diagnostic(`${met.size} outcomes were met, of which ${wanted.length} must be`);
  assert.deepEqual(wanted.filter((one) => !met.has(one)), []);
});
