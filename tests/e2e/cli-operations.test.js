// Which OpenAPI operations `tenantgate lock` turns into tools, and what it lets a model set.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import Ajv from 'ajv/dist/2020.js';
import { configWith, openapi, Project, WITH_PROVIDER } from './support/cli.js';

const TEXT = { type: 'string' };
const object = (rest) => ({ type: 'object', properties: { a: TEXT }, ...rest });
const COMPONENTS = {
  parameters: {
    Q: { name: 'q', in: 'query', schema: TEXT },
    Loop: { $ref: '#/components/parameters/Loop' },
  },
  pathItems: { Item: { get: {} } },
  schemas: { Text: TEXT, Cat: object(), Dog: object() },
};

const parameter = (rest) => ({ name: 'q', in: 'query', schema: TEXT, ...rest });
const taking = (...parameters) => ({ get: { parameters: parameters.map(parameter) } });
const jsonBody = (schema) => ({ content: { 'application/json': { schema } } });
const posting = (schema, rest) => ({ post: { requestBody: jsonBody(schema), ...rest } });
const withProperty = (a) => posting(object({ properties: { a } }));
const replying = (type) => ({ get: { responses: { 200: { content: { [type]: {} } } } } });
const nested = (depth) => (depth ? { items: nested(depth - 1) } : TEXT);
const ref = (to) => ({ $ref: `#/components/${to}` });

/** Every parameter in the path is declared. */
const route = (path) => [
  path,
  taking(...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: 'path' }))),
];

function lockOf(t, paths, config = configWith()) {
  const api = JSON.stringify(openapi(paths, { servers: [{ url: '/v1' }], components: COMPONENTS }));
  return new Project(t, { 'api.yaml': api, 'tenantgate.yaml': config }).lock();
}

const toolAt = (tools, path) => Object.values(tools).find((tool) => tool.binding.path === path);

const schemaOf = (tool) => tool.definition.inputSchema;
const argumentsOf = (tool) => Object.keys(schemaOf(tool).properties);
const digest = (text, digits) => createHash('sha256').update(text).digest('hex').slice(0, digits);

const sending = (type, schema, rest) => ({
  post: { requestBody: { content: { [type]: { schema, ...rest } } } },
});
const FILE = { type: 'string', format: 'binary' };
const MULTIPART = 'multipart/form-data';

