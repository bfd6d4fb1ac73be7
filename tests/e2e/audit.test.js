// What the audit log records, when it does, and how it is read.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import pg from 'pg';
import { exposing, startBackend } from './support/backend.js';
import { ROOT } from './support/folders.js';
import { expectStatus, parameters } from './support/http.js';
import { eventually, request, signIn, startStack } from './support/index.js';
import { signJwt, startOidcDouble } from './support/oidc-double.js';
import { assertErrorPage, denyAtProvider, linkFrom, metricOf } from './support/trips.js';

const BUFFER_BYTES = 65536;
const ORDER = { item: 'tea' };

const backend = await startBackend();
const issuers = { east: await startOidcDouble(), west: await startOidcDouble() };
const orders = (settings) =>
  backend.config({ openapi: join(ROOT, 'tests/e2e/fixtures/orders.openapi.yaml'), ...settings });
const overlay = exposing(
  { orders: orders(), open: orders({ prefix: 'open_', auth: 'none' }) },
  { audit: { arguments: 'full', buffer_bytes: BUFFER_BYTES }, user_sources: {} },
);
overlay.endpoints.searching = { user_source: 'main', tools: ['open/*'], search: true };
for (const [name, issuer] of Object.entries(issuers)) {
  issuer.idToken = (claims) => signJwt({ ...claims, org_id: '7' }, issuer.key);
  overlay.user_sources[name] = issuer.asSource();
  overlay.endpoints[name] = { user_source: name, tenant: { claim: 'org_id' }, tools: ['open/*'] };
}
const stack = await startStack({ overlay });

const admin = (path, query = {}, method = 'GET') =>
  request(`${stack.address('gateway', 'internal')}/admin/${path}?${parameters(query)}`, {
    method,
    bearer: stack.env.TENANTGATE_ADMIN_KEY,
  });
const pageOf = async (path, query) => expectStatus(await admin(path, query), 200);
const events = async (query) => (await pageOf('audit', { order: 'oldest', ...query })).events;
const story = async (query) => (await events(query)).map((e) => `${e.action} ${e.outcome}`);
const linesFor = (id) => stack.logs('gateway').filter((l) => l.message === 'audit' && l.id === id);
const stored = (tool) => stack.sql('SELECT * FROM gateway.audit_events WHERE tool = $1', [tool]);
const referenceOn = (page) => /Reference ([0-9a-f]{32})/.exec(page.text)[1];
const attempt = (mcp, name, args) => mcp.send('tools/call', { name, arguments: args });
const dropped = (reason) =>
  metricOf(stack, 'gateway', `tenantgate_audit_events_dropped_total{reason="${reason}"}`);

async function whileTheLogRefusesRows(work) {
  await stack.sql('ALTER TABLE gateway.audit_events ADD CONSTRAINT shut CHECK (false) NOT VALID');
  try {
    await work();
  } finally {
    await stack.sql('ALTER TABLE gateway.audit_events DROP CONSTRAINT shut');
  }
}

const alice = await signIn(stack, 'alice');

test('connecting an agent leaves its whole story', async () => {
  const told = await story({ user: 'alice' });
  for (const action of ['user.sign_in', 'consent.give', 'grant.collect', 'token.issue']) {
    assert.ok(told.includes(`${action} OK`), `${action} is not in ${told}`);
  }
});

test('a call says who, what, how it ended and under which trace, in a row and a line', async () => {
  const trace = '4bf92f3577b34da6a3ce929d0e0e4736';
  const params = { name: 'list_orders', arguments: {} };
  const reply = await alice.mcp.send('tools/call', params, {
    traceparent: `00-${trace}-00f067aa0ba902b7-01`,
  });
  const [event] = await events({ reference: reply.headers['x-request-id'] });
  const [who] = await stack.sql('SELECT id, user_id FROM gateway.connections');
  assert.deepEqual(
    [event.action, event.outcome, event.actor, event.backend, event.tool, event.trace_id],
    ['tool.call', 'OK', 'agent', 'orders', 'list_orders', trace],
  );
  assert.deepEqual(
    [event.user_id, event.connection_id, event.client_id],
    [who.user_id, who.id, alice.client.clientId],
  );
  const listed = async (id) => (await stack.cli(['audit', '--connection', id, '--action', 'tool', '--json'])).stdout;
  assert.equal(JSON.parse(await listed(who.id)).id, event.id);
  assert.equal(await listed(who.user_id), '');
  assert.ok(event.duration_us > 0);
  assert.deepEqual(linesFor(event.id), [
    { ...event, level: 'info', service: 'gateway', message: 'audit' },
  ]);
});

