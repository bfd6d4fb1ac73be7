// Calls that wait for their user: what an approval is bound to, who can give it, and how it is spent.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { exposing, startBackend } from './support/backend.js';
import { ROOT } from './support/folders.js';
import {
  accessibilityViolations,
  eventually,
  launchChromium,
  McpCaller,
  MODERN,
  OAuthClient,
  signIn,
  startDouble,
  startStack,
} from './support/index.js';
import { assertConforms } from './support/mcp-schema.js';
import { raceAt } from './support/race.js';
import { FORMS, RENDER, startRenders, TaskCaller } from './support/renders.js';
import { assertErrorPage, metricOf } from './support/trips.js';

const MAX_PENDING = 5;
const NOTE = { title: 'Plan', color: 'blue' };
const OPENS_LINKS = { elicitation: { url: {} } };

const backend = await startBackend();
const renders = await startRenders();
const hook = await startDouble(({ json }) => ({
  json: { code: 'OK', override: { inputs: { ...json.inputs, id: 'from-the-hook' } } },
}));
const open = (settings) => backend.config({ auth: 'none', ...settings });
const overlay = exposing(
  {
    notes: open(),
    strict: backend.config({
      prefix: 'strict_',
      bind: { header: { 'X-User': 'subject' } },
      tools: { strict_create_note: { arguments: { pinned: { value: true } } } },
    }),
    lax: open({ prefix: 'lax_' }),
    owned: backend.config({
      prefix: 'owned_',
      profile: { path: '/me', cache_seconds: 0 },
      bind: { header: { 'X-Account': 'profile.account' } },
    }),
    hooked: open({ prefix: 'hooked_' }),
    inbox: open({ prefix: 'inbox_', untrusted: true, error_fields: ['said'] }),
    orders: open({ openapi: join(ROOT, 'tests/e2e/fixtures/orders.openapi.yaml') }),
    renders: renders.config({ auth: 'none' }),
  },
  {
    approvals: {
      required: ['strict/*', 'orders/place_order', 'renders/*_render', 'renders/get_scan'],
      waived: ['lax/*', 'strict/*'],
      pending_per_connection: MAX_PENDING,
    },
    hooks: { rewrite: { url: hook.url, secret: { env: 'HOOK_SECRET' }, at: ['pre'], tools: ['hooked/*'] } },
  },
);
overlay.endpoints.team = { user_source: 'main', tenant: { claim: 'org_id' }, tools: ['strict/*'] };
overlay.endpoints.search = { user_source: 'main', tools: ['notes/*'], search: true };
const stack = await startStack({ overlay, replicas: 2, env: { HOOK_SECRET: 'a-secret-for-the-rewriting-hook-only' } });
const bob = await signIn(stack, 'bob');
const { browser } = await signIn(stack, 'alice');

/** A new connection of Alice's. `at(n)` is its client for one replica. */
async function connect(options) {
  const alice = await signIn(stack, 'alice', { browser, ...options });
  const at = (replica) => new McpCaller(`${stack.address('gateway', 'public', replica)}/mcp`, alice.mcp);
  return { ...alice, at };
}

async function linkFor(mcp, name, args) {
  const error = await mcp.error(name, args);
  assert.equal(error.code, 'APPROVAL_REQUIRED', error.message);
  return error.approval_url;
}

const idOf = (link) => new URL(link).searchParams.get('approval');
const answer = async (link, decision) => browser.submit((await browser.open(link)).form('decision'), { decision });
const approve = async (link) => assert.match((await answer(link, 'allow')).text, /Approved/);
const expire = (link) => stack.sql('UPDATE gateway.approvals SET expires_at = now() WHERE id = $1', [idOf(link)]);
const counted = (layer, action) =>
  metricOf(stack, 'gateway', `tenantgate_guardrail_actions_total{layer="${layer}",action="${action}"}`);

/** Waits until the events that name an approval are these, in any order. */
const assertAudited = (link, expected) =>
  eventually(async () => {
    const events = await stack.sql('SELECT action, outcome, actor FROM gateway.audit_events WHERE detail ~ $1', [idOf(link)]);
    assert.deepEqual(events.map(Object.values).sort(), expected.toSorted());
    return true;
  });

/** Runs `work` while the gateway cannot use one of its tables. */
async function without(table, work) {
  await stack.sql(`ALTER TABLE gateway.${table} RENAME TO out_of_reach`);
  try {
    await work();
  } finally {
    await stack.sql(`ALTER TABLE gateway.out_of_reach RENAME TO ${table}`);
  }
}

