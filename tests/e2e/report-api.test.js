// report-api's routes, its access rules, and the row-level security behind them.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { eventually, request, startStack } from './support/index.js';
import {
  addWorkspace,
  AdminCaller,
  ADVANCED,
  anAnswer,
  assertRefused,
  holdAnswers,
  holdLock,
  ReportCaller,
  times,
} from './support/reports.js';

const stack = await startStack();
const signedIn = (login) => ReportCaller.signedIn(stack, login);
const [alice, bob, carol, staff] = await Promise.all(
  ['alice', 'bob', 'carol', 'staff'].map(signedIn),
);
const admin = AdminCaller.of(stack);

const RED = { workspace_id: 'team-red', name: 'Team Red', tier: 'pro' };
const BLUE = { workspace_id: 'team-blue', name: 'Team Blue', tier: 'basic' };
const ORDER = { workspace_id: 'team-red', topic: 'onboarding', report_type: 'basic' };

const jobCount = async () => (await stack.sql('SELECT FROM reports.jobs')).length;

/** Sends orders in parallel. None can insert its job until several are under way. */
async function race(t, count, order) {
  const gate = await holdLock(stack, t, 'LOCK TABLE reports.jobs IN SHARE MODE');
  const replies = times(count, order);
  const waiting = `SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE application_name = 'report-api' AND NOT granted`;
  await eventually(async () => (await stack.sql(waiting)).length >= 4);
  await gate.release();
  return replies;
}

/** All of a reply that its caller could learn from. */
function seen({ status, text, headers }) {
  return { status, text, headers: { ...headers, 'x-request-id': undefined } };
}

test('each user sees their own workspaces, and staff see all', async () => {
  for (const [caller, user, role, workspaces] of [
    [alice, 'alice', 'admin', [RED]],
    [bob, 'bob', 'member', [RED]],
    [carol, 'carol', 'admin', [BLUE]],
    [staff, 'staff', 'member', [BLUE, RED]],
  ]) {
    const expected = { user_id: user, workspaces: workspaces.map((one) => ({ ...one, role })) };
    assert.deepEqual((await caller.me()).json, expected);
  }
});

