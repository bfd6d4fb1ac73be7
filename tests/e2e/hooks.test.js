// The operator's webhooks: access, pre and post.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { parse } from 'yaml';
import { startBackend } from './support/backend.js';
import { ROOT } from './support/folders.js';
import { eventually, McpCaller, MODERN, request, signIn, startDouble, startStack } from './support/index.js';
import { OUTPUT, startRenders, TaskCaller } from './support/renders.js';

const [HOOK_SECRET, API_KEY] = ['secret-of-the-hooks', 'secret-of-the-orders-api'];
const OK = { json: { code: 'OK' } };
const NOTE = { title: 'Plans' };
const denial = (error_message) => ({ json: { code: 'CHECK_FAILED', error_message } });
const overriding = (override) => ({ json: { code: 'OK', override } });
const hiding = (...names) => ({ json: { deny: { notes: { tools: Object.fromEntries(names.map((name) => [name, []])) } } } });
const hang = () => {};
const hangUp = (_request, response) => void response.destroy();

const manual = readFileSync(join(ROOT, 'docs/hooks.md'), 'utf8');
const example = (language) => new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\`$`, 'ms').exec(manual)[1];

/** By "<hook>/<point>": a reply, or a function of the request. The rest say yes. */
let replies = {};
const server = await startDouble((sent, response) => {
  if (sent.path === '/stuck/pre') return hang();
  const reply = replies[sent.path.slice(1)] ?? (sent.path.endsWith('/access') ? { json: {} } : OK);
  return typeof reply === 'function' ? reply(sent, response) : reply;
});
const asked = (path) => server.requests.filter((sent) => sent.path === `/${path}`).map(({ json }) => json);
beforeEach(() => {
  replies = {};
  server.requests.length = 0;
});

const [backend, renders] = [await startBackend(), await startRenders()];
const fixture = (name) => join(ROOT, `tests/e2e/fixtures/${name}.openapi.yaml`);
const endpoint = (tools, settings) => ({ user_source: 'main', tools, ...settings });
const hook = (name, at, endpoints, settings) => ({
  [name]: { url: `${server.url}/${name}`, secret: { env: 'HOOK_SECRET' }, at, endpoints, ...settings },
});
let examplePort;

const stack = await startStack({
  env: { HOOK_SECRET, API_KEY },
  overlay: (starting) => ({
    backends: {
      notes: backend.config({ error_fields: ['why'] }),
      orders: backend.config({ openapi: fixture('orders'), auth: 'none' }),
      shop: backend.config({
        openapi: fixture('tenants'),
        auth: { secret: { env: 'API_KEY' } },
        bind: { path: { org_id: 'tenant' } },
        prefix: 'shop_',
      }),
      renders: renders.config(),
    },
    endpoints: {
      default: endpoint(['notes/*', 'orders/*', 'shop/shop_list_orders', 'renders/*'], { tenant: { claim: 'org_id' } }),
      searched: endpoint(['notes/*'], { search: true }),
      lenient: endpoint(['notes/*']),
      hurried: endpoint(['notes/*']),
      example: endpoint(['notes/*']),
    },
    hooks: {
      ...hook('first', ['access', 'pre', 'post'], ['default', 'searched']),
      ...hook('second', ['pre', 'post'], ['default'], { tools: ['notes/search_notes'], retries: 1 }),
      ...hook('open', ['access', 'pre', 'post'], ['lenient'], { fail: 'open', timeout_seconds: 1, cache_seconds: 0 }),
      ...hook('stuck', ['pre'], ['hurried'], { fail: 'open', timeout_seconds: 30 }),
      policy: {
        ...parse(example('yaml')).hooks.policy,
        url: `http://127.0.0.1:${(examplePort = starting.sparePort())}`,
        endpoints: ['example'],
      },
    },
    limits: { call_seconds: 4 },
    watching: { loop_calls: 0 },
  }),
});

