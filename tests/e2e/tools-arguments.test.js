// What a model can and cannot give: fixed, hidden and required arguments, and bodies kept whole.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { configWith, openapi, Project } from './support/cli.js';
import { signIn, startStack } from './support/index.js';

const TEXT = { type: 'string' };
const LIST = { type: ['array', 'null'], items: TEXT };
const FORM = 'application/x-www-form-urlencoded';
const USER = { type: 'object', properties: { name: TEXT, isAdmin: { type: 'boolean' }, role: TEXT } };

const query = (name, schema = TEXT, rest = {}) => ({ name, in: 'query', schema, ...rest });
const taking = (schema, rest) => ({ requestBody: { content: { 'application/json': { schema } }, ...rest } });
const form = (schema, encoding) => ({ requestBody: { content: { [FORM]: { schema, encoding } } } });
const paying = (way) => ({ properties: { id: { ...TEXT, readOnly: true }, [way]: TEXT }, required: [way] });
const apiOf = (operations) => openapi(Object.fromEntries(
  Object.entries(operations).map(([operationId, rest]) => [`/${operationId}`, { post: { operationId, ...rest } }]),
));

const SETTINGS = { 'set_*': { arguments: { is_admin: { hide: true }, role: { value: 'viewer' } } } };
const API = apiOf({
  set_both: { parameters: [query('role'), query('user[is_admin]')], ...taking(USER) },
  set_whole: taking({ allOf: [USER, { minProperties: 1 }] }),
  set_map: taking({ type: 'object' }),
  set_spread: { parameters: [query('user', USER)] },
  set_form: form({ properties: { more: { type: 'object' } }, minProperties: 1 }, { more: { explode: true } }),
  need_query: {
    parameters: [query('ids', LIST, { required: true }), query('page', USER, { required: true })],
  },
  need_header: { parameters: [query('ids', LIST, { required: true, in: 'header' })] },
  need_field: form({ properties: { ids: LIST }, required: ['ids'] }),
  optional: taking({ properties: { reason: TEXT }, required: ['reason'] }, { required: false }),
  open: taking({ properties: { name: TEXT }, additionalProperties: true }),
  pay: taking({ required: ['id'], oneOf: [paying('card'), paying('iban'), { required: ['gift'] }] }),
  sealed: taking({ allOf: [{ properties: { a: TEXT }, unevaluatedProperties: false }, { properties: { b: TEXT } }] }),
  closed: taking({ allOf: [{ properties: { a: TEXT } }, { properties: { b: TEXT } }], unevaluatedProperties: false }),
  slug: { parameters: [query('slug', { ...TEXT, pattern: '^[\\w-.]+$' })] },
});

const backend = await startBackend();
const stack = await startStack({
  overlay({ dir }) {
    const file = join(dir, 'api.json');
    fs.writeFileSync(file, JSON.stringify(API));
    return exposing({ api: backend.config({ openapi: file, auth: 'none', tools: SETTINGS }) });
  },
});
const { mcp } = await signIn(stack, 'alice');

/** The query and the body that a call sends. */
async function sent(name, args) {
  await mcp.value(name, args);
  const { url, text } = backend.requests.at(-1);
  return `${url.split('?')[1] ?? ''} ${text}`.trim();
}

async function assertRefused(name, args, expected) {
  const before = backend.requests.length;
  const { code, message } = await mcp.error(name, args);
  assert.deepEqual([code, backend.requests.length], ['INVALID_ARGUMENT', before], message);
  assert.match(message, expected);
}

test('a setting covers every parameter and member of that name, in any spelling', async () => {
  assert.equal(await sent('set_both', { name: 'a' }), 'role=viewer {"name":"a","role":"viewer"}');
  for (const name of ['role', 'body_role', 'isAdmin', 'user_is_admin']) {
    await assertRefused('set_both', { [name]: 'x' }, /is not known; .*name;/);
  }
});

