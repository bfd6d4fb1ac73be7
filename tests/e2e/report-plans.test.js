// Roles, plans and quotas, on two replicas, and what a change does to work in flight.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { eventually, startStack } from './support/index.js';
import { raceAt } from './support/race.js';
import {
  addAnswers,
  addWorkspace,
  AdminCaller,
  ADVANCED,
  assertRefused,
  holdAnswers,
  holdAtPosition,
  ReportCaller,
  times,
} from './support/reports.js';

// Two jobs run at a time, so a third stays queued while they are held.
const env = { DATABASE_SECONDS: '60', JOB_WORKER_THREADS: '1' };
const stack = await startStack({ replicas: 2, env });
const [erin, frank, staff] = await Promise.all(
  ['erin', 'frank', 'staff'].map((login) => ReportCaller.signedIn(stack, login)),
);
const admin = AdminCaller.of(stack);

const onBoth = (caller) => [1, 2].map((n) => caller.at(stack.address('report-api', 'public', n)));
const setPlan = (workspace, plan) => admin.set(`/workspaces/${workspace}`, { plan });
const used = async (workspace) => (await admin.read(`/workspaces/${workspace}`)).reports_this_month;
const listed = async (workspace) => (await staff.list({ workspace_id: workspace })).json.reports;
const reads = (caller) => [caller.status, caller.result, caller.csv];

/** Starts two reports, which then take up both workers until the hold is released. */
async function occupyWorkers(t, start, holding = holdAnswers(stack, t)) {
  const hold = await holding;
  const ids = [];
  for (const count of [1, 2]) {
    ids.push(await start());
    await hold.blocks(count);
  }
  return { ...hold, ids };
}

test('a viewer reads, a member also starts and cancels, and an admin also loads', async () => {
  const workspace = await addWorkspace(stack);
  const { report_id: id } = await staff.report(workspace);
  const actions = [
    ...reads(erin).map((read) => ['viewer', 200, () => read(id)]),
    ['viewer', 200, () => erin.list({ workspace_id: workspace })],
    ['viewer', 200, () => erin.brands(workspace)],
    ['member', 202, () => erin.order(workspace)],
    ['member', 200, () => erin.cancel(id)],
    ['admin', 200, () => erin.load(workspace, { brands: [{ name: 'Globex' }] })],
    ['admin', 204, () => erin.deleteBrand(workspace, 'Globex')],
  ];
  const roles = ['admin', 'member', 'viewer'];
  for (const [rank, role] of roles.entries()) {
    await admin.set(`/workspaces/${workspace}/members/erin`, { role });
    for (const [needed, status, act] of actions) {
      const why = new RegExp(`role in this workspace is ${role}, .* needs the ${needed} role`);
      if (rank <= roles.indexOf(needed)) assert.equal((await act()).status, status, `${act}`);
      else assertRefused(await act(), 403, 'ROLE_DENIED', why);
    }
  }
  assert.equal(await used(workspace), 3);
});

test('staff are members everywhere, or admins where they are made so', async () => {
  const [none, viewer, owner] = [
    await addWorkspace(stack),
    await addWorkspace(stack, { members: { frank: 'viewer' } }),
    await addWorkspace(stack, { members: { frank: 'admin' } }),
  ];
  async function roles() {
    const { workspaces } = (await frank.me()).json;
    const rolesIn = (id) =>
      workspaces.filter((one) => one.workspace_id === id).map((one) => one.role);
    return [none, viewer, owner].map(rolesIn);
  }
  await admin.set('/staff/frank');
  assert.deepEqual(await roles(), [['member'], ['member'], ['admin']]);
  const id = await frank.start(none);
  assert.equal((await frank.load(owner, {})).status, 200);
  assertRefused(await frank.load(none, {}), 403, 'ROLE_DENIED');

  await admin.remove('/staff/frank');
  assert.deepEqual(await roles(), [[], ['viewer'], ['admin']]);
  assertRefused(await frank.status(id), 404, 'REPORT_NOT_FOUND');
});

