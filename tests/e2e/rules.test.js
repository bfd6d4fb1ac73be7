// Rules that show, hide, allow and deny, and `tenantgate explain`.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { decodeJwt } from 'jose';
import { configWith, Project, tenantgate } from './support/cli.js';
import { ROOT } from './support/folders.js';
import { eventually, McpCaller, MODERN, OAuthClient, request, startDouble, startStack } from './support/index.js';
import { signJwt, startOidcDouble } from './support/oidc-double.js';
import { EXTENSION, LEGACY } from './support/renders.js';
import { assertDescribed, GATEWAY_API } from './support/report-openapi.js';

const OPENAPI = join(ROOT, 'tests/e2e/fixtures/shop.openapi.yaml');
const ALL = ['cancel_export', 'create_refund', 'get_export', 'get_forecast', 'get_payroll', 'list_orders', 'start_export'];
const allBut = (...names) => ALL.filter((name) => !names.includes(name));

const idp = await startOidcDouble();
const api = await startDouble();
const profiles = {};
let profileStatus;
const sent = () => api.requests.filter(({ path }) => path !== '/me');

beforeEach(() => {
  profileStatus = 200;
  api.requests.length = 0;
  api.handler = ({ path, headers }) => {
    if (path !== '/me') return { json: { id: 'e1', status: 'running' } };
    return { status: profileStatus, json: profiles[decodeJwt(headers.authorization.slice(7)).sub] };
  };
});

const is = (field, operator, value) => ({ field, operator, value });
const rule = (name, effect, tool, ...when) => ({ name, effect, tools: [`shop/${tool}`], when });
const endpoint = (settings) => ({ user_source: 'staff', tools: ['shop/*'], ...settings });
const only = (name, settings) => ({ ...settings, endpoints: [name] });

const stack = await startStack({
  overlay: {
    user_sources: { staff: idp.asSource() },
    backends: {
      shop: {
        openapi: OPENAPI,
        url: api.url,
        auth: { assertion: { audience: 'shop' } },
        profile: { path: '/me', cache_seconds: 0 },
        tools: { start_export: { job: { id: 'id', status: 'get_export', result: 'get_export', cancel: 'cancel_export' } } },
      },
    },
    endpoints: {
      shop: endpoint(),
      found: endpoint({ search: { pinned: ['get_payroll'] } }),
      picked: endpoint({ tenant: { pick: { backend: 'shop', list: 'teams' } } }),
    },
    rules: [
      rule('payroll-for-hr', 'show', 'get_payroll', is('claims.groups', 'contains', 'hr')),
      rule('payroll', 'hide', 'get_payroll'),
      rule('forecast-is-pro', 'hide', 'get_forecast', is('profile.plan', 'not_equals', 'pro')),
      rule('hidden-by-profile', 'hide', 'start_export', is('profile.hide', 'contains', 'start')),
      rule('status', 'hide', 'get_export', is('profile.hide', 'contains', 'status')),
      rule('cancel', 'hide', 'cancel_export', is('profile.hide', 'contains', 'cancel')),
      only('found', rule('guests-read', 'hide', '*', is('claims.groups', 'contains', 'guests'), is('risk', 'not_equals', 'read'))),
      only('picked', rule('eu-only', 'hide', 'list_orders', is('tenant.region', 'not_equals', 'eu'))),
      rule('small-pages', 'deny', 'list_orders', is('arguments.limit', 'greater_than', 100)),
      rule('outsiders', 'deny', 'create_refund', is('arguments.notify.*', 'exists'), is('arguments.notify.*', 'not_matches', '*@example.com')),
      rule('small-refunds', 'allow', 'create_refund', is('arguments.amount', 'at_most', 100)),
      rule('managers', 'allow', 'create_refund', is('profile.role', 'equals', 'manager')),
      { ...rule('refunds', 'deny', 'create_refund'), message: 'Refunds over 100 need a manager.' },
    ],
  },
});

const ADMIN_KEY = stack.env.TENANTGATE_ADMIN_KEY;

