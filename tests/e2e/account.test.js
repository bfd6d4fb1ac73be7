// What a person controls: how much a connection may do, and /account, where they take it away.
// Screenshots land in build/screenshots, to be looked at.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { ROOT } from './support/folders.js';
import { expectStatus } from './support/http.js';
import {
  accessibilityViolations,
  eventually,
  launchChromium,
  McpCaller,
  OAuthClient,
  request,
  signIn,
  startDouble,
  startStack,
} from './support/index.js';
import { A_REPORT, ALL_SCOPES, assertDead, assertWorks, asVerifier } from './support/oauth-server.js';
import { startOidcDouble } from './support/oidc-double.js';
import {
  assertConnected,
  assertErrorPage,
  atConsent,
  flowsOf,
  grantsOf,
  linkFrom,
  metricOf,
  newMember,
  OWNED,
  whoIs,
} from './support/trips.js';

const MAX_CONNECTIONS = 3;
const PLAIN_TOOL = 'plain_get_current_user';
const AGENT = '/account/agents/disconnect';
const LINKED = '/account/linked/disconnect';
const DENY = '/account/approvals/deny';

// Beside the demo's provider: `crm` has no revocation endpoint, and `plain` has one that can fail.
const crm = await startOidcDouble();
const accept = () => ({ body: '' });
const revoker = await startDouble(accept);
const site = await startDouble(() => ({ headers: { 'content-type': 'text/html' }, body: 'Client' }));
const [discovered, plain] = [crm.asProvider('crm'), crm.asProvider('plain')];
Object.assign(plain.providers.plain, {
  title: 'Plain',
  authorize_url: `${crm.url}/authorize`,
  token_url: `${crm.url}/token`,
  revocation_url: `${revoker.url}/revoke`,
  client_auth: 'body',
});
const team = (tenant) => ({ user_source: 'main', tenant, tools: ['reports/*'] });
const stack = await startStack({
  replicas: 2,
  overlay: {
    user_sources: { partners: crm.asSource() },
    providers: { ...discovered.providers, ...plain.providers },
    backends: { ...discovered.backends, ...plain.backends, reports: { profile: { path: '/api/me' } } },
    endpoints: {
      ...discovered.endpoints,
      ...plain.endpoints,
      team: team({ claim: 'org_id' }),
      picked: team({ pick: { backend: 'reports', list: 'workspaces', id: 'workspace_id' } }),
    },
    approvals: { required: ['reports/start_report'] },
    audit: { arguments: 'full' },
    limits: { connections_per_user: MAX_CONNECTIONS },
  },
});
const chromium = await launchChromium();
after(() => chromium.close());

const ACCOUNT = `${stack.url}/account?source=main`;

const admin = (method, path, json) =>
  request(`${stack.address('gateway', 'internal')}/admin/${path}`, {
    method,
    json,
    bearer: stack.env.TENANTGATE_ADMIN_KEY,
  });

async function setPolicy(t, endpoint, tenant, agents, clients) {
  const path = `tenants/${tenant}?endpoint=${endpoint}`;
  t.after(() => admin('DELETE', path));
  expectStatus(await admin('PUT', path, { agents, clients }), 200);
}

const idOf = async (login) =>
  (await stack.sql('SELECT id FROM gateway.users WHERE subject = $1', [login]))[0].id;

/** Every statement on the table fails while `act` runs. */
async function withoutTable(name, act) {
  await stack.sql(`ALTER TABLE gateway.${name} RENAME TO hidden`);
  return act().finally(() => stack.sql(`ALTER TABLE gateway.hidden RENAME TO ${name}`));
}

/** Waits until both replicas answer so about the request at a consent page. */
async function onEachReplica(question, { page }, login, isExpected) {
  const id = page.url.searchParams.get('request');
  const json = { id, user_id: await idOf(login), claims: { org_id: 'team-red' }, signed_in_at_ms: Date.now() };
  const bearer = stack.env.TENANTGATE_VERIFIER_TO_GATEWAY_KEY;
  for (const replica of [1, 2]) {
    const url = `${stack.address('gateway', 'internal', replica)}/internal/authorizations/${question}`;
    await eventually(async () => isExpected(await request(url, { json, bearer })));
  }
}

const eventOf = (login, action, outcome = 'OK') =>
  eventually(async () => {
    const sql = `SELECT * FROM gateway.audit_events WHERE ${OWNED} AND action = $2 AND outcome = $3`;
    return (await stack.sql(sql, [login, action, outcome]))[0];
  });

