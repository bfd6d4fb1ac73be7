// Each credential works in its own place and in no other.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from './support/folders.js';
import { McpCaller, request, REVISIONS, signIn, startStack } from './support/index.js';
import { atConsent, sessionOf, whoIs, withoutGrant } from './support/trips.js';

const stack = await startStack();
const { env } = stack;
const { mcp, tokens, client, browser } = await signIn(stack, 'alice');
const issued = async (from, type) => (await stack.idp.issued({ client: from, type }))[0];

const CREDENTIALS = {
  gatewayAccess: tokens.access_token,
  gatewayRefresh: tokens.refresh_token,
  delegatedAccess: await issued('report-api', 'access_token'),
  delegatedRefresh: await issued('report-api', 'refresh_token'),
  delegatedId: await issued('report-api', 'id_token'),
  signInAccess: await issued('sign-in', 'access_token'),
  signInId: await issued('sign-in', 'id_token'),
  session: sessionOf(browser).value,
  gatewayToBroker: env.TENANTGATE_GATEWAY_TO_BROKER_KEY,
  verifierToBroker: env.TENANTGATE_VERIFIER_TO_BROKER_KEY,
  verifierToGateway: env.TENANTGATE_VERIFIER_TO_GATEWAY_KEY,
};
assert.ok(Object.values(CREDENTIALS).every((value) => value.length > 20));

const allBut = (own) => Object.entries(CREDENTIALS).filter(([name]) => name !== own);
const asSession = (value) => ({ cookie: `tg_session_main=${value}` });

test('an MCP endpoint takes only the gateway’s access token', async () => {
  for (const url of [stack.mcpUrl, `${stack.mcpUrl}/default`]) {
    for (const revision of REVISIONS) {
      const list = (token, headers) =>
        new McpCaller(url, { token, revision }).send('tools/list', {}, headers);
      assert.equal((await list(CREDENTIALS.gatewayAccess)).status, 200);
      assert.equal((await list(undefined, asSession(CREDENTIALS.session))).status, 401);
      for (const [name, token] of allBut('gatewayAccess')) {
        assert.equal((await list(token)).status, 401, name);
      }
    }
  }
  for (const method of ['GET', 'DELETE']) {
    const status = async (bearer) => (await request(stack.mcpUrl, { method, bearer })).status;
    assert.equal(await status(CREDENTIALS.gatewayAccess), 405);
    for (const [name, bearer] of allBut('gatewayAccess'))
      assert.equal(await status(bearer), 401, name);
  }
});

test('the API takes only the delegated access token', async () => {
  const json = { workspace_id: 'team-red', topic: 'onboarding', report_type: 'basic' };
  const { report_id: id } = await mcp.value('start_report', json);
  for (const [path, options] of [
    ['/api/me'],
    ['/api/reports', { json }],
    [`/api/reports/${id}/status`],
    [`/api/reports/${id}/result`],
  ]) {
    const status = async (more) =>
      (await request(stack.url + path, { ...options, ...more })).status;
    assert.ok([200, 202].includes(await status({ bearer: CREDENTIALS.delegatedAccess })));
    assert.equal(await status({ headers: asSession(CREDENTIALS.session) }), 401);
    for (const [name, bearer] of allBut('delegatedAccess')) {
      assert.equal(
        await status({ bearer }),
        name === 'signInAccess' ? 403 : 401,
        `${path} ${name}`,
      );
    }
  }
});

test('the verifier’s pages and forms take only the session cookie', async () => {
  const person = await withoutGrant(stack);
  const consent = (await atConsent(client, person.login, { browser: person.browser })).page;
  const linkPage = await person.browser.open(person.link);
  const landing = await person.browser.open(`${stack.url}/`);
  const verify = await person.browser.walk(linkPage, { ...person, stopAt: '/auth/verify' });
  const post = ({ action, fields }) => [
    action,
    { ...Object.fromEntries(fields), decision: 'deny' },
  ];
  const own = asSession(sessionOf(person.browser).value);
  const ownAsBearer = { authorization: `Bearer ${sessionOf(person.browser).value}` };

  // Each step, and what its reply holds only for someone who is signed in.
  for (const [[url, form], success] of [
    [[landing.url], /Signed in as/],
    [[consent.url], /Signed in as/],
    [[linkPage.url], /Signed in as/],
    [post(linkPage.form('decision')), /Not connected/],
    [post(consent.form('return_to')), /tg_session_main=/],
    [post(landing.form('csrf')), /tg_session_main=/],
    [post(consent.form('decision')), /access_denied/],
    [[verify.location], /You’re connected/],
  ]) {
    const replyTo = async (headers) => JSON.stringify(await request(url, { form, headers }));
    for (const [name, value] of allBut('session')) {
      const reply = await replyTo({ ...asSession(value), authorization: `Bearer ${value}` });
      assert.doesNotMatch(reply, success, `${url.pathname} ${name}`);
      assert.doesNotMatch(reply, /Signed in as/, `${url.pathname} ${name}`);
    }
    assert.doesNotMatch(await replyTo(ownAsBearer), success);
    assert.match(await replyTo(own), success);
  }
});