test('searches, wrapped calls and refusals are recorded, with their marks', async () => {
  const { mcp } = await signIn(stack, 'sam', { endpoint: 'searching' });
  await mcp.value('search_tools', { query: 'orders' });
  await mcp.value('use_tool', { name: 'open_list_orders' });
  await mcp.error('use_tool', { name: 'open_place_order', arguments: {} });
  await mcp.error('use_tool', { name: 'nothing' });
  const calls = await events({ user: 'sam', action: 'tool' });
  assert.deepEqual(
    calls.map(({ tool, outcome, detail }) => [tool, outcome, detail.via, detail.sent]),
    [
      ['search_tools', 'OK', undefined, false],
      ['open_list_orders', 'OK', 'use_tool', true],
      ['open_place_order', 'INVALID_ARGUMENT', 'use_tool', false],
      ['nothing', 'UNKNOWN_TOOL', 'use_tool', false],
    ],
  );
  assert.equal(calls[3].detail.marks[0].action, 'unknown_tool');
});

test('a write is stored before it is sent, and its outcome follows in the same event', async () => {
  let seen;
  backend.handler = async () => ((seen = await stored('place_order')), { json: {} });
  await alice.mcp.value('place_order', ORDER);
  const [event, ...more] = await events({ tool: 'place_order' });
  assert.deepEqual([seen[0].id, seen[0].outcome], [event.id, 'unknown']);
  assert.deepEqual([event.outcome, event.arguments, event.detail.status], ['OK', ORDER, 200]);
  assert.deepEqual(more, []);
  assert.deepEqual(
    linesFor(event.id).map(({ outcome }) => outcome),
    ['unknown', 'OK'],
  );
});

test('while rows cannot be stored, writes are refused, and reads wait within a bound', async () => {
  const filler = { filler: 'x'.repeat(8000) };
  await whileTheLogRefusesRows(async () => {
    const { code, retryable } = await alice.mcp.error('open_place_order', ORDER);
    assert.deepEqual([code, retryable, backend.requests.length], ['TEMPORARILY_UNAVAILABLE', true, 0]);
    await alice.mcp.value('open_list_orders');
    for (let i = 0; i < 12; i++) await attempt(alice.mcp, 'flood', filler);
    assert.ok((await events({ user: 'alice' })).length > 0);
    const buffered = await metricOf(stack, 'gateway', 'tenantgate_audit_buffer_bytes');
    assert.ok(buffered > BUFFER_BYTES / 2 && buffered <= BUFFER_BYTES, String(buffered));
  });
  await eventually(async () => (await stored('flood')).length > 0);
  const lost = await dropped('buffer_full');
  assert.ok(lost > 0);
  assert.equal((await stored('flood')).length + lost, 12);
  assert.equal(stack.logs('gateway').filter(({ tool }) => tool === 'flood').length, 12);
  assert.deepEqual(await story({ user: 'alice', tool: 'open_list_orders' }), ['tool.call OK']);
  assert.deepEqual(await story({ user: 'alice', tool: 'open_place_order' }), [
    'tool.call TEMPORARILY_UNAVAILABLE',
  ]);
});

test("a full buffer still has room for a write's outcome", async () => {
  const { mcp } = await signIn(stack, 'wanda');
  const lost = await dropped('buffer_full');
  let answer;
  backend.handler = () => new Promise((resolve) => (answer = resolve));
  const write = mcp.value('open_place_order', { item: 'x'.repeat(6000) });
  await eventually(() => answer);
  await whileTheLogRefusesRows(async () => {
    for (let i = 0; i < 9; i++) await attempt(mcp, 'crowd', { filler: 'x'.repeat(8000) });
    assert.ok((await dropped('buffer_full')) > lost);
    answer({ json: {} });
    await write;
  });
  await eventually(async () => (await stored('crowd')).length > 0);
  assert.deepEqual(await story({ user: 'wanda', tool: 'open_place_order' }), ['tool.call OK']);
});