const queuedFor = (login) => stack.sql(`SELECT * FROM broker.revocations WHERE ${OWNED}`, [login]);
const makeDue = (login, also = '') =>
  stack.sql(`UPDATE broker.revocations SET due_at = now() ${also} WHERE ${OWNED}`, [login]);
const revokedTokens = () => revoker.requests.map(({ text }) => new URLSearchParams(text).get('token'));
const isActiveAtProvider = async (token) =>
  (await stack.idp.post('/token/introspection', { token })).json.active;

const formsOn = (page, action) => page.forms.filter((form) => form.action.pathname === action);
const fieldOf = (form, name) => new Map(form.fields).get(name);

/** Presses the first such button on the account page, and returns the page that follows. */
const press = async (browser, action) => browser.submit(formsOn(await browser.open(ACCOUNT), action)[0]);

async function member(options) {
  const login = await newMember(stack);
  return { login, ...(await signIn(stack, login, { browser: stack.browser(crm.url), ...options })) };
}

/** Someone with a grant of one of the doubles. `issued` is its tokens. */
async function linkedTo(t, endpoint) {
  const person = await member({ endpoint });
  const tool = `${endpoint}_get_current_user`;
  crm.during(t, { tokenReply: (json) => ({ json: (person.issued = json) }) });
  t.after(() => (revoker.handler = accept));
  person.link = await linkFrom(person.mcp, tool);
  assertConnected(await person.browser.walk(person.link, person));
  assert.equal(await whoIs(person.mcp, tool), crm.subject);
  return person;
}

/** Keeps back the doubles' next tokens. Resolves to {tokens, release} once they are made. */
const holdTokens = () =>
  new Promise((held) => {
    crm.tokenReply = (json) =>
      new Promise((resolve) => held({ tokens: json, release: () => resolve({ json }) }));
  });

/** Answers a consent page with these fields, and returns the tokens. */
async function allow(client, attempt, login, fields = {}) {
  const { browser, page } = attempt;
  const next = await browser.submit(page.form('decision'), { decision: 'allow', ...fields });
  const code = (await browser.walk(next, { login, organization: attempt.organization })).location.searchParams.get('code');
  return expectStatus(await client.exchange({ ...attempt, code }), 200);
}

const clientOf = (endpoint) => OAuthClient.registered(stack, { resource: `${stack.mcpUrl}/${endpoint}` });

test('a read-only connection cannot write, and no refresh widens it', async () => {
  const { login, client, browser, mcp, tokens: full } = await member();
  assert.equal(full.scope, ALL_SCOPES);
  const { message } = await mcp.error('start_report', A_REPORT);
  await browser.walk(/https?:\/\/\S+/.exec(message)[0], { login });
  assert.ok((await mcp.value('start_report', A_REPORT)).report_id);

  const tokens = await allow(client, await atConsent(client, login, { browser }), login, { read_only: 'on' });
  const renewed = expectStatus(await client.refresh(tokens.refresh_token, { scope: ALL_SCOPES }), 200);
  assert.deepEqual([tokens.scope, renewed.scope], ['tools:read', 'tools:read']);
  const reader = new McpCaller(stack.mcpUrl, { token: renewed.access_token });
  assert.equal(await whoIs(reader), login);
  assert.ok((await mcp.tools()).some(({ name }) => name === 'start_report'));
  assert.ok((await reader.tools()).every(({ annotations }) => annotations.readOnlyHint));
  const write = (name) => reader.send('tools/call', { name, arguments: A_REPORT });
  assert.equal((await write('start_report')).json.error.code, (await write('no_such_tool')).json.error.code);
});

test('consent is audited, and a garbled read_only allows nothing', async () => {
  const { login, client, browser } = await member();
  const given = await eventOf(login, 'consent.give');
  assert.deepEqual([given.client_id, JSON.parse(given.detail).scopes], [client.clientId, ALL_SCOPES]);
  assert.ok(given.connection_id);

  const form = (await atConsent(client, login, { browser })).page.form('decision');
  const twice = { ...form, fields: [...form.fields, ['read_only', 'on'], ['read_only', 'on']] };
  assertErrorPage(await browser.submit(twice, { decision: 'allow' }), 400, 'invalid_request');
  await browser.submit(form, { decision: 'deny' });
  assert.equal((await eventOf(login, 'consent.deny')).client_id, client.clientId);
});

