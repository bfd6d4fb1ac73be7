// Credentials toward MCP servers: each user's own OAuth grant, and every other auth mode.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { stringify } from 'yaml';
import { Browser } from '../../deploy/local/client/browser.js';
import { Computer } from './support/cli-client.js';
import { forward } from './support/deployed.js';
import { certificateAuthority } from './support/double.js';
import { expectStatus } from './support/http.js';
import { eventually, launchChromium, McpCaller, OAuthClient, request, signIn, startDouble, startStack } from './support/index.js';
import { LOCK_CREDENTIAL, startAuthorizationServer, startProtectedUpstream } from './support/oauth-upstream.js';
import { assertConnected, assertErrorPage, expireGrant, grantsOf, linkFrom, OWNED, PROVIDER_CALLBACK, whoIs, withQuery } from './support/trips.js';
import { startUpstream } from './support/upstream.js';

const LOOPBACK = ['127.0.0.0/8', '::1/128'];
const QUERY_KEY = 'key-in-the-query';
const authority = certificateAuthority();
const HTTPS_URL = `https://127.0.0.1:${await forward(() => ({ host: '127.0.0.1', port: stack.port }), authority.server)}`;
const SECRETS = { LOCK_CREDENTIAL, SHARED_KEY: 'shared-key', WALLED_SECRET: 'walled-secret' };

const remote = await startStack({ overlay: { oauth: { private_networks: LOOPBACK } }, env: { SSL_CERT_FILE: authority.file } });
const shared = await startAuthorizationServer({}, { clientSecretExpirySeconds: 0 });
const modern = await startAuthorizationServer({ client_id_metadata_document_supported: true });
const oauthUpstreams = {
  docs: await startProtectedUpstream(shared),
  wiki: await startProtectedUpstream(shared),
  walled: await startProtectedUpstream(shared),
  notes: await startProtectedUpstream(modern),
};
const { docs, wiki, walled, notes } = oauthUpstreams;
wiki.tools.push({ name: 'write' });
const echo = await startUpstream({ tools: [{ name: 'ping', run: () => '{}' }] });

const backends = {
  partner: { mcp: remote.mcpUrl, title: 'Partner Reports', auth: { oauth: {} }, private_networks: LOOPBACK, trust_hints: true },
  keyed: { mcp: echo.url, auth: { secret: { env: 'SHARED_KEY' }, header: 'X-Api-Key' }, bind: { header: { 'X-User': 'subject' } } },
  signed: { mcp: echo.url, auth: { assertion: { audience: 'echo' } } },
  delegated: { mcp: echo.url, auth: { provider: 'reports' } },
};
for (const [name, { url }] of Object.entries(oauthUpstreams)) {
  const lockAuth = { secret: { env: 'LOCK_CREDENTIAL' } };
  backends[name] = { mcp: url, auth: { oauth: {} }, lock_auth: lockAuth, private_networks: LOOPBACK };
}
backends.wiki.mcp += `?key=${QUERY_KEY}`;
backends.walled.auth.oauth = { client_id: 'walled', client_secret: { env: 'WALLED_SECRET' } };
backends.walled.private_networks = ['10.0.0.0/8'];
for (const [name, backend] of Object.entries(backends)) {
  backend.prefix = `${name}_`;
  if (name !== 'partner') backend.tools = { '*': { risk: 'read' } };
}
backends.wiki.tools.wiki_write = { risk: 'write' };
const overlay = {
  backends,
  endpoints: { default: { user_source: 'main', tools: Object.keys(backends).map((name) => `${name}/*`) } },
};

// The operator signs in once, and the stack's own runs of `lock` then find that sign-in.
const operator = new Computer({ after });
const firstConfig = join(operator.home, 'tenantgate.yaml');
fs.writeFileSync(
  firstConfig,
  stringify({
    ...{ version: 1, name: 'Example', public_url: HTTPS_URL, backends: { partner: backends.partner } },
    user_sources: { main: { issuer: `${HTTPS_URL}/idp`, client_id: 'a', client_secret: { env: 'A' } } },
    endpoints: { default: { user_source: 'main', tools: ['partner/*'] } },
  }),
);
const firstLock = await operator.ok(['lock', '--config', firstConfig], { person: { login: 'staff' } });

const env = { ...SECRETS, HOME: operator.home, XDG_STATE_HOME: undefined, BROWSER: '/bin/true' };
const stack = await startStack({ overlay, env, replicas: 2 });

