// What `tenantgate lock` reports: changes, those that would break callers, and token costs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { configWith, openapi, Project } from './support/cli.js';

const TEXT = { type: 'string' };
const object = (properties, required) => ({ type: 'object', properties, required });
const posting = (operationId, schema) =>
  ({ post: { operationId, requestBody: { required: true, content: { 'application/json': { schema } } } } });
const getting = (...names) =>
  openapi(Object.fromEntries(names.map((name) => [`/${name}`, { get: { operationId: name } }])));

/** What a run would change, without writing. */
async function reportOf(project, files) {
  project.write(files);
  const { stdout, stderr } = await project.tryLock(['--check', '--json']);
  assert.ok(stdout, stderr);
  return JSON.parse(stdout);
}

/** Each change's details by what it is about, with ! before those that break. */
const summaryOf = ({ changes }) =>
  Object.fromEntries(changes.map(({ about, change, breaking, details }) => [
    about,
    [`${breaking ? '!' : ''}${change}`, ...details.map((detail) => `${detail.breaking ? '!' : ''}${detail.text}`)],
  ]));

// The schema of the argument a, before and after, and what is said.
const ARGUMENT_CHANGES = [
  [{ type: 'number' }, { type: 'integer' }, '!argument a: type went from "number" to "integer"'],
  [{ type: 'integer' }, { type: 'number' }, 'argument a: type went from "integer" to "number"'],
  [{ type: ['string', 'null'] }, TEXT, '!argument a: type went from ["string","null"] to "string"'],
  [{ enum: ['x', 'y'] }, { enum: ['z', 'x'] }, '!argument a no longer takes ["y"]', 'argument a now also takes ["z"]'],
  [TEXT, { ...TEXT, enum: ['x'] }, '!argument a: enum went from none to ["x"]'],
  [{ maximum: 100 }, { maximum: 50 }, '!argument a: maximum went from 100 to 50'],
  [{ maximum: 50 }, { maximum: 100 }, 'argument a: maximum went from 50 to 100'],
  [{ exclusiveMinimum: -1 }, { exclusiveMinimum: 0 }, '!argument a: exclusiveMinimum went from -1 to 0'],
  [TEXT, { ...TEXT, minLength: 1 }, '!argument a: minLength went from none to 1'],
  [{ ...TEXT, maxLength: 9 }, TEXT, 'argument a: maxLength went from 9 to none'],
  [{ multipleOf: 10 }, { multipleOf: 5 }, 'argument a: multipleOf went from 10 to 5'],
  [{ multipleOf: 5 }, { multipleOf: 10 }, '!argument a: multipleOf went from 5 to 10'],
  [{ pattern: '^a' }, { pattern: '^b' }, '!argument a: pattern went from "^a" to "^b"'],
  [{ ...TEXT, description: 'Old.' }, { ...TEXT, description: 'New.' }, 'argument a: its description changed'],
  [object({ b: TEXT }, ['b']), object({ c: TEXT }), '!argument a.b was removed', 'argument a.c was added'],
  [object({ b: TEXT }), object({ b: TEXT }, ['b']), '!argument a.b is now required'],
  [object({ b: TEXT }, ['b']), object({ b: TEXT }), 'argument a.b is no longer required'],
  [object({ b: TEXT }), { ...object({ b: TEXT }), additionalProperties: false }, '!argument a.* is no longer allowed'],
  [
    { type: 'array', items: object({ b: { maxLength: 9 } }) },
    { type: 'array', items: object({ b: { maxLength: 8 } }) },
    '!argument a[].b: maxLength went from 9 to 8',
  ],
  [
    { anyOf: [TEXT, { type: 'boolean' }, { type: 'integer', maximum: 9 }] },
    { anyOf: [{ type: 'boolean' }, { type: 'integer', maximum: 9 }] },
    '!argument a: anyOf lost {"type":"string"}',
  ],
  [
    { anyOf: [TEXT, { type: 'integer', maximum: 9 }] },
    { anyOf: [{ type: 'integer', maximum: 10 }, TEXT] },
    'argument a: maximum went from 9 to 10',
  ],
];

