// `tenantgate doctor`: each check passes against the stack, and then fails for one spoiled setting.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse, stringify } from 'yaml';
import { openapi, Project, tenantgate } from './support/cli.js';
import { certificateAuthority, request, startDouble, startStack } from './support/index.js';

const API_SECRET = 'the-secret-of-the-api';
/** One label of over 63 bytes, which no resolver is even asked about. */
const INTERNAL = 'x'.repeat(64);

const api = await startDouble(({ path, headers }) => {
  if (path === '/policy' || path === '/open/notes') return { json: {} };
  if (path.startsWith('/moved/')) return { status: 301, headers: { location: '/' } };
  if (path.startsWith('/picky/')) return { status: 400 };
  if (path.startsWith('/broken/')) return { status: 502 };
  if (!['/v1/notes', '/v1/me', '/v1/orgs/0/me'].includes(path)) return { status: 404 };
  return headers['x-key'] === API_SECRET ? { json: {} } : { status: 401 };
});
const NOTES = openapi({
  '/notes': { get: { operationId: 'listNotes', description: 'Lists the newest notes.' } },
});
const page = `${api.url}/policy`;
const stack = await startStack({
  env: { API_SECRET },
  overlay({ dir }) {
    const notes = { openapi: join(dir, 'notes.yaml'), url: `${api.url}/v1` };
    fs.writeFileSync(notes.openapi, stringify(NOTES));
    const secret = { secret: { env: 'API_SECRET' }, header: 'X-Key' };
    return {
      well_known: { 'openai-apps-challenge': 'proof' },
      branding: { privacy_url: page, terms_url: page, logo_url: page, support_url: 'mailto:a@example.com' },
      backends: {
        keyed: { ...notes, prefix: 'k_', auth: secret },
        signed: { ...notes, auth: { assertion: { audience: 'notes' } }, profile: { path: '/me' } },
      },
      endpoints: { default: { tools: ['reports/*', 'keyed/*', 'signed/*'] } },
    };
  },
});
const CLOSED = `127.0.0.1:${stack.sparePort()}`;
const SECRETS = Object.entries({ ...stack.env, API_SECRET })
  .filter(([name]) => /_(KEYS?|SECRET)$|(DATABASE|REDIS)_URL$/.test(name))
  .map(([name, value]) => (name.endsWith('_URL') ? new URL(value).password : value))
  .filter(Boolean);

function findingsIn({ status, stdout, stderr }) {
  for (const secret of SECRETS) assert.ok(!(stdout + stderr).includes(secret), 'a secret was printed');
  const findings = stdout.split('\n').filter(Boolean).map((line) => JSON.parse(line));
  for (const one of findings) assert.equal('fix' in one, !['ok', 'unused'].includes(one.status));
  assert.equal(status, findings.some((one) => one.status === 'failed') ? 1 : 0, stderr);
  return findings.map((one) => `${one.status} [${one.check}] ${one.subject}: ${one.detail} ${one.fix ?? ''}`);
}

/** Runs some checks. Options: env, change(config), flags. Returns one line for each finding. */
async function doctor(only, { env, change, flags = [] } = {}) {
  const config = parse(fs.readFileSync(stack.env.TENANTGATE_CONFIG, 'utf8'));
  const file = join(stack.dir, 'changed.yaml');
  change?.(config);
  fs.writeFileSync(file, stringify(config));
  const args = ['doctor', '--json', '--config', file, ...(only ? ['--only', only] : []), ...flags];
  return findingsIn(await stack.cli(args, env)).join('\n');
}

async function assertFinds(only, cases) {
  for (const [options, expected] of cases) assert.match(await doctor(only, options), expected);
}

