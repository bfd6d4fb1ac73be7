// Which OpenAPI operations `tenantgate lock` turns into tools, and what it lets a model set.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { configWith, openapi, Project, WITH_PROVIDER } from './support/cli.js';

const TEXT = { type: 'string' };
const COMPONENTS = {
  parameters: { Q: { name: 'q', in: 'query', schema: TEXT } },
  pathItems: { Item: { get: {} } },
  schemas: { Text: TEXT, Tree: { items: { $ref: '#/components/schemas/Tree' } } },
};

const parameter = (rest) => ({ name: 'q', in: 'query', schema: TEXT, ...rest });
const taking = (...parameters) => ({ get: { parameters: parameters.map(parameter) } });
const jsonBody = (schema) => ({ content: { 'application/json': { schema } } });
const object = (rest) => ({ type: 'object', properties: { a: TEXT }, ...rest });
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
  const api = JSON.stringify(openapi(paths, { components: COMPONENTS }));
  return new Project(t, { 'api.yaml': api, 'tenantgate.yaml': config }).lock();
}

const toolAt = (tools, path) => Object.values(tools).find((tool) => tool.binding.path === path);

/** The reason, a path item that is served, and one like it that is skipped. */
const SKIPS = [
  ['only GET, POST, PUT, PATCH and DELETE', { get: {} }, { head: {} }],
  ['servers of its own', { get: { servers: [] } }, { get: { servers: [{ url: '/v2' }] } }],
  ['replies with text/csv, not JSON', replying('application/hal+json'), replying('text/csv')],
  [
    '1 to 40 letters',
    { get: { operationId: 'a'.repeat(40) } },
    { get: { operationId: 'b'.repeat(41) } },
  ],
  ['1 to 40 letters', { get: { operationId: 'c!' } }, { get: { operationId: '!' } }],
  [
    'an earlier operation has the same name',
    { get: { operationId: 'getIt' } },
    { get: { operationId: 'get-it' } },
  ],
  ['leads to nothing in this file', ref('pathItems/Item'), { $ref: 'other.yaml' }],
  ['leads to nothing in this file', taking(ref('parameters/Q')), taking(ref('parameters/Gone'))],
  [
    'leads to nothing in this file',
    withProperty(ref('schemas/Text')),
    withProperty({ $ref: 'other.yaml#/A' }),
  ],
  ['no name or no `in`', taking({}), taking({ in: undefined })],
  ['is in "Query"; write path, query', taking({ in: 'query' }), taking({ in: 'Query' })],
  ['write `required` as true or false', taking({ required: true }), taking({ required: 'yes' })],
  ['write `explode` as true or false', taking({ explode: false }), taking({ explode: 'false' })],
  [
    'needs the cookie q, which a model may not',
    taking({ in: 'cookie' }),
    taking({ in: 'cookie', required: true }),
  ],
  ...['Host', 'X_Forwarded_For', 'X Y'].map((name) => [
    `needs the header ${name}, which a model may not`,
    taking({ name, in: 'header' }),
    taking({ name, in: 'header', required: true }),
  ]),
  ['a style other than form', taking({ style: 'form' }), taking({ style: 'deepObject' })],
  ['q is not a plain value', taking({ schema: nested(1) }), taking({ schema: nested(2) })],
  [
    'q is not a plain value',
    taking({ schema: { oneOf: [TEXT] } }),
    taking({ schema: { oneOf: [object()] } }),
  ],
  ['a schema is missing', taking({ schema: true }), taking({ schema: undefined })],
  ['no place for the parameter q', taking({}), taking({ in: 'path' })],
  [
    'two of its inputs are named "a"',
    posting(object(), taking({}).get),
    posting(object(), taking({ name: 'a' }).get),
  ],
  [
    'not application/json',
    posting(object()),
    { post: { requestBody: { content: { 'text/plain': {} } } } },
  ],
  ['belongs to a GET', posting(object()), { get: posting(object()).post }],
  ['has oneOf at the top', withProperty({ oneOf: [TEXT] }), posting(object({ oneOf: [object()] }))],
  ['not an object with named properties', posting(object()), posting(TEXT)],
  [
    'properties of any name',
    posting(object({ additionalProperties: false })),
    posting(object({ additionalProperties: TEXT })),
  ],
  [
    'requires "b", which is not among',
    posting(object({ required: ['a'] })),
    posting(object({ required: ['b'] })),
  ],
  [
    'refers to itself',
    withProperty({ items: ref('schemas/Text') }),
    withProperty(ref('schemas/Tree')),
  ],
  ['deeper than 24 levels', withProperty(nested(23)), withProperty(nested(24))],
  [
    'more than 5000 parts',
    withProperty({ anyOf: Array(50).fill(TEXT) }),
    withProperty({ anyOf: Array(5000).fill(TEXT) }),
  ],
  [
    'uses unevaluatedItems',
    withProperty({ items: false }),
    withProperty({ unevaluatedItems: false }),
  ],
  ['"anyOf" does not hold schemas', withProperty({ anyOf: [TEXT] }), withProperty({ anyOf: 'a' })],
  ['pattern', withProperty({ pattern: '(a)' }), withProperty({ pattern: '(a' })],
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

test("a header that names an identity is an argument only beside the user's own token", async (t) => {
  const argumentsIn = ({ tools }) => Object.keys(tools.get_optional.definition.inputSchema.properties);
  const delegated = await lockOf(t, HEADER_PATHS, WITH_PROVIDER);
  assert.deepEqual([argumentsIn(delegated), delegated.stderr], [HEADERS, '']);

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
