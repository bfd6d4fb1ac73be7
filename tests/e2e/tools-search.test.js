// An endpoint in search mode: search_tools finds a tool, and use_tool runs it like a direct call.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { CallToolResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { startBackend } from './support/backend.js';
import { ROOT } from './support/folders.js';
import { connectSdk, eventually, McpCaller, request, REVISIONS, SDK_CLIENTS, signIn, startStack } from './support/index.js';
import { assertConforms } from './support/mcp-schema.js';
import { FORMS, LEGACY, OUTPUT, RENDER, startRenders, TaskCaller } from './support/renders.js';

const RESULT_CHARACTERS = 4000;
const CALLS_PER_USER = 60;
const WORDY = 'Wordy é. '.repeat(110);
const NOTE = { name: 'create_note', arguments: { title: 't', color: 'blue' } };

const using = (call) => ({ name: 'use_tool', arguments: call });
const namesOf = (tools) => tools.map(({ name }) => name);

const backend = await startBackend();
const renders = await startRenders();
const stack = await startStack({
  overlay: {
    providers: {
      untied: {
        issuer: { env: 'STACK_ISSUER' },
        internal_url: { env: 'STACK_ISSUER_INTERNAL_URL' },
        client_id: 'report-api',
        client_secret: { env: 'REPORTS_OAUTH_SECRET' },
        scopes: ['openid', 'offline_access'],
      },
    },
    backends: {
      notes: backend.config(),
      linked: backend.config({ auth: { provider: 'untied' } }),
      wordy: backend.config({ tools: { '*': { description: WORDY }, archive_note: { description: WORDY.repeat(5) } } }),
      orders: backend.config({ openapi: join(ROOT, 'tests/e2e/fixtures/orders.openapi.yaml') }),
      renders: renders.config(),
    },
    endpoints: {
      default: { tools: ['notes/*', 'orders/*', 'renders/*'], search: { pinned: ['get_usage', 'start_s*'] } },
      plain: { user_source: 'main', tools: ['notes/*'] },
      reading: { user_source: 'main', tools: [{ backend: 'notes', risk: 'read' }], search: true },
      linked: { user_source: 'main', tools: ['linked/*'], search: true },
      wordy: { user_source: 'main', tools: ['wordy/*'], search: true },
    },
    limits: { result_characters: RESULT_CHARACTERS },
    watching: { loop_calls: 0 },
    rate_limits: [
      { per: 'user', calls: CALLS_PER_USER, seconds: 3600 },
      { per: 'tool', calls: 10_000, seconds: 3600 },
    ],
  },
});

let people = 0;
const newLogin = () => `person-${++people}`;
const connect = async (options) => (await signIn(stack, newLogin(), options)).mcp;
const [mcp, plain] = [await connect(), await connect({ endpoint: 'plain' })];

test('the list has the two tools and the pinned ones, with the hints of the riskiest', async () => {
  for (const revision of REVISIONS) {
    const list = await new McpCaller(mcp.url, { token: mcp.token, revision }).result('tools/list');
    assertConforms(revision, 'ListToolsResult', list);
    assert.deepEqual(namesOf(list.tools), ['search_tools', 'use_tool', 'get_usage', 'start_scan']);
    assert.deepEqual(namesOf(list.tools.filter((tool) => tool.execution)), revision === LEGACY ? ['start_scan'] : []);
  }
  const hintsOn = async (endpoint) => (await endpoint.tools()).slice(0, 2).map(({ title, annotations }) => {
    assert.ok(title && title === annotations.title);
    return ['readOnly', 'destructive', 'idempotent', 'openWorld'].map((hint) => annotations[`${hint}Hint`]);
  });
  const harmless = [true, false, true, false];
  assert.deepEqual(await hintsOn(mcp), [harmless, [false, true, false, false]]);
  assert.deepEqual(await hintsOn(await connect({ endpoint: 'reading' })), [harmless, harmless]);
});

for (const sdk of SDK_CLIENTS) {
  test(`SDK ${sdk.generation}.x on ${sdk.revision} finds a tool and uses it`, async (t) => {
    const client = await connectSdk(stack, newLogin(), sdk);
    t.after(() => client.close());
    assert.equal((await client.listTools()).tools.length, 4);
    const found = await client.callTool({ name: 'search_tools', arguments: { query: 'write a new note', limit: 1 } });
    assert.deepEqual(JSON.parse(found.content[0].text), found.structuredContent);
    assert.deepEqual(found.structuredContent, { tools: (await plain.tools()).filter(({ name }) => name === NOTE.name) });

    assert.deepEqual((await client.callTool(using(NOTE))).structuredContent, { ok: true });
    assert.deepEqual(backend.requests.map(({ path, json }) => [path, json]), [['/v1/notes', NOTE.arguments]]);
  });
}

