// Rate limits, the cap on calls at once, loops and repeated violations, on two replicas.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { ROOT } from './support/folders.js';
import { freeze, thaw } from './support/freeze.js';
import { eventually, McpCaller, OAuthClient, request, signIn, startStack } from './support/index.js';
import { LEGACY, startRenders, TaskCaller } from './support/renders.js';

const HOUR = 3600;
const LIMITS = { user: 8, client: 10, tenant: 11, tool: 12 };
const [AT_ONCE, LOOP, VIOLATIONS] = [2, 3, 4];
const NOTE = { title: 't', color: 'red' };

const [backend, renders] = await Promise.all([startBackend(), startRenders()]);
// A tool's limit spans all users, so each test takes a copy of the tools for itself.
const copies = Array.from({ length: 20 }, (_, i) => `copy${i}`);
const overlay = exposing(
  {
    ...Object.fromEntries(copies.map((name) => [name, backend.config({ auth: 'none', prefix: `${name}_` })])),
    renders: renders.config({ auth: 'none' }),
    orders: backend.config({ auth: 'none', openapi: join(ROOT, 'tests/e2e/fixtures/orders.openapi.yaml') }),
  },
  {
    rate_limits: Object.entries(LIMITS).map(([per, calls]) => ({ per, calls, seconds: HOUR })),
    watching: {
      concurrent_calls: AT_ONCE,
      loop_calls: LOOP,
      loop_seconds: HOUR,
      polling: copies.map((name) => `${name}/${name}_search_notes`),
      suspend_violations: VIOLATIONS,
    },
  },
);
const { tools } = overlay.endpoints.default;
overlay.endpoints.teams = { user_source: 'main', tenant: { claim: 'org_id' }, tools };
overlay.endpoints.wide = { user_source: 'main', tools, search: true };
const stack = await startStack({ overlay, replicas: 2 });

function newTools() {
  const copy = copies.pop();
  const names = { read: 'notes_get', write: 'create_note', destroy: 'delete_note', poll: 'search_notes' };
  return Object.fromEntries(Object.entries(names).map(([role, name]) => [role, `${copy}_${name}`]));
}

/** One connection, as a caller for each replica. */
const onReplicas = ({ url, token }, options) =>
  [1, 2].map((n) => new McpCaller(stack.address('gateway', 'public', n) + new URL(url).pathname, { token, ...options }));

let people = 0;
const newLogin = () => `person-${++people}`;
const connect = async (login = newLogin(), { endpoint, organization, ...options } = {}) =>
  onReplicas((await signIn(stack, login, { endpoint, organization })).mcp, options);

let serial = 0;
const novel = () => ({ id: `note-${++serial}` });

/** Makes calls that all differ, taking the replicas in turn. */
async function spend(replicas, tool, calls) {
  for (let call = 0; call < calls; call++) await replicas[call % replicas.length].value(tool, novel());
}

async function repeat(times, act) {
  for (let i = 0; i < times; i++) await act();
}

async function assertRefused(mcp, code, ...call) {
  const sent = backend.requests.length;
  const { content, structuredContent: { error } } = await mcp.call(...call);
  assert.deepEqual([error?.code, error?.retryable], [code, true]);
  assert.ok(error.retry_after_seconds > 0 && error.retry_after_seconds <= HOUR + 1);
  assert.match(content[0].text, new RegExp(`nothing was done.* Wait ${error.retry_after_seconds} seconds first`));
  assert.equal(backend.requests.length, sent);
  return error;
}

async function assertLimited(replicas, tool, per) {
  for (const mcp of replicas) {
    const { message } = await assertRefused(mcp, 'RATE_LIMITED', tool, novel());
    assert.match(message, new RegExp(`${LIMITS[per]} calls in ${HOUR} seconds for this ${per}`));
  }
}

async function callUnknown(mcp) {
  assert.match((await mcp.send('tools/call', { name: 'no_such_tool' })).json.error.message, /Unknown tool/);
}

test("a user's limit spans replicas and clients, and spares other users and the tool list", async () => {
  const { read } = newTools();
  await spend(await connect('dana'), read, LIMITS.user);
  const again = await connect('dana');
  await assertLimited(again, read, 'user');
  assert.ok((await again[0].tools()).length > 0);
  await spend(await connect(), read, 1);
});

test('calls of unknown tools count, and so does each call of a batch', async () => {
  const { read } = newTools();
  const [first, second] = await connect(newLogin(), { revision: '2025-03-26' });
  await repeat(2, () => callUnknown(first));
  const batch = Array.from({ length: LIMITS.user - 1 }, () =>
    second.message('tools/call', { name: read, arguments: novel() }),
  );
  const { json } = await second.post(batch);
  assert.deepEqual(json.map(({ result }) => result.isError), [...Array(LIMITS.user - 2).fill(false), true]);
  await assertRefused(second, 'RATE_LIMITED', 'no_such_tool');
});

