// What a tool call sends to a backend: its arguments, as data, and the right credential.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { eventually, signIn, startStack } from './support/index.js';

const SECRET = 'key-0123456789abcdef';
const USUAL_HEADERS = ['accept', 'host', 'user-agent', 'x-request-id'];

const backend = await startBackend();
const secret = { env: 'NOTES_KEY' };
const stack = await startStack({
  env: { NOTES_KEY: SECRET },
  overlay: exposing(
    {
      notes: backend.config(),
      keyed: backend.config({ prefix: 'keyed_', auth: { secret, header: 'X-Api-Key' } }),
      fixed: backend.config({ prefix: 'fixed_', auth: { secret } }),
      open: backend.config({ prefix: 'open_', auth: 'none' }),
    },
    { approvals: { waived: ['notes/delete_note'] } },
  ),
});
const { mcp, tokens } = await signIn(stack, 'alice');

async function sentBy(name, args) {
  await mcp.value(name, args);
  return backend.requests.at(-1);
}

/** The message of a call that is refused before anything is sent. */
async function refusalOf(name, args) {
  const before = backend.requests.length;
  const { code, message } = await mcp.error(name, args);
  assert.deepEqual([code, backend.requests.length], ['INVALID_ARGUMENT', before], message);
  return message;
}

const unusualHeaders = ({ headers }) =>
  Object.keys(headers).filter((name) => !USUAL_HEADERS.includes(name)).sort();

const refreshes = () => stack.idp.tokenRequests({ grant_type: 'refresh_token' });

test('each argument goes where the OpenAPI file says', async () => {
  const args = { q: 'a b', limit: 5, archived: false, tag: ['x', 2], fields: ['id', 'a,b'] };
  const search = await sentBy('search_notes', { ...args, 'X-Locale': 'de' });
  assert.equal(search.url, '/v1/notes?q=a%20b&limit=5&archived=false&tag=x&tag=2&fields=id,a%2Cb');
  assert.deepEqual([search.method, search.headers['x-locale'], search.text], ['GET', 'de', '']);

  const removal = await sentBy('delete_note', { id: 'n-1' });
  assert.deepEqual([removal.method, removal.url], ['DELETE', '/v1/notes/n-1']);
  const bare = await sentBy('archive_note', { id: 7 });
  assert.deepEqual([bare.method, bare.headers['content-length']], ['POST', '0']);
});

test('a body gets the default of a required property, and of no other', async () => {
  const args = { title: 't', slug: null, links: [{ url: 'u' }] };
  const { json, headers } = await sentBy('create_note', args);
  assert.deepEqual(json, { ...args, color: 'red' });
  assert.equal(headers['content-type'], 'application/json');
});

test('an argument error says what is wrong and what would do, and nothing is sent', async () => {
  for (const [args, expected] of [
    [{}, /must have "title"/],
    [{ title: 7 }, /^title must be of type "string"/],
    [{ title: 'x'.repeat(41) }, /^title .*at most 40.*41/],
    [{ title: 't', color: 'green' }, /^color .*"red".*"blue"/],
    [{ title: 't', slug: 'A' }, /^slug .*\^\[a-z\]\+\$/],
    [{ title: 't', links: [{ url: 'u' }, { url: 1 }] }, /^links\[1\]\.url /],
    [{ title: 't', user_id: 'bob' }, /^user_id .*title, color/],
    [{ title: 't', id: 'n-1' }, /^id is not known/],
    [{ title: '', pinned: 'yes' }, /^title .*; pinned /],
  ]) {
    assert.match(await refusalOf('create_note', args), expected);
  }
  assert.match(await refusalOf('search_notes', { limit: 101 }), /^limit .*100/);
  assert.match(await refusalOf('search_notes', { tag: [{}] }), /^tag must be a string/);
});

