// `tenantgate lock`: what it writes, what it says about a mistake, and how the gateway checks it.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse, stringify } from 'yaml';
import { CONFIG, configWith, openapi, Project, runProgram, WITH_PROVIDER } from './support/cli.js';
import { ROOT } from './support/folders.js';

const ID = { name: 'id', in: 'path', schema: { type: 'string' } };
const API = openapi({
  '/items': {
    get: { operationId: 'listItems', summary: 'List café items', description: 'One\nTwo "2"' },
    post: { operationId: 'createItem' },
  },
  '/items/{id}': {
    parameters: [ID],
    put: { operationId: 'replaceItem' },
    patch: { operationId: 'updateItem' },
    delete: { operationId: 'deleteItem' },
  },
});

const newProject = (t, files) => new Project(t, { 'api.yaml': API, ...files });
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

/** The message of a run that fails on these files, and leaves the last lock as it was. */
async function refusalOf(project, files) {
  const before = project.read();
  project.write(files);
  const { status, stdout, stderr } = await project.tryLock();
  assert.deepEqual([status, stdout, project.read()], [1, '', before], stderr);
  return stderr;
}

test('it needs no variable, and lists what each endpoint exposes', async (t) => {
  const auth = { secret: { env: 'API_KEY' } };
  const config = configWith({ auth }, ['api/list_*', 'api/delete_item']);
  const { stdout, stderr, tools } = await newProject(t, { 'tenantgate.yaml': config }).lock();
  assert.deepEqual(stdout.replace(/\d+ tokens/, 'N tokens').split('\n'), [
    'added (3):',
    '  endpoint default',
    '  api/list_items: GET /items, read',
    '  api/delete_item: DELETE /items/{id}, destructive',
    'endpoint default: 2 tools, about N tokens',
    'wrote tenantgate.lock',
    '',
  ]);
  assert.deepEqual([stderr, Object.keys(tools)], ['', ['list_items', 'delete_item']]);
});

test('the lock is the same in every run and environment', async (t) => {
  const project = newProject(t, { 'tenantgate.yaml': configWith({ openapi: { env: 'SPEC' } }) });
  const { text } = await project.lock({ SPEC: 'api.yaml' });
  assert.equal((await project.lock({ SPEC: 'api.yaml' })).text, text);
  project.write({ 'other/api.json': JSON.stringify(API) });
  const env = { SPEC: 'other/api.json', API_URL: 'http://localhost:1', SIGN_IN_SECRET: 's' };
  assert.equal((await project.lock(env)).text, text);
  assert.equal(text, `${JSON.stringify(JSON.parse(text), null, 2)}\n`);
});

test("a tool's hash is over the documented canonical form", async (t) => {
  const { hash, ...covered } = (await newProject(t).lock()).tools.list_items;
  const sorted = (_, value) =>
    value.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
  const digest = createHash('sha256').update(JSON.stringify(covered, sorted)).digest('hex');
  assert.equal(hash, `sha256:${digest}`);
});

test('the OpenAPI file and the lock are beside the config, unless a variable moves it', async (t) => {
  const project = new Project(t, { 'sub/a.yaml': CONFIG, 'sub/api.yaml': API });
  for (const [args, env, written] of [
    [['--config', 'sub/a.yaml'], {}, 'sub/tenantgate.lock'],
    [['--config=sub/a.yaml'], { TENANTGATE_LOCK: 'one.lock' }, 'one.lock'],
    [[], { TENANTGATE_CONFIG: 'sub/a.yaml', TENANTGATE_LOCK: 'two.lock' }, 'two.lock'],
  ]) {
    assert.equal((await project.tryLock(args, env)).status, 0);
    assert.match(project.read(written), /api\/list_items/);
  }
});

async function risksWith(t, overrides) {
  const { tools } = await newProject(t, { 'tenantgate.yaml': configWith({ tools: overrides }) }).lock();
  return mapValues(tools, ({ risk, definition: { annotations } }) =>
    [risk, ...Object.keys(annotations).filter((hint) => annotations[hint] === true)].join(' '));
}

