// What real clients send, and what they need of tools. Habits about links are in tools-links.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { ROOT } from './support/folders.js';
import {
  connectSdk,
  McpCaller,
  MODERN,
  OAuthClient,
  REDIRECT_URI,
  signIn,
  startStack,
} from './support/index.js';

const CLAUDE = 'https://claude.ai/oauth/mcp-oauth-client-metadata';

const backend = await startBackend();
const overlay = exposing(
  { notes: backend.config() },
  {
    clients: { [CLAUDE]: { name: 'Claude', redirect_uris: [REDIRECT_URI] } },
    oauth: { metadata_documents: false },
  },
);
overlay.endpoints.default.tools.push('reports/*');
const stack = await startStack({ overlay });
const { mcp } = await signIn(stack, 'alice');
const tools = await mcp.tools();
const withTasks = tools.map((tool) =>
  tool.name === 'start_report' ? { ...tool, execution: { taskSupport: 'optional' } } : tool,
);
const caller = (revision, capabilities) =>
  new McpCaller(stack.mcpUrl, { token: mcp.token, revision, capabilities });

const claudeClient = await OAuthClient.discover(stack, { clientId: CLAUDE });
const claude = new McpCaller(stack.mcpUrl, {
  token: (await claudeClient.tokensFor('alice')).access_token,
});

/** Every object within a value, itself included. */
const objectsIn = (value) =>
  typeof value === 'object' && value ? [value, ...Object.values(value).flatMap(objectsIn)] : [];

test('Claude Code opens with server/discover, and can fall back to 2025-11-25', async () => {
  assert.ok((await mcp.result('server/discover')).supportedVersions.includes(MODERN));
  const fallback = caller('2025-11-25');
  assert.equal((await fallback.initialize()).protocolVersion, '2025-11-25');
  assert.deepEqual(await fallback.tools(), withTasks);
});

test('Codex asks for 2025-06-18 yet declares elicitation.url, and lists SSE first', async () => {
  const codex = caller('2025-06-18', { elicitation: { form: {}, url: {} } });
  assert.equal((await codex.initialize()).protocolVersion, '2025-06-18');
  const reply = await codex.send('tools/list', {}, { accept: 'text/event-stream, application/json' });
  assert.match(reply.headers['content-type'], /^application\/json/);
});

test('Inspector asks for 2025-11-25 and declares tasks, and gets plain results', async () => {
  const capabilities = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
  const inspector = caller('2025-11-25', capabilities);
  await inspector.initialize();
  const order = { workspace_id: 'team-red', topic: 'onboarding' };
  assert.equal((await inspector.value('start_report', order)).status, 'queued');
  assert.equal((await caller(MODERN, capabilities).call('search_notes')).resultType, 'complete');
});

test('hosted Claude sends a modern body under a 2025-11-25 header, or under none', async () => {
  const bare = { 'mcp-method': undefined, 'mcp-name': undefined };
  for (const version of ['2025-11-25', undefined]) {
    for (const rest of [{}, bare]) {
      const headers = { 'mcp-protocol-version': version, ...rest };
      for (const [method, params] of [['server/discover'], ['tools/call', { name: 'search_notes' }]]) {
        assert.equal((await claude.send(method, params, headers)).json.result.resultType, 'complete');
        assert.equal((await mcp.send(method, params, headers)).json.error.code, -32020);
      }
    }
  }
});

test('hosted Claude is still refused a header that contradicts the body', async () => {
  for (const wrong of [{ 'mcp-method': 'tools/list' }, { 'mcp-name': 'delete_note' }]) {
    const headers = { 'mcp-protocol-version': '2025-11-25', ...wrong };
    const { json } = await claude.send('tools/call', { name: 'search_notes' }, headers);
    assert.equal(json.error.code, -32020);
  }
});