test('a refusal names the first of role, plan, quota and cap that stands in the way', async () => {
  const workspace = await addWorkspace(stack, { members: { erin: 'viewer' }, quota: 0, cap: 0 });
  const plan = `/plans/${workspace}`;
  await admin.set(plan, { report_types: ['basic'] });
  for (const [status, code, why, ...cure] of [
    [403, 'ROLE_DENIED', /role/, `/workspaces/${workspace}/members/erin`, { role: 'member' }],
    [403, 'TIER_DENIED', /plan does not include advanced/, plan, { report_types: ['advanced'] }],
    [429, 'QUOTA_EXCEEDED', /quota of 0/, plan, { monthly_quota: null }],
    [429, 'CAPACITY_REACHED', /at a time: 0/, plan, { max_active_jobs: 1 }],
  ]) {
    assertRefused(await erin.order(workspace, ADVANCED), status, code, why);
    await admin.set(...cure);
  }
  assert.equal((await erin.report(workspace, ADVANCED)).status, 'completed');
  assertRefused(await erin.order(workspace), 403, 'TIER_DENIED', /does not include basic/);
  assert.equal(await used(workspace), 1);
});

test('a quota holds under parallel orders on both replicas, and a repeat is free', async () => {
  const [workspace, other] = await times(2, () => addWorkspace(stack, { quota: 6 }));
  const key = { 'idempotency-key': randomUUID() };
  const first = await staff.start(workspace, {}, key);
  const at = { rows: 'reports.usage WHERE workspace_id = $1', values: [workspace], count: 12 };
  const replies = await raceAt(stack, at, () =>
    times(40, (i) => onBoth(staff)[i % 2].order(workspace)),
  );

  const refused = replies.filter((reply) => reply.status !== 202);
  assert.equal(refused.length, 35);
  for (const reply of refused) assertRefused(reply, 429, 'QUOTA_EXCEEDED', /quota of 6 on its/);
  assert.equal(await staff.start(workspace, {}, key), first);
  assert.deepEqual([await used(workspace), (await listed(workspace)).length], [6, 6]);
  await staff.report(other);
});

test('50 orders with one key, on both replicas, use one report of the quota', async () => {
  const workspace = await addWorkspace(stack, { quota: 2 });
  await staff.start(workspace);
  const key = { 'idempotency-key': randomUUID() };
  const at = { rows: 'reports.usage WHERE workspace_id = $1', values: [workspace], count: 12 };
  const start = (i) => onBoth(staff)[i % 2].start(workspace, {}, key);
  assert.equal(new Set(await raceAt(stack, at, () => times(50, start))).size, 1);
  assert.equal(await used(workspace), 2);
});

test("a new month brings a new quota, which last month's refund does not add to", async (t) => {
  const workspace = await addWorkspace(stack, { quota: 1 });
  const workers = await occupyWorkers(t, () => staff.start('team-red'));
  const old = await staff.start(workspace);
  const refused = await staff.order(workspace);
  const today = new Date();
  const next = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + 1));
  const until = new RegExp(`until ${next.toJSON().slice(0, 10)}T00:00:00Z`);
  assertRefused(refused, 429, 'QUOTA_EXCEEDED', until);
  const retryAt = Date.now() + refused.headers['retry-after'] * 1000;
  assert.equal(Math.round(retryAt / 3_600_000), next / 3_600_000);

  for (const [table, column] of [
    ['usage', 'month'],
    ['jobs', 'counted_in'],
  ]) {
    const change = `${column} = ${column} - interval '1 month'`;
    await stack.sql(`UPDATE reports.${table} SET ${change} WHERE workspace_id = $1`, [workspace]);
  }
  assert.equal(await used(workspace), 0);
  await staff.start(workspace);
  assert.equal((await staff.cancel(old)).json.status, 'cancelled');
  assertRefused(await staff.order(workspace), 429, 'QUOTA_EXCEEDED');
  await workers.release();
});

test('a report that fails, or is cancelled before it starts, is given back once', async (t) => {
  const brandless = await addWorkspace(stack, { brands: [], quota: 1 });
  for (let i = 0; i < 2; i++) assert.equal((await staff.report(brandless)).status, 'failed');
  assert.equal(await used(brandless), 0);

  const workspace = await addWorkspace(stack, { quota: 3 });
  const workers = await occupyWorkers(t, () => staff.start(workspace));
  const queued = await staff.start(workspace);
  assertRefused(await staff.order(workspace), 429, 'QUOTA_EXCEEDED');
  await staff.cancel(workers.ids[0]);
  assert.equal(await used(workspace), 3);
  const at = { rows: 'reports.jobs WHERE id = $1', values: [queued], count: 4 };
  await raceAt(stack, at, () => times(4, (i) => onBoth(staff)[i % 2].cancel(queued)));
  assert.equal(await used(workspace), 2);

  await workers.release();
  await staff.finished(workers.ids[1]);
  await staff.report(workspace);
  assertRefused(await staff.order(workspace), 429, 'QUOTA_EXCEEDED');
});