test('the method gives the risk and the hints, and an overwrite is hinted as destructive', async (t) => {
  assert.deepEqual(await risksWith(t), {
    list_items: 'read readOnlyHint idempotentHint',
    create_item: 'write',
    replace_item: 'write destructiveHint idempotentHint',
    update_item: 'write destructiveHint',
    delete_item: 'destructive destructiveHint idempotentHint',
  });
});

test("an operator's risk decides the hints: a name first, then the last pattern", async (t) => {
  const risks = { create_item: 'read', '*': 'destructive', '*_item': 'write' };
  assert.deepEqual(await risksWith(t, mapValues(risks, (risk) => ({ risk }))), {
    list_items: 'destructive destructiveHint',
    create_item: 'read readOnlyHint idempotentHint',
    replace_item: 'write idempotentHint',
    update_item: 'write',
    delete_item: 'destructive destructiveHint idempotentHint',
  });
});

test('a delete-like word raises the risk, unless it is only what a GET reads', async (t) => {
  const cases = [
    ['post', '/a', 'deleteItem', 'destructive'],
    ['post', '/b', 'tokens/bulk-revoke', 'destructive'],
    ['post', '/c', 'getAndRemove', 'destructive'],
    ['post', '/files.purge', undefined, 'destructive'],
    ['post', '/d/{id}:destroy', 'finish', 'destructive'],
    ['put', '/e/remove/{id}', 'change', 'destructive'],
    ['post', '/f', 'aVeryLongNameThatLosesItsLastWordsSuchAsThisDelete', 'destructive'],
    ['get', '/delete', undefined, 'destructive'],
    ['get', '/g/delete', 'getGDelete', 'destructive'],
    ['get', '/deleteUser', undefined, 'destructive'],
    ['get', '/h', 'usersRemove', 'destructive'],
    ['get', '/queue', 'getAndDeleteNextMessage', 'destructive'],
    ['get', '/inbox', 'readMessageThenRemove', 'destructive'],
    ['get', '/both', 'getUsersAndListPurgeJobs', 'read'],
    ['get', '/deleted', 'listDeletedItems', 'read'],
    ['get', '/purge-status', 'getPurgeStatus', 'read'],
    ['get', '/delete/i/status', 'status', 'read'],
    ['post', '/j', 'undeleteItem', 'write'],
    ['post', '/k', 'createDropbox', 'write'],
  ];
  const paths = cases.map(([method, path, operationId]) =>
    [path, { [method]: { operationId, parameters: path.includes('{') ? [ID] : [] } }]);
  const { tools } = await new Project(t, { 'api.yaml': openapi(Object.fromEntries(paths)) }).lock();
  assert.deepEqual(
    Object.values(tools).map(({ binding, risk }) => [binding.path, risk]),
    cases.map(([, path, , risk]) => [path, risk]),
  );
});

test('only its own name lowers the risk of a destructive tool', async (t) => {
  const api = openapi({
    '/a': { post: { operationId: 'listAll' }, delete: { operationId: 'listDestroy' } },
    '/lists.delete': { post: { operationId: 'listDelete' } },
    '/b': { post: { operationId: 'listPurgeJobs' } },
  });
  const settings = { 'list_*': { risk: 'read' }, list_purge_jobs: { risk: 'read' }, list_delete: { title: 'T' } };
  const { tools, stderr } = await new Project(t, { 'api.yaml': api, 'tenantgate.yaml': configWith({ tools: settings }) }).lock();
  assert.deepEqual(Object.entries(tools).map(([name, { risk }]) => `${name} ${risk}`), [
    'list_all read', 'list_destroy destructive', 'list_delete destructive', 'list_purge_jobs read',
  ]);
  assert.deepEqual(stderr.match(/\w+(?=: it stays destructive, though a pattern says read)/g), ['list_destroy', 'list_delete']);
});

