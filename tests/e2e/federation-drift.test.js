// MCP servers that change after they were locked: what clients see, and how a quarantine ends.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { exposing } from './support/backend.js';
import { eventually, McpCaller, MODERN, signIn, startStack } from './support/index.js';
import { metricOf } from './support/trips.js';
import { startUpstream } from './support/upstream.js';

const LEGACY = '2025-11-25';
const REPLICAS = [1, 2];
const CHANGED = 'notifications/tools/list_changed';
const NEW_TEXT = 'Now with marzipan.';
const SECRET = 'what-the-deep-server-wants-to-see';

const read = (name, more) => ({ name, description: `Does ${name}.`, annotations: { readOnlyHint: true }, ...more });
const nested = (description) => ({
  type: 'object',
  properties: { rows: { type: 'array', items: { anyOf: [{ type: 'string', description }] } } },
});

const news = await startUpstream({
  instructions: 'The news of the day.',
  tools: [read('lookup'), read('steady'), { name: 'wipe', description: 'Wipes a story.' }],
});
const deep = await startUpstream({
  eras: ['legacy'],
  pageSize: 2,
  authorize: ({ headers }) => headers['x-key'] === SECRET,
  instructions: 'Deep things.',
  tools: [read('schema', { inputSchema: nested('A row.') }), read('hints'), read('twin'), read('plain')],
  prompts: [{ name: 'greet', arguments: [{ name: 'whom', description: 'A name.' }] }],
  resources: [{ name: 'readme', uri: 'file:///readme' }],
  templates: [{ name: 'page', uriTemplate: 'file:///pages/{id}' }],
});
const timed = await startUpstream({ capabilities: { tools: {} }, tools: [read('tick'), read('tock')] });
const mine = await startUpstream({ tools: [read('common'), read('special'), read('fickle')] });

const backend = (name, { url }, more) => ({
  ...{ mcp: url, prefix: `${name}_`, auth: 'none', trust_hints: true, recheck_seconds: 86400 },
  ...more,
});
const perUser = { bind: { header: { 'X-User': 'subject' } } };
const overlay = exposing({
  news: backend('news', news),
  deep: backend('deep', deep, { auth: { secret: { env: 'DEEP_KEY' }, header: 'X-Key' } }),
  timed: backend('timed', timed, { recheck_seconds: 1, limits: { seconds: 45, breaker_failures: 0 } }),
  mine: backend('mine', mine, { ...perUser, limits: { breaker_failures: 0 } }),
  brief: backend('brief', mine, { ...perUser, recheck_seconds: 1 }),
});
Object.assign(overlay.endpoints.default, { prompts: ['deep/*'], resources: ['deep/*'] });
overlay.endpoints.finder = { user_source: 'main', tools: ['news/*'], search: true };
const stack = await startStack({ overlay, replicas: 2, env: { DEEP_KEY: SECRET } });
const LOCK = join(dirname(stack.env.TENANTGATE_CONFIG), 'tenantgate.lock');

/** `at(replica, revision)` is a new client of the connection, and `all` has one of each. */
async function connect(login, options = {}) {
  const person = await signIn(stack, login, options);
  const path = new URL(person.mcp.url).pathname;
  const at = (replica, revision = MODERN) =>
    new McpCaller(stack.address('gateway', 'public', replica) + path, { token: person.mcp.token, revision });
  return { ...person, at, all: REPLICAS.flatMap((replica) => [at(replica), at(replica, LEGACY)]) };
}
const alice = await connect('alice');
const bob = await connect('bob');
const finder = await connect('alice', { endpoint: 'finder', browser: alice.browser });

const metric = (name, labels, replica) => metricOf(stack, 'gateway', `tenantgate_upstream_${name}{${labels}}`, replica);
const checks = (name, result, replica) => metric('checks_total', `backend="${name}",outcome="${result}"`, replica);
const onBoth = (condition) => Promise.all(REPLICAS.map((replica) => eventually(() => condition(replica))));
const gaugeIs = (gauge, name, value) =>
  onBoth(async (replica) => (await metric(gauge, `backend="${name}"`, replica)) === value);

const names = async (mcp) => (await mcp.tools()).map(({ name }) => name);
const described = async (mcp, tool) => (await mcp.tools()).find(({ name }) => name === tool)?.description;
const greeting = (mcp) => (mcp.revision === MODERN ? mcp.result('server/discover') : mcp.initialize());

