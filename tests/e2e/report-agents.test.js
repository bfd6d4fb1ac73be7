// Reports as an agent meets them: through the gateway, as tools and as tasks.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, signIn, startStack } from './support/index.js';
import { FORMS, LEGACY, TaskCaller } from './support/renders.js';
import { holdAnswers } from './support/reports.js';
import { metricOf } from './support/trips.js';

const stack = await startStack({ replicas: 2, env: { DATABASE_SECONDS: '60' } });

const ORDER = { workspace_id: 'team-red', topic: 'onboarding', report_type: 'advanced' };

async function tenantgate(...args) {
  const { status, stderr } = await stack.cli(args);
  assert.equal(status, 0, stderr);
}

async function agentOf(login, workspace = 'team-red') {
  await tenantgate('members', 'set', workspace, login);
  return (await signIn(stack, login)).mcp;
}

test('only the six tools for agents are offered', async () => {
  const tools = await (await agentOf('reader')).tools();
  const summary = tools.map(({ name, annotations }) => [name, annotations.readOnlyHint]);
  assert.deepEqual(Object.fromEntries(summary), {
    get_current_user: true,
    start_report: false,
    list_reports: true,
    get_report_status: true,
    get_report_result: true,
    cancel_report: false,
  });
});

test('a report takes two calls, even one that is slow to finish', async (t) => {
  const [mcp, hold] = [await agentOf('patient'), await holdAnswers(stack, t)];
  const { report_id: id } = await mcp.value('start_report', ORDER);
  const result = mcp.value('get_report_result', { report_id: id, wait_seconds: 25 });
  const waits = (replica) => metricOf(stack, 'report-api', 'tenantgate_report_waits', replica);
  await eventually(async () => (await waits(1)) + (await waits(2)) === 1);
  await hold.release();
  assert.equal((await result).share_of_voice.length, 4);
});

test("the model's key finds the first report, and without one each call is new", async () => {
  const mcp = await agentOf('repeater');
  const start = async (more) => (await mcp.value('start_report', { ...ORDER, ...more })).report_id;
  assert.notEqual(await start(), await start());
  const key = { idempotency_key: 'one' };
  assert.equal(await start(key), await start(key));
  const { details } = await mcp.error('start_report', { ...ORDER, ...key, topic: 'pricing' });
  assert.equal(details['error.code'], 'IDEMPOTENCY_KEY_REUSED');
});

test('a refusal tells the model whether it is role, plan or quota', async () => {
  await tenantgate('plans', 'set', 'one-a-month', '--monthly-quota', '1');
  await tenantgate('workspaces', 'set', 'small', '--plan', 'one-a-month');
  await tenantgate('load', 'small', 'tests/e2e/fixtures/brand.jsonl');
  const mcp = await agentOf('limited', 'small');
  const order = { workspace_id: 'small', topic: 'onboarding' };
  const refusal = async (more) => (await mcp.call('start_report', { ...order, ...more })).content[0].text;

  await mcp.value('start_report', order);
  assert.match(await refusal({ report_type: 'advanced' }), /TIER_DENIED.*plan does not include/);
  assert.match(await refusal(), /Wait \d+ seconds.*QUOTA_EXCEEDED.*quota of 1 .*-01T00:00:00Z/);
  await tenantgate('members', 'set', 'small', 'limited', '--role', 'viewer');
  assert.match(await refusal(), /ROLE_DENIED.*role in this workspace is viewer/);
});

for (const revision of FORMS) {
  const tasksOf = async (login) => {
    const { url, token } = await agentOf(login);
    return new TaskCaller(url, token, revision);
  };
  const START = { name: 'start_report', arguments: ORDER };

  test(`${revision}: a report is a task, whose result goes with the membership`, async (t) => {
    const login = `tasker-${revision}`;
    const [tasks, hold] = [await tasksOf(login), await holdAnswers(stack, t)];
    const task = await tasks.start(START);
    await hold.blocks(1);
    assert.equal((await tasks.get(task)).status, 'working');
    await hold.release();
    await eventually(async () => (await tasks.get(task)).status === 'completed');
    assert.equal((await tasks.outcome(task)).structuredContent.brand, 'Red Kite');

    await tenantgate('members', 'remove', 'team-red', login);
    const { message } = await tasks.refusal(tasks.fetching, { taskId: task.taskId });
    assert.match(message, /REPORT_NOT_FOUND/);
  });

  test(`${revision}: cancelling the task cancels the report`, async (t) => {
    const [tasks, hold] = [await tasksOf(`canceller-${revision}`), await holdAnswers(stack, t)];
    const task = await tasks.start(START);
    await hold.blocks(1);
    await tasks.cancel(task);
    assert.equal((await tasks.get(task)).status, 'cancelled');
    const { reports } = await tasks.value('list_reports', { limit: 1 });
    assert.equal(reports[0].status, 'cancelled');
    await hold.release();
  });

  test(`${revision}: a report that fails gives its reason`, async () => {
    await tenantgate('workspaces', 'set', 'brandless');
    const { url, token } = await agentOf(`failer-${revision}`, 'brandless');
    const tasks = new TaskCaller(url, token, revision);
    const task = await tasks.start({ ...START, arguments: { workspace_id: 'brandless', topic: 'x' } });
    await eventually(async () => (await tasks.get(task)).status !== 'working');
    assert.equal((await tasks.get(task)).status, revision === LEGACY ? 'failed' : 'completed');
    const { isError, content } = await tasks.outcome(task);
    assert.equal(isError, true);
    assert.match(content[0].text, /no brand of its own/);
  });
}