const callbackOf = (name, origin = stack.url) => `${origin}${PROVIDER_CALLBACK}mcp.${name}`;
const registrationsOf = (name, origin) =>
  [...shared.registrations, ...modern.registrations].filter(({ redirect_uris: uris }) =>
    uris.includes(callbackOf(name, origin)),
  );
const allowReview = () => stack.sql('UPDATE broker.registrations SET due_at = now()');

/** A person who is connected to the gateway, and has linked no MCP server. */
async function person(login) {
  const browser = stack.browser(shared.origin, modern.origin);
  return { ...(await signIn(stack, login, { browser })), login };
}

const connect = async ({ mcp, browser, login }, name, stopAt) =>
  browser.walk(await linkFrom(mcp, `${name}_grant`), { login, stopAt });

/** Where the authorization server sends the browser back to, not yet opened. */
const callbackFor = async (who, name) => (await connect(who, name, PROVIDER_CALLBACK)).location;

async function askBroker(route, json, { replica = 1, as = 'VERIFIER' } = {}) {
  const bearer = stack.env[`TENANTGATE_${as}_TO_BROKER_KEY`];
  return request(`${stack.address('token-broker', 'internal', replica)}/internal/${route}`, { json, bearer });
}

async function flowOf({ login }, name) {
  const [{ id }] = await stack.sql('SELECT id FROM gateway.users WHERE subject = $1', [login]);
  return { user_id: id, subject: login, tenant: '', endpoint: 'default', provider: `mcp.${name}` };
}

const [dora, erin] = [await person('dora'), await person('erin')];

test('lock signs the operator in to a second Tenantgate, and pins its provider', () => {
  assert.equal(firstLock.link.origin, remote.url);
  const { oauth, tools } = JSON.parse(fs.readFileSync(stack.env.TENANTGATE_LOCK, 'utf8')).backends.partner;
  assert.ok(tools.partner_get_current_user);
  assert.deepEqual([oauth.issuer, oauth.resource, oauth.sends_iss], [remote.url, remote.mcpUrl, true]);
});

test('two users link their own accounts at a second Tenantgate, refresh, and unlink', async () => {
  const TOOL = 'partner_get_current_user';
  const liveConnections = async (login) => {
    const sql = `SELECT 1 FROM gateway.connections WHERE ${OWNED} AND end_reason IS NULL`;
    return (await remote.sql(sql, [login])).length;
  };
  // Both stacks are on localhost, and so would share cookies in one browser.
  async function link({ mcp, browser, login }, remoteLogin) {
    const question = await browser.open(await linkFrom(mcp, TOOL));
    assert.match(question.text, /Partner Reports is a third party’s server, and not part of Example Reports/);
    assert.match(question.text, /You will sign in at localhost Permissions tools:read, tools:write/);
    const away = await browser.walk(question, { login });
    const back = await remote.browser().walk(away.location, { login: remoteLogin });
    assertConnected(await browser.walk(back.location, { login }));
  }

  await link(dora, 'alice');
  await link(erin, 'carol');
  assert.equal(await whoIs(dora.mcp, TOOL), 'alice');
  await expireGrant(stack, 'erin');
  const partnerGrant = async () => (await grantsOf(stack, 'erin')).find(({ provider }) => provider === 'mcp.partner');
  const before = await partnerGrant();
  const { user_id: user, workspaces } = await erin.mcp.value(TOOL);
  assert.deepEqual([user, workspaces.length], ['carol', 1]);
  assert.match(JSON.stringify(workspaces), /team-blue/);
  assert.equal(Number((await partnerGrant()).version), Number(before.version) + 1);

  assert.equal(await liveConnections('carol'), 1);
  const account = await erin.browser.open(`${stack.url}/account?source=main`);
  assert.match(account.text, /Linked accounts.*Partner Reports/);
  const form = account.forms.find(({ fields }) => fields.some(([, value]) => value === before.id));
  assert.match((await erin.browser.submit(form)).text, /The account is disconnected/);
  assert.equal(await liveConnections('carol'), 0);
  await eventually(() => linkFrom(erin.mcp, TOOL));
  assert.equal(await whoIs(dora.mcp, TOOL), 'alice');
});