/** A new person with these claims and this profile. */
async function connect({ at = 'shop', claims = { groups: [] }, profile, consent, params } = {}) {
  const subject = (idp.subject = randomUUID());
  idp.idToken = (given) => signJwt({ ...given, ...claims }, idp.key);
  profiles[subject] = { plan: 'pro', hide: [], ...profile };
  const client = await OAuthClient.registered(stack, { resource: `${stack.mcpUrl}/${at}` });
  const browser = stack.browser(idp.url);
  const attempt = client.begin(params);
  const page = await browser.open(attempt.url);
  const back = await browser.submit(page.form('decision'), { decision: 'allow', ...consent });
  const { json } = await client.exchange({ ...attempt, code: back.location.searchParams.get('code') });
  const [row] = await stack.sql('SELECT id, claims FROM gateway.connections WHERE client_id = $1', [client.clientId]);
  return Object.assign(new McpCaller(client.resource, { token: json.access_token }), row, { profile: profiles[subject] });
}

const speaking = ({ url, token }, revision, capabilities) => new McpCaller(url, { token, revision, capabilities });
const names = async (mcp) => (await mcp.tools()).map(({ name }) => name).sort();
const search = async (mcp, query) => (await mcp.value('search_tools', { query })).tools.map(({ name }) => name);

/** What comes back for a name in every way of calling it, with the name itself taken out. */
async function answersTo(mcp, name) {
  const ways = [[MODERN, {}], [MODERN, {}, EXTENSION], [LEGACY, {}], [LEGACY, { task: {} }], [LEGACY, { task: 7 }]];
  const forms = [{ name }, ...(mcp.url.endsWith('found') ? [{ name: 'use_tool', arguments: { name } }] : [])];
  const answers = [];
  for (const [revision, params, capabilities] of ways) {
    for (const form of forms) {
      const { status, headers, text } = await speaking(mcp, revision, capabilities).send('tools/call', { ...form, ...params });
      answers.push([status, Object.keys(headers), text.replaceAll(name, 'NAME')]);
    }
  }
  return answers;
}

async function assertUnknown(mcp, ...hidden) {
  const expected = await answersTo(mcp, 'no_such_tool');
  const before = sent().length;
  for (const name of hidden) assert.deepEqual(await answersTo(mcp, name), expected, name);
  assert.equal(sent().length, before);
  return expected;
}

const auditedWith = (mcp, mark) =>
  eventually(async () => {
    const rows = await stack.sql('SELECT detail FROM gateway.audit_events WHERE connection_id = $1', [mcp.id]);
    return rows.some(({ detail }) => detail?.includes(JSON.stringify(mark)));
  });

test('the list follows claims and profile, and what is missing or of another type hides', async () => {
  const hr = await connect({ claims: { groups: ['eng', 'hr'], unnamed: 'x' } });
  assert.deepEqual(await names(hr), ALL);
  assert.deepEqual(JSON.parse(hr.claims), { groups: ['eng', 'hr'] });
  assert.equal((await hr.result('tools/list')).ttlMs, 0);
  await hr.value('get_payroll');

  for (const plan of ['basic', undefined, null, ['pro']]) {
    hr.profile.plan = plan;
    assert.deepEqual(await names(hr), allBut('get_forecast'));
  }
  for (const claims of [{ groups: ['eng'] }, { groups: 'hr' }, {}])
    assert.deepEqual(await names(await connect({ claims })), allBut('get_payroll'));
});

test('someone with more groups than a cookie holds still gets their tools', async () => {
  const many = Array.from({ length: 200 }, () => randomUUID());
  assert.deepEqual(await names(await connect({ claims: { groups: [...many, 'hr'] } })), ALL);
  assert.deepEqual(await names(await connect({ claims: { groups: many } })), allBut('get_payroll'));
});

test('a rule reads the picked tenant', async () => {
  const profile = { teams: [{ id: 1, region: 'eu' }, { id: 2, region: 'us' }] };
  const pick = async (tenant) => names(await connect({ at: 'picked', profile, consent: { tenant } }));
  assert.deepEqual(await pick('1'), allBut('get_payroll'));
  assert.deepEqual(await pick('2'), allBut('get_payroll', 'list_orders'));
});

test('a hidden tool is answered like an unknown one, in an outage too', async () => {
  const mcp = await connect({ at: 'found' });
  await mcp.value('use_tool', { name: 'get_forecast' });
  Object.assign(mcp.profile, { plan: 'basic', hide: ['start'] });
  const usual = await assertUnknown(mcp, 'get_payroll', 'get_forecast', 'start_export');
  for (const [, , text] of usual) assert.match(text, /Unknown tool|UNKNOWN_TOOL/);
  await auditedWith(mcp, { layer: 'rules', action: 'hidden', detail: 'forecast-is-pro' });

  profileStatus = 500;
  const inOutage = await assertUnknown(mcp, 'get_payroll', 'get_forecast', 'start_export');
  for (const [, , text] of inOutage) assert.match(text, /TEMPORARILY_UNAVAILABLE.*"retryable":true/);
  assert.equal((await mcp.send('tools/list')).json.error.data.error.retryable, true);
  assert.equal((await mcp.error('search_tools', { query: 'orders' })).retryable, true);
  await mcp.value('list_orders', { limit: 1 });

  profileStatus = 403;
  assert.deepEqual(await assertUnknown(mcp, 'get_forecast'), usual);
});

