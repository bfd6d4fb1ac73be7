// The gateway's admin API and its commands: switches, tenants' policies, revoking and erasing.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from './support/folders.js';
import { expectStatus } from './support/http.js';
import { eventually, McpCaller, OAuthClient, request, signIn, startStack } from './support/index.js';
import { LEGACY, OUTPUT, RENDER, startRenders, TaskCaller } from './support/renders.js';
import { assertDescribed, GATEWAY_API, operationsOf } from './support/report-openapi.js';

const READ = 'get_current_user';
const RED = '/tenants/team-red';
const ORG = '?endpoint=default';
const CALLBACK = 'https://assistant.example/callback';

const renders = await startRenders();
const tools = ['reports/*', 'renders/*'];
const stack = await startStack({
  replicas: 2,
  overlay: {
    backends: { renders: renders.config() },
    endpoints: {
      default: { tools, tenant: { claim: 'org_id' } },
      finder: { user_source: 'main', tools, tenant: { claim: 'org_id' }, search: true },
      personal: { user_source: 'main', tools, tenant: { claim: 'sub' } },
    },
  },
});
const KEY = stack.env.TENANTGATE_ADMIN_KEY;
const answered = new Set();

/** A request to replica 1, whose reply must be as the OpenAPI file says. */
async function send(method, path, options) {
  const route = `/admin${path}`;
  const reply = await request(stack.address('gateway', 'internal'), { method, path: route, bearer: KEY, ...options });
  assertDescribed(GATEWAY_API, method, route.split('?')[0], reply);
  if (reply.status < 300) answered.add(`${method} ${route.split('?')[0]}`);
  return reply;
}
const get = async (path) => expectStatus(await send('GET', path), 200);
const put = async (path, json, headers) => expectStatus(await send('PUT', path, { json, headers }), 200);
const remove = async (path) => expectStatus(await send('DELETE', path), 204);

async function tenantgate(args, env) {
  const { status, stdout, stderr } = await stack.cli(args, env);
  assert.equal(status, 0, stderr);
  return stdout;
}

/** A new connection, with a caller for each replica. */
async function connect(login, endpoint) {
  const person = await signIn(stack, login, { endpoint });
  const path = endpoint ? `/mcp/${endpoint}` : '/mcp';
  const [here, there] = [1, 2].map(
    (replica) => new McpCaller(stack.address('gateway', 'public', replica) + path, { token: person.mcp.token }),
  );
  const { connections } = await get(`/users/subject:${login}/connections`);
  return { ...person, here, there, ...connections.at(-1) };
}

/** OK, the code of a tool error, or the HTTP status of a refusal. */
async function outcome(mcp, name = READ, args = {}) {
  const { status, json } = await mcp.send('tools/call', { name, arguments: args });
  if (status !== 200) return status;
  return json.error?.message ?? (json.result.isError ? json.result.structuredContent.error.code : 'OK');
}

/** At once on the replica that made the change, and soon on the other. */
async function assertGets(expected, { here, there }, ...call) {
  assert.equal(await outcome(here, ...call), expected);
  await eventually(async () => (await outcome(there, ...call)) === expected);
}

async function assertNoConsent(client, login, why) {
  const { code, page } = await client.authorize(login);
  assert.equal(code, undefined);
  assert.match(page.text, why);
}

const [alice, carol] = await Promise.all([connect('alice'), connect('carol')]);
// Tenants of the same names, under another claim.
const namesake = await connect('team-red', 'personal');
const finder = await connect('alice', 'finder');

test('changes with a wrong key are audited, within a bound', async () => {
  for (let i = 0; i < 40; i++) await send('DELETE', '/users/email:alice@example.com', { bearer: 'wrong' });
  const { events } = await get('/audit?action=admin.refused');
  assert.equal(events.length, 30);
  assert.deepEqual([events[0].outcome, events[0].actor], ['unauthorized', undefined]);
  assert.deepEqual(events[0].detail, { method: 'DELETE', route: '/admin/users/{user}' });
});

