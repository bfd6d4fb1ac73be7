// What a backend is told of the caller: binds, profiles, hosts, picked tenants and assertions.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { createLocalJWKSet, decodeJwt, decodeProtectedHeader, jwtVerify } from 'jose';
import { ROOT } from './support/folders.js';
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
import { startOidcDouble } from './support/oidc-double.js';
import { denyAtProvider, grantsOf, isAtProvider } from './support/trips.js';

const AUDIENCE = 'https://api.example.com';
const HOSTILE = '<img src=x onerror=alert(1)> "Co"';

const api = await startDouble();
const [crm, wiki] = [await startOidcDouble(), await startOidcDouble()];
let workspaces;
let profileStatus;

function userOf({ headers }) {
  return headers['x-user'] ?? decodeJwt(headers.authorization.replace('Bearer ', '')).sub;
}

beforeEach(() => {
  profileStatus = 200;
  workspaces = {
    alice: [
      { id: 'w1', name: 'Acme', region: 'eu' },
      { id: 2, name: HOSTILE, region: 'us' },
      { id: 'w3', region: 'mars' },
    ],
    carol: [{ id: 'w9', name: 'Blue', region: 'us' }],
  };
  api.requests.length = 0;
  api.handler = (sent) => {
    if (sent.path !== '/me') return { json: { ok: true } };
    const user = userOf(sent);
    const json = { id: user === 'bob' ? undefined : 41, workspaces: workspaces[user] ?? [] };
    return { status: profileStatus, json };
  };
});

const backend = (settings) => ({
  openapi: join(ROOT, 'tests/e2e/fixtures/projects.openapi.yaml'),
  url: api.url,
  ...settings,
});
const endpoint = (name, settings) => ({ user_source: 'main', tools: [`${name}/*`], ...settings });
const pick = (name) => ({ tenant: { pick: { backend: name, list: 'workspaces' } } });
const tiedToCrm = (server) => ({
  ...server.asSource(),
  client_secret: { env: 'REPORTS_OAUTH_SECRET' },
  scopes: ['openid'],
  user_source: 'crm',
  recheck_seconds: 1,
});
const byClaim = { tenant: { claim: 'org_id' } };
const inPath = { path: { org_id: 'tenant' } };

const stack = await startStack({
  env: { API_KEY: 'a-shared-service-key' },
  overlay: {
    well_known: { 'openai-apps-challenge': 'token <1>', 'glama.json': '{"a":1}' },
    user_sources: { crm: crm.asSource() },
    providers: { reports: { recheck_seconds: 1 }, crm: tiedToCrm(crm), wiki: tiedToCrm(wiki) },
    backends: {
      keyed: backend({
        auth: { secret: { env: 'API_KEY' }, header: 'X-Api-Key' },
        profile: { path: '/me' },
        bind: {
          ...inPath,
          header: { 'X-User': 'subject', 'X-Issuer': 'idp' },
          query: { viewer: 'claims.email' },
          body: { author_id: 'profile.id' },
        },
      }),
      signed: backend({ auth: { assertion: { audience: AUDIENCE } }, bind: inPath }),
      other: backend({
        prefix: 'other_',
        auth: { assertion: { audience: 'other', seconds: 300 }, header: 'X-Assertion' },
        bind: inPath,
      }),
      regional: backend({
        url: `http://{region}.localhost:${api.port}`,
        hosts: ['eu.localhost', 'us.localhost'],
        auth: { assertion: { audience: AUDIENCE } },
        profile: { path: '/me', url: api.url, cache_seconds: 1 },
        bind: { ...inPath, host: { region: 'tenant.region' } },
      }),
      wiki: backend({ auth: { provider: 'wiki' } }),
      delegated: backend({ auth: { provider: 'reports' }, profile: { path: '/me' }, bind: inPath }),
    },
    endpoints: {
      keyed: endpoint('keyed', byClaim),
      signed: endpoint('signed', { ...byClaim, tools: ['signed/*', 'other/*'] }),
      tied: endpoint('signed', { ...byClaim, tied_provider: 'reports' }),
      wiki: endpoint('wiki', { user_source: 'crm', tied_provider: 'crm' }),
      regional: endpoint('regional', pick('regional')),
      delegated: endpoint('delegated', pick('delegated')),
    },
  },
});