/** The reason, a path item that is served, and one like it that is skipped. */
const SKIPS = [
  ['only GET, POST, PUT, PATCH and DELETE', { get: {} }, { head: {} }],
  ['it is not an object', { GET: {} }, { get: null }],
  [
    'servers of its own',
    { get: { servers: [{ url: '/v1' }] } },
    { get: { servers: [{ url: '/v2' }] } },
  ],
  ['a file or a stream (image/png)', replying('text/csv'), replying('image/png')],
  ['a file or a stream (text/event-stream)', replying('*/*'), replying('text/event-stream')],
  [
    'replies with a redirect',
    { get: { responses: { 204: {}, 302: {} } } },
    { get: { responses: { 302: {} } } },
  ],
  ['cannot read other.yaml', ref('pathItems/Item'), { $ref: 'other.yaml' }],
  ['leads to nothing in this file', taking(ref('parameters/Q')), taking(ref('parameters/Gone'))],
  ['only to other references', taking(ref('parameters/Q')), taking(ref('parameters/Loop'))],
  ['put it in quotes', withProperty(ref('schemas/Text')), withProperty({ $ref: null })],
  ['no name or no `in`', taking({}), taking({ in: undefined })],
  ['is in "Query"; write path, query', taking({ in: 'query' }), taking({ in: 'Query' })],
  ['write `required` as true or false', taking({ required: true }), taking({ required: 'yes' })],
  ['write `explode` as true or false', taking({ explode: false }), taking({ explode: 'false' })],
  [
    'needs the cookie JSESSIONID, which names an identity',
    taking({ in: 'cookie', required: true }),
    taking({ name: 'JSESSIONID', in: 'cookie', required: true }),
  ],
  [
    'would let a model set any cookie',
    taking({ in: 'cookie', required: true, schema: object() }),
    taking({ in: 'cookie', required: true, schema: { type: 'object' } }),
  ],
  ...['Host', 'X_Forwarded_For', 'X Y'].map((name) => [
    `needs the header ${name}, which a model may not`,
    taking({ name, in: 'header' }),
    taking({ name, in: 'header', required: true }),
  ]),
  ['q has the style matrix', taking({ style: 'deepObject' }), taking({ style: 'matrix' })],
  ['style form cannot spell', taking({ schema: nested(1) }), taking({ schema: nested(2) })],
  [
    'style form cannot spell',
    taking({ schema: object({ properties: { a: nested(1) } }) }),
    taking({ schema: object({ properties: { a: { oneOf: [object()] } } }) }),
  ],
  ['a schema is missing', taking({ schema: true }), taking({ schema: undefined })],
  ['no place for the parameter q', taking({}), taking({ in: 'path' })],
  ['belongs to a GET', posting(object()), { get: posting(object()).post }],
  ['names no media type', { post: { requestBody: {} } }, { post: { requestBody: { schema: TEXT } } }],
  ['its body is application/xml', sending('application/xml', TEXT), sending('application/xml', object())],
  ['its body is image/png', sending('text/plain'), sending('image/png')],
  ['is or holds a file', sending('*/*', TEXT), sending('*/*', FILE)],
  ['is or holds a file', sending(MULTIPART, object()), sending(MULTIPART, { properties: { a: FILE } })],
  ['is or holds a file', sending(MULTIPART, object()), sending(MULTIPART, { properties: { a: {} } })],
  [
    'the field a is a file of image/png',
    sending(MULTIPART, object(), { encoding: { a: { contentType: 'text/csv' } } }),
    sending(MULTIPART, object(), { encoding: { a: { contentType: 'image/png' } } }),
  ],
  ['but not an object', sending(MULTIPART, object()), sending(MULTIPART, TEXT)],
  ['deeper than 50 levels', withProperty(nested(47)), withProperty(nested(48))],
  [
    'over 10000 parts',
    withProperty({ anyOf: Array(50).fill(TEXT) }),
    withProperty({ anyOf: Array(10000).fill(TEXT) }),
  ],
  [
    'both "string" and "integer"',
    withProperty({ allOf: [TEXT, TEXT] }),
    withProperty({ allOf: [TEXT, { type: 'integer' }] }),
  ],
  ['"anyOf" does not hold schemas', withProperty({ anyOf: [TEXT] }), withProperty({ anyOf: 'a' })],
  ['"type" has a value of the wrong kind', withProperty(TEXT), withProperty({ type: 'int' })],
];

function assertSkipped({ tools, stderr }, path, reason) {
  const line = stderr.split('\n').find((text) => text.includes(` ${path}): `));
  assert.ok(line?.startsWith('skipped api/') && line.includes(reason), `${reason}: ${line}`);
  assert.equal(toolAt(tools, path), undefined);
}

test('an operation that cannot be served is skipped, with the reason', async (t) => {
  const paths = SKIPS.flatMap(([, served, skipped], i) => [
    [`/served/${i}`, served],
    [`/skipped/${i}`, skipped],
  ]);
  const lock = await lockOf(t, Object.fromEntries(paths));
  for (const [i, [reason]] of SKIPS.entries()) {
    assert.ok(toolAt(lock.tools, `/served/${i}`), `${reason}:\n${lock.stderr}`);
    assertSkipped(lock, `/skipped/${i}`, reason);
  }
});

test('a path that cannot be requested is skipped', async (t) => {
  const bad = { 'b': 'start with a slash', '/c/{id}': 'undeclared parameter', '/d?x=1': 'a character' };
  const paths = Object.keys(bad).map((path) => [path, { get: {} }]);
  const lock = await lockOf(t, Object.fromEntries([route('/a/{id}'), ...paths]));
  assert.deepEqual(Object.keys(lock.tools), ['get_a_id']);
  for (const [path, reason] of Object.entries(bad)) assertSkipped(lock, path, reason);
});

