// How jobs take turns, and get through failures. Each test runs its own workers.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { eventually, startStack } from './support/index.js';
import {
  addAnswers,
  addWorkspace,
  AdminCaller,
  assertRefused,
  holdAnswers,
  holdAtPosition,
  numbered,
  ReportCaller,
  runReportApi,
  runWorker,
  times,
} from './support/reports.js';

const stack = await startStack();
const [staff] = await Promise.all([
  ReportCaller.signedIn(stack, 'staff'),
  stack.stop('job-worker'),
]);
const admin = AdminCaller.of(stack);

const SHORT_LEASE = { JOB_WORKER_LEASE_SECONDS: '1' };
const ONE_THREAD = { JOB_WORKER_THREADS: '1' };

const startWorker = (t, variables) => runWorker(stack, t, variables);
const startMany = (count, workspace) => times(count, () => staff.start(workspace));
const jobRow = async (id) => (await stack.sql('SELECT * FROM reports.jobs WHERE id = $1', [id]))[0];
const outcomes = (worker, id) =>
  worker.logs({ message: 'attempt ended', report_id: id }).map((line) => line.outcome);

function redis(...words) {
  const { port, password } = new URL(stack.env.REDIS_URL);
  const env = { ...process.env, REDISCLI_AUTH: password };
  return execFileSync('redis-cli', ['-p', port, ...words], { env, encoding: 'utf8' });
}

test('a database error is retried a bounded number of times, and not shown', async (t) => {
  const role = new URL(stack.env.JOB_WORKER_DATABASE_URL).username;
  await stack.sql(`REVOKE SELECT ON reports.answers FROM "${role}"`);
  t.after(() => stack.sql(`GRANT SELECT ON reports.answers TO "${role}"`));
  const worker = await startWorker(t, { JOB_WORKER_ATTEMPTS: '2' });
  const { report_id: id, error } = await staff.report('team-red');
  assert.equal(error.message, 'The report could not be computed. Start a new one later.');
  assert.match((await worker.logged({ outcome: 'failed' })).cause, /permission denied/);
  assert.deepEqual(outcomes(worker, id), ['postponed', 'failed']);
});

test('workspaces take turns, even one that arrives in the middle of a backlog', async (t) => {
  const [busy, early, late] = await Promise.all([1, 2, 3].map(() => addWorkspace(stack)));
  const backlog = await startMany(20, busy);
  await startMany(2, early);

  // Work off five jobs by hand, as a worker would, so that the next workspace comes late.
  const served = [];
  while (served.length < 5) {
    const [job] = await stack.sql(`SELECT * FROM reports.claim_job('1 hour')`);
    await stack.sql('DELETE FROM reports.jobs WHERE id = $1', [job.id]);
    served.push(job);
  }
  await startMany(3, late);
  const worker = await startWorker(t, ONE_THREAD);
  await eventually(() => worker.logs({ outcome: 'completed' }).length === backlog.length);

  served.push(...worker.logs({ message: 'job claimed' }));
  const order = served.slice(0, 12).map((job) => job.workspace_id);
  const expected = [busy, early, busy, early, busy, late, busy, late, busy, late, busy, busy];
  assert.deepEqual(order, expected);
});

test('nor does a newcomer wait behind retries that the turn has passed by', async (t) => {
  const [busy, late] = await times(2, () => addWorkspace(stack));
  await startMany(10, busy);
  for (let n = 0; n < 10; n++) await stack.sql(`SELECT reports.claim_job('1 hour')`);
  const retry = `UPDATE reports.jobs SET status = 'queued', due_at = now() WHERE workspace_id = $1`;
  await stack.sql(retry, [busy]);
  await startMany(2, late);

  const worker = await startWorker(t, ONE_THREAD);
  await eventually(() => worker.logs({ outcome: 'completed' }).length === 12);
  const order = worker.logs({ message: 'job claimed' }).map((job) => job.workspace_id);
  assert.deepEqual(order.slice(0, 5), [busy, late, busy, late, busy]);
});

