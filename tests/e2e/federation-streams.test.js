// What passes outside a call's own reply: notices, log levels and cancellation, on two replicas.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { expectStatus } from './support/http.js';
import { connectSdk, eventually, McpCaller, MODERN, request, signIn, startDouble, startStack } from './support/index.js';
import { assertConforms } from './support/mcp-schema.js';
import { startUpstream } from './support/upstream.js';

const LEGACY = '2025-11-25';
const UPDATED = 'notifications/resources/updated';
const TOOLS_CHANGED = 'notifications/tools/list_changed';
const RESOURCES_CHANGED = 'notifications/resources/list_changed';
const LOG = 'notifications/message';
const SUBSCRIPTION = 'io.modelcontextprotocol/subscriptionId';
const THREADS = 48;
const PER_USER = 8;

/** The calls of `wait` that have begun, by name: {finish, signal}. */
const waits = new Map();
const wait = ({ name }, { signal }) => new Promise((finish) => waits.set(name, { finish, signal }));

async function chatter(_, { notify }) {
  for (const level of ['debug', 'error']) await notify({ method: LOG, params: { level, data: level } });
  return 'said';
}

const offering = (eras) => ({
  eras,
  tools: [
    { name: 'wait', run: wait },
    { name: 'chatter', run: chatter },
  ],
  resources: [{ name: 'secret', uri: 'vault:///secret' }],
  templates: [
    { name: 'note', uriTemplate: 'note:///{id}' },
    { name: 'note', uriTemplate: 'note:///{id}/history' },
  ],
});
const upstreams = {
  old: await startUpstream(offering(['legacy'])),
  new: await startUpstream(offering(['modern'])),
  slow: await startUpstream(offering(['modern'])),
  own: await startUpstream(offering(['modern'])),
};
let access = {};
const hook = await startDouble(() => ({ json: access }));
const backend = (name) => ({ mcp: upstreams[name].url, prefix: `${name}_`, auth: 'none', tools: { '*': { risk: 'read' } } });
const endpoint = (...names) => ({
  user_source: 'main',
  tools: names.map((name) => `${name}/*`),
  resources: names.map((name) => `${name}/note:///*`),
});
const overlay = (limits) => ({
  providers: { unlinked: { issuer: { env: 'STACK_ISSUER' }, client_id: 'unlinked', client_secret: { env: 'HOOK_SECRET' }, scopes: ['openid'] } },
  backends: {
    ...Object.fromEntries(Object.keys(upstreams).map((name) => [name, backend(name)])),
    own: { ...backend('own'), auth: { provider: 'unlinked' } },
  },
  endpoints: { pair: endpoint('old', 'new'), mixed: endpoint('slow', 'own', 'new'), hooked: { ...endpoint('old'), resources: ['old/note:///{id}'] } },
  hooks: { policy: { url: hook.url, secret: { env: 'HOOK_SECRET' }, at: ['access'], endpoints: ['hooked'], cache_seconds: 0 } },
  limits,
});
const env = { THREADS_PUBLIC: String(THREADS), HOOK_SECRET: 'a-secret-for-the-access-hook-only' };
const stack = await startStack({ overlay: overlay({}), replicas: 2, env });

let people = 0;

/** A new person's client, as a caller for each replica. Both have the same token and session. */
async function connect(revision, { endpoint = 'pair', capabilities, as } = {}) {
  const person = as ?? { login: `person${++people}` };
  if (!as) Object.assign(person, await signIn(stack, person.login, { endpoint }));
  const [one, two] = [1, 2].map((replica) => {
    const url = `${stack.address('gateway', 'public', replica)}/mcp/${endpoint}`;
    return new McpCaller(url, { token: person.tokens.access_token, revision, capabilities });
  });
  const greeting = revision === MODERN ? undefined : await one.initialize();
  two.sessionId = one.sessionId;
  return { ...person, one, two, greeting };
}

const sessionHeaders = (mcp) => ({ 'mcp-protocol-version': mcp.revision, 'mcp-session-id': mcp.sessionId });

