// A user source whose flows the company's own app confirms, on two replicas of each service.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { startCompanyApp, VERIFY_PATH } from './support/company-app.js';
import { eventually, OAuthClient, request, signIn, startStack } from './support/index.js';
import { signJwt, startOidcDouble } from './support/oidc-double.js';
import { raceAt } from './support/race.js';
import {
  assertConnected,
  assertErrorPage,
  atConsent,
  flowsOf,
  grantsOf,
  isAtProvider,
  linkFrom,
  metricOf,
  newMember,
  OWNED,
  whoIs,
} from './support/trips.js';

const TOOL = 'notes_get_current_user';
const THREADS = 24;
const WAIT_PLACES = THREADS / 4;
const [KEY, OLD_KEY, PARTNER_KEY] = [1, 2, 3].map(() => randomBytes(16).toString('hex'));

const app = await startCompanyApp();
const notes = await startOidcDouble();
const partner = await startOidcDouble();
const withOrganization = (org_id) => (claims) => signJwt({ ...claims, org_id }, partner.key);
partner.idToken = withOrganization('7');

/** The user sources `main` and `partner` have verifiers, and `plain` has none. */
function overlayWith({ plainTenant = 'org_id' } = {}) {
  const verifier = (env) => ({ url: `${app.url}${VERIFY_PATH}?from=mcp`, key: { env } });
  const [untied, tied] = [notes.asProvider('notes'), partner.asProvider('crm')];
  const tools = [`notes/${TOOL}`];
  const pick = { backend: 'reports', list: 'workspaces', id: 'workspace_id' };
  return {
    user_sources: {
      main: { verifier: verifier('MAIN_KEYS') },
      partner: { ...partner.asSource(), verifier: verifier('PARTNER_KEY') },
      plain: partner.asSource(),
    },
    providers: {
      ...untied.providers,
      crm: { ...tied.providers.crm, user_source: 'partner', scopes: ['openid'] },
    },
    backends: { ...untied.backends, ...tied.backends, reports: { profile: { path: '/api/me' } } },
    endpoints: {
      notes: { user_source: 'main', tools },
      picked: { user_source: 'main', tools: ['reports/*'], tenant: { pick } },
      plain: { user_source: 'plain', tools, tenant: { claim: plainTenant } },
      crm: { user_source: 'partner', tools: ['crm/*'], tenant: { claim: 'org_id' } },
    },
  };
}

const stack = await startStack({
  overlay: overlayWith(),
  replicas: 2,
  env: { MAIN_KEYS: `${KEY}, ${OLD_KEY}`, PARTNER_KEY, THREADS_PUBLIC: String(THREADS) },
});
Object.assign(process.env, { TENANTGATE_URL: stack.url, VERIFIER_KEY: KEY });

const newBrowser = () => stack.browser(app.url, notes.url, partner.url);
const replica = (number) => stack.address('user-verifier', 'public', number);
const codesRedeemed = () => notes.tokenRequests().length;
const metric = (series, number) => metricOf(stack, 'user-verifier', series, number);
const confirmationsOf = (login) =>
  stack.sql(`SELECT * FROM broker.confirmations WHERE ${OWNED}`, [login]);

const confirm = (flow_id, user_id, { base = stack.url, ...options } = {}) =>
  request(`${base}/v1/auth/confirm_user`, { json: { flow_id, user_id }, bearer: KEY, ...options });

const status = (id, { base = stack.url, wait = 0, bearer = KEY } = {}) =>
  request(`${base}/v1/auth/status?id=${id}&wait=${wait}`, { bearer });

function assertRefused(reply, code, error, message = /./) {
  assert.deepEqual([reply.status, reply.json?.code, reply.json?.error], [code, code, error]);
  assert.match(reply.json.msg, message);
}

/** Someone who is connected to an endpoint, and has a link for the grant at `notes`. */
async function withLink(endpoint = 'notes', login = undefined) {
  login ??= await newMember(stack);
  partner.subject = login;
  const { mcp, browser } = await signIn(stack, login, { endpoint, browser: newBrowser() });
  return { login, mcp, browser, link: await linkFrom(mcp, TOOL) };
}