test('a tenant’s policy holds before the page is shown, and again on approval', async (t) => {
  const client = await clientOf('team');
  const person = { organization: 'team-red', browser: stack.browser() };
  const early = await atConsent(client, 'bob', person);
  assert.match(early.page.text, /Make changes in your name/);

  await setPolicy(t, 'team', 'team-red', 'read_only');
  await onEachReplica('admit', early, 'bob', ({ json }) => json.only_read);
  const held = await atConsent(client, 'bob', person);
  assert.match(held.page.text, /Your organization does not let assistants make changes/);
  assert.doesNotMatch(held.page.text, /Make changes in your name/);
  assert.equal((await allow(client, { ...held, ...person }, 'bob')).scope, 'tools:read');

  await setPolicy(t, 'team', 'team-red', 'off');
  await onEachReplica('admit', early, 'bob', ({ status }) => status === 403);
  assertErrorPage((await client.authorize('bob', person)).page, 403, 'connection_refused');
  const late = await person.browser.submit(early.page.form('decision'), { decision: 'allow' });
  assertErrorPage(late, 403, 'connection_refused');
  assert.equal((await eventOf('bob', 'consent.give', 'connection_refused')).tenant, 'team-red');
});

test('a policy that changes during the trip to a provider holds too', async (t) => {
  const client = await clientOf('team');
  // Without a grant, he is sent to the provider.
  await admin('POST', 'users/subject:bob/revoke');
  async function approved() {
    const person = { login: 'bob', organization: 'team-red' };
    const attempt = await atConsent(client, person.login, person);
    const next = await attempt.browser.submit(attempt.page.form('decision'), { decision: 'allow' });
    return { ...person, attempt, finish: () => attempt.browser.walk(next, person) };
  }
  const [narrowed, refused] = [await approved(), await approved()];

  await setPolicy(t, 'team', 'team-red', 'read_only');
  await onEachReplica('admit', narrowed.attempt, narrowed.login, ({ json }) => json.only_read);
  const code = (await narrowed.finish()).location.searchParams.get('code');
  assert.equal((await client.exchange({ ...narrowed.attempt, code })).json.scope, 'tools:read');

  await setPolicy(t, 'team', 'team-red', 'off');
  await onEachReplica('admit', refused.attempt, refused.login, ({ status }) => status === 403);
  assertErrorPage(await refused.finish(), 403, 'connection_refused');
});

test('reads and refusals push neither a write nor a decision off the page', async () => {
  const { login, browser, mcp } = await member();
  const { message } = await mcp.error('start_report', A_REPORT);
  await browser.walk(/https?:\/\/\S+/.exec(message)[0], { login });
  await mcp.value('start_report', A_REPORT);
  await eventOf(login, 'tool.call');
  for (let i = 0; i < 16; i++) await Promise.all([whoIs(mcp), mcp.error('start_report', { pad: 'x'.repeat(8000) })]);
  const user_id = await idOf(login);
  const count = "SELECT FROM gateway.audit_events WHERE user_id = $1 AND action = 'tool.call'";
  await eventually(async () => (await stack.sql(count, [user_id])).length === 34);
  const { items } = expectStatus(await asVerifier(stack, 'account/activity', { user_id }), 200);
  const told = items.map(({ action, tool, outcome }) => `${action} ${tool ?? '-'} ${outcome}`);
  for (const line of ['tool.call start_report OK', 'approval.approve start_report OK', 'consent.give - OK']) {
    assert.ok(told.includes(line), `${line} is not in ${told}`);
  }
  assert.equal(items.filter(({ action }) => action === 'tool.call').length, 21);
});

test('the picker says what each tenant allows, and the pick is held to it', async (t) => {
  const client = await clientOf('picked');
  const browser = stack.browser();
  const decide = (page) => (page.url.pathname === '/auth/consent' ? undefined : 'allow');
  const early = await atConsent(client, 'staff', { browser, decide });
  assert.doesNotMatch(early.page.text, /Allows only reading|Does not allow/);

  await setPolicy(t, 'picked', 'team-red', 'read_only');
  await setPolicy(t, 'picked', 'team-blue', 'off');
  await onEachReplica('tenants', early, 'staff', ({ text }) => text.includes('is_closed'));
  const attempt = await atConsent(client, 'staff', { browser });
  assert.match(attempt.page.text, /team-red Allows only reading/);
  assert.match(attempt.page.text, /team-blue Does not allow this app/);
  const closed = await browser.submit(attempt.page.form('decision'), { decision: 'allow', tenant: 'team-blue' });
  assertErrorPage(closed, 403, 'connection_refused');
  assert.equal((await allow(client, attempt, 'staff', { tenant: 'team-red' })).scope, 'tools:read');
});