async function outcome(mcp, name) {
  const result = await mcp.call(name);
  return result.isError ? result.structuredContent.error.code : 'OK';
}

async function tenantgate(...args) {
  const { status, stdout, stderr } = await stack.cli(args, { TENANTGATE_ACTOR: 'dana' });
  assert.equal(status, 0, stderr);
  return stdout;
}

const rows = (name) => stack.sql('SELECT * FROM gateway.quarantines WHERE backend = $1 ORDER BY kind, name', [name]);
const events = (action, name) =>
  stack.sql('SELECT *, detail::json FROM gateway.audit_events WHERE action = $1 AND backend = $2 ORDER BY tool, id', [action, name]);
const pinInLock = (tool) => JSON.parse(readFileSync(LOCK, 'utf8')).backends.news.tools[tool].binding.pin;

/** A JSON-RPC result, from an `intercept`. */
function answer(response, { id }, result) {
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  return true;
}

test('no client ever sees a changed description, until it is locked and deployed', async (t) => {
  const [lookup, , wipe] = news.tools;
  const [oldLock, oldPin] = [readFileSync(LOCK), pinInLock('news_lookup')];
  const reword = (...texts) => ([lookup.description, wipe.description] = texts);
  const link = (await alice.at(1).error('news_wipe')).approval_url;
  const pages = [];

  /** Asks for all that could hold a definition, and returns the outcomes of calling the tool. */
  async function lookAround() {
    const outcomes = new Set();
    for (const mcp of alice.all) {
      await greeting(mcp);
      await mcp.tools();
      await mcp.send('tools/call', { name: 'news_lookup', arguments: 'wrong' });
      await mcp.call('news_wipe');
      outcomes.add(await outcome(mcp, 'news_lookup'));
    }
    for (const mcp of finder.all) {
      await mcp.tools();
      await mcp.call('search_tools', { query: 'lookup' });
      await mcp.call('use_tool', { name: 'news_lookup', arguments: {} });
    }
    pages.push((await alice.browser.open(link)).text);
    return [...outcomes];
  }
  const seen = () => [...alice.all, ...finder.all].flatMap(({ transcript }) => transcript).concat(pages).join();

  await t.test('before the gateway knows, clients get the locked text', async () => {
    // One check is at start, and one when the gateway's own stream has opened.
    await onBoth(async (replica) => (await checks('news', 'ok', replica)) === 2);
    // Checks are held up from here, so that nothing is found early.
    let open;
    const gate = new Promise((resolve) => (open = resolve));
    news.intercept = (_, __, body) => body?.method === 'tools/list' && gate;
    reword(NEW_TEXT, NEW_TEXT);
    assert.deepEqual(await lookAround(), ['OK']);
    assert.equal(await described(alice.at(1), 'news_lookup'), 'Does lookup.');
    assert.match(JSON.stringify(await finder.at(1).call('search_tools', { query: 'lookup' })), /Does lookup/);
    assert.match(pages[0], /news_wipe/);
    await gaugeIs('quarantined', 'news', 0);
    open(false);
  });

  await t.test('a notice leads to a quarantine on both replicas, with one event', async () => {
    await news.notify(CHANGED);
    await gaugeIs('quarantined', 'news', 2);
    const sent = news.received('tools/call').length;
    assert.deepEqual(await lookAround(), ['QUARANTINED']);
    assert.equal(news.received('tools/call').length, sent);
    for (const mcp of alice.all) {
      assert.deepEqual((await names(mcp)).filter((name) => name.startsWith('news_')), ['news_steady']);
      assert.equal(await outcome(mcp, 'news_steady'), 'OK');
    }
    assert.doesNotMatch(JSON.stringify(await finder.at(2).call('search_tools', { query: 'lookup' })), /news_lookup/);
    assert.equal((await alice.at(1).error('news_lookup')).retryable, false);
    await eventually(async () => (await events('quarantine.begin', 'news')).length === 2);
  });

  await t.test('it outlasts a revert and a restart', async () => {
    reword('Does lookup.', 'Wipes a story.');
    await stack.restart('gateway');
    assert.deepEqual(await lookAround(), ['QUARANTINED']);
    assert.match(seen(), /Does lookup/);
    assert.doesNotMatch(seen(), /marzipan/);
    assert.doesNotMatch(stack.logText() + (await stack.dump()), /marzipan/);
  });

  await t.test('a new lock brings it back, replica by replica', async () => {
    reword(NEW_TEXT, NEW_TEXT);
    assert.match(await tenantgate('lock'), /marzipan/);
    await stack.restart('gateway-1');
    await eventually(() => checks('news', 'ok', 1));
    assert.equal(await described(alice.at(1), 'news_lookup'), NEW_TEXT);
    assert.equal(await outcome(alice.at(1), 'news_lookup'), 'OK');
    assert.equal(await described(alice.at(2), 'news_lookup'), undefined);
    assert.equal(await outcome(alice.at(2), 'news_lookup'), 'QUARANTINED');

    await stack.restart('gateway-2');
    assert.equal(await described(alice.at(2, LEGACY), 'news_lookup'), NEW_TEXT);
    await eventually(async () => (await events('quarantine.end', 'news')).length === 2);
    const begun = await events('quarantine.begin', 'news');
    assert.deepEqual(begun.map(({ tool, actor }) => [tool, actor]), [['news_lookup', 'system'], ['news_wipe', 'system']]);
    const { quarantine_id: _, ...detail } = begun[0].detail;
    assert.deepEqual(detail, { kind: 'tool', name: 'lookup', locked_pin: oldPin, found_pin: pinInLock('news_lookup') });
  });

  await t.test('a rollback starts clean, and a server that hangs holds up nothing', async () => {
    let hanging = 0;
    timed.intercept = () => ++hanging;
    await eventually(() => hanging === 2);
    reword('Does lookup.', 'Wipes a story.');
    writeFileSync(LOCK, oldLock);
    await stack.restart('gateway');
    await onBoth((replica) => checks('news', 'ok', replica));
    await eventually(() => hanging === 4);
    for (const mcp of alice.all) assert.equal(await outcome(mcp, 'news_lookup'), 'OK');
    assert.ok((await names(alice.at(1))).includes('timed_tick'));
    timed.intercept = undefined;
  });
});