test('a digest tells equal arguments of one user, and no more', async () => {
  const { mcp: bob } = await signIn(stack, 'bob');
  await attempt(alice.mcp, 'digested', { a: 1, b: 2 });
  await attempt(alice.mcp, 'digested', { b: 2, a: 1 });
  await attempt(alice.mcp, 'digested', { a: 1, b: 3 });
  await attempt(bob, 'digested', { a: 1, b: 2 });
  const [first, same, ...others] = (await events({ tool: 'digested' })).map(
    (event) => event.arguments_digest,
  );
  assert.equal(first, same);
  assert.equal(new Set([first, ...others]).size, 3);
  assert.ok(!createHash('sha256').update('{"a":1,"b":2}').digest('base64url').startsWith(first));
});

test('org 7 at one issuer is not org 7 at another', async () => {
  for (const [endpoint, issuer] of Object.entries(issuers)) {
    const browser = stack.browser(issuer.url);
    const { mcp } = await signIn(stack, 'dora', { endpoint, browser });
    await mcp.value('open_list_orders');
  }
  for (const endpoint of Object.keys(issuers)) {
    const own = await events({ tenant: '7', endpoint });
    assert.ok(own.some(({ action }) => action === 'tool.call'));
    assert.deepEqual([...new Set(own.map((event) => event.endpoint))], [endpoint]);
  }
  assert.match(expectStatus(await admin('audit', { tenant: '7' }), 400).error.message, /name an/);
});

test('a filter that is empty, misspelled or malformed is refused, not ignored', async () => {
  for (const [path, query] of [
    ['audit', { tenant: '' }],
    ['audit', { tennant: '7' }],
    ['audit', { user_id: 'alice' }],
    ['audit', { since: 'lately' }],
    ['audit', { limit: 501 }],
    ['audit', { cursor: 'x' }],
    ['audit/feed', { cursor: '9:5:' }],
    ['audit/feed', { cursor: '5:9:8,7' }],
  ]) {
    assert.equal((await admin(path, query)).status, 400, JSON.stringify(query));
  }
});

test('pages, times and email select what they say', async () => {
  const all = await events({ user: 'alice', action: 'tool.call' });
  const [{ email }] = await stack.sql("SELECT email FROM gateway.users WHERE subject = 'alice'");
  const paged = [];
  let cursor;
  do {
    const query = { email: email.toUpperCase(), action: 'tool', limit: 4, cursor };
    const page = await pageOf('audit', query);
    paged.unshift(...page.events.reverse());
    cursor = page.next_cursor;
  } while (cursor);
  assert.deepEqual(paged, all);
  const between = { user: 'alice', action: 'tool', since: all[1].time, until: all[3].time };
  assert.deepEqual(await events(between), all.slice(1, 3));
  assert.deepEqual(await events({ email: 'nobody@example.com' }), []);
});

test('the feed misses no row that commits late, across pages', async (t) => {
  const add = `INSERT INTO gateway.audit_events (id, time, action, outcome)
    SELECT gen_random_uuid(), now(), 'fed', $1 FROM generate_series(1, 3)`;
  const slow = new pg.Client(stack.env.TENANTGATE_DATABASE_URL);
  let { next_cursor: cursor } = await pageOf('audit/feed');
  async function drain() {
    const page = await pageOf('audit/feed', { action: 'fed', limit: 2, cursor });
    cursor = page.next_cursor;
    return page.events.length ? [...page.events.map((e) => e.outcome), ...(await drain())] : [];
  }
  await slow.connect();
  t.after(() => slow.end());
  await slow.query('BEGIN');
  await slow.query(add, ['slow']);
  await stack.sql(add, ['quick']);
  assert.deepEqual(await drain(), ['quick', 'quick', 'quick']);
  await slow.query('COMMIT');
  assert.deepEqual(await drain(), ['slow', 'slow', 'slow']);
  await stack.sql("DELETE FROM gateway.audit_events WHERE action = 'fed'");
});

test('revocations are recorded, and so is a later use of their tokens, within a bound', async () => {
  const { mcp, client, tokens } = await signIn(stack, 'rita');
  await mcp.tools();
  await client.revoke(tokens.access_token);
  assert.equal((await mcp.send('tools/list')).status, 401);
  await client.revoke(tokens.refresh_token);
  await client.refresh(tokens.refresh_token);
  assert.equal((await mcp.send('tools/list')).status, 401);
  assert.deepEqual((await story({ user: 'rita' })).slice(-5), [
    'token.revoke OK',
    'token.use token_revoked',
    'connection.end OK',
    'token.refresh connection_ended',
    'token.use connection_ended',
  ]);
  await Promise.all(Array.from({ length: 40 }, () => mcp.send('tools/list')));
  assert.equal((await events({ user: 'rita', action: 'token.use' })).length, 29);
  assert.equal(await dropped('limit'), 13);
});