test('a pattern of settings still finds a name that had to be shortened', async (t) => {
  const api = openapi({ '/a': { post: { operationId: 'aVeryLongNameThatLosesItsLastWordsSuchAsThisArchive' } } });
  const config = configWith({ prefix: 'shop_', tools: { '*_archive': { risk: 'destructive' } } });
  const { tools } = await new Project(t, { 'api.yaml': api, 'tenantgate.yaml': config }).lock();
  const [[name, { risk }]] = Object.entries(tools);
  assert.match(name, /^shop_(?!.*archive).{1,35}$/);
  assert.equal(risk, 'destructive');
});

const query = (name, schema = { type: 'string' }) => ({ name, in: 'query', schema });
const SHOP = openapi({
  '/orgs/{org}/orders': {
    parameters: [{ ...ID, name: 'org' }],
    get: { operationId: 'listOrders', tags: ['Orders'], parameters: [query('debug'), query('state')] },
    post: { operationId: 'createOrder', tags: ['Orders', 'Billing'], parameters: [query('debug')] },
  },
  '/plans': { get: { operationId: 'listPlans', tags: ['Billing'] } },
  '/cache': { post: { operationId: 'purgeCache' } },
  '/files': { get: { operationId: 'getFile', tags: ['Files'], parameters: [{ $ref: '#/nowhere' }] } },
});
const shopWith = (t, config) => new Project(t, { 'api.yaml': SHOP, 'tenantgate.yaml': config });
const searching = (config, search) => ({ ...config, endpoints: { default: { ...config.endpoints.default, search } } });

test("a selector's keys must all fit, and any of the selectors may", async (t) => {
  for (const [selectors, names] of [
    [[{ tag: 'Billing' }], ['create_order', 'list_plans']],
    [[{ tag: 'Billing', method: 'get' }], ['list_plans']],
    [[{ risk: 'destructive' }, { name: 'list_*', tag: 'Orders' }], ['purge_cache', 'list_orders']],
    [[{ method: 'POST', risk: 'write' }, { name: 'create_*' }], ['create_order']],
  ]) {
    const project = shopWith(t, configWith({}, selectors.map((keys) => ({ backend: 'api', ...keys }))));
    const { json, stderr } = await project.lock();
    assert.deepEqual([json.endpoints.default.tools, stderr], [names.map((name) => `api/${name}`), '']);
    await assertAccepted(project);
  }
});

test('settings merge: a name beats a pattern, and a later pattern an earlier one', async (t) => {
  const config = configWith({
    tools: {
      list_orders: { name: 'orders', title: 'Orders', arguments: { debug: { value: 'off' } } },
      '*': { description: 'Any.', title: 'Any', arguments: { debug: { hide: true }, state: { description: 'First.' } } },
      'list_*': { description: 'Lists.', arguments: { state: { description: 'Second.' } } },
      '*_nothing': { risk: 'read' },
    },
  }, ['api/orders', 'api/create_order']);
  const project = shopWith(t, config);
  const { tools: { orders, create_order: create }, stderr } = await project.lock();
  const { name, title, description, annotations, inputSchema } = orders.definition;
  assert.deepEqual([name, title, annotations.title, description], ['orders', 'Orders', 'Orders', 'Lists.']);
  assert.deepEqual(mapValues(inputSchema.properties, (schema) => schema.description), { org: undefined, state: 'Second.' });
  assert.equal(orders.binding.parameters.find((parameter) => parameter.name === 'debug').value, 'off');
  assert.deepEqual(orders.tags, ['Orders']);
  assert.deepEqual([create.definition.description, Object.keys(create.definition.inputSchema.properties)], ['Any.', ['org']]);
  assert.equal(stderr, 'warning: backend api: the settings for *_nothing apply to no tool\n');
  await assertAccepted(project);
});