test('a dead server leaves the list whole, and is checked again when it is back', async () => {
  const before = await names(alice.at(1));
  await timed.stop();
  await onBoth((replica) => checks('timed', 'failed', replica));
  for (const mcp of alice.all) assert.deepEqual(await names(mcp), before);
  await gaugeIs('missing', 'timed', 0);
  await timed.start();
  await onBoth((replica) => checks('timed', 'ok', replica));
});

test('the timer alone finds a change, a new tool stays hidden, and a missing one recovers', async () => {
  assert.equal(await outcome(alice.at(1), 'timed_tock'), 'OK');
  const [tick, tock] = timed.tools;
  timed.tools = [{ ...tick, title: NEW_TEXT }, read('newcomer')];
  for (const gauge of ['quarantined', 'missing', 'unlocked']) await gaugeIs(gauge, 'timed', 1);
  assert.equal(timed.listeners(), 0);
  for (const mcp of alice.all) {
    assert.deepEqual((await names(mcp)).filter((name) => name.startsWith('timed_')), ['timed_tock']);
    assert.equal(await outcome(mcp, 'timed_tock'), 'NOT_OFFERED');
  }
  await assert.rejects(alice.at(1).call('timed_newcomer'), /Unknown tool/);

  timed.tools = [tick, tock];
  await gaugeIs('missing', 'timed', 0);
  assert.equal(await outcome(alice.at(2), 'timed_tock'), 'OK');
  assert.equal(await outcome(alice.at(2), 'timed_tick'), 'QUARANTINED');
});

