// What `tenantgate init` writes and refuses. your-api.test.js runs the result.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { tenantgate } from './support/cli.js';
import { startDouble } from './support/double.js';
import { scratchFolder } from './support/folders.js';
import { NOTES_OPENAPI } from './support/notes/company.js';

const NOTES = fs.readFileSync(NOTES_OPENAPI, 'utf8');
const FILES = ['.env', '.gitignore', 'compose.yaml', 'tenantgate.lock', 'tenantgate.yaml', 'values.yaml'];

/** An API with a GET at each path. */
function apiWith(paths, rest) {
  const parameters = (path) =>
    [...path.matchAll(/\{(.*?)\}/g)].map(([, name]) => ({ name, in: 'path', required: true, schema: { type: 'string' } }));
  const items = paths.map((path, i) => [path, { get: { operationId: `get${i}`, parameters: parameters(path) } }]);
  const servers = [{ url: 'https://api.example.com' }];
  return JSON.stringify({ openapi: '3.1.0', servers, paths: Object.fromEntries(items), ...rest });
}

/** A folder that holds api.yaml, and in which init writes to mcp/. */
function workspace(t, description = NOTES) {
  const cwd = scratchFolder('init');
  t.after(() => fs.rmSync(cwd, { recursive: true }));
  fs.writeFileSync(join(cwd, 'api.yaml'), description);
  const path = (name = '') => join(cwd, 'mcp', name);
  const read = (name) => fs.readFileSync(path(name), 'utf8');
  const attempt = (...flags) =>
    tenantgate(['init', '--dir', 'mcp', '--openapi', 'api.yaml', '--issuer', 'https://login.example.com', ...flags], { cwd });
  const snapshot = () => Object.fromEntries(fs.readdirSync(path()).map((name) => [name, read(name)]));

  /** Also shows that `tenantgate lock` makes the same lock from the config as written. */
  async function init(...flags) {
    const { status, stdout, stderr } = await attempt('--json', ...flags);
    assert.equal(status, 0, stderr);
    const lock = read('tenantgate.lock');
    const again = await tenantgate(['lock'], { cwd: path() });
    assert.deepEqual([again.status, read('tenantgate.lock')], [0, lock], again.stderr);
    return { ...JSON.parse(stdout), config: parse(read('tenantgate.yaml'), { version: '1.1' }) };
  }
  return { cwd, path, read, attempt, snapshot, init };
}

test('two flags give a folder that exposes only reads, and whose secrets stay private', async (t) => {
  const w = workspace(t);
  const { tools, config, redirect_uris, mcp_url, files } = await w.init();
  assert.deepEqual(tools, ['get_status', 'list_notes', 'get_note']);
  assert.deepEqual(config.endpoints.default.tools, [{ backend: 'api', risk: 'read' }]);
  assert.deepEqual([config.name, config.backends.api.url], ['Acme Notes', 'https://api.example.com/v1']);
  assert.equal(mcp_url, 'http://localhost:8080/mcp');
  assert.deepEqual(redirect_uris.map((uri) => new URL(uri).pathname), ['/auth/signin/main/callback', '/auth/callback/api']);
  assert.deepEqual([fs.readdirSync(w.path()), files.sort()], [FILES, FILES]);
  assert.equal(fs.statSync(w.path('.env')).mode & 0o777, 0o600);

  const { '.env': env, ...others } = w.snapshot();
  const secrets = env.match(/(?<=(KEYS?|PASSWORD)=).{32,}/g);
  assert.equal(new Set(secrets).size, 10);
  const { stdout, stderr } = await w.attempt('--force');
  for (const secret of secrets) assert.ok(!JSON.stringify([others, stdout, stderr]).includes(secret));
  for (const uri of redirect_uris) assert.ok(stdout.includes(uri));
  const git = (...args) => execFileSync('git', args, { cwd: w.path(), encoding: 'utf8' });
  git('init', '--quiet');
  assert.deepEqual(git('ls-files', '--others', '--exclude-standard').trim().split('\n'), FILES.slice(1));
});

test('--writes adds writes, but nothing destructive', async (t) => {
  assert.deepEqual((await workspace(t).init('--writes')).tools, ['get_status', 'list_notes', 'create_note', 'get_note']);
  assert.deepEqual((await workspace(t, apiWith(['/a'])).init('--writes')).tools, ['get0']);
});

test('nothing is replaced unasked, and keys and secrets never are', async (t) => {
  const w = workspace(t);
  fs.mkdirSync(w.path());
  fs.writeFileSync(w.path('.gitignore'), 'dist');
  await w.init('--api-url', 'http://localhost:3000');
  fs.appendFileSync(w.path('.env'), "OIDC_CLIENT_SECRET='mine'\n");
  const before = w.snapshot();
  const refusal = await w.attempt('--writes');
  assert.deepEqual([refusal.status, w.snapshot()], [1, before]);
  assert.match(refusal.stderr, /already has tenantgate.yaml, .*--force/);

  const { kept_keys, tools } = await w.init('--writes', '--force', '--public-url', 'https://mcp.example.com/');
  assert.ok(kept_keys && tools.includes('create_note'));
  const secrets = before['.env'].slice(before['.env'].indexOf('\n\n'));
  assert.equal(w.read('.env'), `TENANTGATE_PUBLIC_URL=https://mcp.example.com\n${before['.env'].split('\n')[1]}${secrets}`);
  assert.equal(w.read('.gitignore'), 'dist\n.env\n.stack/\n');

  fs.writeFileSync(w.path('.env'), 'ANOTHER_APP=1\n');
  assert.match((await w.attempt('--force')).stderr, /a .env that init did not write/);
  assert.equal(w.read('.env'), 'ANOTHER_APP=1\n');
});

