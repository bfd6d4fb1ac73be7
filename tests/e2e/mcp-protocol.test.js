// Streamable HTTP in four revisions on one URL. With TEST_DATA, replies must also fit its schemas.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { McpCaller, MODERN, request, REVISIONS, signIn, startStack } from './support/index.js';
import { assertConforms, NEEDS_SCHEMAS } from './support/mcp-schema.js';

const LEGACY = REVISIONS.filter((revision) => revision !== MODERN);
const [OLDEST] = REVISIONS;
const META = 'io.modelcontextprotocol/';
const SEARCH = { name: 'search_notes', arguments: {} };
const INITIALIZED = { jsonrpc: '2.0', method: 'notifications/initialized' };

const backend = await startBackend();
const overlay = exposing({ notes: backend.config() });
overlay.endpoints.default.instructions = 'Search before you write.';
overlay.endpoints.other = { user_source: 'main', tools: ['notes/notes_get'] };
const stack = await startStack({ overlay });
const { access_token: token } = (await signIn(stack, 'alice')).tokens;
const caller = (revision) => new McpCaller(stack.mcpUrl, { token, revision });

/** Sends a request that must succeed, and returns its result, which must be a `definition`. */
async function resultOf(revision, definition, method, params) {
  const mcp = caller(revision);
  const message = mcp.message(method, params);
  const { status, headers, json, text } = await mcp.post(message);
  assert.deepEqual([status, json.id, json.error], [200, message.id, undefined], text);
  assert.match(headers['content-type'], /^application\/json/);
  assertConforms(revision, 'JSONRPCMessage', json);
  assertConforms(revision, definition, json.result);
  return json.result;
}

/** Posts a message that must be refused with its id, and returns the error. */
async function refusal(mcp, message, status, code, headers) {
  const { json, text, ...reply } = await mcp.post(message, headers);
  assert.deepEqual([reply.status, json?.error?.code, json?.id], [status, code, message.id], text);
  assertConforms(mcp.revision, 'JSONRPCMessage', json);
  return json.error;
}

test("replies are checked against the specification's schemas", NEEDS_SCHEMAS, () => {
  for (const revision of REVISIONS) {
    assert.throws(() => assertConforms(revision, 'ListToolsResult', { tools: [{}] }), /not a/);
  }
});