/** Adds the rows that so many more orders like this one would, which would take half a minute. */
const repeatJob = (id, count) =>
  stack.sql(
    `INSERT INTO reports.jobs (workspace_id, topic, report_type, created_by, request_id, turn)
     SELECT workspace_id, topic, report_type, created_by, request_id, turn + n
     FROM reports.jobs, generate_series(1, $2) n WHERE id = $1`,
    [id, count],
  );

test('an order does not read through a backlog, its own or that of others', async (t) => {
  const [busy, other] = await times(2, () => addWorkspace(stack, { cap: 20_000 }));
  t.after(() => times(2, (i) => admin.remove(`/workspaces/${[busy, other][i]}`)));
  await stack.sql('DELETE FROM reports.jobs; ANALYZE reports.jobs');
  // Postgres then logs how many rows each step of each statement read.
  const explain = ['session_preload_libraries=auto_explain', 'auto_explain.log_min_duration=0'];
  explain.push('auto_explain.log_analyze=on', 'auto_explain.log_nested_statements=on');
  const role = new URL(stack.env.REPORT_API_DATABASE_URL).username;
  const alter = (change) =>
    stack.sql(`ALTER ROLE "${role}" ${change}`, [], stack.env.STACK_SUPERUSER_URL);
  for (const setting of explain) await alter(`SET ${setting}`);
  t.after(() => alter('RESET session_preload_libraries'));

  const api = await runReportApi(stack, t, { DATABASE_POOL_SIZE: '1' });
  let orders = 0;
  const order = (workspace) =>
    staff.at(api.url).start(workspace, {}, { 'idempotency-key': ++orders });
  // First under a plan that was made for an empty queue, and then under one made for this backlog.
  await repeatJob(await order(busy), 9999);
  await order(busy);
  await stack.sql('ANALYZE reports.jobs');
  for (const workspace of [other, busy]) await order(workspace);
  const plans = await eventually(() => {
    const all = stack.logText('postgres').match(/^\tQuery Text: .*(\n\t.*)*/gm);
    const inserts = all.filter((plan) => plan.includes('Insert on jobs'));
    return inserts.length === orders && all.filter((plan) => /\bjobs\b[^]*workspace_id/.test(plan));
  });
  const counts = plans.join().match(/(?<=actual time=\S+ rows=|Rows Removed by Filter: )\d+/g);
  assert.ok(
    Math.max(...counts) < 10,
    plans.find((plan) => /(rows=|Filter: )\d{4,}( loops|$)/m.test(plan)),
  );
});

test("a backlog of 10,000 delays another workspace's job by one of its own", async (t) => {
  const [busy, other] = await times(2, () => addWorkspace(stack, { cap: 10_000 }));
  t.after(() => stack.sql('DELETE FROM reports.jobs WHERE workspace_id = $1', [busy]));
  await repeatJob(await staff.start(busy), 9949);
  await startMany(50, busy);
  assertRefused(await staff.order(busy), 429, 'CAPACITY_REACHED', /at a time: 10000\./);

  const worker = await startWorker(t, ONE_THREAD);
  const claimed = () => worker.logs({ message: 'job claimed' }).map((line) => line.report_id);
  await eventually(() => claimed().length > 20);
  const hold = await holdAnswers(stack, t);
  await hold.blocks(1);
  const id = await staff.start(other);
  const started = `SELECT FROM reports.jobs WHERE workspace_id = $1 AND attempt > 0`;
  const before = (await stack.sql(started, [busy])).length;
  await hold.release();

  await worker.logged({ report_id: id, outcome: 'completed' });
  await worker.stop();
  assert.ok(claimed().indexOf(id) <= before + 1, `${claimed().indexOf(id)}, after ${before}`);
});