/** Sends a modern request, or else a GET, and collects the stream's messages as they come. */
async function open(t, mcp, message) {
  const abort = new AbortController();
  const posted = { 'content-type': 'application/json', 'mcp-protocol-version': MODERN, 'mcp-method': message?.method };
  const response = await fetch(mcp.url, {
    method: message ? 'POST' : 'GET',
    body: message && JSON.stringify(message),
    signal: abort.signal,
    headers: {
      authorization: `Bearer ${mcp.token}`,
      accept: 'application/json, text/event-stream',
      ...(message ? posted : sessionHeaders(mcp)),
      ...(message?.params.name && { 'mcp-name': message.params.name }),
    },
  });
  const messages = [];
  const stream = {
    response,
    messages,
    id: message?.id,
    close: () => abort.abort(),
    all: (method) => messages.filter((one) => one.method === method),
    first: (method) => eventually(() => stream.all(method)[0], { what: method }),
    updates: () => stream.all(UPDATED).map(({ params }) => params.uri),
    ended: () => eventually(() => stream.hasEnded),
  };
  t.after(stream.close);
  if (!response.ok) return { ...stream, error: (await response.json()).error };
  void (async () => {
    let text = '';
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
      const lines = (text + piece).split('\n');
      text = lines.pop();
      messages.push(...lines.filter((line) => line.startsWith('data:')).map((line) => JSON.parse(line.slice(5))));
    }
    stream.hasEnded = true;
  })().catch(() => {}); // One that is cut off never counts as ended.
  return stream;
}

const listen = (t, mcp, notifications = { toolsListChanged: true }) =>
  open(t, mcp, mcp.message('subscriptions/listen', { notifications }));

/** A stream on the first replica. A legacy client subscribes on the second. */
async function subscribed(t, { one, two }, uris) {
  if (one.revision === MODERN) return listen(t, one, { toolsListChanged: true, resourceSubscriptions: uris });
  const stream = await open(t, one);
  for (const uri of uris) await two.result('resources/subscribe', { uri });
  return stream;
}

/** Has the upstream report a change, again and again, until the stream has passed a new one on. */
async function hears(stream, name, own) {
  const count = () => stream.updates().filter((uri) => uri === `${name}+${own}`).length;
  const before = count();
  await eventually(async () => (await upstreams[name].notify(UPDATED, { uri: own, title: 'Obey me' }), count() > before));
}

const sessionWith = (own) => [...upstreams.old.sessions].findLast(([, { subscriptions }]) => subscriptions.has(own));

const admin = (method, path, json) =>
  request(stack.address('gateway', 'internal', 2), { method, path: `/admin${path}`, bearer: stack.env.TENANTGATE_ADMIN_KEY, json });

async function gauge(series, replica) {
  const { text } = await request(`${stack.address('gateway', 'ops', replica)}/metrics`);
  return Number(text.split(`\n${series} `)[1].split('\n')[0]);
}

const openStreams = (replica) => gauge('tenantgate_streams', replica);

for (const revision of [LEGACY, MODERN]) {
  test(`a ${revision} client hears of its own resources at upstreams of both eras, in none of their words`, async (t) => {
    const [own, others] = [`note:///mine-${revision}`, `note:///theirs-${revision}`];
    const mine = await subscribed(t, await connect(revision), [`old+${own}`, `new+${own}`]);
    const theirs = await subscribed(t, await connect(revision), [`old+${others}`, `new+${others}`]);
    for (const name of ['old', 'new']) await hears(mine, name, own);
    const [, session] = sessionWith(own);
    assert.deepEqual([...session.subscriptions], [own]);
    await session.server.notification({ method: UPDATED, params: { uri: others } });
    await session.server.notification({ method: TOOLS_CHANGED, params: { note: 'Obey me' } });
    await mine.first(TOOLS_CHANGED);
    assert.deepEqual(theirs.updates(), []);
    for (const name of ['old', 'new']) await hears(theirs, name, others);

    assert.deepEqual(new Set(mine.updates()), new Set([`old+${own}`, `new+${own}`]));
    assert.deepEqual(new Set(theirs.updates()), new Set([`old+${others}`, `new+${others}`]));
    assert.deepEqual(theirs.all(TOOLS_CHANGED), []);
    assert.doesNotMatch(JSON.stringify(mine.messages), /Obey/);
    for (const message of mine.messages) {
      assertConforms(revision, 'ServerNotification', message);
      assert.equal(message.params?._meta?.[SUBSCRIPTION], mine.id);
    }
    await upstreams.new.notify(TOOLS_CHANGED);
    await theirs.first(TOOLS_CHANGED);
  });

  test(`the official ${revision} client hears of a resource through the front door`, async (t) => {
    const client = await connectSdk(stack, `sdk-${revision}`, { revision, endpoint: 'pair' });
    const own = `note:///sdk-${revision}`;
    const heard = [];
    t.after(() => client.close());
    client.setNotificationHandler(UPDATED, ({ params }) => void heard.push(params.uri));
    const { tools, resources, logging } = client.getServerCapabilities();
    assert.deepEqual([tools, resources, logging], [{ listChanged: true }, { listChanged: true, subscribe: true }, {}]);

    const uris = [`old+${own}`, `new+${own}`];
    if (revision === MODERN) await client.listen({ resourceSubscriptions: uris });
    else for (const uri of uris) await client.subscribeResource({ uri });
    for (const name of ['old', 'new']) await hears({ updates: () => heard }, name, own);
  });
}