for (const revision of REVISIONS) {
  const mcp = caller(revision);
  const modern = revision === MODERN;

  test(`${revision}: tools are listed in a stable order, and called`, async () => {
    const list = await resultOf(revision, 'ListToolsResult', 'tools/list');
    assert.deepEqual(
      list.tools.map((tool) => tool.name),
      ['search_notes', 'create_note', 'notes_get', 'delete_note', 'archive_note', 'get_usage'],
    );
    const call = await resultOf(revision, 'CallToolResult', 'tools/call', { name: SEARCH.name });
    assert.deepEqual(call.content, [{ type: 'text', text: '{"ok":true}' }]);
    assert.deepEqual([call.structuredContent, call.isError], [{ ok: true }, false]);

    for (const result of [list, call]) {
      assert.equal(result.resultType, modern ? 'complete' : undefined);
      assert.equal(result._meta?.[`${META}serverInfo`].name, modern ? 'tenantgate' : undefined);
    }
    assert.equal(list.cacheScope, modern ? 'private' : undefined);
    assert.equal(Number.isInteger(list.ttlMs), modern);
  });

  test(`${revision}: bad arguments and backend failures are results`, async () => {
    backend.handler = () => ({ status: 500 });
    for (const params of [SEARCH, { ...SEARCH, arguments: { limit: 0 } }]) {
      const result = await resultOf(revision, 'CallToolResult', 'tools/call', params);
      assert.equal(result.isError, true);
    }
  });

  test(`${revision}: an unknown tool or malformed params get -32602 under 200`, async () => {
    const unknown = await refusal(mcp, mcp.message('tools/call', { name: 'nope' }), 200, -32602);
    assert.equal(unknown.message, 'Unknown tool: nope');
    for (const [method, params] of [
      ['tools/call', { name: 'get_current_user' }], // In the config, but not on this endpoint.
      ['tools/call', {}],
      ['tools/call', { ...SEARCH, arguments: [] }],
      ['tools/call', { ...SEARCH, arguments: '{}' }],
      ['tools/list', { cursor: 'page-2' }],
    ]) {
      await refusal(mcp, mcp.message(method, params), 200, -32602);
    }
    assert.equal(backend.requests.length, 0);
  });

  test(`${revision}: unknown and removed methods get -32601`, async () => {
    const foreign = modern
      ? ['initialize', 'ping', 'logging/setLevel', 'resources/subscribe']
      : ['server/discover', 'subscriptions/listen'];
    for (const method of ['nope', 'resources/list', 'prompts/list', 'tasks/get', ...foreign]) {
      await refusal(mcp, mcp.message(method), modern ? 404 : 200, -32601);
    }
  });

  test(`${revision}: notifications and answers get 202, and run nothing`, async () => {
    for (const message of [
      INITIALIZED,
      { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1 } },
      { jsonrpc: '2.0', id: 1, result: {} },
      { ...mcp.message('tools/call', SEARCH), id: undefined },
    ]) {
      const { status, text } = await mcp.post(message);
      assert.deepEqual([status, text], [202, '']);
    }
    assert.equal(backend.requests.length, 0);
  });

  test(`${revision}: Origin, token and media type are checked, in that order`, async () => {
    const statusWith = async (headers) => (await mcp.send('tools/list', {}, headers)).status;
    const wrong = { 'content-type': 'text/plain' };
    assert.equal(await statusWith({ origin: stack.url }), 200);
    assert.equal(await statusWith({ 'content-type': 'Application/JSON; charset=utf-8' }), 200);
    assert.equal(await statusWith(wrong), 415);
    assert.equal(await statusWith({ 'content-type': undefined }), 415);
    for (const authorization of [undefined, `Bearer ${token}x`]) {
      assert.equal(await statusWith({ ...wrong, authorization }), 401);
      for (const origin of ['http://localhost:1', 'null']) {
        assert.equal(await statusWith({ ...wrong, authorization, origin }), 403);
      }
    }
    const elsewhere = new McpCaller(`${stack.mcpUrl}/other`, { token, revision });
    assert.equal((await elsewhere.send('tools/list')).status, 401);
  });

  test(`${revision}: an unreadable id is null until the revision that omits it`, async () => {
    const { status, json } = await mcp.post('{');
    assert.deepEqual([status, json.error.code], [400, -32700]);
    assert.equal(json.id, revision < '2025-11-25' ? null : undefined);
    if (json.id === undefined) assertConforms(revision, 'JSONRPCMessage', json);
  });
}

test('initialize echoes a legacy version, and otherwise offers the newest of them', async () => {
  const clientInfo = { name: 'test', version: '1' };
  for (const asked of [...REVISIONS, '2024-11-05', 'soon']) {
    const agreed = LEGACY.includes(asked) ? asked : '2025-11-25';
    const params = { protocolVersion: asked, capabilities: {}, clientInfo };
    const { serverInfo, ...rest } = await resultOf(agreed, 'InitializeResult', 'initialize', params);
    assert.deepEqual([serverInfo.name, serverInfo.title], ['tenantgate', 'Example Reports']);
    assert.deepEqual(rest, {
      protocolVersion: agreed,
      capabilities: { tools: {} },
      instructions: 'Search before you write.',
    });
  }
  const mcp = caller(OLDEST);
  await refusal(mcp, mcp.message('initialize'), 200, -32602);
});

test('a legacy ping gets a result with nothing in it', async () => {
  for (const revision of LEGACY) assert.deepEqual(await resultOf(revision, 'Result', 'ping'), {});
});

test("no session is issued, and another server's session id is ignored", async () => {
  const mcp = caller('2025-11-25');
  await mcp.initialize();
  assert.equal(mcp.sessionId, undefined);
  assert.equal((await mcp.send('ping', {}, { 'mcp-session-id': 'stale' })).status, 200);
});

