// Sign-in, grant, call, refresh and off-boarding with each kind of provider. Glewlwyd is real, and
// the rest are doubles. Where access tokens are JWTs, a real report-api checks them.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { parse, stringify } from 'yaml';
import { startDialect } from './support/dialect-double.js';
import { AUDIENCE, DIALECTS, githubId } from './support/dialects.js';
import { ROOT } from './support/folders.js';
import { startGlewlwyd } from './support/glewlwyd.js';
import { expectStatus } from './support/http.js';
import { eventually, McpCaller, OAuthClient, signIn, startStack } from './support/index.js';
import { assertRefused, ReportCaller, runService } from './support/reports.js';
import {
  assertConnected,
  assertErrorPage,
  grantsOf,
  linkFrom,
  metricOf,
  PROVIDER_CALLBACK,
  sessionOf,
  SIGN_IN_CALLBACK,
  stopAtQuestion,
  whoIs,
  withQuery,
} from './support/trips.js';

/** What docs/providers.md has people write besides the preset: for the provider, and report-api. */
const PRESETS = {
  auth0: {
    provider: { authorize_params: { audience: AUDIENCE } },
    api: { REPORT_API_ACCESS_TOKEN_CLAIM: `aud=${AUDIENCE}` },
  },
  clerk: { api: {} },
  cognito: { api: { REPORT_API_ACCESS_TOKEN_CLAIM: 'token_use=access' } },
  entra: {
    provider: { scopes: ['openid', 'profile', 'offline_access', 'api://reports/access'] },
    api: {
      REPORT_API_ACCESS_TOKEN_CLAIM: 'aud=reports',
      REPORT_API_SUBJECT_CLAIM: 'oid',
      REPORT_API_SCOPE: 'access',
    },
  },
  google: {},
  keycloak: { api: { REPORT_API_ACCESS_TOKEN_CLAIM: 'typ=Bearer' } },
  okta: {
    api: {
      REPORT_API_ACCESS_TOKEN_CLAIM: `aud=${AUDIENCE}`,
      REPORT_API_SUBJECT_CLAIM: 'uid',
      REPORT_API_CLIENT_CLAIM: 'cid',
    },
  },
};

/** Plain servers that are not tied, and so are connected from a link. */
const UNTIED = {
  'github-app': { sends_iss: true },
  slack: {
    scopes: ['search:read', 'users:read'],
    scope_param: 'user_scope',
    scope_delimiter: ',',
    token_path: 'authed_user',
    pkce: false,
  },
  legacy: {
    scopes: ['read', 'write'],
    scope_delimiter: ';',
    client_auth: 'body',
    pkce: false,
    authorize_params: { duration: 'permanent' },
    token_params: { type: 'web_server' },
    empty_400_is_invalid_grant: true,
  },
};

/** These refuse an entry that has only what the specifications ask for. */
const FUSSY = ['cognito', 'entra', 'google', 'legacy', 'slack'];

const doubles = {};
for (const name of Object.keys(DIALECTS)) doubles[name] = await startDialect(name);
const { github } = doubles;
const apiPorts = {};
let glewlwyd;

const config = { user_sources: {}, providers: {}, backends: {}, endpoints: {} };

/** Adds an endpoint, a backend, a provider and, if given, a user source, all of this name. */
function serve(name, url, provider, source) {
  const openapi = join(ROOT, 'services/report-api/openapi.yaml');
  const tie = source && { user_source: name, recheck_seconds: 1 };
  if (source) config.user_sources[name] = source;
  config.providers[name] = { ...provider, ...tie };
  config.backends[name] = { openapi, url, auth: { provider: name } };
  config.endpoints[name] = {
    user_source: source ? name : 'main',
    tools: [`${name}/get_current_user`],
  };
}