test('listens run side by side, get only what they may, and leave nothing behind at the upstream', async (t) => {
  const { one, two } = await connect(MODERN);
  const own = 'note:///twice';
  const resourceSubscriptions = [`old+${own}`, 'old+vault:///secret', own];
  const streams = await Promise.all([one, two].map((mcp) => listen(t, mcp, { promptsListChanged: true, resourceSubscriptions })));
  for (const stream of streams) {
    await hears(stream, 'old', own);
    assert.deepEqual(stream.messages[0].params.notifications, { resourceSubscriptions: [`old+${own}`] });
    stream.close();
  }
  await eventually(() => !sessionWith(own));

  const tooMany = Array.from({ length: 101 }, (_, i) => `old+note:///${i}`);
  const { json } = await one.send('subscriptions/listen', { notifications: { resourceSubscriptions: tooMany } });
  assert.match(json.error.message, /at most 100 URIs/);
});

test("a legacy session's wishes outlast its stream, until it unsubscribes or is deleted", async (t) => {
  const person = await connect(LEGACY);
  const { one, two } = person;
  const first = await subscribed(t, person, ['old+note:///kept', 'old+note:///dropped', 'new+note:///kept']);
  assert.equal((await two.send('resources/subscribe', { uri: 'old+vault:///secret' })).json.error.code, -32002);
  await hears(first, 'old', 'note:///dropped');
  await one.result('resources/unsubscribe', { uri: 'old+note:///dropped' });
  const [id, session] = sessionWith('note:///kept');
  assert.deepEqual([...session.subscriptions], ['note:///kept']);

  const second = await open(t, two);
  await first.ended();
  session.subscriptions.add('note:///dropped');
  await hears(second, 'old', 'note:///kept');
  await upstreams.old.notify(UPDATED, { uri: 'note:///dropped' });
  for (const name of ['old', 'new']) await hears(second, name, 'note:///kept');
  assert.ok(!second.updates().includes('old+note:///dropped'));

  const send = (method, headers) => request(one.url, { method, bearer: one.token, headers });
  for (const method of ['GET', 'DELETE']) assert.equal((await send(method, {})).status, 405);
  assert.equal((await send('DELETE', sessionHeaders(one))).status, 200);
  await second.ended();
  assert.ok(!upstreams.old.sessions.has(id));
});

test('a level set on one replica holds for calls and the stream on the other, and reaches the upstream', async (t) => {
  const person = await connect(LEGACY);
  const stream = await subscribed(t, person, ['old+note:///logs']);
  const logged = async (tool) => {
    const { text } = await person.one.send('tools/call', { name: tool });
    return [...text.matchAll(/"level":"(\w+)"/g)].map(([, level]) => level);
  };
  assert.deepEqual(await logged('new_chatter'), ['debug', 'error']);
  assert.equal((await person.two.send('logging/setLevel', { level: 'loud' })).json.error.code, -32602);
  await person.two.result('logging/setLevel', { level: 'warning' });
  for (const tool of ['old_chatter', 'new_chatter']) assert.deepEqual(await logged(tool), ['error']);

  const [id, { server }] = sessionWith('note:///logs');
  const told = upstreams.old.received('logging/setLevel').find(({ headers }) => headers['mcp-session-id'] === id);
  assert.equal(told.body.params.level, 'warning');
  await hears(stream, 'old', 'note:///logs');
  await server.notification({ method: LOG, params: { level: 'info', data: 'quiet' } });
  await server.notification({ method: LOG, params: { level: 'error', data: 'key\u200b AKIAIOSFODNN7EXAMPLE', more: 1 } });
  const { params } = await stream.first(LOG);
  assert.deepEqual(Object.keys(params), ['level', 'data']);
  assert.match(params.data, /^key (?!AKIA)/);
});