test('a removed member loses access at once, and the workspace keeps their reports', async (t) => {
  const workspace = await addWorkspace(stack, { members: ['erin', 'frank'] });
  const key = { 'idempotency-key': randomUUID() };
  const { report_id: done } = await erin.report(workspace, {}, key);
  const workers = await occupyWorkers(t, () => erin.start(workspace));
  const ids = [done, workers.ids[0], await erin.start(workspace)];
  for (const one of onBoth(erin)) assert.equal((await one.csv(done)).status, 200);

  await admin.remove(`/workspaces/${workspace}/members/erin`);
  for (const one of onBoth(erin)) {
    for (const call of [...reads(one), one.cancel]) {
      for (const id of ids) assertRefused(await call(id), 404, 'REPORT_NOT_FOUND');
    }
    assertRefused(await one.order(workspace, {}, key), 403, 'WORKSPACE_DENIED');
    assert.ok(!(await one.list()).text.includes(`"${workspace}"`));
    assert.ok(!(await one.me()).text.includes(`"${workspace}"`));
  }
  await admin.remove('/users/erin');
  assertRefused(await erin.me(), 403, 'USER_NOT_ENROLLED');

  await workers.release();
  for (const id of ids) assert.equal((await frank.finished(id)).status, 'completed');
  assert.deepEqual(
    (await listed(workspace)).map((one) => one.created_by),
    Array(4).fill('erin'),
  );
});

test('a downgrade fails queued advanced reports, and withholds the others', async (t) => {
  const workspace = await addWorkspace(stack);
  await addAnswers(stack, workspace, [{}]);
  const done = await staff.report(workspace, ADVANCED);
  const pastThePlanCheck = holdAtPosition(stack, t, workspace, 1);
  const workers = await occupyWorkers(t, () => staff.start(workspace, ADVANCED), pastThePlanCheck);
  const [running, cancelled] = workers.ids;
  const [queued, basic] = [await staff.start(workspace, ADVANCED), await staff.start(workspace)];
  async function assertWithheld(...ids) {
    for (const read of onBoth(staff).flatMap(reads)) {
      for (const id of ids) assertRefused(await read(id), 403, 'TIER_DENIED', /basic plan/);
    }
  }
  await setPlan(workspace, 'basic');
  await assertWithheld(done.report_id, running, queued);
  assertRefused(await staff.order(workspace, ADVANCED), 403, 'TIER_DENIED');
  assert.equal((await staff.cancel(cancelled)).json.status, 'cancelled');

  await workers.release();
  await eventually(async () => (await listed(workspace)).every((one) => one.expires_at));
  const states = async () =>
    (await listed(workspace)).map((one) => [one.report_id, one.status, one.withheld]);
  assert.deepEqual(await states(), [
    [basic, 'completed', undefined],
    [queued, 'failed', undefined],
    [cancelled, 'cancelled', undefined],
    [running, 'completed', true],
    [done.report_id, 'completed', true],
  ]);
  await assertWithheld(done.report_id, running);
  assert.equal((await staff.result(basic)).json.observations.length, 1);
  assert.deepEqual((await staff.result(queued)).json.error, {
    code: 'TIER_DENIED',
    message: 'The workspace moved to the basic plan, which does not include advanced reports.',
  });
  assert.equal(await used(workspace), 4);

  await setPlan(workspace, 'pro');
  for (const id of [done.report_id, running]) {
    assert.deepEqual((await staff.result(id)).json, { ...done, report_id: id });
  }
  assert.ok((await states()).every(([, , withheld]) => !withheld));
  assert.equal((await staff.result(queued)).json.status, 'failed');
});

test('a queued report survives a downgrade that is undone before its turn', async (t) => {
  const workspace = await addWorkspace(stack);
  const workers = await occupyWorkers(t, () => staff.start('team-red'));
  const id = await staff.start(workspace, ADVANCED);
  await setPlan(workspace, 'basic');
  await setPlan(workspace, 'pro');
  await workers.release();
  assert.equal((await staff.finished(id)).status, 'completed');
});