test('a report is queued, runs and completes, and a teammate reads it', async (t) => {
  const hold = await holdAnswers(stack, t);
  const accepted = await alice.order('team-red', { topic: '\u00a0 onboarding\n', ...ADVANCED });
  const { report_id: id } = accepted.json;
  assert.match(id, /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
  assert.deepEqual(accepted.json, { report_id: id, status: 'queued', poll_after_seconds: 2 });
  assert.deepEqual([accepted.status, accepted.headers['retry-after']], [202, '2']);

  await hold.blocks(1);
  const running = { report_id: id, status: 'running', poll_after_seconds: 2, progress_percent: 0 };
  const [status, early] = [await bob.status(id), await bob.result(id)];
  assert.deepEqual([status.status, status.json], [200, running]);
  assert.deepEqual([early.status, early.json, early.headers['retry-after']], [202, running, '2']);

  await hold.release();
  const report = await bob.finished(id);
  assert.deepEqual(report, { ...report, ...ORDER, ...ADVANCED, status: 'completed' });
  assert.match(report.summary, /^Synthetic data\. Red Kite is mentioned in \d+ of 20 answers/);
  assert.deepEqual((await alice.result(id)).json, report);
  assert.deepEqual((await alice.status(id)).json, { report_id: id, status: 'completed' });
});

test('no reply may be cached or leak a referrer', async () => {
  const unknownRoute = await request(`${alice.url}/api/nothing`);
  const wrongMethod = await request(`${alice.url}/api/me`, { method: 'DELETE' });
  assertRefused(unknownRoute, 404, 'NOT_FOUND');
  assertRefused(wrongMethod, 405, 'METHOD_NOT_ALLOWED');
  for (const { headers } of [await alice.me(), await alice.status('x'), unknownRoute]) {
    assert.equal(headers['cache-control'], 'no-store');
    assert.equal(headers['referrer-policy'], 'no-referrer');
  }
});

test('a foreign, unknown, malformed and expired report id all look the same', async (t) => {
  const { report_id: foreign } = await alice.report('team-red', ADVANCED);
  const { report_id: own } = await carol.report('team-blue');
  const { report_id: expired } = await carol.report('team-blue');
  await stack.sql('UPDATE reports.jobs SET expires_at = now() WHERE id = $1', [expired]);
  const hold = await holdAnswers(stack, t);
  const pending = await alice.start('team-red');

  const waitFor = (id) => carol.result(id, { wait_seconds: 25 });
  for (const read of [carol.status, carol.result, carol.csv, carol.cancel, waitFor]) {
    assert.equal((await read(own)).status, 200);
    const unknown = await read(randomUUID());
    assertRefused(unknown, 404, 'REPORT_NOT_FOUND');
    for (const id of [foreign, pending, expired, 'x', '%00', `${foreign}0`, 'é'.repeat(99), "'"]) {
      assert.deepEqual(seen(await read(encodeURI(id))), seen(unknown), id);
    }
  }
  await hold.release();
  assert.equal((await alice.finished(pending)).status, 'completed');
});

test('a foreign workspace looks like a nonexistent one, and refusals add no job', async () => {
  await carol.start('team-blue');
  const before = await jobCount();
  const foreign = await carol.order('team-red');
  assertRefused(foreign, 403, 'WORKSPACE_DENIED');
  for (const id of ['team-green', '', 'Not an id!', 'x'.repeat(5000)]) {
    assert.deepEqual(seen(await carol.order(id)), seen(foreign));
  }
  // Membership comes before the plan, which is the workspace's secret too.
  assert.deepEqual(seen(await alice.order('team-blue', ADVANCED)), seen(foreign));
  assertRefused(await carol.order('team-blue', ADVANCED), 403, 'TIER_DENIED', /basic plan/);
  assert.equal(await jobCount(), before);
});

test('so it does on every other route that names one, whatever else is wrong', async () => {
  await carol.load('team-blue', { brands: [{ name: 'Café Nimbus' }] });
  for (const [status, call] of [
    [200, (id) => carol.list({ workspace_id: id })],
    [200, (id) => carol.brands(id)],
    [200, (id) => carol.load(id, { answers: [] })],
    [400, (id) => carol.load(id, 'not JSON')],
    [204, (id) => carol.deleteBrand(id, 'Café Nimbus')],
    [404, (id) => carol.deleteBrand(id, 'Nobody')],
  ]) {
    assert.equal((await call('team-blue')).status, status);
    const foreign = await call('team-red');
    assertRefused(foreign, 403, 'WORKSPACE_DENIED');
    for (const id of ['team-green', 'TEAM-BLUE', '%00', '%ff']) {
      assert.deepEqual(seen(await call(id)), seen(foreign), `${call} ${id}`);
    }
  }
  const listed = (await carol.list({ limit: 100 })).json.reports;
  assert.deepEqual([...new Set(listed.map((one) => one.workspace_id))], ['team-blue']);
});

test('staff reach both workspaces, but not past a plan', async () => {
  assert.equal((await staff.report('team-red', ADVANCED)).brand, 'Red Kite');
  assert.equal((await staff.finished(await carol.start('team-blue'))).brand, 'Blue Heron');
  assertRefused(await staff.order('team-blue', ADVANCED), 403, 'TIER_DENIED');
});

test('a bad order is refused by name, and adds no job', async () => {
  const longest = '😀'.repeat(2000);
  assert.equal((await alice.report('team-red', { topic: ` ${longest} ` })).topic, longest);
  const before = await jobCount();

  const fields = [
    [{ topic: `${longest}x` }, /topic must have 1 to 2000/],
    [{ topic: ' \t\u3000' }, /topic must have 1 to 2000/],
    [{ topic: 'a\0b' }, /topic must not contain U\+0000/],
    [{ topic: ['onboarding'] }, /topic .* string/],
    [{ workspace_id: ['team-red'] }, /workspace_id .* string/],
    [{ workspace_id: null }, /workspace_id .* string/],
    [{ report_type: undefined }, /report_type is required/],
    [{ report_type: 'Basic' }, /basic or advanced/],
    [{ date_from: '05/03/2026' }, /date_from must be a date/],
    [{ date_to: '2026-02-29' }, /date_to must be a date/],
    [{ date_to: 20260305 }, /date_to must be a date/],
    [{ date_from: '2026-03-06', date_to: '2026-03-05' }, /not be after date_to/],
    [{ user_id: 'staff' }, /only fields/],
    [{ is_staff: true }, /only fields/],
  ];
  for (const [change, message] of fields) {
    assertRefused(await alice.order('team-red', change), 400, 'INVALID_INPUT', message);
  }
  const headers = { 'content-type': 'application/json' };
  const repeated = JSON.stringify(ORDER).replace('{', '{"workspace_id":"team-blue",');
  for (const body of ['', '{', '[]', repeated, Buffer.from('{"topic":"\xff"}', 'latin1')]) {
    assertRefused(await alice.post({ body, headers }), 400, 'INVALID_INPUT');
  }
  assertRefused(await alice.post({ form: ORDER }), 400, 'INVALID_INPUT', /application\/json/);
  assert.equal(await jobCount(), before);
});

test('a body may have 16,384 bytes, and is not read before the token is checked', async () => {
  const headers = { 'content-type': 'application/json; charset=utf-8' };
  const padded = (bytes) => ({ body: JSON.stringify(ORDER).padEnd(bytes), headers });
  assert.equal((await alice.post(padded(16384))).status, 202);
  assertRefused(await alice.post(padded(16385)), 413, 'PAYLOAD_TOO_LARGE', /16384/);
  assertRefused(await new ReportCaller(alice.url).post(padded(16385)), 401, 'UNAUTHENTICATED');
});

test("the cap is a workspace's own, and holds under parallel orders", async (t) => {
  const [full, other] = await times(2, () => addWorkspace(stack, { cap: 1 }));
  const hold = await holdAnswers(stack, t);
  const replies = await race(t, 40, (i) => staff.order(full, {}, { 'idempotency-key': `k${i}` }));
  const accepted = replies.filter((reply) => reply.status === 202);
  assert.equal(accepted.length, 1);
  for (const reply of replies.filter((one) => !accepted.includes(one))) {
    assertRefused(reply, 429, 'CAPACITY_REACHED', /at a time: 1\./);
  }
  const repeat = { 'idempotency-key': `k${replies.indexOf(accepted[0])}` };
  assert.equal(await staff.start(full, {}, repeat), accepted[0].json.report_id);
  await staff.start(other);

  await hold.release();
  await staff.finished(accepted[0].json.report_id);
  await staff.start(full);
});

test('an idempotency key gives one job to one user in one workspace', async (t) => {
  const key = { 'idempotency-key': randomUUID() };
  const before = await jobCount();
  const [id, ...others] = new Set(await race(t, 50, () => staff.start('team-red', {}, key)));
  assert.deepEqual([others, await jobCount()], [[], before + 1]);

  await staff.finished(id);
  const repeat = await staff.order('team-red', {}, key);
  assert.deepEqual(repeat.json, { report_id: id, status: 'completed' });
  for (const change of [{ topic: 'pricing' }, ADVANCED, { date_to: '2026-03-05' }]) {
    assertRefused(await staff.order('team-red', change, key), 422, 'IDEMPOTENCY_KEY_REUSED');
  }
  assert.notEqual(await alice.start('team-red', {}, key), id);
  assert.notEqual(await staff.start('team-blue', {}, key), id);

  await stack.sql('UPDATE reports.jobs SET expires_at = now() WHERE id = $1', [id]);
  assert.notEqual(await staff.start('team-red', {}, key), id);
});

test('an idempotency key has a limit', async () => {
  await alice.start('team-red', {}, { 'idempotency-key': 'k'.repeat(255) });
  for (const key of ['k'.repeat(256), 'clé']) {
    const reply = await alice.order('team-red', {}, { 'idempotency-key': key });
    assertRefused(reply, 400, 'INVALID_INPUT', /Idempotency-Key/);
  }
});

test("an order's request id reaches the worker's log", async () => {
  const requestId = randomUUID();
  const { report_id: id } = await alice.report('team-red', {}, { 'x-request-id': requestId });
  for (const service of ['report-api', 'job-worker']) {
    const line = stack.logs(service).find((one) => one.report_id === id);
    assert.equal(line.request_id, requestId);
  }
});

/** SQL as a service's own role, in a scope such as {user_id: 'alice'}. */
const asRole = (variable) => (scope, sql) => {
  const settings = Object.keys(scope).map((name) => `SET reports.${name} = '${scope[name]}';`);
  return stack.sql(settings.join('') + sql, [], stack.env[variable]);
};
const asApi = asRole('REPORT_API_DATABASE_URL');
const asWorker = asRole('JOB_WORKER_DATABASE_URL');
const IN_RED = { workspace_id: 'team-red' };
const DIRECTORY = { directory: 'on' };

test('without a WHERE, each role still reads only its scope', async () => {
  await Promise.all([alice.start('team-red'), carol.start('team-blue')]);
  for (const workspace of ['team-red', 'team-blue']) {
    await admin.stage(workspace, randomUUID(), { brands: [{ name: 'A' }], answers: [anAnswer()] });
  }
  const tenantTables = ['jobs', 'usage', 'brands', 'engines', 'answers'];
  tenantTables.push('staged_brands', 'staged_answers');
  const cases = [
    [asApi, { user_id: 'carol' }, 'workspace_id', 'jobs', 'team-blue'],
    [asApi, { user_id: 'carol' }, 'id', 'scoped_workspaces', 'team-blue'],
    [asApi, { user_id: 'carol' }, 'id', 'users', 'carol'],
    ...tenantTables.map((table) => [asApi, IN_RED, 'workspace_id', table, 'team-red']),
    [asWorker, IN_RED, 'workspace_id', 'jobs', 'team-red'],
    [asWorker, IN_RED, 'workspace_id', 'answers', 'team-red'],
    [asWorker, IN_RED, 'workspace_id', 'brands', 'team-red'],
    [asWorker, IN_RED, 'plan', 'scoped_plan', 'pro'],
  ];
  for (const [as, scope, column, table, only] of cases) {
    const sql = `SELECT DISTINCT ${column} AS value FROM reports.${table}`;
    assert.deepEqual(await as(scope, sql), [{ value: only }], sql);
    assert.deepEqual(await as({}, sql), [], `${sql}, with no scope`);
  }

  await stack.sql(`INSERT INTO reports.clerk_objects VALUES ('org_a', 'name', '', '{1}', '{}')`);
  const sees = async (scope, table) =>
    (await asApi(scope, `SELECT FROM reports.${table}`)).length > 0;
  for (const table of ['plans', 'workspaces', 'directory_workspaces', 'members', 'clerk_objects']) {
    assert.ok(await sees(DIRECTORY, table), table);
    for (const scope of [{}, IN_RED, { user_id: 'alice' }, { user_id: 'staff' }]) {
      assert.ok(!(await sees(scope, table)), `${table}, in ${JSON.stringify(scope)}`);
    }
  }
  for (const table of tenantTables) {
    assert.ok(!(await sees(DIRECTORY, table)), `${table}, in the directory`);
    assert.equal(await sees({ user_id: 'staff' }, table), table === 'jobs', table);
  }
  const unguarded = `SELECT tablename FROM pg_tables
    WHERE schemaname = 'reports' AND NOT rowsecurity`;
  assert.deepEqual(await stack.sql(unguarded), [{ tablename: 'migrations' }]);
});

test('neither role writes outside its scope, or does the work of the other', async () => {
  const insert = (workspace) => `INSERT INTO reports.jobs
    (workspace_id, topic, report_type, created_by, request_id, turn)
    VALUES ('${workspace}', 'pricing', 'basic', 'alice', 'by-hand', 1)`;
  for (const write of [
    insert,
    (workspace) => `INSERT INTO reports.brands VALUES ('${workspace}', 'By hand')`,
    (workspace) => `INSERT INTO reports.engines VALUES ('${workspace}', 'By hand')`,
  ]) {
    await asApi(IN_RED, write('team-red'));
    for (const scope of [IN_RED, DIRECTORY, { user_id: 'carol' }]) {
      await assert.rejects(asApi(scope, write('team-blue')), /row-level security/);
    }
  }
  for (const change of [
    `UPDATE reports.users SET is_staff = false WHERE id = 'alice'`,
    `UPDATE reports.members SET role = 'admin' WHERE user_id = 'alice'`,
    `UPDATE reports.workspaces SET plan = 'pro' WHERE id = 'team-red'`,
    `UPDATE reports.plans SET monthly_quota = 10000 WHERE id = 'pro'`,
  ]) {
    const changed = async (scope) => (await asApi(scope, `${change} RETURNING 1`)).length;
    const scopes = [DIRECTORY, IN_RED, { user_id: 'alice' }];
    assert.deepEqual(await Promise.all(scopes.map(changed)), [1, 0, 0], change);
  }

  const touchAll = `UPDATE reports.jobs SET due_at = 'epoch'`;
  await asWorker(IN_RED, touchAll);
  const touched = `SELECT DISTINCT workspace_id FROM reports.jobs WHERE due_at = 'epoch'`;
  assert.deepEqual(await stack.sql(touched), [IN_RED]);

  const forbidden = [
    [asApi, touchAll],
    [asApi, 'SELECT body FROM reports.answers'],
    [asApi, `UPDATE reports.jobs SET result = '{}'`],
    [asApi, `SELECT reports.claim_job('1 second')`],
    [asApi, 'SELECT reports.delete_expired(1)'],
    [asApi, 'SELECT FROM reports.current_workspaces'],
    [asWorker, 'SELECT FROM reports.directory_workspaces'],
    [asWorker, 'SELECT FROM reports.staged_answers'],
    [asWorker, 'DELETE FROM reports.answers'],
    [asWorker, insert('team-red')],
    [asWorker, 'SELECT FROM reports.members'],
    [asWorker, 'SELECT result FROM reports.jobs'],
    [asWorker, `UPDATE reports.jobs SET workspace_id = 'team-blue'`],
  ];
  for (const [as, sql] of forbidden) {
    await assert.rejects(as(IN_RED, sql), /permission denied/, sql);
  }
});

test('a database outage is a 503 without detail, and both services recover', async () => {
  await stack.stop('postgres');
  const reply = await alice.me();
  assertRefused(reply, 503, 'SERVICE_UNAVAILABLE', /^The service is temporarily unavailable/);
  await stack.start('postgres');
  assert.equal((await alice.report('team-red')).status, 'completed');
});
