// What a model is told of a backend's reply, or of its failure to give one.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { McpCaller, signIn, startDouble, startStack } from './support/index.js';

const SECRET = 'c2Vj/cmV0+a2V5==';
const REPLY_BYTES = 65536;
const READ = ['search_notes'];
const WRITE = ['create_note', { title: 't' }];

const backend = await startBackend();
const overlay = (stack, limits) =>
  exposing(
    {
      notes: backend.config({ error_fields: ['error.code', 'error.message', 'errors.0'] }),
      keyed: backend.config({
        prefix: 'keyed_',
        auth: { secret: { env: 'NOTES_KEY' } },
        error_fields: ['message'],
      }),
      open: backend.config({
        prefix: 'open_',
        auth: 'none',
        tools: { open_notes_get: { risk: 'write' } },
      }),
      down: backend.config({ prefix: 'down_', url: `http://127.0.0.1:${stack.sparePort()}` }),
    },
    {
      limits: { backend_reply_bytes: REPLY_BYTES, ...limits },
      approvals: { waived: ['notes/delete_note'] },
      watching: { loop_calls: 0 },
    },
  );
const stack = await startStack({ overlay, env: { NOTES_KEY: `Basic ${SECRET}` } });
const { mcp } = await signIn(stack, 'alice');

const codeOf = async (call) => (await mcp.error(...call)).code;

test('any JSON, or an empty reply, becomes an object', async () => {
  for (const [reply, expected] of [
    [{ status: 201, json: { id: 1 } }, { id: 1 }],
    [{ json: [1, 2] }, { result: [1, 2] }],
    [{ json: 'text' }, { result: 'text' }],
    [{ json: null }, { result: null }],
    [{ status: 204 }, { status: 204 }],
    [{ body: '\ufeff{"id":1}' }, { id: 1 }],
  ]) {
    backend.handler = () => reply;
    const { content, structuredContent } = await mcp.call(...WRITE);
    assert.deepEqual([JSON.parse(content[0].text), structuredContent], [expected, expected]);
  }
});

for (const [status, onRead, onWrite = onRead] of [
  [400, 'INVALID_ARGUMENT'],
  [403, 'ACCESS_DENIED'],
  [404, 'NOT_FOUND'],
  [405, 'BACKEND_REJECTED'],
  [408, 'BACKEND_TIMEOUT', 'OUTCOME_UNKNOWN'],
  [409, 'CONFLICT'],
  [422, 'INVALID_ARGUMENT'],
  [429, 'RATE_LIMITED'],
  [500, 'BACKEND_UNAVAILABLE', 'OUTCOME_UNKNOWN'],
  [503, 'BACKEND_UNAVAILABLE', 'OUTCOME_UNKNOWN'],
]) {
  test(`${status} is ${onRead} on a read and ${onWrite} on a write, each sent once`, async () => {
    const json = { error: { code: 'hidden', message: 'hidden' } };
    backend.handler = () => ({ status, json, headers: { 'x-debug': 'hidden' } });
    for (const [[name, args], code] of [[READ, onRead], [WRITE, onWrite]]) {
      const error = await mcp.error(`open_${name}`, args);
      const retryable = /RATE_LIMITED|BACKEND_(UNAVAILABLE|TIMEOUT)/.test(code);
      assert.deepEqual(error, { code, retryable, message: error.message });
      assert.doesNotMatch(mcp.transcript.at(-1), /hidden|127\.0\.0\.1/);
    }
    assert.equal(backend.requests.length, 2);
  });
}

test('error_fields are shown, cut at 500 bytes, and nothing else of the body is', async () => {
  const error = { code: 42, message: `x${'é'.repeat(300)}`, trace: 'hidden' };
  backend.handler = () => ({ status: 422, json: { error, errors: ['a', 'hidden'], sql: 'hidden' } });
  const { content, structuredContent } = await mcp.call(...READ);
  const details = { 'error.code': 42, 'error.message': `x${'é'.repeat(249)}`, 'errors.0': 'a' };
  assert.deepEqual(structuredContent.error.details, details);
  assert.ok(content[0].text.endsWith(JSON.stringify(details)));
  assert.doesNotMatch(mcp.transcript.at(-1), /hidden/);

  for (const body of ['<h1>hidden</h1>', '{"error":"hidden"}', '["hidden"]', 'x'.repeat(99_999)]) {
    backend.handler = () => ({ status: 404, body });
    const { code, details: none } = await mcp.error(...READ);
    assert.deepEqual([code, none], ['NOT_FOUND', undefined]);
  }
});

test('Retry-After is passed on only as a number of seconds', async () => {
  for (const [value, seconds] of [['7', 7], ['hidden', undefined], ['9'.repeat(30), undefined]]) {
    backend.handler = () => ({ status: 503, headers: { 'retry-after': value } });
    assert.equal((await mcp.error(...READ)).retry_after_seconds, seconds);
  }
});

test('redirects are not followed', async () => {
  const elsewhere = await startDouble(() => ({ json: {} }));
  for (const status of [301, 302, 303, 307, 308]) {
    backend.handler = () => ({ status, headers: { location: `${elsewhere.url}/hidden` } });
    assert.equal(await codeOf(READ), 'BACKEND_RESPONSE_INVALID');
    assert.equal(await codeOf(WRITE), 'OUTCOME_UNKNOWN');
    assert.doesNotMatch(mcp.transcript.at(-1), /hidden/);
  }
  assert.deepEqual([backend.requests.length, elsewhere.requests.length], [10, 0]);
});