test('the route tables and the OpenAPI file list the same operations, and each needs the key', async () => {
  const folder = join(ROOT, 'services/gateway');
  const routes = readdirSync(folder, { recursive: true })
    .filter((file) => file.endsWith('.c'))
    .flatMap((file) => [...readFileSync(join(folder, file), 'utf8').matchAll(/\{"(\w+)", "(\/admin[^"]*)"/g)])
    .map(([, method, route]) => `${method} ${route}`);
  const operations = operationsOf(GATEWAY_API);
  assert.deepEqual(routes.sort(), operations.map(({ method, route }) => `${method} ${route}`).sort());

  for (const { method, route } of operations) {
    const path = route.replace(/\{\w+\}/g, 'x');
    for (const bearer of [undefined, alice.mcp.token, stack.env.TENANTGATE_VERIFIER_TO_GATEWAY_KEY]) {
      assert.equal((await send(method, path.slice('/admin'.length), { bearer })).status, 401, route);
    }
    assert.equal((await request(stack.address('gateway', 'public') + path, { method, bearer: KEY })).status, 404);
  }
  assert.equal((await send('GET', '/openapi.yaml')).text, readFileSync(join(folder, 'admin.openapi.yaml'), 'utf8'));
});

test('each kind of switch stops its target on both replicas, until it is lifted', async () => {
  const start = [RENDER.name, RENDER.arguments];
  for (const [path, code, bystander] of [
    ['user/email:ALICE@example.com', 'SWITCHED_OFF', [carol]],
    [`connection/${alice.id}`, 'CONNECTION_SUSPENDED', [finder]],
    [`tenant/team-red${ORG}`, 'SWITCHED_OFF', [namesake, ...start]],
    [`client/${alice.client_id}`, 'SWITCHED_OFF', [finder]],
    [`tool/${READ}`, 'SWITCHED_OFF', [alice, ...start]],
    ['backend/reports', 'SWITCHED_OFF', [alice, ...start]],
  ]) {
    await assertGets('OK', alice);
    const set = await put(`/switches/${path}`, { reason: 'Incident 12' });
    await assertGets(code, alice);
    await assertGets('OK', ...bystander);
    assert.deepEqual((await get('/switches')).switches, [set]);
    await remove(`/switches/${path}`);
  }
  await assertGets('OK', alice);
  assert.doesNotMatch(alice.here.transcript.join(), /Incident/);
  const { events } = await get(`/audit?connection_id=${alice.id}&outcome=CONNECTION_SUSPENDED`);
  assert.match(JSON.stringify(events[0].detail), /"layer":"controls","action":"suspended"/);
});

test('a switch stops searches, use_tool and consent', async () => {
  const [search, use] = [['search_tools', { query: 'report' }], ['use_tool', { name: READ, arguments: {} }]];
  await assertGets('OK', finder, ...search);
  await assertGets('OK', finder, ...use);
  await put(`/switches/tool/${READ}`, { reason: 'Leaks' });
  await assertGets('SWITCHED_OFF', finder, ...use);
  await remove(`/switches/tool/${READ}`);

  await tenantgate(['users', 'suspend', 'subject:alice', '--reason', 'Stolen laptop'], { TENANTGATE_ACTOR: 'Zoë' });
  await eventually(async () => (await outcome(finder.here, ...search)) === 'SWITCHED_OFF');
  await assertNoConsent(alice.client, 'alice', /suspended for your account/);
  assert.match(await tenantgate(['switches', 'list']), /^user +\S+ +- +Stolen laptop +Zoë/m);
  const [event] = (await get('/audit?action=admin.switch&limit=1')).events;
  assert.deepEqual([event.actor, event.user_id, event.detail.by], ['admin', alice.user_id, 'Zoë']);
  await remove('/switches/user/subject:alice');
  await assertGets('OK', alice);
});

test('a switch ends a wait for a task, which can be fetched once it is lifted', async () => {
  const mcp = new TaskCaller(alice.there.url, alice.mcp.token, LEGACY);
  const task = await mcp.start();
  const waiting = mcp.refusal('tasks/result', task);
  await eventually(() => renders.calls('status'));
  await put('/switches/backend/renders', { reason: 'Outage' });
  assert.equal((await waiting).data.error.code, 'SWITCHED_OFF');
  renders.latest.status = { phase: 'DONE' };
  await remove('/switches/backend/renders');
  await eventually(async () => (await mcp.outcome(task)).structuredContent.frames === OUTPUT.frames);
});

test('a replica that missed more changes than a poll holds reads them all again', async () => {
  const many = `SELECT 'control:tool:' || n, 'tool', n, 'Many' FROM generate_series(1, 1500) n`;
  await stack.sql(`INSERT INTO gateway.switches (key, kind, target, reason)
    ${many} UNION ALL SELECT 'control:tool:${READ}', 'tool', 0, 'Many'`);
  await eventually(async () => (await outcome(alice.there)) === 'SWITCHED_OFF');
  assert.equal((await tenantgate(['switches', 'list', '--kind', 'tool', '--json'])).trim().split('\n').length, 1501);
  await stack.sql('DELETE FROM gateway.switches');
  for (const mcp of [alice.here, alice.there]) await eventually(async () => (await outcome(mcp)) === 'OK');
});

test('a tenant can turn agents off or make them read-only, on every endpoint that has it', async () => {
  const start = [RENDER.name, RENDER.arguments];
  assert.deepEqual(await get(RED + ORG), { tenant: 'team-red', endpoint: 'default', agents: 'on', clients: null });
  await put(RED + ORG, { agents: 'off' });
  await assertGets('TENANT_POLICY', finder);
  await assertGets('OK', carol);
  await assertGets('OK', namesake, ...start);
  await assertNoConsent(alice.client, 'bob', /turned assistants off/);

  await put(`${RED}?endpoint=finder`, { agents: 'read_only' });
  await assertGets('OK', alice);
  renders.requests.length = 0;
  for (const mcp of [alice.here, alice.there]) assert.notEqual(await outcome(mcp, ...start), 'OK');
  assert.equal(renders.calls('start'), 0);
  assert.deepEqual((await get('/tenants')).tenants.map(({ agents }) => agents), ['read_only']);
  const explained = await send('POST', `/connections/${alice.id}/explain`, { json: { tool: RENDER.name } });
  assert.equal(explained.json.tools[0].hidden_by, 'read_only');
  await remove(RED + ORG);
  await assertGets('OK', alice, ...start);
});

test('named clients are known by id or by all of their redirect URIs, never by name', async () => {
  async function registered(...redirect_uris) {
    const client = await OAuthClient.discover(stack, { redirectUri: CALLBACK });
    expectStatus(await client.register({ client_name: 'Assistant', redirect_uris }), 201);
    return client;
  }
  await put(RED + ORG, { clients: [alice.client_id, `redirect_uri:${CALLBACK}`] });
  await assertGets('OK', alice);
  await assertGets('TENANT_POLICY', finder);
  const { access_token: token } = await (await registered(CALLBACK)).tokensFor('bob');
  assert.equal(await outcome(new McpCaller(alice.here.url, { token })), 'OK');
  await assertNoConsent(await registered(CALLBACK, 'https://other.example/callback'), 'bob', /only some assistants/);

  assert.equal((await put(RED + ORG, { agents: 'on' })).clients.length, 2, 'what is not given stays');
  await tenantgate(['tenants', 'set', 'team-red', '--endpoint', 'default', '--any-client']);
  await eventually(async () => (await outcome(finder.here)) === 'OK');
});

test("a tenant's audit holds its own events, without the company's details", async () => {
  const { events } = await get(`${RED}/audit${ORG}&limit=500`);
  const connections = new Set(events.map((event) => event.connection_id));
  assert.deepEqual([alice, finder, carol, namesake].map(({ id }) => connections.has(id)), [true, true, false, false]);
  assert.match(JSON.stringify(await get('/audit?tenant=team-red&endpoint=default&action=admin')), /Incident/);
  assert.doesNotMatch(JSON.stringify(events), /Incident/);
  assert.deepEqual((await get(`${RED}/audit${ORG}&subject=carol`)).events, []);
  assert.ok((await get('/audit/feed')).next_cursor);
});

test('ids may hold any character, and bad input changes nothing', async () => {
  for (const id of ['a/b?c#d %25é"\\\n', '..']) {
    const { tenant } = JSON.parse(await tenantgate(['tenants', 'set', id, '--agents=off', '--endpoint=default', '--json']));
    assert.equal(tenant, id);
  }
  const state = async () => [await get('/tenants'), await get('/switches'), await get('/audit?action=admin&outcome=OK')];
  const before = await state();
  const reason = { json: { reason: 'Why' } };
  for (const [method, path, options, status, why] of [
    ['GET', RED, {}, 400, /default and personal have different tenants/],
    ['GET', `${RED}?endpoint=nope`, {}, 404, /no such endpoint/],
    ['GET', `${RED}/audit${ORG}&tenant=team-blue`, {}, 400, /may have only/],
    ['GET', `/tenants/%00${ORG}`, {}, 400, /UTF-8/],
    ['GET', `/tenants/${'x'.repeat(513)}${ORG}`, {}, 400, /512 bytes/],
    ['GET', '/users?email=', {}, 400, /no value/],
    ['GET', '/users?email=a&email=b', {}, 400, /email/],
    ['GET', '/users?limit=1001', {}, 400, /1 to 1000/],
    ['GET', '/users?cursor=1_x', {}, 400, /next_cursor/],
    ['GET', '/users/alice', {}, 400, /subject:SUBJECT/],
    ['GET', `/users/${randomUUID()}`, {}, 404, /no such user/],
    ['PUT', RED + ORG, { json: {} }, 400, /Give agents/],
    ['PUT', RED + ORG, { json: { agent: 'off' } }, 400, /may have only/],
    ['PUT', RED + ORG, { json: { agents: false } }, 400, /on, read_only or off/],
    ['PUT', RED + ORG, { json: { clients: ['Assistant'] } }, 400, /not a client's id/],
    ['PUT', RED + ORG, { json: { clients: ['tg_ci_\0'] } }, 400, /must be text/],
    ['PUT', RED + ORG, { json: { clients: ['redirect_uri:https://localhost/cb'] } }, 400, /another machine/],
    ['PUT', RED + ORG, { json: { clients: Array(51).fill('tg_ci_a') } }, 400, /at most 50/],
    ['PUT', '/switches/tool/nope', reason, 404, /no such tool/],
    ['PUT', '/switches/backend/nope', reason, 404, /no such backend/],
    ['PUT', '/switches/connection/nope', reason, 404, /no such connection/],
    ['PUT', '/switches/planet/earth', reason, 400, /kind must be/],
    ['PUT', `/switches/backend/reports${ORG}`, reason, 400, /all endpoints/],
    ['PUT', '/switches/backend/reports', { json: { reason: ' ' } }, 400, /needs a reason/],
    ['PUT', '/switches/backend/reports', { ...reason, headers: { 'tenantgate-actor': 'a%0Ab' } }, 400, /Actor/],
    ['DELETE', '/switches/backend/reports', {}, 404, /no such switch/],
  ]) {
    const reply = await send(method, path, options);
    assert.equal(reply.status, status, `${path}: ${reply.text}`);
    assert.match(reply.json.error.message, why);
  }
  assert.deepEqual(await state(), before);
});

test('a change that cannot be audited is not made', async (t) => {
  await stack.sql(`ALTER TABLE gateway.audit_events ADD CONSTRAINT refuse CHECK (actor <> 'admin') NOT VALID`);
  t.after(() => stack.sql('ALTER TABLE gateway.audit_events DROP CONSTRAINT refuse'));
  assert.equal((await send('PUT', '/switches/backend/reports', { json: { reason: 'Why' } })).status, 503);
  assert.equal((await send('DELETE', `/connections/${alice.id}`)).status, 503);
  await assertGets('OK', alice);
});

test('users are paged and found, and a name that fits two acts on neither', async () => {
  const first = await get('/users?limit=3');
  const second = await get(`/users?limit=3&cursor=${first.next_cursor}`);
  assert.deepEqual([[...first.users, ...second.users], second.next_cursor], [(await get('/users')).users, undefined]);
  const user = await get(`/users/${carol.user_id}`);
  assert.deepEqual([user.subject, user.connections], ['carol', 1]);
  for (const query of ['subject=carol', 'email=Carol@example.com']) assert.deepEqual((await get(`/users?${query}`)).users, [user]);

  await stack.sql(`INSERT INTO gateway.users (issuer, subject_claim, subject) VALUES ('https://other.example', 'sub', 'carol')`);
  assert.equal((await send('DELETE', '/users/subject:carol')).status, 409);
  await assertGets('OK', carol);
});

test("revoking reaches one connection, or a tenant's, and no other", async () => {
  const listed = async () => (await get(`${RED}/connections${ORG}`)).connections.map(({ subject }) => subject);
  assert.deepEqual(await listed(), ['alice', 'alice', 'bob']);
  for (const { id } of [carol, namesake]) assert.equal((await send('DELETE', `${RED}/connections/${id}${ORG}`)).status, 404);
  // The test above made a batch fail, and a read does not store the buffer until one has succeeded.
  const { outcome: why, actor, detail } = await eventually(async () =>
    (await get('/audit?action=admin.refused')).events.find((event) => event.detail.connection === namesake.id));
  assert.deepEqual([why, actor, detail.tenant, detail.connection], ['not_found', 'admin', 'team-red', namesake.id]);
  await remove(`${RED}/connections/${finder.id}${ORG}`);
  await assertGets(401, finder);
  await assertGets('OK', alice);

  // More than one batch of them.
  const terms = `user_id, tenant, tenant_kind, endpoint, client_id, client_name, scopes, is_read_only, claims,
    signed_in_at, code_challenge, redirect_uri, expires_at`;
  await stack.sql(
    `INSERT INTO gateway.connections (${terms}, code_digest)
     SELECT ${terms}, 'copy ' || n FROM gateway.connections, generate_series(1, 200) n WHERE id = $1`,
    [alice.id],
  );
  assert.deepEqual((await send('POST', `${RED}/revoke${ORG}`)).json, { revoked: 202 });
  const { events } = await get(`${RED}/audit${ORG}&action=admin.connection.revoke&limit=500`);
  const ended = new Set(events.map((event) => event.connection_id));
  assert.deepEqual([ended.size, ended.has(alice.id)], [203, true]);
  await assertGets(401, alice);
  assert.equal((await alice.client.refresh(alice.tokens.refresh_token)).status, 400);
  assert.deepEqual(await listed(), []);
  await assertGets('OK', namesake, RENDER.name, RENDER.arguments);
  await remove(`/connections/${namesake.id}`);
  await assertGets(401, namesake);
});

test('erasing survives an outage of the broker, and leaves nothing of the user', async () => {
  const grants = (id) => stack.sql('SELECT FROM broker.grants WHERE user_id = $1', [id], stack.env.STACK_SUPERUSER_URL);
  assert.equal((await grants(alice.user_id)).length > 0, true);
  assert.deepEqual((await send('POST', '/users/subject:alice/revoke')).json, { revoked: 0 });
  assert.deepEqual(await grants(alice.user_id), []);

  const erase = () => send('DELETE', '/users/email:carol@example.com');
  await stack.stop('token-broker');
  assert.match(expectStatus(await erase(), 503).error.message, /Repeat/);
  await assertGets(401, carol);
  assert.equal((await get(`/users/${carol.user_id}`)).is_suspended, true);
  assert.deepEqual((await get('/audit?action=grant.revoke&outcome=unknown')).events.map((e) => e.user_id), [carol.user_id]);
  await stack.start('token-broker');
  await eventually(async () => (await erase()).status === 204);

  assert.deepEqual(await grants(carol.user_id), []);
  const dump = (await stack.dump()).replace(/^COPY (gateway\.(revocations|audit_erasures)|broker\.erasures) [^]*?^\\\.$/gm, '');
  const left = dump.split('\n').filter((line) => line.includes(carol.user_id) || line.includes('carol@'));
  assert.deepEqual(left.map((line) => line.split('\t')[2]), ['admin.user.erase']);

  // In the browser that was signed in as the erased user.
  const again = await signIn(stack, 'carol', { browser: carol.browser });
  assert.equal(await outcome(again.mcp), 'OK');
});

test('quarantines are listed and released, also once their backend has left the config', async () => {
  await stack.sql(`INSERT INTO gateway.quarantines (backend, kind, name, locked_pin, found_pin)
    SELECT backend, 'tool', name, name, 'new' FROM (VALUES ('old', 'a'), ('old', 'b'), ('older', 'c')) v (backend, name)`);
  const names = async (query = '') => (await get(`/quarantines${query}`)).quarantines.map(({ name }) => name).sort();
  assert.deepEqual(await names('?backend=old'), ['a', 'b']);
  assert.deepEqual(expectStatus(await send('DELETE', '/backends/old/quarantines'), 200), { released: 2 });
  assert.deepEqual(await names(), ['c']);
  const [{ id }] = (await get('/quarantines')).quarantines;
  await remove(`/quarantines/${id}`);
  for (const path of [`/quarantines/${id}`, '/quarantines/c', '/backends/old/quarantines']) {
    assert.equal((await send('DELETE', path)).status, 404, path);
  }
  assert.equal((await get('/audit?action=admin.quarantine.release')).events.length, 3);
});

test('every operation has answered as it is described', () => {
  for (const { method, route } of operationsOf(GATEWAY_API)) {
    const pattern = new RegExp(`^${method} ${route.replace(/\{\w+\}/g, '[^/]+')}$`);
    assert.ok([...answered].some((call) => pattern.test(call)), `${method} ${route}`);
  }
});

test('without a key there is no admin API, and replicas that start know the switches', async () => {
  const dave = await connect('dave', 'personal');
  await assertGets('OK', dave, RENDER.name, RENDER.arguments);
  await put(`/switches/user/${dave.user_id}`, { reason: 'Left' });
  await stack.setSecrets({ TENANTGATE_ADMIN_KEY: '' });
  assert.equal((await send('GET', '/switches')).status, 404);
  for (const mcp of [dave.here, dave.there]) assert.equal(await outcome(mcp), 'SWITCHED_OFF');
});