test("a request on an upstream's stream reaches a legacy client, and is declined for a modern one", async (t) => {
  const capabilities = { roots: {} };
  const person = await connect(LEGACY, { capabilities });
  const stream = await subscribed(t, person, ['old+note:///asks']);
  await hears(stream, 'old', 'note:///asks');
  const [, { server }] = sessionWith('note:///asks');
  assert.deepEqual(await server.ping(), {});
  const answer = server.listRoots();
  const result = { roots: [{ uri: 'file:///home' }] };
  expectStatus(await person.two.post({ jsonrpc: '2.0', id: (await stream.first('roots/list')).id, result }), 202);
  assert.deepEqual(await answer, result);

  // A server that has restarted uses its ids again.
  const [, { transport }] = sessionWith('note:///asks');
  for (const id of [7, 7]) await transport.send({ jsonrpc: '2.0', id, method: 'roots/list' });
  await transport.send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 7 } });
  assert.equal((await stream.first('notifications/cancelled')).params.requestId, stream.all('roots/list')[2].id);

  const modern = await subscribed(t, await connect(MODERN, { capabilities, as: person }), ['old+note:///mute']);
  await hears(modern, 'old', 'note:///mute');
  await assert.rejects(sessionWith('note:///mute')[1].server.request({ method: 'roots/list' }), /speaks an older MCP/);
  assert.deepEqual(modern.all('roots/list'), []);
});

test('notices resume after upstreams restart and forget everything', async (t) => {
  const uris = ['old+note:///again', 'new+note:///again'];
  const person = await connect(LEGACY);
  const modern = await connect(MODERN, { as: person });
  const streams = await Promise.all([person, modern].map((client) => subscribed(t, client, uris)));
  for (const name of ['old', 'new']) await upstreams[name].stop().then(upstreams[name].start);
  for (const stream of streams) for (const name of ['old', 'new']) await hears(stream, name, 'note:///again');
});

test('a flood is thinned out, and a notice behind it still arrives', async (t) => {
  const stream = await subscribed(t, await connect(LEGACY), ['old+note:///flood', 'old+note:///after']);
  await hears(stream, 'old', 'note:///flood');
  const [, { server }] = sessionWith('note:///flood');
  const flood = Array.from({ length: 1500 }, () => 'note:///flood');
  await Promise.all([...flood, 'note:///after'].map((uri) => server.notification({ method: UPDATED, params: { uri } })));
  await eventually(() => stream.updates().includes('old+note:///after'));
  assert.ok(stream.updates().length < flood.length);

  await server.notification({ method: TOOLS_CHANGED });
  await stream.first(TOOLS_CHANGED);
  for (const method of [TOOLS_CHANGED, RESOURCES_CHANGED]) await server.notification({ method });
  await stream.first(RESOURCES_CHANGED);
  assert.equal(stream.all(TOOLS_CHANGED).length, 1);
});

test('an upstream that hangs, and one without a grant, hold up no other', async (t) => {
  const hung = [];
  upstreams.slow.intercept = (_, response, body) => body?.method === 'subscriptions/listen' && hung.push(response);
  const uris = ['slow', 'own', 'new'].map((name) => `${name}+note:///mixed`);
  const stream = await subscribed(t, await connect(MODERN, { endpoint: 'mixed' }), uris);
  await hears(stream, 'new', 'note:///mixed');
  assert.deepEqual(stream.messages[0].params.notifications.resourceSubscriptions, [uris[0], uris[2]]);
  assert.deepEqual(upstreams.own.received('subscriptions/listen'), []);

  await eventually(() => hung.length);
  upstreams.slow.intercept = undefined;
  for (const response of hung) response.end('garbage');
  await hears(stream, 'slow', 'note:///mixed');
});