test('the picker offers nothing while a tenant’s policy cannot be checked', async (t) => {
  const decide = (page) => (page.url.pathname === '/auth/consent' ? undefined : 'allow');
  const begin = async () => atConsent(await clientOf('picked'), 'staff', { decide });
  // Two clients, since a replica remembers what it has read about one.
  const [early, attempt] = [await begin(), await begin()];
  await setPolicy(t, 'picked', 'team-red', 'on', ['redirect_uri:https://client.example/callback']);
  await onEachReplica('tenants', early, 'staff', ({ text }) => text.includes('is_closed'));
  const reload = () => attempt.browser.open(attempt.page.url);
  assertErrorPage(await withoutTable('clients', reload), 503, 'temporarily_unavailable');
  assert.match((await reload()).text, /team-red Does not allow this app/);
});

test('the gateway checks the tenant’s claim and the picker itself, whatever the verifier asks', async () => {
  const { page } = await atConsent(await clientOf('team'), 'bob', { organization: 'team-red' });
  const about = { id: page.url.searchParams.get('request'), user_id: await idOf('bob') };
  const ask = (question, claims) => asVerifier(stack, `authorizations/${question}`, { ...about, claims });
  expectStatus(await ask('admit', { org_id: 'team-red' }), 200);
  for (const question of ['admit', 'approve']) {
    assert.equal(expectStatus(await ask(question, {}), 403).error.code, 'no_tenant');
  }
  expectStatus(await ask('tenants', { org_id: 'team-red' }), 503);
});

test('a connection beyond the limit ends the least recently used', async () => {
  const { login, client, browser, tokens: oldest } = await member();
  const connect = () => client.tokensFor(login, { browser });
  const [idle, third] = [await connect(), await connect()];
  for (const tokens of [idle, third, oldest]) await assertWorks(stack.mcpUrl, tokens);
  const fourth = await connect();
  await eventually(() => assertDead(stack.mcpUrl, idle).then(() => true));
  for (const tokens of [oldest, third, fourth]) await assertWorks(stack.mcpUrl, tokens);
  assert.match((await eventOf(login, 'connection.end')).detail, /too_many_connections/);
});

test('disconnecting an account revokes it at the provider, and leaves the agent connected', async (t) => {
  await stack.idp.setAccessTokens({ format: 'opaque' });
  t.after(() => stack.idp.setAccessTokens({ format: 'jwt' }));
  const { login, browser, mcp } = await member();
  const [refresh] = await stack.idp.issued({ account: login, client: 'report-api', type: 'refresh_token' });
  const [access] = await stack.idp.issued({ account: login, client: 'report-api', type: 'access_token' });
  assert.deepEqual([await isActiveAtProvider(refresh), await isActiveAtProvider(access)], [true, true]);

  assert.match((await press(browser, LINKED)).text, /Example Reports has revoked our access\..*No account is linked/);
  assert.deepEqual([await isActiveAtProvider(refresh), await isActiveAtProvider(access)], [false, false]);
  assert.deepEqual([await grantsOf(stack, login), await queuedFor(login)], [[], []]);
  assert.doesNotMatch((await browser.open(ACCOUNT)).text, /has revoked/, 'it is said once');
  const event = await eventOf(login, 'grant.revoke');
  assert.deepEqual([event.actor, JSON.parse(event.detail).at_provider], ['user', 'revoked']);

  assertConnected(await browser.walk(await linkFrom(mcp), { login }));
  assert.equal(await whoIs(mcp), login, 'the agent stayed connected');
});

test('a provider that cannot revoke keeps nothing alive on any replica', async (t) => {
  const { browser, mcp } = await linkedTo(t, 'crm');
  const tool = 'crm_get_current_user';
  const replicas = [1, 2].map((n) => new McpCaller(`${stack.address('gateway', 'public', n)}/mcp/crm`, mcp));
  for (const replica of replicas) assert.equal(await whoIs(replica, tool), crm.subject);
  assert.match((await press(browser, LINKED)).text, /cannot ask crm to revoke it/);
  for (const replica of replicas) await eventually(() => linkFrom(replica, tool));
});