test('a path argument stays one segment, on the same host', async () => {
  for (const id of ['a?admin=1', 'a#b', 'user@localhost:1', 'a;b=c', '{id}', 'a\r\nB: c', '..a', '%']) {
    const { url, headers } = await sentBy('notes_get', { id });
    const [, segment] = /^\/v1\/notes\/([\w.~%-]+)$/.exec(url) ?? assert.fail(url);
    assert.deepEqual([decodeURIComponent(segment), `http://${headers.host}`], [id, backend.url]);
  }
  const climbers = ['.', '..', '.. ', '..;x', '%2e%2E', '../usage', 'a\\b', 'a%2Fb', 'a%5cb'];
  for (const id of ['', 'a\0b', `${backend.url}/`, ...climbers]) {
    assert.match(await refusalOf('notes_get', { id }), /^id must not/);
  }
});

test('a path argument cannot select another operation', async () => {
  for (const id of ['exports', 'my-export', 'export.2024.csv', 'print', '7:printer']) {
    assert.equal((await sentBy('notes_get', { id })).url, `/v1/notes/${encodeURIComponent(id)}`);
  }
  assert.equal((await sentBy('delete_note', { id: 'n-1' })).method, 'DELETE');
  const spellings = ['export', 'EXPORT', '%65xport', 'export.json', 'export;a=%', 'export '];
  for (const id of [...spellings, '7:print', '7;a:print']) {
    for (const tool of ['notes_get', 'delete_note']) {
      assert.match(await refusalOf(tool, { id }), /^id has a value .* another operation.* Give /);
    }
  }
});

test("a model may name a tenant in a header only beside the user's own token", async () => {
  const args = { 'X-Tenant-Id': 'team-blue' };
  assert.equal((await sentBy('search_notes', args)).headers['x-tenant-id'], 'team-blue');
  for (const tool of ['keyed_search_notes', 'open_search_notes']) {
    assert.match(await refusalOf(tool, args), /^X-Tenant-Id is not known/);
  }
});

test('a query argument cannot add a parameter', async () => {
  const q = 'a&limit=9#b;c=d+e%26 HTTP/1.1\r\nX-Evil: 1';
  const sent = await sentBy('open_search_notes', { q, tag: [q], fields: [q] });
  assert.deepEqual([...sent.query], [['q', q], ['tag', q], ['fields', q]]);
  assert.deepEqual(unusualHeaders(sent), []);
  assert.match(await refusalOf('search_notes', { admin: true }), /^admin is not known/);
});

test('a header argument cannot add a header, or set one that carries identity', async () => {
  for (const value of ['de\r\nX-Evil: 1', 'de\nX-Evil: 1', 'de\0', '', ' ', 'é', 'x'.repeat(4001)]) {
    assert.match(await refusalOf('search_notes', { 'X-Locale': value }), /one line of|a NUL/);
  }
  for (const name of ['X-Forwarded-For', 'session', 'Authorization']) {
    assert.match(await refusalOf('search_notes', { [name]: 'x' }), /is not known/);
  }
});

test('arguments that make too long a URL are refused', async () => {
  await sentBy('search_notes', { q: 'x'.repeat(7000) });
  assert.match(await refusalOf('search_notes', { q: 'x'.repeat(8001) }), /too long for a URL/);
  assert.match(await refusalOf('notes_get', { id: 'é'.repeat(2000) }), /limit of 8000 bytes/);
});

test("a backend gets the user's delegated token, and nothing that the client sent", async () => {
  const extra = { cookie: 'a=b', 'x-api-key': 'mine', 'x-locale': 'de' };
  const reply = await mcp.send('tools/call', { name: 'search_notes' }, extra);
  const [sent] = backend.requests;
  const issued = { account: 'alice', client: 'report-api', type: 'access_token' };
  assert.equal(sent.headers.authorization, `Bearer ${(await stack.idp.issued(issued)).at(-1)}`);
  assert.deepEqual(unusualHeaders(sent), ['authorization']);
  assert.equal(sent.headers['x-request-id'], reply.headers['x-request-id']);
});

