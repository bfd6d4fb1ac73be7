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

test('a server that does not answer exits with 3, for any file of the description', async (t) => {
  const server = await startDouble(serving(SPLIT));
  const project = projectFor(t, `${server.url}/spec/api`);
  const { text } = await project.lock();
  for (const down of ['/spec/api', '/spec/paths/index.yaml', '/spec/my%20schemas.json']) {
    server.handler = (request) => (request.path === down ? { status: 503 } : serving(SPLIT)(request));
    const { status, stderr } = await project.tryLock();
    assert.deepEqual([status, project.read()], [3, text], stderr);
  }
  const { status, stderr } = await projectFor(t, server.url.replace('http:', 'https:')).tryLock();
  assert.equal(status, 3);
  assert.match(stderr, /tenantgate\.yaml:\d+: cannot fetch/);
});

const FLAWED_YAML = `openapi: 3.0.3
paths:
  /sound: {get: {parameters: [{$ref: '#/components/parameters/Sound'}]}}
  /summary: {get: {summary: a, summary: b}}
  /same: {get: {parameters: [{name: q, in: query, in: query, schema: {}}]}}
  /nul: {get: {description: "a\\0b"}}
  /control: {get: {description: it\u0092s}}
  /key: {get: {x-example: {[a]: b}}}
  /place: {get: {parameters: [{name: q, in: query, in: header, schema: {}}]}}
  /name: {get: {parameters: [{name: "a\\0", in: query, schema: {}}]}}
  /enum: {get: {parameters: [{name: q, in: query, schema: {enum: [it\u0092s]}}]}}
  /member: {get: {parameters: [{name: q, in: query, schema: {properties: {title: {}, title: {type: string}}}}]}}
  /lost: {get: {parameters: [{name: q, in: query, schema: {properties: {[a]: {}}}}]}}
  /ref: {get: {parameters: [{$ref: '#/components/parameters/Twice'}]}}
  /ignored: {get: {x-tenantgate-ignore: false, x-tenantgate-ignore: true}}
  /twice: {get: {}}
  /twice: {put: {}}
components:
  parameters: {Twice: {name: a, in: query, schema: {}}}
components:
  parameters: {Twice: {name: b, in: query, schema: {}}, Sound: {name: c, in: query, schema: {}}}
`;
const FLAWED_JSON = `{"openapi": "3.0.3", "paths": {
  "/summary": {"get": {"summary": "a", "summary": "b", "x-example": {"a\\u0000": 1}}},
  "/id": {"get": {"operationId": "a", "operationId": "b"}},
  "/cut\\u0000off": {"get": {}}}}`;

test('a flaw costs only the operations whose requests it leaves in doubt', async (t) => {
  const outcomeOf = async (api) => {
    const { stdout } = await projectFor(t, 'api', { api }).tryLock(['--json']);
    const { changes, skipped, warnings } = JSON.parse(stdout);
    return {
      served: changes.flatMap(({ about }) => /^api\/get_(.*)/.exec(about)?.[1] ?? []).sort(),
      skipped: skipped.map(({ path }) => path),
      warned: warnings.map(({ message }) => message).join('\n'),
    };
  };
  const yaml = await outcomeOf(FLAWED_YAML);
  assert.deepEqual(yaml.served, ['control', 'key', 'nul', 'same', 'sound', 'summary']);
  assert.deepEqual(yaml.skipped, ['/place', '/name', '/enum', '/member', '/lost', '/ref', '/ignored', '/twice', '/twice']);
  assert.match(yaml.warned, /api: paths\.\/summary\.get\.summary is repeated/);
  assert.match(yaml.warned, /\/control\.get\.description holds a control character/);
  const json = await outcomeOf(FLAWED_JSON);
  assert.deepEqual([json.served, json.skipped], [['summary'], ['/id', '/cut']]);
});

test('a large enum is repeated by reference, and a tool that is too large is skipped', async (t) => {
  const $ref = '#/components/schemas/Zone';
  const names = Array.from({ length: 900 }, (_, i) => `p${i}`);
  const schema = { properties: Object.fromEntries(names.map((name) => [name, { $ref }])) };
  const api = JSON.stringify({
    openapi: '3.1.0',
    paths: {
      '/body': { post: { requestBody: { content: { 'application/json': { schema } } } } },
      '/query': { get: { parameters: names.map((name) => ({ name, in: 'query', schema: { $ref } })) } },
    },
    components: { schemas: { Zone: { enum: Array.from({ length: 4000 }, (_, i) => `zone-${i}`) } } },
  });
  const { tools, text, stderr } = await projectFor(t, 'api', { api }).lock();
  assert.deepEqual(tools.post_body.definition.inputSchema.properties.p899, { $ref: '#/$defs/Zone' });
  assert.equal(text.match(/zone-3999/g).length, 2);
  assert.match(stderr, /^skipped api\/get_query .*over 512 KiB\n$/);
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