test('a grant goes with the last agent that uses it, and no other does', async (t) => {
  const { login, browser, issued } = await linkedTo(t, 'plain');
  const [first, second] = [await signIn(stack, login, { browser }), await signIn(stack, login, { browser })];
  const [refresh] = await stack.idp.issued({ account: login, client: 'report-api', type: 'refresh_token' });

  assert.doesNotMatch((await press(browser, AGENT)).text, /No other assistant/);
  await assertDead(stack.mcpUrl, second.tokens);
  assert.equal((await second.client.refresh(second.tokens.refresh_token)).status, 400);
  assert.equal(await whoIs(first.mcp), login);
  assert.equal(await isActiveAtProvider(refresh), true);

  // The demo's access tokens are JWTs, which it cannot revoke.
  assert.match((await press(browser, AGENT)).text, /No other assistant used your Example Reports account.* will expire by itself/);
  assert.equal(await isActiveAtProvider(refresh), false);
  assert.deepEqual((await grantsOf(stack, login)).map(({ provider }) => provider), ['plain']);
  assert.ok(!revokedTokens().includes(issued.refresh_token));
  assert.equal((await eventOf(login, 'connection.end')).actor, 'user');
});

test('each answer of a provider is told as it is', async (t) => {
  const refusal = (error, status = 400) => ({ status, json: { error } });
  const onlyBasic = ({ headers }) => (headers.authorization ? accept() : refusal('invalid_client', 401));
  const person = await linkedTo(t, 'plain');
  for (const [handler, words] of [
    [onlyBasic, /Plain has revoked our access/],
    [() => refusal('invalid_token'), /Plain has revoked our access/],
    [() => refusal('unsupported_token_type'), /Plain would not revoke it/],
    [() => ({ json: { ok: false, error: 'invalid_auth' } }), /Plain would not revoke it/],
    [() => refusal('invalid_client', 401), /Plain has not confirmed/],
  ]) {
    revoker.handler = handler;
    assert.match((await press(person.browser, LINKED)).text, words);
    assert.ok(revokedTokens().includes(person.issued.refresh_token));
    assert.deepEqual(await grantsOf(stack, person.login), []);
    assertConnected(await person.browser.walk(person.link, person));
  }
  assert.deepEqual(await queuedFor(person.login), [], 'a retry could end the new grant too');
});

test('linking again leaves the revocation of another tenant’s grant', async (t) => {
  const person = await linkedTo(t, 'plain');
  revoker.handler = () => ({ status: 503 });
  await press(person.browser, LINKED);
  await stack.sql(`UPDATE broker.revocations SET tenant = 'team-blue' WHERE ${OWNED}`, [person.login]);
  assertConnected(await person.browser.walk(person.link, person));
  assert.equal((await queuedFor(person.login)).length, 1);
});

test('a provider that is down is asked again, for a day', async (t) => {
  const [patient, hopeless] = [await linkedTo(t, 'plain'), await linkedTo(t, 'plain')];
  const { refresh_token, access_token } = patient.issued;
  revoker.handler = () => ({ status: 503 });
  for (const { browser, mcp } of [patient, hopeless]) {
    assert.match((await press(browser, LINKED)).text, /Plain has not confirmed that our access is revoked/);
    await eventually(() => linkFrom(mcp, PLAIN_TOOL));
  }
  assert.ok(!JSON.stringify(await queuedFor(patient.login)).includes(refresh_token));

  revoker.handler = ({ text }) => (text.includes(hopeless.issued.refresh_token) ? { status: 503 } : accept());
  await Promise.all([makeDue(patient.login), makeDue(hopeless.login, ', expires_at = now()')]);
  for (const { login } of [patient, hopeless]) await eventually(async () => (await queuedFor(login)).length === 0);
  assert.ok(revokedTokens().includes(access_token));
  const series = 'tenantgate_grant_revocations_total{provider="plain",outcome="abandoned"}';
  assert.equal((await metricOf(stack, 'token-broker', series, 1)) + (await metricOf(stack, 'token-broker', series, 2)), 1);
});