async function overlay(stack) {
  const newApi = (name) => `http://127.0.0.1:${(apiPorts[name] = stack.sparePort())}`;
  for (const [preset, { provider, api }] of Object.entries(PRESETS)) {
    const entry = (client) => ({ preset, ...doubles[preset].entry(client) });
    const url = api ? newApi(preset) : doubles[preset].url;
    serve(preset, url, { ...entry('api'), ...provider }, entry('sign-in'));
  }
  for (const [name, provider] of Object.entries(UNTIED)) {
    serve(name, doubles[name].url, { ...doubles[name].entry('api'), ...provider });
  }
  for (const name of FUSSY) {
    const entry = { ...doubles[name].entry('api'), scopes: ['openid', 'offline_access'] };
    serve(`bare-${name}`, doubles[name].url, entry);
  }

  const inOrganization = (client) => ({
    preset: 'clerk',
    ...doubles.clerk.entry(client),
    scopes: ['openid', 'offline_access', 'user:org:read'],
  });
  serve('clerk-orgs', doubles.clerk.url, inOrganization('api'), inOrganization('sign-in'));
  config.endpoints['clerk-orgs'].tenant = { claim: 'org_id' };

  const identity = { userinfo_url: `${github.url}/api/me`, subject_claim: 'id', sends_iss: true };
  const atGithub = (client) => ({ ...github.entry(client), ...identity });
  serve('github', github.url, { ...atGithub('api'), scopes: ['repo'] }, atGithub('sign-in'));

  glewlwyd = await startGlewlwyd(stack.sparePort());
  const source = await glewlwyd.addClient('sign-in', `${stack.url}/auth/signin/glewlwyd/callback`);
  const provider = await glewlwyd.addClient('api', `${stack.url}/auth/callback/glewlwyd`);
  serve('glewlwyd', newApi('glewlwyd'), { ...provider, empty_400_is_invalid_grant: true }, source);
  return config;
}

const stack = await startStack({ overlay });

const newBrowser = () => stack.browser(...Object.values(doubles).map(({ url }) => url));
const clientFor = (name) => OAuthClient.registered(stack, { resource: `${stack.mcpUrl}/${name}` });
const countOf = (service, series) => metricOf(stack, service, `tenantgate_${series}`);
const refreshesOf = (provider, outcome) =>
  countOf('token-broker', `grant_refreshes_total{provider="${provider}",outcome="${outcome}"}`);
const callTool = (mcp) => mcp.send('tools/call', { name: 'get_current_user', arguments: {} });

/** Connects someone whom the double of that name signs in, or else the demo's provider. */
function connect(endpoint, login, options) {
  if (doubles[endpoint]) doubles[endpoint].login = login;
  return signIn(stack, login, { endpoint, browser: newBrowser(), ...options });
}

const addToReportApi = (id) => stack.sql('INSERT INTO reports.users (id) VALUES ($1)', [id]);

async function runReportApi(t, name, issuer, variables) {
  await runService(stack, t, 'report-api', {
    LISTEN_PUBLIC: `127.0.0.1:${apiPorts[name]}`,
    REPORT_API_DATABASE_URL: stack.env.REPORT_API_DATABASE_URL,
    REPORT_API_ISSUER: issuer,
    REPORT_API_CLIENT_ID: 'api',
    ...variables,
  });
  return (token) => new ReportCaller(`http://127.0.0.1:${apiPorts[name]}`, token).me();
}

/** Calls until `isEnough`. Every one of those calls must succeed. */
async function keepCalling(mcp, user, isEnough) {
  const answers = new Set();
  await eventually(async () => {
    answers.add(await whoIs(mcp).catch(String));
    return isEnough();
  });
  assert.deepEqual([...answers], [user]);
}

async function assertConnectionEnds({ mcp, client, tokens }) {
  await eventually(async () => (await callTool(mcp)).status === 401);
  assert.equal((await client.refresh(tokens.refresh_token)).json.error, 'invalid_grant');
}