test('every check passes for a sound stack, but for its local address', async () => {
  const findings = (await doctor()).split('\n');
  const others = findings.filter((line) => !line.startsWith('ok '));
  assert.deepEqual(others.map((line) => line.split(':')[0]), [
    'unused [public] TLS',
    'warning [directories] public_url',
  ], others.join('\n'));
  const { stdout: help } = await tenantgate(['doctor', '--help']);
  const checks = /checks are ([^.]+)\./.exec(help)[1].split(/,\s| and /);
  assert.deepEqual([...new Set(findings.map((line) => /\[(\w+)/.exec(line)[1]))], checks);

  const { status, stdout } = await stack.cli(['doctor', '--strict']);
  assert.equal(status, 1);
  assert.match(stdout, /^warning +\[directories\] public_url: .*\n +-> Deploy/m);
  assert.match(stdout, /\n\d+ ok, 0 failed, 0 unchecked, 1 warning\n$/);
  assert.equal((await stack.cli(['doctor', '--strict', '--only', 'keys,lock'])).status, 0);
  assert.equal((await stack.cli(['doctor', '--only', 'key'])).status, 2);
});

test('a broken config fails, and stops only the checks that need it', async () => {
  const change = (config) => (config.endpoints.default.user_source = 'other');
  const findings = await doctor(undefined, { change });
  assert.match(findings, /^failed \[config\] .*changed\.yaml:\d+: there is no "other"/);
  assert.match(findings, /^ok \[database\] gateway/m);
  assert.match(findings, /^unchecked \[public\]/m);
  assert.match(await doctor('lock', { change }), /^failed \[config\]/);
  assert.match(await doctor('config', { env: { API_SECRET: 'é' } }), /^failed .* gateway: .*ASCII/m);
});

test('config: a backend that is never told the tenant', async () => {
  const CLAIM = { claim: 'org' };
  const PICK = { pick: { backend: 'signed' } };
  const header = (field) => ({ bind: { header: { 'X-Who': field } } });
  for (const [tenant, keyed, expected] of [
    [undefined, {}, []],
    [CLAIM, header('tenant'), []],
    [CLAIM, header('claims.org'), []],
    [CLAIM, { tools: { '*': { shared: true } } }, []],
    [CLAIM, {}, ['keyed']],
    [CLAIM, { auth: 'none' }, ['keyed']],
    [CLAIM, header('subject'), ['keyed']],
    [CLAIM, header('claims.team'), ['keyed']],
    // One grant serves all picked tenants, so the user's token for reports cannot name one.
    [PICK, header('tenant.slug'), ['reports']],
  ]) {
    const findings = await doctor('config', {
      change(config) {
        config.endpoints.default.tenant = tenant;
        Object.assign(config.backends.keyed, keyed);
      },
    });
    assert.match(findings, /^ok \[config\] gateway/m);
    const warned = findings.match(/(?<=^warning \[config\] )\w+(?=: .*tenant of the endpoint default)/gm) ?? [];
    assert.deepEqual(warned, expected, JSON.stringify([tenant, keyed]));
  }
});

test('what is unset, or inside a cluster, is unchecked and never a pass', async () => {
  const unset = { SIGN_IN_SECRET: '', TENANTGATE_VAULT_KEYS: '', TENANTGATE_BROKER_DATABASE_URL: '' };
  const env = {
    ...unset,
    API_SECRET: '',
    STACK_REPORT_API_URL: `http://${INTERNAL}:8080`,
    STACK_ISSUER_INTERNAL_URL: `http://${INTERNAL}.svc`,
    TENANTGATE_GATEWAY_URL: `http://${INTERNAL}.ns.svc.cluster.local`,
    TENANTGATE_GATEWAY_DATABASE_URL: `postgres://a:b@${INTERNAL}/c`,
    REDIS_URL: `redis://:b@${INTERNAL}:6379`,
  };
  const findings = await doctor(undefined, { env });
  assert.doesNotMatch(findings, /^failed/m);
  for (const subject of [
    '[keys] TENANTGATE_VAULT_KEYS',
    '[database] gateway',
    '[database] token-broker',
    '[redis] REDIS_URL',
    '[services] user-verifier to gateway',
    '[credentials] user source main',
    '[backends] reports',
  ]) {
    assert.ok(findings.includes(`unchecked ${subject}:`) && !findings.includes(`ok ${subject}:`), subject);
  }
  assert.match(findings, /^unchecked \[config\] SIGN_IN_SECRET/m);
  assert.doesNotMatch(findings, /^ok \[config\] user-verifier/m);
  assert.match(findings, /^unchecked \[backends\] keyed: its secret/m);
  assert.match(findings, /^unchecked \[discovery\] provider reports, at its internal_url/m);
  assert.match(findings, /^ok \[credentials\] provider reports/m, 'by the public address');
  const typo = { STACK_REPORT_API_URL: `http://${INTERNAL}.example` };
  assert.match(await doctor('backends', { env: typo }), /^failed \[backends\] reports: .*resolve/m);
  assert.match(await doctor('redis', { env: { REDIS_URL: '' } }), /^unused/);
});

test('it reads the env file beside the config, or the one that is named', async (t) => {
  const project = new Project(t, {});
  const key = (name) => stack.env[`TENANTGATE_${name}_KEYS`];
  const lines = [
    '\uFEFF# Keys',
    'TENANTGATE_GATEWAY_KEYS=replaced',
    `TENANTGATE_GATEWAY_KEYS=${key('GATEWAY')} # the first`,
    `export TENANTGATE_VAULT_KEYS='${key('VAULT')}'`,
    ` TENANTGATE_COOKIE_KEYS = "${key('COOKIE')}" `,
  ];
  const run = async (flags, env) =>
    findingsIn(await tenantgate(['doctor', '--json', '--only=keys', ...flags], { cwd: project.dir, env }));
  const passes = (findings) => findings.filter((line) => line.startsWith('ok [keys]')).length;
  assert.equal(passes(await run([])), 0);
  project.write({ '.env': lines.join('\r\n'), 'bad.env': `${API_SECRET}\n${lines[3]}`, 'vague.env': 'A=b$c' });
  assert.equal(passes(await run([])), 3);
  project.write({ 'cr.env': lines.join('\r') });
  assert.equal(passes(await run(['--env-file', 'cr.env'])), 3);
  assert.equal(passes(await run([], { TENANTGATE_VAULT_KEYS: 'short' })), 2, 'the environment wins');
  const bad = await run(['--env-file', 'bad.env']);
  assert.deepEqual([passes(bad), /^failed .*bad\.env:1: /.test(bad[0])], [1, true]);
  assert.match((await run(['--env-file', 'vague.env']))[0], /^failed .*single quotes/);
  assert.match((await run(['--env-file', 'missing.env']))[0], /^failed .*cannot read/);
});

/** Options for `doctor` with a changed copy of the lock. */
function withLock(change) {
  const lock = JSON.parse(fs.readFileSync(stack.env.TENANTGATE_LOCK, 'utf8'));
  const file = join(fs.mkdtempSync(join(stack.dir, 'lock-')), 'tenantgate.lock');
  change(lock.backends.signed.tools.list_notes.definition);
  fs.writeFileSync(file, JSON.stringify(lock));
  return { env: { TENANTGATE_LOCK: file } };
}

test('lock: missing, made for another config, edited, or behind its OpenAPI file', async () => {
  const newer = join(stack.dir, 'newer.yaml');
  fs.writeFileSync(newer, stringify(NOTES).replace('newest', 'oldest'));
  const describedBy = (file) => ({ change: (config) => (config.backends.signed.openapi = file) });
  await assertFinds('lock', [
    [{ env: { TENANTGATE_LOCK: join(stack.dir, 'none') } }, /^failed .*cannot read.*tenantgate lock/],
    [{ change: (config) => config.endpoints.default.tools.pop() }, /^failed .*another config/],
    [withLock((tool) => (tool.title = 'Mine')), /^failed .*signed\/list_notes was edited/],
    [describedBy(newer), /^ok .*\nfailed .*not what they give now/],
    [describedBy('elsewhere.yaml'), /^ok .*\nunchecked .*elsewhere\.yaml is not here/],
  ]);
});

test('keys and services: a key that is malformed, shared or not the other side’s', async () => {
  const { TENANTGATE_VAULT_KEYS: vault } = stack.env;
  await assertFinds('keys,services', [
    [{ env: { TENANTGATE_COOKIE_KEYS: 'short' } }, /^failed \[keys\] TENANTGATE_COOKIE_KEYS/m],
    [{ env: { TENANTGATE_COOKIE_KEYS: vault } }, /^failed .*the same as TENANTGATE_VAULT_KEYS/m],
    [{ env: { TENANTGATE_ADMIN_KEY: vault } }, /^failed .* admin API: .*refused/m],
    [{ env: { TENANTGATE_GATEWAY_TO_BROKER_KEY: vault } }, /^failed .* gateway to token-broker: .*refused/m],
    [{ env: { TENANTGATE_GATEWAY_URL: stack.url } }, /^failed .*answered 404.*internal listener/m],
    [{ env: { TENANTGATE_BROKER_URL: `http://${CLOSED}` } }, /^failed \[services\] .*connect/m],
  ]);
});

test('database and Redis: down, a wrong password or role, and an old schema', async () => {
  const changed = (name, parts) => ({ env: { [name]: Object.assign(new URL(stack.env[name]), parts).href } });
  const gateway = 'TENANTGATE_GATEWAY_DATABASE_URL';
  await assertFinds('database,redis', [
    [changed(gateway, { host: CLOSED }), /^failed .* gateway: [^]*Start Postgres[^]*^ok .* token-broker/m],
    [changed(gateway, { password: API_SECRET }), /^failed .* gateway: .*password.*migrate/m],
    [{ env: { [gateway]: stack.env.TENANTGATE_DATABASE_URL } }, /^failed .*other services' data/m],
    [{ env: { [gateway]: stack.env.TENANTGATE_BROKER_DATABASE_URL } }, /^failed .*not see the schema gateway/m],
    [{ env: { [gateway]: `postgres://a:b@${API_SECRET}@${CLOSED}/c` } }, /^failed .*%40/m],
    [changed('REDIS_URL', { host: CLOSED }), /^failed \[redis\] .*refused/m],
    [changed('REDIS_URL', { password: API_SECRET }), /^failed \[redis\] .*WRONGPASS/m],
  ]);
  for (const [spoil, mend, expected] of [
    ['version = -version', 'version = -version', /^failed .*not see the schema broker at version/m],
    ['checksum = reverse(checksum)', 'checksum = reverse(checksum)', /^failed .*differs/m],
  ]) {
    await stack.sql(`UPDATE broker.migrations SET ${spoil}`);
    const findings = await doctor('database');
    await stack.sql(`UPDATE broker.migrations SET ${mend}`);
    assert.match(findings, expected);
  }
});

test('discovery and credentials: another issuer, no keys, a wrong secret, a vague server', async () => {
  const vague = await startDouble(({ path }) => {
    const endpoints = { authorization_endpoint: `${vague.url}/a`, token_endpoint: `${vague.url}/token` };
    if (path === '/token') return { status: 400, json: { error: 'invalid_grant' } };
    return { json: { issuer: vague.url, ...endpoints, jwks_uri: `${vague.url}/keys`, keys: [] } };
  });
  const atVague = { env: { STACK_ISSUER: vague.url, STACK_ISSUER_INTERNAL_URL: vague.url } };
  await assertFinds('discovery,credentials', [
    [{ env: { STACK_ISSUER: `${stack.env.STACK_ISSUER}/` } }, /^failed .*names the issuer[^]*^unchecked \[cred/m],
    [{ env: { STACK_ISSUER_INTERNAL_URL: `http://${CLOSED}` } }, /^failed \[discovery\] .*connect/m],
    [{ env: { SIGN_IN_SECRET: API_SECRET } }, /^failed \[credentials\] user source main.*\nok /m],
    [{ change: (config) => (config.providers.reports.client_id = 'x') }, /^failed \[credentials\] provider/m],
    [atVague, /^failed .*lists no keys[^]*^unchecked \[credentials\] .*alike/m],
  ]);
});

test('backends: down, misplaced, open, refusing the secret, or on hosts that vary', async () => {
  const set = (name, settings) => ({ change: (config) => Object.assign(config.backends[name], settings) });
  const byTenant = (path) => set('signed', { profile: { path }, bind: { path: { org: 'claims.org' } } });
  const regional = {
    url: `http://{region}:${api.port}/v1`,
    bind: { host: { region: 'claims.region' } },
    hosts: ['127.0.0.1', '*.api.example'],
  };
  await assertFinds('backends', [
    [set('signed', { url: `http://${CLOSED}` }), /^failed .* signed: .*connect/m],
    [set('signed', { url: `${api.url}/broken` }), /^failed .* signed: .*502/m],
    [set('signed', { url: `${api.url}/moved` }), /^failed .* signed: .*follows no redirect/m],
    [set('signed', { url: `${api.url}/open` }), /^warning .* signed: .*no credential, answered 200/m],
    [set('signed', { profile: { path: '/who' } }), /^warning .* profile of signed: .*404/m],
    [byTenant('/{org}/me'), /^unchecked .* profile of signed: GET \S+\/v1\/0\/me.*made-up id/m],
    [byTenant('/orgs/{org}/me'), /^ok .* profile of signed: .*401/m],
    [set('signed', regional), /^ok .* signed: GET http:\/\/127\.0\.0\.1:\d+\/v1\/notes.*\nunchecked .*\*\.api/m],
    [set('keyed', { url: `${api.url}/picky` }), /^unchecked .* keyed: .*400/m],
    [set('keyed', { url: api.url }), /^failed .* keyed: .*404.*base path/m],
    [set('keyed', { auth: 'none' }), /^failed .* keyed: .*wants a credential/m],
    [{ env: { API_SECRET: 'other' } }, /^failed .* keyed: .*its secret, answered 401/m],
  ]);
  assert.deepEqual([...new Set(api.requests.map((one) => one.method))], ['GET']);
});

test("backends: a url without a path gets Swagger's basePath, as in the gateway", async (t) => {
  const project = new Project(t, { 'api.yaml': { swagger: '2.0', basePath: '/open', paths: NOTES.paths } });
  await project.lock();
  for (const API_URL of [api.url, `${api.url}/`, `${api.url}/open`]) {
    const outcome = await tenantgate(['doctor', '--json', '--only', 'backends'], { cwd: project.dir, env: { API_URL } });
    assert.match(findingsIn(outcome).join('\n'), /^ok .* api: GET http:\/\/[^/]+\/open\/notes, .*200/m);
  }
});

test('public: no answer, a lost route, an old gateway, and the certificate', async () => {
  const via = (origin) => ({ flags: ['--via', origin] });
  const verifier = (url) => ({
    change: (config) => (config.user_sources.main.verifier = { url, key: { env: 'API_SECRET' } }),
  });
  await assertFinds('public', [
    [{ env: { STACK_URL: `http://${CLOSED}` } }, /^failed .*connect.*$/],
    [via(stack.address('gateway', 'public')), /^failed .*style\.css.*user-verifier/m],
    [via(stack.address('user-verifier', 'public')), /^failed .*\/mcp.*\n(.*\n)*failed .*oauth\/token/m],
    [{ env: { STACK_URL: `http://127.0.0.1:${stack.port}` } }, /^failed .*check its public_url/m],
    [{ change: (config) => (config.well_known.new = 'text') }, /^failed .*well-known\/new.*404/m],
    [{ env: { TENANTGATE_GATEWAY_KEYS: stack.env.TENANTGATE_VAULT_KEYS } }, /^failed .*jwks.*lacks/m],
    [verifier(page), /^ok .*verifier of main/m],
    [verifier(`${api.url}/none`), /^failed .*verifier of main.*404/m],
  ]);

  const ingress = await startDouble(
    async ({ method, url, headers: { 'content-type': type } }) => {
      const { status, headers, text } = await request(stack.url + url, {
        method,
        headers: type && { 'content-type': type },
      });
      const kept = JSON.stringify({ 'content-type': headers['content-type'], 'www-authenticate': headers['www-authenticate'] });
      const rename = (words) => words.replaceAll(stack.url, ingress.url);
      return { status, headers: JSON.parse(rename(kept)), body: rename(text) };
    },
    { tls: true },
  );
  const trusted = await doctor('public', { env: { STACK_URL: ingress.url, SSL_CERT_FILE: certificateAuthority().file } });
  assert.match(trusted, /^ok \[public\] TLS/);
  assert.doesNotMatch(trusted, /^(?!ok)/m);
  assert.match(await doctor('public', { env: { STACK_URL: ingress.url } }), /^failed .*certificate.*$/);
});

test('directories: each lack is a warning', async () => {
  await assertFinds('directories', [
    [{ env: { STACK_URL: 'https://mcp.example' } }, /^(ok .*\n?)+$/],
    [{ change: (config) => delete config.branding }, /(^warning .* branding\..*\n){4}/m],
    [{ change: (config) => (config.branding.terms_url += '/gone') }, /^warning .*terms_url: .*404/m],
    [{ change: (config) => delete config.well_known }, /^warning .*openai-apps-challenge/m],
    [{ change: (config) => (config.endpoints.default.search = true) }, /^warning .*use_tool/m],
    [
      { change: (config) => (config.oauth = { dynamic_registration: false, metadata_documents: false }) },
      /^warning \[directories\] oauth/m,
    ],
    [withLock((tool) => delete tool.annotations.title), /^warning .*no title: signed\/list_notes/m],
    [withLock((tool) => delete tool.annotations.openWorldHint), /^warning .*a hint is missing/m],
    [withLock((tool) => (tool.description = 'List notes')), /^warning .*no description/m],
  ]);
});