test('a refresh or a flow under way brings no grant back, and its tokens are revoked', async (t) => {
  const [refreshing, linking] = [await linkedTo(t, 'plain'), await linkedTo(t, 'plain')];
  async function disconnectDuring({ browser }, start) {
    const holding = holdTokens();
    const ending = start();
    const { tokens, release } = await holding;
    assert.match((await press(browser, LINKED)).text, /The account is disconnected/);
    release();
    return { tokens, ended: await ending };
  }

  crm.revokeAccessTokens();
  const refresh = await disconnectDuring(refreshing, () => linkFrom(refreshing.mcp, PLAIN_TOOL));
  const flow = await disconnectDuring(linking, () => linking.browser.walk(linking.link, linking));
  assertErrorPage(flow.ended, 502, 'connect_failed');
  for (const { tokens } of [refresh, flow]) await eventually(() => revokedTokens().includes(tokens.refresh_token));
  for (const { login } of [refreshing, linking]) {
    assert.deepEqual([await grantsOf(stack, login), await flowsOf(stack, login)], [[], []]);
  }
});

test('a form works only in its own session, and another’s id looks like a missing one', async () => {
  const [owner, other] = [await member(), await member()];
  await owner.mcp.error('start_report', A_REPORT);
  const page = await owner.browser.open(ACCOUNT);
  const [agent, linked, approval] = [AGENT, LINKED, DENY].map((action) => formsOn(page, action)[0]);
  const theirs = await other.browser.open(ACCOUNT);
  assert.deepEqual([formsOn(theirs, AGENT).length, formsOn(theirs, DENY).length], [1, 0]);
  assert.doesNotMatch(theirs.text, /start_report/);

  for (const form of [agent, linked, approval]) {
    const foreign = { method: 'POST', headers: { origin: site.url }, body: new URLSearchParams(form.fields) };
    for (const refused of [
      await other.browser.submit(form),
      await stack.browser().submit(form),
      await owner.browser.submit(form, { csrf: '' }),
      await owner.browser.submit(form, { id: randomUUID() }),
      await owner.browser.request(form.action, foreign),
    ]) {
      assertErrorPage(refused, 403, 'form_expired');
    }
  }
  const user_id = await idOf(other.login);
  for (const [list, form] of Object.entries({ agents: agent, linked })) {
    const ask = async (id) => expectStatus(await asVerifier(stack, `account/${list}/disconnect`, { user_id, id }), 200);
    const missing = await ask(randomUUID());
    assert.equal(missing.found, false);
    assert.deepEqual([await ask(fieldOf(form, 'id')), await ask('not-an-id')], [missing, missing]);
  }
  assert.equal(await whoIs(owner.mcp), owner.login);

  const unrecorded = await withoutTable('approvals', () => owner.browser.submit(approval));
  assertErrorPage(unrecorded, 503, 'temporarily_unavailable');
  assert.match((await owner.browser.submit(approval)).text, /The request is denied/);
  assert.match((await owner.browser.submit(agent)).text, /The assistant is disconnected/);
  assert.match((await owner.browser.submit(agent)).text, /That was already disconnected/);
  assert.match((await owner.browser.submit(approval)).text, /already been answered, or had expired/);
});

test('only the gateway may list or remove grants, and it gets no token', async (t) => {
  const { login, issued } = await linkedTo(t, 'plain');
  const json = { user_id: await idOf(login), id: randomUUID() };
  const ask = (route, caller) =>
    request(`${stack.address('token-broker', 'internal')}/internal/${route}`, {
      json,
      bearer: stack.env[`TENANTGATE_${caller}_TO_BROKER_KEY`],
    });
  for (const route of ['grants/list', 'grants/disconnect', 'revocations/attempt', 'grants/erase']) {
    assert.equal((await ask(route, 'VERIFIER')).status, 401, route);
    const reply = await ask(route, 'GATEWAY');
    assert.equal(reply.status, 200, route);
    assert.equal(reply.text.includes('"plain"'), /list|erase/.test(route), route);
    assert.ok(!reply.text.includes(issued.access_token) && !reply.text.includes(issued.refresh_token));
  }
});

test('the broker takes only UUIDs, and keeps a revocation whose tokens do not open', async (t) => {
  const bearer = stack.env.TENANTGATE_GATEWAY_TO_BROKER_KEY;
  const ask = (route, json) => request(`${stack.address('token-broker', 'internal')}/internal/${route}`, { json, bearer });
  async function revokeWith(sealedTokens) {
    const { login, issued } = await linkedTo(t, 'plain');
    const user_id = await idOf(login);
    const { id } = (await grantsOf(stack, login)).find(({ provider }) => provider === 'plain');
    for (const bad of [{ user_id: login, id }, { user_id, id: 'plain' }]) {
      assert.match(expectStatus(await ask('grants/disconnect', bad), 400).error.message, /id is not a UUID/);
    }
    const [{ revocation }] = expectStatus(await ask('grants/disconnect', { user_id, id }), 200).grants;
    await stack.sql(`UPDATE broker.revocations SET sealed_tokens = ${sealedTokens} WHERE id = $1`, [revocation]);
    const { outcome } = expectStatus(await ask('revocations/attempt', { id: revocation }), 200);
    return [outcome, revokedTokens().includes(issued.refresh_token), (await queuedFor(login)).length];
  }
  assert.deepEqual(await revokeWith('sealed_tokens'), ['revoked', true, 0]);
  assert.deepEqual(await revokeWith("'f' || sealed_tokens"), ['pending', false, 1]);
});