describe('each dialect', { concurrency: true }, () => {
  for (const [name, { api }] of Object.entries(PRESETS)) {
    test(`${name}: a user connects, stays through refreshes, and is off-boarded`, async (t) => {
      const double = doubles[name];
      const login = `${name}-user`;
      const callApi = api && (await runReportApi(t, name, double.issuer, api));
      await addToReportApi(login);
      const connection = await connect(name, login);
      assert.equal(await whoIs(connection.mcp), login);
      if (callApi) assertRefused(await callApi(double.issued.id_token), 401, 'UNAUTHENTICATED');

      // The second shows that we kept the right refresh token after the first.
      await keepCalling(connection.mcp, login, () => double.refreshes >= 2);
      double.disabled.add(login);
      await assertConnectionEnds(connection);
    });
  }

  for (const name of Object.keys(UNTIED)) {
    test(`${name}: a grant comes from a link, is refreshed, and ends when refused`, async () => {
      const login = `${name}-user`;
      const { mcp, browser } = await connect(name, login);
      assertConnected(await browser.walk(await linkFrom(mcp), { login }));
      await keepCalling(mcp, login, () => doubles[name].refreshes >= 2);

      doubles[name].disabled.add(login);
      await eventually(async () => (await callTool(mcp)).text.includes('AUTHORIZATION_REQUIRED'));
      assert.equal(await refreshesOf(name, 'refused'), 1);
      assert.deepEqual(await grantsOf(stack, login), []);
    });
  }

  test('github: userinfo names the user, and keeps vouching for a lasting token', async () => {
    const connection = await connect('github', 'octo');
    assert.equal(await whoIs(connection.mcp), 'octo');
    assert.equal((await grantsOf(stack, String(githubId('octo')))).length, 1);
    await keepCalling(connection.mcp, 'octo', async () => (await refreshesOf('github', 'ok')) >= 2);
    assert.equal(github.requestsTo('/token').length, 2);

    github.disabled.add('octo');
    await assertConnectionEnds(connection);
  });

  test('Glewlwyd, for real: two users connect, refresh, and one is revoked', async (t) => {
    await runReportApi(t, 'glewlwyd', glewlwyd.issuer);
    const client = await clientFor('glewlwyd');

    async function connectAs(login, name) {
      await glewlwyd.addUser(login, name);
      const browser = stack.browser();
      const { url, verifier } = client.begin();
      const returnFrom = async (page) => browser.open(await glewlwyd.approve(page.location, login));
      const consent = await returnFrom(await browser.open(url));
      assert.match(consent.text, new RegExp(`Signed in as ${name}`));
      const { location } = await returnFrom(await browser.walk(consent, { login }));
      const code = location.searchParams.get('code');
      const tokens = expectStatus(await client.exchange({ code, verifier }), 200);
      const mcp = new McpCaller(client.resource, { token: tokens.access_token });
      const [{ subject }] = await stack.sql('SELECT * FROM gateway.users WHERE name = $1', [name]);
      await addToReportApi(subject);
      assert.equal(await whoIs(mcp), subject);
      return { mcp, client, tokens, subject };
    }

    const gwen = await connectAs('gwen', 'Gwen Rees');
    const huw = await connectAs('huw', 'Huw Rees');
    assert.notEqual(gwen.subject, huw.subject);
    const enough = (await refreshesOf('glewlwyd', 'ok')) + 2;
    const isEnough = async () => (await refreshesOf('glewlwyd', 'ok')) >= enough;
    await keepCalling(gwen.mcp, gwen.subject, isEnough);

    await glewlwyd.revokeRefreshTokens('gwen');
    await assertConnectionEnds(gwen);
    assert.equal(await whoIs(huw.mcp), huw.subject);
  });
});