const connect = async (options) => (await signIn(stack, 'alice', options)).mcp;
const mcp = await connect({ organization: 'team-red' });
const lenient = await connect({ endpoint: 'lenient' });
// It waits for its deadline while the other tests run.
const hurriedCall = (await connect({ endpoint: 'hurried' })).call('search_notes');
const namesFor = async (caller) => (await caller.tools()).map(({ name }) => name);

async function metric(series) {
  const { text } = await request(`${stack.address('gateway', 'ops')}/metrics`);
  return Number(text.split('\n').find((line) => line.startsWith(`tenantgate_${series} `))?.split(' ')[1] ?? 0);
}
const actions = (action) => metric(`guardrail_actions_total{layer="hooks",action="${action}"}`);

test("the manual's example hides, refuses, limits and masks", async (t) => {
  const env = { ...process.env, HOOK_SECRET, PORT: examplePort };
  const child = spawn(process.execPath, ['--input-type=module', '-e', example('js')], { env });
  t.after(() => child.kill());
  await once(child.stdout, 'data');
  const caller = await connect({ endpoint: 'example' });

  const [all, shown] = [await namesFor(lenient), await namesFor(caller)];
  assert.ok(all.includes('delete_note') && shown.includes('search_notes') && !shown.includes('delete_note'));
  backend.handler = () => ({ json: { people: [{ name: 'Bo', phone: '555 0100' }] } });
  assert.deepEqual(await caller.value('search_notes', { limit: 99 }), { people: [{ name: 'Bo', phone: '(hidden)' }] });
  assert.equal(backend.requests[0].query.get('limit'), '20');
  assert.match((await caller.error('search_notes', { q: 'Passwords' })).message, /may not look for passwords/);
  assert.equal((await request(`http://127.0.0.1:${examplePort}/pre`, { body: '{}', bearer: 'wrong' })).status, 401);
});

test('a hook is told who calls what, and never a credential', async () => {
  backend.handler = ({ headers }) => ({ json: { echo: headers.authorization } });
  await mcp.value('notes_get', { id: 'n1' });
  await mcp.value('shop_list_orders');
  const [[pre, other], [post]] = [asked('first/pre'), asked('first/post')];

  const { connection_id, client_id, user_id, ...context } = pre.context;
  const [row] = await stack.sql(
    'SELECT client_id, subject FROM gateway.connections c JOIN gateway.users u ON u.id = user_id WHERE c.id = $1',
    [connection_id],
  );
  assert.deepEqual({ client_id, subject: user_id }, row);
  assert.deepEqual([context.user_source, context.tenant, context.endpoint], ['main', 'team-red', 'default']);
  assert.deepEqual([context.scope, context.claims.org_id], ['tools:read tools:write', 'team-red']);
  assert.deepEqual([pre.tool.name, pre.tool.toolkit, pre.inputs, pre.for_task], ['notes_get', 'notes', { id: 'n1' }, false]);
  assert.match(pre.tool.version, /^sha256:/);
  assert.deepEqual(pre.tool.metadata.extras, { risk: 'read' });
  assert.deepEqual(post, { ...pre, success: true, execution_code: 'OK', output: post.output });
  assert.deepEqual(Object.keys(post.output), ['echo']);
  assert.notEqual(other.execution_id, pre.execution_id);
  assert.deepEqual(asked('second/pre'), []);

  const credentials = backend.requests.map(({ headers }) => headers.authorization.replace('Bearer ', ''));
  assert.equal(credentials[1], API_KEY);
  for (const { headers, text } of server.requests) {
    assert.equal(headers.authorization, `Bearer ${HOOK_SECRET}`);
    assert.ok(headers['x-request-id']);
    for (const secret of [mcp.token, ...credentials]) assert.ok(!text.includes(secret));
  }
});