const PLAIN_HEADERS = ['Accept-Language', 'If-Match', 'X-Trace-UUID'];
const IDENTITY_HEADERS = [
  'X-User-Id', 'x_userid', 'X-Tenant-Id', 'X-Org-Slug', 'XOrgId', 'OpenAI-Organization',
  'X-AccountId', 'X-On-Behalf-Of', 'Impersonate-Extra', 'X-Act-As', 'Sudo', 'X-Roles',
  'X-Workspace', 'X-Client-ID', 'X-Api-Key', 'apikey', 'X-Auth', 'Private-Token', 'X-Session',
  'X-Idempotency-Key',
];
const HEADERS = [...PLAIN_HEADERS, ...IDENTITY_HEADERS];
const HEADER_PATHS = Object.fromEntries([
  ['/optional', taking(...HEADERS.map((name) => ({ name, in: 'header' })))],
  ...HEADERS.map((name) => [`/${name}`, taking({ name, in: 'header', required: true })]),
]);

test("a header that names an identity is an argument only if the backend knows the user", async (t) => {
  const argumentsIn = ({ tools }) => Object.keys(tools.get_optional.definition.inputSchema.properties);
  for (const config of [WITH_PROVIDER, configWith({ auth: { assertion: { audience: 'api' } } })]) {
    const lock = await lockOf(t, HEADER_PATHS, config);
    assert.deepEqual([argumentsIn(lock), lock.stderr], [HEADERS, '']);
  }

  for (const auth of ['none', { secret: { env: 'API_KEY' } }]) {
    const lock = await lockOf(t, HEADER_PATHS, configWith({ auth }));
    assert.deepEqual(argumentsIn(lock), PLAIN_HEADERS);
    for (const name of PLAIN_HEADERS) assert.ok(toolAt(lock.tools, `/${name}`), name);
    for (const name of IDENTITY_HEADERS) {
      assertSkipped(lock, `/${name}`, `needs the header ${name}, which names an identity`);
    }
  }
});

const key = (rest) => ({ name: 'Idempotency-Key', in: 'header', schema: TEXT, ...rest });

test('an Idempotency-Key header becomes an optional argument, in our words', async (t) => {
  const schema = { type: 'string', maxLength: 36, default: 'one', examples: ['one'] };
  const declared = key({ name: 'IDEMPOTENCY-key', required: true, description: 'Theirs', schema });
  const { tools, stderr } = await lockOf(t, {
    '/operation': { post: { parameters: [declared] } },
    '/path': { parameters: [declared], post: {} },
    '/both': { parameters: [key({ schema: { type: 'integer' } })], post: { parameters: [declared] } },
  });
  assert.deepEqual([Object.keys(tools).length, stderr], [3, '']);
  for (const { definition, binding } of Object.values(tools)) {
    const { properties, required } = definition.inputSchema;
    const { description } = properties.idempotency_key;
    assert.match(description, /^Normally leave this out/);
    assert.deepEqual(properties, { idempotency_key: { type: 'string', maxLength: 36, description } });
    assert.deepEqual([required, binding.defaults], [undefined, undefined]);
  }
});

test('an Idempotency-Key that no UUID fits is an ordinary header, for a delegated backend only', async (t) => {
  for (const schema of [{ maxLength: 35 }, { type: 'integer' }, { pattern: '^[0-9-]+$' }]) {
    const paths = {
      '/optional': { post: { parameters: [key({ schema })] } },
      '/required': { post: { parameters: [key({ schema, required: true })] } },
    };
    const [delegated, shared] = [await lockOf(t, paths, WITH_PROVIDER), await lockOf(t, paths)];
    assert.deepEqual(delegated.tools.post_required.definition.inputSchema.required, ['Idempotency-Key']);
    assert.deepEqual(shared.tools.post_optional.definition.inputSchema.properties, {});
    assertSkipped(shared, '/required', 'needs the header Idempotency-Key');
    for (const { stderr, text } of [delegated, shared]) {
      assert.match(stderr, /warning: api\/post_optional: a UUID does not fit/);
      assert.doesNotMatch(text, /idempotency_key/);
    }
  }
});

