// Values cross the gateway exactly, and bad input gets an error that names the cause.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { McpCaller, request, signIn, startStack } from './support/index.js';
import { randomJson } from './support/random-json.js';

const MIB = 1024 * 1024;
const NUMBERS = [
  '9007199254740993',
  '-123456789012345678901234567890',
  '0.1000000000000000055511151231257827',
  '1.50',
  '-0',
  '1E400',
  '1e-400',
];
const STRINGS = ['"é e\u0301 日本 😀 \u202e \u2028 \uffff \u{10ffff}"', '"a\\u0000b"', '"\\"\\\\\\n"'];

const backend = await startBackend();
const stack = await startStack({ overlay: exposing({ notes: backend.config({ cleaning: { hidden_text: false } }) }) });
const { mcp: modern } = await signIn(stack, 'alice');
const legacy = new McpCaller(stack.mcpUrl, { token: modern.token, revision: '2025-11-25' });

/** Calls a tool with arguments given as JSON text, which JavaScript would round. */
const callRaw = (mcp, name, text) =>
  mcp.post(
    JSON.stringify(mcp.message('tools/call', { name, arguments: 'RAW' })).replace('"RAW"', () => text),
  );

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

for (const mcp of [modern, legacy]) {
  test(`${mcp.revision}: an id comes back as it was written`, async () => {
    for (const id of ['0', '-1', '9007199254740993', '1'.repeat(40), '""', '"7"', ...STRINGS]) {
      for (const method of ['tools/list', 'nope']) {
        const body = JSON.stringify({ ...mcp.message(method), id: 'ID' }).replace('"ID"', id);
        const { text } = await mcp.post(body);
        assert.ok(text.startsWith(`{"jsonrpc":"2.0","id":${id},`), text.slice(0, 100));
      }
    }
  });

  test(`${mcp.revision}: arguments and results keep their bytes`, async () => {
    const data = `{"ключ":[${[...NUMBERS, ...STRINGS, 'null', '{}']}]}`;
    backend.handler = ({ text }) => ({ body: text });
    const { text, json } = await callRaw(mcp, 'create_note', `{"title":"t","data":${data}}`);
    const sent = `{"title":"t","color":"red","data":${data}}`;
    assert.equal(backend.requests[0].text, sent);
    assert.equal(json.result.content[0].text, sent);
    assert.ok(text.includes(`"structuredContent":${sent}`), text);
  });

  test(`${mcp.revision}: random JSON passes through unchanged, in both directions`, async () => {
    const next = randomJson(mcp.revision);
    const values = () => `[${Array.from({ length: 10 }, next)}]`;
    for (let round = 0; round < 10; round++) {
      const sent = `{"title":"t","color":"red","data":${values()}}`;
      const answered = `{"data":${values()}}`;
      backend.handler = () => ({ body: answered });
      const { text, json } = await callRaw(mcp, 'create_note', sent);
      assert.equal(backend.requests[round].text, sent);
      assert.equal(json.result.content[0].text, answered);
      assert.ok(text.includes(`"structuredContent":${answered}`), text);
    }
  });
}

test('escaped characters keep their meaning', async () => {
  await callRaw(modern, 'create_note', '{"ti\\u0074le":"\\ud83d\\ude00\\u00e9\\/\\u001f"}');
  assert.equal(backend.requests[0].json.title, '😀é/\x1f');
});

test('values in a path or query are exact too', async () => {
  await callRaw(modern, 'archive_note', '{"id":9007199254740993}');
  await callRaw(modern, 'search_notes', `{"q":"😀\\u0000é","after":${NUMBERS[2]}}`);
  assert.deepEqual(
    backend.requests.map(({ url }) => url),
    ['/v1/notes/9007199254740993/archive', `/v1/notes?q=%F0%9F%98%80%00%C3%A9&after=${NUMBERS[2]}`],
  );
});