test('the token endpoint takes nothing else as a code or a refresh token', async () => {
  const attempt = await client.authorize('alice', { browser });
  for (const [name, value] of allBut('gatewayRefresh')) {
    assert.equal((await client.refresh(value)).json.error, 'invalid_grant', name);
  }
  for (const [name, code] of allBut()) {
    assert.equal((await client.exchange({ ...attempt, code })).json.error, 'invalid_grant', name);
  }
  assert.equal((await client.refresh(attempt.code)).json.error, 'invalid_grant');
  assert.equal(
    (await new McpCaller(stack.mcpUrl, { token: attempt.code }).send('ping')).status,
    401,
  );
  assert.equal((await client.exchange(attempt)).status, 200);
  assert.equal((await client.refresh(CREDENTIALS.gatewayRefresh)).status, 200);
});

test('revoking something that is not the gateway’s ends nothing', async () => {
  for (const [name, value] of allBut()) {
    if (!/^gateway(Access|Refresh)/.test(name))
      assert.equal((await client.revoke(value)).status, 200);
  }
  assert.equal(await whoIs(mcp), 'alice');
});

/** From all of a service's route tables, so that a new route cannot go untested. */
function internalPathsOf(service) {
  const folder = join(ROOT, 'services', service);
  const tables = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('routes.c'));
  return tables.flatMap((name) => readFileSync(join(folder, name), 'utf8').match(/\/internal\/[^"]*/g) ?? []);
}

const INTERNAL = {
  'token-broker': {
    '/internal/tokens': 'gatewayToBroker',
    '/internal/links': 'gatewayToBroker',
    '/internal/grants/list': 'gatewayToBroker',
    '/internal/grants/disconnect': 'gatewayToBroker',
    '/internal/grants/erase': 'gatewayToBroker',
    '/internal/revocations/attempt': 'gatewayToBroker',
    '/internal/links/show': 'verifierToBroker',
    '/internal/grants/check': 'verifierToBroker',
    '/internal/flows': 'verifierToBroker',
    '/internal/flows/callback': 'verifierToBroker',
    '/internal/flows/show': 'verifierToBroker',
    '/internal/flows/confirm': 'verifierToBroker',
    '/internal/confirmations': 'verifierToBroker',
    '/internal/confirmations/show': 'verifierToBroker',
  },
  gateway: Object.fromEntries(internalPathsOf('gateway').map((path) => [path, 'verifierToGateway'])),
};

for (const [service, routes] of Object.entries(INTERNAL)) {
  test(`each internal route of ${service} takes only its own caller’s key`, async () => {
    assert.deepEqual(Object.keys(routes), internalPathsOf(service), 'none is left out');

    for (const [path, caller] of Object.entries(routes)) {
      const post = (base, bearer) => request(base + path, { json: {}, bearer });
      const internal = stack.address(service, 'internal');
      assert.match((await post(internal, CREDENTIALS[caller])).json.error.message, /must be text/);
      for (const [name, bearer] of [['no key'], ...allBut(caller)]) {
        assert.equal((await post(internal, bearer)).status, 401, `${path} ${name}`);
      }
      for (const base of [stack.url, stack.address('gateway', 'public')]) {
        assert.equal((await post(base, CREDENTIALS[caller])).status, 404, path);
      }
    }
  });
}

const [{ id: user_id }] = await stack.sql(`SELECT id FROM gateway.users WHERE subject = 'alice'`);
const grant = { user_id, tenant: '', endpoint: 'default', provider: 'reports' };
const askBroker = (path, options) =>
  request(env.TENANTGATE_BROKER_URL + path, {
    bearer: CREDENTIALS[INTERNAL['token-broker'][path]],
    ...options,
  });

test('the gateway gets no refresh token from the broker, and the verifier no token', async () => {
  const fetched = await askBroker('/internal/tokens', { json: grant });
  assert.equal(fetched.json.access_token, CREDENTIALS.delegatedAccess);
  assert.ok(!fetched.text.includes(CREDENTIALS.delegatedRefresh));
  const checked = await askBroker('/internal/grants/check', { json: grant });
  assert.deepEqual(checked.json, { connected: true, refused_at_ms: 0 });
});

test('the broker refuses malformed and oversized requests by name', async () => {
  const headers = { 'content-type': 'application/json' };
  for (const [options, status, reason] of [
    [{ body: '{', headers }, 400, /JSON/],
    [{ json: [] }, 400, /object/],
    [{ form: grant }, 415, /Content-Type/],
    [{ json: { ...grant, user_id: 'alice' } }, 400, /user_id/],
    [{ json: { ...grant, tenant: undefined } }, 400, /tenant/],
    [{ json: { ...grant, tenant: 'a'.repeat(256) } }, 400, /tenant of up to 255 bytes/],
    [{ json: { ...grant, provider: 'unknown' } }, 503, /Try again/],
    [{ json: { ...grant, padding: 'a'.repeat(300_000) } }, 413, /limit of 262144 bytes/],
  ]) {
    const reply = await askBroker('/internal/tokens', options);
    assert.equal(reply.status, status, reason.source);
    assert.match(reply.json.error.message, reason);
  }
  assert.equal((await askBroker('/internal/tokens', { json: grant })).status, 200);
});

test('a service’s database role cannot read another’s tables', async () => {
  const owned = {
    'broker.grants': env.TENANTGATE_BROKER_DATABASE_URL,
    'gateway.connections': env.TENANTGATE_GATEWAY_DATABASE_URL,
  };
  const urls = [...Object.values(owned), env.REPORT_API_DATABASE_URL, env.JOB_WORKER_DATABASE_URL];
  for (const [table, own] of Object.entries(owned)) {
    const read = (url) => stack.sql(`SELECT FROM ${table}`, [], url);
    assert.ok((await read(own)).length > 0);
    for (const url of urls) if (url !== own) await assert.rejects(read(url), /permission denied/);
  }
});