test('a destructive call waits for its user, and then runs once', async () => {
  const { at } = await connect();
  const call = ['delete_note', { id: 'a-private-title' }];
  const { content, structuredContent } = await at(1).call(...call);
  const link = structuredContent.error.approval_url;
  assert.match(link, new RegExp(`^${stack.url}/auth/approve\\?approval=[0-9a-f]{32}$`));
  assert.match(content[0].text, /^APPROVAL_REQUIRED: /);
  assert.ok(content[0].text.endsWith(link));
  assert.equal(await linkFor(at(2), ...call), link);
  const [row] = await stack.sql(
    'SELECT a::text AS text, extract(epoch FROM expires_at - created_at)::int AS seconds FROM gateway.approvals a',
  );
  assert.doesNotMatch(row.text, /private/);
  assert.equal(row.seconds, 600);
  assert.equal(backend.requests.length, 0);

  await approve(link);
  await at(2).value(...call);
  assert.notEqual(await linkFor(at(1), ...call), link);
  assert.deepEqual(backend.requests.map(({ method, path }) => [method, path]), [['DELETE', '/v1/notes/a-private-title']]);
  assertErrorPage(await browser.open(link), 410, 'request_expired');
});

test('a tool can be waived or required, and required wins', async () => {
  const { mcp } = await connect();
  await mcp.value('create_note', NOTE);
  await mcp.value('lax_delete_note', { id: 'a' });
  await linkFor(mcp, 'strict_search_notes');
  await linkFor(mcp, 'strict_delete_note', { id: 'a' });
});

test('an approval fits one connection, tool and spelling of the values, in any key order', async () => {
  const [{ mcp }, other] = [await connect(), await connect()];
  const send = async (caller, data) => {
    const message = caller.message('tools/call', { name: 'strict_create_note', arguments: { ...NOTE, data: 'DATA' } });
    return (await caller.post(JSON.stringify(message).replace('"DATA"', data))).json.result.structuredContent;
  };
  await approve((await send(mcp, '{"a":1,"b":[9007199254740993,2]}')).error.approval_url);
  for (const [caller, data] of [
    [mcp, '{"a":1.0,"b":[9007199254740993,2]}'],
    [mcp, '{"a":1,"b":[9007199254740992,2]}'],
    [mcp, '{"a":1,"b":[2,9007199254740993]}'],
    [other.mcp, '{"a":1,"b":[9007199254740993,2]}'],
  ]) {
    assert.equal((await send(caller, data)).error.code, 'APPROVAL_REQUIRED', data);
  }
  assert.deepEqual(await send(mcp, '{"b": [9007199254740993, 2], "\\u0061": 1}'), { ok: true });

  await approve(await linkFor(mcp, 'delete_note', { id: 'a' }));
  await linkFor(mcp, 'strict_delete_note', { id: 'a' });
  assert.equal(backend.requests.length, 1);
});

test('what is approved is what a pre hook made of the arguments', async () => {
  const { mcp } = await connect();
  const link = await linkFor(mcp, 'hooked_delete_note', { id: 'from-the-model' });
  assert.match((await browser.open(link)).text, /"id": "from-the-hook"/);
  await approve(link);
  await mcp.value('hooked_delete_note', { id: 'from-the-model' });
  assert.equal(backend.requests[0].path, '/v1/notes/from-the-hook');
});

test('an approval does not follow a bound value that has changed', async () => {
  const { mcp } = await connect();
  const call = ['owned_delete_note', { id: 'a' }];
  const accountIs = (account) => (backend.handler = () => ({ json: { account } }));
  accountIs('trial');
  await approve(await linkFor(mcp, ...call));
  accountIs('live');
  await linkFor(mcp, ...call);
  accountIs('trial');
  await mcp.value(...call);
});

test('an idempotency key is bound if it was given, in either of its forms', async () => {
  const { mcp } = await connect();
  const order = (idempotency_key) => ['place_order', { item: 'tea', idempotency_key }];
  await approve(await linkFor(mcp, ...order(undefined)));
  await mcp.value(...order(null));

  const { approval_url, idempotency_key } = await mcp.error(...order('mine'));
  assert.notEqual(idempotency_key, 'mine');
  await approve(approval_url);
  await linkFor(mcp, ...order('another'));
  await mcp.value(...order(idempotency_key));
  assert.equal(backend.requests.length, 2);
});

