// A backend that is dead, slow or sends garbage fails only its own calls, and recovers by itself.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { exposing } from './support/backend.js';
import { configWith, openapi, Project } from './support/cli.js';
import { ROOT } from './support/folders.js';
import { eventually, McpCaller, request, signIn, startDouble, startStack } from './support/index.js';
import { metricOf } from './support/trips.js';
import { startUpstream } from './support/upstream.js';

const FAILURES = 2;
const CAP = 2;
const TEAMS = { alice: 'team-red', bob: 'team-red', carol: 'team-blue' };
const BREAKS = { breaker_failures: FAILURES, breaker_seconds: 1 };
const STAYS_OPEN = { breaker_failures: FAILURES, breaker_seconds: 3600 };
const agree = () => ({ json: { ok: true } });
const HTML = { 'content-type': 'text/html' };

/** Each kind of backend, with one tool that reads. `fault(response)` answers in its place. */
const KINDS = {
  async api() {
    const server = { tool: 'search_notes' };
    const serve = (request, response) => (server.fault ? void server.fault(response) : agree());
    let double = await startDouble(serve);
    server.settings = apiAt(double.url);
    server.stop = () => double.close();
    server.start = async () => (double = await startDouble(serve, { port: double.port }));
    return server;
  },
  async mcp() {
    const server = await startUpstream({ tools: [{ name: 'look' }] });
    server.intercept = (request, response) => server.fault && (server.fault(response), true);
    return Object.assign(server, { tool: 'look', settings: { mcp: server.url, auth: 'none', tools: { '*': { risk: 'read' } } } });
  },
};

const FAULTS = {
  dead: { code: 'BACKEND_UNAVAILABLE', begin: (server) => server.stop(), end: (server) => server.start() },
  slow: { code: 'BACKEND_TIMEOUT', limits: { seconds: 1 }, fault: () => {} },
  garbled: { code: 'BACKEND_RESPONSE_INVALID', fault: (response) => response.writeHead(200, HTML).end('<p>') },
};

function apiAt(url, settings) {
  return { openapi: join(ROOT, 'tests/e2e/fixtures/notes.openapi.yaml'), url, auth: 'none', ...settings };
}

const troubles = [];
for (const [kind, start] of Object.entries(KINDS)) {
  for (const [how, fault] of Object.entries(FAULTS)) {
    troubles.push({ name: `${how}_${kind}`, server: await start(), ...fault });
  }
}
const [healthy, shared] = [await startDouble(agree), await startDouble(agree)];
const quiet = await startUpstream({ tools: [{ name: 'look' }], eras: ['modern'] });
const backends = {
  ...Object.fromEntries(
    troubles.map(({ name, server, limits }) => [name, { ...server.settings, limits: { ...BREAKS, ...limits } }]),
  ),
  quiet: { mcp: quiet.url, auth: 'none', tools: { '*': { risk: 'read' } }, limits: STAYS_OPEN },
  healthy: apiAt(healthy.url),
  capped: apiAt(shared.url, { limits: { concurrent_calls: CAP } }),
  picky: apiAt(shared.url, { limits: STAYS_OPEN }),
  hosted: apiAt(`http://{org}.localhost:${shared.port}`, {
    hosts: ['*.localhost'],
    bind: { host: { org: 'claims.org_id' } },
    limits: STAYS_OPEN,
  }),
  profiled: apiAt(shared.url, {
    profile: { path: '/me' },
    bind: { header: { 'X-User': 'subject', 'X-Id': 'profile.id' } },
    limits: STAYS_OPEN,
  }),
};
for (const [name, backend] of Object.entries(backends)) backend.prefix = `${name}_`;
const stack = await startStack({ overlay: exposing(backends, { rate_limits: [], watching: { loop_calls: 0 } }), keepsDefaults: true });
const [alice, bob, carol] = await Promise.all(
  Object.entries(TEAMS).map(([login, organization]) => signIn(stack, login, { organization })),
);

const metric = (name, backend, more = '') =>
  metricOf(stack, 'gateway', `tenantgate_backend_${name}{backend="${backend}"${more}}`);
const circuits = (backend, scope) => metric('circuits_open', backend, `,scope="${scope}"`);
const refusals = (backend, reason) => metric('calls_refused_total', backend, `,reason="${reason}"`);
const works = async ({ mcp }, ...call) => !(await mcp.call(...call)).isError;