test("a binding lists the other routes that the tool's arguments could spell", async (t) => {
  const expected = {
    '/items/{id}': ['/items/export', '/items/*.pdf'],
    '/Items/%45xport/': undefined,
    '/items/{id}.pdf': ['/items/export'],
    '/items/{id}/tags': ['/items/all/*'],
    '/items/all/{format}': ['/items/*/tags'],
    '/orgs/{org}/users/{id}': ['/orgs/*/users/me'],
    '/orgs/{name}/users/me': undefined,
    '/users/{id}': undefined,
    '/users/{name}': undefined,
    '/users': undefined,
  };
  const { tools } = await lockOf(t, Object.fromEntries(Object.keys(expected).map(route)));
  const found = Object.values(tools).map(({ binding }) => [binding.path, binding.other_routes]);
  assert.deepEqual(Object.fromEntries(found), expected);
});

test('in a file of 1,000 paths, a binding lists only its own neighbours', async (t) => {
  const paths = Array.from({ length: 500 }, (_, i) => [route(`/r${i}/{id}`), route(`/r${i}/all`)]);
  const { tools } = await lockOf(t, Object.fromEntries(paths.flat()));
  assert.equal(Object.keys(tools).length, 1000);
  assert.deepEqual(toolAt(tools, '/r49/{id}').binding.other_routes, ['/r49/all']);
});

const named = (operationId) => ({ get: { operationId } });
const namesOf = ({ tools }) =>
  Object.fromEntries(Object.entries(tools).map(([name, { binding }]) => [binding.path, name]));

test('every operation gets a short name of its own, which its neighbours do not change', async (t) => {
  const long = 'packages/list-docker-migration-conflicting-packages-for-';
  const paths = {
    '/a': named(`${long}user`),
    '/b': named('c'.repeat(41)),
    '/c': named('c'.repeat(40)),
    '/d': named('getIt'),
    '/e': named('get-it'),
    '/f': named('\u53d6\u5f97'),
    '/g': named('getH'),
    '/h': { get: {} },
    '/i': { ...named('both'), head: { operationId: 'both' } },
  };
  const names = namesOf(await lockOf(t, paths));
  assert.deepEqual(names, {
    '/a': `packages_list_docker_migration_${digest(`${long}user`.replace(/\W/g, '_'), 4)}`,
    '/b': `${'c'.repeat(35)}_${digest('c'.repeat(41), 4)}`,
    '/c': 'c'.repeat(40),
    '/d': `get_it_${digest('GET /d', 6)}`,
    '/e': `get_it_${digest('GET /e', 6)}`,
    '/f': 'get_f',
    '/g': 'get_h',
    '/h': `get_h_${digest('GET /h', 6)}`,
    '/i': 'both',
  });
  const more = { '/x': named(`${long}org`), '/y': named('GetIt'), ...paths };
  const after = namesOf(await lockOf(t, Object.fromEntries(Object.entries(more).reverse())));
  assert.deepEqual(after, { ...names, '/x': after['/x'], '/y': after['/y'] });
  assert.equal(new Set(Object.values(after)).size, 11);
});

test('arguments get names that clients take, and never share one', async (t) => {
  const parameters = [
    { name: 'id', in: 'header' },
    { name: 'id' },
    { name: 'id', in: 'path' },
    ...['filter[a]', 'filter_a', '$top', 'ids[]', 'x'.repeat(65), '\u540d'].map((name) => ({ name })),
  ].map(parameter);
  const { tools } = await lockOf(t, {
    '/a/{id}': posting(object({ properties: { id: TEXT } }), { parameters }),
    '/b': posting({ type: 'array' }, taking({ name: 'body' }).get),
  });
  assert.deepEqual(argumentsOf(tools.post_a_id), [
    ...['header_id', 'query_id', 'id', 'query_filter_a', 'filter_a', 'top', 'ids'],
    ...[`${'x'.repeat(59)}_${digest('x'.repeat(65), 4)}`, `argument_${digest('\u540d', 4)}`, 'body_id'],
  ]);
  assert.deepEqual(argumentsOf(tools.post_b), ['body', 'request_body']);
});