test('replicas that all need a client at once register one, and keep its secret sealed', async () => {
  const flow = await flowOf(dora, 'docs');
  const replies = await Promise.all([1, 2, 1, 2, 1, 2].map((replica) => askBroker('flows', flow, { replica })));
  const queries = replies.map((reply) => new URL(expectStatus(reply, 200).url).searchParams);

  const [client, ...others] = registrationsOf('docs');
  assert.deepEqual([client.redirect_uris, client.client_name, others], [[callbackOf('docs')], 'Example Reports', []]);
  for (const query of queries) {
    const sent = ['client_id', 'resource', 'scope', 'code_challenge_method'].map((name) => query.get(name));
    assert.deepEqual(sent, [client.client_id, docs.url, 'read', 'S256']);
  }
  const stored = JSON.stringify(await stack.sql('SELECT * FROM broker.registrations'));
  assert.ok(stored.includes(client.client_id));
  assert.ok(!(stored + stack.logText()).includes(client.client_secret));
});

test('two backends of one issuer share no client, callback, code or grant', async () => {
  assertConnected(await connect(dora, 'docs'));
  const granted = await dora.mcp.value('docs_grant');
  assert.deepEqual([granted.clientId, granted.resource], [registrationsOf('docs')[0].client_id, docs.url]);

  const forWiki = await callbackFor(dora, 'wiki');
  assertErrorPage(await dora.browser.open(callbackOf('docs') + forWiki.search), 410, 'flow_expired');
  const code = (await callbackFor(erin, 'docs')).searchParams.get('code');
  assertErrorPage(await dora.browser.open(withQuery(forWiki, { code })), 502, 'connect_failed');

  assertConnected(await connect(dora, 'wiki'));
  const other = await dora.mcp.value('wiki_grant');
  assert.deepEqual([other.clientId, other.resource], [registrationsOf('wiki')[0].client_id, wiki.url]);
  assert.notEqual(other.clientId, granted.clientId);
});

test('a gateway whose lock has another resource gets no token', async () => {
  const ask = async (resource) => askBroker('tokens', { ...(await flowOf(dora, 'docs')), resource }, { as: 'GATEWAY' });
  assert.ok(expectStatus(await ask(docs.url), 200).access_token);
  expectStatus(await ask(wiki.url), 503);
});

test('a revocation that is left to the background reaches the pinned endpoint', async () => {
  const who = await person('grace');
  assertConnected(await connect(who, 'docs'));
  const { user_id: user } = await flowOf(who, 'docs');
  const { access_token: token } = (await askBroker('tokens', await flowOf(who, 'docs'), { as: 'GATEWAY' })).json;
  assert.ok(shared.accessTokens.has(token));
  expectStatus(await askBroker('grants/erase', { user_id: user }, { as: 'GATEWAY' }), 200);
  await stack.sql('UPDATE broker.revocations SET due_at = now()');
  await eventually(async () => (await stack.sql('SELECT 1 FROM broker.revocations')).length === 0);
  assert.ok(!shared.accessTokens.has(token));
});

test('a callback must name the pinned issuer', async () => {
  const callback = await callbackFor(erin, 'wiki');
  for (const iss of [modern.issuer, undefined])
    assertErrorPage(await erin.browser.open(withQuery(callback, { iss })), 400, 'issuer_mismatch');
  assertConnected(await erin.browser.open(callback));
});

test('an upstream that later names another issuer, or more scopes, is not followed', async (t) => {
  t.after(() => Object.assign(docs, { issuer: shared.issuer, scopes: ['read'], intercept: undefined }));
  Object.assign(docs, { issuer: modern.issuer, scopes: ['read', 'admin'] });
  const seen = modern.paths.length;

  shared.accessTokens.clear();
  assert.deepEqual((await dora.mcp.value('docs_grant')).scopes, ['read']);
  assertConnected(await connect(erin, 'docs'));
  assert.deepEqual((await erin.mcp.value('docs_grant')).scopes, ['read']);

  const challenge = { 'www-authenticate': 'Bearer error="insufficient_scope", scope="read admin"' };
  docs.intercept = (request, response) => Boolean(response.writeHead(403, challenge).end());
  const { code, message } = await erin.mcp.error('docs_grant');
  assert.equal(code, 'ACCESS_DENIED');
  assert.match(message, /more permissions than/);
  assert.doesNotMatch(message, /http/);
  assert.equal(modern.paths.length, seen);
});