test('a setting reaches into a whole body and an exploded object', async () => {
  assert.equal(await sent('set_whole', { body: { name: 'a' } }), '{"name":"a","role":"viewer"}');
  assert.equal(await sent('set_map', { body: { name: 'a' } }), '{"name":"a"}');
  assert.equal(await sent('set_spread', {}), 'role=viewer');
  assert.equal(await sent('set_form', { body: { more: { name: 'a' } } }), 'name=a');
  for (const key of ['is_admin', 'isAdmin', 'ROLE']) {
    await assertRefused('set_whole', { body: { [key]: true } }, /is reserved/);
    await assertRefused('set_map', { body: { [key]: true } }, /is reserved/);
    await assertRefused('set_spread', { user: { [key]: true } }, /is not known/);
    await assertRefused('set_form', { body: { more: { [key]: true } } }, /is reserved/);
  }
});

test('lock skips an operation that a setting cannot cover, and names an unused one', async (t) => {
  const tools = {
    ...SETTINGS,
    '*': { arguments: { is_admni: { hide: true } } },
    set_freed: { arguments: { body_role: { hide: false } } },
  };
  const api = apiOf({
    set_freed: { parameters: [query('role')], ...taking(USER) },
    set_choice: taking({ oneOf: [USER, TEXT] }),
    set_list: taking({ type: 'array', items: USER }),
    set_operator: { parameters: [query('role[ne]')] },
    set_type: { parameters: [query('role')], ...taking({ properties: { role: { type: 'integer' } } }) },
  });
  const locked = await new Project(t, { 'api.yaml': api, 'tenantgate.yaml': configWith({ tools }) }).lock();
  assert.deepEqual(Object.keys(locked.tools), ['set_freed']);
  assert.deepEqual(Object.keys(locked.tools.set_freed.definition.inputSchema.properties), ['name', 'body_role']);
  assert.deepEqual(locked.stderr.match(/(?<=has the argument )\w+/g), ['is_admni']);
});

test('a required value must send something', async () => {
  assert.equal(await sent('need_query', { ids: ['a'], page: {} }), 'ids=a');
  assert.equal(await sent('need_header', { ids: ['a'] }), '');
  assert.equal(await sent('need_field', { ids: ['a'] }), 'ids=a');
  for (const ids of [[], null]) {
    await assertRefused('need_query', { ids, page: {} }, /^ids is required/);
    await assertRefused('need_header', { ids }, /^ids is required/);
    await assertRefused('need_field', { ids }, /^ids is required/);
  }
});

test('a body that is optional or open stays so', async () => {
  assert.equal(await sent('optional', {}), '');
  assert.equal(await sent('optional', { body: { reason: 'a' } }), '{"reason":"a"}');
  await assertRefused('optional', { body: {} }, /must have "reason"/);
  assert.equal(await sent('open', { body: { name: 'a', more: 1 } }), '{"name":"a","more":1}');
});

test('a required property is not asked for in the branches that make it readOnly', async () => {
  assert.equal(await sent('pay', { body: { card: 'a' } }), '{"card":"a"}');
  assert.equal(await sent('pay', { body: { gift: 'a', id: 'b' } }), '{"gift":"a","id":"b"}');
  await assertRefused('pay', { body: { gift: 'a' } }, /^body /);
});

test('unevaluatedProperties sees its own part of an allOf, or all of them from above', async () => {
  assert.equal(await sent('sealed', { body: { a: 'x' } }), '{"a":"x"}');
  await assertRefused('sealed', { body: { a: 'x', b: 'y' } }, /^body\.b /);
  assert.equal(await sent('closed', { a: 'x', b: 'y' }), '{"a":"x","b":"y"}');
});

test('a hyphen after a class escape is checked, and is escaped for clients', async () => {
  assert.equal(await sent('slug', { slug: 'a-b.c' }), 'slug=a-b.c');
  await assertRefused('slug', { slug: 'a,b' }, /pattern \^\[\\w\\-\.\]/);
});