const NULL = { type: 'null' };
const STAMP = { type: 'string', readOnly: true };

/** A property's schema in the description, and in the tool. */
const SCHEMAS = [
  [{ ...TEXT, nullable: true, enum: ['a'] }, { type: ['string', 'null'], enum: ['a', null] }],
  [{ 'allOf': [ref('schemas/Text')], 'x-nullable': true }, { type: ['string', 'null'] }],
  [
    { oneOf: [TEXT, nested(1)], nullable: true, description: 'D' },
    { description: 'D', anyOf: [{ oneOf: [TEXT, nested(1)] }, NULL] },
  ],
  [{ minimum: 1, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: false }, { exclusiveMinimum: 1, maximum: 2 }],
  [{ ...ref('schemas/Text'), description: 'D', maxLength: 3 }, { ...TEXT, description: 'D', maxLength: 3 }],
  [
    { allOf: [{ type: 'number', minimum: 1 }, { type: 'integer', minimum: 2 }] },
    { type: 'integer', minimum: 1, allOf: [{ minimum: 2 }] },
  ],
  [
    { allOf: [{ if: TEXT, then: { minLength: 1 } }, { if: NULL, else: { maxLength: 9 } }] },
    { if: TEXT, then: { minLength: 1 }, allOf: [{ if: NULL, else: { maxLength: 9 } }] },
  ],
  [
    { items: { allOf: [{ properties: { at: STAMP, a: TEXT } }, { required: ['at', 'a'] }] } },
    { items: { properties: { a: TEXT }, required: ['a'] } },
  ],
  [
    {
      oneOf: [ref('schemas/Cat'), ref('schemas/Dog'), object()],
      discriminator: { propertyName: 'a', mapping: { tabby: 'Cat' } },
    },
    { anyOf: [object({ title: 'a: tabby' }), object({ title: 'a: Dog' }), object()] },
  ],
  [{ required: [null], properties: { a: { required: true } } }, { properties: { a: {} }, required: ['a'] }],
  [{ type: 'array', items: [TEXT] }, { type: 'array', prefixItems: [TEXT], items: {} }],
  [{ properties: { a: { ...TEXT, required: true } } }, { properties: { a: TEXT }, required: ['a'] }],
  [{ ...TEXT, enum: [1, 'b'], default: 1 }, { ...TEXT, enum: ['1', 'b'], default: '1' }],
  [{ ...TEXT, 'title': 'A', 'example': 'e', 'xml': {}, 'x-y': 1, 'description': null }, TEXT],
  [false, { not: {} }],
];

test("OpenAPI's schemas become small JSON Schemas", async (t) => {
  const paths = SCHEMAS.map(([written], i) => [`/${i}`, withProperty(written)]);
  const { tools, stderr } = await lockOf(t, Object.fromEntries(paths));
  for (const [i, [, expected]] of SCHEMAS.entries()) {
    assert.deepEqual(schemaOf(toolAt(tools, `/${i}`)).properties.a, expected);
  }
  assert.equal(stderr, '');
});

test('what the gateway cannot check is left out, and named', async (t) => {
  const { tools, stderr } = await lockOf(t, { '/a': withProperty({ pattern: '(a', dependencies: {} }) });
  assert.deepEqual(schemaOf(tools.post_a).properties, { a: {} });
  assert.match(stderr, /warning: api\/post_a: .* pattern "\(a"/);
  assert.match(stderr, /warning: api\/post_a: .* keyword dependencies/);
});