test('a client is registered again only when its server has forgotten it', async () => {
  const [first] = registrationsOf('wiki');
  const frank = await person('frank');
  await allowReview();
  const forged = withQuery(await callbackFor(frank, 'wiki'), { code: undefined, error: 'invalid_client' });
  assertErrorPage(await frank.browser.open(forged), 502, 'connect_failed');
  await allowReview();
  expectStatus(await askBroker('flows', await flowOf(frank, 'wiki')), 200);
  assert.equal(registrationsOf('wiki').length, 1);

  // A refresh finds out.
  shared.clients.delete(first.client_id);
  shared.accessTokens.clear();
  await allowReview();
  assertConnected(await connect(dora, 'wiki'));
  const [, second] = registrationsOf('wiki');
  assert.equal((await dora.mcp.value('wiki_grant')).clientId, second.client_id);

  // So does a new link, which would otherwise end at the server's error page.
  shared.clients.delete(second.client_id);
  await allowReview();
  assertConnected(await connect(frank, 'wiki'));
  assert.equal(registrationsOf('wiki').length, 3);
});

test('a client whose secret would expire, and every grant with it, gives way to a public one', async () => {
  assertConnected(await connect(erin, 'notes'));
  const [expiring, lasting, ...others] = registrationsOf('notes');
  assert.ok(expiring.client_secret_expires_at > 0);
  assert.deepEqual([lasting.client_secret, others], [undefined, []]);
  modern.accessTokens.clear();
  assert.equal((await erin.mcp.value('notes_grant')).clientId, lasting.client_id);
});

test('a server that disowns every client is not asked again and again', async (t) => {
  const { findClient } = shared;
  t.after(() => Object.assign(shared, { findClient }));
  const flow = await flowOf(dora, 'docs');
  const [kept] = registrationsOf('docs');
  shared.findClient = () => undefined;
  await allowReview();
  for (const replica of [1, 2, 1, 2]) {
    const { url } = expectStatus(await askBroker('flows', flow, { replica }), 200);
    assert.equal(new URL(url).searchParams.get('client_id'), kept.client_id);
  }
  assert.equal(registrationsOf('docs').length, 2);
});

test('after a registration has failed, flows are put off until the next is due', async () => {
  const flow = await flowOf(dora, 'docs');
  const [{ sealed_client: sealed }] = await stack.sql(`SELECT * FROM broker.registrations WHERE provider = 'mcp.docs'`);
  const store = (client) =>
    stack.sql(
      `UPDATE broker.registrations SET sealed_client = $1, due_at = now() + interval '1 hour' WHERE provider = 'mcp.docs'`,
      [client],
    );
  const registered = registrationsOf('docs').length;
  await store(null);
  const putOff = await askBroker('flows', flow);
  await store(sealed);
  assert.deepEqual([putOff.status, (await askBroker('flows', flow)).status], [503, 200]);
  assert.equal(registrationsOf('docs').length, registered);
});

/** The same client at each replica, with a token in the cache of both. */
async function linkedOnBoth(login) {
  const who = await person(login);
  assertConnected(await connect(who, 'wiki'));
  const both = [1, 2].map((replica) => new McpCaller(`${stack.address('gateway', 'public', replica)}/mcp`, { token: who.mcp.token }));
  for (const mcp of both) await mcp.value('wiki_grant');
  return both;
}

test("a replica whose token is stale goes on to a refresh when its successor is dead too", async () => {
  const [one, two] = await linkedOnBoth('heidi');
  shared.accessTokens.clear();
  await one.value('wiki_grant');
  shared.accessTokens.clear();
  await two.value('wiki_grant');
  shared.accessTokens.clear();
  shared.refreshTokens.clear();
  assert.match(await linkFrom(one, 'wiki_grant'), /^http/);
});

test('a write whose token dies after it was accepted ends in doubt, and not with a link', async (t) => {
  const who = await person('ivan');
  assertConnected(await connect(who, 'wiki'));
  const mcp = new McpCaller(stack.mcpUrl, { token: who.mcp.token, revision: '2025-11-25' });
  assert.equal((await mcp.call('wiki_write')).isError, false);

  t.after(() => void (wiki.intercept = undefined));
  wiki.intercept = (_, response, body) => {
    if (body?.method !== 'tools/call') return false;
    wiki.intercept = undefined;
    shared.accessTokens.clear();
    shared.refreshTokens.clear();
    return response.writeHead(200, { 'content-type': 'text/event-stream' }).end('id: 1\ndata:\n\n');
  };
  const { code, authorization_url: link } = await mcp.error('wiki_write');
  assert.deepEqual([code, link], ['OUTCOME_UNKNOWN', undefined]);
  assert.match(await linkFrom(mcp, 'wiki_write'), /^http/);
});