const connect = async (login, name, options) =>
  (await signIn(stack, login, { endpoint: name, ...options })).mcp;
const profileReads = () => api.requests.filter(({ path }) => path === '/me');
const toolRequests = () => api.requests.filter(({ path }) => path !== '/me');

async function sentBy(mcp, tool = 'list_projects', args = {}) {
  await mcp.value(tool, args);
  return api.requests.at(-1);
}

/** Goes as far as our consent page. `choose` answers it, and `finish` also redeems the code. */
async function atPicker(login, name, atProvider = () => 'allow') {
  const resource = `${stack.mcpUrl}/${name}`;
  const client = await OAuthClient.registered(stack, { resource });
  const decide = (page) => (isAtProvider(page) ? atProvider(page) : undefined);
  const attempt = await client.authorize(login, { decide });
  const choose = (tenant, decision = 'allow') =>
    attempt.browser.submit(attempt.page.form('decision'), { decision, tenant });
  const finish = async (tenant) => {
    const code = (await choose(tenant)).location.searchParams.get('code');
    const { json } = await client.exchange({ ...attempt, code });
    return new McpCaller(resource, { token: json.access_token });
  };
  const reload = () => attempt.browser.open(attempt.page.url);
  return { page: attempt.page, choose, finish, reload };
}

test('bound values come from the caller, and the model neither sees nor sets them', async () => {
  for (const [login, tenant] of [
    ['alice', 'team-red'],
    ['carol', 'team-blue'],
  ]) {
    const mcp = await connect(login, 'keyed');
    assert.doesNotMatch(JSON.stringify(await mcp.tools()), /org_id|viewer|author_id|X-User/i);
    const read = await sentBy(mcp);
    assert.equal(read.url, `/orgs/${tenant}/projects?viewer=${login}%40example.com`);
    assert.equal(read.headers['x-user'], login);
    assert.equal(read.headers['x-issuer'], stack.env.STACK_ISSUER);
    const written = await sentBy(mcp, 'create_project', { title: 't' });
    assert.deepEqual(written.json, { title: 't', author_id: 41 });

    const before = api.requests.length;
    for (const args of [{ org_id: 'x' }, { viewer: 'x' }, { 'X-User': 'x' }, { author_id: 1 }]) {
      const { code } = await mcp.error('create_project', { title: 't', ...args });
      assert.equal(code, 'INVALID_ARGUMENT');
    }
    assert.equal(api.requests.length, before);
  }
});

test('a profile is fetched when first needed, as the user, and then remembered', async () => {
  const mcp = await connect('alice', 'keyed');
  await mcp.value('list_projects');
  assert.equal(profileReads().length, 0);
  await mcp.value('create_project', { title: 'one' });
  await mcp.value('create_project', { title: 'two' });
  assert.deepEqual(
    profileReads().map(({ headers }) => [headers['x-user'], headers['x-api-key']]),
    [['alice', 'a-shared-service-key']],
  );
});

test('without a bound value, nothing is sent', async () => {
  const [alice, bob] = [await connect('alice', 'keyed'), await connect('bob', 'keyed')];
  const create = ['create_project', { title: 't' }];
  assert.equal((await bob.error(...create)).code, 'IDENTITY_INCOMPLETE');
  await eventually(() => stack.logText('gateway').includes('profile.id is missing'));
  for (const [status, code] of [
    [500, 'TEMPORARILY_UNAVAILABLE'],
    [400, 'TEMPORARILY_UNAVAILABLE'],
    [404, 'ACCESS_DENIED'],
    [401, 'UNAUTHENTICATED'],
  ]) {
    profileStatus = status;
    assert.equal((await alice.error(...create)).code, code);
  }
  assert.equal(toolRequests().length, 0);
  profileStatus = 200;
  assert.deepEqual(await alice.value(...create), { ok: true });
});