test('recursion, inheritance cycles and repetition stay small, and keep their meaning', async (t) => {
  const to = (name) => ref(`schemas/${name}`);
  const pair = (next) => ({ properties: { left: next, right: next } });
  const schemas = {
    Node: object({ required: ['a'], properties: { a: TEXT, kids: { items: to('Node') } } }),
    Pet: { properties: { kind: TEXT }, oneOf: [to('Cat')], discriminator: { propertyName: 'kind' } },
    Cat: { allOf: [to('Pet'), { properties: { lives: { type: 'integer' } } }] },
    ...Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`L${i}`, pair(to(`L${i + 1}`))])),
    L40: TEXT,
  };
  const paths = { '/node': posting(to('Node')), '/cat': posting(to('Cat')), '/wide': posting(to('L0')) };
  const { tools } = await new Project(t, { 'api.yaml': openapi(paths, { components: { schemas } }) }).lock();

  const takes = new Ajv({ strict: false }).compile(schemaOf(tools.post_node));
  assert.ok(takes({ a: '', kids: [{ a: '', kids: [{ a: '' }] }] }));
  assert.ok(!takes({ a: '', kids: [{ a: '', kids: [{ a: 1 }] }] }));
  assert.deepEqual(argumentsOf(tools.post_cat), ['kind', 'lives']);
  const wide = schemaOf(tools.post_wide);
  const branch = (depth, leaf) => (depth ? { right: branch(depth - 1, leaf) } : leaf);
  const takesWide = new Ajv({ strict: false }).compile(wide);
  assert.deepEqual([takesWide(branch(40, 'a')), takesWide(branch(40, 1))], [true, false]);
  assert.ok(JSON.stringify(wide).length < 40_000);
});

test('a body that separate arguments could not express is one argument', async (t) => {
  const flat = [object(), object({ nullable: true }), { allOf: [object(), { required: ['a'] }] }];
  const whole = [
    TEXT,
    nested(1),
    { type: 'object' },
    { oneOf: [object()] },
    object({ additionalProperties: TEXT }),
    object({ minProperties: 1 }),
    object({ required: ['b'] }),
  ];
  const paths = [...flat, ...whole].map((schema, i) => [`/${i}`, posting(schema)]);
  const { tools } = await lockOf(t, Object.fromEntries(paths));
  assert.deepEqual(Object.values(tools).map(argumentsOf), [...flat.map(() => ['a']), ...whole.map(() => ['body'])]);
});

test('a GET that may have pages gets a token for them', async (t) => {
  const answering = (response) => ({ get: { responses: { 200: response } } });
  const paths = {
    '/link': answering({ headers: { LINK: {} } }),
    '/list': answering(jsonBody({ type: 'array' })),
    '/paged': taking({ name: 'perPage' }),
    '/own': taking({ name: 'page_token' }),
    '/plain': taking({}),
    '/post': posting(object(), taking({ name: 'page' }).get),
    '/on': taking({}),
    '/off': taking({ name: 'page' }),
  };
  const config = configWith({ tools: { get_on: { paging: true }, get_off: { paging: false } } });
  const paged = Object.values((await lockOf(t, paths, config)).tools)
    .filter((tool) => argumentsOf(tool).includes(tool.binding.paging?.argument))
    .map(({ binding }) => `${binding.path} ${binding.paging.argument}`);
  assert.deepEqual(paged, [
    ...['/link page_token', '/list page_token', '/paged page_token'],
    ...['/own link_page_token', '/on page_token'],
  ]);
});

const SEARCH = {
  '/a': {
    get: {
      parameters: [
        { name: 'state', schema: { enum: ['open', 'shut'] } },
        { name: 'v', required: true, schema: { ...TEXT, default: '2' } },
        { name: 'q', required: true },
        { name: '$debug' },
        { name: 'X-Tenant-Id', in: 'header', required: true },
      ].map(parameter),
      responses: { 200: jsonBody(object({ properties: { items: { items: object() } } })) },
    },
  },
};
const TENANT = { 'X-Tenant-Id': { value: 'red' } };
const withArguments = (settings, rest) =>
  configWith({ tools: { get_a: { arguments: { ...TENANT, ...settings }, ...rest } } });