test('search, pinned tools and the hints of use_tool show only what is visible', async () => {
  const hints = async (mcp) => (await mcp.tools()).find(({ name }) => name === 'use_tool').annotations;
  const hr = await connect({ at: 'found', claims: { groups: ['hr'] } });
  assert.deepEqual(await names(hr), ['get_payroll', 'search_tools', 'use_tool']);
  assert.deepEqual(await search(hr, 'payroll'), ['get_payroll']);
  assert.deepEqual(await search(hr, 'refund'), ['create_refund']);
  assert.equal((await hints(hr)).destructiveHint, true);

  const guest = await connect({ at: 'found', claims: { groups: ['guests'] } });
  assert.deepEqual(await names(guest), ['search_tools', 'use_tool']);
  for (const query of ['payroll', 'get_payroll', 'refund']) assert.deepEqual(await search(guest, query), []);
  assert.equal((await hints(guest)).readOnlyHint, true);
});

test('a connection made read-only has no writing tools, but a narrow token can still step up', async () => {
  const reader = await connect({ consent: { read_only: 'on' } });
  assert.deepEqual(await names(reader), ['get_export', 'get_forecast', 'list_orders']);
  await assertUnknown(reader, 'create_refund', 'start_export');

  const narrow = await connect({ params: { scope: 'tools:read' } });
  assert.deepEqual(await names(narrow), allBut('get_payroll'));
  assert.equal((await narrow.send('tools/call', { name: 'create_refund' })).status, 403);
});

test('no profile is fetched for a connection that is switched off', async () => {
  const mcp = await connect();
  assert.deepEqual(await names(mcp), allBut('get_payroll'));
  const url = `${stack.env.TENANTGATE_GATEWAY_URL}/admin/switches/connection/${mcp.id}`;
  assert.equal((await request(url, { method: 'PUT', json: { reason: 'A test.' }, bearer: ADMIN_KEY })).status, 200);
  await eventually(async () => !(await names(mcp)).includes('get_forecast'));
  api.requests.length = 0;
  await mcp.tools();
  assert.deepEqual(api.requests, []);
});

test('a task uses only visible tools', async () => {
  const mcp = await connect();
  const [legacy, modern] = [speaking(mcp, LEGACY), speaking(mcp, MODERN, EXTENSION)];
  const isMarked = async () => (await legacy.tools()).some(({ execution }) => execution);
  const { taskId } = await modern.call('start_export');
  assert.equal((await modern.result('tasks/get', { taskId })).status, 'working');
  assert.equal(await isMarked(), true);

  profileStatus = 500;
  assert.equal((await modern.result('tasks/get', { taskId })).status, 'working');
  profileStatus = 200;

  for (const hide of [['start'], ['status']]) {
    mcp.profile.hide = hide;
    assert.match((await modern.send('tasks/get', { taskId })).json.error.message, /no longer runs start_export/);
    assert.equal(await isMarked(), false);
  }
  assert.equal((await modern.value('start_export')).id, 'e1');

  mcp.profile.hide = ['cancel'];
  assert.match((await legacy.result('tasks/cancel', { taskId })).statusMessage, /cannot stop this job/);
  assert.ok(sent().every(({ method }) => method !== 'DELETE'));
});

