// A backend's job as an MCP task, in the 2025-11-25 form and in the extension.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { CallToolResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { exposing } from './support/backend.js';
import { connectSdk, McpCaller, MODERN, REVISIONS, signIn, startStack } from './support/index.js';
import { assertConforms, NEEDS_TASKS_SCHEMA } from './support/mcp-schema.js';
import { EXTENSION, FORMS, LEGACY, OUTPUT, RENDER, startRenders, TaskCaller } from './support/renders.js';

const SCAN = { name: 'start_scan' };
const DONE = { phase: 'DONE' };
const CRASHED = { phase: 'crashed', percent: 40, note: { text: 'Out of\u202e memory' } };

const renders = await startRenders();
const overlay = exposing({ renders: renders.config() }, { approvals: { waived: ['renders/stop_render'] } });
overlay.endpoints.plain = { user_source: 'main', tools: ['renders/get_*'] };
overlay.backends.renders.tools = {
  ...overlay.backends.renders.tools,
  get_render: { result_fields: ['phase', 'percent', 'note'] },
};
const stack = await startStack({ overlay });
const { token } = (await signIn(stack, 'alice')).mcp;

const callerFor = async (login, revision, options) => {
  const { mcp } = await signIn(stack, login, options);
  return new TaskCaller(mcp.url, mcp.token, revision);
};
const dropGrantOf = (login) =>
  stack.sql('DELETE FROM broker.grants g USING gateway.users u WHERE u.id = g.user_id AND u.subject ~ $1', [login]);
const [legacy, modern] = FORMS.map((revision) => new TaskCaller(stack.mcpUrl, token, revision));

test('tasks are advertised only where a tool has a job, and in revisions that have them', async () => {
  const plain = (await signIn(stack, 'alice', { endpoint: 'plain' })).mcp;
  const offers = {
    [LEGACY]: { tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } },
    [MODERN]: EXTENSION,
  };
  for (const revision of REVISIONS) {
    for (const endpoint of [legacy, plain]) {
      const hasJobs = endpoint === legacy;
      const mcp = new McpCaller(endpoint.url, { token: endpoint.token, revision });
      const { capabilities } = await (revision === MODERN ? mcp.result('server/discover') : mcp.initialize());
      assert.deepEqual(capabilities, { tools: {}, ...(hasJobs && offers[revision]) });

      const list = await mcp.result('tools/list');
      assertConforms(revision, 'ListToolsResult', list);
      const marks = list.tools.filter((tool) => tool.execution).map((tool) => [tool.name, tool.execution]);
      const marked = hasJobs && revision === LEGACY ? ['start_render', 'start_scan'] : [];
      assert.deepEqual(marks, marked.map((name) => [name, { taskSupport: 'optional' }]));
    }
  }
});

test('a client that does not ask, or cannot, gets the plain reply', async () => {
  for (const revision of REVISIONS) {
    const mcp = new McpCaller(stack.mcpUrl, { token, revision });
    const result = await mcp.result('tools/call', revision === LEGACY ? RENDER : { ...RENDER, task: {} });
    assert.equal(result.content[0].text, `{"render":{"ref":${renders.latest.ref}}}`);
  }
  assert.deepEqual(await stack.sql('SELECT FROM gateway.tasks'), []);
});