test('auth: secret sends that header alone, and auth: none sends no credential', async () => {
  const keyed = await sentBy('keyed_search_notes');
  assert.deepEqual([unusualHeaders(keyed), keyed.headers['x-api-key']], [['x-api-key'], SECRET]);
  const fixed = await sentBy('fixed_search_notes');
  assert.deepEqual([unusualHeaders(fixed), fixed.headers.authorization], [['authorization'], SECRET]);
  assert.deepEqual(unusualHeaders(await sentBy('open_search_notes')), []);
  for (const token of [tokens.access_token, tokens.refresh_token]) {
    assert.ok(!JSON.stringify(backend.requests).includes(token));
  }
});

test("an operation that declares the secret's header does not ask the model for it", async () => {
  assert.equal((await sentBy('keyed_get_usage')).headers['x-api-key'], SECRET);
  await refusalOf('keyed_get_usage', { 'X-Api-Key': 'mine' });
});

test("a backend's cookie is not sent back on a later call", async () => {
  backend.handler = () => ({ json: {}, headers: { 'set-cookie': 'user=alice' } });
  await sentBy('open_search_notes');
  assert.deepEqual(unusualHeaders(await sentBy('open_search_notes')), []);
});

test('a backend 401 causes one refresh and one retry, and the new token is kept', async () => {
  const before = await refreshes();
  backend.handler = () => (backend.requests.length === 1 ? { status: 401 } : { json: { id: 1 } });
  assert.deepEqual(await mcp.value('create_note', { title: 't' }), { id: 1 });
  assert.equal(backend.requests.length, 2);
  const [refused, retried] = backend.requests;
  assert.notEqual(retried.headers.authorization, refused.headers.authorization);
  assert.equal(retried.text, refused.text);
  assert.equal((await sentBy('search_notes')).headers.authorization, retried.headers.authorization);
  assert.equal(await refreshes(), before + 1);
});

test('a second 401 is a tool error, with no further refresh or retry', async () => {
  const before = await refreshes();
  backend.handler = () => ({ status: 401 });
  assert.equal((await mcp.error('search_notes')).code, 'UNAUTHENTICATED');
  assert.deepEqual([backend.requests.length, await refreshes()], [2, before + 1]);
});

test('a 401 to a secret, or to no credential, is not retried', async () => {
  backend.handler = () => ({ status: 401 });
  for (const name of ['keyed_search_notes', 'open_search_notes']) {
    assert.equal((await mcp.error(name)).code, 'UNAUTHENTICATED');
  }
  assert.equal(backend.requests.length, 2);
});

test('a connection that may only read is challenged on a write, and nothing is sent', async () => {
  const { mcp: reader } = await signIn(stack, 'bob', { params: { scope: 'tools:read' } });
  await reader.value('search_notes');
  const reply = await reader.send('tools/call', { name: 'delete_note', arguments: { id: 'a' } });
  assert.equal(reply.status, 403);
  assert.match(reply.headers['www-authenticate'], /insufficient_scope/);
  assert.match(reply.headers['www-authenticate'], /scope="tools:read tools:write"/);
  assert.equal(backend.requests.length, 1);
});

test('the log names the tool and the outcome, but no argument, reply or secret', async () => {
  backend.handler = () => ({ status: 409, json: { message: 'private-reply' } });
  await mcp.error('keyed_notes_get', { id: 'private-argument' });
  const line = await eventually(() => stack.logs('gateway').find((l) => l.outcome === 'CONFLICT'));
  assert.equal(line.tool, 'keyed_notes_get');
  assert.doesNotMatch(stack.logText(), new RegExp(`private-(argument|reply)|${SECRET}`));
});

test('while the broker is down, a call that needs it is refused as retryable', async () => {
  const { mcp: carol } = await signIn(stack, 'carol');
  await stack.stop('token-broker');
  const { code, retryable } = await carol.error('create_note', { title: 't' });
  assert.deepEqual([code, retryable, backend.requests], ['TEMPORARILY_UNAVAILABLE', true, []]);
  await carol.value('open_search_notes');
  await stack.start('token-broker');
  await carol.value('create_note', { title: 't' });
});