test('a reply that cannot be passed on says so, and that a write did happen', async () => {
  const ofSize = (bytes) => `"${'x'.repeat(bytes - 2)}"`;
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  for (const body of [ofSize(REPLY_BYTES), nested(64)]) {
    backend.handler = () => ({ body });
    await mcp.value(...READ);
  }
  for (const [body, code] of [
    ['<h1>hidden</h1>', 'BACKEND_RESPONSE_INVALID'],
    ['{"a":1}hidden', 'BACKEND_RESPONSE_INVALID'],
    [Buffer.from('"\xff"', 'latin1'), 'BACKEND_RESPONSE_INVALID'],
    [nested(65), 'BACKEND_RESPONSE_INVALID'],
    [ofSize(REPLY_BYTES + 1), 'BACKEND_RESPONSE_TOO_LARGE'],
  ]) {
    backend.handler = () => ({ body });
    const [read, write] = [await mcp.error(...READ), await mcp.error(...WRITE)];
    assert.deepEqual([read.code, write.code, write.retryable], [code, code, false]);
    assert.doesNotMatch(read.message, /hidden|did accept/);
    assert.match(write.message, /did accept the request, so do not send it again/);
  }
});

test('a reply that is cut short is not taken for a result', async () => {
  backend.handler = (_request, response) => {
    response.writeHead(200, { 'content-length': 99 }).write('{}', () => response.destroy());
  };
  assert.equal(await codeOf(READ), 'BACKEND_UNAVAILABLE');
  assert.equal(await codeOf(WRITE), 'OUTCOME_UNKNOWN');
});

/** Makes a call on a connection that has been used before, and dies once the request is in. */
async function callOnDyingConnection(call) {
  const used = new Set();
  backend.handler = (_request, { socket }) => used.add(socket) && { json: {} };
  await mcp.value(...READ);
  backend.requests.length = 0;
  backend.handler = (_request, { socket }) => (used.has(socket) ? void socket.destroy() : { json: {} });
  return mcp.call(...call);
}

test('when a reused connection dies, a read is sent again and a write is not', async () => {
  assert.equal((await callOnDyingConnection(READ)).isError, false);
  assert.equal(backend.requests.length, 2);

  const riskyGet = ['open_notes_get', { id: 'a' }];
  for (const call of [WRITE, ['delete_note', { id: 'a' }], riskyGet]) {
    const { error } = (await callOnDyingConnection(call)).structuredContent;
    assert.equal(backend.requests.length, 1);
    assert.deepEqual([error.code, error.retryable], ['OUTCOME_UNKNOWN', false]);
    assert.match(error.message, /may or may not have taken effect.*Do not send it again/);
  }
});

test('while a backend is down its tools are listed, and a write is known not to have run', async () => {
  assert.ok((await mcp.tools()).some(({ name }) => name === 'down_create_note'));
  for (const [name, args] of [READ, WRITE]) {
    const { code, retryable, message } = await mcp.error(`down_${name}`, args);
    assert.deepEqual([code, retryable], ['BACKEND_UNAVAILABLE', true]);
    assert.match(message, /nothing was changed/);
  }
});

test('an echoed delegated token is redacted, in a result and in an error', async () => {
  backend.handler = ({ headers }) => ({ json: { seen: headers.authorization } });
  assert.deepEqual(await mcp.value(...READ), { seen: 'Bearer [redacted]' });
  backend.handler = ({ headers }) => ({
    status: 403,
    json: { error: { message: `${'x'.repeat(450)}${headers.authorization}` } },
  });
  assert.match((await mcp.error(...READ)).details['error.message'], /xBearer \[redacted\]$/);
});

test("an echoed secret is redacted however the backend's encoder escapes it", async () => {
  const hex = (character) => `\\u00${character.charCodeAt(0).toString(16)}`;
  for (const echo of [
    SECRET,
    SECRET.replace('/', '\\/'),
    SECRET.replace('+', '\\u002B'),
    SECRET.replaceAll('=', hex),
    SECRET.replace(/./g, hex),
  ]) {
    const body = `{"message":"\\\\${echo}\\n${echo}"}`;
    const expected = { message: '\\[redacted]\n[redacted]' };
    backend.handler = () => ({ body });
    assert.deepEqual(await mcp.value('keyed_search_notes'), expected);
    backend.handler = () => ({ status: 400, body });
    assert.deepEqual((await mcp.error('keyed_search_notes')).details, expected);
  }
});

test('past backend_seconds a read has timed out, and the outcome of a write is unknown', async () => {
  await stack.configure(overlay(stack, { backend_seconds: 1 }));
  backend.handler = () => undefined;
  const codes = await Promise.all([codeOf(READ), codeOf(WRITE)]);
  assert.deepEqual(codes, ['BACKEND_TIMEOUT', 'OUTCOME_UNKNOWN']);
});

test('call_seconds bounds a whole call or batch, however long its backend may take', async () => {
  await stack.configure(overlay(stack, { call_seconds: 1, backend_seconds: 300 }));
  await mcp.value(...READ);
  backend.handler = () => undefined;
  const old = new McpCaller(mcp.url, { token: mcp.token, revision: '2025-03-26' });
  const batch = [READ, WRITE].map(([name, args]) => old.message('tools/call', { name, arguments: args }));
  assert.match((await old.post(batch)).json[1].error.message, /^Not run.*call_seconds/);
  assert.deepEqual([await codeOf(READ), await codeOf(WRITE)], ['BACKEND_TIMEOUT', 'OUTCOME_UNKNOWN']);
});