test("the docs' example accepts an assertion, and none that is for another API", async () => {
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/identity.md'), 'utf8'));
  const file = join(stack.dir, 'example.mjs');
  writeFileSync(file, example.replace("'jose'", `'${import.meta.resolve('jose')}'`));
  process.env.TENANTGATE_URL = stack.url;
  const { whoIsCalling } = await import(file);
  const { mcp, client, tokens } = await signIn(stack, 'carol', { endpoint: 'signed' });

  const sent = await sentBy(mcp);
  const idp = stack.env.STACK_ISSUER;
  const caller = { user: 'carol', idp, tenant: 'team-blue', client: client.clientId };
  assert.deepEqual(await whoIsCalling(sent), caller);
  const assertion = sent.headers.authorization.replace('Bearer ', '');
  const claims = decodeJwt(assertion);
  assert.equal(claims.exp - claims.iat, 60);
  assert.notEqual(decodeJwt((await sentBy(mcp)).headers.authorization.slice(7)).jti, claims.jti);

  const { headers } = await sentBy(mcp, 'other_list_projects');
  assert.equal(headers.authorization, undefined);
  assert.equal(decodeJwt(headers['x-assertion']).aud, 'other');
  const [head, , signature] = assertion.split('.');
  const edited = Buffer.from(JSON.stringify({ ...claims, sub: 'alice' })).toString('base64url');
  for (const token of [headers['x-assertion'], `${head}.${edited}.${signature}`, tokens.access_token])
    await assert.rejects(whoIsCalling({ headers: { authorization: `Bearer ${token}` } }));

  const asAssertion = new McpCaller(`${stack.mcpUrl}/signed`, { token: assertion });
  assert.equal((await asAssertion.send('tools/list')).status, 401);
  api.handler = (echoed) => ({ json: { saw: echoed.headers.authorization } });
  assert.deepEqual(await mcp.value('list_projects'), { saw: 'Bearer [redacted]' });
  assert.ok(!stack.logText().includes(signature));
});

test('off-boarding at a tied provider ends a connection that sends assertions', async (t) => {
  const mcp = await connect('bob', 'tied');
  assert.equal(decodeJwt((await sentBy(mcp)).headers.authorization.slice(7)).aud, AUDIENCE);
  await stack.idp.disable('bob');
  t.after(() => stack.idp.enable('bob'));
  const call = () => mcp.send('tools/call', { name: 'list_projects', arguments: {} });
  await eventually(async () => (await call()).status === 401);
  assert.equal((await mcp.send('tools/list')).status, 401);
});

test("another provider's live grant does not stand in for the tied one", async () => {
  const mcp = await connect('dora', 'wiki', { browser: stack.browser(crm.url, wiki.url) });
  const call = { name: 'list_projects', arguments: { org_id: 'a' } };
  await mcp.value(call.name, call.arguments);
  crm.tokenReply = () => ({ status: 400, json: { error: 'invalid_grant' } });
  await eventually(async () => (await mcp.send('tools/call', call)).status === 401);
});

test('a picked tenant fills the path, and its region chooses among the listed hosts', async () => {
  for (const [tenant, region] of [
    ['w1', 'eu'],
    ['2', 'us'],
  ]) {
    const sent = await sentBy(await (await atPicker('alice', 'regional')).finish(tenant));
    assert.equal(sent.path, `/orgs/${tenant}/projects`);
    assert.equal(sent.headers.host, `${region}.localhost:${api.port}`);
    assert.equal(decodeJwt(sent.headers.authorization.slice(7)).tenant, tenant);
  }
  const onMars = await (await atPicker('alice', 'regional')).finish('w3');
  assert.equal((await onMars.error('list_projects')).code, 'IDENTITY_INCOMPLETE');
  assert.equal(toolRequests().length, 2);
});

test("only one of the person's own tenants can be picked, and leaving it ends access", async () => {
  const picker = await atPicker('carol', 'regional');
  for (const tenant of ['w1', 'W9', undefined]) {
    const refused = await picker.choose(tenant);
    assert.deepEqual([refused.status, refused.location], [403, undefined]);
  }
  const mcp = await picker.finish('w9');
  await mcp.value('list_projects');
  workspaces.carol = [{ id: 'w1', region: 'eu' }];
  await eventually(async () => (await mcp.call('list_projects')).isError);
  const sent = toolRequests().length;
  assert.match((await mcp.error('list_projects')).message, /no longer belongs/);
  assert.equal(toolRequests().length, sent);
});

test('with no tenant to offer, or no profile, the page says so', async () => {
  const declined = await (await atPicker('carol', 'regional')).choose(undefined, 'deny');
  assert.equal(declined.location.searchParams.get('error'), 'access_denied');
  assert.match((await atPicker('nobody', 'regional')).page.text, /You need an organization/);
  profileStatus = 403;
  assert.match((await atPicker('carol', 'regional')).page.text, /You need an organization/);
  profileStatus = 500;
  assert.equal((await atPicker('carol', 'regional')).page.status, 503);
});