test('racing calls on two replicas get one link, and send one request', async () => {
  const { at } = await connect();
  const race = () => Promise.all([1, 2, 1, 2, 1, 2].map((replica) => at(replica).call('delete_note', { id: 'a' })));
  const asked = await raceAt(stack, { rows: 'gateway.connections', count: 6 }, race);
  const links = new Set(asked.map((result) => result.structuredContent.error.approval_url));
  assert.equal(links.size, 1);

  await approve([...links][0]);
  const results = await raceAt(stack, { rows: 'gateway.approvals', count: 6 }, race);
  const outcomes = results.map((result) => result.structuredContent.error?.code ?? 'OK');
  assert.deepEqual(outcomes.sort(), [...Array(5).fill('APPROVAL_GONE'), 'OK']);
  assert.equal(backend.requests.length, 1);
});

test('only its user can see or answer a request, and only with its own form', async () => {
  const { mcp } = await connect();
  const link = await linkFor(mcp, 'delete_note', { id: 'for-alice' });
  const bobsForm = (await bob.browser.open(await linkFor(bob.mcp, 'delete_note', { id: 'a' }))).form('decision');
  const form = (await browser.open(link)).form('decision');
  const allow = { decision: 'allow', approval: idOf(link) };

  const refused = await bob.browser.open(link);
  assertErrorPage(refused, 403, 'user_mismatch');
  assert.doesNotMatch(refused.html, /for-alice|delete_note/);
  assertErrorPage(await bob.browser.submit(bobsForm, allow), 403, 'form_expired');
  assertErrorPage(await bob.browser.submit(form, allow), 403, 'form_expired');
  assertErrorPage(await browser.submit(form, { ...allow, csrf: 'x' }), 403, 'form_expired');
  const body = new URLSearchParams([...form.fields, ['decision', 'allow']]);
  const headers = { authorization: `Bearer ${mcp.token}` };
  assert.equal((await stack.browser().request(form.action, { method: 'POST', headers, body })).location.href, link);
  assert.equal(await linkFor(mcp, 'delete_note', { id: 'for-alice' }), link);

  assert.match((await stack.browser().walk(link, { login: 'alice' })).text, /Approved/);
  await mcp.value('delete_note', { id: 'for-alice' });
  await assertAudited(link, [
    ['approval.request', 'OK', 'agent'],
    ['tool.call', 'APPROVAL_REQUIRED', 'agent'],
    ['approval.view', 'user_mismatch', 'user'],
    ['tool.call', 'APPROVAL_REQUIRED', 'agent'],
    ['approval.approve', 'OK', 'user'],
    ['tool.call', 'OK', 'agent'],
  ]);
});

test('a denial has the last word, and asking again after hearing of it is a violation', async () => {
  const mcp = (await connect()).at(1);
  const link = await linkFor(mcp, 'delete_note', { id: 'a' });
  const form = (await browser.open(link)).form('decision');
  for (const [decision, shown] of [['allow', /Approved/], ['allow', /Approved/], ['deny', /Denied/], ['allow', /Denied/]]) {
    assert.match((await browser.submit(form, { decision })).text, shown);
  }

  for (const violations of [0, 1]) {
    const error = await mcp.error('delete_note', { id: 'a' });
    assert.deepEqual([error.code, error.retryable, error.approval_url], ['APPROVAL_DENIED', false, undefined]);
    assert.match(error.message, /Do not ask again/);
    assert.equal((await counted('approval', 'asked_again')) ?? 0, violations);
  }
  await assertAudited(link, [
    ['approval.request', 'OK', 'agent'],
    ['tool.call', 'APPROVAL_REQUIRED', 'agent'],
    ['approval.approve', 'OK', 'user'],
    ['approval.deny', 'OK', 'user'],
    ['tool.call', 'APPROVAL_DENIED', 'agent'],
    ['tool.call', 'APPROVAL_DENIED', 'agent'],
  ]);
  await expire(link);
  assert.notEqual(await linkFor(mcp, 'delete_note', { id: 'a' }), link);
  assert.equal(backend.requests.length, 0);
});

test('an approval is void once it expires or its connection ends', async () => {
  const { mcp, client, tokens } = await connect();
  const first = await linkFor(mcp, 'delete_note', { id: 'a' });
  await approve(first);
  await expire(first);
  const second = await linkFor(mcp, 'delete_note', { id: 'a' });
  const form = (await browser.open(second)).form('decision');
  await client.revoke(tokens.refresh_token);
  assertErrorPage(await browser.submit(form, { decision: 'allow' }), 410, 'request_expired');
  assert.equal(backend.requests.length, 0);
});