test('calls are judged by their arguments as they would be sent', async () => {
  const mcp = await connect({ at: 'found' });
  await mcp.value('list_orders', { limit: 100 });
  await mcp.value('create_refund', { amount: 100 });
  await mcp.value('create_refund', { amount: 5, notify: ['a@example.com', 'b@example.com'] });
  await mcp.value('create_refund', { amount: 5, notify: [] });
  api.requests.length = 0;

  const denied = [
    ['list_orders', { limit: 101 }],
    ['list_orders', {}],
    ['create_refund', { amount: 5, notify: ['a@example.com', 'b@example.org'] }],
    ...[100.01, '5', null, undefined].map((amount) => ['create_refund', { amount }]),
  ];
  for (const [name, args] of denied) {
    const error = await mcp.error(name, args);
    assert.deepEqual([error.code, error.retryable], ['DENIED_BY_RULE', false]);
    assert.deepEqual(await mcp.error('use_tool', { name, arguments: args }), error);
  }
  assert.match((await mcp.error('create_refund')).message, /nothing was done: Refunds over 100 need a manager\.$/);
  assert.deepEqual(sent(), []);
  await auditedWith(mcp, { layer: 'rules', action: 'denied', detail: 'refunds' });
  const { text } = await request(`${stack.address('gateway', 'ops')}/metrics`);
  assert.match(text, /guardrail_actions_total\{layer="rules",action="denied"\} 15\n/);

  mcp.profile.role = 'manager';
  await mcp.value('create_refund', { amount: 900 });
  profileStatus = 500;
  assert.equal((await mcp.error('create_refund', { amount: 900 })).code, 'TEMPORARILY_UNAVAILABLE');
  await mcp.value('create_refund', { amount: 1 });
});

async function explain(...args) {
  const { status, stdout, stderr } = await stack.cli(['explain', ...args]);
  assert.equal(status, 0, stderr);
  return stdout;
}

test('explain gives the same reasons offline and for a live connection', async () => {
  const claims = { groups: ['eng'] };
  const mcp = await connect({ claims, profile: { plan: 'basic', role: '\u001b[2Jclerk\u202e' } });
  const facts = ['--endpoint', 'shop', '--claims', JSON.stringify(claims), '--profile', JSON.stringify(mcp.profile)];
  const live = await explain('--connection', mcp.id, '--json');
  assert.equal(await explain(...facts, '--json'), live);
  assert.deepEqual(JSON.parse(live).tools.filter(({ shown }) => shown).map(({ tool }) => tool).sort(), await names(mcp));
  assert.match(await explain(...facts), /^get_forecast +hidden by the rule forecast-is-pro +-$/m);

  const call = ['--tool', 'create_refund', '--arguments', '{"amount": "5"}'];
  const text = await explain('--connection', mcp.id, ...call);
  assert.equal(await explain(...facts, ...call), text);
  assert.match(text, /^The call is denied by the rule refunds\.$/m);
  assert.match(text, /skipped small-refunds \(allow, line \d+\): arguments.amount at_most 100 cannot be confirmed: found "5"/);
  assert.ok(text.includes('profile.role equals "manager" is false: found "\\u001b[2Jclerk\\u202e"'), text);
  assert.match(await explain(...facts, ...call, '--read-only'), /^create_refund is hidden, as the connection may only read/);
  assert.deepEqual(sent(), []);

  const path = `/admin/connections/${mcp.id}/explain`;
  const post = (json, bearer) => request(stack.env.TENANTGATE_GATEWAY_URL + path, { json, bearer });
  const described = await post({ tool: 'create_refund' }, ADMIN_KEY);
  assert.equal(described.status, 200);
  assertDescribed(GATEWAY_API, 'POST', path, described);
  assert.equal((await post({ tools: 'create_refund' }, ADMIN_KEY)).status, 400);
  assert.equal((await post({}, mcp.token)).status, 401);
  const mistakes = [
    [['--connection', randomUUID()], /no live connection/],
    [['--connection', mcp.id, '--tool', 'nothing'], /has no tool named nothing/],
    [['--connection', mcp.id, '--tenant', 'a'], /leave out --tenant/],
    [['--endpoint', 'shop', '--claims', '{'], /--claims needs JSON/],
  ];
  for (const [args, reason] of mistakes) assert.match((await stack.cli(['explain', ...args])).stderr, reason);
});

test('lock and explain refuse a rule that selects nothing', async (t) => {
  const configFor = (tool) => ({ ...configWith({ openapi: OPENAPI }), rules: [{ name: 'a', effect: 'hide', tools: [tool] }] });
  const project = new Project(t, { 'tenantgate.yaml': configFor('api/get_payroll') });
  await project.lock();
  project.write({ 'tenantgate.yaml': configFor('api/get_payrol') });
  for (const command of ['lock', 'explain']) {
    const { status, stderr } = await tenantgate([command], { cwd: project.dir });
    assert.equal(status, 1);
    assert.match(stderr, /tenantgate.yaml:\d+: this selects no tool/);
  }
});