test('edits accumulate in the order of the file, and a denial stops all', async () => {
  for (const name of ['first', 'second']) {
    replies[`${name}/pre`] = ({ json }) => overriding({ inputs: { q: `${json.inputs.q} ${name}` } });
    replies[`${name}/post`] = ({ json }) => overriding({ output: { seen: [...(json.output.seen ?? []), name] } });
  }
  assert.deepEqual(await mcp.value('search_notes', { q: 'model', limit: 3 }), { seen: ['first', 'second'] });
  assert.deepEqual([...backend.requests[0].query], [['q', 'model first second']]);
  assert.deepEqual(asked('first/post')[0].inputs, { q: 'model first second' });

  const before = await actions('denied');
  replies['first/pre'] = denial('Not\u202e today.');
  const error = await mcp.error('search_notes');
  assert.deepEqual([error.code, error.retryable], ['DENIED_BY_HOOK', false]);
  assert.match(error.message, /nothing was done.* Not today\.$/);
  replies['first/pre'] = { json: { code: 'RATE_LIMIT_EXCEEDED' } };
  const limited = await mcp.error('search_notes');
  assert.deepEqual([limited.code, limited.retryable], ['RATE_LIMITED', true]);
  assert.deepEqual([backend.requests.length, asked('second/pre').length, asked('first/post').length], [1, 1, 1]);
  assert.equal(await actions('denied'), before + 1);
  assert.equal(await metric('hook_calls_total{hook="first",point="pre",outcome="rate_limited"}'), 1);
  assert.ok((await metric('hook_duration_seconds_count{hook="second",point="post"}')) >= 1);
});

test('new arguments are validated again, and reach neither a bound value nor the idempotency key', async () => {
  replies['first/pre'] = overriding({ inputs: {} });
  await mcp.value('shop_list_orders');
  assert.equal(backend.requests.pop().path, '/v1/orgs/team-red/orders');
  replies['first/pre'] = overriding({ inputs: { org_id: 'team-blue' } });
  assert.equal((await mcp.error('shop_list_orders')).code, 'INVALID_ARGUMENT');
  replies['first/pre'] = overriding({ inputs: { limit: 101 } });
  assert.equal((await mcp.error('search_notes')).code, 'INVALID_ARGUMENT');
  assert.deepEqual(backend.requests, []);

  for (const override of [undefined, { inputs: { item: 'tea' } }, { inputs: { item: 'tea', idempotency_key: 'other' } }]) {
    replies['first/pre'] = overriding(override);
    await mcp.value('place_order', { item: 'gin', idempotency_key: 'mine' });
  }
  assert.deepEqual(backend.requests.map(({ json }) => json.item), ['gin', 'tea', 'tea']);
  assert.equal(new Set(backend.requests.map(({ headers }) => headers['idempotency-key'])).size, 1);
});

test('a client can repeat a call whose changed arguments wait for approval', async () => {
  replies['first/pre'] = overriding({ inputs: { id: 'changed' } });
  const caller = new McpCaller(mcp.url, { token: mcp.token, capabilities: { elicitation: { url: {} } } });
  const call = { name: 'delete_note', arguments: { id: 'given' } };
  const { requestState } = await caller.result('tools/call', call);
  const repeated = await caller.result('tools/call', { ...call, requestState, inputResponses: { link: { action: 'decline' } } });
  assert.equal(repeated.structuredContent.error.code, 'APPROVAL_REQUIRED');
});

test('a withheld result is never shown, and after a write the model is told not to repeat it', async () => {
  backend.handler = () => ({ json: { salary: 'confidential' } });
  assert.deepEqual(await mcp.value('notes_get', { id: 'a' }), { salary: 'confidential' });
  mcp.transcript.length = 0;
  for (const [reply, readCode] of [
    [denial('It names a salary.'), 'RESULT_WITHHELD'],
    [{ json: { code: 'RATE_LIMIT_EXCEEDED' } }, 'RATE_LIMITED'],
    [{ status: 503 }, 'TEMPORARILY_UNAVAILABLE'],
  ]) {
    replies['first/post'] = reply;
    assert.equal((await mcp.error('notes_get', { id: 'a' })).code, readCode);
    backend.requests.length = 0;
    const error = await mcp.error('place_order', { item: 'tea', idempotency_key: 'mine' });
    assert.deepEqual([error.code, error.retryable, error.idempotency_key], ['RESULT_WITHHELD', false, undefined]);
    assert.match(error.message, /did take effect, so do not send it again/);
    assert.doesNotMatch(error.message, /nothing was done|try again/i);
    assert.equal(backend.requests.length, 1);
  }
  assert.doesNotMatch(mcp.transcript.join(), /confidential/);
});

