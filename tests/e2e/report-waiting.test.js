// What an agent does while a report is under way: wait, watch, cancel and list.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { expectStatus } from './support/http.js';
import { eventually, startStack } from './support/index.js';
import {
  addAnswers,
  addWorkspace,
  AdminCaller,
  ADVANCED,
  assertRefused,
  holdAtPosition,
  ReportCaller,
  runReportApi,
  runWorker,
  times,
} from './support/reports.js';
import { metricOf } from './support/trips.js';

// So 16 calls may wait: 4 in a workspace, and 2 of a user. Each test runs its own worker, or none.
const stack = await startStack({ env: { THREADS_PUBLIC: '32' } });
const signedIn = (login) => ReportCaller.signedIn(stack, login);
const [staff, erin] = await Promise.all([
  signedIn('staff'),
  signedIn('erin'),
  stack.stop('job-worker'),
]);
const admin = AdminCaller.of(stack);

const LONG = { wait_seconds: 25 };

const metric = (name) => metricOf(stack, 'report-api', `tenantgate_report_${name}`);
const waitsReach = (count) =>
  eventually(async () => (await metric('waits')) === count, { seconds: 10 });
const statusOf = async (id) => (await staff.status(id)).json;

/** The reply of a LONG wait, which must come well before that would have run out by itself. */
async function released(call) {
  let reply;
  call.then(
    (value) => (reply = { value }),
    (error) => (reply = { error }),
  );
  await eventually(() => reply, { seconds: 15, what: 'the wait is released' });
  return reply.value ?? Promise.reject(reply.error);
}

test('a wait returns when its own job ends, however that ends', async (t) => {
  const [good, bad] = [
    await addWorkspace(stack, { members: ['erin'] }),
    await addWorkspace(stack, { brands: [] }),
  ];
  const ids = [await staff.start(good), await staff.start(good), await staff.start(bad)];
  const [cancelled, completed, failed] = [
    erin.result(ids[0], LONG),
    staff.result(ids[1], LONG),
    staff.status(ids[2], LONG),
  ];
  await waitsReach(3);
  await staff.cancel(ids[0]);
  assert.deepEqual((await released(cancelled)).json, { report_id: ids[0], status: 'cancelled' });
  assert.equal(await metric('waits'), 2);

  await runWorker(stack, t);
  assert.equal((await released(completed)).json.brand, 'Acme');
  assert.equal((await released(failed)).json.error.code, 'REPORT_FAILED');
  assert.equal((await released(staff.status(ids[1], LONG))).json.status, 'completed');
});

test('a wait that runs out gives the status, and it may be up to 25 seconds', async () => {
  const id = await staff.start('team-red');
  const waiting = staff.result(id, { wait_seconds: 1 });
  const queued = { report_id: id, status: 'queued', poll_after_seconds: 2 };
  assert.deepEqual(expectStatus(await released(waiting), 202), queued);
  assert.deepEqual((await staff.status(id, { wait_seconds: 0 })).json, queued);
  await staff.cancel(id);

  for (const read of [staff.status, staff.result, staff.csv]) {
    for (const seconds of [26, -1, 1.5, 'soon', [1, 2]]) {
      assertRefused(
        await read(id, { wait_seconds: seconds }),
        400,
        'INVALID_INPUT',
        /wait_seconds/,
      );
    }
    assertRefused(await read(id, { wait: 5 }), 400, 'INVALID_INPUT', /only wait_seconds/);
  }
});

test('access that is lost during a wait is lost to that wait', async (t) => {
  const [left, downgraded, deleted] = await times(3, () =>
    addWorkspace(stack, { members: ['erin'] }),
  );
  const ids = [
    await erin.start(left),
    await erin.start(downgraded, ADVANCED),
    await erin.start(deleted),
  ];
  const holds = [];
  for (const workspace of [left, downgraded, deleted]) {
    await addAnswers(stack, workspace, [{}]);
    holds.push(await holdAtPosition(stack, t, workspace, 1));
  }
  await runWorker(stack, t);
  for (const hold of holds) await hold.blocks(1);
  const waits = [erin.result(ids[0], LONG), erin.csv(ids[1], LONG), staff.status(ids[2], LONG)];
  await waitsReach(3);
  await admin.remove(`/workspaces/${left}/members/erin`);
  await admin.set(`/workspaces/${downgraded}`, { plan: 'basic' });
  await admin.remove(`/workspaces/${deleted}`);
  for (const hold of holds) await hold.release();

  assertRefused(await released(waits[0]), 404, 'REPORT_NOT_FOUND');
  assertRefused(await released(waits[1]), 403, 'TIER_DENIED');
  assertRefused(await released(waits[2]), 404, 'REPORT_NOT_FOUND');
  assert.equal((await statusOf(ids[0])).status, 'completed');
});