for (const mcp of [legacy, modern]) {
  const { revision, isModern } = mcp;

  test(`${revision}: a task follows its job, by its exact id and as the user`, async () => {
    const task = await mcp.start();
    assert.match(task.taskId, /^[0-9a-f]{32}$/);
    assert.equal(new Date(task.createdAt).toISOString(), task.createdAt);
    const timing = isModern ? [task.ttlMs, task.pollIntervalMs] : [task.ttl, task.pollInterval];
    assert.deepEqual([task.status, ...timing], ['working', 3_600_000, 1000]);

    renders.latest.status = { phase: 'Rendering', percent: 12.5, note: { text: 'Frame 3' } };
    const working = await mcp.get(task);
    assert.deepEqual([working.status, working.statusMessage], ['working', '12.5% done: Frame 3']);
    assert.equal(renders.calls('result'), 0);

    renders.latest.status = DONE;
    assert.equal((await mcp.get(task)).status, 'completed');
    const { structuredContent, isError, _meta } = await mcp.outcome(task);
    assert.deepEqual([structuredContent, isError], [OUTPUT, false]);
    if (!isModern) assert.deepEqual(_meta, { 'io.modelcontextprotocol/related-task': { taskId: task.taskId } });

    assert.equal(renders.requests.at(-1).path, `/projects/film/renders/${renders.latest.ref}/output`);
    const delegated = await stack.idp.issued({ account: 'alice', type: 'access_token' });
    for (const { headers } of renders.requests) assert.ok(delegated.includes(headers.authorization.split(' ')[1]));
    const [{ stored }] = await stack.sql('SELECT t::text AS stored FROM gateway.tasks t WHERE id = $1', [task.taskId]);
    assert.match(stored, /film/);
    assert.doesNotMatch(stored, /dawn|Frame/);
  });

  test(`${revision}: one tool may give both the status and the result`, async () => {
    const task = await mcp.start(SCAN);
    renders.latest.status = { done: false };
    assert.equal((await mcp.get(task)).status, 'working');
    renders.latest.status = { done: true, findings: 2 };
    assert.deepEqual((await mcp.outcome(task)).structuredContent, renders.latest.status);
    assert.equal(renders.calls('status'), 2);
  });

  test(`${revision}: a failed job gives a tool error, and an ending never changes`, async () => {
    const task = await mcp.start();
    renders.latest.status = { phase: 'failed' }; // Not among this job's states.
    assert.equal((await mcp.get(task)).status, 'working');
    renders.latest.status = { ...CRASHED, trace: 'not among the result_fields' };
    const ended = await mcp.get(task);
    assert.deepEqual([ended.status, ended.statusMessage], [isModern ? 'completed' : 'failed', 'Out of memory']);
    const { isError, structuredContent: { error } } = await mcp.outcome(task);
    assert.deepEqual([isError, error.code, error.details], [true, 'JOB_FAILED', { ...CRASHED, note: { text: 'Out of memory' } }]);

    for (const status of [{ phase: 'Queued' }, DONE]) {
      renders.latest.status = status;
      const again = await mcp.get(task);
      assert.deepEqual([again.status, again.lastUpdatedAt], [ended.status, ended.lastUpdatedAt]);
      assert.equal((await mcp.outcome(task)).isError, true);
    }
  });

  test(`${revision}: cancelling stops the job, unless the backend will not`, async () => {
    const task = await mcp.start();
    for (const status of [403, 409]) {
      renders.instead.cancel = { status };
      assert.equal((await mcp.refusal('tasks/cancel', task)).code, -32603);
      assert.equal((await mcp.get(task)).status, 'working');
    }
    renders.instead = {};
    assert.equal((await mcp.cancel(task)).status, isModern ? undefined : 'cancelled');
    assert.deepEqual(renders.latest.status, { phase: 'Canceled' });
    renders.latest.status = DONE;
    const { status, result } = await mcp.get(task);
    assert.deepEqual([status, result], ['cancelled', undefined]);
    if (!isModern) assert.equal((await mcp.outcome(task)).structuredContent.error.code, 'JOB_CANCELLED');
  });

  test(`${revision}: a job that ends before it is cancelled keeps its result`, async () => {
    const endingWith = (reply) => (job) => (job.status = DONE) && reply;
    for (const cancel of [undefined, endingWith({ json: DONE }), endingWith({ status: 409 })]) {
      const task = await mcp.start();
      renders.instead.cancel = cancel;
      if (!cancel) renders.latest.status = DONE;
      if (isModern) await mcp.cancel(task);
      else assert.equal((await mcp.refusal('tasks/cancel', task)).code, -32602);
      assert.deepEqual((await mcp.outcome(task)).structuredContent, OUTPUT);
    }
    assert.equal(renders.calls('cancel'), 2);
  });

  test(`${revision}: a cancellation that may have come too late ends nothing unconfirmed`, async () => {
    const task = await mcp.start();
    renders.instead.cancel = (job) => {
      job.status = DONE;
      renders.instead.status = { status: 503 };
      return { json: DONE };
    };
    assert.match((await mcp.refusal('tasks/cancel', { taskId: task.taskId })).message, /BACKEND_UNAVAILABLE/);
    renders.instead = {};
    assert.deepEqual((await mcp.outcome(task)).structuredContent, OUTPUT);
  });

  test(`${revision}: a job with no cancel tool`, async () => {
    const task = await mcp.start(SCAN);
    const { statusMessage } = await mcp.cancel(task);
    if (!isModern) assert.match(statusMessage, /cannot stop this job/);
    assert.equal((await mcp.get(task)).status, isModern ? 'working' : 'cancelled');
  });

  test(`${revision}: an outage or a rate limit fails no task`, async () => {
    const task = await mcp.start();
    renders.latest.status = DONE;
    const limited = { status: 429, headers: { 'retry-after': '9' } };
    for (const [reply, interval] of [[{ status: 503 }, 1000], [limited, 9000]]) {
      renders.instead = isModern ? { result: reply } : { status: reply };
      const polled = await mcp.get(task);
      assert.deepEqual([polled.status, polled.pollInterval ?? polled.pollIntervalMs], ['working', interval]);
      assert.match(polled.statusMessage, /^The job was started.* failed: /);
      assert.doesNotMatch(polled.statusMessage, /nothing was/);
    }
    renders.instead = {};
    assert.equal((await mcp.get(task)).status, 'completed');

    renders.instead.status = { status: 503 };
    if (isModern) assert.equal((await mcp.refusal('tasks/get', task)).data.error.retryable, true);
    else assert.equal((await mcp.get(task)).status, 'completed');
  });

  test(`${revision}: access is checked on every poll, also after the task has ended`, async () => {
    const task = await mcp.start();
    const assertRefused = async (method, code) => {
      assert.equal((await mcp.refusal(method, task)).data.error.code, code);
      assert.doesNotMatch(mcp.transcript.at(-1), /frames|DONE|Queued/);
    };
    for (const [status, expected] of [[{ phase: 'Queued' }, 'working'], [DONE, 'completed']]) {
      renders.latest.status = status;
      renders.instead = {};
      assert.equal((await mcp.get(task)).status, expected);
      renders.instead.status = { status: 404 };
      for (const method of ['tasks/get', 'tasks/cancel', mcp.fetching]) await assertRefused(method, 'NOT_FOUND');
    }
    renders.instead = { result: { status: 403, json: OUTPUT } };
    await assertRefused(mcp.fetching, 'ACCESS_DENIED');
    renders.instead = {};
    assert.deepEqual((await mcp.outcome(task)).structuredContent, OUTPUT);
  });

  test(`${revision}: a poll without a grant gives the link, and then the task goes on`, async () => {
    const login = `linker-${revision}`;
    const caller = await callerFor(login, revision);
    const task = await caller.start();
    await dropGrantOf(login);
    renders.instead.status = { status: 401 };
    const { message, data } = await caller.refusal('tasks/get', task);
    assert.ok(message.includes(`its id is ${renders.latest.ref}`) && message.endsWith(data.error.authorization_url));
    renders.instead = {};
    await stack.browser().walk(data.error.authorization_url, { login });
    assert.equal((await caller.get(task)).status, 'working');
  });

  test(`${revision}: while tasks cannot be read, a job starts without one or not at all`, async (t) => {
    await mcp.start();
    await stack.sql('ALTER TABLE gateway.tasks RENAME TO away');
    t.after(() => stack.sql('ALTER TABLE gateway.away RENAME TO tasks'));
    if (isModern) assert.ok((await mcp.value(RENDER.name, RENDER.arguments)).render);
    else assert.match((await mcp.refusal('tools/call', mcp.asking(RENDER))).message, /was not sent/);
    assert.equal(renders.calls('start'), isModern ? 2 : 1);
  });

  test(`${revision}: another's task, an expired one and an unknown one get the same answer`, async () => {
    const [task, expired] = [await mcp.start(), await mcp.start()];
    for (const one of [task, expired]) await mcp.get(one);
    await stack.sql('UPDATE gateway.tasks SET expires_at = now() WHERE id = $1', [expired.taskId]);
    const strangers = [await callerFor('bob', revision), await callerFor('alice', revision)];
    const unknown = await mcp.refusal('tasks/get', { taskId: '0'.repeat(32) });
    assert.equal(unknown.code, -32602);

    renders.requests.length = 0;
    for (const method of ['tasks/get', 'tasks/cancel', isModern ? 'tasks/update' : 'tasks/result']) {
      for (const [caller, taskId] of [
        ...strangers.map((stranger) => [stranger, task.taskId]),
        ...[expired.taskId, "' OR true --", 'a'.repeat(999), 7, undefined].map((id) => [mcp, id]),
      ]) {
        assert.deepEqual(await caller.refusal(method, { taskId, inputResponses: {} }), unknown);
      }
    }
    assert.equal(renders.requests.length, 0);
  });

  test(`${revision}: a job that cannot be made a task is still reported, with its reply`, async (t) => {
    const assertReported = async (reply) => {
      renders.instead.start = { json: reply };
      if (isModern) return assert.deepEqual(await mcp.value(RENDER.name, RENDER.arguments), reply);
      const { message, data: { error } } = await mcp.refusal('tools/call', mcp.asking(RENDER));
      assert.deepEqual([error.code, error.retryable, error.details], ['ACCEPTED_WITHOUT_TASK', false, { reply }]);
      assert.ok(message.includes('do not send it again') && message.includes(JSON.stringify(reply)));
    };
    renders.instead.start = { json: { render: { ref: 'r'.repeat(4000) } } };
    await mcp.start();
    await assertReported({ accepted: true });
    for (const ref of [null, '', {}, 'r'.repeat(4096)]) await assertReported({ render: { ref } });

    await stack.sql('ALTER TABLE gateway.tasks ADD CONSTRAINT broken CHECK (false) NOT VALID');
    t.after(() => stack.sql('ALTER TABLE gateway.tasks DROP CONSTRAINT broken'));
    await assertReported({ render: { ref: 7 } });
  });
}