test('an operator fixes, hides and describes arguments', async (t) => {
  const settings = { state: { value: 'open' }, v: { hide: true }, $debug: { hide: true }, q: { description: 'D' } };
  const config = withArguments(settings, { result_fields: ['items.a', 'items.b'] });
  config.backends.api.tools['*'] = { arguments: { absent: { hide: true } } };
  const { tools, stderr } = await lockOf(t, SEARCH, config);
  const { parameters, result_fields: fields } = tools.get_a.binding;
  assert.deepEqual(schemaOf(tools.get_a).properties, { q: { ...TEXT, description: 'D' } });
  assert.deepEqual(
    parameters.map(({ name, value }) => [name, value]),
    [['state', 'open'], ['v', '2'], ['q', undefined], ['X-Tenant-Id', 'red']],
  );
  assert.deepEqual(fields, ['items.a', 'items.b']);
  assert.deepEqual(stderr.trimEnd().split('\n'), [
    'warning: api/get_a: its replies declare no field items.b',
    'warning: backend api: no exposed tool that matches * has the argument absent',
  ]);
});

test('a setting that cannot work stops the lock', async (t) => {
  const bound = (bind) => configWith({ bind, tools: { get_a: { arguments: { q: { hide: true } } } } });
  for (const [config, expected] of [
    [withArguments({ state: { value: 'ajar' } }), /the value of state must be one of/],
    [withArguments({ q: { hide: true } }), /q is required and has no default/],
    [withArguments({ sate: { hide: true } }), /no argument named sate; it has state, v, q, debug/],
    [withArguments({ 'X-Tenant-Id': { value: 'a\nb' } }), /is not one line of ASCII/],
    [bound({ query: { q: 'subject' } }), /q is bound/],
    [bound({ header: { Authorization: 'subject' } }), /header Authorization is the gateway's own/],
  ]) {
    const project = new Project(t, { 'api.yaml': openapi(SEARCH), 'tenantgate.yaml': config });
    const { status, stderr } = await project.tryLock();
    assert.equal(status, 1);
    assert.match(stderr, expected);
  }
});

test('an operation in which a bound name cannot be filled is skipped, and a gap is named', async (t) => {
  const owned = object({ properties: { org_id: TEXT } });
  const tree = { properties: { org_id: TEXT, kid: { $ref: '#/paths/~1recursive/x-tree' } } };
  const unfillable = {
    '/operator': taking({ name: 'org_id[ne]' }),
    '/object': withProperty(object({ properties: { org_id: object() } })),
    '/map': withProperty({ additionalProperties: owned }),
    '/some': withProperty({ oneOf: [owned, object()] }),
    '/recursive': { 'x-tree': tree, ...withProperty(tree) },
  };
  const paths = {
    ...unfillable,
    '/all': posting({ oneOf: [owned, { ...owned, required: ['b'] }] }),
    '/optional': withProperty({ anyOf: [owned, NULL] }),
    '/orgs/{org_id}/a': { get: {} },
    ...Object.fromEntries([route('/orgs/{id}')]),
  };
  const lock = await lockOf(t, paths, configWith({ bind: { path: { org_id: 'subject' } }, tools: { get_orgs_id: { shared: true } } }));
  for (const path of Object.keys(unfillable)) assertSkipped(lock, path, 'bound');
  assert.equal(Object.keys(lock.tools).length, 4);
  assert.doesNotMatch(JSON.stringify(Object.values(lock.tools).map(schemaOf)), /org_id/);
  assert.deepEqual(lock.stderr.match(/^warning: api.*/gm), [
    'warning: api/post_optional: the bound a.org_id is not sent if the model leaves out its object',
    'warning: api/get_orgs_id: the model chooses {id}, where other paths have the bound {org_id}',
  ]);
});