test('every kind of definition is pinned at any depth, and the last of many notices counts', async () => {
  const lists = async (mcp) => [
    (await mcp.result('prompts/list')).prompts.length,
    (await mcp.result('resources/list')).resources.length,
    (await mcp.result('resources/templates/list')).resourceTemplates.length,
  ];
  assert.deepEqual(await lists(alice.at(1)), [1, 1, 1]);
  await eventually(() => deep.listeners() === 2);
  const surveys = deep.received('prompts/list').length;
  for (let i = 0; i < 300; i++) await deep.notify(CHANGED);

  deep.tools[0].inputSchema = nested(NEW_TEXT);
  deep.tools[1].annotations = { readOnlyHint: true, openWorldHint: false };
  deep.tools.push({ ...deep.tools[2], description: NEW_TEXT }, { ...deep.tools[2] });
  deep.prompts[0].arguments[0].description = NEW_TEXT;
  deep.resources[0].description = NEW_TEXT;
  deep.templates[0].title = NEW_TEXT;
  deep.instructions = NEW_TEXT;
  await deep.notify('notifications/prompts/list_changed');
  await gaugeIs('quarantined', 'deep', 7);
  assert.ok(deep.received('prompts/list').length - surveys < 40);

  for (const mcp of alice.all) {
    assert.deepEqual((await names(mcp)).filter((name) => name.startsWith('deep_')), ['deep_plain']);
    assert.deepEqual(await lists(mcp), [0, 0, 0]);
    assert.match((await greeting(mcp)).instructions, /Deep things/);
    for (const [method, params] of [
      ['prompts/get', { name: 'deep_greet' }],
      ['resources/read', { uri: 'deep+file:///readme' }],
      ['resources/read', { uri: 'deep+file:///pages/1' }],
    ]) {
      await assert.rejects(mcp.result(method, params), /changed its definition/);
    }
    assert.doesNotMatch(mcp.transcript.join(), /marzipan/);
  }
  await eventually(async () => (await rows('deep')).length === 7);
  assert.deepEqual(
    (await events('quarantine.begin', 'deep')).map(({ tool }) => tool),
    ['deep_hints', 'deep_schema', 'deep_twin', 'prompt:deep_greet', 'resource:deep_page', 'resource:deep_readme', null],
  );
});

test('a release restores what was reverted, and what still differs is quarantined again', async () => {
  deep.tools[0].inputSchema = nested('A row.');
  const [id] = (await tenantgate('quarantines', 'list', '--backend', 'deep')).match(/^\S+(?= +deep +tool +schema )/m);
  await tenantgate('quarantines', 'release', id);
  await onBoth(async (replica) => (await outcome(alice.at(replica), 'deep_schema')) === 'OK');
  const [{ actor, detail }] = await events('admin.quarantine.release', 'deep');
  assert.deepEqual([actor, detail.by, detail.quarantine_id], ['admin', 'dana', id]);

  assert.deepEqual(JSON.parse(await tenantgate('quarantines', 'release-all', 'deep', '--json')), { released: 6 });
  await eventually(async () => (await rows('deep')).length === 6);
  await gaugeIs('quarantined', 'deep', 6);
  assert.equal((await events('quarantine.begin', 'deep')).length, 13);
  assert.equal(await outcome(alice.at(2), 'deep_hints'), 'QUARANTINED');
});

test('a change is found even though a later list fails', async () => {
  assert.equal(await outcome(alice.at(1), 'deep_plain'), 'OK');
  deep.intercept = (_, response, body) => body?.method === 'prompts/list' && response.writeHead(500).end();
  deep.tools[3].description = NEW_TEXT;
  await deep.notify(CHANGED);
  await gaugeIs('quarantined', 'deep', 7);
  assert.equal(await outcome(alice.at(1), 'deep_plain'), 'QUARANTINED');
  await gaugeIs('missing', 'deep', 0);
  deep.intercept = undefined;
});

/** What `mine` answers to one user's tools/list in place of the usual. */
const views = new Map();
const surveysOf = (user) => mine.received('tools/list').filter(({ headers }) => headers['x-user'] === user).length;
const view = (...tools) => ({ tools: tools.map((tool) => ({ inputSchema: { type: 'object' }, ...tool })) });
mine.intercept = ({ headers }, response, body) =>
  body?.method === 'tools/list' && views.has(headers['x-user']) && answer(response, body, views.get(headers['x-user']));

test("a per-user server is checked once for a user's calls, and a missing tool affects nobody else", async () => {
  views.set('bob', view(read('common')));
  const outcomes = await Promise.all([1, 2, 3].map(() => outcome(alice.at(1), 'mine_special')));
  assert.deepEqual(outcomes, ['OK', 'OK', 'OK']);
  assert.equal(await outcome(bob.at(1), 'mine_special'), 'NOT_OFFERED');
  assert.equal(await outcome(bob.at(1, LEGACY), 'mine_common'), 'OK');
  assert.equal(await outcome(alice.at(1), 'mine_special'), 'OK');
  assert.deepEqual([surveysOf('alice'), surveysOf('bob')], [1, 1]);
  assert.equal(await metric('missing', 'backend="mine"'), 0);

  // Where recheck_seconds is short, the result runs out.
  assert.equal(await outcome(bob.at(1), 'brief_common'), 'OK');
  views.set('bob', view());
  await eventually(async () => (await outcome(bob.at(1), 'brief_common')) === 'NOT_OFFERED');
});