/** Follows a link, or a page, up to the redirect to a path. */
async function follow({ browser, login, link }, stopAt) {
  const page = await browser.walk(link, { login, stopAt });
  assert.equal(page.status, 303, String(page));
  return page.location;
}

const flowIdOf = async (person) => (await follow(person, VERIFY_PATH)).searchParams.get('flow_id');

/** Confirms a flow while the provider keeps back its tokens, until `release` is called. */
async function confirmSlowly(t, person) {
  const flowId = await flowIdOf(person);
  const before = codesRedeemed();
  let release;
  const released = new Promise((resolve) => (release = resolve));
  t.after(() => release());
  notes.during(t, { tokenReply: (json) => released.then(() => ({ json })) });
  const first = confirm(flowId, person.login, { base: replica(1) });
  await eventually(() => codesRedeemed() > before);
  const { json } = await confirm(flowId, person.login, { base: replica(2) });
  return { ...json, first, release };
}

test('connecting passes through the app’s handler, and the first call works', async () => {
  const login = await newMember(stack);
  const { mcp, browser } = await signIn(stack, login, { browser: newBrowser() });
  assert.equal(await whoIs(mcp), login);

  const toApp = browser.history.find(({ location }) => location?.origin === app.url);
  assert.equal(toApp.status, 303);
  assert.match(toApp.location.search, /^\?from=mcp&flow_id=[\w-]{43}$/);
  const back = browser.history.findLast(({ url }) => url.origin === app.url).location;
  assert.match(back.href, new RegExp(`^${stack.url}/auth/continue\\?id=[0-9a-f]{32}$`));
  assertErrorPage(await browser.open(back), 410, 'request_expired');
});

test('a link passes through it too, and a source without a verifier does not', async () => {
  const [alice, dora] = [await withLink(), await withLink('plain')];
  for (const [{ browser, link, login, mcp }, seesApp] of [
    [alice, true],
    [dora, false],
  ]) {
    assertConnected(await browser.walk(link, { login }));
    assert.equal(await whoIs(mcp, TOOL), 'dora');
    assert.equal(
      browser.history.some(({ url }) => url.origin === app.url),
      seesApp,
    );
  }
});

test('a grant that a picker needs is confirmed before consent, which is still asked', async () => {
  const login = await newMember(stack);
  const client = await OAuthClient.registered(stack, { resource: `${stack.mcpUrl}/picked` });
  const decide = (page) => (isAtProvider(page) ? 'allow' : undefined);
  const browser = newBrowser();
  const attempt = await atConsent(client, login, { browser, decide });
  assert.equal((await confirmationsOf(login))[0].outcome, 'connected');

  const choice = { decision: 'allow', tenant: 'team-red' };
  const back = await browser.submit(attempt.page.form('decision'), choice);
  const code = back.location.searchParams.get('code');
  assert.equal((await client.exchange({ ...attempt, code })).status, 200);
});

test('the replies have Arcade’s shapes and no token, with either key in either form', async () => {
  const alice = await withLink();
  const headers = { authorization: OLD_KEY };
  const { json } = await confirm(await flowIdOf(alice), alice.login, { headers });
  const id = json.auth_id;
  assert.deepEqual(json, { auth_id: id, next_uri: `${stack.url}/auth/continue?id=${id}` });
  assert.deepEqual((await status(id, { wait: 59 })).json, {
    id,
    status: 'completed',
    user_id: alice.login,
    provider_id: 'notes',
    scopes: ['read'],
  });
  assert.equal(await whoIs(alice.mcp, TOOL), 'dora');
  assert.ok(stack.logs('user-verifier').some((line) => line.key_position === 2));
});

test('a victim who consents to the starter’s flow gives him nothing', async () => {
  const mallory = await withLink();
  const providerUrl = await follow(mallory, '/authorize');
  const before = codesRedeemed();

  // Nothing that he has seen so far stands for the flow.
  const [{ id }] = await flowsOf(stack, mallory.login);
  const callback = (await newBrowser().request(providerUrl)).location;
  const victim = newBrowser();
  const loginPage = await victim.open(callback);
  for (const known of [id, providerUrl.searchParams.get('state')]) {
    assertRefused(await confirm(known, mallory.login), 400, 'flow_expired');
  }

  const page = await victim.walk(loginPage, { login: 'bob' });
  assert.match(String(page), /^403 .*Nothing was connected/);
  assert.deepEqual(await flowsOf(stack, mallory.login), []);
  const leaked = page.url.searchParams.get('flow_id');
  assertRefused(await confirm(leaked, mallory.login), 400, 'flow_expired');
  assert.equal(codesRedeemed(), before);
  await linkFrom(mallory.mcp, TOOL);
  assertConnected(await mallory.browser.walk(mallory.link, mallory));
});