test('a change to an argument is breaking if it takes less, at any depth', async (t) => {
  const apiAt = (side) => openapi(Object.fromEntries(
    ARGUMENT_CHANGES.map((row, i) => [`/p${i}`, posting(`p${i}`, object({ a: row[side] }))])));
  const project = new Project(t, { 'api.yaml': apiAt(0) });
  await project.lock();
  const summary = summaryOf(await reportOf(project, { 'api.yaml': apiAt(1) }));
  assert.deepEqual(
    Object.values(summary),
    ARGUMENT_CHANGES.map(([, , ...said]) => [said[0].startsWith('!') ? '!changed' : 'changed', ...said]),
  );
});

test('a change inside a recursive schema is found', async (t) => {
  const node = { $ref: '#/components/schemas/Node' };
  const apiWith = (maxLength) => openapi({ '/trees': posting('plant', object({ root: node })) }, {
    components: { schemas: { Node: object({ label: { maxLength }, children: { type: 'array', items: node } }) } },
  });
  const project = new Project(t, { 'api.yaml': apiWith(9) });
  await project.lock();
  const [verdict, first] = summaryOf(await reportOf(project, { 'api.yaml': apiWith(8) }))['api/plant'];
  assert.deepEqual([verdict, first], ['!changed', '!argument root.label: maxLength went from 9 to 8']);
});

test('changes of the config are told apart too', async (t) => {
  const configOf = (tools, more) => {
    const config = configWith({ tools }, ['api/*']);
    return { ...config, endpoints: { ...config.endpoints, ...more } };
  };
  const listing = (...names) => ({ user_source: 'main', tools: names.map((name) => `api/${name}`) });
  const project = new Project(t, {
    'api.yaml': getting('a', 'b', 'c', 'd', 'e', 'f', 'g'),
    'tenantgate.yaml': configOf(
      { b: { risk: 'write' }, d: { result_fields: ['id', 'owner', 'plan.name'] } },
      { few: listing('a', 'g'), gone: listing('a') },
    ),
  });
  await project.lock();
  const report = await reportOf(project, {
    'tenantgate.yaml': configOf({
      a: { risk: 'write' },
      c: { result_fields: ['id'] },
      d: { result_fields: ['id', 'owner.id', 'plan'] },
      e: { name: 'easy' },
      f: { description: 'New.' },
    }, { few: listing('a', 'b') }),
  });
  assert.deepEqual(summaryOf(report), {
    'endpoint few': ['!changed', '!no longer exposes api/g', 'now exposes api/b'],
    'endpoint gone': ['!removed'],
    'api/a': ['!changed', '!risk went from read to write', 'its idempotentHint changed'],
    'api/b': ['changed', 'risk went from write to read', 'its idempotentHint changed'],
    'api/c': ['!changed', '!results now hold only id'],
    'api/d': ['!changed', '!results no longer hold all of owner', 'results now hold plan'],
    'api/e': ['!removed', '!its operation is now api/easy'],
    'api/easy': ['added', 'GET /e, read'],
    'api/f': ['changed', 'its description changed'],
  });
  assert.equal(report.breaking, true);
});

test('a tool that has slipped out of a bind says so', async (t) => {
  const taking = (name) => ({ get: { parameters: [{ name, in: 'query', schema: TEXT }] } });
  const project = new Project(t, {
    'api.yaml': openapi({ '/a': taking('org'), '/b': taking('org') }),
    'tenantgate.yaml': configWith({ bind: { query: { org: 'claims.org' } }, tools: { get_b: { shared: true } } }),
  });
  await project.lock();
  const report = await reportOf(project, { 'api.yaml': openapi({ '/a': taking('org'), '/b': taking('team') }) });
  assert.ok(summaryOf(report)['api/get_b'].includes('its request is no longer bound to claims.org'));
});

test('--check writes nothing, and succeeds only if the lock is up to date', async (t) => {
  const project = new Project(t, { 'api.yaml': getting('a') });
  const assertFails = async (said) => {
    const { status, stdout, stderr } = await project.tryLock(['--check']);
    assert.notEqual(status, 0);
    assert.match(stdout + stderr, said);
    assert.match(stderr, /Run: tenantgate lock --config tenantgate\.yaml\n$/);
  };
  await assertFails(/tenantgate\.lock is missing/);
  assert.equal(fs.existsSync(join(project.dir, 'tenantgate.lock')), false);

  const { text } = await project.lock();
  project.write({ 'tenantgate.lock': text.replaceAll('\n', '\r\n') });
  const { status, stdout, stderr } = await project.tryLock(['--check']);
  assert.deepEqual([status, stderr], [0, '']);
  assert.match(stdout, /^endpoint default: 1 tool, about \d+ tokens\ntenantgate\.lock is up to date\n$/);

  project.write({ 'tenantgate.lock': text, 'api.yaml': getting('a', 'b') });
  await assertFails(/^added \(1\):\n {2}api\/b: GET \/b, read\n[^]*is out of date/);
  assert.equal(project.read(), text);
  assert.equal((await reportOf(project, {})).breaking, false);

  project.write({ 'api.yaml': getting('a'), 'tenantgate.yaml': configWith({}, ['api/a']) });
  await assertFails(/no tool has changed/);
});