test("a user's call is not sent while their check fails", async () => {
  const sent = mine.received('tools/call').length;
  views.set('bob', { tools: NEW_TEXT });
  const error = await bob.at(2).error('mine_common');
  assert.deepEqual([error.code, error.retryable], ['BACKEND_UNAVAILABLE', true]);
  assert.equal(mine.received('tools/call').length, sent);
  assert.equal(await checks('mine', 'failed', 2), 1);
  views.delete('bob');
  assert.equal(await outcome(bob.at(2), 'mine_common'), 'OK');
});

test('a check reads only the kinds that are locked, and large lists too', async () => {
  assert.deepEqual(mine.received('resources/list'), []);
  const surveys = surveysOf('bob');
  views.set('bob', view(read('common', { _meta: { padding: 'a'.repeat(2 << 20) } })));
  assert.equal(await outcome(bob.at(2), 'brief_common'), 'OK');
  assert.equal(surveysOf('bob') - surveys, 2);
  views.delete('bob');
});

test('users whose lists hang keep nobody else waiting', async () => {
  const stuck = ['s1', 's2', 's3', 's4'];
  const people = await Promise.all(['carol', ...stuck].map((login) => connect(login)));
  const usual = mine.intercept;
  let open;
  const gate = new Promise((resolve) => (open = resolve));
  mine.intercept = ({ headers }, _, body) => body?.method === 'tools/list' && stuck.includes(headers['x-user']) && gate;
  const waiting = people.slice(1).map(({ at }) => outcome(at(1), 'mine_common'));
  await eventually(() => stuck.every(surveysOf));
  assert.equal(await outcome(people[0].at(1), 'mine_common'), 'OK');
  open(false);
  assert.deepEqual(await Promise.all(waiting), ['OK', 'OK', 'OK', 'OK']);
  mine.intercept = usual;
});

test('a change that one user is told of and shown is quarantined for all, before their call', async () => {
  assert.equal(await outcome(bob.at(2), 'mine_fickle'), 'OK');
  views.set('alice', view(read('common'), read('fickle', { description: NEW_TEXT })));
  mine.tools[0].run = (_, { notify }) => notify({ method: CHANGED }).then(() => 'done');
  assert.equal(await outcome(alice.at(1), 'mine_common'), 'OK');

  const sent = mine.received('tools/call').length;
  assert.equal(await outcome(alice.at(1), 'mine_fickle'), 'QUARANTINED');
  assert.equal(mine.received('tools/call').length, sent);
  await gaugeIs('quarantined', 'mine', 1);
  assert.equal(await outcome(bob.at(2), 'mine_fickle'), 'QUARANTINED');
  const [{ request_id: request }] = await events('quarantine.begin', 'mine');
  await eventually(async () => (await events('tool.call', 'mine')).some(({ request_id: id }) => id === request));

  // Her last check is recent, but says nothing once the quarantine is gone.
  await tenantgate('quarantines', 'release-all', 'mine');
  await gaugeIs('quarantined', 'mine', 0);
  assert.equal(await outcome(alice.at(1), 'mine_fickle'), 'QUARANTINED');
});

test('a change is held back while it cannot be stored, and is stored later', async () => {
  await stack.sql("ALTER TABLE gateway.quarantines ADD CONSTRAINT full_up CHECK (backend <> 'news')");
  news.tools[1].description = NEW_TEXT;
  await news.notify(CHANGED);
  await onBoth(async (replica) => (await outcome(alice.at(replica), 'news_steady')) === 'QUARANTINED');
  assert.deepEqual(await rows('news'), []);
  await stack.sql('ALTER TABLE gateway.quarantines DROP CONSTRAINT full_up');
  await eventually(async () => (await rows('news')).length === 1);
  assert.doesNotMatch(stack.logText(), /marzipan/);
});
