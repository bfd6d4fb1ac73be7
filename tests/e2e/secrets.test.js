// After a busy day with every log at its loudest, nothing secret has been left anywhere.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, McpCaller, request, SERVICES, signIn, startStack } from './support/index.js';
import { AdminCaller } from './support/reports.js';
import {
  assertConnected,
  expireGrant,
  newMember,
  PROVIDER_CALLBACK,
  whoIs,
  withoutGrant,
} from './support/trips.js';

const PIECE = /.{20}/g;
const ORDER = { workspace_id: 'team-red', topic: 'onboarding', report_type: 'advanced' };

const stack = await startStack({ env: { LOG_LEVEL: 'debug' } });
for (const sql of [`ALTER SYSTEM SET log_statement = 'all'`, 'SELECT pg_reload_conf()']) {
  await stack.sql(sql, [], stack.env.STACK_SUPERUSER_URL);
}

/** Everyone who took part, as signIn() returns them, and each secret seen, by its kind. */
const people = [];
const secrets = new Map();
const keep = (kind, ...values) => values.forEach((value) => value && secrets.set(value, kind));

function join(person) {
  people.push(person);
  keep('gateway token', person.tokens.access_token, person.tokens.refresh_token);
  return person;
}

async function useEverything() {
  const { mcp, client, tokens } = join(await signIn(stack, 'alice'));
  await expireGrant(stack, 'alice');
  const { report_id } = await mcp.value('start_report', ORDER);
  await eventually(async () => (await mcp.value('get_report_result', { report_id })).summary);
  await mcp.error('start_report', { ...ORDER, workspace_id: 'team-blue' });
  await AdminCaller.of(stack).read('/workspaces');

  const { json: next } = await client.refresh(tokens.refresh_token);
  keep('gateway token', next.access_token, next.refresh_token);
  assert.equal((await client.refresh(tokens.refresh_token)).status, 200);

  await client.register({ token_endpoint_auth_method: 'client_secret_post' });
  keep('client secret', client.secret);
  const attempt = await client.authorize('alice', { browser: people[0].browser });
  const { json: confidential } = await client.exchange(attempt);
  keep('gateway token', confidential.access_token, confidential.refresh_token);
  keep('code_verifier', attempt.verifier);
  assert.equal((await client.exchange(attempt)).status, 400);
  await client.revoke(confidential.access_token);

  const linked = join(await withoutGrant(stack));
  assertConnected(await linked.browser.walk(linked.link, linked));
  await whoIs(linked.mcp);
}

async function failEverywhere() {
  const [unlucky, login] = [await newMember(stack), await newMember(stack)];
  const duringOutage = join(await signIn(stack, unlucky));
  const { mcp } = join(await signIn(stack, login));
  for (const one of [unlucky, login]) await expireGrant(stack, one);
  await stack.idp.failTokenEndpoint();
  await duringOutage.mcp.error('get_current_user');
  await stack.idp.restoreTokenEndpoint();
  await stack.idp.disable(login);
  assert.equal((await mcp.send('tools/call', { name: 'get_current_user' })).status, 401);

  for (const token of [...(await stack.idp.issued({ account: login })), mcp.token]) {
    await request(`${stack.url}/api/me`, { bearer: `${token}x` });
    await new AdminCaller(stack.env.REPORT_API_ADMIN_URL, token).get('/workspaces');
    await request(`${stack.url}/auth/${token}?code=${token}`);
    mcp.transcript.push((await new McpCaller(stack.mcpUrl, { token }).send('tools/list')).text);
  }

  // Three flows are left in the database: begun, called back, and met by nginx's 502.
  const { browser, link, ...person } = join(await withoutGrant(stack));
  for (const stopAt of ['/idp/', '/auth/verify']) await browser.walk(link, { ...person, stopAt });
  const { location } = await browser.walk(link, { ...person, stopAt: PROVIDER_CALLBACK });
  await stack.stop('user-verifier');
  assert.equal((await browser.open(location)).status, 502);
}