test('user_id is the exact subject, as text or as a number', async () => {
  const alice = await withLink('notes', '1042');
  const [{ user_id: ours }] = await stack.sql(`SELECT user_id FROM broker.links WHERE ${OWNED}`, [
    alice.login,
  ]);
  const series = 'tenantgate_user_confirmations_total{source="main",outcome="user_mismatch"}';
  const before = await metric(series, 1);
  for (const wrong of [ours, '1042 ', '01042']) {
    const reply = await confirm(await flowIdOf(alice), wrong, { base: replica(1) });
    assertRefused(reply, 400, 'user_mismatch');
  }
  assert.equal(await metric(series, 1), before + 3);
  assert.equal((await confirm(await flowIdOf(alice), 1042)).status, 200);
});

test('a Tenantgate session is no way round the app', async () => {
  const alice = await withLink();
  const verify = await follow(alice, '/auth/verify');
  const flow_id = verify.searchParams.get('flow_id');
  assert.equal((await alice.browser.request(verify)).location.origin, app.url);

  const [{ id, user_id }] = await flowsOf(stack, alice.login);
  const early = await alice.browser.open(`${stack.url}/auth/continue?id=${id}`);
  assertErrorPage(early, 410, 'flow_expired');
  const direct = await request(`${stack.env.TENANTGATE_BROKER_URL}/internal/flows/confirm`, {
    json: { flow_id, user_id },
    bearer: stack.env.TENANTGATE_VERIFIER_TO_BROKER_KEY,
  });
  assert.equal(direct.status, 503);
  assert.deepEqual(await grantsOf(stack, alice.login), []);
  assertConnected(await alice.browser.walk(verify, alice));
});

test('a key sees and touches only its own source’s flows', async () => {
  const [alice, dora] = [await withLink(), await withLink('plain')];
  const flowId = await flowIdOf(alice);
  const verify = await follow(dora, '/auth/verify');
  const asPartner = { bearer: PARTNER_KEY };
  const unknown = await confirm('unknown', alice.login, asPartner);
  assertRefused(unknown, 400, 'flow_expired');
  for (const user of [alice.login, dora.login]) {
    assert.equal((await confirm(flowId, user, asPartner)).text, unknown.text);
    assert.equal((await confirm(verify.searchParams.get('flow_id'), user)).text, unknown.text);
  }
  assertConnected(await dora.browser.open(verify));

  const { auth_id } = (await confirm(flowId, alice.login)).json;
  assert.equal((await status(auth_id)).json.status, 'completed');
  assert.equal((await confirm(flowId, alice.login, asPartner)).text, unknown.text);
  assertRefused(await status(auth_id, asPartner), 404, 'not_found');
});

test('next_uri gives a code only to the browser of the flow’s user', async () => {
  const login = await newMember(stack);
  const client = await OAuthClient.registered(stack);
  const attempt = await atConsent(client, login, { browser: newBrowser() });
  const flowId = await flowIdOf({ ...attempt, link: attempt.page, login });
  const { next_uri } = (await confirm(flowId, login)).json;

  const withKey = await request(next_uri, { bearer: KEY });
  assert.ok(withKey.headers.location.startsWith(`${stack.url}/idp/`), 'it asks for a sign-in');
  const bobs = await newBrowser().walk(next_uri, { login: 'bob' });
  assertErrorPage(bobs, 403, 'user_mismatch');
  assert.ok(!bobs.text.includes(login));
  assert.deepEqual(await stack.sql(`SELECT FROM gateway.connections WHERE ${OWNED}`, [login]), []);

  const code = (await attempt.browser.open(next_uri)).location.searchParams.get('code');
  assert.equal((await client.exchange({ ...attempt, code })).status, 200);
});

