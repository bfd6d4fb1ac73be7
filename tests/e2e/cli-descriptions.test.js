// How `tenantgate lock` reads a description: from many files, from a URL, and as real ones are.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import Ajv from 'ajv/dist/2020.js';
import { configWith, Project } from './support/cli.js';
import { certificateAuthority, startDouble } from './support/double.js';
import { configForEach, exampleFiles, GITHUB } from './support/descriptions.js';

const SPLIT = {
  'spec/api': `openapi: 3.0.3
paths: {$ref: paths/index.yaml}
components:
  schemas: {$ref: my%20schemas.json}
`,
  'spec/paths/index.yaml': `
/pets:
  post: {$ref: create.yaml}
/strays:
  get: {$ref: gone.yaml}
`,
  'spec/paths/create.yaml': `operationId: createPet
x-query: &query {in: query, schema: {type: boolean}}
parameters: [{<<: *query, name: dry}]
requestBody:
  content: {application/json: {schema: {$ref: "../api#/components/schemas/Pet"}}}
responses: {201: {content: {text/plain: {}}}}
`,
  'spec/my schemas.json': JSON.stringify({
    Name: { type: 'string' },
    Pet: { properties: { name: { $ref: '#/Name' }, mother: { $ref: 'paths/../my%20schemas.json#/Pet' } } },
  }),
};
const PET = { name: { type: 'string' }, mother: { $ref: '#/$defs/Pet' } };

function assertSplitTools({ tools, stderr }) {
  const { properties, $defs } = tools.create_pet.definition.inputSchema;
  assert.deepEqual(properties, { dry: { type: 'boolean' }, ...PET });
  assert.deepEqual([$defs, tools.create_pet.binding.accept], [{ Pet: { properties: PET } }, 'text/plain']);
  assert.match(stderr, /^skipped api\/get_strays .*gone\.yaml cannot be followed[^\n]*\n$/);
}

const projectFor = (t, openapi, files) =>
  new Project(t, { 'tenantgate.yaml': configWith({ openapi }), ...files });

function serving(files) {
  return ({ path }) => {
    const body = files[decodeURIComponent(path).slice(1)];
    return body ? { body } : { status: 404 };
  };
}

test('a description may be in many files, and a missing one costs only its operation', async (t) => {
  assertSplitTools(await projectFor(t, 'spec/api', SPLIT).lock());
});

test('a description may be fetched, and each of its files is fetched once', async (t) => {
  const server = await startDouble(serving(SPLIT), { tls: true });
  const project = projectFor(t, `${server.url}/spec/api`);
  assertSplitTools(await project.lock({ SSL_CERT_FILE: certificateAuthority().file }));
  assert.equal(server.requests.length, 5);
  assert.match((await project.tryLock()).stderr, /cannot fetch .*certificate/);
});

test('a fetched description reaches only its own server, and a file only files', async (t) => {
  const files = { item: 'get: {}' };
  const [own, other] = [await startDouble(serving(files)), await startDouble(serving(files))];
  const project = projectFor(t, `${own.url}/api`, files);
  const path = join(project.dir, 'item');
  const refs = [`${own.url}/item`, `${other.url}/item`, `file://${path}`, path, project.dir];
  files.api = JSON.stringify({
    openapi: '3.1.0',
    paths: Object.fromEntries(refs.map(($ref, i) => [`/${i}`, { $ref }])),
  });
  const fetched = await project.lock();
  assert.deepEqual(Object.keys(fetched.tools), ['get_0']);
  assert.equal(fetched.stderr.match(/only to its own server/g).length, 2);

  own.requests.length = 0;
  const local = await projectFor(t, 'api', files).lock();
  assert.deepEqual([Object.keys(local.tools), own.requests, other.requests], [['get_3'], [], []]);
  assert.match(local.stderr, /only to files[^]*is not a plain file/);
});

test('a URL that gives no description is named, without its query', async (t) => {
  const server = await startDouble();
  const project = projectFor(t, `${server.url}/api?token=private`);
  for (const [reply, expected] of [
    [{ status: 401 }, /answered 401; correct the URL/],
    [{ status: 302, headers: { location: '/b' } }, /answered 302; give the URL that it redirects to/],
    [{ body: '<!doctype html>' }, /is a web page/],
    [{ json: { asyncapi: '3.0.0' } }, /is not OpenAPI 3\.0, 3\.1 or Swagger 2\.0/],
    [{ body: Buffer.alloc(32 * 2 ** 20 + 1, ' ') }, /more than 33554432 bytes/],
  ]) {
    server.handler = () => reply;
    const { status, stderr } = await project.tryLock();
    assert.equal(status, 1);
    assert.match(stderr, expected);
    assert.doesNotMatch(stderr, /private/);
  }
});

function assertClientsAccept({ name, inputSchema }, ajv) {
  assert.match(name, /^[a-z0-9_]{1,40}$/);
  assert.ok(ajv.validateSchema(inputSchema), name);
  assert.deepEqual(['allOf', 'anyOf', 'oneOf'].filter((key) => key in inputSchema), []);
  for (const [argument, schema] of Object.entries(inputSchema.properties)) {
    assert.match(argument, /^[a-zA-Z0-9_.-]{1,64}$/);
    assert.equal(typeof schema, 'object');
  }
}

test('real descriptions give tools that clients accept', async (t) => {
  const ajv = new Ajv({ strict: false });
  const servedAndSkipped = async (files) => {
    const { json, stderr } = await new Project(t, { 'tenantgate.yaml': configForEach(files) }).lock();
    const tools = Object.values(json.backends).flatMap((backend) => Object.values(backend.tools));
    for (const { definition } of tools) assertClientsAccept(definition, ajv);
    return [tools.length, stderr.match(/^skipped /gm).length];
  };
  const counts = await Promise.all([exampleFiles('json'), exampleFiles('yaml'), [GITHUB]].map(servedAndSkipped));
  assert.deepEqual(counts, [[624, 33], [623, 33], [1224, 10]]);
});