test('a search gives five tools unless told otherwise, and says when nothing matches', async () => {
  const count = async (more) => {
    const { tools, left_out: leftOut = [] } = await mcp.value('search_tools', { query: 'note render', ...more });
    return tools.length + leftOut.length;
  };
  assert.deepEqual([await count(), await count({ limit: 7 })], [5, 7]);
  const { tools, notes } = await mcp.value('search_tools', { query: 'get the weather' });
  assert.deepEqual(tools, []);
  assert.match(notes.join(), /^No tool matches/);
  // The demo's tools are in the lock, but not on this endpoint.
  assert.deepEqual((await mcp.value('search_tools', { query: 'workspaces' })).tools, []);
});

test('bad input is refused by name', async () => {
  await mcp.value('search_tools', { query: '語'.repeat(500), limit: 20 });
  for (const [name, args, problem] of [
    ['search_tools', {}, /query/],
    ['search_tools', { query: '' }, /^query .* 1 /],
    ['search_tools', { query: '語'.repeat(501) }, /^query .* 500 /],
    ['search_tools', { query: 'note', limit: 21 }, /^limit .* 20/],
    ['search_tools', { query: 'note', limit: 0 }, /^limit .* 1/],
    ['use_tool', {}, /name/],
    ['use_tool', { name: 'search_notes', arguments: '{}' }, /^arguments .*object/],
    ['use_tool', { name: 'search_notes', q: 'x' }, /^q /],
    ['use_tool', using(NOTE), /cannot run use_tool/],
    ['use_tool', { name: 'search_tools', arguments: { query: 'note' } }, /cannot run search_tools/],
  ]) {
    const { code, message } = await mcp.error(name, args);
    assert.equal(code, 'INVALID_ARGUMENT', message);
    assert.match(message, problem);
  }
  assert.deepEqual(backend.requests, []);
});

test('definitions that do not fit are named, and can be fetched one at a time', async () => {
  const wordy = await connect({ endpoint: 'wordy' });
  const { content, structuredContent: found } = await wordy.call('search_tools', { query: 'delete wordy' });
  assert.ok([...content[0].text].length <= RESULT_CHARACTERS);
  assert.ok(found.tools.length > 0 && found.left_out.length > 0);
  assert.equal(found.tools.length + found.left_out.length, 5);
  assert.match(found.notes.join(), /left_out/);
  const query = found.left_out.find((name) => name !== 'archive_note');
  assert.equal((await wordy.value('search_tools', { query })).tools[0].name, query);

  const tooLarge = await wordy.value('search_tools', { query: 'archive_note', limit: 1 });
  assert.deepEqual([tooLarge.tools, tooLarge.left_out], [[], ['archive_note']]);
});

test('a read-only connection neither finds nor runs a tool that writes', async () => {
  const reader = await connect({ params: { scope: 'tools:read' } });
  const search = { query: 'delete a note', limit: 2 };
  assert.equal((await mcp.value('search_tools', search)).tools[0].name, 'delete_note');
  const { tools, notes } = await reader.value('search_tools', search);
  assert.deepEqual(namesOf(tools).sort(), ['notes_get', 'search_notes']);
  assert.match(notes.join(), /may only read/);

  await reader.value('use_tool', { name: 'search_notes' });
  const { status, headers } = await reader.send('tools/call', using(NOTE));
  assert.equal(status, 403);
  assert.match(headers['www-authenticate'], /insufficient_scope/);
  assert.equal(backend.requests.length, 1);
});

test('an unknown tool is an error for the model, and an unlisted one can be called directly', async () => {
  for (const name of ['nothing', 'get_current_user', 'create_note\0']) {
    const { code, message, retryable } = await mcp.error('use_tool', { name });
    assert.deepEqual([code, retryable], ['UNKNOWN_TOOL', false]);
    assert.match(message, /search_tools/);
  }
  assert.deepEqual(await mcp.value(NOTE.name, NOTE.arguments), { ok: true });
  const invalid = { name: NOTE.name, arguments: { title: '' } };
  assert.deepEqual(await mcp.error('use_tool', invalid), await mcp.error(invalid.name, invalid.arguments));

  for (const call of [using(NOTE), { name: 'search_tools', arguments: { query: 'note' } }]) {
    assert.match((await plain.send('tools/call', call)).json.error.message, /^Unknown tool/);
  }
});