test("a client's limit spans its users", async () => {
  const { read } = newTools();
  const client = await OAuthClient.registered(stack);
  const through = async () => onReplicas({ url: stack.mcpUrl, token: (await client.tokensFor(newLogin())).access_token });
  await spend(await through(), read, LIMITS.user);
  const second = await through();
  await spend(second, read, LIMITS.client - LIMITS.user);
  await assertLimited(second, read, 'client');
});

test("a tenant's limit spans its members, and one's refused calls take nothing from the rest", async () => {
  const { read } = newTools();
  const member = (login, organization) => connect(login, { endpoint: 'teams', organization });
  const alice = await member('alice', 'team-red');
  await spend(alice, read, LIMITS.user);
  await repeat(3, () => assertLimited(alice, read, 'user'));
  const bob = await member('bob', 'team-red');
  await spend(bob, read, LIMITS.tenant - LIMITS.user);
  await assertLimited(bob, read, 'tenant');
  await spend(await member('carol', 'team-blue'), read, 1);
});

test("a tool's limit spans users and use_tool, and spares other tools and the user's own limit", async () => {
  const { read, poll } = newTools();
  await spend(await connect(), read, LIMITS.user);
  const other = await connect(newLogin(), { endpoint: 'wide' });
  const left = LIMITS.tool - LIMITS.user;
  await repeat(left, () => other[0].value('use_tool', { name: read, arguments: novel() }));
  await assertLimited(other, read, 'tool');
  await repeat(LIMITS.user - left, () => other[1].value(poll));
});

test('a user has only so many calls at once, and gets each place back however its call ends', async () => {
  const { read } = newTools();
  const [[mcp], [other]] = [await connect(), await connect()];
  const holds = [];
  backend.handler = (_request, response) => new Promise((resolve) => holds.push({ resolve, response }));
  const running = async (caller, count) => {
    const before = holds.length;
    const calls = Array.from({ length: count }, () => caller.call(read, novel()));
    await eventually(() => holds.length === before + count);
    return calls;
  };
  const first = await running(mcp, AT_ONCE);
  await repeat(LIMITS.user, () => assertRefused(mcp, 'TOO_MANY_AT_ONCE', read, novel()));
  const others = await running(other, 1);

  backend.handler = () => ({ status: 500 });
  holds[0].response.destroy();
  holds.splice(0).forEach(({ resolve }, i) => resolve(i ? { status: 500 } : undefined));
  await Promise.all([...first, ...others]);
  await callUnknown(mcp);
  assert.equal((await mcp.error(read, {})).code, 'INVALID_ARGUMENT');

  backend.handler = () => new Promise((resolve) => holds.push({ resolve }));
  const second = await running(mcp, AT_ONCE);
  holds.forEach(({ resolve }) => resolve({ json: {} }));
  for (const result of await Promise.all(second)) assert.equal(result.isError, false);
});

test('calls that wait for an approval are no loop, and take no place from other calls', async () => {
  const { read, destroy } = newTools();
  const [mcp] = await connect(newLogin(), { capabilities: { elicitation: { url: {} } } });
  const call = { name: destroy, arguments: novel() };
  let requestState;
  await repeat(LOOP + 1, async () => {
    ({ requestState } = await mcp.result('tools/call', call));
    assert.ok(requestState);
  });
  const wait = () => mcp.result('tools/call', { ...call, requestState, inputResponses: { link: { action: 'accept' } } });
  const waits = Array.from({ length: AT_ONCE + 1 }, wait);
  assert.equal((await Promise.race(waits)).structuredContent.error.code, 'TOO_MANY_AT_ONCE');
  await mcp.value(read, novel());

  // A wait ends when its approval is gone, but a call that was slow to begin asks for another.
  let haveEnded = false;
  const ended = Promise.all(waits).finally(() => (haveEnded = true));
  await eventually(() => stack.sql('DELETE FROM gateway.approvals').then(() => haveEnded));
  await ended;
});

test('a repeated write is a loop, whatever it returns and however it is spelled', async () => {
  const { write } = newTools();
  const login = newLogin();
  const [mcp] = await connect(login, { endpoint: 'wide' });
  backend.handler = () => ({ json: novel() });
  await repeat(LOOP, () => mcp.value(write, NOTE));
  const error = await assertRefused(mcp, 'LOOP_DETECTED', 'use_tool', { name: write, arguments: { color: 'red', title: 't' } });
  assert.match(error.message, new RegExp(`run ${LOOP} times within ${HOUR} seconds.*Ask the user`));
  await mcp.value(write, { ...NOTE, title: 'another' });
  await (await connect(login))[0].value(write, NOTE);
});

