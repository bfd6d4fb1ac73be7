// Tasks over time: replicas, restarts, calls that wait, limits, and a config that changes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exposing } from './support/backend.js';
import { eventually, MODERN, signIn, startStack } from './support/index.js';
import { FORMS, LEGACY, OUTPUT, RENDER, startRenders, TaskCaller } from './support/renders.js';

const DONE = { phase: 'DONE' };
const MAX_TASKS = 3;
const PLACES = { total: 64, perUser: 8 };

const renders = await startRenders();
const overlay = (rest, backends = { renders: renders.config() }) =>
  exposing(backends, {
    limits: { tasks_per_connection: MAX_TASKS },
    approvals: { waived: Object.keys(backends).map((name) => `${name}/*`) },
    ...rest,
  });
const stack = await startStack({ overlay: overlay(), replicas: 2 });

let people = 0;

/** A new person. `at(replica, revision)` is their client, and `mcp` the one for replica 1. */
async function newcomer() {
  const person = await signIn(stack, `person-${++people}`);
  const at = (replica, revision = LEGACY) =>
    new TaskCaller(`${stack.address('gateway', 'public', replica)}/mcp`, person.mcp.token, revision);
  return { ...person, at, mcp: at(1) };
}

const polled = (times) => eventually(() => renders.calls('status') >= times);
const storedIds = async () => (await stack.sql('SELECT id FROM gateway.tasks')).map(({ id }) => id);

test('tasks/result waits through an outage for the job to end', async () => {
  const { mcp } = await newcomer();
  const task = await mcp.start();
  renders.instead.status = (job) => (renders.calls('status') === 1 ? { status: 503 } : { json: job.status });
  const outcome = mcp.outcome(task);
  await polled(2);
  renders.latest.status = DONE;
  assert.deepEqual((await outcome).structuredContent, OUTPUT);
});

test('a wait ends when another replica cancels the task, or the connection is revoked', async () => {
  const { mcp, at, client, tokens } = await newcomer();
  const scan = await mcp.start({ name: 'start_scan' }); // Its backend never hears of it.
  const cancelled = mcp.outcome(scan);
  await polled(1);
  await at(2).cancel(scan);
  assert.equal((await cancelled).structuredContent.error.code, 'JOB_CANCELLED');

  const task = await mcp.start();
  renders.requests.length = 0;
  const refused = mcp.refusal('tasks/result', task);
  await polled(1);
  await client.revoke(tokens.refresh_token);
  assert.match((await refused).message, /no such task/);
});

test('waiting calls are capped for each user and in all, and other calls go on', async () => {
  const users = [];
  for (let i = 0; i <= PLACES.total / PLACES.perUser; i++) {
    const { mcp } = await newcomer();
    users.push({ mcp, task: await mcp.start(), job: renders.latest });
  }
  const assertTurnedAway = async ({ mcp, task }) => {
    assert.equal((await mcp.refusal('tasks/result', task)).data.error.code, 'STILL_WORKING');
    assert.equal((await mcp.get(task)).status, 'working');
  };
  // Each waiter's polls carry the id of its own request.
  const waiters = () => new Set(renders.requests.map(({ headers }) => headers['x-request-id'])).size;
  const outcomes = [];
  for (const user of users.slice(0, -1)) {
    const before = waiters();
    outcomes.push(...Array.from({ length: PLACES.perUser }, () => user.mcp.outcome(user.task)));
    await eventually(() => waiters() === before + PLACES.perUser);
    if (user === users[0]) await assertTurnedAway(user);
  }
  await assertTurnedAway(users.at(-1));
  for (const { job } of users) job.status = DONE;
  for (const outcome of await Promise.all(outcomes)) assert.deepEqual(outcome.structuredContent, OUTPUT);
});