test('without its preset or settings, each fussy provider refuses', async () => {
  const browser = newBrowser();
  for (const name of FUSSY) {
    const { mcp } = await connect(`bare-${name}`, 'plain-jane', { browser });
    const page = await browser.walk(await linkFrom(mcp), { login: 'plain-jane' });
    assertErrorPage(page, 502, 'connect_failed');
    const series = `grant_collections_total{provider="bare-${name}",outcome="provider_error"}`;
    assert.equal(await countOf('token-broker', series), 1);
  }
});

test('"Not you?" asks each provider in its own words', async () => {
  const chooser = 'select_account';
  const prompts = { clerk: 'login', entra: chooser, google: chooser, github: null };
  for (const [name, prompt] of Object.entries(prompts)) {
    doubles[name].login = 'first';
    const options = { browser: newBrowser(), decide: stopAtQuestion };
    const { browser, page } = await (await clientFor(name)).authorize('first', options);
    doubles[name].login = 'second';
    const again = await browser.submit(page.form('return_to'));
    assert.equal(again.url.href, page.url.href);
    assert.notEqual(again.text, page.text);
    assert.equal(doubles[name].requestsTo('/authorize').at(-1).query.get('prompt'), prompt);
  }
});

test('Clerk’s organization is the tenant, and must be the same both times', async () => {
  const { clerk } = doubles;
  clerk.login = 'olga';
  assert.equal(await whoIs((await connect('clerk-orgs', 'olga')).mcp), 'olga');
  assert.equal((await grantsOf(stack, 'olga'))[0].tenant, 'org_1');

  clerk.login = 'oleg';
  const options = { browser: newBrowser(), decide: stopAtQuestion };
  const { browser, page } = await (await clientFor('clerk-orgs')).authorize('oleg', options);
  clerk.organization = 'org_2';
  assertErrorPage(await browser.walk(page, { login: 'oleg' }), 403, 'tenant_mismatch');
});

test('a tied plain provider takes only the grant of the user who signed in', async () => {
  github.login = 'hubert';
  const options = { browser: newBrowser(), decide: stopAtQuestion };
  const { browser, page } = await (await clientFor('github')).authorize('hubert', options);
  github.login = 'someone-else';
  assertErrorPage(await browser.walk(page, { login: 'hubert' }), 403, 'user_mismatch');
  assert.deepEqual(await grantsOf(stack, String(githubId('hubert'))), []);
});

test('an outage at userinfo refuses calls for a while, and signs nobody out', async (t) => {
  const { mcp } = await connect('github', 'olive');
  const { userinfo } = github.dialect;
  t.after(() => (github.dialect.userinfo = userinfo));
  assert.equal(await whoIs(mcp), 'olive');
  github.dialect.userinfo = () => ({ status: 502 });
  await eventually(async () => (await callTool(mcp), refreshesOf('github', 'unavailable')));
  github.dialect.userinfo = userinfo;
  assert.equal(await whoIs(mcp), 'olive');
});

test('without discovery, a callback must still come from the right server', async () => {
  const other = doubles['github-app'];
  const { mcp, browser } = await connect('github-app', 'mia');
  const stopAt = PROVIDER_CALLBACK;
  const { location } = await browser.walk(await linkFrom(mcp), { login: 'mia', stopAt });
  const redeemed = () => [other, doubles.slack].map((one) => one.requestsTo('/token').length);
  const before = redeemed();

  for (const iss of [undefined, github.issuer]) {
    assertErrorPage(await browser.open(withQuery(location, { iss })), 400, 'issuer_mismatch');
  }
  // Slack sends no iss, so its defence is that only it may use its path.
  const moved = withQuery(location.href.replace('/github-app?', '/slack?'), { iss: undefined });
  assertErrorPage(await browser.open(moved), 410, 'flow_expired');
  assert.deepEqual(redeemed(), before);
  assertConnected(await browser.open(location));

  const client = await clientFor('github');
  const signingIn = await browser.open(client.begin().url, { stopAt: SIGN_IN_CALLBACK });
  const forged = withQuery(signingIn.location, { iss: other.issuer });
  assertErrorPage(await browser.open(forged), 403, 'sign_in_failed');
  assert.equal(sessionOf(browser, 'github'), undefined);
});