test("a post hook sees a failure, and decides only on the backend's words", async () => {
  backend.handler = () => ({ status: 500, json: { why: 'disk full', stack: 'private' } });
  for (const [reply, details] of [
    [OK, { why: 'disk full' }],
    [overriding({ output: { why: 'busy' } }), { why: 'busy' }],
    [overriding({ output: { why: 'x'.repeat(5000) } }), undefined],
    [denial(), undefined],
    [{ status: 503 }, undefined],
  ]) {
    replies['first/post'] = reply;
    const error = await mcp.error('create_note', NOTE);
    assert.deepEqual([error.code, error.details], ['OUTCOME_UNKNOWN', details]);
  }
  const { success, execution_code, execution_error, output } = asked('first/post')[0];
  assert.deepEqual([success, execution_code, output], [false, 'OUTCOME_UNKNOWN', { why: 'disk full' }]);
  assert.match(execution_error, /not confirmed/);
});

test('only an outage is retried, and only an outage fails open', async () => {
  const outages = [{ status: 500, ...OK }, hangUp];
  const others = [
    ...[401, 413, 429].map((status) => ({ status, ...OK })),
    { status: 307, headers: { location: `${server.url}/first/pre` } },
    { status: 204 },
    { body: '<html>' },
    { json: { code: 'ALLOW' } },
    { body: `{"code":"OK"}${' '.repeat(2 ** 20 + 4096)}` },
  ];
  const before = await actions('failed_open');
  for (const reply of [...outages, ...others]) {
    const isOutage = outages.includes(reply);
    replies['second/pre'] = replies['open/pre'] = reply;
    server.requests.length = backend.requests.length = 0;
    const error = await mcp.error('search_notes');
    assert.deepEqual([error.code, error.retryable, backend.requests.length], ['TEMPORARILY_UNAVAILABLE', true, 0]);
    // A request on a kept connection that dies is sent once more, besides the retries.
    if (reply !== hangUp) assert.equal(asked('second/pre').length, isOutage ? 2 : 1);
    assert.equal((await lenient.call('search_notes')).isError, !isOutage);
  }
  replies = { 'open/post': hang };
  assert.deepEqual(await lenient.value('create_note', NOTE), { ok: true });
  assert.equal(await actions('failed_open'), before + 3);
  assert.equal(await metric('hook_calls_total{hook="second",point="pre",outcome="invalid"}'), others.length);
  assert.ok(stack.logs('gateway').some(({ hook, cause }) => hook === 'open' && cause === 'it answered 401'));
  assert.ok(!stack.logText().includes(HOOK_SECRET));

  replies['second/pre'] = () => ((replies['second/pre'] = OK), { status: 503 });
  await mcp.value('search_notes');
  const [tried, again] = asked('second/pre').slice(-2);
  assert.equal(tried.execution_id, again.execution_id);
});