test('waits are capped for a user, a workspace and in all, and hold up no other call', async () => {
  const users = await times(9, async (i) => {
    await admin.set(`/staff/user-${i}`);
    return signedIn(`user-${i}`);
  });
  const ids = await times(5, async () => staff.start(await addWorkspace(stack)));
  const waits = [];
  async function admit(user, job) {
    waits.push(users[user].status(ids[job], LONG), users[user].status(ids[job], LONG));
    await waitsReach(waits.length);
  }
  async function assertAnsweredAtOnce(user, job) {
    const before = await metric('waits_refused_total');
    assert.equal(
      expectStatus(await released(users[user].result(ids[job], LONG)), 202).status,
      'queued',
    );
    assert.equal(await metric('waits_refused_total'), before + 1);
  }
  await admit(0, 0);
  await assertAnsweredAtOnce(0, 1);
  await admit(1, 0);
  await assertAnsweredAtOnce(2, 0);
  for (let user = 2; user < 8; user++) await admit(user, user >> 1);
  await assertAnsweredAtOnce(8, 4);

  // There are more waits than the pool has connections.
  for (const id of ids) await staff.cancel(id);
  for (const wait of waits) assert.equal((await released(wait)).json.status, 'cancelled');
  const again = await staff.start('team-red');
  const wait = users[0].status(again, LONG);
  await waitsReach(1);
  await staff.cancel(again);
  await released(wait);
});

test('a drain answers the waits, and the service ends cleanly', async () => {
  const id = await staff.start('team-red');
  const wait = staff.result(id, LONG);
  await waitsReach(1);
  const [reply] = await Promise.all([released(wait), stack.restart('report-api')]);
  assert.equal(expectStatus(reply, 202).status, 'queued');
  await staff.cancel(id);
});

test('a wait needs no Redis, nor the replica that took the order', async (t) => {
  const other = await runReportApi(stack, t);
  await stack.stop('redis');
  t.after(() => stack.start('redis'));
  const id = await staff.at(other.url).start('team-red');
  const wait = staff.result(id, LONG);
  await waitsReach(1);
  await runWorker(stack, t);
  assert.equal((await released(wait)).json.status, 'completed');
});

test('a cancelled job never starts, and frees its place', async (t) => {
  const workspace = await addWorkspace(stack, { members: ['erin'], cap: 1, retentionDays: 3 });
  const id = await staff.start(workspace);
  assertRefused(await staff.order(workspace), 429, 'CAPACITY_REACHED');
  const cancelled = { report_id: id, status: 'cancelled' };
  for (const call of [erin.cancel, erin.cancel, erin.status, erin.result]) {
    assert.deepEqual(expectStatus(await call(id), 200), cancelled);
  }
  const [entry] = (await staff.list({ workspace_id: workspace })).json.reports;
  assert.equal(
    Math.round((new Date(entry.expires_at) - new Date(entry.created_at)) / 3_600_000),
    72,
  );

  const worker = await runWorker(stack, t);
  const report = await staff.report(workspace);
  assert.deepEqual(worker.logs({ report_id: id }), []);
  assert.equal((await staff.cancel(report.report_id)).json.status, 'completed');
  assert.deepEqual((await staff.result(report.report_id)).json, report);
});

test('a report starts again if an engine is deleted under it', async (t) => {
  const workspace = await addWorkspace(stack);
  await addAnswers(stack, workspace, [{ engine: 'kept' }, { engine: 'wrong' }]);
  await addAnswers(stack, workspace, [{ engine: 'kept' }], { gap: 20_000 });
  const hold = await holdAtPosition(stack, t, workspace, 20_003);
  await runWorker(stack, t);
  const id = await staff.start(workspace);
  await hold.blocks(1);
  assert.equal((await stack.cli(['engines', 'delete', workspace, 'wrong', '--yes'])).status, 0);
  await hold.release();
  const { observations } = await staff.finished(id);
  assert.deepEqual(observations.map(({ engine, samples }) => [engine, samples]), [['kept', 2]]);
});