test('repeats that race on two replicas agree, and the code is redeemed once', async () => {
  const alice = await withLink();
  const flowId = await flowIdOf(alice);
  const before = codesRedeemed();
  const rows = { rows: `broker.flows WHERE ${OWNED}`, values: [alice.login], count: 4 };
  const replies = await raceAt(stack, rows, () =>
    Promise.all([1, 2, 1, 2].map((n) => confirm(flowId, alice.login, { base: replica(n) }))),
  );
  replies.push(await confirm(flowId, alice.login));
  for (const reply of replies) assert.deepEqual([reply.status, reply.text], [200, replies[0].text]);
  assert.equal(codesRedeemed(), before + 1);

  assertRefused(await confirm(flowId, 'bob'), 400, 'user_mismatch');
  assert.equal((await status(replies[0].json.auth_id)).json.status, 'completed');
});

for (const [failure, fault, shown] of [
  ['denied', { callback: (query) => ({ ...query, error: 'access_denied' }) }, /^200 .*Not connec/],
  ['failed', { tokenReply: () => ({ status: 500 }) }, /^502 .*connect_failed/],
]) {
  test(`a ${failure} flow is confirmed, and its status and its page say so`, async (t) => {
    const alice = await withLink();
    notes.during(t, fault);
    const page = await alice.browser.walk(alice.link, alice);
    assert.match(String(page), shown);
    const { json } = await status(page.url.searchParams.get('id'), { wait: 45 });
    assert.deepEqual([json.status, json.failure], ['failed', failure]);
    assert.deepEqual(await grantsOf(stack, alice.login), []);
  });
}

test('the app cannot vouch for another account or organization at a tied provider', async (t) => {
  const client = await OAuthClient.registered(stack, { resource: `${stack.mcpUrl}/crm` });
  const login = (partner.subject = 'erin');
  const { browser, page } = await atConsent(client, login, { browser: newBrowser() });
  const confirmNew = async () => {
    const flowId = await flowIdOf({ browser, login, link: page });
    return () => confirm(flowId, login, { bearer: PARTNER_KEY });
  };
  partner.during(t, { subject: login, idToken: partner.idToken });
  for (const [subject, organization, error] of [
    ['frank', '7', 'user_mismatch'],
    [login, '8', 'tenant_mismatch'],
  ]) {
    Object.assign(partner, { subject, idToken: withOrganization(organization) });
    const send = await confirmNew();
    assertRefused(await send(), 400, error);
    assertRefused(await send(), 400, error);
  }
  assert.deepEqual(await grantsOf(stack, login), []);
  for (const { id } of await confirmationsOf(login)) {
    const next = await browser.open(`${stack.url}/auth/continue?id=${id}`);
    assertErrorPage(next, 502, 'connect_failed');
  }

  partner.idToken = (claims) => withOrganization('7')({ ...claims, nonce: 'another' });
  const { auth_id } = (await (await confirmNew())()).json;
  assert.equal((await status(auth_id, { bearer: PARTNER_KEY })).json.status, 'failed');
  assert.deepEqual(await grantsOf(stack, login), []);

  partner.idToken = withOrganization('7');
  assert.equal((await (await confirmNew())()).status, 200);
  assert.equal((await grantsOf(stack, login))[0].tenant, '7');
});

test('waits end with the flow, on another replica, and only so many are held', async (t) => {
  const alice = await withLink();
  const { auth_id, next_uri, first, release } = await confirmSlowly(t, alice);
  const options = { base: replica(2), wait: 59 };
  assert.equal((await status(auth_id)).json.status, 'pending');

  const page = alice.browser.open(next_uri);
  const waiting = async (n) => metric('tenantgate_confirmation_waits', n);
  await eventually(async () => (await waiting(1)) + (await waiting(2)) === 1);
  const free = WAIT_PLACES - (await waiting(2));
  const waits = Array.from({ length: free }, () => status(auth_id, options));
  await eventually(async () => (await waiting(2)) === WAIT_PLACES);
  assert.equal((await status(auth_id, options)).json.status, 'pending');
  assert.equal(await metric('tenantgate_confirmation_waits_refused_total', 2), 1);
  const cookie = alice.browser.cookies.all.map(({ name, value }) => `${name}=${value}`).join('; ');
  const crowdedOut = await request(next_uri.replace(stack.url, replica(2)), { headers: { cookie } });
  assert.equal(crowdedOut.status, 503);

  release();
  for (const { json } of await Promise.all(waits)) assert.equal(json.status, 'completed');
  assert.equal((await first).json.auth_id, auth_id);
  assertConnected(await page);
  assert.equal(await waiting(2), 0);
});

