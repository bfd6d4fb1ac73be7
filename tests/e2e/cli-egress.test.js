// `tenantgate egress`, with no stack. It contacts none of the hosts that are named here.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'yaml';
import { configWith, openapi, Project, tenantgate } from './support/cli.js';
import { startUpstream } from './support/upstream.js';

const ENV = { ISSUER: 'https://login.example.com', API_URL: 'https://api.example.com/v1' };
const CLIENT = { client_id: 'id', client_secret: { env: 'UNSET_SECRET' } };

async function locked(t, config, env) {
  const api = openapi({ '/a': { get: { operationId: 'a' } } });
  const project = new Project(t, { 'api.yaml': api, 'tenantgate.yaml': config });
  await project.lock(env);
  return project;
}

const tryEgress = (project, env) => tenantgate(['egress'], { cwd: project.dir, env: { ...ENV, ...env } });

/** Adds each service's entries, as lines such as "api.example.com:443 backends.api". */
async function egress(project, env) {
  const outcome = await tryEgress(project, env);
  assert.equal(outcome.status, 0, outcome.stderr);
  const line = ({ host, namespace, cidr, internet, port, for: settings }) =>
    `${host ?? cidr ?? (internet && 'internet')}${namespace === undefined ? '' : `@${namespace}`}:${port} ${settings}`;
  const { hosts } = parse(outcome.stdout).networkPolicy;
  return { ...outcome, ...Object.fromEntries(Object.entries(hosts).map(([name, list]) => [name, list.map(line)])) };
}

test('each service gets its own hosts, whatever order the config has', async (t) => {
  const config = configWith({
    url: 'https://{cell}.example.com:8443',
    hosts: ['eu.example.com', 'us-*.example.com'],
    bind: { host: { cell: 'claims.cell' }, header: { 'X-User': 'subject' } },
    profile: { path: '/me', url: 'http://people.hr.svc:8080' },
  });
  config.user_sources.main.verifier = { url: 'https://app.example.com/verify', key: { env: 'UNSET_KEY' } };
  config.providers = {
    inside: { ...CLIENT, issuer: ENV.ISSUER, internal_url: 'http://idp:8080', scopes: ['openid'] },
    google: { ...CLIENT, issuer: 'https://accounts.google.com', scopes: ['openid'] },
    plain: {
      ...CLIENT,
      issuer: 'https://crm.example.com',
      authorize_url: 'https://www.crm.example.com/authorize',
      token_url: 'https://tokens.crm.example.com/token',
    },
  };
  const hook = { url: 'https://192.0.2.7/hooks', secret: { env: 'UNSET_SECRET' }, at: ['pre'] };
  config.hooks = { second: hook, first: hook };
  config.clients = { app: { name: 'App', redirect_uris: [ENV.ISSUER], jwks_uri: 'https://keys.example.com/jwks' } };
  config.oauth = { private_networks: ['10.1.2.3/16'] };
  const project = await locked(t, config);

  const { gateway, tokenBroker, userVerifier, stdout, stderr } = await egress(project);
  assert.deepEqual(gateway, [
    '10.1.0.0/16:443 clients.app,oauth.metadata_documents',
    '192.0.2.7/32:443 hooks.first,hooks.second',
    'eu.example.com:8443 backends.api',
    'keys.example.com:443 clients.app',
    'people.hr.svc@hr:8080 backends.api',
    'us-*.example.com:8443 backends.api',
    'internet:443 oauth.metadata_documents',
  ]);
  assert.deepEqual(tokenBroker, [
    'accounts.google.com:443 providers.google',
    'idp@:8080 providers.inside',
    'oauth2.googleapis.com:443 providers.google',
    'tokens.crm.example.com:443 providers.plain',
    'www.googleapis.com:443 providers.google',
  ]);
  assert.deepEqual([userVerifier, stderr], [['login.example.com:443 user_sources.main'], '']);

  for (const key of ['providers', 'hooks']) config[key] = Object.fromEntries(Object.entries(config[key]).reverse());
  project.write({ 'tenantgate.yaml': config });
  assert.equal((await egress(project)).stdout, stdout);
});