function keepWhatBrowsersSaw() {
  for (const { location, headers, forms } of people.flatMap(({ browser }) => browser.history)) {
    const query = location?.searchParams;
    for (const name of ['code', 'flow_id', 'nonce']) keep(name, query?.get(name));
    if (query?.has('nonce')) keep('state', query.get('state'));
    for (const cookie of headers.getSetCookie())
      keep('cookie', /^tg_[^=]*=([^;]*)/.exec(cookie)?.[1]);
    for (const { fields } of forms) keep('form token', new Map(fields).get('csrf'));
  }
}

await useEverything();
await failEverywhere();
keepWhatBrowsersSaw();
keep('provider token', ...(await stack.idp.issued()));
for (const [name, value] of Object.entries(stack.env)) {
  if (/_(KEYS?|SECRET|PASSWORD)$/.test(name)) keep('key', value);
  if (name.endsWith('DATABASE_URL')) keep('password', new URL(value).password);
}

/** The kinds of secret of which the text holds any 20 characters, as they are or encoded. */
function secretsIn(text) {
  const holds = (secret) =>
    [secret, encodeURIComponent(secret), btoa(secret), Buffer.from(secret).toString('hex')].some(
      (form, i) => form.match(i === 3 ? /.{40}/g : PIECE)?.some((piece) => text.includes(piece)),
    );
  return [...new Set([...secrets].filter(([secret]) => holds(secret)).map(([, kind]) => kind))];
}

async function assertClean(read, plant, kind) {
  assert.deepEqual(secretsIn(await read()), []);
  await plant();
  await eventually(async () => secretsIn(await read()).includes(kind));
}

const planted = stack.env.SIGN_IN_SECRET;

test('every kind of secret was collected, and the search sees through encodings', () => {
  const kinds = new Set(secrets.values());
  assert.equal(kinds.size, 12, [...kinds].join());
  for (const encoding of ['utf8', 'hex', 'base64']) {
    assert.deepEqual(secretsIn(`"${Buffer.from(planted).toString(encoding)}"`), ['key']);
  }
});

test('no secret is in the metrics', async () => {
  for (const service of ['gateway', 'token-broker', 'report-api', 'job-worker']) {
    const { text } = await request(`${stack.address(service, 'ops')}/metrics`);
    assert.match(text, /tenantgate_build_info/);
    assert.deepEqual(secretsIn(text), []);
  }
});

test('no secret is in an MCP reply', async () => {
  const { mcp } = people[0];
  const replies = () => people.flatMap((person) => person.mcp.transcript).join('\n');
  await assertClean(replies, () => mcp.post({ ...mcp.message('tools/list'), id: planted }), 'key');
});

test('no secret is in a service’s log', async () => {
  const logs = () => [...SERVICES, 'redis'].map((name) => stack.logText(name)).join('');
  const headers = { 'x-request-id': planted };
  await assertClean(logs, () => request(stack.env.TENANTGATE_BROKER_URL, { headers }), 'key');
});

test('no secret is in nginx’s log, not even from a callback that failed', async () => {
  await eventually(() => stack.logText('nginx').includes('"status":502'));
  // The method is the only thing that a caller can get into this log.
  const method = 'PLANTED_IN_THE_METHOD';
  keep('planted', method);
  await assertClean(
    () => stack.logText('nginx'),
    () => request(stack.url, { method }),
    'planted',
  );
});

test('no secret is in Postgres’s log of every statement and parameter', async () => {
  assert.match(stack.logText('postgres'), /INSERT INTO broker\.grants.*\n.*[Pp]arameters: \$1/);
  const plant = () => stack.sql('SELECT $1::text', [planted]);
  await assertClean(() => stack.logText('postgres'), plant, 'key');
});

test('no secret is in a dump of the database', async () => {
  for (const table of ['broker.grants', 'broker.flows', 'gateway.refresh_replies']) {
    assert.ok((await stack.sql(`SELECT FROM ${table}`)).length > 0, table);
  }
  const plant = () => people[0].client.register({ client_name: planted });
  await assertClean(() => stack.dump(), plant, 'key');
});

test('every log line is JSON, with a time, a level, its service and a message', () => {
  for (const service of SERVICES) {
    assert.ok(stack.logs(service).length > 1, service);
    for (const line of stack.logs(service)) {
      const isWhole = Date.parse(line.time) && line.level && line.message;
      assert.ok(isWhole && line.service === service, JSON.stringify(line));
    }
  }
});