test('ChatGPT opens a session for each call', async () => {
  for (let call = 0; call < 5; call++) {
    const chatgpt = caller('2025-11-25');
    await chatgpt.initialize();
    assert.deepEqual(await chatgpt.value('search_notes'), { ok: true });
  }
});

test('Claude Code and Codex show only structuredContent, so it says all that the text does', async () => {
  backend.handler = () => ({ status: 429, headers: { 'retry-after': '7' } });
  const { content, structuredContent } = await mcp.call('search_notes');
  const { code, message, retry_after_seconds: seconds } = structuredContent.error;
  assert.equal(content[0].text, `${code}: ${message} Wait ${seconds} seconds first.`);
});

test('any client: no Accept is refused, and the reply is JSON unless only SSE is named', async () => {
  for (const [accept, type] of [
    [undefined, 'application/json'],
    ['*/*', 'application/json'],
    ['application/json', 'application/json'],
    ['text/html', 'application/json'],
    ['text/event-stream', 'text/event-stream'],
  ]) {
    const { headers, json } = await mcp.send('tools/list', {}, { accept });
    assert.equal(headers['content-type'].split(';')[0], type);
    assert.deepEqual(json.result.tools, tools);
  }
});

test('Codex and the SDKs give a call 60 s, so by default none takes longer than 45 s', () => {
  const schema = readFileSync(join(ROOT, 'common/config/tenantgate.schema.json'), 'utf8');
  const limits = JSON.parse(schema).properties.limits.properties;
  assert.ok(limits.call_seconds.default <= 45);
});

test('Claude limits the size of a result, so none of it is spent on indentation', async () => {
  const value = { rows: Array.from({ length: 8000 }, (_, id) => ({ id })) };
  backend.handler = () => ({ body: JSON.stringify(value, null, 4) });
  assert.equal((await mcp.call('search_notes')).content[0].text, JSON.stringify(value));
});

test('Cursor and model APIs cap names and Codex rewrites dots, so names are short and plain', () => {
  for (const { name } of tools) assert.match(name, /^[a-z0-9_]{1,40}$/);
  assert.ok(tools.some(({ name }) => name === 'notes_get'), 'notes.get is listed');
});

test("Anthropic's API refuses oneOf, anyOf or allOf at a schema's root", () => {
  for (const { inputSchema } of tools) {
    const { type, properties, required: _, ...rest } = inputSchema;
    assert.deepEqual([type, typeof properties], ['object', 'object']);
    assert.deepEqual(rest, { additionalProperties: false });
  }
});

test('Claude Code and Codex pass $ref through to the model, so none is left', () => {
  assert.deepEqual(objectsIn(tools).filter((object) => '$ref' in object), []);
  const { links } = tools.find(({ name }) => name === 'create_note').inputSchema.properties;
  assert.deepEqual(links.items.properties.url, { type: 'string' });
});

test('VS Code refuses an array without items', () => {
  const arrays = objectsIn(tools).filter(({ type }) => type === 'array');
  assert.equal(arrays.length, 3);
  for (const array of arrays) assert.equal(typeof array.items, 'object');
});

test('SDK 1.x refuses a whole list over a boolean property or a null', async (t) => {
  const client = await connectSdk(stack, 'alice', { generation: 1 });
  t.after(() => client.close());
  assert.deepEqual(await client.listTools(), { tools: withTasks });
  assert.doesNotMatch(JSON.stringify(tools), /:null/);
  assert.deepEqual(await client.ping(), {});
});

test('the SDKs throw on a result unlike its outputSchema, so no tool has one', () => {
  assert.deepEqual(tools.filter((tool) => 'outputSchema' in tool), []);
});

test('connector directories demand a title and all four hints', () => {
  for (const { title, annotations } of tools) {
    assert.ok(title);
    for (const hint of ['readOnly', 'destructive', 'idempotent', 'openWorld']) {
      assert.equal(typeof annotations[`${hint}Hint`], 'boolean');
    }
  }
});