test('at the cap, ended tasks make way, and then no job is started as a task', async () => {
  const { mcp, at } = await newcomer();
  const tasks = [];
  for (let i = 0; i < MAX_TASKS; i++) tasks.push(await mcp.start());
  await mcp.cancel(tasks[1]);
  tasks.push(await mcp.start());
  assert.equal((await mcp.refusal('tasks/get', tasks[1])).code, -32602);

  assert.match((await mcp.refusal('tools/call', mcp.asking(RENDER))).message, /tasks_per_connection limit of 3/);
  assert.equal(renders.calls('start'), tasks.length);
  assert.ok((await at(1, MODERN).value(RENDER.name, RENDER.arguments)).render);
  for (const task of tasks.toSpliced(1, 1)) assert.equal((await mcp.get(task)).status, 'working');
});

test('jobs that start together all get their tasks, even past the cap', async () => {
  const { mcp } = await newcomer();
  const allStarted = eventually(() => renders.calls('start') > MAX_TASKS);
  renders.instead.start = () => allStarted.then(() => ({ json: { render: { ref: 1 } } }));
  await Promise.all(Array.from({ length: MAX_TASKS + 1 }, () => mcp.start()));
  assert.equal((await mcp.checked('tasks/list')).tasks.length, MAX_TASKS + 1);
});

test('a drain ends a wait, and tasks go on at any replica and after a restart', async () => {
  const { mcp, at } = await newcomer();
  const [task, expired] = [await mcp.start(), await mcp.start({ name: 'start_scan' })];
  await stack.sql('UPDATE gateway.tasks SET expires_at = now() WHERE id = $1', [expired.taskId]);
  const drained = mcp.refusal('tasks/result', task);
  await polled(1);
  await stack.stop('gateway-1');
  assert.equal((await drained).data.error.code, 'STILL_WORKING');
  assert.ok(renders.calls('status') < 20, 'it did not wait for its deadline');
  assert.equal((await at(2).get(task)).status, 'working');

  await stack.start('gateway-1');
  renders.instead = { status: { json: DONE }, result: { json: OUTPUT } };
  for (const revision of FORMS) {
    assert.deepEqual((await at(1, revision).outcome(task)).structuredContent, OUTPUT);
  }
  await eventually(async () => !(await storedIds()).includes(expired.taskId));
  assert.ok((await storedIds()).includes(task.taskId));
  await stack.sql('DELETE FROM gateway.connections');
  assert.deepEqual(await storedIds(), []);
});

test('a wait ends at call_seconds, and counts once against the rate limit', async () => {
  const rate_limits = [{ per: 'user', calls: 3, seconds: 3600 }];
  await stack.configure(overlay({ limits: { call_seconds: 2 }, rate_limits }));
  const { mcp } = await newcomer();
  const task = await mcp.start();
  const { code, data: { error } } = await mcp.refusal('tasks/result', task);
  assert.deepEqual([code, error.code, error.retryable], [-32603, 'STILL_WORKING', true]);
  assert.ok(renders.calls('status') > 1);
  assert.equal((await mcp.get(task)).statusMessage, undefined);

  renders.requests.length = 0;
  const limited = await mcp.get(task);
  assert.deepEqual([limited.status, limited.pollInterval], ['working', 300_000]);
  assert.equal((await mcp.refusal('tasks/result', task)).data.error.code, 'RATE_LIMITED');
  assert.equal(renders.requests.length, 0);
});

test('a task whose tool has lost its job, or moved to another backend, says so', async () => {
  const { mcp } = await newcomer();
  const task = await mcp.start();
  assert.equal((await mcp.get(task)).status, 'working');
  for (const backends of [{ renders: renders.config({ tools: {} }) }, { other: renders.config() }]) {
    await stack.configure(overlay({}, backends));
    const { code, message } = await mcp.refusal('tasks/get', task);
    assert.equal(code, -32602);
    assert.match(message, new RegExp(`no longer runs start_render as a task.* id is ${renders.latest.ref}`));
  }
  assert.equal(renders.calls('status'), 1);
});