test('a running job shows its progress, and stops soon after it is cancelled', async (t) => {
  const workspace = await addWorkspace(stack);
  // Four stretches of 20,000 positions, with answers at the start and the end of each.
  for (const gap of [0, 19_996, 19_997, 19_997])
    await addAnswers(stack, workspace, [{}, {}, {}], { gap });
  await addAnswers(stack, workspace, [{}], { gap: 19_997 });
  const [second, third, fourth] = [
    await holdAtPosition(stack, t, workspace, 20_002),
    await holdAtPosition(stack, t, workspace, 40_002),
    await holdAtPosition(stack, t, workspace, 60_002),
  ];
  const worker = await runWorker(stack, t, {
    JOB_WORKER_LEASE_SECONDS: '1',
    JOB_WORKER_THREADS: '1',
  });
  const id = await staff.start(workspace);
  await eventually(async () => (await statusOf(id)).progress_percent === 25);
  await second.release();
  await eventually(async () => (await statusOf(id)).progress_percent === 50);

  // The worker learns of it when it next renews the lease. It never reaches the fourth stretch.
  await third.blocks(1);
  assert.deepEqual((await staff.cancel(id)).json, { report_id: id, status: 'cancelled' });
  await worker.logged({ report_id: id, message: 'lease lost' });
  await third.release();
  assert.equal(
    (await worker.logged({ report_id: id, message: 'attempt ended' })).outcome,
    'abandoned',
  );
  assert.equal((await staff.result(id)).json.status, 'cancelled');
  await fourth.release();
});

test('a list is newest first, and its pages lose and repeat nothing', async () => {
  await admin.remove('/users/erin');
  const spaces = await times(2, () => addWorkspace(stack, { members: ['erin'] }));
  const ids = [];
  for (let i = 0; i < 25; i++) ids.unshift(await staff.start(spaces[i % 2]));
  // Some share one instant, and one has expired.
  const tied = ids.slice(3, 12);
  await stack.sql(
    `UPDATE reports.jobs SET created_at = (SELECT created_at FROM reports.jobs WHERE id = $1)
     WHERE id = ANY ($2)`,
    [tied[0], tied],
  );
  ids.splice(3, 9, ...tied.sort().reverse());
  const [expired, cancelled] = [ids.pop(), ids[1]];
  for (const id of [expired, cancelled]) await erin.cancel(id);
  await stack.sql('UPDATE reports.jobs SET expires_at = now() WHERE id = $1', [expired]);

  async function pages(query, between = () => {}) {
    const found = [];
    for (let cursor; found.length === 0 || cursor; await between()) {
      const page = expectStatus(await erin.list({ ...query, cursor }), 200);
      found.push(page.reports.map((one) => one.report_id));
      cursor = page.next_cursor;
    }
    return found;
  }
  assert.deepEqual(await pages({}), [ids.slice(0, 20), ids.slice(20)]);
  assert.deepEqual(await pages({ limit: 24 }), [ids]);
  assert.deepEqual(await pages({ status: 'cancelled', limit: 1 }), [[cancelled]]);
  assert.deepEqual(await pages({ status: 'failed' }), [[]]);
  const ofOne = (await pages({ workspace_id: spaces[1], limit: 5 })).map((page) => page.length);
  assert.deepEqual(ofOne, [5, 5, 2]);
  assert.deepEqual((await pages({ limit: 4 }, () => staff.start(spaces[0]))).flat(), ids);

  const order = { topic: 'pricing', ...ADVANCED, date_from: '2026-01-01', date_to: '2026-01-31' };
  const id = await erin.start(spaces[0], order);
  const [newest] = (await erin.list({ limit: 1 })).json.reports;
  const about = { report_id: id, status: 'queued', workspace_id: spaces[0], created_by: 'erin' };
  assert.deepEqual(newest, { ...order, ...about, created_at: newest.created_at });
});

test("a list refuses a bad query by name, and another's cursor shows nothing", async () => {
  const carol = await signedIn('carol');
  const { next_cursor: cursor } = expectStatus(await staff.list({ limit: 1 }), 200);
  assert.deepEqual((await carol.list({ cursor, limit: 100 })).json, { reports: [] });
  for (const [query, why] of [
    [{ limit: 0 }, /limit .* 1 to 100/],
    [{ limit: 101 }, /limit .* 1 to 100/],
    [{ status: 'done' }, /status must be one of/],
    [{ cursor: cursor.slice(0, -4) }, /cursor must be/],
    [{ cursor: '!' }, /cursor must be/],
    [{ workspace: 'team-blue' }, /only workspace_id/],
  ]) {
    assertRefused(await carol.list(query), 400, 'INVALID_INPUT', why);
  }
});