test('a wait ends with its time, and when its replica drains', async (t) => {
  const { auth_id, first, release } = await confirmSlowly(t, await withLink());
  assert.equal((await status(auth_id, { wait: 1 })).json.status, 'pending');

  const wait = status(auth_id, { base: replica(2), wait: 59 });
  await eventually(() => metric('tenantgate_confirmation_waits', 2));
  const restarted = stack.restart('user-verifier-2');
  assert.equal((await wait).json.status, 'pending');
  release();
  await Promise.all([first, restarted]);
});

test('an outcome that never came is a failure, and outcomes expire', async () => {
  const alice = await withLink();
  const flowId = await flowIdOf(alice);
  const { auth_id, next_uri } = (await confirm(flowId, alice.login)).json;
  const set = (to) => stack.sql(`UPDATE broker.confirmations SET ${to} WHERE id = $1`, [auth_id]);
  await set('outcome = NULL');
  assert.equal((await status(auth_id)).json.status, 'pending');
  await set(`created_at = now() - interval '46 seconds'`);
  assert.equal((await status(auth_id)).json.status, 'failed');

  await set('expires_at = now()');
  assertRefused(await status(auth_id), 404, 'not_found');
  assertRefused(await confirm(flowId, alice.login), 400, 'flow_expired');
  assertErrorPage(await alice.browser.open(next_uri), 410, 'flow_expired');
  await stack.restart('token-broker-2'); // It sweeps as it starts.
  await eventually(async () => (await confirmationsOf(alice.login)).length === 0);
});

test('an outcome from under other terms is not shown', async () => {
  const alice = await withLink();
  const { auth_id, next_uri } = (await confirm(await flowIdOf(alice), alice.login)).json;
  assertConnected(await alice.browser.open(next_uri));
  await stack.sql(`UPDATE broker.confirmations SET terms = 'earlier' WHERE id = $1`, [auth_id]);
  assertRefused(await status(auth_id), 404, 'not_found');
  assertErrorPage(await alice.browser.open(next_uri), 410, 'flow_expired');
});

test('one user’s outcomes are bounded', async () => {
  const alice = await withLink();
  for (let i = 0; i < 23; i++) await confirm(await flowIdOf(alice), alice.login);
  assert.equal((await confirmationsOf(alice.login)).length, 21);
});

test('a bad key or bad input is refused by name, and the flow survives it', async () => {
  const alice = await withLink();
  const { login } = alice;
  const flowId = await flowIdOf(alice);
  const internalKey = stack.env.TENANTGATE_VERIFIER_TO_BROKER_KEY;
  for (const bearer of ['', KEY.slice(1), `${KEY}0`, `${KEY}, ${OLD_KEY}`, internalKey]) {
    assertRefused(await confirm(flowId, login, { bearer }), 401, 'unauthorized');
    assertRefused(await status('unknown', { bearer }), 401, 'unauthorized');
  }
  for (const bad of [undefined, null, '', 7, [flowId], `${flowId} `, 'a'.repeat(257)]) {
    assertRefused(await confirm(bad, login), 400, 'invalid_request', /flow_id, of 1 to 256/);
  }
  for (const bad of [undefined, null, '', [login], `${login}\0`, 'a'.repeat(256)]) {
    assertRefused(await confirm(flowId, bad), 400, 'invalid_request', /user_id of 1 to 255/);
  }
  for (const [path, options, code, message] of [
    ['confirm_user', { json: { padding: 'a'.repeat(4096) } }, 413, /4096 bytes/],
    ['confirm_user', { form: { flow_id: flowId, user_id: login } }, 415, /Content-Type/],
    ['confirm_user', { json: [] }, 400, /object/],
    ['confirm_user', {}, 405, /method/],
    ['authorize', { json: {} }, 404, /./],
    ['status', {}, 400, /one id/],
    ['status?id=a&id=b', {}, 400, /one id/],
    ['status?id=a&wait=1&wait=1', {}, 400, /wait/],
    ...['60', '-1', '1.5', 'x'].map((wait) => [`status?id=a&wait=${wait}`, {}, 400, /0 to 59/]),
  ]) {
    const { json } = await request(`${stack.url}/v1/auth/${path}`, { bearer: KEY, ...options });
    assert.equal(json.code, code, path);
    assert.match(json.msg, message);
  }
  assert.equal((await confirm(flowId, login)).status, 200);
});