test('a connection that is turned away fills only its own quota', async () => {
  const [noisy, quiet] = [await signIn(stack, 'nora'), await signIn(stack, 'nora')];
  await noisy.mcp.value('open_list_orders');
  const url = `${stack.address('gateway', 'internal')}/admin/switches/user/subject:nora`;
  const bearer = stack.env.TENANTGATE_ADMIN_KEY;
  expectStatus(await request(url, { method: 'PUT', json: { reason: 'Noisy' }, bearer }), 200);
  const before = await dropped('limit');
  const refused = async () => (await events({ user: 'nora', outcome: 'SWITCHED_OFF' })).length;
  for (let i = 1; i <= 70; i++) {
    assert.equal((await noisy.mcp.error('open_list_orders')).code, 'SWITCHED_OFF');
    if (i % 30 === 0) assert.equal(await refused(), i);
  }
  await quiet.mcp.error('open_list_orders');
  assert.deepEqual([await refused(), await dropped('limit')], [61, before + 10]);
});

test('an address that is marked unverified finds nobody', async (t) => {
  const { east } = issuers;
  const email = 'boss@example.com';
  for (const email_verified of [true, false]) {
    east.during(t, { idToken: (claims) => signJwt({ ...claims, org_id: '7', email, email_verified }, east.key) });
    await signIn(stack, 'dora', { endpoint: 'east', browser: stack.browser(east.url) });
    assert.equal((await admin(`users/email:${email}`)).status, email_verified ? 200 : 404);
    assert.equal((await events({ email })).length > 0, email_verified);
  }
});

test('the reference on an error page finds its event', async () => {
  const { mcp } = await signIn(stack, 'lena', { decide: denyAtProvider });
  const link = await linkFrom(mcp, 'list_orders');
  assert.ok((await story({ user: 'lena' })).includes('grant.collect denied'));
  const open = (path) => stack.browser().open(stack.url + path);
  const mismatch = await alice.browser.open(link);
  assertErrorPage(mismatch, 403, 'user_mismatch');
  for (const [page, expected] of [
    [mismatch, 'grant.collect user_mismatch'],
    [await open('/auth/signin/main/callback?state=x'), 'user.sign_in sign_in_expired'],
    [await open(`/auth/consent?request=${'0'.repeat(32)}`), 'page.error request_expired'],
    [await stack.browser().walk(`${stack.url}/oauth/authorize?client_id=x`, {}), 'page.error invalid_client'],
  ]) {
    assert.deepEqual(await story({ reference: referenceOn(page) }), [expected], String(page));
  }
  const { stdout } = await stack.cli(['audit', '--reference', referenceOn(mismatch)]);
  assert.match(stdout, /^2\S+Z +grant\.collect +user_mismatch .*made for someone else.*\n$/);
});

test('strangers cannot fill the table', async () => {
  const visit = () => request(`${stack.url}/auth/signin/main/callback?state=x`);
  await Promise.all(Array.from({ length: 40 }, visit));
  const kept = await events({ outcome: 'sign_in_expired' });
  assert.ok(kept.length > 20 && kept.length <= 30, String(kept.length));
});

test("an agent's words stay text in a terminal, JSON Lines and CSV", async () => {
  const deep = JSON.parse(`${'{"a":'.repeat(60)}1${'}'.repeat(60)}`);
  const hostile = { note: '\x1b[2J\u202e\0",\r\n=1+1' };
  const { mcp } = await signIn(stack, 'mallory');
  for (const args of [hostile, deep]) await attempt(mcp, '=cmd|calc', args);
  const run = async (...args) => {
    const result = await stack.cli(['audit', ...args, '--user', 'mallory', '--action', 'tool']);
    assert.equal(result.status, 0, result.stderr);
    assert.ok(!['\x1b', '\u202e', '\0'].some((control) => result.stdout.includes(control)));
    return result.stdout.trimEnd().split(/\r?\n/);
  };
  const [plain, json, csv] = await Promise.all([
    run('--since', '1h'),
    run('export'),
    run('export', '--csv'),
  ]);
  assert.deepEqual([plain.length, json.length, csv.length], [2, 2, 3]);
  assert.match(plain[0], / tool="=cmd\|calc" /);
  assert.deepEqual(JSON.parse(json[0]).arguments, hostile);
  assert.deepEqual(JSON.parse(JSON.parse(json[1]).arguments.truncated), deep);
  assert.match(csv[0], /^\uFEFFtime,id,action,/);
  assert.match(csv[1], /,"'=cmd\|calc",/);
});