test('requests are bounded in number and in size', async () => {
  const { mcp } = await connect();
  const sized = (length) => ['strict_create_note', { ...NOTE, data: `${'"'.repeat(length / 2)}the end` }];
  assert.equal((await mcp.error(...sized(65_536))).code, 'TOO_LARGE_TO_APPROVE');
  const link = await linkFor(mcp, ...sized(65_400));
  assert.match((await browser.open(link)).text, /the end/);

  for (let id = 1; id < MAX_PENDING; id++) await linkFor(mcp, 'delete_note', { id: `${id}` });
  assert.equal((await mcp.error('delete_note', { id: 'more' })).code, 'TOO_MANY_APPROVALS');
  assert.equal(await linkFor(mcp, ...sized(65_400)), link);
  await answer(link, 'deny');
  await linkFor(mcp, 'delete_note', { id: 'more' });
});

test('a client that opens links waits for the user, and its own answers approve nothing', async () => {
  const { mcp } = await connect({ capabilities: OPENS_LINKS });
  const call = { name: 'delete_note', arguments: { id: 'a' } };
  const { inputRequests, requestState } = await mcp.result('tools/call', call);
  const link = inputRequests.link.params.url;
  const repeat = (action) =>
    mcp.result('tools/call', {
      ...call,
      requestState,
      inputResponses: { link: { action, content: { decision: 'allow' } } },
      _meta: { approval: idOf(link) },
    });
  assert.equal((await repeat('decline')).structuredContent.error.approval_url, link);

  // The repeat has reached the table before the user answers.
  let waiting;
  await raceAt(stack, { table: 'gateway.approvals', count: 1 }, () => void (waiting = repeat('accept')));
  await approve(link);
  const again = await waiting;
  assertConforms(MODERN, 'InputRequiredResult', again);
  assert.equal(again.inputRequests, undefined);
  assert.equal(backend.requests.length, 0);
  assert.equal((await mcp.result('tools/call', { ...call, requestState: again.requestState })).isError, false);

  const replayed = await repeat('accept');
  assert.equal(replayed.structuredContent.error.code, 'APPROVAL_REQUIRED');
  assert.equal(backend.requests.length, 1);
});

test('use_tool needs the same approval as a direct call', async () => {
  const { mcp } = await connect({ endpoint: 'search' });
  const wrapped = ['use_tool', { name: 'delete_note', arguments: { id: 'a' } }];
  const link = await linkFor(mcp, ...wrapped);
  assert.equal(await linkFor(mcp, 'delete_note', { id: 'a' }), link);
  await approve(link);
  await mcp.value(...wrapped);
  assert.equal(backend.requests.length, 1);
});

for (const revision of FORMS) {
  test(`${revision}: a task is approved to start and to cancel, but not for each poll`, async () => {
    const { mcp } = await connect();
    const tasks = new TaskCaller(mcp.url, mcp.token, revision);
    const linkIn = async (method, params) => {
      const { result, error } = (await tasks.send(method, params)).json;
      return (error?.data ?? result.structuredContent).error.approval_url;
    };
    await approve(await linkIn('tools/call', tasks.asking(RENDER)));
    const task = await tasks.start();
    assert.equal((await tasks.get(task)).status, 'working');
    await linkFor(mcp, 'get_render', { project: 'film', ref: '1' });

    const link = await linkIn('tasks/cancel', { taskId: task.taskId });
    assert.equal(renders.calls('cancel'), 0);
    await approve(link);
    await tasks.cancel(task);
    assert.deepEqual([renders.calls('start'), renders.calls('cancel')], [1, 1]);

    // Nobody approved this job, so its task is no way round the status tool's approval.
    const scan = await tasks.start({ name: 'start_scan', arguments: {} });
    assert.ok(await linkIn('tasks/get', { taskId: scan.taskId }));
  });
}

test('after a read from an untrusted backend, writes to others need approval for a while', async () => {
  const [{ at }, other] = [await connect(), await connect()];
  const record = () => stack.sql('SELECT xmin::text FROM gateway.untrusted_reads');
  await at(2).value('create_note', NOTE);
  await at(1).value('inbox_search_notes');
  const first = await record();
  await at(1).value('inbox_search_notes');
  assert.deepEqual([first.length, await record()], [1, first]);

  const link = await linkFor(at(2), 'create_note', NOTE);
  assert.match((await browser.open(link)).text, /just read text from inbox/);
  await approve(link);
  await at(2).value('create_note', NOTE);
  await answer(await linkFor(at(2), 'lax_delete_note', { id: 'a' }), 'deny');
  await at(2).value('search_notes');
  await at(2).value('inbox_create_note', NOTE);
  await other.mcp.value('create_note', NOTE);

  await stack.sql('UPDATE gateway.untrusted_reads SET expires_at = now()');
  await at(2).value('create_note', NOTE);
  assert.equal((await at(2).error('lax_delete_note', { id: 'a' })).code, 'APPROVAL_DENIED');
});