test('a host is told by its spelling, and a doubtful one gets a warning', async (t) => {
  const oauth = { metadata_documents: false, dynamic_registration: false };
  const project = await locked(t, { ...configWith(), oauth });
  for (const [API_URL, expected, warning = /^$/] of [
    ['https://API.example.com.', 'api.example.com:443'],
    ['http://api.shop.svc.cluster.local', 'api.shop.svc.cluster.local@shop:80'],
    ['https://api.svc.example.com', 'api.svc.example.com:443'],
    ['https://[2001:DB8::1]', '2001:db8::1/128:443'],
    ['http://[::ffff:10.0.0.1]:81', '10.0.0.1/32:81'],
    ['http://api.shop', 'api.shop:80', /backends.api: api.shop is taken for a public name/],
    ['http://localhost:3000', undefined, /localhost is the pod itself/],
  ]) {
    const { gateway, stderr } = await egress(project, { API_URL });
    assert.deepEqual(gateway, expected ? [`${expected} backends.api`] : []);
    assert.match(stderr, warning);
  }
});

test('an unset URL or a stale lock is an error, and nothing is printed', async (t) => {
  const project = await locked(t, configWith());
  await egress(project);
  async function assertFails(env, message) {
    const { status, stdout, stderr } = await tryEgress(project, env);
    assert.deepEqual([status, stdout], [1, '']);
    assert.match(stderr, message);
  }
  for (const name of Object.keys(ENV)) await assertFails({ [name]: undefined }, RegExp(`tenantgate.yaml:\\d+: .*${name}`));
  project.write({ 'tenantgate.yaml': configWith({ prefix: 'new_' }) });
  await assertFails({}, /tenantgate lock/);
});

test("the broker gets an upstream's pinned endpoints, but none that the guard would refuse", async (t) => {
  const up = await startUpstream({ tools: [{ name: 'look' }] });
  up.authorize = ({ path }) => {
    if (path.includes('protected-resource')) return { status: 200, json: { resource: up.url, authorization_servers: [up.origin] } };
    if (!path.includes('authorization-server')) return true;
    const endpoints = ['authorization', 'token', 'registration'].map((name) => [`${name}_endpoint`, `${up.origin}/${name}`]);
    const json = { issuer: up.origin, code_challenge_methods_supported: ['S256'], ...Object.fromEntries(endpoints) };
    return { status: 200, json };
  };
  const config = configWith({}, ['docs/*']);
  const docs = { mcp: { env: 'DOCS_URL' }, auth: { oauth: {} }, lock_auth: { secret: { env: 'KEY' } } };
  config.backends = { docs: { ...docs, private_networks: ['127.0.0.0/8'] } };
  const project = await locked(t, config, { DOCS_URL: up.url, KEY: 'Bearer key' });
  await up.stop();

  const lock = JSON.parse(project.read());
  function pinning(token_endpoint, private_networks, DOCS_URL = 'https://docs.example.com/mcp') {
    Object.assign(lock.backends.docs.oauth, {
      token_endpoint,
      registration_endpoint: 'https://as.example.com/register',
      revocation_endpoint: 'https://as.example.com/revoke',
    });
    config.backends.docs = { ...docs, private_networks };
    project.write({ 'tenantgate.lock': JSON.stringify(lock), 'tenantgate.yaml': config });
    return egress(project, { DOCS_URL });
  }
  const usual = 'as.example.com:443 backends.docs';
  const { gateway, tokenBroker } = await pinning('https://tokens.example.com:8443/token');
  assert.equal(gateway[0], 'docs.example.com:443 backends.docs');
  assert.deepEqual(tokenBroker, [usual, 'tokens.example.com:8443 backends.docs']);
  assert.ok((await pinning('https://10.0.0.1/token', ['10.0.0.0/24'])).tokenBroker.includes('10.0.0.1/32:443 backends.docs'));
  for (const host of ['10.0.0.1', 'vault.secrets.svc']) {
    const { tokenBroker, stderr } = await pinning(`https://${host}/token`);
    assert.deepEqual(tokenBroker, [usual]);
    assert.match(stderr, /is not public, nor under private_networks/);
  }
  const service = ['https://idp.auth.svc/token', ['10.0.0.0/24']];
  const opensNamespace = ({ tokenBroker: lines }) => lines.includes('idp.auth.svc@auth:443 backends.docs');
  assert.ok(opensNamespace(await pinning(...service, 'https://docs.tools.svc/mcp')));
  const fromOutside = await pinning(...service);
  assert.ok(!opensNamespace(fromOutside));
  assert.match(fromOutside.stderr, /a server outside the cluster names https:..idp.auth.svc/);
  await assert.rejects(pinning('https://*.com/token'), /backends.docs: a URL's host is not a name/);
});