test('if one file cannot be written, none is', async (t) => {
  const w = workspace(t);
  fs.mkdirSync(w.path('values.yaml'), { recursive: true });
  assert.match((await w.attempt('--force')).stderr, /values.yaml is not a plain file/);
  assert.deepEqual(fs.readdirSync(w.path()), ['values.yaml']);
});

test('a parameter that looks like the tenant is named, with how to bind it', async (t) => {
  for (const [paths, expected] of [
    [['/v1/{workspaceId}/pages/{id}'], 'workspaceId'],
    [['/teams/{team}', '/o/{org_slug}/a', '/o/{org_slug}/b'], 'org_slug'],
    [['/companies/{slug}/staff/{id}'], 'slug'],
    [['/orgs/{id}', '/notes/{id}'], undefined],
    [['/users/{user_id}', '/origins/{origin}', '/x/{account_type}'], undefined],
  ]) {
    const { stdout } = await workspace(t, apiWith(paths)).attempt('--json');
    const { unbound_parameter, warnings } = JSON.parse(stdout);
    assert.equal(unbound_parameter, expected, String(paths));
    assert.equal(/looks like the tenant.*--tenant-claim/.test(warnings), Boolean(expected));
  }
});

test('a bind is never a guess between two parameters, nor missing where all depends on it', async (t) => {
  const paths = ['/orgs/{org_id}/accounts/{account_id}', '/accounts/{account_id}/a', '/accounts/{account_id}/b', '/o/{orgId}/c'];
  const flags = (claim) => ['--auth', 'secret', '--tenant-claim', claim];
  const { bound_parameter, tools } = await workspace(t, apiWith(paths)).init(...flags('org_id'));
  assert.deepEqual([bound_parameter, tools], ['org_id', ['get0', 'get3']]);
  for (const [description, message] of [
    [apiWith(paths), /both .account_id. and .* look like the tenant/],
    [apiWith(['/invoices']), /only a bind keeps tenants apart/],
  ]) {
    const { status, stderr } = await workspace(t, description).attempt(...flags('customer'));
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});

test('the secret goes in the header that the API requires, and a query in its URL gets a warning', async (t) => {
  const header = (name) => ({ type: 'apiKey', in: 'header', name });
  const components = { securitySchemes: { hook: header('X-Signature'), key: header('X-Key') } };
  const site = await startDouble(() => ({ body: apiWith(['/a'], { components, security: [{ key: [] }] }) }));
  const { config, warnings } = await workspace(t).init('--auth', 'secret', '--openapi', `${site.url}/api.json?token=t`);
  assert.equal(config.backends.api.auth.header, 'X-Key');
  assert.match(String(warnings), /If it holds a secret/);
});

test('the commented bind works once it is uncommented', async (t) => {
  const w = workspace(t);
  await w.init();
  const takesTenant = () => 'org_id' in JSON.parse(w.read('tenantgate.lock')).backends.api.tools.list_notes.definition.inputSchema.properties;
  assert.ok(takesTenant());
  fs.writeFileSync(w.path('tenantgate.yaml'), w.read('tenantgate.yaml').replaceAll(/^( +)# ([ a-z_]+:|- )/gm, '$1$2'));
  assert.equal((await tenantgate(['lock'], { cwd: w.path() })).status, 0);
  assert.ok(!takesTenant() && w.read('tenantgate.lock').includes('delete_note'));
});

test('with one credential for all, only tools that the bind covers are exposed', async (t) => {
  const { tools, config, warnings, redirect_uris } = await workspace(t).init('--auth', 'secret', '--tenant-claim', 'org');
  assert.deepEqual(tools, ['list_notes', 'get_note']);
  assert.match(String(warnings), /left out.*get_status/);
  assert.deepEqual(config.backends.api.auth, { secret: { env: 'API_SECRET' }, header: 'X-Api-Key' });
  assert.deepEqual([config.providers, redirect_uris.length], [undefined, 1]);

  const open = await workspace(t).init('--auth', 'none', '--tenant-param', 'none');
  assert.match(String(open.warnings), /cannot tell users apart/);
  const signed = await workspace(t).init('--auth', 'assertion', '--tenant-claim', 'org');
  assert.deepEqual([signed.tools.length, signed.config.backends.api.bind], [3, { path: { org_id: 'tenant' } }]);
});

test('each provider’s issuer gets its preset, and what that still needs is said', async (t) => {
  for (const [preset, issuer, warning = /^$/] of [
    ['auth0', 'https://acme.eu.auth0.com/', /audience/],
    ['clerk', 'https://clerk.example.com'],
    ['cognito', 'https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_abc'],
    ['entra', 'https://login.microsoftonline.com/11111111-2222-3333-4444-555555555555/v2.0', /APP_ID/],
    ['google', 'https://accounts.google.com', /--auth assertion/],
    ['keycloak', 'https://id.example.com/realms/acme'],
    ['okta', 'https://acme.okta.com/oauth2/default'],
  ]) {
    const { config, warnings } = await workspace(t, apiWith(['/a'])).init('--issuer', issuer);
    assert.deepEqual([config.user_sources.main.preset, config.providers.api.preset], [preset, preset]);
    assert.match(String(warnings), warning);
  }
  const { config } = await workspace(t).init('--issuer', 'https://clerk.example.com', '--tenant-claim', 'org_id');
  for (const { scopes } of [config.user_sources.main, config.providers.api]) assert.ok(scopes.includes('user:org:read'));
  assert.equal((await workspace(t).init('--issuer', 'https://clerk.example.com', '--preset', 'none')).preset, undefined);
});

test('a description at a URL stays there, and the front door avoids the API’s port', async (t) => {
  const { url } = await startDouble(() => ({ body: NOTES }));
  const { config, mcp_url } = await workspace(t).init('--openapi', `${url}/spec?v=1`, '--api-url', 'http://localhost:8080');
  assert.deepEqual([config.backends.api.openapi, mcp_url], [`${url}/spec?v=1`, 'http://localhost:8180/mcp']);
});

test('text from the file and the flags stays text', async (t) => {
  for (const [title, name = title] of [
    ['No'],
    ['a: {{issuer}} # "b" \\ ${HOME} é \uFFFF'],
    ['x\nversion: 2\u001b[2J\u202e', 'xversion: 2[2J'],
    ['é'.repeat(200), 'é'.repeat(100)],
    [' ', 'My API'],
  ]) {
    const w = workspace(t, apiWith(['/a'], { info: { title } }));
    const { stdout } = await w.attempt();
    assert.equal(parse(w.read('tenantgate.yaml'), { version: '1.1' }).name, name);
    assert.ok(stdout.includes(`\n${name}, at`));
  }

  const w = workspace(t);
  const [file, claim, api] = ['on: [a] #$x.yaml', 'https://example.com/org: #1', 'http://localhost:3000/$HOME;a&b'];
  fs.writeFileSync(join(w.cwd, file), NOTES);
  const { config } = await w.init('--openapi', file, '--tenant-claim', claim, '--api-url', api);
  assert.deepEqual([config.backends.api.openapi, config.endpoints.default.tenant.claim], [`../${file}`, claim]);
  const sourced = execFileSync('sh', ['-c', '. ./.env && printf %s "$TENANTGATE_API_URL"'], { cwd: w.path() });
  assert.equal(String(sourced), api);
  assert.equal(parse(w.read('compose.yaml'))['x-settings'].TENANTGATE_API_URL, 'http://host.docker.internal:3000/$$HOME;a&b');
});

test('a mistake is named, and leaves nothing behind', async (t) => {
  assert.match((await tenantgate(['init', '--issuer', 'https://a.example'])).stderr, /needs --openapi FILE and --issuer URL/);
  const onlyPosts = apiWith([], { paths: { '/a': { post: { operationId: 'run' } } } });
  for (const [flags, status, message, description] of [
    [['--openapi', 'missing.yaml'], 1, /cannot read missing.yaml/],
    [[], 1, /api.yaml is not/, 'name: a package'],
    [[], 2, /does not say where the API is; add --api-url/, apiWith(['/a'], { servers: [] })],
    [[], 1, /only reads. Add --writes/, onlyPosts],
    [['--issuer', 'login.example.com'], 2, /--issuer a whole URL/],
    [['--issuer', 'http://login.example.com'], 1, /"issuer: http:..login.example.com".*: use https/],
    [['--issuer', 'https://acme.auth0.com'], 1, /add a final slash/],
    [['--api-url', "http://localhost/it's"], 2, /--api-url a whole URL/],
    [['--public-url', 'https://example.com/mcp'], 2, /takes no path/],
    [['--preset', 'acme'], 1, /"preset: acme".*auth0/],
    [['--auth', 'basic'], 2, /token, assertion, secret or none/],
    [['--auth', 'secret'], 2, /any user could name any tenant/],
    [['--tenant-param', 'org_id'], 2, /needs --tenant-claim/],
    [['--tenant-param', 'org', '--tenant-claim', 'org'], 2, /no path in api.yaml has \{org\}/],
    [['--tenant-claim', 'a\nb'], 2, /--tenant-claim must be one line/],
    [['--dir', 'api.yaml'], 1, /cannot open the folder api.yaml/],
  ]) {
    const w = workspace(t, description);
    const outcome = await w.attempt(...flags);
    assert.match(outcome.stderr, message);
    assert.deepEqual([outcome.status, outcome.stdout, fs.readdirSync(w.cwd)], [status, '', ['api.yaml']], String(message));
  }
});