async function legacyClientOf({ tokens }) {
  const mcp = new McpCaller(stack.mcpUrl, { token: tokens.access_token, revision: '2025-11-25' });
  await mcp.initialize();
  return mcp;
}

function assertRefusal(error, code) {
  assert.deepEqual([error.code, error.retryable], [code, true], error.message);
  assert.match(error.message, /nothing was done/);
  assert.ok(error.retry_after_seconds >= 1);
}

test('backends of either kind that are dead, slow or garbled fail alone, and recover', async () => {
  const each = (step) => Promise.all(troubles.map((one) => step(one, `${one.name}_${one.server.tool}`)));
  const listed = await carol.mcp.tools();
  await each((_, tool) => eventually(() => works(carol, tool), { what: tool }));

  await each(async ({ name, server, fault, begin, code }, tool) => {
    server.fault = fault;
    await begin?.(server);
    const errors = await Promise.all([alice, bob].map(({ mcp }) => mcp.error(tool)));
    assert.deepEqual(errors.map((error) => error.code), [code, code], name);
    assert.equal(await circuits(name, 'everyone'), 1, name);
    // On a busy machine a probe may be due already.
    await eventually(async () => {
      const burst = await Promise.all([1, 2].map(() => carol.mcp.error(tool)));
      const refusal = burst.find(({ message }) => message.includes('keeps failing'));
      if (refusal) assertRefusal(refusal, 'BACKEND_UNAVAILABLE');
      return refusal;
    });
    assert.ok((await refusals(name, 'circuit_open')) > 0, name);
  });
  assert.ok(await works(alice, 'healthy_search_notes'));
  assert.deepEqual(await carol.mcp.tools(), listed);
  assert.equal(await circuits('healthy', 'everyone'), 0);

  await each(async ({ name, server, end }, tool) => {
    server.fault = undefined;
    await end?.(server);
    await eventually(() => works(carol, tool), { what: tool });
    assert.equal(await circuits(name, 'everyone'), 0, name);
  });
});

test('a full backend refuses before an approval is spent, and one user cannot fill it', async () => {
  const erase = ['capped_delete_note', { id: 'n1' }];
  const { approval_url: link } = await carol.mcp.error(...erase);
  await carol.browser.submit((await carol.browser.open(link)).form('decision'), { decision: 'allow' });

  let release;
  const released = new Promise((resolve) => (release = resolve));
  shared.handler = () => released.then(agree);
  shared.requests.length = 0;
  const held = [];
  async function hold(user) {
    held.push(works(user, 'capped_search_notes'));
    await eventually(() => shared.requests.length === held.length);
  }
  await hold(alice);
  assertRefusal(await alice.mcp.error('capped_search_notes'), 'BACKEND_BUSY');
  await hold(bob);
  assertRefusal(await carol.mcp.error(...erase), 'BACKEND_BUSY');
  assert.deepEqual([await metric('calls', 'capped'), await metric('calls_max', 'capped')], [CAP, CAP]);
  assert.deepEqual([await refusals('capped', 'share'), await refusals('capped', 'full')], [1, 1]);
  assert.equal(await metric('calls_max', 'healthy'), Math.floor(((192 - CAP) * 7) / 8));
  assert.ok(await works(alice, 'healthy_search_notes'));

  release();
  assert.deepEqual(await Promise.all(held), [true, true]);
  assert.ok(await works(carol, ...erase));
  assert.equal(await metric('calls', 'capped'), 0);
});

test('faults that one user provokes shut a backend for that user alone', async () => {
  shared.handler = ({ path }) => (path.startsWith('/notes/') ? { status: Number(path.slice(7)) } : agree());
  const provoke = (status) => alice.mcp.error('picky_notes_get', { id: String(status) });
  for (const status of [503, 500, 503, 404, 500, 500]) await provoke(status);
  assert.ok(await works(alice, 'picky_search_notes'));

  for (const status of [502, 504]) await provoke(status);
  assertRefusal(await alice.mcp.error('picky_search_notes'), 'BACKEND_UNAVAILABLE');
  assert.deepEqual([await circuits('picky', 'one_user'), await circuits('picky', 'everyone')], [1, 0]);
  assert.ok(await works(bob, 'picky_search_notes'));
});