test('checks see exact values: past 2^53, after a NUL, and in characters', async () => {
  const isRefused = async (text) => (await callRaw(modern, 'create_note', text)).json.result.isError;
  assert.equal(await isRefused('{"title":"t","serial":9007199254740992}'), false);
  assert.equal(await isRefused('{"title":"t","serial":9007199254740993}'), true);
  assert.equal(await isRefused('{"title":"t","serial":1.0000000000000000001}'), true);
  assert.equal(await isRefused('{"title":"t","color":"red\\u0000x"}'), true);
  assert.equal(await isRefused('{"title":"t","slug":"a\\u0000/"}'), true);
  assert.equal(await isRefused(`{"title":"${'😀'.repeat(40)}"}`), false);
  assert.equal(await isRefused(`{"title":"${'😀'.repeat(41)}"}`), true);
  const { json } = await legacy.send('tools/call', { name: 'search_notes\0x' });
  assert.equal(json.error.code, -32602);
});

const ping = (members) => `{"jsonrpc":"2.0","method":"ping",${members}}`;
const padded = (value) => ping(`"id":1,"params":{"pad":${value}}`);
const ofSize = (bytes) => padded(`"${'x'.repeat(bytes - padded('""').length)}"`);

test('input right at each limit is accepted', async () => {
  for (const body of [ofSize(MIB), padded(nested(62)), padded(`[${Array(99_990).fill(0)}]`)]) {
    assert.deepEqual((await legacy.post(body)).json.result, {});
  }
});

for (const [what, body, status, code, cause] of [
  ['an empty body', '', 400, -32700, /no value/],
  ['a cut body', '{"jsonrpc":"2.0",\n"id":', 400, -32700, /line 2/],
  ['text after the message', `${ping('"id":1')}x`, 400, -32700, /more text/],
  ['a raw NUL', `${ping('"id":1')}\0`, 400, -32600, /NUL/],
  ['bytes that are not UTF-8', Buffer.from(padded('"\xff"'), 'latin1'), 400, -32700, /UTF-8/],
  ['a lone surrogate', padded('"\\ud800"'), 400, -32700, /surrogate/],
  ['NaN', padded('NaN'), 400, -32700, /no value/],
  ['a repeated key', ping('"id":1,"method":"tools/list"'), 400, -32700, /repeats.*method/],
  ['a NUL in a key', ping('"id":1,"id\\u0000":2'), 400, -32700, /key/],
  ['one level too many', padded(nested(63)), 400, -32700, /json_depth/],
  ['400,000 levels', '['.repeat(400_000), 400, -32700, /json_depth/],
  ['too many values', padded(`[${Array(100_001).fill(0)}]`), 400, -32700, /100000 values/],
  ['one byte too many', ofSize(MIB + 1), 413, -32600, /request_bytes/],
  ['a scalar', '7', 400, -32600, /JSON-RPC 2.0/],
  ['JSON-RPC 1.0', '{"jsonrpc":"1.0","id":1,"method":"ping"}', 400, -32600, /JSON-RPC 2.0/],
  ['no method', '{"jsonrpc":"2.0","id":1}', 400, -32600, /method/],
  ['a null id', ping('"id":null'), 400, -32600, /id must be/],
  ['a fractional id', ping('"id":1.5'), 400, -32600, /id must be/],
  ['an object as id', ping('"id":{}'), 400, -32600, /id must be/],
  ['params as an array', ping('"id":1,"params":[]'), 400, -32600, /params must be/],
]) {
  test(`${what} is refused by name, and the next request works`, async () => {
    const reply = await legacy.post(body);
    assert.deepEqual([reply.status, reply.json?.error?.code], [status, code], reply.text);
    assert.match(reply.json.error.message, cause);
    assert.deepEqual(await legacy.result('ping'), {});
  });
}

test('a body that is declared too large is refused without waiting for it', async () => {
  const headers = { 'content-type': 'application/json', 'content-length': String(100 * MIB) };
  const url = `${stack.address('gateway', 'public')}/mcp`;
  const reply = await request(url, { body: '{', headers, bearer: legacy.token });
  assert.equal(reply.status, 413);
  assert.deepEqual(await legacy.result('ping'), {});
});