test('the same subject at two user sources is two users, who share nothing', async () => {
  const browser = newBrowser();
  const atMain = await signIn(stack, 'alice', { browser });
  assert.equal(sessionOf(browser, 'google'), undefined);
  const asked = doubles.google.requestsTo('/authorize').length;
  const atGoogle = await connect('google', 'alice', { browser });
  assert.equal(doubles.google.requestsTo('/authorize').length, asked + 2);
  assert.deepEqual([await whoIs(atMain.mcp), await whoIs(atGoogle.mcp)], ['alice', 'alice']);

  const grants = await grantsOf(stack, 'alice');
  assert.deepEqual(grants.map(({ provider }) => provider).sort(), ['google', 'reports']);
  assert.notEqual(grants[0].user_id, grants[1].user_id);

  for (const [own, other] of [
    [atMain, atGoogle],
    [atGoogle, atMain],
  ]) {
    assert.equal((await callTool(new McpCaller(other.mcp.url, own.mcp))).status, 401);
    const resource = other.mcp.url;
    assert.equal((await own.client.refresh(own.tokens.refresh_token, { resource })).status, 400);
  }

  // One source's session opens under no other's name.
  const thief = stack.browser();
  thief.cookies.all.push({ ...sessionOf(browser, 'main'), name: 'tg_session_google' });
  const { location } = await thief.open((await clientFor('google')).begin().url);
  assert.equal(location?.origin, doubles.google.url);

  doubles.google.disabled.add('alice');
  await assertConnectionEnds(atGoogle);
  assert.equal(await whoIs(atMain.mcp), 'alice');
});

test('doctor tells a right secret from a wrong one in every dialect', async () => {
  const names = [...Object.keys(DIALECTS), 'glewlwyd', 'reports'];
  async function verdicts(env) {
    const { stdout } = await stack.cli(['doctor', '--only', 'credentials', '--json'], env);
    const findings = stdout.trim().split('\n').map(JSON.parse);
    const about = (name) => findings.find(({ subject }) => subject === `provider ${name}`);
    return Object.fromEntries(names.map((name) => [name, about(name)?.status ?? stdout]));
  }
  const all = (status) => Object.fromEntries(names.map((name) => [name, status]));
  assert.deepEqual(await verdicts(), all('ok'));

  const wrong = parse(readFileSync(stack.env.TENANTGATE_CONFIG, 'utf8'));
  for (const provider of Object.values(wrong.providers)) provider.client_secret = { env: 'WRONG' };
  const file = join(stack.dir, 'wrong-secrets.yaml');
  writeFileSync(file, stringify(wrong));
  assert.deepEqual(await verdicts({ TENANTGATE_CONFIG: file, WRONG: 'wrong' }), all('failed'));
});

test('a grant is not sent to a new token URL, or used for a new audience', async (t) => {
  await runReportApi(t, 'auth0', doubles.auth0.issuer, PRESETS.auth0.api);
  await addToReportApi('moe');
  const atAuth0 = await connect('auth0', 'moe');
  const atSlack = await connect('slack', 'moe');
  assertConnected(await atSlack.browser.walk(await linkFrom(atSlack.mcp), { login: 'moe' }));
  assert.deepEqual([await whoIs(atAuth0.mcp), await whoIs(atSlack.mcp)], ['moe', 'moe']);

  config.providers.auth0.authorize_params = { audience: 'https://other.example.com' };
  config.providers.slack.token_url = `${doubles.slack.url}/elsewhere`;
  await stack.configure(config);
  await linkFrom(atAuth0.mcp);
  await linkFrom(atSlack.mcp);
  assert.deepEqual(doubles.slack.requestsTo('/elsewhere'), []);
});