test('an unsupported version header gets 400, except on initialize', async () => {
  const mcp = caller('2025-11-25');
  const headers = { 'mcp-protocol-version': '2024-11-05' };
  await refusal(mcp, mcp.message('tools/list'), 400, -32022, headers);
  assert.equal((await mcp.post(INITIALIZED, headers)).status, 400);
  const opened = await mcp.send('initialize', { protocolVersion: '2024-11-05' }, headers);
  assert.equal(opened.json.result.protocolVersion, '2025-11-25');
});

test('server/discover describes the server, for a private cache', async () => {
  const result = await resultOf(MODERN, 'DiscoverResult', 'server/discover');
  assert.deepEqual(result.supportedVersions.toSorted(), REVISIONS);
  assert.deepEqual([result.capabilities, result.cacheScope], [{ tools: {} }, 'private']);
  assert.equal(result.instructions, 'Search before you write.');
  assert.ok(Number.isInteger(result.ttlMs) && result.ttlMs >= 0);
});

test('a modern request needs its version and capabilities in _meta, and no more', async () => {
  const mcp = caller(MODERN);
  const list = (_meta) => mcp.message('tools/list', { _meta });
  for (const _meta of [
    { [`${META}clientInfo`]: undefined },
    { [`${META}logLevel`]: 'debug', progressToken: 7, traceparent: '00-ab-cd-01' },
  ]) {
    assert.ok((await mcp.post(list(_meta))).json.result.tools);
  }
  for (const key of ['protocolVersion', 'clientCapabilities']) {
    for (const value of [undefined, null, 5]) {
      await refusal(mcp, list({ [META + key]: value }), 400, -32602);
    }
  }
  const legacy = caller(OLDEST);
  await refusal(mcp, legacy.message('tools/list'), 400, -32602);
  await refusal(mcp, legacy.message('initialize', { protocolVersion: MODERN }), 400, -32020);
});

test('modern headers must be there, and equal the body', async () => {
  const mcp = caller(MODERN);
  const wrapped = (text) => `=?base64?${btoa(text)}?=`;
  for (const [name, values] of Object.entries({
    'MCP-Protocol-Version': [undefined, '2025-11-25', '2030-01-01'],
    'Mcp-Method': [undefined, 'tools/list', 'Tools/Call', ['tools/call', 'tools/list']],
    'Mcp-Name': [undefined, 'delete_note', wrapped('delete_note'), '=?base64?!?='],
  })) {
    for (const value of values) {
      const headers = { [name.toLowerCase()]: value };
      const error = await refusal(mcp, mcp.message('tools/call', SEARCH), 400, -32020, headers);
      assert.match(error.message, new RegExp(name));
    }
  }
  assert.equal(backend.requests.length, 0);

  const { json } = await mcp.send('tools/call', SEARCH, { 'mcp-name': wrapped(SEARCH.name) });
  assert.equal(json.result.isError, false);
  const unknown = await refusal(mcp, mcp.message('tools/call', { name: '検索' }), 200, -32602);
  assert.match(unknown.message, /検索/);
});

test('no tool asks for Mcp-Param headers, and one that comes goes no further', async () => {
  const mcp = caller(MODERN);
  assert.doesNotMatch(JSON.stringify(await mcp.tools()), /x-mcp-header/);
  await mcp.send('tools/call', SEARCH, { 'mcp-param-locale': 'tlh' });
  assert.doesNotMatch(JSON.stringify(backend.requests[0].headers), /locale/);
});

test('an unsupported modern version lists the supported ones, after the header check', async () => {
  const mcp = caller(MODERN);
  const message = mcp.message('tools/list', { _meta: { [`${META}protocolVersion`]: '2030-01-01' } });
  await refusal(mcp, message, 400, -32020);
  const error = await refusal(mcp, message, 400, -32022, { 'mcp-protocol-version': '2030-01-01' });
  assert.deepEqual(error.data, { supported: REVISIONS.toReversed(), requested: '2030-01-01' });
  assertConforms(MODERN, 'UnsupportedProtocolVersionError', { jsonrpc: '2.0', id: 1, error });
});