test("the query of an upstream's URL goes to that server, and nowhere else", async () => {
  for (const method of ['tools/list', 'tools/call']) {
    assert.ok(wiki.received(method).length > 0);
    assert.ok(wiki.received(method).every(({ query }) => query.get('key') === QUERY_KEY));
  }
  const { url } = expectStatus(await askBroker('flows', await flowOf(dora, 'wiki')), 200);
  assert.equal(new URL(url).searchParams.get('resource'), wiki.url);
  for (const text of [url, stack.logText(), fs.readFileSync(stack.env.TENANTGATE_LOCK, 'utf8')]) assert.ok(!text.includes(QUERY_KEY));
});

test('a secret, a bound header, an assertion and a delegated token each reach an upstream', async () => {
  async function headersSent({ mcp }, backend) {
    await mcp.value(`${backend}_ping`);
    return echo.received('tools/call').at(-1).headers;
  }
  const bearerSent = async (who, backend) => /^Bearer (.+)/.exec((await headersSent(who, backend)).authorization)[1];

  const keyed = await headersSent(dora, 'keyed');
  assert.deepEqual([keyed['x-api-key'], keyed['x-user'], keyed.authorization], ['shared-key', 'dora', undefined]);
  assert.equal((await headersSent(erin, 'keyed'))['x-user'], 'erin');

  const keys = createLocalJWKSet((await request(`${stack.url}/.well-known/jwks.json`)).json);
  const { payload } = await jwtVerify(await bearerSent(dora, 'signed'), keys, { issuer: stack.url, audience: 'echo' });
  assert.equal(payload.sub, 'dora');

  const bearer = await bearerSent(await person('bob'), 'delegated');
  const me = await request(`${stack.env.STACK_REPORT_API_URL}/api/me`, { bearer });
  assert.equal(expectStatus(me, 200).user_id, 'bob');
});

test('no gateway token has gone to any upstream', () => {
  assert.match(dora.tokens.access_token, /^tg_at_/);
  for (const up of [echo, docs, wiki]) {
    assert.ok(up.received('tools/call').length > 0);
    assert.doesNotMatch(JSON.stringify(up.requests), /tg_[ar]t_/);
  }
});

test('a token endpoint on loopback is refused while private_networks does not list it', async () => {
  const callbacks = [callbackOf('walled'), callbackOf('walled', HTTPS_URL)];
  shared.clients.set('walled', { client_id: 'walled', client_secret: SECRETS.WALLED_SECRET, redirect_uris: callbacks });
  const callback = await callbackFor(dora, 'walled');
  const seen = shared.paths.length;
  assertErrorPage(await dora.browser.open(callback), 502, 'connect_failed');
  assert.equal(shared.paths.length, seen);
  assert.match(stack.logText(), /The address is not on the public internet/);
});