test('2025-11-25: a task is refused for a tool with no job, and ignored where none has one', async () => {
  await legacy.start(SCAN);
  const read = { name: 'get_render', arguments: { project: 'film', ref: renders.latest.ref }, task: {} };
  assert.equal((await legacy.refusal('tools/call', read)).code, -32601);
  assert.equal((await legacy.refusal('tools/call', { ...RENDER, task: true })).code, -32602);
  assert.equal(renders.requests.length, 1);
  const plain = await callerFor('alice', LEGACY, { endpoint: 'plain' });
  assert.deepEqual((await plain.result('tools/call', read)).structuredContent, { phase: 'Queued' });
});

test("2025-11-25: tasks/list pages through this connection's tasks, and asks no backend", async () => {
  const mcp = await callerFor('alice', LEGACY);
  const ids = [];
  for (let i = 0; i < 101; i++) ids.push((await mcp.start()).taskId);
  const first = await mcp.checked('tasks/list');
  const second = await mcp.checked('tasks/list', { cursor: first.nextCursor });
  assert.deepEqual([first.tasks.length, second.nextCursor, renders.calls('status')], [100, undefined, 0]);
  assert.deepEqual([...first.tasks, ...second.tasks].map(({ taskId }) => taskId), ids.sort());
  for (const cursor of ['nope', 7]) assert.equal((await mcp.refusal('tasks/list', { cursor })).code, -32602);
});