test('subscriptions/listen acknowledges nothing, and ends by itself', async () => {
  const mcp = caller(MODERN);
  const message = mcp.message('subscriptions/listen', { notifications: { toolsListChanged: true } });
  const { headers, text } = await mcp.post(message);
  assert.match(headers['content-type'], /^text\/event-stream/);
  const events = [...text.matchAll(/^data: (.*)\n\n/gm)].map(([, data]) => JSON.parse(data));
  const [first, last] = events;
  assert.equal(events.length, 2);
  assert.equal(first.method, 'notifications/subscriptions/acknowledged');
  assert.deepEqual(first.params, {
    notifications: {},
    _meta: { [`${META}subscriptionId`]: message.id },
  });
  assert.equal(last.result._meta[`${META}subscriptionId`], message.id);
  assert.deepEqual([last.id, last.result.resultType], [message.id, 'complete']);
  assertConforms(MODERN, 'SubscriptionsAcknowledgedNotification', first);
  assertConforms(MODERN, 'SubscriptionsListenResultResponse', last);
  await refusal(mcp, mcp.message('subscriptions/listen'), 200, -32602);
});

test('GET and subscriptions/listen hold no thread: more than there are threads all end', async () => {
  const mcp = new McpCaller(`${stack.address('gateway', 'public')}/mcp`, { token });
  const headers = { accept: 'text/event-stream' };
  for (let round = 0; round < 10; round++) {
    const many = (open) => Promise.all(Array.from({ length: 30 }, open));
    for (const reply of await many(() => request(mcp.url, { bearer: token, headers }))) {
      assert.deepEqual([reply.status, reply.headers.allow], [405, 'POST']);
    }
    for (const reply of await many(() => mcp.send('subscriptions/listen', { notifications: {} }))) {
      assert.deepEqual([reply.status, reply.headers['x-accel-buffering']], [200, 'no']);
    }
  }
  assert.equal((await request(mcp.url, { method: 'DELETE', bearer: token })).status, 405);
});

test('a 2025-03-26 batch is answered request by request', async () => {
  const mcp = caller(OLDEST);
  const requests = [mcp.message('ping'), mcp.message('nope'), mcp.message('tools/call', SEARCH)];
  for (const version of [undefined, OLDEST]) {
    const headers = { 'mcp-protocol-version': version };
    const { status, json } = await mcp.post([INITIALIZED, ...requests], headers);
    assert.equal(status, 200);
    assert.deepEqual(json.map(({ id }) => id), requests.map(({ id }) => id));
    assert.deepEqual(json.map(({ error }) => error?.code), [undefined, -32601, undefined]);
    assertConforms(OLDEST, 'JSONRPCBatchResponse', json);
  }
  const { json: mixed } = await mcp.post([7, requests[0]]);
  assert.deepEqual([mixed[0].id, mixed[0].error.code, mixed[1].result], [null, -32600, {}]);
  const { status, text } = await mcp.post([INITIALIZED, INITIALIZED]);
  assert.deepEqual([status, text], [202, '']);
});

test('a forbidden batch is refused whole, with nothing run', async () => {
  const mcp = caller(OLDEST);
  const call = mcp.message('tools/call', SEARCH);
  const pings = (count) => Array.from({ length: count }, () => mcp.message('ping'));
  assert.equal((await mcp.post(pings(20))).json.length, 20);
  for (const [revision, batch, reason] of [
    [OLDEST, [], /1 to 20/],
    [OLDEST, [call, ...pings(20)], /1 to 20/],
    [OLDEST, [call, mcp.message('initialize', { protocolVersion: OLDEST })], /initialize/],
    [OLDEST, [call, caller(MODERN).message('tools/list')], /modern/],
    ...REVISIONS.slice(1).map((revision) => [revision, [call], /Only revision 2025-03-26/]),
  ]) {
    const { status, json } = await caller(revision).post(batch);
    assert.deepEqual([status, json.error.code], [400, -32600]);
    assert.match(json.error.message, reason);
  }
  assert.equal(backend.requests.length, 0);
});

test('a batch stops running calls once its results are too large, and says which', async () => {
  const mcp = caller(OLDEST);
  backend.handler = () => ({ json: { text: 'x'.repeat(90_000) } });
  const { json } = await mcp.post(Array.from({ length: 7 }, () => mcp.message('tools/call', SEARCH)));
  assert.equal(json[5].result.isError, false);
  assert.match(json[6].error.message, /^Not run.*backend_reply_bytes/);
  assert.equal(backend.requests.length, 6);
});