test('a slow job keeps its lease, even through SIGTERM, which lets it finish', async (t) => {
  const hold = await holdAnswers(stack, t);
  const lease = { JOB_WORKER_LEASE_SECONDS: '2' };
  const worker = await startWorker(t, { ...lease, ...ONE_THREAD, DATABASE_POOL_SIZE: '1' });
  const id = await staff.start('team-red');
  await hold.blocks(1);
  const next = await staff.start('team-red');
  const stopped = worker.stop();
  await worker.logged({ message: 'draining' });
  const { due_at: due } = await jobRow(id);
  await eventually(async () => (await jobRow(id)).due_at > due);

  await hold.release();
  await stopped;
  assert.deepEqual(outcomes(worker, id), ['completed']);
  assert.equal((await staff.status(next)).json.status, 'queued');
  await startWorker(t);
  await staff.finished(next);
});

test("a killed worker's job is finished by another, unless it has no attempts left", async (t) => {
  const hold = await holdAnswers(stack, t);
  const first = await startWorker(t, { ...SHORT_LEASE, JOB_WORKER_THREADS: '2' });
  const [id, spent] = [await staff.start('team-red'), await staff.start('team-red')];
  await hold.blocks(2);
  await first.kill();
  await stack.sql('UPDATE reports.jobs SET attempt = 5 WHERE id = $1', [spent]);
  await hold.release();

  const second = await startWorker(t);
  assert.equal((await staff.finished(id)).observations.length, 2);
  assert.equal((await staff.finished(spent)).status, 'failed');
  await second.stop();
  assert.deepEqual([outcomes(first, id), outcomes(second, id)], [[], ['completed']]);
  assert.equal((await jobRow(id)).attempt, 2);
});

test('a frozen worker that wakes up cannot write over the next attempt', async (t) => {
  const workspace = await addWorkspace(stack);
  await addAnswers(stack, workspace, [{}, {}, {}]);
  const firstHold = await holdAtPosition(stack, t, workspace, 2);
  const frozen = await startWorker(t, { ...SHORT_LEASE, ...ONE_THREAD });
  const id = await staff.start(workspace);
  await firstHold.blocks(1);
  await frozen.freeze();
  await firstHold.release();

  // The frozen worker's query has found three answers. The next attempt will find four.
  await addAnswers(stack, workspace, [{}]);
  const secondHold = await holdAnswers(stack, t);
  await startWorker(t);
  await secondHold.blocks(1);
  frozen.thaw();
  assert.equal((await frozen.logged({ message: 'attempt ended' })).outcome, 'abandoned');
  assert.equal((await staff.status(id)).json.status, 'running');

  await secondHold.release();
  const { observations } = await staff.finished(id);
  assert.deepEqual(observations, [{ engine: 'engine', mentions: 4, samples: 4 }]);
});

test('two workers share many jobs, and run each once', async (t) => {
  const workers = await Promise.all([startWorker(t), startWorker(t)]);
  const ids = await startMany(60, 'team-red');
  const all = (id) => workers.flatMap((worker) => outcomes(worker, id));
  await eventually(() => workers.flatMap((one) => one.logs({ outcome: 'completed' })).length >= 60);
  await Promise.all(workers.map((worker) => worker.stop()));
  for (const id of ids) assert.deepEqual(all(id), ['completed']);
});

test("a finished report lasts as long as its workspace's plan says", async (t) => {
  const [lasting, fleeting] = await times(2, () => addWorkspace(stack, { retentionDays: 3 }));
  await stack.sql(`UPDATE reports.plans SET retention = '0' WHERE id = $1`, [fleeting]);
  const [kept, gone] = [await staff.start(lasting), await staff.start(fleeting)];
  assert.equal((await staff.status(gone)).json.status, 'queued');
  const worker = await startWorker(t);
  await worker.logged({ report_id: gone, outcome: 'completed' });
  assertRefused(await staff.result(gone), 404, 'REPORT_NOT_FOUND');

  await startWorker(t); // A worker cleans up when it starts, and then every minute.
  await eventually(async () => !(await jobRow(gone)));
  await staff.finished(kept);
  const { created_at: created, expires_at: expires } = await jobRow(kept);
  assert.equal(Math.round((expires - created) / 3_600_000), 72);
});