test('one person waiting for a slow profile holds only a few threads', async () => {
  const { page, reload } = await atPicker('carol', 'regional');
  const answer = api.handler;
  let release;
  const held = new Promise((resolve) => (release = resolve));
  api.handler = (sent) => held.then(() => answer(sent));
  api.requests.length = 0;
  const waiting = Array.from({ length: 8 }, reload);
  await eventually(() => profileReads().length === 8);
  assert.equal((await reload()).status, 503);
  release();
  for (const { status } of [page, ...(await Promise.all(waiting))]) assert.equal(status, 200);
});

test("a picker that needs the user's token collects one grant, before consent", async () => {
  workspaces.dana = workspaces.alice;
  const { page } = await atPicker('dana', 'delegated', denyAtProvider);
  assert.match(page.text, /We need access to your account/);

  for (const tenant of ['w1', 'w3']) {
    const picker = await atPicker('dana', 'delegated');
    assert.match(picker.page.text, /Acme/);
    const sent = await sentBy(await picker.finish(tenant));
    assert.deepEqual([sent.path, userOf(sent)], [`/orgs/${tenant}/projects`, 'dana']);
  }
  assert.equal((await grantsOf(stack, 'dana')).length, 1);
});

test('in Chromium, the picker needs a choice and keeps names as text', async (t) => {
  const chromium = await launchChromium();
  t.after(() => chromium.close());
  const page = await chromium.newPage({ viewport: { width: 760, height: 940 } });
  const options = { resource: `${stack.mcpUrl}/regional`, redirectUri: `${api.url}/back` };
  const client = await OAuthClient.registered(stack, options);
  const attempt = client.begin();
  await page.goto(attempt.url);
  await page.getByLabel('Name').fill('alice');
  await page.getByRole('button', { name: 'Sign in' }).click();

  const allow = page.getByRole('button', { name: 'Allow', exact: true });
  await allow.click();
  assert.equal(await page.locator('input:invalid').count(), 3);
  await page.getByLabel(HOSTILE).check();
  assert.equal(await page.locator('main img').count(), 0);
  assert.deepEqual(await accessibilityViolations(page), []);
  await page.screenshot({ path: join(ROOT, 'build/screenshots/picker.png') });
  await allow.click();
  await page.waitForURL(`${api.url}/back?*`);

  const code = new URL(page.url()).searchParams.get('code');
  const { json } = await client.exchange({ ...attempt, code });
  const sent = await sentBy(new McpCaller(options.resource, { token: json.access_token }));
  assert.equal(sent.path, '/orgs/2/projects');
});

test('well_known serves what the config holds, and nothing else', async () => {
  const get = (name) => request(`${stack.url}/.well-known/${name}`);
  const challenge = await get('openai-apps-challenge');
  assert.equal(challenge.text, 'token <1>');
  assert.match(challenge.headers['content-type'], /^text\/plain/);
  assert.equal((await get('glama.json')).headers['content-type'], 'application/json');
  assert.equal((await get('other')).status, 404);
});

test('a signing key is published before it signs, and withdrawn after', async () => {
  const mcp = await connect('alice', 'signed');
  const old = stack.env.TENANTGATE_GATEWAY_KEYS;
  const fresh = randomBytes(32).toString('base64url');
  const after = async (keys) => {
    await stack.setSecrets({ TENANTGATE_GATEWAY_KEYS: keys });
    const { json } = await request(`${stack.url}/.well-known/jwks.json`);
    assert.ok(json.keys.every((key) => !('d' in key)));
    const assertion = (await sentBy(mcp)).headers.authorization.slice(7);
    return { assertion, verify: (token) => jwtVerify(token, createLocalJWKSet(json)) };
  };
  const both = await after(`${old},${fresh}`);
  const last = await after(fresh);
  const kid = ({ assertion }) => decodeProtectedHeader(assertion).kid;
  assert.notEqual(kid(both), kid(last));
  await both.verify(both.assertion);
  await both.verify(last.assertion);
  await last.verify(last.assertion);
  await assert.rejects(last.verify(both.assertion), { code: 'ERR_JWKS_NO_MATCHING_KEY' });
});