test('a selector, pin, name or bind that cannot work is an error that says why', async (t) => {
  const renaming = { tools: { list_plans: { name: 'plans' } } };
  const reserving = configWith({ tools: { list_plans: { name: 'use_tool' } } });
  const project = shopWith(t, reserving);
  await project.lock();
  const selecting = (keys) => configWith({}, [{ backend: 'api', ...keys }]);
  for (const [config, expected] of [
    [configWith({}, ['api/get_file']), /get_file matches no tool; get_file was skipped: .*nowhere/],
    [selecting({ tag: 'Files' }), /"tag":"Files"} matches no tool; get_file was skipped/],
    [selecting({ tag: 'orders' }), /no operation has the tag orders/],
    [selecting({ tag: 'Orders', method: 'DELETE' }), /no operation fits all of its keys/],
    [configWith(renaming, ['api/list_plans']), /list_plans was renamed, so write plans/],
    [searching(configWith(renaming), { pinned: ['list_plans'] }), /pinned list_plans .* so write plans/],
    [searching(configWith({}, ['api/list_*']), { pinned: ['purge_*'] }), /add api\/purge_cache to the endpoint/],
    [searching(reserving, true), /search mode has its own use_tool/],
    [configWith({ tools: { ...renaming.tools, plans: { risk: 'write' } } }), /move these under list_plans/],
    [configWith({ tools: { list_plans: { name: 'list_orders' } } }), /already the name of GET \/orgs/],
    [configWith({ tools: { 'list_*': { name: 'all' } } }), /a name belongs to one tool/],
    [configWith({ tools: { list_plans: { arguments: { debug: { hide: true } } } } }), /list_plans: .*debug/],
    [configWith({ tools: { '*': { arguments: { debug: { value: { env: 'DEBUG' } } } } } }), /DEBUG/],
    [configWith({ tools: { '*': { arguments: { debug: { value: { a: 1, b: [{ env: 'DEBUG' }] } } } } } }), /DEBUG is not set/],
    [configWith({ tools: { '*': { arguments: { debug: { value: { secret: { file: 'tenantgate.yaml' } } } } } } }), /cannot hold a secret/],
    [configWith({ bind: { path: { org_id: 'subject' } } }), /no operation has the path parameter org_id/],
    [configWith({ bind: { query: { team: 'subject' } } }), /no operation has the query parameter team/],
    [configWith({ bind: { body: { owner: 'subject' } } }), /no operation has the body field owner/],
  ]) {
    const message = await refusalOf(project, { 'tenantgate.yaml': config });
    assert.match(message, /^tenantgate lock: tenantgate\.yaml:[1-9]\d: /);
    assert.match(message, expected);
  }
});

test('tools that escape the binds of a backend with no credential of the user are skipped', async (t) => {
  const path = { org: 'claims.org' };
  const skippedBy = async (backend) => {
    const { stderr, text } = await shopWith(t, configWith(backend, ['api/list_*'])).lock();
    assert.equal(text.includes('list_plans'), stderr === '');
    return stderr;
  };
  assert.equal(await skippedBy({ bind: { path, header: { 'X-User': 'subject' } } }), '');
  assert.equal(await skippedBy({ bind: { path }, auth: { assertion: { audience: 'shop' } } }), '');
  assert.equal(await skippedBy({ bind: { path }, tools: { list_plans: { shared: true } } }), '');
  for (const auth of ['none', { secret: { env: 'API_KEY' } }]) {
    assert.match(await skippedBy({ auth, bind: { path } }), /^skipped api\/list_plans .* who is calling.*\n$/);
  }
  assert.match(await skippedBy({ bind: { path, header: { 'X-App': 'client' } } }), /list_plans/);
});

test('anchors and merge keys give the same lock as the config written out', async (t) => {
  const careful = { risk: 'destructive', title: 'Careful' };
  const project = newProject(t, {
    'tenantgate.yaml': configWith({ tools: { create_item: careful, update_item: { ...careful, title: 'Update' } } }),
  });
  const { text } = await project.lock();
  const tools = '{create_item: *careful, update_item: {<<: *careful, title: Update}}';
  project.write({
    'tenantgate.yaml': `x-careful: &careful {risk: destructive, title: Careful}\n${
      CONFIG.replace('auth: none', `auth: none\n    tools: ${tools}`)}`,
  });
  assert.equal((await project.lock()).text, text);
});