test('logs and metrics name the real tool, and never the query', async () => {
  await mcp.value('use_tool', { name: 'archive_note', arguments: { id: 7 } });
  await mcp.value('search_tools', { query: 'xylophone' });
  const logged = (tool, outcome) => stack.logs('gateway').some((line) => line.tool === tool && line.outcome === outcome);
  await eventually(() => logged('archive_note', 'OK') && logged('search_tools', 'NO_MATCH'));
  assert.doesNotMatch(stack.logText(), /xylophone/);

  const { text } = await request(`${stack.address('gateway', 'ops')}/metrics`);
  assert.match(text, /^tenantgate_tool_calls_total\{backend="notes",tool="archive_note",outcome="ok"\} 1$/m);
  assert.match(text, /^tenantgate_tool_searches_total\{endpoint="default",outcome="no_match"\} [1-9]/m);
  assert.doesNotMatch(text, /use_tool/);
});

test('a search and a use each count once against the rate limits', async () => {
  const busy = await connect();
  const calls = [['search_tools', { query: 'note' }], ['use_tool', { name: 'search_notes' }]];
  for (let i = 0; i < CALLS_PER_USER; i++) await busy.value(...calls[i % 2]);
  for (const call of calls) {
    const error = await busy.error(...call);
    assert.deepEqual([error.code, error.retry_after_seconds > 0], ['RATE_LIMITED', true]);
  }
});

test('a write whose outcome is unknown hands back a key that use_tool can repeat', async () => {
  const order = { name: 'place_order', arguments: { item: 'tea' } };
  backend.handler = () => ({ status: 303 });
  const { code, idempotency_key: key } = await mcp.error('use_tool', order);
  assert.equal(code, 'OUTCOME_UNKNOWN');
  backend.handler = () => ({ json: { ok: true } });
  await mcp.value('use_tool', { ...order, arguments: { ...order.arguments, idempotency_key: key } });
  assert.deepEqual([...new Set(backend.requests.map(({ headers }) => headers['idempotency-key']))], [key]);
});

test('a missing grant yields a link, whose request state fits only the same inner call', async (t) => {
  const [login, browser] = [newLogin(), stack.browser()];
  const options = { endpoint: 'linked', capabilities: { elicitation: { url: {} } }, browser };
  const raw = (await signIn(stack, login, options)).mcp;
  const { requestState } = await raw.result('tools/call', using(NOTE));
  const repeat = (call) => raw.send('tools/call', { ...using(call), requestState, inputResponses: { link: { action: 'decline' } } });
  assert.equal((await repeat(NOTE)).json.result.structuredContent.error.code, 'AUTHORIZATION_REQUIRED');
  assert.match((await repeat({ name: 'search_notes' })).json.error.message, /requestState does not belong/);

  const client = await connectSdk(stack, login, options);
  t.after(() => client.close());
  client.setRequestHandler('elicitation/create', async ({ params }) => {
    await browser.walk(params.url, { login });
    return { action: 'accept' };
  });
  assert.deepEqual((await client.callTool(using(NOTE))).structuredContent, { ok: true });
  assert.deepEqual(backend.requests.map(({ json }) => json), [NOTE.arguments]);
});

for (const revision of FORMS) {
  test(`${revision}: use_tool starts a task, which is followed with unlisted tools`, async () => {
    const caller = new TaskCaller(mcp.url, (await connect()).token, revision);
    const task = await caller.start(using(RENDER));
    assert.equal((await caller.get(task)).status, 'working');
    renders.latest.status = { phase: 'DONE' };
    assert.deepEqual((await caller.outcome(task)).structuredContent, OUTPUT);

    for (const [call, refusal] of [
      [using({ name: 'search_notes' }), /^search_notes does not run as a task/],
      [{ name: 'search_tools', arguments: { query: 'note' } }, /^search_tools does not run as a task/],
      [using({ name: 'nothing' }), /^UNKNOWN_TOOL/],
    ]) {
      const { result, error } = (await caller.send('tools/call', caller.asking(call))).json;
      if (caller.isModern) assert.equal(result.resultType, 'complete');
      else assert.match(error.message, refusal);
    }
  });
}

test("SDK 1.x's stream runs any tool through use_tool, and a job as a task if told to", async (t) => {
  const client = await connectSdk(stack, newLogin(), { generation: 1 });
  t.after(() => client.close());
  await client.listTools();
  const first = async (call, options) =>
    (await client.experimental.tasks.callToolStream(using(call), CallToolResultSchema, options).next()).value;
  assert.deepEqual((await first(NOTE)).result.structuredContent, { ok: true });
  assert.equal((await first(RENDER, { task: {} })).type, 'taskCreated');
});