test('only the verifier may ask the gateway about an account', async () => {
  const lists = ['agents', 'linked', 'approvals', 'activity', 'agents/disconnect', 'linked/disconnect'];
  for (const route of ['authorizations/admit', ...lists.map((list) => `account/${list}`)]) {
    assert.match((await asVerifier(stack, route, {})).json.error.message, /must be text/);
    for (const bearer of [undefined, stack.env.TENANTGATE_ADMIN_KEY]) {
      const url = `${stack.address('gateway', 'internal')}/internal/${route}`;
      assert.equal((await request(url, { json: {}, bearer })).status, 401, route);
    }
  }
});

test('erasing a user revokes their grants, and their old session starts afresh', async (t) => {
  const { login, browser, issued } = await linkedTo(t, 'plain');
  const id = await idOf(login);
  expectStatus(await admin('DELETE', `users/${id}`), 204);
  assert.deepEqual(revokedTokens().slice(-2), [issued.refresh_token, issued.access_token]);
  for (const table of ['grants', 'links', 'flows', 'confirmations', 'revocations']) {
    assert.deepEqual(await stack.sql(`SELECT * FROM broker.${table} WHERE user_id = $1`, [id]), []);
  }
  assert.match((await browser.walk(ACCOUNT, { login })).text, /No assistant is connected/);
  assert.notEqual(await idOf(login), id);
});

test('a link that is made after an erasure stores no grant', async (t) => {
  const person = await linkedTo(t, 'plain');
  const json = { user_id: await idOf(person.login), tenant: '', provider: 'plain', endpoint: 'plain' };
  async function followLateLink() {
    const url = `${stack.address('token-broker', 'internal')}/internal/links`;
    const reply = await request(url, { json, bearer: stack.env.TENANTGATE_GATEWAY_TO_BROKER_KEY });
    return person.browser.walk(expectStatus(reply, 200).url, person);
  }
  expectStatus(await admin('POST', `users/${json.user_id}/revoke`), 200);
  assertConnected(await followLateLink());
  expectStatus(await admin('DELETE', `users/${json.user_id}`), 204);
  assertErrorPage(await followLateLink(), 502, 'connect_failed');
  assert.deepEqual(await stack.sql('SELECT FROM broker.grants WHERE user_id = $1', [json.user_id]), []);
  await eventually(() => revokedTokens().includes(person.issued.refresh_token));
});

test('each user source has an account of its own', async () => {
  const { browser } = await member();
  const choice = await browser.open(`${stack.url}/account?source=gone`);
  assert.match(choice.text, /main localhost Signed in as member-\d+ Open partners 127.0.0.1 Sign in/);
  assert.match((await browser.open(`${stack.url}/account?source=partners`)).text, /Signed in as dora.*No assistant is connected/);
  assert.equal(formsOn(await browser.open(ACCOUNT), AGENT).length, 1);
});

/** Checks a page in light on a desktop and in dark on the narrowest phone, and photographs it. */
async function inspect(page, name) {
  for (const [look, colorScheme, width] of [
    ['light', 'light', 760],
    ['dark-phone', 'dark', 320],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 700 });
    const faults = await page.evaluate(() =>
      [
        ...[...document.querySelectorAll('html, main, li div')].filter((one) => one.scrollWidth > one.clientWidth),
        ...[...document.querySelectorAll('button, .button')].filter((one) => one.offsetHeight < 44),
      ].map((one) => one.outerHTML.slice(0, 100)),
    );
    assert.deepEqual([...faults, ...(await accessibilityViolations(page))], [], `${name}, ${look}`);
    await page.screenshot({ path: join(ROOT, `build/screenshots/${name}-${look}.png`), fullPage: true });
  }
}