test('erasing a user reaches an event that had yet to be stored', async () => {
  const { mcp, client } = await signIn(stack, 'erin');
  await attempt(mcp, 'erin_smith', {});
  const leads = async () => [await events({ client_id: client.clientId }), await events({ tool: 'erin_smith' })];
  assert.ok((await leads()).every((found) => found.length > 0));
  const [{ user_id }] = await events({ user: 'erin' });
  let answer;
  backend.handler = () => new Promise((resolve) => (answer = resolve));
  const call = mcp.call('open_list_orders');
  await eventually(() => backend.requests.length > 0);
  assert.ok((await admin(`users/${user_id}`, {}, 'DELETE')).status < 300);
  answer({ json: {} });
  await call;
  assert.deepEqual(await story({ user_id }), ['admin.user.erase OK']);
  const late = (await events({ tool: 'open_list_orders' })).at(-1);
  assert.deepEqual([late.user_id, late.arguments, late.request_id], Array(3).fill(undefined));
  assert.deepEqual(await leads(), [[], []]);
});

test('a crash leaves "unknown", a follower rides it out, and a start sweeps', async (t) => {
  const args = ['audit', '--follow', '--json', '--tool', 'open_post_review', '--limit', '1'];
  const follower = spawn(join(stack.env.STACK_BIN, 'tenantgate'), args, { env: stack.env });
  const followed = () => output.split('\n').slice(0, -1).map((line) => JSON.parse(line).outcome);
  let output = '';
  follower.stdout.on('data', (chunk) => (output += chunk));
  t.after(() => follower.kill() && once(follower, 'exit'));
  await stack.sql(`INSERT INTO gateway.audit_events (id, time, action, outcome)
    SELECT (lpad(to_hex((extract(epoch FROM time) * 1000)::bigint), 12, '0') || substr(md5(n::text), 1, 20))::uuid,
      time, 'aged', days
    FROM generate_series(1, 2500) n, unnest(ARRAY[89, 91]) days, LATERAL (SELECT now() - days * interval '1 day') t (time)`);
  await stack.sql(`UPDATE gateway.connections SET expires_at = now()
    WHERE user_id IN (SELECT id FROM gateway.users WHERE subject = 'bob')`);

  backend.handler = () => undefined;
  const call = attempt(alice.mcp, 'open_post_review', {}).catch(() => undefined);
  await eventually(() => followed().length === 1 && backend.requests.length === 1);
  await stack.kill('gateway');
  await call;
  await stack.start('gateway');
  backend.handler = () => ({ json: {} });
  await eventually(async () => (await alice.mcp.send('tools/list')).status === 200);
  await alice.mcp.value('open_post_review');
  await eventually(() => followed().at(-1) === 'OK');
  assert.deepEqual(await story({ tool: 'open_post_review' }), ['tool.call unknown', 'tool.call OK']);

  const aged = "SELECT outcome, count(*)::int FROM gateway.audit_events WHERE action = 'aged' GROUP BY 1";
  await eventually(async () => (await stack.sql(aged)).length === 1);
  assert.deepEqual(await stack.sql(aged), [{ outcome: '89', count: 2500 }]);
  await eventually(async () => (await events({ user: 'bob' })).at(-1).detail.reason === 'expired');
});

test('a call that ends during shutdown is stored', async () => {
  let answer;
  backend.handler = () => new Promise((resolve) => (answer = resolve));
  const before = (await stored('list_orders')).length;
  const call = alice.mcp.value('list_orders');
  await eventually(() => answer);
  const stopped = stack.stop('gateway');
  await eventually(() => stack.logs('gateway').some(({ message }) => message === 'draining'));
  answer({ json: {} });
  await Promise.all([call, stopped]);
  assert.equal((await stored('list_orders')).length, before + 1);
});