test('at an https URL, with another vault key and with loopback allowed', async (t) => {
  /** Plays the verifier's part, since only Chromium can be made to trust the new URL. */
  async function grantFor(name, server) {
    const flow = await flowOf(dora, name);
    const { url } = expectStatus(await askBroker('flows', flow), 200);
    const { location } = await new Browser(({ origin }) => origin === server.origin).open(url);
    assert.equal(location.origin + location.pathname, callbackOf(name, HTTPS_URL));
    const answer = { ...Object.fromEntries(location.searchParams), provider: flow.provider };
    const back = expectStatus(await askBroker('flows/callback', answer), 200);
    expectStatus(await askBroker('flows/confirm', { ...back, user_id: flow.user_id }), 200);
    return server.accessTokens.get(await tokenFor(name));
  }
  const tokenFor = async (name) =>
    expectStatus(await askBroker('tokens', await flowOf(dora, name), { as: 'GATEWAY' }), 200).access_token;
  const documentAt = (url) => request(stack.url + new URL(url).pathname);
  const keyIds = async () => {
    const sql = "SELECT DISTINCT split_part(sealed_client, '.', 1) AS id FROM broker.registrations";
    return (await stack.sql(sql)).map(({ id }) => id);
  };

  const documentUrl = `${HTTPS_URL}/oauth/clients/mcp.notes`;
  assertConnected(await connect(dora, 'notes'));
  assert.ok((await tokenFor('notes')) && (await tokenFor('docs')));
  assert.equal((await documentAt(documentUrl)).status, 404);
  const [oldKey] = await keyIds();

  backends.walled.private_networks = LOOPBACK;
  fs.writeFileSync(join(stack.dir, 'overlay.yaml'), stringify(overlay));
  stack.setEnv({ STACK_PUBLIC_URL: HTTPS_URL });
  const keys = `${randomBytes(32).toString('base64url')},${stack.env.TENANTGATE_VAULT_KEYS}`;
  await stack.setSecrets({ TENANTGATE_VAULT_KEYS: keys });

  await t.test('the configured client redeems its code on loopback', async () => {
    const { clientId, resource } = await grantFor('walled', shared);
    assert.deepEqual([clientId, resource], ['walled', walled.url]);
  });

  await t.test('a server that takes metadata documents is given one, with only its callback', async () => {
    modern.findClient = async (id) => (await documentAt(id)).json;
    assert.equal(await tokenFor('notes'), undefined);
    const { clientId, resource } = await grantFor('notes', modern);
    assert.deepEqual([clientId, resource], [documentUrl, notes.url]);
    const document = expectStatus(await documentAt(documentUrl), 200);
    assert.deepEqual([document.client_id, document.redirect_uris], [documentUrl, [callbackOf('notes', HTTPS_URL)]]);
    assert.deepEqual(registrationsOf('notes', HTTPS_URL), []);
    for (const name of ['mcp.docs', 'reports'])
      assert.equal((await documentAt(`${HTTPS_URL}/oauth/clients/${name}`)).status, 404);
  });

  await t.test('a second Tenantgate fetches that document, as a person links their account in Chromium', async (t) => {
    const chromium = await launchChromium();
    t.after(() => chromium.close());
    const page = await chromium.newPage({ ignoreHTTPSErrors: true });
    const allowAt = async (name, button = 'Allow') => {
      await page.getByRole('heading', { level: 1, name }).waitFor();
      await page.getByRole('button', { name: button, exact: true }).click();
    };
    async function logIn(login, password) {
      await page.getByLabel('Name').fill(login);
      if (password) await page.getByLabel('Password').fill(password);
      await page.getByRole('button', { name: 'Sign in' }).click();
      await allowAt(/^Allow .* to use Example Reports/);
    }

    const site = await startDouble(() => ({ body: 'The client' }));
    const client = await OAuthClient.discover(stack, { redirectUri: `${site.url}/cb`, resource: `${HTTPS_URL}/mcp` });
    for (const key of ['registration_endpoint', 'token_endpoint'])
      client.metadata[key] = client.metadata[key].replace(HTTPS_URL, stack.url);
    expectStatus(await client.register(), 201);
    const attempt = client.begin();
    await page.goto(attempt.url);
    await logIn('heidi', /STACK_LOGIN_PASSWORD='?([^'\n]+)/.exec(fs.readFileSync(join(stack.dir, 'secrets'), 'utf8'))[1]);
    await allowAt('Allow access to your reports?');
    await page.waitForURL(`${site.url}/cb?*`);
    const tokens = expectStatus(await client.exchange({ ...attempt, code: new URL(page.url()).searchParams.get('code') }), 200);
    const mcp = new McpCaller(stack.mcpUrl, { token: tokens.access_token });

    await page.goto(await linkFrom(mcp, 'partner_get_current_user'));
    await allowAt('Connect your Partner Reports account', 'Continue');
    await logIn('bob');
    await allowAt('Allow access to your reports?');
    await page.getByRole('heading', { name: 'You’re connected' }).waitFor();
    await expireGrant(stack, 'heidi');
    assert.equal(await whoIs(mcp, 'partner_get_current_user'), 'bob');
    const connections = await remote.sql(`SELECT client_id FROM gateway.connections WHERE ${OWNED}`, ['bob']);
    assert.deepEqual(connections, [{ client_id: `${HTTPS_URL}/oauth/clients/mcp.partner` }]);
  });

  await t.test('a new callback gets a new client, and its users connect again', async () => {
    assert.equal(await tokenFor('docs'), undefined);
    const { clientId } = await grantFor('docs', shared);
    assert.deepEqual(registrationsOf('docs', HTTPS_URL).map(({ client_id: id }) => id), [clientId]);
  });

  await t.test('registered clients move to the new vault key', async () => {
    await eventually(async () => !(await keyIds()).includes(oldKey));
    assert.match((await keyIds()).join(), /^[\w-]+$/);
  });
});