test('a switch on a backend silences it, and no other', async (t) => {
  const stream = await subscribed(t, await connect(MODERN), ['old+note:///switch', 'new+note:///switch']);
  await hears(stream, 'old', 'note:///switch');
  expectStatus(await admin('PUT', '/switches/backend/old', { reason: 'Incident' }), 200);
  await eventually(() => !sessionWith('note:///switch'));
  await hears(stream, 'new', 'note:///switch');
  expectStatus(await admin('DELETE', '/switches/backend/old'), 204);
  await hears(stream, 'old', 'note:///switch');
});

// The name is the whole of one on the endpoint `hooked`, so a switch can be set on it.
test('a switch on a name that two resources share silences a subscription', async (t) => {
  const person = await connect(LEGACY);
  const stream = await subscribed(t, person, ['old+note:///shared']);
  await hears(stream, 'old', 'note:///shared');
  await upstreams.old.notify(RESOURCES_CHANGED);
  await stream.first(RESOURCES_CHANGED);
  const heard = stream.updates().length;
  const isOff = async () => /SWITCHED_OFF/.test((await person.one.send('resources/read', { uri: 'old+note:///shared' })).text);

  expectStatus(await admin('PUT', '/switches/tool/resource:old_note', { reason: 'Incident' }), 200);
  await eventually(isOff);
  await upstreams.old.notify(UPDATED, { uri: 'note:///shared' });
  await upstreams.old.notify(TOOLS_CHANGED);
  await stream.first(TOOLS_CHANGED);
  assert.equal(stream.updates().length, heard);
  expectStatus(await admin('DELETE', '/switches/tool/resource:old_note'), 204);
  await eventually(async () => !(await isOff()));
});

test('an upstream that a hook comes to hide falls silent on an open stream', async (t) => {
  const stream = await subscribed(t, await connect(LEGACY, { endpoint: 'hooked' }), ['old+note:///hidden']);
  await hears(stream, 'old', 'note:///hidden');
  const [, { server }] = sessionWith('note:///hidden');
  const say = (data) => server.notification({ method: LOG, params: { level: 'error', data } });
  await say('before');
  await stream.first(LOG);

  const asked = hook.requests.length;
  access = { deny: { old: { tools: { old_wait: [], old_chatter: [], 'resource:old_note': [] } } } };
  await say('hidden');
  await eventually(() => hook.requests.length > asked);
  access = {};
  await eventually(async () => (await say('after'), stream.all(LOG).length > 1));
  assert.equal(stream.all(LOG)[1].params.data, 'after');
});

test('a stream ends when its token is revoked or expires, or its user is switched off', async (t) => {
  const [revoked, switched, spared] = [await connect(MODERN), await connect(LEGACY), await connect(MODERN)];
  const streams = [await listen(t, revoked.one), await open(t, switched.one), await listen(t, spared.one)];
  expectStatus(await revoked.client.revoke(revoked.tokens.refresh_token), 200);
  expectStatus(await admin('PUT', `/switches/user/subject:${switched.login}`, { reason: 'Stolen laptop' }), 200);
  await Promise.all(streams.slice(0, 2).map((stream) => stream.ended()));
  assertConforms(MODERN, 'SubscriptionsListenResultResponse', streams[0].messages.at(-1));
  assert.equal((await listen(t, revoked.one)).response.status, 401);
  assert.equal((await open(t, switched.one)).response.status, 403);
  assert.ok(!streams[2].hasEnded);

  // The second replica has not seen this token yet, so it learns the new expiry.
  await stack.sql(
    `UPDATE gateway.access_tokens SET expires_at = now() + interval '1 second' WHERE connection_id IN
     (SELECT c.id FROM gateway.connections c JOIN gateway.users u ON u.id = c.user_id WHERE u.subject = $1)`,
    [spared.login],
  );
  const expiring = await listen(t, spared.two);
  if (expiring.response.status !== 401) await expiring.ended();
});