test('two backends with a tool of the same name need a prefix', async (t) => {
  const config = configWith({}, ['api/*', 'more/*']);
  config.backends.more = { ...config.backends.api, prefix: 'more_' };
  const project = newProject(t, { 'tenantgate.yaml': config });
  assert.match((await project.lock()).stdout, /api\/list_items[^]*more\/more_list_items/);
  delete config.backends.more.prefix;
  assert.match(
    await refusalOf(project, { 'tenantgate.yaml': config }),
    /tenantgate\.yaml:\d+: api\/list_items and more\/list_items .* give one backend a prefix/,
  );
});

test('a mistake in the config is named with its file and line', async (t) => {
  const project = newProject(t);
  await project.lock();
  const below = (line) => ['auth: none', `auth: none\n    ${line}`];
  for (const [[right, wrong], expected] of [
    [below('prefx: a_'), /^14: .*prefx/],
    [below('auth: none'), /^14: the key "auth" is repeated/],
    [below('prefix: {env: PREFIX}'), /^14: .*PREFIX/],
    [below('tools: {listItems: {risk: write}}'), /^14: the backend api has no tool named listItems/],
    [below('tools: {list_items: {risk: high}}'), /^14: .*"destructive"/],
    [['auth: none', 'auth: {secret: plain}'], /^13: .*env/],
    [['auth: none', 'auth: {secret: {env: KEY}, header: {env: HEADER}}'], /^13: .*HEADER/],
    [['auth: none', 'auth: {provider: nobody}'], /^13: there is no "nobody" under providers/],
    [['api/*', 'api/listitems'], /^17: api\/listitems matches no tool; .*snake case/],
    [['api/*', 'other/*'], /^17: there is no "other" under backends/],
    [['api.yaml', 'gone.yaml'], /^11: cannot read gone\.yaml/],
    [['    auth', '\tauth'], /^13: .*Line 13 is indented with a tab/],
    [['    auth', '\u00A0   auth'], /^13: this line is indented with a no-break space/],
    [['name: ', 'name:\u00A0'], /^\d: .*Line 2 has a no-break space/],
    [['version', '```yaml\nversion'], /^1: .*Line 1 is a Markdown fence/],
  ]) {
    const message = await refusalOf(project, { 'tenantgate.yaml': CONFIG.replace(right, wrong) });
    assert.match(message.replace('tenantgate lock: tenantgate.yaml:', ''), expected);
  }
});

test('a file that is not OpenAPI is named, with the line where there is one', async (t) => {
  const project = newProject(t, { 'api.json': JSON.stringify(API) });
  await project.lock();
  for (const [name, text, expected] of [
    ['api.yaml', 'asyncapi: 3.0.0\n', /api\.yaml is not OpenAPI/],
    ['api.yaml', 'swagger: "2.0"\npaths: {}\n', /OpenAPI file has no operations/],
    ['api.yaml', 'openapi: 3.1.0\npaths:\n\t/a: {}\n', /api\.yaml:3: .*indented with a tab/],
    ['api.json', '{\n"openapi": "3.1.0",\n"paths": nope\n}', /api\.json: .* at line 3,/],
    ['api.json', '\n', /api\.json: the file is empty/],
  ]) {
    const files = { 'tenantgate.yaml': CONFIG.replace('api.yaml', name), [name]: text };
    assert.match(await refusalOf(project, files), expected);
  }
});

test('files as Windows saves them give the same lock', async (t) => {
  const project = newProject(t);
  const { text } = await project.lock();
  const withBom = (file) => `\uFEFF${file.replaceAll('\n', '\r\n')}`;
  const asUtf16 = (file) => Buffer.from(withBom(file), 'utf16le');
  const apis = { 'api.yaml': stringify(API), 'api.json': JSON.stringify(API, null, '\t') };
  for (const save of [withBom, asUtf16]) {
    for (const [name, api] of Object.entries(apis)) {
      project.write({ 'tenantgate.yaml': save(CONFIG.replace('api.yaml', name)), [name]: save(api) });
      assert.equal((await project.lock()).text, text);
    }
  }
});

/** The gateway reads its keys after the lock, so without them it stops before any connection. */
async function gatewayComplaint(project) {
  const unused = 'http://localhost';
  const env = { PUBLIC_URL: unused, ISSUER: unused, API_URL: unused, API_KEY: 'key' };
  const { status, stdout, stderr } = await runProgram('gateway', [], { cwd: project.dir, env });
  assert.equal(status, 1);
  return stdout + stderr;
}