test('a new idempotency key does not make a repeated write another call', async () => {
  const [mcp] = await connect();
  const order = () => ['place_order', { item: 'tea', idempotency_key: novel().id }];
  await repeat(LOOP, () => mcp.value(...order()));
  assert.equal((await mcp.error(...order())).code, 'LOOP_DETECTED');
});

test('a read that keeps getting the same result is a loop', async () => {
  const { read } = newTools();
  const [mcp] = await connect();
  const same = novel();
  const error = await eventually(async () => (await mcp.call(read, same)).structuredContent.error);
  assert.deepEqual([error.code, error.retry_after_seconds], ['LOOP_DETECTED', 1]);
  assert.ok(backend.requests.length >= LOOP);
});

test("polling is no loop: a changing result, a tool listed as such, a job's status, or a task", async () => {
  const { read, poll } = newTools();
  const [[mcp], [follower]] = [await connect(), await connect()];
  await repeat(LOOP + 1, () => mcp.value(poll));
  backend.handler = () => ({ json: novel() });
  await repeat(LOOP + 1, () => mcp.value(read, { id: 'same' }));

  const tasks = new TaskCaller(follower.url, follower.token, LEGACY);
  const task = await tasks.start({ name: 'start_scan' });
  await repeat(LOOP + 1, async () => assert.equal((await tasks.get(task)).statusMessage, undefined));
  assert.equal(renders.calls('status'), LOOP + 1);
  const [direct] = await connect();
  await repeat(LOOP + 1, async () => assert.equal((await direct.error('get_scan', { scan: 1 })).code, 'NOT_FOUND'));
});

test('violations on any replica add up to suspend that one connection', async () => {
  const { read } = newTools();
  const login = newLogin();
  const [replicas, sibling] = [await connect(login), await connect(login)];
  for (let i = 1; i < VIOLATIONS; i++) await callUnknown(replicas[i % 2]);
  await spend(replicas, read, 2);
  await callUnknown(replicas[0]);
  const isSuspended = async (mcp) => (await mcp.error(read, novel())).code === 'CONNECTION_SUSPENDED';
  assert.ok(await isSuspended(replicas[0]));
  await spend(sibling, read, 1);
  await eventually(() => isSuspended(replicas[1]));
});

test('each kind of refusal shows in the metrics and the audit log', async () => {
  const { text } = await request(`${stack.address('gateway', 'ops')}/metrics`);
  for (const action of ['rate_limited', 'too_many_at_once', 'loop', 'suspended']) {
    assert.match(text, new RegExp(`^tenantgate_guardrail_actions_total\\{layer="watching",action="${action}"\\} [1-9]`, 'm'));
    await eventually(async () => (await stack.sql('SELECT 1 FROM gateway.audit_events a WHERE a::text LIKE $1', [`%"${action}"%`])).length);
  }
});

test('Redis holds only digests, and they all expire', () => {
  const redis = (...words) => execFileSync('redis-cli', ['--no-auth-warning', '-u', stack.env.REDIS_URL.replace('//:', '//default:'), ...words], { encoding: 'utf8' }).trim();
  const keys = redis('KEYS', 'tenantgate:*').split('\n');
  assert.ok(keys.length > people);
  for (const key of keys) assert.match(key, /^tenantgate:count:[\w-]{22}$/);
  assert.match(redis('INFO', 'keyspace'), new RegExp(`expires=${keys.length},`));
});

test('while Redis is frozen each replica limits by itself, and afterwards they share again', async () => {
  const { read } = newTools();
  const [during, after] = [await connect(), await connect()];
  const reports = (message) =>
    stack.logs('gateway').filter((line) => line.task === 'sharing counters' && Object.values(line).includes(message)).length;
  const recoveries = reports('task recovered');
  const failures = reports('task failing');
  await freeze(stack.pid('redis'));
  try {
    await spend([during[0]], read, LIMITS.user);
    await assertLimited([during[0]], read, 'user');
    await eventually(() => reports('task failing') > failures);
  } finally {
    thaw(stack.pid('redis'));
  }
  await eventually(() => reports('task recovered') > recoveries);
  await assertLimited([during[1]], read, 'user');
  await spend(after, newTools().read, LIMITS.user);
  await assertLimited(after, read, 'user');
});