test('in Chromium: connect, review, deny and disconnect, with hostile text staying text', async () => {
  const name = `"><img src=x onerror=alert(1)>{{csrf}}${'W'.repeat(40)}`;
  const argument = '</code><script>alert(2)</script><form action="/x">';
  const page = await (await chromium.newContext()).newPage();
  const click = (label, within = page) => within.getByRole('button', { name: label, exact: true }).first().click();
  const status = (words) => page.getByRole('status').getByText(words).waitFor();

  await page.goto(stack.url);
  await page.getByRole('link', { name: 'your account' }).click();
  await page.getByRole('link', { name: 'Sign in' }).first().click();
  await page.getByLabel('Name').fill('alice');
  await click('Sign in');
  await page.getByText('No assistant is connected').waitFor();

  const reader = await OAuthClient.discover(stack, { redirectUri: `${site.url}/cb` });
  await reader.register({ client_name: 'Desk assistant' });
  const attempt = reader.begin();
  await page.goto(attempt.url);
  await page.getByLabel('Read-only').check();
  await inspect(page, 'consent-read-only');
  await click('Allow');
  await page.waitForURL('**/idp/**');
  await click('Allow');
  await page.waitForURL(`${site.url}/cb?*`);
  const code = new URL(page.url()).searchParams.get('code');
  assert.equal((await reader.exchange({ ...attempt, code })).json.scope, 'tools:read');
  const [{ id }] = await stack.sql(`SELECT id FROM gateway.connections WHERE ${OWNED}`, ['alice']);
  expectStatus(await admin('PUT', `switches/connection/${id}`, { reason: 'For admins only' }), 200);

  const resource = `${stack.mcpUrl}/team`;
  const hostile = await OAuthClient.discover(stack, { redirectUri: 'https://agent.example/cb', resource });
  await hostile.register({ client_name: name });
  const tokens = await hostile.tokensFor('alice', { organization: 'team-red' });
  const mcp = new McpCaller(resource, { token: tokens.access_token });
  const report = { ...A_REPORT, topic: `${argument}\u202e` };
  await mcp.value('list_reports');
  await mcp.send('tools/call', { name: '<svg onload=alert(3)>', arguments: { long: 'x'.repeat(900) } });
  assert.equal((await mcp.error('start_report', report)).code, 'APPROVAL_REQUIRED');
  await eventOf('alice', 'tool.call', 'APPROVAL_REQUIRED');

  await page.goto(ACCOUNT);
  const [approvals, agents, activity] = await Promise.all(
    ['#approvals', '#agents', '#activity'].map((list) => page.locator(list).innerText()),
  );
  for (const text of [approvals, agents, activity]) assert.ok(text.includes(name), text);
  assert.match(agents, /Can make changes\s+Access goes to agent.example.*team-red.*last used just now/s);
  assert.match(agents, /Desk assistant Suspended Read-only.*not used yet/s);
  assert.ok(activity.includes(`${JSON.stringify(argument).slice(0, -1)}\\u202`), activity);
  assert.doesNotMatch(activity, /For admins only|x{300}/);
  assert.equal(await page.locator('img, script, svg, [onerror], [action="/x"]').count(), 0);
  await inspect(page, 'account');

  await page.getByRole('link', { name: 'Review' }).click();
  await page.getByRole('heading', { name: 'Approve this action?' }).waitFor();
  await page.goBack();
  await click('Deny');
  await status('The request is denied.');
  assert.equal((await mcp.error('start_report', report)).code, 'APPROVAL_DENIED');

  await click('Disconnect', page.locator('#agents li', { hasText: 'agent.example' }));
  await status('has revoked our lasting access');
  await page.screenshot({ path: join(ROOT, 'build/screenshots/account-disconnected.png') });
  await eventually(() => assertDead(resource, tokens).then(() => true));

  await click('Sign out');
  await page.getByRole('link', { name: 'your account' }).click();
  await page.getByRole('heading', { name: 'Choose how you sign in' }).waitFor();
  assert.equal(await page.getByText('Signed in as').count(), 0);
  await inspect(page, 'account-sources');
});

test('while the broker is down, an agent can still be disconnected', async () => {
  const { browser, tokens } = await member();
  await stack.stop('token-broker');
  const page = await press(browser, AGENT);
  assert.match(page.text, /The assistant is disconnected. We could not check its linked accounts/);
  assert.match(page.text, /We can’t show your linked accounts right now/);
  await assertDead(stack.mcpUrl, tokens);
});