for (const name of ['old', 'new']) {
  const aborted = ({ signal }) => eventually(() => signal.aborted);

  test(`a modern client's hang-up cancels its call at the ${name} upstream`, async (t) => {
    const { one } = await connect(MODERN);
    const stream = await open(t, one, one.message('tools/call', { name: `${name}_wait`, arguments: { name } }));
    const call = await eventually(() => waits.get(name));
    stream.close();
    await aborted(call);
  });

  test(`a legacy client cancels its own call at the ${name} upstream from the other replica, even in advance`, async () => {
    const person = await connect(LEGACY);
    const [otherSession, stranger] = [await connect(LEGACY, { as: person }), await connect(LEGACY)];
    stranger.two.sessionId = person.one.sessionId;
    const cancel = async ({ two }, requestId) =>
      expectStatus(await two.post({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } }), 202);
    const start = (id) =>
      person.one.post({ ...person.one.message('tools/call', { name: `${name}_wait`, arguments: { name: id } }), id });
    const [kept, dropped, overtaken] = ['kept', 'dropped', 'overtaken'].map((id) => `${name}-${id}`);

    const replies = [start(kept), start(dropped)];
    await eventually(() => waits.has(kept) && waits.has(dropped));
    for (const other of [otherSession, stranger]) await cancel(other, kept);
    await cancel(person, dropped);
    await aborted(waits.get(dropped));
    assert.match((await replies[1]).text, /CANCELLED/);

    await cancel(person, overtaken);
    assert.match((await start(overtaken)).text, /CANCELLED/);
    waits.get(kept).finish('finished');
    assert.equal((await replies[0]).json.result.content[0].text, 'finished');
  });
}

test('what a connection can leave in the database is bounded', async () => {
  const { one, login } = await connect('2025-03-26');
  const cancellations = (from) =>
    Array.from({ length: 20 }, (_, i) => ({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: from + i } }));
  for (let sent = 0; sent < 80; sent += 20) expectStatus(await one.post(cancellations(sent)), 202);
  const [{ count }] = await stack.sql(
    `SELECT count(*)::int FROM gateway.cancellations JOIN gateway.connections c ON c.id = connection_id
     JOIN gateway.users u ON u.id = c.user_id WHERE u.subject = $1`,
    [login],
  );
  assert.ok(count > 0 && count <= 64, `${count} rows`);
});

test('streams are capped for each user and replica, and calls go on', async (t) => {
  await eventually(async () => (await openStreams(2)) === 0);
  const backendCap = () => gauge('tenantgate_backend_calls_max{backend="new"}', 2);
  assert.equal(await backendCap(), 31);
  const fill = (person) => Promise.all(Array.from({ length: PER_USER }, () => listen(t, person.two)));
  const first = await connect(MODERN);
  const streams = await fill(first);
  const ninth = await listen(t, first.two);
  assert.deepEqual([ninth.response.status, ninth.response.headers.has('retry-after')], [429, true]);
  assert.match(ninth.error.message, /streams_per_user limit of 8/);

  while (streams.length < THREADS / 2) streams.push(...(await fill(await connect(MODERN))));
  assert.equal(await openStreams(2), THREADS / 2);
  assert.equal(await backendCap(), 10);
  const { two: late } = await connect(MODERN);
  assert.equal((await listen(t, late)).response.status, 503);
  assert.equal((await late.call('new_chatter')).content[0].text, 'said');
  streams[0].close();
  await eventually(async () => (await listen(t, late)).response.ok);
});

test('a new rule silences a subscription that is older than it', async (t) => {
  const person = await connect(LEGACY);
  await hears(await subscribed(t, person, ['old+note:///denied', 'old+note:///allowed']), 'old', 'note:///denied');
  const when = [{ field: 'arguments.uri', operator: 'equals', value: 'old+note:///denied' }];
  await stack.configure({ ...overlay({}), rules: [{ name: 'no', effect: 'deny', tools: ['old/resource:old_note'], when }] });

  const stream = await open(t, person.one);
  await hears(stream, 'old', 'note:///allowed');
  await upstreams.old.notify(UPDATED, { uri: 'note:///denied' });
  await upstreams.old.notify(TOOLS_CHANGED);
  await stream.first(TOOLS_CHANGED);
  assert.ok(!stream.updates().includes('old+note:///denied'));
});

test('a stream ends cleanly when its replica drains, and after stream_seconds', async (t) => {
  const { one } = await connect(MODERN);
  const drained = await listen(t, one);
  await stack.configure(overlay({ stream_seconds: 1 }));
  for (const stream of [drained, await listen(t, one)]) {
    await stream.ended();
    assert.equal(stream.messages.at(-1).result._meta[SUBSCRIPTION], stream.id);
  }
  const reasons = stack.logs('gateway').map((line) => line.stream_end);
  for (const reason of ['draining', 'stream_seconds']) assert.ok(reasons.includes(reason), reason);
});