test('user-verifier does not start with a weak or shared key, and never prints one', async () => {
  const file = join(stack.dir, 'keys.yaml');
  const source = (env, url) => ({ ...partner.asSource(), verifier: { url, key: { env } } });
  for (const [A, url, message] of [
    [KEY, app.url, /TENANTGATE_GATEWAY_URL/], // The keys passed, and the next setting is missing.
    [KEY.slice(1), app.url, /keys.yaml:\d+: key 1 must be 32 to 256/],
    [KEY.repeat(9), app.url, /key 1 must be/],
    [`${KEY},,${OLD_KEY}`, app.url, /key 2 must be/],
    [`${KEY} ${OLD_KEY}`, app.url, /key 1 must be/],
    [[1, 2, 3, 4, 5].map((n) => KEY + n).join(), app.url, /at most 4 keys/],
    [`${KEY},${PARTNER_KEY}`, app.url, /key 1 is also key 2 of the user source a/],
    [KEY, `${app.url}/#/verify`, /remove the fragment/],
  ]) {
    const config = {
      ...notes.asProvider('notes'),
      version: 1,
      name: 'Example',
      public_url: stack.url,
      user_sources: { a: source('A', url), main: source('B', app.url) },
    };
    writeFileSync(file, stringify(config));
    const TENANTGATE_COOKIE_KEYS = randomBytes(32).toString('base64');
    const env = { A, B: PARTNER_KEY, TENANTGATE_CONFIG: file, TENANTGATE_COOKIE_KEYS };
    const { stdout } = await promisify(execFile)(join(stack.env.STACK_BIN, 'user-verifier'), {
      env: { ...env, SIGN_IN_SECRET: 'unused' },
    }).catch((error) => error);
    assert.match(stdout, message);
    assert.ok(!stdout.includes(KEY.slice(1)) && !stdout.includes(PARTNER_KEY));
  }
});

test('a link or a flow is void once another claim names its endpoint’s tenants', async () => {
  const [alice, dora] = [await withLink(), await withLink('plain')];
  const [flowId, verify] = [await flowIdOf(alice), await follow(dora, '/auth/verify')];
  await stack.configure(overlayWith({ plainTenant: 'team_id' }));

  const page = await dora.browser.open(verify);
  assert.deepEqual(await grantsOf(stack, dora.login), [], 'org_id 7 is not team_id 7');
  assertErrorPage(page, 410, 'flow_expired');
  assertErrorPage(await dora.browser.open(dora.link), 410, 'link_expired');
  assert.equal((await confirm(flowId, alice.login)).status, 200, 'other endpoints go on');
});

test('with token-broker down, the app’s page can be reloaded later', async () => {
  const alice = await withLink();
  const atApp = await follow(alice, VERIFY_PATH);
  await stack.stop('token-broker');
  const page = await alice.browser.walk(atApp, alice);
  const reply = await status('any');
  await stack.start('token-broker');
  assert.match(String(page), /^503 .*Reload this page/);
  assertRefused(reply, 503, 'temporarily_unavailable');
  assertConnected(await alice.browser.open(atApp));
});

test('no log and no table holds a key or a flow id', async () => {
  const flowIds = app.requests.map(({ query }) => query.get('flow_id'));
  assert.ok(flowIds.length > 0);
  const kept = stack.logText() + (await stack.dump());
  for (const secret of [KEY, OLD_KEY, PARTNER_KEY, ...flowIds]) assert.ok(!kept.includes(secret));
});