test('each form has only its own methods, and older revisions have none', async () => {
  const { taskId } = await legacy.start();
  const older = new McpCaller(stack.mcpUrl, { token, revision: '2025-06-18' });
  await modern.checked('tasks/update', { taskId, inputResponses: { unasked: { action: 'accept' } } });
  assert.equal((await modern.refusal('tasks/update', { taskId })).code, -32602);
  for (const [mcp, method] of [[legacy, 'update'], [modern, 'result'], [modern, 'list'], [older, 'get']]) {
    assert.equal((await mcp.send(`tasks/${method}`, { taskId })).json.error.code, -32601);
  }
});

test('the extension must be declared on each request, and Mcp-Name must be the task', async () => {
  const { taskId } = await modern.start();
  const undeclared = Object.assign(new TaskCaller(stack.mcpUrl, token, MODERN), { capabilities: {} });
  for (const [method, params] of [
    ...['get', 'update', 'cancel'].map((name) => [`tasks/${name}`, { taskId, inputResponses: {} }]),
    ['subscriptions/listen', { notifications: { taskIds: [taskId] } }],
  ]) {
    await modern.result(method, params);
    const { code, data } = await undeclared.refusal(method, params, 400);
    assert.deepEqual([code, data], [-32021, { requiredCapabilities: EXTENSION }]);
    for (const name of params.taskId ? ['other', undefined] : []) {
      assert.equal((await modern.send(method, params, { 'mcp-name': name })).json.error.code, -32020);
    }
  }
});