test('an access hook is asked once for a connection, and a hidden tool is an unknown one', async () => {
  assert.ok((await namesFor(mcp)).includes('notes_get'));
  server.requests.length = 0;
  replies['first/access'] = hiding('notes_get');
  const fresh = await connect({ organization: 'team-red' });
  await fresh.value('search_notes');
  assert.deepEqual(await namesFor(fresh), (await namesFor(mcp)).filter((name) => name !== 'notes_get'));
  const refusalOf = async (name) =>
    JSON.stringify((await fresh.send('tools/call', { name, arguments: { id: 'a' } })).json.error).replace(name, '');
  assert.equal(await refusalOf('notes_get'), await refusalOf('no_such_tool'));

  const [{ toolkits, user_id, context }, ...more] = asked('first/access');
  assert.deepEqual([Object.keys(toolkits), user_id, more], [['notes', 'orders', 'shop', 'renders'], context.user_id, []]);
  const { read_only, destructive } = toolkits.notes.tools.delete_note[0].metadata.behavior;
  assert.deepEqual([read_only, destructive], [false, true]);
});

test('an access hook that is down refuses or is skipped, and its silence is not remembered', async () => {
  replies['first/access'] = replies['open/access'] = { status: 503 };
  const fresh = await connect({ organization: 'team-red' });
  assert.ok((await fresh.send('tools/list')).json.error);
  assert.equal((await fresh.error('search_notes')).code, 'TEMPORARILY_UNAVAILABLE');
  assert.ok((await namesFor(lenient)).includes('notes_get'));
  replies['first/access'] = replies['open/access'] = hiding('notes_get');
  for (const caller of [fresh, lenient]) assert.ok(!(await namesFor(caller)).includes('notes_get'));
  replies = {};
  assert.ok((await namesFor(lenient)).includes('notes_get'));
});

test('hooks see through searches and use_tool', async () => {
  replies['first/access'] = hiding('delete_note');
  const searching = await connect({ endpoint: 'searched' });
  const found = JSON.stringify(await searching.value('search_tools', { query: 'delete or archive a note' }));
  assert.ok(found.includes('archive_note') && !found.includes('delete_note'));
  const use = (name) => ['use_tool', { name, arguments: { id: 'a' } }];
  await searching.value(...use('notes_get'));
  assert.deepEqual(asked('first/pre').map(({ tool, inputs }) => [tool.name, inputs]), [['notes_get', { id: 'a' }]]);
  assert.equal((await searching.error(...use('delete_note'))).code, 'UNKNOWN_TOOL');
  replies['first/pre'] = denial();
  assert.equal((await searching.error(...use('notes_get'))).code, 'DENIED_BY_HOOK');
});

test("a task's polls and its result pass the hooks", async () => {
  const tasks = new TaskCaller(mcp.url, mcp.token, MODERN);
  const task = await tasks.start();
  renders.latest.status = { phase: 'DONE' };
  assert.deepEqual((await tasks.outcome(task)).structuredContent, OUTPUT);
  const calls = asked('first/post').map(({ tool, for_task }) => [tool.name, for_task]);
  assert.deepEqual(calls, [['start_render', false], ['get_render', true], ['get_output', true]]);

  replies['first/post'] = ({ json }) => (json.tool.name === 'get_output' ? denial() : OK);
  const { text } = await tasks.send('tasks/get', { taskId: task.taskId });
  assert.ok(text.includes('RESULT_WITHHELD') && !text.includes(OUTPUT.url), text);
});

test('a hook that the deadline cuts short does not fail open', async () => {
  assert.equal((await hurriedCall).structuredContent.error.code, 'TEMPORARILY_UNAVAILABLE');
  assert.match(stack.logs('gateway').find(({ hook }) => hook === 'stuck').cause, /call_seconds/);
});

test('the audit log says what each hook did', async () => {
  const wanted = [
    ['denied', 'first'],
    ['withheld', 'first'],
    ['changed_arguments', 'second'],
    ['changed_result', 'second'],
    ['failed_closed', 'second/pre'],
    ['failed_open', 'open/post'],
  ];
  for (const [action, detail] of wanted) {
    const marked = JSON.stringify({ marks: [{ layer: 'hooks', action, detail }] });
    await eventually(async () => (await stack.sql('SELECT FROM gateway.audit_events WHERE detail::jsonb @> $1', [marked])).length > 0);
  }
});