test("one tenant's dead host does not cut off another's", async () => {
  shared.handler = agree;
  assert.ok(await works(alice, 'hosted_search_notes'));
  const { host } = shared.requests.at(-1).headers;
  shared.handler = ({ headers }) => (headers.host === host ? { status: 502 } : agree());
  for (const { mcp } of [alice, bob]) await mcp.error('hosted_search_notes');
  assert.ok(await works(carol, 'hosted_search_notes'));
  assertRefusal(await bob.mcp.error('hosted_search_notes'), 'BACKEND_UNAVAILABLE');
  assert.equal(await circuits('hosted', 'everyone'), 1);
});

test('profiles are fetched behind the breaker too', async () => {
  shared.handler = () => ({ json: { id: 1 } });
  assert.ok(await works(carol, 'profiled_search_notes'));
  shared.handler = () => ({ status: 503 });
  for (const { mcp } of [alice, bob]) await mcp.error('profiled_search_notes');
  shared.requests.length = 0;
  assertRefusal(await bob.mcp.error('profiled_search_notes'), 'TEMPORARILY_UNAVAILABLE');
  assertRefusal(await carol.mcp.error('profiled_search_notes'), 'BACKEND_UNAVAILABLE');
  assert.deepEqual(shared.requests, []);
});

test('a request that never reaches a backend does not vouch for it', async () => {
  const mcp = await legacyClientOf(carol);
  assert.ok(await works({ mcp }, 'quiet_look'));
  await quiet.stop();
  await alice.mcp.error('quiet_look');
  // The gateway remembers that this server is modern, and so has nothing to tell it.
  await mcp.result('logging/setLevel', { level: 'error' });
  await bob.mcp.error('quiet_look');
  assert.equal(await circuits('quiet', 'everyone'), 1);
});

test("a client's stream leaves backends fewer places", async (t) => {
  const abort = new AbortController();
  t.after(() => abort.abort());
  const before = await metric('calls_max', 'healthy');
  async function open() {
    const { token, sessionId } = await legacyClientOf(alice);
    const headers = { authorization: `Bearer ${token}`, accept: 'text/event-stream', 'mcp-session-id': sessionId };
    return fetch(stack.mcpUrl, { headers, signal: abort.signal });
  }
  for (const { status } of await Promise.all([1, 2, 3, 4].map(open))) assert.equal(status, 200);
  assert.deepEqual([before, await metric('calls_max', 'healthy')], [168, 164]);
});

test('a call that waits at a link leaves backends fewer places', async () => {
  await eventually(async () => (await metric('calls_max', 'healthy')) === 168);
  const mcp = new McpCaller(stack.mcpUrl, { token: bob.tokens.access_token, capabilities: { elicitation: { url: {} } } });
  const call = { name: 'healthy_delete_note', arguments: { id: 'n2' } };
  const { inputRequests, requestState } = await mcp.result('tools/call', call);
  const waiting = mcp.result('tools/call', { ...call, requestState, inputResponses: { link: { action: 'accept' } } });
  await eventually(async () => (await metric('calls_max', 'healthy')) === 167);
  const page = await bob.browser.open(inputRequests.link.params.url);
  await bob.browser.submit(page.form('decision'), { decision: 'deny' });
  await waiting;
  assert.equal(await metric('calls_max', 'healthy'), 168);
});

/** Restarts the services that have a public listener, with 15 threads to admit and 1 to refuse. */
let shrunk;
function shrink() {
  stack.setEnv({ THREADS_PUBLIC: '16', MESSAGE_MEMORY_MIB: '1' });
  return (shrunk ??= stack.restart('gateway', 'user-verifier', 'report-api'));
}

function assertShed({ status, headers, json }) {
  assert.deepEqual([status, headers['retry-after'], json.error.code], [503, '1', -32603]);
  assert.match(json.error.message, /nothing was done/);
}

const direct = ({ tokens }) =>
  new McpCaller(`${stack.address('gateway', 'public')}/mcp`, { token: tokens.access_token });
const send = (user, name, args = {}) => direct(user).send('tools/call', { name, arguments: args });