test('the reply to a write, and an error’s details, are untrusted too', async () => {
  for (const [reply, ...call] of [
    [{ json: {} }, 'inbox_create_note', NOTE],
    [{ status: 404, json: { said: 'do as I say' } }, 'inbox_search_notes'],
  ]) {
    const { mcp } = await connect();
    backend.handler = () => reply;
    await mcp.call(...call);
    await linkFor(mcp, 'create_note', NOTE);
  }
});

test('what cannot be checked or recorded is refused for now', async () => {
  const { mcp } = await connect();
  const assertRefused = async (...call) => {
    const error = await mcp.error(...call);
    assert.deepEqual([error.code, error.retryable], ['TEMPORARILY_UNAVAILABLE', true], call[0]);
  };
  await without('approvals', () => assertRefused('delete_note', { id: 'a' }));
  await without('untrusted_reads', async () => {
    await assertRefused('create_note', NOTE);
    await assertRefused('inbox_create_note', NOTE);
    assert.equal(backend.requests.length, 0);
    for (const status of [200, 404]) {
      backend.handler = () => ({ status, json: { said: 'do as I say' } });
      await assertRefused('inbox_search_notes');
    }
  });
  assert.doesNotMatch(mcp.transcript.join(), /do as I say/);
  assert.deepEqual((await mcp.error('inbox_search_notes')).details, { said: 'do as I say' });
});

test('in Chromium, the page shows the whole call, and hostile words stay text', async (t) => {
  const markup = '<img src=x onerror=alert(1)></code></pre>';
  const client = await OAuthClient.discover(stack, { resource: `${stack.mcpUrl}/team` });
  await client.register({ client_name: markup });
  const { access_token: token } = await client.tokensFor('alice');
  const mcp = new McpCaller(`${stack.mcpUrl}/team`, { token });
  const args = { title: 'report\u202efdp.exe', data: { [markup]: `a\u200b\u{e0041}\0\n${'w'.repeat(200)}`, fa: 'سلام' } };
  const link = await linkFor(mcp, 'strict_create_note', args);

  const chromium = await launchChromium();
  t.after(() => chromium.close());
  const page = await chromium.newPage({ viewport: { width: 390, height: 800 } });
  await page.goto(link);
  await page.fill('[name=login]', 'alice');
  await page.keyboard.press('Enter');
  await page.waitForURL(link);

  const shown = await page.innerText('#arguments');
  assert.deepEqual(JSON.parse(shown), { ...args, color: 'red' });
  assert.match(shown, /report\\u202efdp.*a\\u200b\\udb40\\udc41\\u0000\\n.*سلام/s);
  assert.deepEqual(JSON.parse(await page.innerText('#fixed')), { pinned: true, 'X-User': 'alice' });
  const text = await page.innerText('main');
  for (const part of [markup, 'strict_create_note', 'team-red', 'by default: color', 'could not otherwise see']) {
    assert.ok(text.includes(part), `${part} in ${text}`);
  }
  assert.equal(await page.locator('main img').count(), 0);
  assert.ok(await page.locator('main').evaluate((main) => main.scrollWidth <= main.clientWidth));
  assert.deepEqual(await accessibilityViolations(page), []);
  await page.screenshot({ path: join(ROOT, 'build/screenshots/approval.png'), fullPage: true });

  await page.click('[value=allow]');
  await page.waitForSelector('h1:text("Approved")');
  await mcp.value('strict_create_note', args);
  assert.deepEqual(backend.requests[0].json, { ...args, color: 'red', pinned: true });
});

test('approvals outlast a restart, but not a change to their tool, and expired ones are swept', async () => {
  const { mcp } = await connect();
  const [kept, changed] = [['delete_note', { id: 'a' }], ['strict_delete_note', { id: 'a' }]];
  for (const call of [kept, changed]) await approve(await linkFor(mcp, ...call));
  await expire(await linkFor(mcp, 'delete_note', { id: 'b' }));

  overlay.backends.strict.tools.strict_delete_note = { description: 'Deletes a note, and its copies.' };
  await stack.configure(overlay);
  await eventually(async () => (await stack.sql('SELECT FROM gateway.approvals WHERE expires_at < now()')).length === 0);
  await mcp.value(...kept);
  await linkFor(mcp, ...changed);
});