test('a damaged lock is replaced, whatever it holds', async (t) => {
  const project = new Project(t, { 'api.yaml': openapi({ '/a': posting('a', object({ b: { enum: [1] } }, ['b'])) }) });
  const { text, json } = await project.lock();
  const replacing = (name, wrong) => JSON.stringify(json, (key, value) => (key === name ? wrong : value));
  const parts = ['backends', 'endpoints', 'tools', 'a', 'binding', 'inputSchema', 'properties', 'b', 'required'];
  for (const damaged of [...parts.map((name) => replacing(name, [1, [null], {}])), replacing('b', { $ref: '#/properties/b' })]) {
    project.write({ 'tenantgate.lock': damaged });
    assert.equal((await project.lock()).text, text);
  }
  project.write({ 'tenantgate.lock': `<<<<<<< HEAD\n${text}` });
  const relocked = await project.lock();
  assert.match(relocked.stderr, /the old lock cannot be compared with: The JSON .* at line 1/);
  assert.equal(relocked.text, text);
});

test('the report of 1,000 tools fits a screen or two, and --all leaves nothing out', async (t) => {
  const names = Array.from({ length: 1000 }, (_, i) => `t${i}`);
  const api = getting(...names);
  for (const name of names.slice(900)) api.paths[`/${name}`].get.parameters = [{ $ref: '#/nowhere' }];
  const project = new Project(t, { 'api.yaml': api });
  const all = await project.tryLock(['--check', '--all']);
  assert.deepEqual([all.stdout.match(/: GET /g).length, all.stderr.match(/^skipped /gm).length], [900, 100]);
  const { stdout, stderr } = await project.lock();
  assert.ok((stdout + stderr).split('\n').length < 50);
  assert.match(stdout, /^added \(901\):[^]*and 881 more \(see --all\)/);
  assert.match(stderr, /and 90 more \(see --all\): .*nowhere/);
});

test('the cost is of the tools that are listed, at four bytes a token', async (t) => {
  const config = configWith({ tools: { b: { description: 'Long. '.repeat(100) } } });
  const { default: plain } = config.endpoints;
  Object.assign(config.endpoints, { bare: { ...plain, search: true }, pinned: { ...plain, search: { pinned: ['b'] } } });
  const project = new Project(t, { 'api.yaml': getting('a', 'b'), 'tenantgate.yaml': config });
  const { tools } = await project.lock();
  const [a, b] = Object.values(tools).map(({ definition }) => Math.ceil(JSON.stringify(definition).length / 4));
  const [all, bare, pinned] = (await reportOf(project, {})).endpoints;
  assert.deepEqual([all.listed, bare.listed, pinned.listed], [2, 2, 3]);
  assert.deepEqual([all.tokens, pinned.tokens - bare.tokens], [a + b, b]);
  assert.deepEqual(all.largest, [{ tool: 'api/b', tokens: b }, { tool: 'api/a', tokens: a }]);
});

test("a description's text can neither control the terminal nor start a line", async (t) => {
  const evil = '\u001b[2J\u009b\u202e\r\nwrote x';
  const apiWith = (properties) => JSON.stringify(openapi({
    '/a': posting('a', object({ kept: TEXT, ...properties })),
    '/b': { get: { parameters: [{ $ref: `#/${evil}` }] } },
  }));
  const project = new Project(t, { 'api.yaml': apiWith({}) });
  await project.lock();
  project.write({ 'api.yaml': apiWith({ kept: object({ [evil]: TEXT }) }).replaceAll('\u009b', '\\u009b') });
  for (const flag of ['--all', '--json']) {
    const { stdout, stderr } = await project.tryLock(['--check', flag]);
    assert.match(stdout, /kept\.\\u001b\[2J\\u009b\\u202e/);
    assert.doesNotMatch(stdout + stderr, /^wrote|[^\n -~]/m);
  }
});