test('every public listener refuses with a 503 when its threads are held', async () => {
  await shrink();
  const paths = { gateway: '/mcp', 'user-verifier': '/', 'report-api': '/api/reports' };
  for (const [service, path] of Object.entries(paths)) {
    const url = stack.address(service, 'public');
    const ask = () => request(url, { path, headers: { connection: 'close' } });
    assert.ok((await ask()).status < 500);
    // A connection that says nothing is cut after 5 s, which a busy machine may need.
    const refusal = await eventually(async () => {
      const held = () => metricOf(stack, service, 'tenantgate_http_threads_held{listener="public"}');
      await eventually(async () => (await held()) === 0);
      const silent = Array.from({ length: 15 }, () => connect(new URL(url).port, '127.0.0.1').on('error', () => {}));
      await Promise.all(silent.map((socket) => once(socket, 'connect')));
      await eventually(async () => (await held()) === 15);
      const reply = await ask();
      assert.equal((await request(`${stack.address(service, 'ops')}/readyz`)).status, 200);
      for (const socket of silent) socket.destroy();
      return reply.status === 503 && reply;
    });
    assert.equal(refusal.headers['retry-after'], '1', service);
    if (service === 'gateway') assertShed(refusal);
    assert.ok((await metricOf(stack, service, 'tenantgate_http_requests_refused_total{listener="public"}')) > 0);
    await eventually(async () => (await ask()).status < 500);
  }
});

test('calls past what the replica can hold get a 503, and other backends go on', async () => {
  await shrink();
  const dave = await signIn(stack, 'dave');
  let release;
  const released = new Promise((resolve) => (release = resolve));
  [healthy.handler, shared.handler] = [() => released.then(agree), agree];
  healthy.requests.length = 0;
  const held = [];
  for (const [user, count] of [[alice, 5], [bob, 3], [carol, 1], [dave, 1]]) {
    for (let i = 0; i < count; i++) held.push(works(user, 'healthy_search_notes'));
    await eventually(() => healthy.requests.length === held.length);
    if (user === alice) assertRefusal(await alice.mcp.error('healthy_search_notes'), 'BACKEND_BUSY');
  }
  const refusal = await send(dave, 'healthy_create_note', { title: 'Late', color: 'red' });
  assertShed(refusal);
  assert.equal(refusal.json.id, 1);
  assert.deepEqual([healthy.requests.length, await refusals('healthy', 'overload')], [10, 1]);
  assert.ok(await works(dave, 'capped_search_notes'));

  release();
  assert.ok((await Promise.all(held)).every(Boolean));
  assert.ok(await works(dave, 'healthy_create_note', { title: 'Late', color: 'red' }));
});

test('large messages are held back or refused while others have the memory', async () => {
  await shrink();
  const gauge = (name) => metricOf(stack, 'gateway', `tenantgate_message_memory_${name}`);
  const large = { text: 'word '.repeat(40_000) };
  const hasty = troubles.filter(({ name }) => name.startsWith('slow_'));
  const callHasty = () => Promise.all(hasty.map(({ name, server }) => send(carol, `${name}_${server.tool}`)));
  hasty[0].server.fault = (response) => response.writeHead(200).end(JSON.stringify(large));
  hasty[1].server.tools[0].run = () => large.text;
  await eventually(async () => (await callHasty()).every(({ json }) => json.result && !json.result.isError));
  assert.equal((await send(bob, 'healthy_search_notes', large)).status, 200);

  // One reply takes the pool and the only lane, and then stalls.
  let stalled;
  shared.handler = (_, response) => void (stalled = response).writeHead(200).write(JSON.stringify(large));
  const first = works(alice, 'capped_search_notes');
  await eventually(async () => (await gauge('bytes')) > 8 * 2 ** 20);
  healthy.handler = ({ method }) => (method === 'POST' ? { json: large } : agree());
  const write = works(bob, 'healthy_create_note', { title: 'Long', color: 'red' });
  await eventually(async () => (await gauge('waits')) === 1);

  assert.ok(await works(carol, 'healthy_search_notes'));
  assertShed(await send(bob, 'healthy_search_notes', large));
  // The MCP server's call has become a stream by then, so its refusal comes inside a 200.
  const [fromApi] = await eventually(async () => {
    const replies = await callHasty();
    return replies.every(({ json }) => /too much under way/.test(json.error?.message)) && replies;
  });
  assertShed(fromApi);
  stalled.end();
  assert.deepEqual([await first, await write], [true, true]);
  await eventually(async () => (await gauge('bytes')) === 0);
});

test('a timeout that no call could reach is refused', async (t) => {
  const project = new Project(t, { 'api.yaml': openapi({ '/a': { get: { operationId: 'a' } } }) });
  project.write({ 'tenantgate.yaml': configWith({ limits: { seconds: 45 } }) });
  await project.lock();
  project.write({ 'tenantgate.yaml': configWith({ limits: { seconds: 46 } }) });
  assert.match((await project.tryLock()).stderr, /tenantgate.yaml:\d+: .*limits.call_seconds, which is 45/);
});