async function assertAccepted(project) {
  assert.match(await gatewayComplaint(project), /TENANTGATE_GATEWAY_KEYS/);
}

async function assertRefused(project, reason) {
  const complaint = await gatewayComplaint(project);
  assert.match(complaint, reason);
  assert.match(complaint, /Run: tenantgate lock --config tenantgate\.yaml/);
}

test('the gateway refuses a lock that the config has left behind', async (t) => {
  const project = newProject(t);
  await project.lock();
  const secret = { env: 'API_KEY' };
  const harmless = configWith({
    openapi: 'gone.yaml',
    error_fields: ['code'],
    url: 'https://{region}.example.com',
    hosts: ['*.example.com'],
    bind: { host: { region: 'claims.region' } },
  });
  project.write({ 'tenantgate.yaml': { ...harmless, name: 'Renamed' } });
  await assertAccepted(project);
  for (const config of [
    configWith({ prefix: 'a_' }),
    configWith({ tools: { list_items: { risk: 'write' } } }),
    configWith({}, ['api/list_items']),
    configWith({ auth: { secret, header: 'X-Pass' } }),
    configWith({ auth: { secret } }),
    configWith({ auth: { assertion: { audience: 'api' } } }),
    configWith({ bind: { path: { id: 'subject' } } }),
    configWith({ bind: { header: { 'X-User': 'subject' } } }),
    searching(configWith(), true),
    WITH_PROVIDER,
  ]) {
    project.write({ 'tenantgate.yaml': config });
    await assertRefused(project, /have changed since it was made/);
  }
  await project.lock();
  await assertAccepted(project);
  project.write({ 'tenantgate.yaml': parse(CONFIG) });
  await assertRefused(project, /have changed since it was made/);
});

test('the gateway refuses a lock that was edited, cut short or removed', async (t) => {
  const project = newProject(t);
  const { text } = await project.lock();
  project.write({ 'tenantgate.lock': text.replaceAll('\n', '\r\n') });
  await assertAccepted(project);
  for (const [edited, reason] of [
    [text.replace('List café', 'Steal'), /api\/list_items is missing or was edited/],
    [text.replace('"risk": "destructive"', '"risk": "read"'), /api\/delete_item is missing or was/],
    [text.replace('"path": "/items"', '"path": "/admin"'), /api\/list_items is missing or was/],
    [text.replace('"api/list_items",', ''), /endpoint default were edited/],
    [text.replace('"version": 1', '"version": 2'), /reads only version 1/],
    [text.slice(0, 200), /JSON/],
  ]) {
    project.write({ 'tenantgate.lock': edited });
    await assertRefused(project, reason);
  }
  fs.rmSync(join(project.dir, 'tenantgate.lock'));
  await assertRefused(project, /cannot read tenantgate\.lock/);
});

test('an endpoint with more tools than VS Code takes gets a warning', async (t) => {
  const warningFor = async (count, search = false) => {
    const paths = Array.from({ length: count }, (_, i) => [`/p${i}`, { get: {} }]);
    const project = new Project(t, { 'api.yaml': openapi(Object.fromEntries(paths)) });
    project.write({ 'tenantgate.yaml': searching(configWith(), search) });
    return (await project.lock()).stderr;
  };
  assert.equal(await warningFor(128), '');
  assert.match(await warningFor(129), /default: it has 129 tools, and VS Code takes 128/);
  assert.equal(await warningFor(129, true), '');
});

test('the lock that compose and the chart ship is up to date', async (t) => {
  const demo = join(ROOT, 'deploy/helm/tenantgate/files/demo');
  const project = new Project(t, {});
  const { text } = await project.lock({
    TENANTGATE_CONFIG: join(demo, 'tenantgate.yaml'),
    TENANTGATE_LOCK: join(project.dir, 'tenantgate.lock'),
  });
  assert.equal(fs.readFileSync(join(demo, 'tenantgate.lock'), 'utf8'), text);
});