test('Redis wakes a worker that does not poll, also after it has lost its data', async (t) => {
  const worker = await startWorker(t, { JOB_WORKER_POLL_SECONDS: '3600', ...ONE_THREAD });
  // A worker looks when it starts and after each job. Once that is over, only Redis can wake it.
  const idle = `SELECT FROM pg_stat_activity WHERE application_name = 'job-worker'
    AND state = 'idle' AND query LIKE '%claim_job%' AND state_change < now() - interval '0.3 s'`;
  async function reportWhenIdle() {
    await eventually(async () => (await stack.sql(idle, [], stack.env.STACK_SUPERUSER_URL)).length);
    assert.equal((await staff.report('team-red')).status, 'completed');
  }
  await reportWhenIdle();
  redis('FLUSHALL');
  await reportWhenIdle();

  await stack.stop('redis');
  await worker.logged({ message: 'task failing', task: 'listening to Redis' });
  await stack.start('redis');
  await worker.logged({ message: 'task recovered', task: 'listening to Redis' });
  await reportWhenIdle();
});

test('the stream stays short', async (t) => {
  await startWorker(t);
  redis('-r', '200', 'XADD', 'reports:jobs', '*', 'event', 'queued');
  await staff.report('team-red');
  assert.equal(Number(redis('XLEN', 'reports:jobs')), 100);
});

test('through a flush, a kill, a freeze and no Redis, each job has one result', async (t) => {
  const workspaces = await times(3, () => addWorkspace(stack));
  for (const [i, workspace] of workspaces.entries()) {
    await addAnswers(
      stack,
      workspace,
      numbered(i + 1, () => ({})),
    );
  }
  // A witness that no process can forget to call: a row for each write of a result.
  await stack.sql(`
    CREATE TABLE public.results (id uuid);
    CREATE FUNCTION public.note_result() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
      AS 'BEGIN INSERT INTO public.results VALUES (new.id); RETURN NULL; END';
    CREATE TRIGGER witness AFTER UPDATE OF result ON reports.jobs
      FOR EACH ROW EXECUTE FUNCTION public.note_result()`);
  t.after(() => stack.sql('DROP FUNCTION public.note_result CASCADE'));
  const ids = [];
  const startMore = async () =>
    ids.push(...(await times(21, (i) => staff.start(workspaces[i % 3]))));
  const [killed, frozen, steady] = await times(3, () => startWorker(t, SHORT_LEASE));

  await startMore();
  redis('FLUSHALL');
  await startMore();
  const hold = await holdAnswers(stack, t);
  await startMore();
  await hold.blocks(12); // every thread of all three
  await frozen.freeze();
  await killed.kill();
  await hold.release();
  await Promise.all([stack.stop('redis'), startMore()]);
  await startMore();

  for (const [i, id] of ids.entries()) {
    assert.equal((await staff.finished(id)).observations[0].samples, (i % 3) + 1);
  }
  frozen.thaw();
  await Promise.all([frozen.stop(), steady.stop()]);
  assert.ok(frozen.logs({ outcome: 'abandoned' }).length >= 4);
  const written = (await stack.sql('SELECT id FROM public.results')).map(({ id }) => id);
  assert.deepEqual(written.sort(), ids.toSorted());
});

test('reports complete with Redis stopped, and with none configured', async (t) => {
  await stack.stop('redis');
  for (const url of [stack.env.REDIS_URL, '']) {
    const worker = await startWorker(t, { REDIS_URL: url });
    assert.equal((await staff.report('team-red')).status, 'completed');
    await worker.stop();
  }
});