async function connectFirstSdk(t, login) {
  const client = await connectSdk(stack, login, { generation: 1 });
  t.after(() => client.close());
  await client.listTools(); // From this it learns which tools to call as tasks.
  return client.experimental.tasks;
}

test('SDK 1.x streams a task to its result, and lists and cancels another', async (t) => {
  const tasks = await connectFirstSdk(t, 'alice');
  const seen = [];
  for await (const { type, task, result, error } of tasks.callToolStream(RENDER)) {
    seen.push([type, task?.status ?? result?.structuredContent ?? error]);
    if (type === 'taskStatus') renders.latest.status = DONE;
  }
  assert.deepEqual(seen, [
    ['taskCreated', 'working'],
    ['taskStatus', 'working'],
    ['taskStatus', 'completed'],
    ['result', OUTPUT],
  ]);

  const { taskId } = (await tasks.callToolStream(RENDER).next()).value.task;
  assert.equal((await tasks.cancelTask(taskId)).status, 'cancelled');
  assert.deepEqual((await tasks.listTasks()).tasks.map(({ status }) => status).sort(), ['cancelled', 'completed']);
  assert.equal((await tasks.getTaskResult(taskId, CallToolResultSchema)).isError, true);
});

test('SDK 1.x tells its caller why a task did not start', async (t) => {
  const tasks = await connectFirstSdk(t, 'dora');
  const first = async (call) => (await tasks.callToolStream(call).next()).value;
  assert.equal((await first(RENDER)).type, 'taskCreated');
  assert.match((await first({ name: RENDER.name })).error.message, /-32602: INVALID_ARGUMENT: .*project/);
  renders.instead.start = { status: 403 };
  assert.match((await first(RENDER)).error.message, /ACCESS_DENIED: The user is not allowed/);

  renders.instead.start = { status: 303 };
  const { error: unknown } = await first(RENDER);
  const key = renders.requests.at(-1).headers['idempotency-key'];
  assert.deepEqual([unknown.message.includes(key), unknown.data.error.idempotency_key], [true, key]);

  await dropGrantOf('dora');
  renders.instead.start = { status: 401 };
  const { error: link } = await first(RENDER);
  assert.ok(link.message.endsWith(link.data.error.authorization_url), link.message);
});

test('SDK 2.x waits for a task, cancels another, and gets a failed start as a result', async (t) => {
  const tasks = new TasksClientExtension();
  const options = { extensions: [tasks], versionNegotiation: { mode: { pin: MODERN } } };
  const client = new Client({ name: 'tests', version: '1' }, options);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(stack.mcpUrl), { requestInit }));
  t.after(() => client.close());
  const seen = [];
  const onUpdate = ({ status }) => seen.push(status) && void (renders.latest.status = DONE);
  const { task } = await tasks.callTool(RENDER);
  const { result } = await tasks.waitFor(task.taskId, { onUpdate, pollIntervalMs: 1 });
  assert.deepEqual([seen, result.structuredContent], [['working', 'completed'], OUTPUT]);

  const { taskId } = (await tasks.callTool(RENDER)).task;
  await tasks.update(taskId, {});
  await tasks.cancel(taskId);
  assert.equal((await tasks.get(taskId)).status, 'cancelled');

  const refused = await tasks.callTool({ name: RENDER.name, arguments: {} });
  assert.equal(refused.result.structuredContent.error.code, 'INVALID_ARGUMENT');
});

test("a task fits the extension's schema, which refuses a wrong one", NEEDS_TASKS_SCHEMA, async () => {
  const task = await modern.start();
  assertConforms('tasks', 'CreateTaskResult', task);
  assert.throws(() => assertConforms('tasks', 'CreateTaskResult', { ...task, status: 'late' }));
});
